"""The sensor model beside a real RealSense D435.

python -m benchmarks.sensor FOLDER

FOLDER is a ClearGrasp capture: depth.exr of clear cups on a table, depth_true.exr of opaque copies in their places,
mask.png of the cups, and camera.json. The model is given a clean version of depth_true.exr.
"""

import time
from pathlib import Path

import click
import cv2
import numpy as np
from scipy import ndimage

from hoc_pipeline.backgrounds.image_files import read_depth
from hoc_pipeline.backgrounds.morphology import distance_to
from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.camera import Camera, Window
from hoc_pipeline.pictures.images import read_image
from hoc_pipeline.rendering.sensor import sense
from hoc_pipeline.storage.files import read_json

DRAWS = 30
# The capture is 1280 wide, and is halved to the usual working size.
STEP = 2
# A reading within this of a surface is of that surface.
TOLERANCE_M = 0.01
# Noise is what a blur this wide leaves out. The rest is the sensor's slow warp, which the photo's own depth has too.
TREND_PX = 16


class Capture:
    def __init__(self, folder: Path) -> None:
        clear_m, opaque_m = (read_depth(folder / name, 1.0)[::STEP, ::STEP] for name in ("depth.exr", "depth_true.exr"))
        given = read_json(folder / "camera.json")
        self.camera = Camera(*(given[key] / STEP for key in ("fx", "fy", "cx", "cy")), *clear_m.shape[::-1])
        self.clear_m, self.opaque_m = clear_m, opaque_m
        self.cups = np.atleast_3d(read_image(folder / "mask.png"))[::STEP, ::STEP, 0] > 127
        self.outside_px = distance_to(self.cups)

        rays, table = self.camera.rays(), (opaque_m > 0) & (self.outside_px > 10) & (self.outside_px < 45)
        for tolerance_m in (0.05, 0.03, 0.02, 0.012):
            self.plane_m = 1 / (rays @ np.linalg.lstsq(rays[table], 1 / opaque_m[table], rcond=None)[0])
            table &= np.abs(opaque_m - self.plane_m) < tolerance_m
        on_plane = (opaque_m > 0) & (np.abs(opaque_m - self.plane_m) < 0.015) & ~self.cups
        closed = ndimage.binary_closing(on_plane, iterations=5) & ((opaque_m == 0) | on_plane)
        self.table = (distance_to(~closed) > 10) & (self.outside_px > 20)

        known = self.cups & (opaque_m > 0) & (opaque_m < self.plane_m + TOLERANCE_M)
        nearest = ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
        self.cups_m = np.minimum(cv2.medianBlur(opaque_m[tuple(nearest)], 5), self.plane_m) * self.cups
        # Where the opaque copy was read well clear of the table, the two explanations can be told apart.
        self.telling = known & (self.plane_m - opaque_m > 2 * TOLERANCE_M)

    def statistics(self, table_m: np.ndarray, opaque_m: np.ndarray, clear_m: np.ndarray) -> dict[str, float]:
        valid = self.table & (table_m > 0)
        error_m = np.where(valid, table_m - self.plane_m, 0)
        trend_m, weight = (cv2.GaussianBlur(image, (0, 0), TREND_PX) for image in (error_m, valid.astype(np.float32)))
        error_m = (error_m - trend_m / np.maximum(weight, 1e-6)) * valid
        rows = {}
        for near, far in ((0.45, 0.55), (0.55, 0.7), (0.7, 0.9)):
            band = valid & (self.plane_m >= near) & (self.plane_m < far)
            rows[f"table noise at {near} to {far} m, mm"] = 1000 * error_m[band].std()
        for lag in (3, 8):
            both = valid[:, lag:] & valid[:, :-lag]
            rows[f"its correlation {lag} px apart"] = np.corrcoef(error_m[:, lag:][both], error_m[:, :-lag][both])[0, 1]
        holes = {
            "on the table": self.table,
            "inside opaque cups": self.cups,
            "0 to 4 px outside them": (self.outside_px > 0) & (self.outside_px <= 4),
            "4 to 8 px outside them": (self.outside_px > 4) & (self.outside_px <= 8),
        }
        for place, where in holes.items():
            rows[f"holes {place}, %"] = 100 * ((table_m if where is self.table else opaque_m)[where] == 0).mean()
        rows["holes in clear cups, %"] = 100 * (clear_m[self.cups] == 0).mean()
        read = self.telling & (clear_m > 0)
        behind = clear_m[read] > self.plane_m[read] - TOLERANCE_M
        surface = np.abs(clear_m[read] - self.cups_m[read]) < TOLERANCE_M
        rows["their readings: the table or beyond, %"] = 100 * behind.sum() / max(read.sum(), 1)
        rows["their readings: the cup, %"] = 100 * surface.sum() / max(read.sum(), 1)
        return rows

    def simulated(self, draw: int) -> dict[str, float]:
        rng, nothing = derive_rng("sensor benchmark", draw), np.zeros_like(self.cups)
        table_m = sense(self.plane_m, 0 * self.plane_m, nothing, self.camera, rng)
        opaque_m, clear_m = (sense(self.cups_m, table_m, glass, self.camera, rng) for glass in (nothing, self.cups))
        return self.statistics(table_m, opaque_m, clear_m)

    def real(self) -> dict[str, float]:
        return self.statistics(self.clear_m, self.opaque_m, self.clear_m)


def milliseconds_per_window(capture: Capture) -> float:
    """For a 200 x 200 window, about what a hand and a glass take up."""
    window, rng = Window(320, 20, 520, 220), derive_rng("sensor timing")
    arrays = [array[window.slices].copy() for array in (capture.cups_m, capture.clear_m, capture.cups)]
    start = time.process_time()
    for _ in range(DRAWS):
        sense(arrays[0], arrays[1], arrays[2], capture.camera.cropped(window), rng)
    return 1000 * (time.process_time() - start) / DRAWS


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    capture = Capture(folder)
    draws = [capture.simulated(draw) for draw in range(DRAWS)]
    print(f"{'':<42}{'real':>7}{'model':>7}   10% to 90% of {DRAWS} draws")
    for name, real in capture.real().items():
        values = [draw[name] for draw in draws]
        low, high = np.percentile(values, (10, 90))
        print(f"{name:<42}{real:7.2f}{np.mean(values):7.2f}   {low:.2f} to {high:.2f}")
    print(f"{milliseconds_per_window(capture):.1f} CPU ms for a 200 x 200 window")


if __name__ == "__main__":
    main()
