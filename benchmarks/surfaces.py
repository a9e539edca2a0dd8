"""The surface search against known camera heights.

    python -m benchmarks.surfaces DATA [STARTERS ...]

DATA holds a SOURCES.tsv whose notes say "camera 0.41 m above the surface". Each STARTERS folder holds rendered starter
scenes with their truth.json.
"""

import argparse
import re
import time
from dataclasses import replace
from pathlib import Path

from hoc_pipeline.backgrounds.background import Background
from hoc_pipeline.backgrounds.discovery import photo_in
from hoc_pipeline.backgrounds.intake import read_photo
from hoc_pipeline.backgrounds.surface_search import find_surface
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.files import read_json, read_text


def mirrored(background: Background) -> Background:
    """The same scene with the same answer, but other RANSAC samples."""
    camera = replace(background.camera, cx=background.camera.width - 1 - background.camera.cx)
    rgb, depth_m = background.rgb[:, ::-1].copy(), background.depth_m[:, ::-1].copy()
    return replace(background, rgb=rgb, depth_m=depth_m, camera=camera)


def error_mm(background: Background, true_m: float) -> str:
    try:
        return f"{1000 * (find_surface(background).camera_height_m - true_m):+.0f}"
    except HocError:
        return "refused"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("starters", type=Path, nargs="*")
    arguments = parser.parse_args()
    notes = re.findall(r"^(\S+)\t.*camera ([\d.]+) m above", read_text(arguments.data / "SOURCES.tsv"), re.MULTILINE)
    heights_m = {arguments.data / item: float(height) for item, height in notes}
    for folder in arguments.starters:
        heights_m |= {path.parent: read_json(path)["camera_height_m"] for path in sorted(folder.glob("*/truth.json"))}

    print(f"{'photo':20}{'true, m':>9}{'error, mm':>11}{'mirrored':>10}{'at 320 px':>11}{'CPU, s':>8}")
    for folder, true_m in heights_m.items():
        start = time.process_time()
        background = read_photo(photo_in(folder), 640)
        plain = error_mm(background, true_m)
        seconds = time.process_time() - start
        flipped, small = (error_mm(each, true_m) for each in (mirrored(background), read_photo(photo_in(folder), 320)))
        print(f"{folder.name:20}{true_m:9.2f}{plain:>11}{flipped:>10}{small:>11}{seconds:8.2f}")


if __name__ == "__main__":
    main()
