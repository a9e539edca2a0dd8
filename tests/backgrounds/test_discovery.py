import subprocess
import sys
import unicodedata

import pytest

from hoc_pipeline.backgrounds import discovery
from hoc_pipeline.backgrounds.discovery import find_camera_file, find_photos, photo_in
from hoc_pipeline.core.errors import HocError

COMPLETE = ("rgb.png", "depth.png", "camera.json")


def folder_of(folder, names=COMPLETE):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).touch()
    return folder


def test_any_letter_case_and_stray_files(tmp_path):
    names = ("RGB.JPEG", "Depth.TIF", "camera.YML", "Surface.json", "ignore.PNG", "lights.yaml")
    folder_of(tmp_path / "my desk, #2 [a|b]", (*names, ".DS_Store", "._rgb.png", "Thumbs.db", "notes.txt", "rgb.xcf"))
    folder_of(tmp_path, (".DS_Store", "Thumbs.db", "README.md"))
    folder_of(tmp_path / "__MACOSX")
    folder_of(tmp_path / "New Folder", (".DS_Store",))
    (photo,) = find_photos(tmp_path).values()
    assert (photo.name, photo.problems) == ("my desk, #2 [a|b]", ())
    paths = (photo.rgb, photo.depth, photo.camera, photo.surface, photo.ignore, photo.lights)
    assert tuple(path.name for path in paths) == names


@pytest.mark.parametrize("name", ["lights.yaml.txt", "camera.json.txt", "Surface.png.png"])
def test_a_doubled_suffix_is_a_problem_but_a_backup_is_not(tmp_path, name):
    folder_of(tmp_path, ("camera.json",))
    folder_of(tmp_path / "desk", (*COMPLETE[:2], name, "ignore.png.bak"))
    (problem,) = find_photos(tmp_path)["desk"].problems
    assert f"{name}: its name has two suffixes" in problem


def test_no_folder_is_no_photos(tmp_path):
    assert find_photos(tmp_path / "absent") == {}


def test_one_camera_serves_the_photos_that_have_none(tmp_path):
    folder_of(tmp_path, ("camera.yaml",))
    folder_of(tmp_path / "own")
    folder_of(tmp_path / "shared", COMPLETE[:2])
    photos = find_photos(tmp_path)
    assert photos["own"].camera == tmp_path / "own" / "camera.json"
    assert photos["shared"].camera == tmp_path / "camera.yaml" == find_camera_file(tmp_path)
    with pytest.raises(HocError, match="no camera file"):
        find_camera_file(tmp_path / "shared")


def test_every_problem_is_listed_and_other_photos_are_spared(tmp_path):
    folder_of(tmp_path / "bad", ("rgb.png", "rgb.jpg", "depth.raw", "rgb.json"))
    folder_of(tmp_path / "good")
    folder_of(tmp_path, ("IMG_1.jpg",))
    (tmp_path / "moved").symlink_to(tmp_path / "nowhere")
    photos = find_photos(tmp_path)
    causes = ("rgb.jpg and rgb.png", "depth.raw: not a format", "no camera file", "Rename it to surface.json")
    assert all(cause in problem for cause, problem in zip(causes, photos["bad"].problems, strict=True))
    assert "folder of its own" in photos["IMG_1.jpg"].problems[0]
    assert "link" in photos["moved"].problems[0]
    assert photos["good"].problems == ()


def test_a_name_is_the_same_when_it_comes_from_a_mac(tmp_path):
    folder_of(tmp_path / unicodedata.normalize("NFD", "café"))
    assert list(find_photos(tmp_path)) == [unicodedata.normalize("NFC", "café")]


@pytest.mark.parametrize("names", [("Desk", "desk"), ("caf\u00e9", "cafe\u0301")])
def test_names_that_collide(tmp_path, names):
    for name in names:
        folder_of(tmp_path / name)
    if len(list(tmp_path.iterdir())) == 1:
        pytest.skip("this file system cannot hold both")
    assert {"Rename one" in photo.problems[0] for photo in find_photos(tmp_path).values()} == {True}


def test_starter_names_are_reserved(tmp_path):
    folder = folder_of(tmp_path / "Starter_07")
    assert "kept for generated scenes" in find_photos(tmp_path)["Starter_07"].problems[0]
    assert photo_in(folder).problems == ()


def test_too_many_photos(tmp_path, monkeypatch):
    monkeypatch.setattr(discovery, "MAX_PHOTOS", 1)
    folder_of(tmp_path / "a")
    folder_of(tmp_path / "b")
    with pytest.raises(HocError, match="limit is 1"):
        find_photos(tmp_path)


def test_discovery_and_the_readers_stay_light():
    code = (
        "import sys, hoc_pipeline.backgrounds.discovery; assert 'cv2' not in sys.modules;"
        "import hoc_pipeline.backgrounds.intake; assert 'open3d' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
