import json
import pickle
import shutil
from collections import Counter

import numpy as np
import pytest
from pycocotools.coco import COCO

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES
from hoc_pipeline.models.nocs_rcnn.coco import read_coco
from hoc_pipeline.models.nocs_rcnn.examples import classes_of, photo_example
from hoc_pipeline.models.nocs_rcnn.model import NocsRcnn
from hoc_pipeline.models.nocs_rcnn.open_images import BOX, read_open_images
from hoc_pipeline.models.nocs_rcnn.photos import PHOTOS_PER_CLASS, chosen
from hoc_pipeline.models.params import TrainParams
from hoc_pipeline.pictures.images import write_image
from tests.evaluation.analytic_frames import FrameList, block_frame

CLASSES = classes_of(PAPER_CATEGORIES)
GREY = np.full((48, 64, 3), 128, np.uint8)
SQUARE = [[8, 8, 24, 8, 24, 40, 8, 40]]
CROWD = {"size": [48, 64], "counts": [48 * 60, 48 * 4]}


@pytest.fixture
def coco(tmp_path):
    folder = tmp_path / "coco"
    (folder / "annotations").mkdir(parents=True)
    (folder / "train2017").mkdir()
    instances = [
        (0, 47, SQUARE),
        (0, 46, SQUARE),
        (0, 1, CROWD),
        (0, 1, [[1, 1, 9, 9]]),
        (1, 18, SQUARE),
        (2, 1, SQUARE),
    ]
    data = {
        "categories": [{"id": n, "name": s} for n, s in ((1, "person"), (18, "dog"), (46, "wine glass"), (47, "cup"))],
        "images": [{"id": n, "file_name": f"{n}.jpg", "width": 64, "height": 48} for n in range(3)],
        "annotations": [
            {"image_id": image, "category_id": category, "segmentation": mask, "iscrowd": int(mask is CROWD)}
            for image, category, mask in instances
        ],
    }
    (folder / "annotations/instances_train2017.json").write_text(json.dumps(data))
    (folder / "annotations/instances_val2017.json").write_text("{}")
    for name in ("0.jpg", "1.jpg"):  # 2.jpg was not downloaded
        write_image(folder / "train2017" / name, GREY)
    return folder


@pytest.fixture
def open_images(tmp_path):
    folder = tmp_path / "open_images"
    for inner in ("data", "labels/masks/0"):
        (folder / inner).mkdir(parents=True)
    mask = np.zeros((96, 128), np.uint8)  # masks are not at their photo's resolution
    mask[16:80, 16:48] = 255
    masks = [("0001", BOX), ("0002", BOX), ("0002", "/m/04yx4"), ("0003", BOX), ("0004", BOX), ("0005", "/m/09j2d")]
    rows = [f"{image}_{n}.png,{image},{label}" for n, (image, label) in enumerate(masks)]
    for n, (image, _) in enumerate(masks):
        write_image(folder / f"data/{image}.jpg", GREY)
        write_image(folder / f"labels/masks/0/{image}_{n}.png", mask)
    (folder / "labels/segmentations.csv").write_text("\n".join(["MaskPath,ImageID,LabelName", *rows]))
    (folder / "labels/human.csv").write_text("ImageID,LabelName,Confidence\n0003,/m/01g317,1\n0004,/m/01g317,0\n")
    (folder / "classes.csv").write_text(f"{BOX},Box\n/m/01g317,Person\n")
    return folder


def test_coco_classes_are_mapped_and_crowds_ignored(coco):
    (photo,) = read_coco(coco, 0)
    example = photo_example(photo, 128, CLASSES)
    assert [CLASSES[label] for label in example["labels"]] == ["nonstem", "stem"]
    assert example["boxes"].tolist() == [[16, 16, 48, 80]] * 2
    assert example["ignore"].any(dim=0).tolist() == [False] * 120 + [True] * 8
    assert "nocs" not in example


def test_a_coco_instance_with_only_a_box_is_not_taught_as_background(coco):
    path = coco / "annotations/instances_train2017.json"
    data = json.loads(path.read_text())
    boxed = {"image_id": 0, "category_id": 47, "segmentation": [], "bbox": [30, 10, 20, 8]}
    path.write_text(json.dumps(data | {"annotations": [data["annotations"][0], boxed]}))
    ignore = photo_example(read_coco(coco, 0)[0], 64, CLASSES)["ignore"]
    assert ignore[10:18, 30:50].all() and ignore.sum() == 20 * 8

    path.write_text(json.dumps(data | {"annotations": [boxed]}))
    with pytest.raises(HocError, match="no outlines"):
        read_coco(coco, 0)


def test_real_coco_annotations_give_the_masks_that_pycocotools_does(shared_data, tmp_path):
    path = shutil.copy(shared_data / "formats/coco/instances_val2014_100.json", tmp_path)
    reference = COCO(path)
    wanted = reference.getCatIds(["cup", "wine glass", "person"])
    images = reference.loadImgs(sorted(reference.getImgIds(catIds=reference.getCatIds(["cup"])))[:3])
    for image in images:
        write_image(tmp_path / image["file_name"], np.zeros((image["height"], image["width"]), np.uint8))
    for photo, image in zip(read_coco(tmp_path, 0), images, strict=True):
        instances = reference.loadAnns(reference.getAnnIds(image["id"], wanted, iscrowd=False))
        found = photo_example(photo, max(image["width"], image["height"]), CLASSES)["masks"]
        np.testing.assert_array_equal(found, [reference.annToMask(instance) for instance in instances])


def test_open_images_gives_boxes_from_photos_without_people(open_images):
    photos = read_open_images(open_images, 0)
    assert [photo.path.stem for photo in photos] == ["0001", "0004"]
    example = photo_example(photos[0], 64, CLASSES)
    assert (example["labels"].tolist(), example["boxes"].tolist()) == ([CLASSES.index("box")], [[8, 8, 24, 40]])


def test_the_real_open_images_table_is_read(shared_data):
    with pytest.raises(HocError, match="no CSV file lists a mask of the class Box"):
        read_open_images(shared_data / "formats/openimages", 0)


def test_the_papers_number_of_photos_is_chosen_whatever_their_order():
    names = [str(n) for n in range(2000)]
    assert len(chosen(names, 0)) == PHOTOS_PER_CLASS
    assert chosen(names, 0) == chosen(names[::-1], 0) != chosen(names, 1)


def batches_of(**folders):
    params = TrainParams(model="nocs_rcnn", rcnn_backbone="resnet18", rcnn_channels=32, rcnn_long_side=64, **folders)
    return NocsRcnn(NocsRcnn.configure(params), dict.fromkeys(PAPER_CATEGORIES, 0.2)).batches(
        FrameList([block_frame(0)]), params, 0, None
    )


def test_sources_are_mixed_twelve_to_two_to_one(coco, open_images):
    batches = pickle.loads(pickle.dumps(batches_of(coco=str(coco), open_images=str(open_images), batch=450)))
    counts = Counter("ours" if "nocs" in e else len(e["labels"]) for e in batches(np.random.default_rng(0)))
    np.testing.assert_allclose([counts["ours"], counts[2], counts[1]], [360, 60, 30], atol=14)


def test_problems_of_both_folders_come_in_one_go(coco, open_images):
    write_image(coco / "train2017/0.jpg", GREY[:40])
    shutil.rmtree(open_images / "data")
    with pytest.raises(HocError, match=r"0.jpg: is 64x40, but was annotated at 64x48.\n.*2 show people"):
        batches_of(coco=str(coco), open_images=str(open_images))


def test_a_folder_that_is_not_coco_is_refused(coco):
    with pytest.raises(HocError, match=r"Point train\.coco"):
        read_coco(coco / "train2017", 0)
    shutil.rmtree(coco / "train2017")
    with pytest.raises(HocError, match="holds none of the photos"):
        read_coco(coco, 0)
    (coco / "annotations/instances_train2017.json").unlink()
    with pytest.raises(HocError, match=r"instances_val2017\.json: not COCO instances"):
        read_coco(coco, 0)
