import base64
import io
import json

import numpy as np
import pytest
from matplotlib.path import Path as Outline
from PIL import Image

from hoc_pipeline.backgrounds.mask_files import read_mask
from hoc_pipeline.core.errors import HocError

SHAPE = (48, 64)
MASK = np.zeros(SHAPE, bool)
MASK[10:31, 20:51] = True
CORNERS = [[20, 10], [50, 10], [50, 30], [20, 30]]


def embedded(array):
    buffer = io.BytesIO()
    Image.fromarray(array).save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()


def labelme(folder, shapes, **fields):
    path = folder / "surface.json"
    path.write_text(json.dumps({"shapes": shapes} | fields))
    return path


def palette_image():
    image = Image.fromarray(MASK.astype(np.uint8))
    image.putpalette([0, 0, 0, 0, 0, 128])
    return image


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("bits.png", Image.fromarray(MASK)),
        ("ones.png", Image.fromarray(MASK.astype(np.uint8))),
        ("deep.png", Image.fromarray(MASK * np.uint16(65535))),
        ("palette.png", palette_image()),
        ("blue.png", Image.fromarray(MASK[..., None] * np.uint8([0, 0, 3]))),
        ("black_on_a_clear_layer.png", Image.fromarray(MASK[..., None] * np.uint8([0, 0, 0, 100]))),
        ("lossy.jpg", Image.fromarray(MASK * np.uint8(255))),
    ],
)
def test_images(tmp_path, name, image):
    image.save(tmp_path / name)
    assert np.array_equal(read_mask(tmp_path / name, SHAPE), MASK)


def test_a_photo_is_not_a_mask(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, SHAPE, np.uint8)).save(tmp_path / "surface.png")
    with pytest.raises(HocError, match="looks like a photo"):
        read_mask(tmp_path / "surface.png", SHAPE)


@pytest.mark.parametrize(
    "shape",
    [
        {"points": CORNERS},
        {"shape_type": "oriented_rectangle", "points": CORNERS},
        {"shape_type": "rectangle", "points": [[50, 10], [20, 30]]},
        {"shape_type": "mask", "points": [[20, 10], [50, 30]], "mask": embedded(np.ones((21, 31), np.uint8))},
    ],
)
def test_shapes(tmp_path, shape):
    assert np.array_equal(read_mask(labelme(tmp_path, [shape]), SHAPE), MASK)


def test_a_cut_out_erases_whatever_the_order(tmp_path):
    everything = {"label": "table", "shape_type": "rectangle", "points": [[-5, -5], [99, 99]]}
    path = labelme(tmp_path, [{"label": "hole", "points": CORNERS}, everything])
    assert np.array_equal(read_mask(path, SHAPE, ("hole",)), ~MASK)


@pytest.mark.parametrize(
    ("shapes", "fields", "message"),
    [
        ([], {"imageWidth": 640, "imageHeight": 480}, "640x480 image, but the photo is 64x48"),
        ([], {"imageData": embedded(np.zeros((5, 6), np.uint8))}, "6x5 image"),
        ([], {"imageData": "AAAA"}, "not an image"),
        ([{"points": CORNERS[:2]}], {}, "polygon cannot have 2 points"),
        ([{"points": CORNERS, "shape_type": "star"}], {}, "shape_type"),
        ([{"points": [[1, "a"]]}], {}, "points"),
    ],
)
def test_refusals(tmp_path, shapes, fields, message):
    with pytest.raises(HocError, match=message):
        read_mask(labelme(tmp_path, shapes, **fields), SHAPE)


def distance_to_strip(pixels, points):
    distances = []
    for start, end in zip(points, np.vstack([points[1:], points[-1:]]), strict=True):
        along = np.clip((pixels - start) @ (end - start) / max(np.sum((end - start) ** 2), 1e-9), 0, 1)
        distances.append(np.linalg.norm(pixels - start - along[:, None] * (end - start), axis=1))
    return np.min(distances, axis=0)


def inside(shape, pixels):
    """By geometry alone, with no drawing library."""
    points = np.array(shape["points"], float)
    in_box = np.all((pixels >= points.min(axis=0)) & (pixels <= points.max(axis=0)), axis=1)
    match shape.get("shape_type", "polygon"):
        case "polygon":
            return Outline(points).contains_points(pixels)
        case "rectangle":
            return in_box
        case "circle":
            return np.linalg.norm(pixels - points[0], axis=1) <= np.linalg.norm(points[1] - points[0])
        case "mask":
            patch = np.asarray(Image.open(io.BytesIO(base64.b64decode(shape["mask"]))))
            columns, rows = (pixels - points[0].astype(int)).T
            return in_box & (patch[rows.clip(0, len(patch) - 1), columns.clip(0, patch.shape[1] - 1)] > 0)
    return distance_to_strip(pixels, points) <= 5


def test_real_labelme_files_shape_by_shape(shared_data, tmp_path):
    sizes = {"primitives": (450, 560), "tutorial": (907, 1210), "segmentation": (375, 500), "detection": (338, 500)}
    paths = sorted((shared_data / "formats" / "labelme").glob("*.json"))
    assert len(paths) == 9
    for path in paths:
        size, shapes = sizes[path.stem.rpartition("_")[2]], json.loads(path.read_text())["shapes"]
        masks = [read_mask(labelme(tmp_path, [shape]), size) for shape in shapes]
        assert np.array_equal(read_mask(path, size), np.any(masks, axis=0))
        pixels = np.mgrid[: size[1] : 3, : size[0] : 3].reshape(2, -1).T
        for shape, mask in zip(shapes, masks, strict=True):
            wrong = pixels[mask[pixels[:, 1], pixels[:, 0]] != inside(shape, pixels)]
            # Rasterisers differ at the outline, and labelme's lines have square ends.
            slack = 5 if "line" in shape.get("shape_type", "") else 2
            nearby = [
                inside(shape, wrong + np.array([du, dv])) for du in (-slack, 0, slack) for dv in (-slack, 0, slack)
            ]
            assert mask.any() and np.all(np.any(nearby, axis=0) & ~np.all(nearby, axis=0)), (path.name, shape["label"])
