"""What training pictures are put together from, and the steps that crops and finder patches share."""

from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.dataset.labels import ContainerLabels
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.geometry.symmetry import HALF_TURN, NO_SYMMETRY, QUARTER_TURN
from hoc_pipeline.models.crop_net.examples.appearance import painted, printed, recolored, restyled
from hoc_pipeline.models.crop_net.examples.clutter import (
    LUMP_CENTRE,
    LUMP_RADIUS_M,
    TEXTURE_PX,
    draw_lump,
    draw_texture,
)
from hoc_pipeline.models.crop_net.examples.color_faults import photographed
from hoc_pipeline.models.crop_net.examples.cutting import Pieces
from hoc_pipeline.models.crop_net.examples.decoys import find_decoys
from hoc_pipeline.models.crop_net.examples.depth_faults import measured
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
from hoc_pipeline.models.crop_net.examples.piece_cache import PieceCache
from hoc_pipeline.models.crop_net.inference.views import IMAGE_UP, View, aimed
from hoc_pipeline.models.interface import Frames
from hoc_pipeline.rendering.foreground import FIRST_CONTAINER

NO_DEPTH_SHARE, EXACT_DEPTH_SHARE = 0.27, 0.4  # the second of the rest, before its faults
_PAINTED_GLASS_SHARE, _PAINTED_SOLID_SHARE = 0.18, 0.06
_ANY_ROLL_SHARE = 0.2  # a camera on a wrist, or on its side
_MAIN_SHARE = 0.4  # of the containers drawn from a frame with companions, which are never held
_TEXTURES, _LUMPS = 256, 1024
_KEPT_BACKDROPS = 64  # about 3 MB each, in every worker
# Stretching the training shapes is what lets the network pose containers of other proportions.
_STRETCH_SPREAD, _MAX_STRETCH, _SCALE_SPREAD = 0.12, 0.3, 0.1  # natural logs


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


def reshaped(pieces: Pieces, rng: np.random.Generator, index: int | None = None) -> Reshaped:
    """Around one of the containers that show well: that of `index`, if it does."""
    main, *companions = pieces.closeups
    if index is None or index not in pieces.closeups:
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
    """The training frames as layers, with textures and lumps, each made when it is first drawn."""

    def __init__(self, cached: PieceCache, seed: int) -> None:
        frames, self._cached = cached.frames, cached
        self.categories = frames.categories
        self._backgrounds = sorted(set(frames.manifest["background"].to_pylist()))
        self._fronts = _with_fronts(frames)
        self._texture = cache(lambda n: draw_texture(derive_rng(seed, "texture", n)))
        self._lump = cache(lambda n: draw_lump(self._texture(n % _TEXTURES), derive_rng(seed, "lump", n)))
        noise = derive_rng(seed, "grain").normal(128, 32, (TEXTURE_PX, TEXTURE_PX, 3))
        self._grain = np.clip(noise, 0, 255).astype(np.uint8)
        self.backdrop = lru_cache(_KEPT_BACKDROPS)(lambda name: backdrop_layer(frames.backdrop(name)))
        self._decoys = cache(lambda name: find_decoys(self.backdrop(name)))

    def pieces(self, rng: np.random.Generator) -> Pieces:
        """A random frame."""
        return self._cached[int(rng.integers(len(self._cached.frames)))]

    def with_front(self, rng: np.random.Generator) -> Reshaped:
        """A random container that has a handle or a spout, or any where none has."""
        if not len(self._fronts):
            return reshaped(self.pieces(rng), rng)
        frame, index = rng.choice(self._fronts).tolist()
        return reshaped(self._cached[frame], rng, index)

    def texture(self, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        """(h, w, 3) uint8: a random piece of a random texture."""
        height, width = (min(TEXTURE_PX, max(2, int(side * zoom))) for zoom in [rng.uniform(0.5, 2)] for side in shape)
        piece = _piece(self._texture(int(rng.integers(_TEXTURES))), (height, width), rng)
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
        decoy = rng.choice(self._decoys(name))
        return self.backdrop(name), decoy[:3], float(decoy[3])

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
        patch = patch_of(self._lump(int(rng.integers(_LUMPS))), view)
        return restyled(patch, self.texture(patch.window.shape, rng), (), rng)

    def captured(self, canvas: Canvas, scale: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The finished canvas as some camera records it: (h, w, 3) uint8, and (h, w) float32 metres or all zeros.

        `scale` is about how many of its pixels one of a 640x480 frame covers.
        """
        rgb = photographed(canvas.rgb, _piece(self._grain, canvas.depth_m.shape, rng), scale, rng)
        if rng.random() < NO_DEPTH_SHARE and not canvas.needs_depth:
            return rgb, np.zeros_like(canvas.depth_m)
        return rgb, measured(canvas.depth_m, canvas.depth_channel == EXACT, scale, rng)


def _with_fronts(frames: Frames) -> np.ndarray:
    """(N, 2): the frame's number and the container's, of each container that has no symmetry."""
    indices, symmetries_deg = (frames.containers[name].to_numpy() for name in ("index", "symmetry_deg"))
    return np.column_stack([np.cumsum(indices == 0) - 1, indices])[symmetries_deg == NO_SYMMETRY]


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
