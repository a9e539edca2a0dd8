"""What a render adds to its photo. It imports no renderer, so readers can use it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from hoc_pipeline.geometry.camera import Window

# Depth labels lie on this grid (15 micrometres), which float32 holds exactly and shards store without loss.
LABEL_DEPTH_UNIT_M = 2.0**-16
# What a pixel of `instances` shows: container i is `FIRST_CONTAINER + i`, and person j is `FIRST_PERSON + j`.
PHOTO, FIRST_CONTAINER, THING, FIRST_PERSON = 0, 1, 127, 128


@dataclass(frozen=True, eq=False)
class DepthPatch:
    """One container with nothing in front of it."""

    window: Window  # of the image; one pixel if the container is out of view
    depth_m: np.ndarray  # (h, w) float32, 0 off the container

    @classmethod
    def trimmed(cls, window: Window, depth_m: np.ndarray) -> "DepthPatch":
        left, top, width, height = cv2.boundingRect((depth_m > 0).view(np.uint8))
        tight = Window(left, top, left + max(width, 1), top + max(height, 1))
        return cls(shifted(tight, window.left, window.top), depth_m[tight.slices])

    def over(self, window: Window) -> np.ndarray:
        return reframed(self.depth_m, self.window, window)


class _Deferred:
    """A field that takes an array, or a function that makes it when it is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: object, value: np.ndarray | Callable[[], np.ndarray]) -> None:
        vars(instance)[self._name] = value

    def __get__(self, instance: object, owner: type) -> np.ndarray:
        if instance is None:
            raise AttributeError(self._name)  # which tells `dataclass` that there is no default
        if callable(value := vars(instance)[self._name]):
            value = vars(instance)[self._name] = value()
        return value


@dataclass(frozen=True, eq=False)
class Foreground:
    """The containers, people and things of one frame. (h, w) arrays cover `window`.

    A pixel has one value in `instances`, so no two visible masks can overlap.
    """

    window: Window
    rgb: np.ndarray  # (h, w, 3) uint8: the finished pixels, used where `painted`
    painted: np.ndarray  # (h, w) bool: pixels that the render colours, soft edges included
    shade: np.ndarray  # uint8 grey over the whole image at any resolution: multiplies the photo's sRGB, 255 = 1
    instances: np.ndarray  # (h, w) uint8: what shows
    holders: np.ndarray  # (h, w) uint8: a container's number on the hand and forearm that hold it, 0 elsewhere
    amodal: tuple[DepthPatch, ...]  # one for each container, the main one first
    people: int  # whether they show or not
    skin_tone: float | None  # of whoever holds the main container: 0 (lightest) to 1 (darkest)
    depth_m: _Deferred = _Deferred()  # (h, w) float32: the z of what shows, 0 on the photo
    sensor_depth_m: _Deferred = _Deferred()  # (h, w) float32: the whole window as the sensor sees it, 0 for none

    @classmethod
    def of_one(
        cls,
        window: Window,
        object_mask: np.ndarray,
        hand_mask: np.ndarray,
        object_depth_m: np.ndarray,
        hand_depth_m: np.ndarray,
        **fields: Any,
    ) -> "Foreground":
        """From the labels of one container and at most one arm. The arguments are named as the properties are."""
        fields.setdefault("people", int(hand_mask.any()))
        return cls(
            window=window,
            instances=np.where(hand_mask, np.uint8(FIRST_PERSON), object_mask * np.uint8(FIRST_CONTAINER)),
            holders=hand_mask * np.uint8(FIRST_CONTAINER),
            depth_m=np.where(hand_mask, hand_depth_m, object_depth_m * object_mask),
            amodal=(DepthPatch.trimmed(window, object_depth_m),),
            **fields,
        )

    @cached_property
    def object_mask(self) -> np.ndarray:
        """What shows of the main container."""
        return self.instances == FIRST_CONTAINER

    @cached_property
    def hand_mask(self) -> np.ndarray:
        """What shows of the hand, forearm and sleeve that hold the main container."""
        return self.holders == FIRST_CONTAINER

    @property
    def person_mask(self) -> np.ndarray:
        return self.instances >= FIRST_PERSON

    @cached_property
    def object_depth_m(self) -> np.ndarray:
        """The main container with nothing in front of it, 0 elsewhere."""
        return self.amodal[0].over(self.window)

    @property
    def hand_depth_m(self) -> np.ndarray:
        return self.depth_m * self.hand_mask

    def cropped(self, window: Window) -> "Foreground":
        """The part of it within a smaller window."""
        names = ("rgb", "painted", "instances", "holders", "depth_m", "sensor_depth_m")
        arrays: dict[str, Any] = {name: reframed(getattr(self, name), self.window, window) for name in names}
        amodal = tuple(DepthPatch.trimmed(window, patch.over(window)) for patch in self.amodal)
        return replace(self, window=window, amodal=amodal, **arrays)


def shifted(window: Window, right: int, down: int) -> Window:
    return Window(window.left + right, window.top + down, window.right + right, window.bottom + down)


def reframed(pixels: np.ndarray, source: Window, target: Window) -> np.ndarray:
    """A new array over `target`: the pixels that cover `source`, and zeros beyond them."""
    moved = np.zeros((*target.shape, *pixels.shape[2:]), pixels.dtype)
    left, top = max(source.left, target.left), max(source.top, target.top)
    shared = Window(left, top, min(source.right, target.right), min(source.bottom, target.bottom))
    if min(shared.shape) > 0:
        there, here = (shifted(shared, -window.left, -window.top).slices for window in (target, source))
        moved[there] = pixels[here]
    return moved


def shaded(photo: np.ndarray, shade: np.ndarray) -> np.ndarray:
    """A new (H, W, 3) uint8 image: the photo with the foreground's shadows on it."""
    full = cv2.resize(shade, photo.shape[1::-1], interpolation=cv2.INTER_LINEAR_EXACT)
    return cv2.multiply(photo, cv2.cvtColor(full, cv2.COLOR_GRAY2RGB), scale=1 / 255)


def composited(photo: np.ndarray, foreground: Foreground) -> np.ndarray:
    """The finished (H, W, 3) uint8 frame."""
    rgb = shaded(photo, foreground.shade)
    cv2.copyTo(foreground.rgb, foreground.painted.view(np.uint8), rgb[foreground.window.slices])
    return rgb
