"""Growing, shrinking and labelling (H, W) bool masks."""

import cv2
import numpy as np


def distance_to(mask: np.ndarray) -> np.ndarray:
    """(H, W) float32 pixels to the nearest marked one."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)


def grown(mask: np.ndarray, radius_px: float) -> np.ndarray:
    """Dilation by a disc, at a cost that does not depend on its size."""
    return distance_to(mask) <= radius_px


def shrunk(mask: np.ndarray, radius_px: float) -> np.ndarray:
    """Erosion by a disc. The image's border does not erode."""
    return ~grown(~mask, radius_px)


def opened(mask: np.ndarray, radius_px: float) -> np.ndarray:
    """The mask less its parts that are too thin to hold a disc."""
    return grown(shrunk(mask, radius_px), radius_px)


def closed(mask: np.ndarray, radius_px: float) -> np.ndarray:
    """The mask and its gaps that are too thin to hold a disc."""
    return shrunk(grown(mask, radius_px), radius_px)


def components(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(H, W) labels of 4-connected regions, 0 outside the mask, and the pixel count of each label."""
    labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1]
    return labels, np.bincount(labels.ravel())


def component_share(labels: np.ndarray, counts: np.ndarray, where: np.ndarray) -> np.ndarray:
    """For each label, the share of its pixels that `where` marks."""
    return np.bincount(labels[where], minlength=len(counts)) / np.maximum(counts, 1)
