"""How often the check of registration refuses real frames as they are, and as other cameras would have seen them.

python -m benchmarks.agreement SOURCE...

Each SOURCE is a photo's folder or a recording whose depth is registered.
"""

import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from hoc_pipeline.backgrounds.edge_match import misregistration
from hoc_pipeline.backgrounds.lens import Lens
from hoc_pipeline.backgrounds.reprojection import DepthCamera
from hoc_pipeline.geometry.pose import pose_matrix
from hoc_pipeline.recordings.opening import open_recording

# A depth camera's focal length over its colour camera's, and the metres between the two.
OTHER_CAMERAS = {
    "wider, as a D435": (0.63, -0.015),
    "narrower, as a Kinect 1": (1.1, 0.025),
    "25 mm aside": (1, -0.025),
}


@click.command(help=__doc__)
@click.argument("sources", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def main(sources: tuple[Path, ...]) -> None:
    refused: dict[str, list[bool]] = defaultdict(list)
    seconds = []
    for source in sources:
        for index, shot in enumerate(open_recording(source)):
            frame = shot.read(640)
            assert frame.depth_m is not None
            start = time.process_time()
            refused["as they are"].append(misregistration(frame.rgb, frame.depth_m) is not None)
            seconds.append(time.process_time() - start)
            for name, (share, aside_m) in OTHER_CAMERAS.items() if index == 0 else ():
                moved = DepthCamera(frame.camera, Lens(), pose_matrix(np.eye(3), np.array([aside_m, 0, 0])))
                other = replace(frame.camera, fx=share * frame.camera.fx, fy=share * frame.camera.fy)
                refused[name].append(misregistration(frame.rgb, moved.seen_by(other, frame.depth_m)) is not None)
    for name, flags in refused.items():
        print(f"{name:<26}{sum(flags):4} of {len(flags)} refused")
    print(f"The check takes a median of {1000 * np.median(seconds):.0f} CPU ms.")


if __name__ == "__main__":
    main()
