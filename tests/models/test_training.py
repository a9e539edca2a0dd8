import csv
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
import torch

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.models import training
from hoc_pipeline.models.crop_net.backbone import LEVELS
from hoc_pipeline.models.crop_net.model import CropNet
from hoc_pipeline.models.devices import mixed_precision
from hoc_pipeline.models.fine_tuning import rate_share, take_over
from hoc_pipeline.models.tensor_files import read_tensors
from hoc_pipeline.models.validation import validate
from hoc_pipeline.models.weights import load_detector, model_class, save_weights
from tests.models.block_frames import TINY, Blocks, blocks, crowds, plain_box_frame, train_tiny

ROOT = Path(__file__).resolve().parents[2]
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="runs are byte-identical only on a CPU")


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def plain_run(one_thread, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return folder, train_tiny(folder)


def outputs(folder):
    return {path.name: path.read_bytes() for path in (folder / "out").iterdir()}


def steps_taken(monkeypatch):
    taken, schedule = [], CropNet.schedule
    monkeypatch.setattr(CropNet, "schedule", lambda *args: (taken.append(args[2]), schedule(*args)))
    return taken


def test_curves_have_a_number_in_every_cell(plain_run):
    folder, summary = plain_run
    rows = list(csv.DictReader((folder / "out" / "curves.csv").read_text().splitlines()))
    assert [row["step"] for row in rows] == ["1", "2", "3", "4"]
    for row in rows:
        terms = [float(value) for name, value in row.items() if name not in ("step", "loss", "val_score")]
        assert float(row["loss"]) == pytest.approx(sum(terms), abs=1e-3)
    assert (summary["loss"], summary["val_score"]) == (float(rows[-1]["loss"]), float(rows[-1]["val_score"]))


def test_a_killed_run_resumes_to_the_same_bytes(plain_run, tmp_path, monkeypatch):
    command = [sys.executable, "-m", "tests.models.block_frames", tmp_path, "--die"]
    assert subprocess.run(command, cwd=ROOT, env=ONE_THREAD).returncode == -signal.SIGKILL
    assert not (tmp_path / "out").exists()
    taken = steps_taken(monkeypatch)
    train_tiny(tmp_path)
    assert taken == [2, 3]
    assert outputs(tmp_path) == outputs(plain_run[0])

    taken.clear()
    train_tiny(tmp_path, seed=1)
    assert taken == [0, 1, 2, 3], "another run's checkpoint was taken up"


def test_curves_are_written_for_a_run_that_gained_a_loss_when_it_was_resumed(tmp_path):
    training._write_curves(tmp_path / "curves.csv", [{"step": 1, "axis": 2.0}, {"step": 2, "axis": 1.0, "tip": 3.0}])
    assert (tmp_path / "curves.csv").read_text().split() == ["step,axis,tip,val_score", "1,2.0,0,0.0", "2,1.0,3.0,0.0"]


def test_workers_and_a_damaged_checkpoint_change_nothing(plain_run, tmp_path):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "scratch" / "checkpoint.safetensors").write_bytes(b"cut short")
    train_tiny(tmp_path, TINY.model_copy(update={"workers": 2}))
    assert outputs(tmp_path) == outputs(plain_run[0])


def test_the_weights_that_validate_best_are_kept(tmp_path, monkeypatch):
    scores, heads = iter([10.0, 30.0, 20.0, 5.0]), []

    def watched_validate(model, frames):
        heads.append(model.poser.whole_head.weight.detach().clone())
        return validate(model, frames)

    monkeypatch.setattr(training, "STEPS_PER_VALIDATION", 1)
    monkeypatch.setattr(training, "validate", watched_validate)
    monkeypatch.setattr(training, "validation_score", lambda _: next(scores))
    summary = train_tiny(tmp_path)
    kept = read_tensors(tmp_path / "out" / "weights.safetensors")[0]["poser.whole_head.weight"]
    assert (summary["best_step"], summary["val_score"]) == (2, 30.0)
    assert [torch.equal(kept, head) for head in heads] == [False, True, False, False]


def test_two_processes_under_torchrun_train_one_model(plain_run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [sys.executable, *launch, "-m", "tests.models.block_frames", tmp_path]
    subprocess.run(command, cwd=ROOT, env=ONE_THREAD | loopback, check=True)
    first, second = (json.loads((tmp_path / f"summary{rank}.json").read_text()) for rank in (0, 1))
    assert first == second
    assert first["processes"] == 2
    # The first process draws the same batches as a lone one, so only the second's gradients can make a difference.
    assert outputs(tmp_path)["weights.safetensors"] != outputs(plain_run[0])["weights.safetensors"]


def test_no_training_frames_is_an_error(tmp_path):
    with pytest.raises(HocError, match=r"splits\.yaml"):
        training.train(blocks(0), blocks(1), TINY, 0, tmp_path, tmp_path)


def test_a_category_with_no_frames_still_gets_a_prior():
    frames = SimpleNamespace(containers=blocks(2).containers, categories=("box", "nonstem", "stem"))
    priors = training.prior_diagonals_m(frames)
    assert priors["box"] > priors["stem"] > priors["nonstem"]


def test_weights_store_the_datasets_own_categories(tmp_path):
    training.train(crowds(2), crowds(1), TINY.model_copy(update={"steps": 1}), 0, tmp_path, tmp_path)
    model = load_detector(tmp_path / "weights.safetensors")
    assert model.categories == ("box", "jar", "tin")
    assert model.prior_diagonals_m["jar"] == pytest.approx(np.linalg.norm([0.08, 0.08, 0.12]))


def test_fine_tuning_starts_from_the_weights_given_and_needs_no_backbone_download(plain_run, tmp_path):
    path = plain_run[0] / "out" / "weights.safetensors"
    params = TINY.model_copy(update={"steps": 1, "start_from": str(path), "pretrained": "hub"})
    assert params.hub_download() is None
    training.train(crowds(2), blocks(0), params, 5, tmp_path, tmp_path)
    before, after = (
        read_tensors(file)[0]["poser.stem.1.0.weight"] for file in (path, tmp_path / "weights.safetensors")
    )
    assert 0 < (after - before).norm() < 0.01 * before.norm()
    with pytest.raises(HocError, match="not the weights of a nocs_rcnn"):
        training.train(crowds(1), blocks(0), params.model_copy(update={"model": "nocs_rcnn"}), 0, tmp_path, tmp_path)


@pytest.mark.parametrize(
    ("objects", "categories", "share"),
    [(20, ("box",), 0.04), (150, ("box", "jar"), 0.12), (900, ("box",), 0.2), (20, ("box", "tin"), 0.2)],
)
def test_fine_tuning_is_gentlest_on_few_objects_of_known_categories(objects, categories, share):
    frames = SimpleNamespace(manifest=pa.table({"object": [*map(str, range(objects))] * 7}), categories=categories)
    assert rate_share(SimpleNamespace(categories=("box", "jar")), frames) == pytest.approx(share)


def test_fine_tuning_steps_at_that_share_of_the_rates(plain_run, tmp_path):
    params = TINY.model_copy(update={"steps": 1, "start_from": str(plain_run[0] / "out" / "weights.safetensors")})
    training.train(blocks(2), blocks(0), params, 5, tmp_path, tmp_path)
    rates = []
    for path in (params.start_from, tmp_path / "weights.safetensors"):
        model = load_detector(Path(path))
        model.schedule(optimizer := model.optimizer(), 50, 100)
        rates.append(np.array([group["lr"] for group in optimizer.param_groups]))
    assert rates[1] == pytest.approx(0.04 * rates[0])


@pytest.mark.parametrize("name", ["crop_net", "nocs_rcnn"])
def test_fine_tuning_matches_categories_by_name(name):
    kind = model_class(name)
    config = kind.configure(TINY.model_copy(update={"rcnn_backbone": "resnet18", "rcnn_channels": 32}))
    start = kind(config | {"traits": False}, dict.fromkeys(["box", "stem"], 0.2))
    model = kind(config, dict.fromkeys(["bowl", "jar", "stem"], 0.2))
    with torch.no_grad():
        for parameter in start.parameters():
            parameter.view(len(parameter), -1)[:] = 1000 + torch.arange(len(parameter))[:, None]
    take_over(model, start)
    for layer, (first, each) in model.category_rows().items():
        rows = model.get_submodule(layer).weight.flatten(1)[:, 0] - 1000
        later = range(first + each, len(rows) - each)  # stem's, and what follows the categories
        assert rows[rows >= 0].tolist() == [*range(first), *later]
        assert (rows[first : first + 2 * each] < 0).all()


@pytest.mark.slow
def test_crop_net_learns_to_find_and_pose_a_plain_box_at_any_tilt(tmp_path):
    frames = [plain_box_frame(index) for index in range(120)]
    params = TINY.model_copy(update={"steps": 250, "batch": 16})
    summary = training.train(Blocks(frames[:100]), Blocks(frames[100:]), params, 0, tmp_path, tmp_path)
    assert summary["val_score"] > 40


@pytest.mark.parametrize("tunes", [False, True])
def test_both_networks_share_one_backbone_which_is_stored_once_and_learns_only_if_asked(tunes, tmp_path):
    params = TINY.model_copy(update={"pretrained": "hub", "tune_backbone": tunes})
    model = CropNet(CropNet.configure(params), dict.fromkeys(blocks(1).categories, 0.2))
    stem = model.poser.backbone.net.conv_stem.weight
    before, optimizer = stem.detach().clone(), model.optimizer()
    for parameter in model.parameters():
        parameter.grad = torch.ones_like(parameter)
    model.schedule(optimizer, 50, 100)
    optimizer.step()
    assert torch.equal(before, stem) != tunes

    save_weights(tmp_path / "weights.safetensors", "crop_net", model)
    assert sum("conv_stem.weight" in name for name in read_tensors(tmp_path / "weights.safetensors")[0]) == 1
    loaded = load_detector(tmp_path / "weights.safetensors")
    assert loaded.finder.backbone is loaded.poser.backbone
    assert torch.equal(loaded.poser.backbone.net.conv_stem.weight, stem)


def test_features_that_come_with_a_batch_give_the_losses_of_those_made_in_the_step(tmp_path):
    params, frames = TINY.model_copy(update={"pretrained": "hub"}), blocks(2)
    model = CropNet(CropNet.configure(params), dict.fromkeys(frames.categories, 0.2))
    with torch.no_grad():
        model.finder.head.weight.normal_()
        for values in model.finder.backbone.parameters():
            values.normal_(std=values[0].numel() ** -0.5 if values.ndim > 1 else 0.1)
        batch = model.batches(frames, params, 0, tmp_path)(np.random.default_rng(0))
        assert all(name in part for part in batch.values() for name in LEVELS)
        bare = {kind: {name: part[name] for name in part.keys() - {*LEVELS}} for kind, part in batch.items()}
        with mixed_precision(model.device):
            torch.testing.assert_close(model(batch), model(bare))
