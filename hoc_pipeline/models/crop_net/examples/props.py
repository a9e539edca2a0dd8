"""What training pictures are put together from, and the steps that crops and finder patches share."""

from dataclasses import dataclass

import cv2
import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.dataset.labels import ContainerLabels
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.geometry.symmetry import HALF_TURN, QUARTER_TURN
from hoc_pipeline.models.crop_net.examples.appearance import (
    degraded,
    painted,
    photographed,
    printed,
    recolored,
    restyled,
)
from hoc_pipeline.models.crop_net.examples.clutter import (
    LUMP_CENTRE,
    LUMP_RADIUS_M,
    TEXTURE_PX,
    draw_lump,
    draw_texture,
)
from hoc_pipeline.models.crop_net.examples.cutting import Pieces, take_apart
from hoc_pipeline.models.crop_net.examples.decoys import find_decoys
from hoc_pipeline.models.crop_net.examples.layers import (
    EXACT,
    SENSOR,
    Canvas,
    Layer,
    Patch,
    backdrop_layer,
    canvas_of,
    patch_of,
)
from hoc_pipeline.models.crop_net.inference.views import IMAGE_UP, View, aimed
from hoc_pipeline.models.interface import Frames
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER

NO_DEPTH_SHARE, EXACT_DEPTH_SHARE = 0.42, 0.07  # the rest has the sensor's
_PAINTED_GLASS_SHARE, _PAINTED_SOLID_SHARE = 0.2, 0.12
_ANY_ROLL_SHARE = 0.12  # a camera on a wrist, or on its side
_MAIN_SHARE = 0.4  # of the containers drawn from a frame with companions, which are never held
_TEXTURES, _LUMPS = 64, 128
# Training holds a dozen shapes a category. Stretching them is what lets it pose containers of other proportions.
_STRETCH_SPREAD, _MAX_STRETCH, _SCALE_SPREAD = 0.14, 0.3, 0.12  # natural logs


@dataclass(frozen=True, eq=False)
class Reshaped:
    """A frame's scene, stretched along one container's axes and perhaps mirrored. That one's rotation stays."""

    pieces: Pieces
    index: int
    from_source: np.ndarray  # (3, 3)
    translation: np.ndarray
    size: np.ndarray

    @property
    def container(self) -> ContainerLabels:
        return self.pieces.containers[self.index]

    @property
    def angular_radius(self) -> float:
        return float(np.sqrt(self.size @ self.size / (self.translation @ self.translation))) / 2

    @property
    def up(self) -> np.ndarray:
        return self.from_source @ IMAGE_UP


def reshaped(pieces: Pieces, rng: np.random.Generator) -> Reshaped:
    """Around one of the containers that show well."""
    main, *companions = pieces.closeups
    index = companions[rng.integers(len(companions))] if companions and rng.random() > _MAIN_SHARE else main
    container = pieces.containers[index]
    stretch = np.exp(np.clip(rng.normal(0, _STRETCH_SPREAD, 3), -_MAX_STRETCH, _MAX_STRETCH))
    if not has_faces(container) and container.symmetry_deg != HALF_TURN:
        stretch[1] = stretch[0]
    stretch *= np.exp(rng.normal(0, _SCALE_SPREAD))
    mirror = (1, 1 if rng.random() < 0.5 else -1, 1)  # in y, so that a handle stays at +x
    from_source = container.rotation * (stretch * mirror) @ container.rotation.T
    return Reshaped(pieces, index, from_source, from_source @ container.translation, container.size * stretch)


def has_faces(container: ContainerLabels) -> bool:
    """Whether its turn about z shows in four flat sides."""
    return container.category == "box" or container.solid == "cuboid" or container.symmetry_deg == QUARTER_TURN


def camera_roll(spread_rad: float, rng: np.random.Generator) -> np.ndarray:
    """(3, 3): a turn about the line of sight, mostly a slight one."""
    return rotation_about(
        2, rng.uniform(-np.pi, np.pi) if rng.random() < _ANY_ROLL_SHARE else rng.normal(0, spread_rad)
    )


def pinhole(radius_px: float, angular_radius: float, centre: np.ndarray, side: int) -> Camera:
    """A square camera in which a thing on the optical axis has this radius and (u, v) centre."""
    focal = radius_px / angular_radius
    return Camera(focal, focal, centre[0], centre[1], side, side)


class Props:
    """The training frames as layers, with textures and lumps. Layers stay in memory up to `cache_bytes`."""

    def __init__(self, frames: Frames, seed: int, cache_bytes: int) -> None:
        self.frames = frames
        self.categories = frames.categories
        self._backgrounds = sorted(set(frames.manifest["background"].to_pylist()))
        rng = derive_rng(seed, "clutter")
        self._textures = [draw_texture(rng) for _ in range(_TEXTURES)]
        self._lumps = [draw_lump(self._textures[index % _TEXTURES], rng) for index in range(_LUMPS)]
        self._grain = np.clip(rng.normal(128, 32, (TEXTURE_PX, TEXTURE_PX, 3)), 0, 255).astype(np.uint8)
        self._pieces: dict[int, Pieces] = {}
        self._backdrops: dict[str, Layer] = {}
        self._decoys: dict[str, np.ndarray] = {}
        self._room_bytes = cache_bytes

    def pieces(self, rng: np.random.Generator) -> Pieces:
        """A random frame. Draws are uniform, so keeping the first that fit is as good as any eviction rule."""
        index = int(rng.integers(len(self.frames)))
        if index in self._pieces:
            return self._pieces[index]
        pieces = take_apart(self.frames[index])
        if self._room_bytes > 0:
            pieces, size = pieces.packed()
            if self._has_room(size):
                self._pieces[index] = pieces
            else:
                self._room_bytes = 0  # so that no more frames are cut whole for nothing
        return pieces

    def backdrop(self, name: str) -> Layer:
        if name in self._backdrops:
            return self._backdrops[name]
        layer = backdrop_layer(self.frames.backdrop(name))
        if self._has_room(layer.rgba.nbytes + layer.marks.nbytes):
            self._backdrops[name] = layer
        return layer

    def texture(self, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        """(h, w, 3) uint8: a random piece of a random texture."""
        height, width = (min(TEXTURE_PX, max(2, int(side * zoom))) for zoom in [rng.uniform(0.5, 2)] for side in shape)
        piece = _piece(self._textures[rng.integers(_TEXTURES)], (height, width), rng)
        return cv2.resize(piece, shape[::-1], interpolation=cv2.INTER_LINEAR)

    def any_scenery(self, side: int, zoom: float, depth_channel: int, rng: np.random.Generator) -> Canvas:
        """A square piece of a random backdrop, `zoom` times as large as in a frame of 640x480."""
        backdrop = self.backdrop(self._backgrounds[rng.integers(len(self._backgrounds))])
        source = backdrop.camera
        u, v = rng.uniform(0.1, 0.9, 2) * (source.width, source.height)
        forward = np.array([(u - source.cx) / source.fx, (v - source.cy) / source.fy, 1])
        turn = np.diag([rng.choice([-1, 1]), 1, 1]) @ camera_roll(0.25, rng) @ aimed(forward, IMAGE_UP)
        focal = source.fx * zoom * np.sqrt(640 * 480 / (source.width * source.height))
        view = View(Camera(focal, focal, side / 2, side / 2, side, side), turn)
        return canvas_of(backdrop, view, depth_channel, None)

    def decoy(self, rng: np.random.Generator) -> tuple[Layer, np.ndarray, float]:
        """A backdrop, and the ray to something that stands out in it, and that thing's angular radius."""
        name = self._backgrounds[rng.integers(len(self._backgrounds))]
        backdrop = self.backdrop(name)
        if name not in self._decoys:
            self._decoys[name] = find_decoys(backdrop)
        decoy = rng.choice(self._decoys[name])
        return backdrop, decoy[:3], float(decoy[3])

    def repaint(self, canvas: Canvas, rng: np.random.Generator) -> None:
        """Gives scenery other colours, a pattern, or a whole other picture. Its depth stays."""
        choice, shape = rng.random(), (canvas.rgb.shape[0], canvas.rgb.shape[1])
        if choice < 0.25:
            canvas.rgb = recolored(canvas.rgb, rng)
        elif choice < 0.5:
            canvas.rgb = printed(canvas.rgb, self.texture(shape, rng), rng)
        elif choice < 0.7:
            canvas.rgb = recolored(self.texture(shape, rng), rng)

    def patch(self, pieces: Pieces, layer: Layer, focus: int | None, view: View, rng: np.random.Generator) -> Patch:
        """One of a frame's layers with a new look. The container numbered `focus` may also be painted over."""
        glass = [FIRST_CONTAINER + index for index, container in enumerate(pieces.containers) if container.transparent]
        if focus is not None:
            label = FIRST_CONTAINER + focus
            if rng.random() < (_PAINTED_GLASS_SHARE if label in glass else _PAINTED_SOLID_SHARE):
                layer, glass = painted(layer, label, rng), [other for other in glass if other != label]
        patch = patch_of(layer, view)
        return restyled(patch, self.texture(patch.window.shape, rng), glass, rng)

    def lump(
        self, centre: np.ndarray, radius_px: float, distance_m: float, side: int, rng: np.random.Generator
    ) -> Patch:
        camera = pinhole(radius_px, LUMP_RADIUS_M / LUMP_CENTRE[2], centre, side)
        view = View(camera, rotation_about(2, rng.uniform(0, 2 * np.pi)) * distance_m / LUMP_CENTRE[2])
        patch = patch_of(self._lumps[rng.integers(_LUMPS)], view)
        return restyled(patch, self.texture(patch.window.shape, rng), (), rng)

    def captured(self, canvas: Canvas, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The finished canvas as some camera records it: (h, w, 3) uint8, and (h, w) float32 metres or all zeros."""
        rgb = photographed(canvas.rgb, _piece(self._grain, canvas.depth_m.shape, rng), rng)
        if canvas.depth_channel == EXACT:
            return rgb, canvas.depth_m
        if rng.random() < NO_DEPTH_SHARE / (1 - EXACT_DEPTH_SHARE):
            return rgb, np.zeros_like(canvas.depth_m)
        return rgb, degraded(canvas.depth_m, rng)

    def _has_room(self, size: int) -> bool:
        fits = size <= self._room_bytes
        self._room_bytes -= size * fits
        return fits


def any_depth_channel(rng: np.random.Generator) -> int:
    return EXACT if rng.random() < EXACT_DEPTH_SHARE else SENSOR


def scenery_distance_m(canvas: Canvas, centre: np.ndarray, radius_px: float) -> float:
    """How far the nearer part of the canvas is around (u, v). 1 where it has no depth."""
    left, top = np.maximum(centre - radius_px, 0).astype(int)
    right, bottom = np.maximum(centre + radius_px, 0).astype(int)
    region = canvas.depth_m[top:bottom:3, left:right:3]
    measured = np.sort(region[region > 0])
    return float(measured[len(measured) // 10]) if len(measured) else 1.0


def _piece(image: np.ndarray, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    top, left = rng.integers(TEXTURE_PX - shape[0] + 1), rng.integers(TEXTURE_PX - shape[1] + 1)
    return image[top : top + shape[0], left : left + shape[1]]
