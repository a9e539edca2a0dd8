"""Small repeating cloth textures, as a weave and a pattern in a few dyes."""

import colorsys
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.mesh import Material

TILE_PX = 64
CREASED_TILES, _CREASE_PATTERNS = 3, 6
# Most sleeves are plain.
PATTERNS = {
    "plain": 0.46,
    "hoops": 0.12,
    "pinstripes": 0.08,
    "gingham": 0.07,
    "tartan": 0.12,
    "dots": 0.05,
    "print": 0.1,
}
ROUGHNESS = {"poplin": 0.75, "heather": 0.95, "twill": 0.85, "knit": 1.0, "nylon": 0.42}
# sRGB: black, charcoal, grey, white, cream, navy, denim, sky, olive, camel, burgundy.
_STAPLES = np.array(
    [
        *((28, 28, 31), (60, 62, 66), (140, 141, 144), (228, 228, 226), (216, 205, 182), (34, 44, 76)),
        *((68, 96, 134), (160, 186, 216), (86, 92, 60), (166, 132, 92), (108, 34, 46)),
    ]
)
_STAPLE_SHARE = 0.62


def blobs(rng: np.random.Generator, width_px: float, height_px: float) -> np.ndarray:
    """(TILE_PX, TILE_PX) noise of unit variance that repeats without a seam."""
    noise = np.tile(rng.normal(size=(TILE_PX, TILE_PX)), (3, 3))
    tile = cv2.GaussianBlur(noise, (0, 0), sigmaX=width_px, sigmaY=height_px)[TILE_PX:-TILE_PX, TILE_PX:-TILE_PX]
    return (tile - tile.mean()) / tile.std()


@cache
def _weaves() -> dict[str, np.ndarray]:
    """How the threads lighten and darken the dye."""
    rng = derive_rng("weaves")
    rows, columns = np.indices((TILE_PX, TILE_PX))
    return {
        "poplin": 1 + 0.012 * (blobs(rng, 3, 0.4) + blobs(rng, 0.4, 3)),
        "heather": 1 + 0.07 * blobs(rng, 1.6, 0.5),
        "twill": 1 + 0.06 * np.sin((rows + columns) * np.pi / 2) + 0.045 * blobs(rng, 0.4, 3),
        "knit": 1 + 0.1 * np.sin(columns * np.pi / 4) + 0.05 * np.sin(rows * np.pi / 2 + 1.5 * abs(columns % 8 - 2)),
        "nylon": 1 - 0.04 * ((rows % 8 == 0) | (columns % 8 == 0)),
    }


@cache
def _prints() -> list[np.ndarray]:
    rng = derive_rng("prints")
    return [blobs(rng, size_px, size_px) for size_px in (2, 2, 3, 3, 4, 4, 5, 6)]


def draw_dye(rng: np.random.Generator, staple_share: float = _STAPLE_SHARE) -> np.ndarray:
    """(3,) sRGB 0..255."""
    if rng.random() < staple_share:
        return rng.choice(_STAPLES) * rng.uniform(0.88, 1.04)
    return 255 * np.array(colorsys.hsv_to_rgb(*rng.uniform((0, 0.25, 0.3), (1, 0.85, 0.88))))


def _pattern(name: str, dyes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """sRGB 0..255 that broadcasts to a tile. Rows run around the arm."""
    place = np.arange(TILE_PX) * rng.choice((2, 4, 8)) / TILE_PX % 1
    if name == "hoops":
        return dyes[(place < rng.uniform(0.2, 0.55)).astype(int), None]
    if name == "pinstripes":
        return dyes[(np.arange(TILE_PX) % rng.choice((4, 8)) < rng.integers(1, 3)).astype(int)]
    if name in ("gingham", "tartan"):
        threads = dyes[(place < 0.5).astype(int) if name == "gingham" else _sett(rng)]
        return (threads + threads[:, None]) / 2
    if name == "dots":
        return dyes[(np.hypot(place - 0.45, place[:, None] - 0.45) < rng.uniform(0.16, 0.28)).astype(int)]
    if name == "print":
        first, second = (_prints()[index] for index in rng.choice(len(_prints()), 2, replace=False))
        return dyes[np.where(first > 0.6, 1, np.where(second > 0.8, 2, 0))]
    return dyes[0]


def _sett(rng: np.random.Generator) -> np.ndarray:
    """A tartan's dye for each thread: bands that mirror about the middle of the tile."""
    half = np.array([0, 1, 0, 2, 1, 0])[np.searchsorted(np.sort(rng.integers(2, 31, 5)), np.arange(TILE_PX // 2))]
    return np.concatenate([half, half[::-1]])


def make_fabric(rng: np.random.Generator, pattern: str | None = None, staple_share: float = _STAPLE_SHARE) -> Material:
    weave = str(rng.choice(list(ROUGHNESS), p=(0.3, 0.22, 0.2, 0.2, 0.08)))
    pattern = pattern or str(rng.choice(list(PATTERNS), p=list(PATTERNS.values())))
    return woven(weave, _pattern(pattern, np.array([draw_dye(rng, staple_share) for _ in range(3)]), rng))


@cache
def _creases(pattern: int) -> np.ndarray:
    """(H, W, 3) uint8 over `CREASED_TILES` tiles each way: small folds, lit from one side. 128 changes nothing."""
    rng, side_px = derive_rng("creases", pattern), CREASED_TILES * TILE_PX

    def noise(width_px: float, height_px: float) -> np.ndarray:
        padded = np.pad(blobs(rng, width_px, height_px), 2, mode="wrap")
        margin_px = 2 * CREASED_TILES
        fine = cv2.resize(padded, None, fx=CREASED_TILES, fy=CREASED_TILES, interpolation=cv2.INTER_CUBIC)
        return fine[margin_px:-margin_px, margin_px:-margin_px]

    rows, columns = np.indices((side_px, side_px))
    relief = np.zeros((side_px, side_px))
    for slant in (-1, 0, 1):
        ridges = np.exp(-np.abs(noise(9, 2.2)) / 0.5) * np.maximum(noise(6, 6), 0)
        relief += ridges[(rows + slant * columns) % side_px, columns]
    lit = np.roll(relief, 1, axis=0) - np.roll(relief, -1, axis=0)
    shade = 1 + 0.09 * np.tanh(lit / lit.std() / 2) + 0.012 * noise(5, 5)
    return np.dstack([np.rint(128 * shade).astype(np.uint8)] * 3)


def creased(fabric: Material, rng: np.random.Generator) -> Material:
    """The fabric as it is worn. Its texture is `CREASED_TILES` times as wide."""
    assert fabric.texture is not None
    tiled = np.tile(fabric.texture, (CREASED_TILES, CREASED_TILES, 1))
    return replace(fabric, texture=cv2.multiply(tiled, _creases(int(rng.integers(_CREASE_PATTERNS))), scale=1 / 128))


def woven(weave: str, colors: np.ndarray) -> Material:
    """`weave` is a key of `ROUGHNESS`, and `colors` are sRGB 0..255 that broadcast to a tile."""
    texture = np.clip(colors * _weaves()[weave][..., None], 0, 255).astype(np.uint8)
    return Material(texture=texture, roughness=ROUGHNESS[weave])
