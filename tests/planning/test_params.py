import pytest

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.settings.params import Params, read_params
from hoc_pipeline.setup.init import init_workspace
from hoc_pipeline.storage.workspace import Workspace
from tests.workspaces import hoc, set_params


def params_from(tmp_path, content):
    (tmp_path / "params.yaml").write_bytes(content)
    return read_params(Workspace(tmp_path))


def test_a_bom_crlf_exponents_and_empty_sections_change_nothing(tmp_path):
    clean = params_from(tmp_path, b"poses:\n  max_height_m: 0.25\ntrain:\n  steps: 1000\n")
    typed = b"\xef\xbb\xbfposes:\r\n  max_height_m: 25e-2\r\n\r\nrender:\r\ntrain:\r\n  steps: 1e3\r\n"
    assert params_from(tmp_path, typed) == clean != Params()


def test_every_mistake_is_named_at_once(tmp_path):
    with pytest.raises(HocError) as raised:
        params_from(tmp_path, b"poses: {per_grsap: 2, on_table: -1}\nschedule: {timezone: Mars/Olympus}\n")
    lines = str(raised.value).splitlines()
    assert {line.split(": ")[1] for line in lines} == {"poses.per_grsap", "poses.on_table", "schedule.timezone"}
    assert all(line.startswith(str(tmp_path / "params.yaml")) for line in lines)


def test_a_choice_may_be_in_any_case(tmp_path):
    assert params_from(tmp_path, b"render: {device: OptiX}").render.device == "optix"


def test_an_empty_file_is_an_error(tmp_path):
    with pytest.raises(HocError, match="it is empty"):
        params_from(tmp_path, b"")


def test_a_repeated_key_is_an_error(tmp_path):
    with pytest.raises(HocError, match="duplicate key"):
        params_from(tmp_path, b"seed: 1\nseed: 2\n")


def test_changing_a_value_keeps_the_comments(tmp_path):
    workspace = init_workspace(tmp_path)
    comments = workspace.params_file.read_text().count("#")
    set_params(workspace, {"generation": 4})
    assert read_params(workspace).generation == 4
    assert workspace.params_file.read_text().count("#") == comments


def test_init_takes_settings_and_overwrites_nothing(tmp_path):
    workspace = Workspace(tmp_path)
    assert "poses.typo: unknown key" in hoc(workspace, "init", tmp_path, "--set", "poses.typo=1", check=False).stderr
    (tmp_path / ".gitignore").write_text("mine\n")
    hoc(workspace, "init", tmp_path, "--preset", "standard", "--set", "poses.per_grasp=3")
    assert "already there" in hoc(workspace, "init", tmp_path, check=False).stderr
    assert (read_params(workspace).poses.per_grasp, read_params(workspace).split.test_per_category) == (3, 6)
    assert (tmp_path / ".gitignore").read_text().startswith("mine\n")


def test_the_paper_preset_has_the_papers_counts(tmp_path):
    plan = plan_workspace(init_workspace(tmp_path, "paper"))
    frames = dict.fromkeys(("train", "val", "test"), 0)
    for shard in plan.of_asset("render_shards"):
        (split,) = plan.inventory.shards[shard.name]
        frames[split] += shard.work
    assert frames == {"train": 103_680, "val": 17_280, "test": 17_280}
