"""The commands that take files in and give poses and scores out, run as a user runs them."""

import json
import shutil

import pytest

from assets_defs.instance import workspace_instance
from assets_defs.records import latest
from hoc_pipeline import open_dataset
from hoc_pipeline.pictures.images import read_image, write_image
from hoc_pipeline.setup.init import init_workspace
from hoc_pipeline.storage.files import read_json
from tests.formats import choc_release
from tests.operating import history
from tests.workspaces import PHOTO, hoc, set_params, stale


@pytest.fixture
def frames(built, tmp_path):
    photo = built.inputs / "backgrounds" / PHOTO
    for kind in ("rgb", "depth"):
        (tmp_path / "frames" / kind).mkdir(parents=True)
        shutil.copy(photo / f"{kind}.png", tmp_path / "frames" / kind / "0.png")
    return shutil.copy(photo / "camera.json", tmp_path / "frames") and tmp_path / "frames"


def test_predict_writes_poses_but_not_where_a_build_would_meet_them(built, frames, tmp_path):
    assert "in 1 frame" in hoc(built, "predict", frames, "--out", tmp_path / "poses").stdout
    assert (tmp_path / "poses" / "predictions.jsonl").exists()
    assert hoc(built, "predict", frames, "--out", built.data / "renders" / "mine", check=False).returncode == 1
    assert not (built.data / "renders" / "mine").exists()


def test_score_gives_the_builds_table(built):
    files = (built.path("predictions") / name for name in ("truth.jsonl", "sensor_umeyama.jsonl"))
    table = json.loads(hoc(built, "score", *files, "--json").stdout)
    assert table["mean"] == read_json(built.metrics_file)["sensor"]["exact"]["umeyama"]["mean"]


def test_evaluate_scores_again_with_no_inputs(built, workspace):
    for folder in (workspace.inputs, workspace.path("evaluation")):
        shutil.rmtree(folder)
    workspace.metrics_file.unlink()
    assert "15deg10cm" in hoc(workspace, "evaluate").stdout
    assert workspace.metrics_file.read_bytes() == built.metrics_file.read_bytes()


def test_import_photo_adds_a_background(workspace, frames):
    hoc(workspace, "import", "photo", frames, "--name", "mine")
    assert stale(workspace, "backgrounds") == {("backgrounds", "mine"): "not built yet"}


def test_imported_frames_are_built_on_and_their_photos_are_in_the_fingerprint(tmp_path):
    release, workspace = tmp_path / "release", init_workspace(tmp_path / "workspace")
    choc_release.write_objects(release, [{}, {}])
    choc_release.write_photo(release)
    choc_release.write_frames(release, [choc_release.Shot()])
    hoc(workspace, "import", "choc", release)
    set_params(workspace, {"source": "imported"})
    hoc(workspace, "build", "dataset")
    assert len(open_dataset(workspace)) == 1
    with workspace_instance(workspace) as instance:
        assert history.made_since(instance, 0) == {("manifest", None), ("splits", None)}
        assert latest(instance, "render_shards") is None

    (photo,) = workspace.imported.glob("backgrounds/*/rgb.png")
    write_image(photo, read_image(photo) // 2)
    assert stale(workspace)["manifest", ""] == "imported photos changed"
