"""Boxes from an Open Images folder, in photos that show no person."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES
from hoc_pipeline.models.nocs_rcnn.photos import Photo, chosen

BOX = "/m/025dyy"
# A person with no mask would be taught as background, so the paper leaves these photos out.
PEOPLE = {
    "/m/01g317": "Person",
    "/m/04yx4": "Man",
    "/m/03bt1vf": "Woman",
    "/m/01bl7v": "Boy",
    "/m/05r655": "Girl",
    "/m/02p0tk3": "Human body",
    "/m/04hgtk": "Human head",
    "/m/0dzct": "Human face",
    "/m/0dzf4": "Human arm",
    "/m/0k65p": "Human hand",
}
_COLUMNS = ("ImageID", "LabelName", "MaskPath", "Confidence")


def read_open_images(folder: Path, seed: int, categories: Collection[str] = PAPER_CATEGORIES) -> list[Photo]:
    """Downloaders lay the files out in many ways, so they are found by name anywhere under `folder`."""
    if "box" not in categories:
        raise HocError(
            f"{folder}: only boxes are taken from Open Images, and the dataset has none. Unset train.open_images."
        )
    files = sorted(Path(root, name) for root, _, names in os.walk(folder) for name in names if name[0] != ".")
    masks_of, with_people = defaultdict(set), set()
    for table in (path for path in files if path.suffix == ".csv"):
        for row in _rows(table, [BOX, *PEOPLE]):
            if row["LabelName"] == BOX and row["MaskPath"]:
                masks_of[row["ImageID"]].add(Path(row["MaskPath"]).name)
            elif row["LabelName"] != BOX and row["Confidence"] not in ("0", "0.0"):  # 0 is "checked, and absent"
                with_people.add(row["ImageID"])
    if not masks_of:
        raise HocError(
            f"{folder}: no CSV file lists a mask of the class Box ({BOX}). "
            "Add train-annotations-object-segmentation.csv, or point train.open_images elsewhere."
        )

    by_name = {path.name: path for path in files}
    usable = [
        image
        for image, masks in masks_of.items()
        if image not in with_people and all(name in by_name for name in (f"{image}.jpg", *masks))
    ]
    if not usable:
        raise HocError(
            f"{folder}: of {len(masks_of)} photos of boxes, {len(with_people & set(masks_of))} show people and the "
            "rest lack their <ImageID>.jpg or a mask. Download the photos and masks into this folder."
        )
    return [
        Photo(by_name[f"{image}.jpg"], tuple(("box", by_name[mask]) for mask in sorted(masks_of[image])))
        for image in sorted(chosen(usable, seed))
    ]


def _rows(path: Path, labels: Collection[str]) -> Iterator[dict[str, str]]:
    """The rows with one of `labels`; an absent column is None. The tables run to gigabytes, so they are streamed."""
    options = csv.ConvertOptions(
        include_columns=_COLUMNS, include_missing_columns=True, column_types=dict.fromkeys(_COLUMNS, pa.string())
    )
    try:
        with csv.open_csv(path, convert_options=options) as reader:
            for batch in reader:
                yield from batch.filter(pc.is_in(batch["LabelName"], pa.array(labels))).to_pylist()
    except (pa.ArrowInvalid, OSError) as error:
        raise HocError(f"{path}: not a CSV table as Open Images gives them ({error}). Download it again.") from None
