"""Hair and hats, as shells over a build's skull. Heights count from eye level, in heights of the crown above it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.hands.fabrics import blobs, draw_dye, woven
from hoc_pipeline.people.builds import Build
from hoc_pipeline.people.meshing import rings_part, selected, tube_rings
from hoc_pipeline.people.skeleton import MIRROR
from hoc_pipeline.people.surface import CROWN_ROWS, SKULL_COLUMNS, Form
from hoc_pipeline.pictures.images import linear_from_srgb, srgb_from_linear, to_bytes

# Each style's share among men, and among women.
STYLES = {
    "bald": (0.06, 0),
    "cropped": (0.16, 0.02),
    "short": (0.44, 0.08),
    "fringed": (0.18, 0.06),
    "curly": (0.09, 0.1),
    "bob": (0.03, 0.18),
    "long": (0.02, 0.26),
    "ponytail": (0.01, 0.17),
    "bun": (0.01, 0.13),
}
HATS, HAT_SHARE = ("beanie", "cap", "brimmed"), 0.12
# sRGB, darkest first: black, dark brown, brown, auburn, light brown, blond.
_COLORS = np.array([(22, 19, 18), (44, 31, 24), (76, 52, 35), (112, 56, 32), (124, 94, 62), (182, 150, 102)])
_GREY = np.array([186, 184, 180])
# Turns from the nose in degrees, and the height of the hairline there: brow, temple, sideburn, over the ear, nape.
_HAIRLINE = (
    (0, 22, 38, 52, 66, 76, 86, 104, 118, 140, 180),
    (0.56, 0.57, 0.54, 0.3, 0.02, -0.16, 0.14, 0.1, -0.3, -0.56, -0.66),
)
_FACE_DEG = (46, 62)  # hair that hangs begins between these turns
_TURNS_DEG = np.r_[np.linspace(0, 180, SKULL_COLUMNS), np.linspace(180, 0, SKULL_COLUMNS)[1:-1]]  # of the columns
_CLEARANCE_M = 0.026  # between hanging hair and the back: room for clothes


def _over_brow(turns_deg: np.ndarray) -> np.ndarray:
    return np.interp(turns_deg, (30, 60), (1, 0))


@dataclass(frozen=True, eq=False)
class Hair:
    style: str
    color: np.ndarray  # (3,) linear
    receding: float  # added to the hairline's height over the brow
    fringe: float  # how far hair hangs below it there
    thickness_m: float
    length: float  # how far below the eyes it hangs; 0 if it keeps to the hairline
    hat: str | None

    def line(self, turns_deg: np.ndarray) -> np.ndarray:
        """The height at which the hair's roots begin."""
        return np.interp(turns_deg, *_HAIRLINE) + self.receding * _over_brow(turns_deg)


def draw_hair(build: Build, skin_tone: float, rng: np.random.Generator) -> Hair:
    style = str(rng.choice(list(STYLES), p=[shares[build.female] for shares in STYLES.values()]))
    palette = _COLORS if skin_tone < 0.45 or rng.random() < 0.1 else _COLORS[:2]
    srgb = draw_dye(rng, 0) if rng.random() < 0.02 else palette[int(len(palette) * rng.random() ** 1.4)]
    greying = np.clip((build.age_years - 42) / 30, 0, 1) * rng.uniform(0.2, 1) * (rng.random() < 0.8)
    color = linear_from_srgb((srgb + greying * (_GREY - srgb)) * rng.uniform(0.85, 1.15) / 255)
    fringed = style == "fringed" or (style in ("bob", "long") and rng.random() < 0.35)
    receding = 0 if build.female else 0.25 * rng.random() ** 2 * min(build.age_years / 50, 1)
    receding, fringe = (0, rng.uniform(0.1, 0.24)) if fringed else (receding + 0.06 * rng.random(), 0)
    thickness_m = rng.uniform(*{"cropped": (0.003, 0.006), "curly": (0.02, 0.045)}.get(style, (0.009, 0.02)))
    length = rng.uniform(*{"bob": (0.6, 1.1), "long": (1.4, 2.5)}.get(style, (0, 0)))
    hat = str(rng.choice(HATS)) if rng.random() < HAT_SHARE else None
    return Hair(style, color, receding, fringe, thickness_m if hat is None else min(thickness_m, 0.007), length, hat)


@cache
def _strands(curly: bool) -> Material:
    rng = derive_rng("strands")
    noise = blobs(rng, 0.9, 0.9) if curly else 0.75 * blobs(rng, 0.45, 9) + 0.6 * blobs(rng, 1.5, 14)
    grey = to_bytes(srgb_from_linear(0.62 + 0.36 * np.tanh(0.6 * noise)))
    return Material(texture=np.dstack([grey] * 3), roughness=0.8 if curly else 0.5)


@dataclass(frozen=True, eq=False)
class _Skull:
    points: np.ndarray  # (rows, columns, 3), the whole way round
    hanging: np.ndarray  # the same, where hair that falls straight lies
    outwards: np.ndarray  # (rows, columns, 3) unit
    heights: np.ndarray  # (rows, columns)
    longest: np.ndarray  # (columns,) the height at which hanging hair meets the shoulders
    crown_m: float


@cache
def _skull(form: Form) -> _Skull:
    points = np.hstack([form.skull, form.skull[:, -2:0:-1] * MIRROR])
    centre = points[0, 0] * (0, 1, 0) + form.eye * (0, 0, 1)
    crown_m, low = points[0, 0, 2] - centre[2], slice(CROWN_ROWS - 1, None)
    outwards = points - centre
    outwards[low] = outwards[CROWN_ROWS - 1]
    outwards, heights = normalized(outwards), (points[..., 2] - centre[2]) / crown_m
    radii_m = ((points - centre) * outwards).sum(axis=2)[low]
    # Hair falls over the ears from well above them, and spreads to either side of them.
    over_ears_m = gaussian_filter1d(maximum_filter1d(radii_m[:4].max(axis=0), 3, mode="wrap"), 0.8, mode="wrap")
    ears_m = np.maximum(over_ears_m - radii_m[0], 0) + 0.004 * np.exp(-np.square((_TURNS_DEG - 98) / 28))
    needed_m = np.maximum(radii_m + np.interp(heights[low], (-1.3, -0.8), (_CLEARANCE_M, 0)), radii_m[0] + ears_m)
    clear = np.logical_and.accumulate(needed_m < radii_m[0] + np.interp(_TURNS_DEG, (110, 150), (0.04, 0.085)))
    hanging = points + outwards * (ears_m * np.interp(heights, (0, 0.9), (1, 0)))[..., None]
    hanging[low] = centre + outwards[low] * np.maximum.accumulate(needed_m * clear)[..., None]
    hanging[low, :, 2] = points[low, :, 2]
    return _Skull(points, hanging, outwards, heights, np.where(clear, heights[low], 0).min(axis=0), float(crown_m))


def _shell(skull: _Skull, base: np.ndarray, edge: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The grid down to the (columns,) heights of an edge: points, outward directions, and rows left to the edge.

    Rows beyond a column's end repeat it.
    """
    columns = np.arange(len(edge))
    last = np.clip((skull.heights > edge).sum(axis=0) - 1, 0, len(base) - 2)
    above, below = skull.heights[last, columns], skull.heights[last + 1, columns]
    ends = last + np.clip((above - edge) / (above - below), 0, 0.999)
    rows = np.minimum(np.arange(last.max() + 2)[:, None], ends)
    first, share = rows.astype(int), (rows % 1)[..., None]
    points, outwards = (
        grid[first, columns] * (1 - share) + grid[first + 1, columns] * share for grid in (base, skull.outwards)
    )
    return points, outwards, ends - rows


def _shell_uv(rows: np.ndarray, tiles: float) -> np.ndarray:
    return np.dstack(np.broadcast_arrays(_TURNS_DEG / 180 * tiles, rows * tiles / 16))


def hair_parts(hair: Hair, form: Form, head_from_shoulders: np.ndarray, rng: np.random.Generator) -> list[Part]:
    """In the head's frame. `head_from_shoulders` (4, 4) moves what would be still if the head had not turned."""
    if hair.style == "bald":
        return []
    skull, curly = _skull(form), hair.style == "curly"
    hangs = np.interp(_TURNS_DEG, _FACE_DEG, (0, float(hair.length > 0)))
    sweep = rng.uniform(-1, 1)  # to the right
    rightwards = skull.outwards[CROWN_ROWS - 1, :, 0]
    edge = hair.line(_TURNS_DEG) - hair.fringe * _over_brow(_TURNS_DEG) * np.maximum(1 + 1.4 * sweep * rightwards, 0)
    edge += hangs * (np.maximum(-hair.length, skull.longest) - edge)
    edge += rng.normal(0, 1, len(edge)) * (0.012 + 0.05 * hangs + 0.1 * hair.fringe)
    free = hangs * np.interp(skull.heights, (-0.2, 0.1), (1, hair.hat is None))  # a hat holds it to the skull
    points, outwards, left = _shell(skull, skull.points + free[..., None] * (skull.hanging - skull.points), edge)
    heights = (points[..., 2] - form.eye[2]) / skull.crown_m
    rows = left[0] - left
    locks = rng.normal(size=left.shape) * (0.8 if curly else 0.35) + rng.normal(size=len(edge)) * (0 if curly else 0.8)
    locks = np.clip(locks, -2, 2) * np.minimum(rows / 3, 1) * (left > 0)
    fullness = np.interp(heights, (-0.5, 0.6), (0.35 if hair.length == 0 and not curly else 0.8, 1))
    taper = np.maximum(np.sqrt(np.minimum(left / 2.2, 1)), hangs * np.interp(heights, (-0.3, 0.2), (0.3, 0)))
    if hair.style == "short" and hair.hat is None:  # brushed up from the brow, and tousled
        fullness = fullness * (
            1 + rng.random() * np.clip(outwards[..., 1] + 0.4 * sweep * outwards[..., 0], 0, 1) * (heights > 0.5)
        )
        locks += rng.random() * rng.uniform(-2, 2, left.shape) * np.minimum(rows / 2, 1) * (left > 0)
    points = points + outwards * (0.001 + hair.thickness_m * fullness * taper * (1 + 0.13 * locks))[..., None]
    resting = np.interp(heights, (-1.7, -0.6), (1, 0))[..., None]
    points += resting * (points @ head_from_shoulders[:3, :3].T + head_from_shoulders[:3, 3] - points)
    colors = np.minimum(1.5 * hair.color * (1 + 0.12 * locks[..., None]), 1)
    uv = _shell_uv(rows, 3)
    uv[..., 0] += -0.05 * abs(sweep) * rows * _over_brow(_TURNS_DEG / 2)  # combed aside
    shell = rings_part(points[::-1, ::-1], colors[::-1, ::-1], _strands(curly), uv[::-1, ::-1])
    parts = [selected(shell, (left[::-1, ::-1].ravel()[shell.faces] > 0).any(axis=1))]
    if hair.style == "ponytail" or (hair.style == "bun" and hair.hat is None):
        parts.append(_tied(hair, skull, rng))
    return parts


def _tied(hair: Hair, skull: _Skull, rng: np.random.Generator) -> Part:
    """A bun or a ponytail."""
    row = CROWN_ROWS - 1 if hair.hat else int(rng.integers(3 if hair.style == "bun" else 6, CROWN_ROWS))
    root, outwards = skull.points[row, SKULL_COLUMNS - 1], skull.outwards[row, SKULL_COLUMNS - 1]
    along = np.linspace(0, 1, 9)
    if hair.style == "bun":
        size_m = rng.uniform(0.03, 0.045)
        path, radii_m = (
            root + np.outer(0.9 - np.cos(np.pi * along), 0.85 * size_m * outwards),
            size_m * np.sin(np.pi * along),
        )
    else:
        back_m = np.interp(along, (0, 0.12, 0.25, 0.5, 1), (0, 0.03, 0.055, 0.07, 0.075))
        path = root - np.c_[0 * along, back_m, rng.uniform(0.14, 0.27) * along**1.7]
        radii_m = rng.uniform(0.018, 0.028) * np.interp(along, (0, 0.12, 0.45, 0.85, 1), (1, 0.6, 1, 0.6, 0))
    uv = np.dstack(np.meshgrid(np.abs(np.linspace(-1, 1, 12, endpoint=False)), along))
    return rings_part(tube_rings(path, radii_m, (1, 0, 0), 12), np.minimum(1.4 * hair.color, 1), _strands(False), uv)


def hat_part(kind: str, form: Form, rng: np.random.Generator) -> Part:
    """In the head's frame."""
    skull = _skull(form)
    edge = np.interp(_TURNS_DEG, (20, 95, 180), (0.36, 0.16, -0.12 if kind == "beanie" else 0.08))
    # Every column has as many rows, so that the band and the brim are rings.
    rings = [_shell(skull, skull.points, 1 + (edge - 1) * share) for share in (0, 0.05, 0.18, 0.4, 0.68, 0.72, 1)]
    points, outwards = (np.array([ring[index][-1] for ring in rings]) for index in (0, 1))
    lifts_m = {"beanie": (*rng.uniform(0.6, 1.3) * np.array([0.03, 0.028, 0.023]), 0.015, 0.013, 0.019, 0.018)}.get(
        kind, (0.019, 0.019, 0.02, 0.018, 0.014, 0.014, 0.012)
    )
    crown = points + outwards * np.array(lifts_m)[:, None, None]
    level = normalized(outwards[-1] * (1, 1, 0))
    brim = level * rng.uniform(0.035, 0.06) - (0, 0, 0.014) if kind == "brimmed" else 0.001 * level
    if kind == "cap":
        brim = brim + np.outer(
            np.sqrt(np.maximum(np.cos(np.radians(1.3 * np.minimum(_TURNS_DEG, 90))), 0)), (0, 0.07, -0.012)
        )
    rim = crown[-1] + brim
    grid = np.array([*crown, crown[-1], rim, rim - (0, 0, 0.003), points[-1]])[::-1, ::-1]
    shade = np.r_[0.3, 0.6, np.ones(len(grid) - 2)][:, None, None]
    fabric = woven("knit" if kind == "beanie" else "twill", draw_dye(rng))
    return rings_part(grid, shade, fabric, _shell_uv(1.5 * np.arange(len(grid))[:, None], 4)[:, ::-1])
