"""The HTML report."""

from hoc_pipeline.report.page import write_report
from hoc_pipeline.stages.job import Job, Summary


def make_report(job: Job) -> Summary:
    write_report(job.workspace, job.out)
    return {}
