"""A photo's files to a `Background`, or one message that lists all that is wrong with them."""

from pathlib import Path

import numpy as np

from hoc_pipeline.backgrounds.agreement import resized_depth
from hoc_pipeline.backgrounds.background import Background, depth_from_stored, depth_to_stored
from hoc_pipeline.backgrounds.camera_files import read_camera
from hoc_pipeline.backgrounds.discovery import PhotoFiles
from hoc_pipeline.backgrounds.image_files import exif_orientation, opened_image, read_depth, read_rgb
from hoc_pipeline.backgrounds.mask_files import read_mask
from hoc_pipeline.backgrounds.rgbd import Resampler, Rgbd, require_agreement
from hoc_pipeline.core.errors import HocError, Problems

MIN_DEPTH_SHARE = 0.02  # less cannot hold a surface
# labelme's reserved labels. In a surface mask they say "not this part".
_SURFACE_CUT_OUTS = ("_background_", "__ignore__")
_IGNORE_CUT_OUTS = ("_background_",)


def read_photo(files: PhotoFiles, long_side: int, synthetic: bool = False) -> Background:
    """Undistorted, and scaled down to `long_side` if it is larger."""
    problems = Problems()
    for problem in files.problems:
        problems.add(problem)
    calibration = rgb = depth_m = resampler = frame = surface = ignore = None

    with problems.collect():
        calibration = read_camera(files.camera) if files.camera else None
    with problems.collect():
        if files.rgb:
            rgb = read_rgb(files.rgb)
            resampler = Resampler.of(calibration, files.rgb, rgb.shape, long_side) if calibration else None
    with problems.collect():
        if files.depth:
            depth_m = read_depth(files.depth, calibration.depth_unit_m if calibration else None)
            require_coverage(files.depth, depth_m)
            if rgb is not None:
                depth_m = resized_depth(depth_m, rgb.shape, files.depth)
            if resampler and calibration and rgb is not None:
                frame = Rgbd(resampler.interpolated(rgb), resampler.nearest(depth_m), resampler.camera)
                if not synthetic:
                    require_agreement(frame, calibration, files.depth)
    if files.rgb and rgb is not None:
        with opened_image(files.rgb) as image:
            shape, orientation = (image.height, image.width), exif_orientation(image)
        with problems.collect():
            surface = _read_surface_mask(files.surface, shape, orientation) if files.surface else None
        with problems.collect():
            ignore = read_mask(files.ignore, shape, _IGNORE_CUT_OUTS, orientation) if files.ignore else None
    problems.raise_if_any()

    assert resampler is not None and frame is not None and frame.depth_m is not None
    # Rounded as it will be stored, so that later stages see the same photo whether or not it was saved in between.
    depth_m = depth_from_stored(depth_to_stored(frame.depth_m))
    surface, ignore = (None if mask is None else resampler.nearest(mask) for mask in (surface, ignore))
    return Background(files.name, frame.rgb, depth_m, frame.camera, synthetic, surface, ignore)


def require_coverage(path: Path, depth_m: np.ndarray) -> None:
    share = np.count_nonzero(depth_m) / depth_m.size
    if share < MIN_DEPTH_SHARE:
        raise HocError(f"{path}: only {share:.1%} of its pixels have depth. Retake it within the sensor's range.")


def _read_surface_mask(path: Path, shape: tuple[int, int], orientation: int) -> np.ndarray:
    mask = read_mask(path, shape, _SURFACE_CUT_OUTS, orientation)
    if not mask.any():
        raise HocError(f"{path}: marks nothing in the photo. Mark the surface, or delete the file to have it found.")
    return mask
