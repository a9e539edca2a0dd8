"""The measures of every grasp, and their expectation suite."""

from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.stage import Grain, Stage, Summary
from hoc_pipeline.stages.grasps import grasps
from hoc_pipeline.storage.files import read_json

FORMAT_VERSION = 1


def make_grasp_quality(job: Job) -> Summary:
    import pyarrow as pa

    from hoc_pipeline.dataset.suites import check_grasps
    from hoc_pipeline.storage.tables import write_table

    columns = {
        **dict.fromkeys(("object", "name", "source", "style", "hand"), pa.string()),
        **dict.fromkeys(("penetration_mm", "thumb_gap_mm", "opposition_deg"), pa.float64()),
        "fingers_touching": pa.int32(),
        **dict.fromkeys(("resists_forces", "fingers_cross"), pa.bool_()),
    }
    stored = {name: read_json(job.path(grasps, name) / "grasps.json") for name in job.names(grasps)}
    rows = [{"object": name} | row for name, record in stored.items() for row in record["grasps"]]
    table = pa.Table.from_pylist(rows, pa.schema(columns))
    write_table(job.out, table, FORMAT_VERSION)
    impossible = sum(len(record["failed"]) for record in stored.values())
    return {"grasps": len(table), "impossible": impossible, "expectations": check_grasps(table)}


grasp_quality = Stage(
    name="grasp_quality",
    asset="grasp_sets",
    description="One table holds their measures.",
    group="containers",
    target="dataset",
    per=Grain((), lambda inventory: [""] if inventory.rendered else ()),
    needs=[grasps],
    make=make_grasp_quality,
    check="Fitted grasps touch, oppose and hold, and go through nothing.",
    seconds=4,
)
