import subprocess
import time
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from distributed import get_worker

from hoc_pipeline import HocError
from hoc_pipeline.building import cluster
from hoc_pipeline.rendering import gpus
from hoc_pipeline.settings.params import Params
from hoc_pipeline.stages.poses import poses
from hoc_pipeline.stages.renders import renders


@pytest.fixture
def cards(monkeypatch):
    """Has Blender list these ids. Each is still tried for real, and the CPU is the only device here that can pass."""
    run = gpus._run_blender

    def listing(*ids):
        answer = subprocess.CompletedProcess([], 0, "\n".join(ids), "")
        monkeypatch.setattr(gpus, "_run_blender", lambda *words: run(*words) if words[1:] else answer)

    gpus.usable_devices.cache_clear()
    yield listing
    gpus.usable_devices.cache_clear()


def test_a_card_that_fails_its_trial_is_passed_over_and_named(cards, capsys, tmp_path, monkeypatch):
    (tmp_path / "bpy.py").write_text("raise SystemExit('a script in the workspace')")
    monkeypatch.chdir(tmp_path)
    cards("old card", "CPU")
    assert gpus.usable_devices("cpu") == ("CPU",)
    assert "Cycles cannot drive old card" in capsys.readouterr().err


@pytest.mark.slow
def test_with_no_usable_card_the_error_says_why(cards):
    cards("old card")
    with pytest.raises(HocError, match=r"render\.device: Cycles cannot drive old card: .*not among"):
        gpus.usable_devices("cuda")


@pytest.mark.slow
def test_one_worker_for_each_gpu_renders_and_every_core_does_the_rest(monkeypatch):
    def name_of_worker(order):
        time.sleep(0.2)
        return get_worker().name

    monkeypatch.setattr(cluster, "local_workers", lambda params: 2)
    monkeypatch.setattr(cluster, "usable_devices", lambda kind: ("the card",))
    monkeypatch.setattr(cluster, "_produce", name_of_worker)
    workers = cluster.Workers(None, Params.model_validate({"render": {"device": "cuda"}}))
    try:
        for stage, names in ((renders, {0}), (poses, {0, 1})):
            orders = {
                Mock(stage=stage): SimpleNamespace(stage=stage.name, stamp=SimpleNamespace(fingerprint=str(number)))
                for number in range(8)
            }
            assert {name for _, name in workers.produce(orders)} == names
    finally:
        workers.close()
