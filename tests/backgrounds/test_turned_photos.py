"""Masks that were drawn on a JPEG with an EXIF turn."""

import json

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from hoc_pipeline.backgrounds.discovery import photo_in
from hoc_pipeline.backgrounds.intake import read_photo
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.pictures.images import write_image

MARKED = np.zeros((48, 64), bool)
MARKED[8:20, 10:30] = True


def shown_mask(folder, orientation):
    """Writes a photo, and gives `MARKED` as a viewer shows it."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    for name in ("rgb.jpg", "stored.png"):
        Image.fromarray(MARKED * np.uint8(255)).save(folder / name, exif=exif)
    write_image(folder / "depth.png", np.full(MARKED.shape, 900, np.uint16))
    (folder / "camera.txt").write_text("60 0 32\n0 60 24\n0 0 1")
    with Image.open(folder / "stored.png") as image:
        return np.asarray(ImageOps.exif_transpose(image)) > 0


def write_labelme(folder, mask, version="5.5.0"):
    shape = {"label": "cup", "shape_type": "rectangle", "points": np.argwhere(mask)[[0, -1], ::-1].tolist()}
    drawing = {"version": version, "shapes": [shape], "imageHeight": mask.shape[0], "imageWidth": mask.shape[1]}
    (folder / "ignore.json").write_text(json.dumps(drawing))


def ignored(folder):
    return read_photo(photo_in(folder), 640).ignore_mask


@pytest.mark.parametrize("name", ["exif_3", "exif_6"])
def test_samples(shared_data, name):
    mask = ignored(shared_data / "failing" / "backgrounds" / name)
    assert mask[50:241, 220:331].all() and mask.sum() == 191 * 111


@pytest.mark.parametrize("orientation", range(1, 9))
def test_labelme_draws_on_the_photo_as_it_is_shown(tmp_path, orientation):
    write_labelme(tmp_path, shown_mask(tmp_path, orientation))
    assert np.array_equal(ignored(tmp_path), MARKED)


def test_on_a_sideways_photo_a_masks_size_tells_how_it_was_drawn(tmp_path):
    for mask in (shown_mask(tmp_path, 8), MARKED):
        write_image(tmp_path / "ignore.png", mask * np.uint8(255))
        assert np.array_equal(ignored(tmp_path), MARKED)


def test_on_an_upside_down_photo_a_mask_must_tell(tmp_path):
    shown = shown_mask(tmp_path, 3)
    write_labelme(tmp_path, shown, version="2.10.0")
    with pytest.raises(HocError, match=r"ignore\.json: the photo has an EXIF turn"):
        ignored(tmp_path)
    (tmp_path / "ignore.json").unlink()
    write_image(tmp_path / "ignore.png", shown * np.uint8(255))
    with pytest.raises(HocError, match=r"ignore\.png: the photo has an EXIF turn"):
        ignored(tmp_path)
    write_image(tmp_path / "ignore.png", np.zeros(MARKED.shape, np.uint8))
    assert not ignored(tmp_path).any()
    (tmp_path / "stored.png").replace(tmp_path / "ignore.png")
    assert np.array_equal(ignored(tmp_path), MARKED)
