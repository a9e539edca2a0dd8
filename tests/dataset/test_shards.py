"""Frames through shards and manifests. `first_release/` was written by that release, with what it read back."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from hoc_pipeline import collate
from hoc_pipeline.backgrounds.background import Background, save_background
from hoc_pipeline.dataset.labels import LABEL_NAMES
from hoc_pipeline.dataset.manifest import BackdropFiles, gather_manifest, read_manifest, write_manifest
from hoc_pipeline.dataset.reader import Dataset
from hoc_pipeline.dataset.shards import write_shard
from hoc_pipeline.pictures.images import write_image
from hoc_pipeline.storage.workspace import Workspace
from tests.dataset.made_frames import SIDE, random_backdrop, random_frame

FIRST_RELEASE = Path(__file__).with_name("first_release")
BACKDROP = random_backdrop(np.random.default_rng(0))
FRAMES = [random_frame(n, BACKDROP, "desk", ("jar", "box", "bowl")[: 1 + n % 3]) for n in range(10)]


def opened(root, manifest):
    return Dataset(Workspace(root), manifest.with_splits(pa.array(["train"] * len(manifest.table))))


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Today's ten frames, and then the first release's two."""
    root = Path(shutil.copytree(FIRST_RELEASE, tmp_path_factory.mktemp("mixed"), dirs_exist_ok=True))
    (root / "desk").mkdir()
    save_background(Background("desk", BACKDROP.rgb, BACKDROP.depth_m, BACKDROP.camera, True), root / "desk")
    write_image(root / "ignored.png", BACKDROP.ignore_mask * np.uint8(255))
    write_shard(root / "jar.parquet", FRAMES, "new", lossless_rgb=True)
    write_shard(root / "none.parquet", [], "no room")
    backdrops = {"desk": BackdropFiles("desk", "ignored.png"), "wall": BackdropFiles("wall", None)}
    shards = [root / f"{name}.parquet" for name in ("jar", "none", "cup")]
    write_manifest(gather_manifest(root, shards, backdrops), root / "both.parquet")
    return opened(root, read_manifest(root / "both.parquet"))


def test_every_container_comes_back(mixed):
    for given, found in zip(FRAMES, mixed, strict=False):
        for name in ("id", "rgb", "person_masks", "thing_mask", "ignore_mask", "hand_joints"):
            np.testing.assert_equal(getattr(found, name), getattr(given, name), name)
        for pair in zip(given.containers, found.containers, strict=True):
            for name in (*LABEL_NAMES, "mask", "amodal_mask", "amodal_depth", "hand_mask", "nocs"):
                np.testing.assert_equal(*(getattr(container, name) for container in pair), name)


def test_the_first_releases_frames_are_read_as_it_read_them(mixed):
    alone = opened(FIRST_RELEASE, read_manifest(FIRST_RELEASE / "manifest.parquet"))
    for dataset in (alone, mixed.subset([10, 11])):
        for name, expected in np.load(FIRST_RELEASE / "as_read.npz").items():
            found = np.array([getattr(frame, name) for frame in dataset])
            if name == "nocs":  # computed, where the rest is stored
                assert np.abs(found - expected).max() < 1e-6
            else:
                np.testing.assert_equal(found, expected, name)
        standing, held = dataset
        assert (standing.solid, standing.person, standing.person_masks, held.person) == ("upright", None, (), 0)
        assert held.hand_mask.any() and np.array_equal(held.person_masks[0], held.hand_mask)
        assert dataset.manifest.select(["tilt_deg", "skin_tone"]).to_pylist()[1] == {"tilt_deg": 12, "skin_tone": 0.25}
    assert alone.manifest.schema == mixed.manifest.schema


def test_the_table_of_containers_follows_a_subset_and_the_categories_do_not(mixed):
    some = mixed.subset([11, 2, 2, 0])
    rows = some.containers.select(["frame", "index", "category", "visible_px"]).to_pylist()
    expected = [(frame.id, c.index, c.category, c.mask.sum()) for frame in some for c in frame.containers]
    assert [tuple(row.values()) for row in rows] == expected and len(rows) == 8
    assert some.manifest["companions"].to_pylist() == [0, 2, 2, 0]
    assert mixed.subset([0]).categories == ("box", "nonstem", "bowl", "jar")


def test_a_subset_is_chosen_by_a_mask_as_by_its_indices(mixed):
    alone = mixed.manifest["companions"].to_numpy() == 0
    expected = [frame.id for frame in mixed if not frame.companions]
    for chosen in (alone, pa.array(alone), np.flatnonzero(alone), np.flatnonzero(alone) - len(mixed)):
        assert [frame.id for frame in mixed.subset(chosen)] == expected
    assert (len(expected), len(mixed.subset([])), len(mixed.subset(range(3)))) == (6, 0, 3)


def test_a_loop_for_one_container_passes_over_the_others():
    frame = FRAMES[2]
    main, *others = (container.mask for container in frame.containers)
    rendered = main | np.any(others, axis=0) | frame.person_mask | frame.thing_mask
    assert np.array_equal(frame.object_mask, main) and all(mask.any() for mask in others)
    assert np.array_equal(frame.photo_ignore_mask, BACKDROP.ignore_mask & ~rendered)
    assert np.array_equal(frame.ignore_mask, frame.photo_ignore_mask | np.any(others, axis=0))


def test_a_dataloader_needs_no_collate_function(mixed):
    from torch.utils.data import DataLoader

    (batch,) = DataLoader(mixed.subset([2, 10]), batch_size=2, num_workers=1)
    assert batch["id"] == [FRAMES[2].id, "wall/cup/table/0"] and batch["grasp"] == ["left_top", None]
    assert batch["rgb"].shape == (2, SIDE, SIDE, 3) and batch["image_size"].tolist() == [[SIDE, SIDE], [20, 24]]
    assert np.array_equal(batch["depth"][1, :20, :24], mixed[10].depth) and not batch["depth"][1, 20:].any()
    assert np.allclose(batch["containers"][0]["rotation"], [it.rotation for it in FRAMES[2].containers], atol=1e-6)
    assert [tuple(it["mask"].shape) for it in batch["containers"]] == [(3, SIDE, SIDE), (1, SIDE, SIDE)]
    assert collate([replace(FRAMES[0], split="val")])["split"] == ["val"]
