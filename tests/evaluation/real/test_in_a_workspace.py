import json
import shutil

from click.testing import CliRunner

from hoc_pipeline.cli.building import evaluate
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
