import json
import shutil
from dataclasses import replace

import pytest
from click.testing import CliRunner

from hoc_pipeline.cli.building import evaluate
from hoc_pipeline.dataset.reader import open_dataset
from hoc_pipeline.evaluation.real.opening import open_set
from hoc_pipeline.evaluation.real.settings import SetSettings
from hoc_pipeline.evaluation.records import truths_of
from hoc_pipeline.evaluation.scoring import score_records
from hoc_pipeline.formats.export import export
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.planning.staleness import pending
from hoc_pipeline.storage.stamps import describe_files
from tests.evaluation.real.painted import CENTRE, write_desk, write_truths
from tests.workspaces import build


def test_a_real_set_is_an_input_whose_scores_are_an_asset(workspace):
    desk = write_desk(workspace.inputs / "real" / "desk")
    assert build(workspace, "metric_tables") == {("real", "desk"), ("metrics", "")}
    metrics = json.loads(workspace.metrics_file.read_text())
    assert list(metrics) == ["sensor", "exact", "none", "real"] and metrics["real"]["desk"]["containers"] == 3

    (desk / "README.md").write_text("Filmed at noon.")
    assert not pending(plan_workspace(workspace), "metric_tables")
    write_truths(desk, CENTRE | {"frame": "0003"})
    reasons = {unit.key: verdict.reason for unit, verdict in pending(plan_workspace(workspace)).items()}
    assert reasons["real", "desk"] == "desk/truth.jsonl changed"

    shutil.rmtree(desk)
    build(workspace, "metric_tables")
    assert json.loads(workspace.metrics_file.read_text())["real"] == {} and not workspace.path("real", "desk").exists()


def test_other_weights_are_scored_and_nothing_in_the_workspace_changes(workspace, tmp_path):
    write_desk(workspace.inputs / "real" / "desk")
    weights = shutil.move(workspace.weights_file, tmp_path / "other.safetensors")
    before = describe_files(workspace.root)
    result = CliRunner().invoke(evaluate, ["--weights", str(weights)], obj=workspace.root, catch_exceptions=False)
    assert "Unseen test objects" in result.output and result.output.splitlines()[-1].split()[:2] == ["desk", "4"]
    assert describe_files(workspace.root) == before


@pytest.mark.slow
def test_our_own_bop_export_reads_back_as_the_same_truths(built, tmp_path):
    export(built, "bop", tmp_path / "bop")
    frames = list(open_dataset(built, "test"))
    read = open_set(tmp_path / "bop", SetSettings()).truths
    names = dict(zip(dict.fromkeys(truth.frame for truth in read), frames, strict=True))
    labels = [replace(truth, frame=name, score=1) for name, frame in names.items() for truth in truths_of(frame)]
    assert set(score_records(read, labels).table["mean"].values()) == {100}
