"""A workspace that the first release built."""

import json
import tarfile

import pytest

from hoc_pipeline import load_predictor, open_dataset
from hoc_pipeline.building.session import building
from hoc_pipeline.building.verify import verify
from hoc_pipeline.planning.staleness import pending, plan_from_current_dataset
from hoc_pipeline.storage.stamps import checksum, read_stamp
from hoc_pipeline.storage.workspace import Workspace
from tests.first_release.make_workspace import ARCHIVE, frame_checksums
from tests.workspaces import SUN, add_photo, build, hoc, set_params, stale

LEARNT_AGAIN = {"predictions", "evaluation", "metrics", "report"}


@pytest.fixture
def old(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path / "old", filter="data")
    return Workspace(tmp_path / "old")


def assert_reads_as_it_did(workspace, place=".", recorded="."):
    expected = json.loads((workspace.root / "frames.json").read_text())[recorded]
    assert len(expected) == 56
    assert frame_checksums(open_dataset(workspace.root / place)).items() >= expected.items()


def test_it_opens_whole(old):
    for place in (".", "generations/0"):
        assert_reads_as_it_did(old, place, place)
    frame = open_dataset(old, "test")[0]
    assert isinstance(load_predictor(old.root)(frame.rgb, frame.sensor_depth, frame.intrinsics), list)
    assert verify(old).frames == 56


def test_it_exports_before_any_build(old, tmp_path):
    assert "14 frames are in" in hoc(old, "export", "bop", tmp_path / "bop", "--split", "test").stdout


def test_it_builds_on_with_no_frame_rendered_and_no_model_trained_again(old):
    weights, params = checksum(old.weights_file), old.params_file.read_text()
    made = build(old, None)
    assert {key for key in made if key[0] not in LEARNT_AGAIN} <= {("backgrounds", "desk"), ("objects", "tea")}
    assert (checksum(old.weights_file), old.params_file.read_text()) == (weights, params)
    assert not stale(old)
    assert_reads_as_it_did(old)

    set_params(old, {"generation": 0})
    assert build(old, "train") == set()
    assert_reads_as_it_did(old, recorded="generations/0")

    add_photo(old, "new", seed=4)
    assert {name.split("/")[0] for stage, name in build(old) if stage == "renders"} == {"new"}
    assert len(open_dataset(old)) == 84
    assert_reads_as_it_did(old, recorded="generations/0")


def test_what_was_stale_then_is_stale_now(old):
    (old.inputs / "backgrounds" / "desk" / "lights.yaml").write_text(SUN)
    set_params(old, {"scene.people": "body"})
    reasons = stale(old)
    assert reasons["lights", "desk"] == "lights.yaml was added"
    assert reasons["poses", "starter_00/gen_box_00"] == 'scene.people changed from "forearm" to "body"'


@pytest.mark.parametrize(
    "edit", [{"scene.companions": 2}, {"train.model": "nocs_rcnn"}, {"poses.per_grasp": 2}, {"backgrounds.starter": 0}]
)
def test_an_edit_before_the_first_build_can_be_undone(old, edit):
    typed, before = old.params_file.read_text(), stale(old)
    set_params(old, edit)
    with building(old):
        pass
    old.params_file.write_text(typed)
    assert read_stamp(old.path("renders", "starter_00/tea")).format == 2
    assert stale(old) == before
    assert not pending(plan_from_current_dataset(old), "train")
