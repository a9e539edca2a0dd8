"""What torchrun's other ranks do while the first makes the model: the same steps, with nothing written."""

import tempfile
from dataclasses import replace
from pathlib import Path

from hoc_pipeline.building.produce import run_stage, task_for
from hoc_pipeline.planning.kept import KeptWork
from hoc_pipeline.planning.plan import Plan
from hoc_pipeline.planning.staleness import check_plan


def assist_training(plan: Plan) -> None:
    unit, verdicts = plan.units["model", ""], check_plan(plan)
    if verdicts[unit].stamp is None and not unit.problems:
        stamps = {other: verdict.stamp for other, verdict in verdicts.items() if verdict.stamp}
        with tempfile.TemporaryDirectory() as unused:
            run_stage("model", replace(task_for(plan, KeptWork(plan.workspace), unit, stamps).job, out=Path(unused)))
