"""Surface and ignore masks, painted as an image or drawn in labelme."""

import base64
import io
import math
import re
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, ConfigDict, Field, model_validator

from hoc_pipeline.backgrounds.image_files import exif_orientation, opened_image
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.files import read_json, validated

# The sizes at which labelme's own export draws shapes that have no area.
_LINE_WIDTH_PX = 10
_POINT_RADIUS_PX = 5
# A mask is a few flat values and soft edges. Below this share in its commonest values, it is a photo.
_FLAT_VALUES, _MIN_FLAT_SHARE = 16, 0.75
_POINT_COUNTS = {"rectangle": (2, 4), "circle": (2,), "mask": (2,), "line": (2,), "oriented_rectangle": (4,)}
# By EXIF orientation. labelme draws on the photo as it is shown: from version 4 on for certain.
_STORED_FROM_SHOWN = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
_SIDEWAYS = (5, 6, 7, 8)
_TURNING_LABELME = re.compile(r"([4-9]|\d\d)\.")

_Coordinate = Annotated[float, Field(ge=-1e5, le=1e5)]


class _Shape(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    label: str | None = None
    points: list[tuple[_Coordinate, _Coordinate]] = Field(min_length=1)
    # Before labelme 3 there were only polygons.
    shape_type: (
        Literal["polygon", "rectangle", "oriented_rectangle", "circle", "line", "linestrip", "point", "points", "mask"]
        | None
    ) = None
    mask: str | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> "_Shape":
        kind, count = self.shape_type or "polygon", len(self.points)
        if count not in _POINT_COUNTS.get(kind, (count,)) or (kind == "polygon" and count < 3):
            raise ValueError(f"a {kind} cannot have {count} points. Draw it again.")
        if kind == "mask" and not self.mask:
            raise ValueError("a mask shape has no mask. Draw it again.")
        return self


class _Labelme(BaseModel):
    shapes: list[_Shape]
    version: object = None
    width: int | None = Field(None, alias="imageWidth")
    height: int | None = Field(None, alias="imageHeight")
    image_data: str | None = Field(None, alias="imageData")


def read_mask(path: Path, shape: tuple[int, int], cut_outs: tuple[str, ...] = (), orientation: int = 1) -> np.ndarray:
    """(H, W) bool over the stored pixels of a photo with that `shape` and EXIF `orientation`.

    labelme shapes with a label in `cut_outs` erase, and the rest mark.
    """
    shown = shape[::-1] if orientation in _SIDEWAYS else shape
    if path.suffix.lower() == ".json":
        mask, on_shown = _read_labelme(path, shape, shown, cut_outs)
    else:
        with opened_image(path) as image:
            _require_size(path, image.size, shape, shown)
            # An editor that kept the photo's tag kept its pixels as they were stored, too.
            mask, on_shown = _marked(image, path), False if exif_orientation(image) == orientation else None
    if orientation not in _STORED_FROM_SHOWN:
        return mask
    turned_back = np.array(Image.fromarray(mask).transpose(_STORED_FROM_SHOWN[orientation]))
    if shown != shape:
        return mask if mask.shape == shape else turned_back
    if on_shown is None and not np.array_equal(mask, turned_back):
        raise HocError(
            f"{path}: the photo has an EXIF turn (orientation {orientation}), and this file does not say whether it "
            "was drawn before or after the turn. Remove the photo's Orientation tag, and draw the mask on that."
        )
    return turned_back if on_shown else mask


def _require_size(path: Path, size: tuple[int, int], shape: tuple[int, int], shown: tuple[int, int]) -> None:
    if size[::-1] not in (shape, shown):
        sizes = f"is for a {size[0]}x{size[1]} image, but the photo is {shape[1]}x{shape[0]}"
        raise HocError(f"{path}: {sizes}. Draw the mask on this photo, at its full size.")


def _marked(image: Image.Image, path: Path) -> np.ndarray:
    """What is painted on a transparent layer, or else whatever is not black."""
    if image.mode.startswith("I"):
        values = np.asarray(image)
    else:
        rgba = np.asarray(image.convert("RGBA"))
        if not rgba[..., 3].all():
            return rgba[..., 3] > rgba[..., 3].max() // 2
        values = rgba[..., :3].max(axis=2)
    if np.sort(np.bincount(values.ravel()))[-_FLAT_VALUES:].sum() < _MIN_FLAT_SHARE * values.size:
        raise HocError(f"{path}: looks like a photo, not a mask. Paint the region white and all else black.")
    # JPEG rings around edges, so there faint pixels are not marks.
    return values > (values.max() // 2 if image.format == "JPEG" else 0)


def _read_labelme(
    path: Path, shape: tuple[int, int], shown: tuple[int, int], cut_outs: tuple[str, ...]
) -> tuple[np.ndarray, bool | None]:
    """The mask as it was drawn, and True if that was surely on the photo as a viewer shows it."""
    data = read_json(path)
    if not isinstance(data, dict) or "shapes" not in data:
        raise HocError(f'{path}: has no "shapes", so it is not a labelme file. Save it from labelme, or use a PNG.')
    drawing = validated(_Labelme, data, path)
    size = shown[::-1]
    if drawing.width and drawing.height:
        size = (drawing.width, drawing.height)
    elif drawing.image_data:
        with opened_image(path, _from_base64(drawing.image_data, path)) as image:
            size = image.size
    _require_size(path, size, shape, shown)

    canvas = Image.new("1", size)
    pen = ImageDraw.Draw(canvas)
    for item in sorted(drawing.shapes, key=lambda item: item.label in cut_outs):
        _draw(pen, item, int(item.label not in cut_outs), path)
    return np.asarray(canvas.convert("L")) > 0, True if _TURNING_LABELME.match(str(drawing.version)) else None


def _from_base64(text: str, path: Path) -> io.BytesIO:
    try:
        return io.BytesIO(base64.b64decode(text))
    except ValueError:
        raise HocError(f"{path}: an image inside it is damaged. Save it from labelme again.") from None


def _draw(pen: ImageDraw.ImageDraw, shape: _Shape, value: int, path: Path) -> None:
    xs, ys = zip(*shape.points, strict=True)
    match shape.shape_type:
        case "rectangle":
            pen.rectangle((min(xs), min(ys), max(xs), max(ys)), fill=value)
        case "circle":
            pen.circle(shape.points[0], math.dist(*shape.points), fill=value)
        case "line" | "linestrip":
            pen.line(shape.points, fill=value, width=_LINE_WIDTH_PX)
        case "point" | "points":
            for point in shape.points:
                pen.circle(point, _POINT_RADIUS_PX, fill=value)
        case "mask":
            with opened_image(path, _from_base64(shape.mask or "", path)) as patch:
                marked = Image.fromarray(np.asarray(patch.convert("L")) > 0)
            pen.bitmap((int(min(xs)), int(min(ys))), marked, fill=value)
        case _:
            pen.polygon(shape.points, fill=value)
