"""Cups, wine glasses, bottles, bowls and people from a COCO folder."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as rle

from hoc_pipeline.backgrounds.image_files import opened_image
from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES
from hoc_pipeline.models.nocs_rcnn.photos import Mask, Photo, chosen
from hoc_pipeline.storage.files import read_json, visible_entries

CLASS_OF_COCO_NAME = {"cup": "nonstem", "wine glass": "stem", "bottle": "bottle", "bowl": "bowl", "person": "person"}


def read_coco(folder: Path, seed: int, categories: Collection[str] = PAPER_CATEGORIES) -> list[Photo]:
    """Photos of people and of each of the model's `categories`, from those on disk, with every such instance."""
    path = _instances_file(folder)
    wanted = {name: ours for name, ours in CLASS_OF_COCO_NAME.items() if ours in (*categories, "person")}
    try:
        return _photos(folder, path, read_json(path), wanted, seed)
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise HocError(f"{path}: not COCO instances with segmentations ({type(error).__name__}: {error}).") from None


def _instances_file(folder: Path) -> Path:
    files = [
        path for path in visible_entries(folder / "annotations") + visible_entries(folder) if path.suffix == ".json"
    ]
    for prefix in ("instances_train", "instances", ""):
        found = [path for path in files if path.name.startswith(prefix)]
        if len(found) > 1:
            raise HocError(f"{folder}: holds both {found[0].name} and {found[1].name}. Keep only the one to train on.")
        if found:
            return found[0]
    raise HocError(f"{folder}: no annotations/instances_train2017.json or the like. Point train.coco at a COCO folder.")


def _photos(folder: Path, path: Path, data: Any, wanted: dict[str, str], seed: int) -> list[Photo]:
    classes = {c["id"]: wanted[c["name"]] for c in data["categories"] if c["name"] in wanted}
    images = {image["id"]: image for image in data["images"]}
    annotations = defaultdict(list)
    for annotation in data["annotations"]:
        if annotation["category_id"] in classes:
            annotations[annotation["image_id"]].append(annotation)
    if not annotations:
        raise HocError(f"{path}: has no instance of {', '.join(wanted)}.")

    split = path.stem.removeprefix("instances_")
    roots = [root for root in (folder / split, folder / "images" / split, folder / "images", folder) if root.is_dir()]
    on_disk: dict[str, tuple[Path, Any]] = {}
    names_of_class = defaultdict(list)
    for image_id, in_image in annotations.items():
        name = images[image_id]["file_name"]
        if file := next((root / name for root in roots if (root / name).is_file()), None):
            on_disk[name] = file, image_id
            for annotation in in_image:
                if not annotation.get("iscrowd"):
                    names_of_class[annotation["category_id"]].append(name)
    if not names_of_class:
        raise HocError(f"{folder}: holds none of the photos that {path.name} names. Put them in {folder / split}.")

    problems, photos = Problems(), []
    for name in sorted({name for names in names_of_class.values() for name in chosen(names, seed)}):
        file, image_id = on_disk[name]
        with problems.collect():
            photos.append(_photo(file, images[image_id], annotations[image_id], classes))
    problems.raise_if_any()
    if not any(photo.instances for photo in photos):
        raise HocError(f"{path}: its instances have no outlines. Export it with segmentations, not boxes alone.")
    return photos


def _photo(file: Path, entry: Any, annotations: list[Any], classes: dict[Any, str]) -> Photo:
    with opened_image(file) as image:
        width, height = image.size
    if (width, height) != (entry["width"], entry["height"]):
        raise HocError(f"{file}: is {width}x{height}, but was annotated at {entry['width']}x{entry['height']}.")
    instances, crowds = [], []
    for annotation in annotations:
        if mask := _run_lengths(annotation["segmentation"], height, width):
            if annotation.get("iscrowd"):
                crowds.append(mask)
            else:
                instances.append((classes[annotation["category_id"]], mask))
        elif "bbox" in annotation:  # left unmarked, it would be taught as background
            crowds.append(dict(rle.frPyObjects(np.array(annotation["bbox"], float).reshape(1, 4), height, width)[0]))
    return Photo(file, tuple(instances), tuple(crowds))


def _run_lengths(segmentation: Any, height: int, width: int) -> Mask | None:
    if isinstance(segmentation, list):
        polygons = [polygon for polygon in segmentation if len(polygon) >= 6]  # four numbers would be read as a box
        return dict(rle.merge(rle.frPyObjects(polygons, height, width))) if polygons else None
    if list(segmentation["size"]) != [height, width]:
        raise ValueError(f"a mask of size {segmentation['size']} on a photo of {[height, width]}")
    return (
        segmentation if isinstance(segmentation["counts"], str) else dict(rle.frPyObjects(segmentation, height, width))
    )
