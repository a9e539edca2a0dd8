"""Where the files of each kind of real set lie. Imports nothing heavy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.files import entry_named, visible_entries

Layout = Literal["recording", "bop", "real275", "ccm"]

CCM_VIEWS = ("view1", "view2", "view3")
TRUTH_FILE = "truth.jsonl"
BOP_TRUTH = "scene_gt.json"
BOP_TARGETS = "test_targets_bop19.json"
_BOP_UNREAD = ("mask", "mask_visib", "models", "models_eval")


def layout_of(folder: Path) -> Layout:
    if ccm_annotations(folder):
        return "ccm"
    if real275_scenes(folder):
        return "real275"
    return "bop" if bop_scenes(folder) and not entry_named(folder, TRUTH_FILE) else "recording"


def files_read(folder: Path, layout: Layout) -> list[Path]:
    """Every file that scoring reads, so that a published set's masks and training frames cost nothing."""
    if layout == "ccm":
        return _ccm_files(folder)
    if layout == "real275":
        parts = [*real275_scenes(folder), *real275_labels(folder)]
        unread = ("_coord.png", ".obj", ".mtl", "_vertices.txt")
        return [path for part in parts for path in _files_under(part) if not path.name.endswith(unread)]
    if layout == "bop":
        scenes = bop_scenes(folder)
        parts = [entry for scene in scenes for entry in visible_entries(scene) if entry.name not in _BOP_UNREAD]
        parts += [path for path in visible_entries(bop_models(scenes[0])) if path.suffix in (".ply", ".json")]
        return [path for part in (*parts, *folder.glob(BOP_TARGETS)) for path in _files_under(part)]
    return list(_files_under(folder))


def ccm_annotations(folder: Path) -> list[Path]:
    return [
        path for view in CCM_VIEWS for path in visible_entries(folder / "annotations" / view) if path.suffix == ".npy"
    ]


def ccm_pictures(annotation: Path, frame: str) -> tuple[Path, Path]:
    """The colour and the depth picture of a frame that `annotation` names."""
    folder, name = annotation.parents[2], f"{annotation.parent.name}/{annotation.stem}/{frame}.png"
    return folder / "rgb" / name, folder / "depth" / name


def real275_scenes(folder: Path) -> list[Path]:
    scenes = [scene for split in ("real_test", "real/test", "Real/test") for scene in visible_entries(folder / split)]
    return sorted({scene.name: scene for scene in scenes if scene.name.startswith("scene_")}.values())


def real275_labels(folder: Path) -> tuple[Path, Path]:
    """The folders of the poses and of the objects' sizes."""
    found = folder / "gts" / "real_test", folder / "obj_models" / "real_test"
    if missing := [path for path in found if not path.is_dir()]:
        archive = f"{missing[0].parent.name}.zip"
        raise HocError(f"{missing[0]}: not found. Unpack REAL275's {archive} beside its real_test folder.")
    return found


def bop_scenes(folder: Path) -> list[Path]:
    """The folder itself, the scenes in it, or those of a whole dataset's test split or else its validation split."""
    entries = visible_entries(folder)
    splits = ([entry for entry in entries if entry.name.startswith(name)] for name in ("test", "val"))
    for candidates in (
        [folder],
        entries,
        *([s for split in found for s in visible_entries(split)] for found in splits),
    ):
        if scenes := [scene for scene in candidates if (scene / BOP_TRUTH).is_file()]:
            return scenes
    return []


def bop_models(scene: Path) -> Path:
    """In the scene's folder, or where a dataset has them: up to two folders above it, or above where it links to."""
    for home in (scene, *scene.parents[:2], *scene.resolve().parents[:2]):
        for models in (home / "models_eval", home / "models"):
            if (models / "models_info.json").is_file():
                return models
    raise HocError(f"{scene}: a BOP scene needs its models. Put the dataset's models/, with models_info.json, in it.")


def _ccm_files(folder: Path) -> list[Path]:
    from hoc_pipeline.evaluation.real.pickles import read_saved_poses  # numpy, which only this layout needs

    annotations = ccm_annotations(folder)
    pictures = [
        picture for path in annotations for frame in read_saved_poses(path) for picture in ccm_pictures(path, frame)
    ]
    return [path for path in (folder / "info.json", *annotations, *pictures) if path.is_file()]


def _files_under(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if not path.exists():
        raise HocError(f"{path}: a link to {path.readlink()}, which is not there.")
    if path.is_file():
        yield path
    elif path.resolve() not in above:  # a link may lead back up
        for entry in visible_entries(path):
            yield from _files_under(entry, (*above, path.resolve()))
