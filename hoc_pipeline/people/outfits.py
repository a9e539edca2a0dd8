"""What a person wears, as plain data: which patches, how loose, and in what fabric."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.hands.fabrics import CREASED_TILES, creased, draw_dye, make_fabric, woven
from hoc_pipeline.people.patches import Band

TOPS = {"t-shirt": 0.26, "vest": 0.04, "shirt": 0.24, "sweater": 0.16, "hoodie": 0.1, "jacket": 0.14, "track top": 0.06}
# Where a sleeve ends, in `reach`, and a trouser leg, in `leg`.
NO_SLEEVE, SHORT_SLEEVES, PUSHED_UP, LONG_SLEEVE = 0.0, (0.42, 0.66), (1.25, 1.5), 1.84
SHORTS, CROPPED, FULL_LENGTH = 0.36, 0.85, 0.975
HEMS_M = (0.06, 0.01, -0.04)  # of a top, above the hip joints
SKIRT_SHARE = 0.22  # of women
_STAPLE_SHARE = 0.78  # of tops, in black, grey, navy and the like
_DENIMS = np.array([(38, 50, 78), (58, 80, 116), (104, 130, 164), (30, 30, 34), (24, 24, 26)])


@dataclass(frozen=True)
class Piece:
    """One patch of a top."""

    bands: tuple[Band, ...]
    lift_m: float = 0.0  # above the top's own cloth
    contrast: bool = False  # in the second fabric
    shade: float = 1.0
    hood: bool = False  # it bulges behind the neck


@dataclass(frozen=True, eq=False)
class Top:
    kind: str
    covers: tuple[Band, ...]  # the skin that it hides
    pieces: tuple[Piece, ...]
    sleeve: float
    hem_m: float
    looseness: float  # from 0, close, to 1, hanging straight
    thickness_m: float
    gathered: bool  # at the cuffs and the hem
    fabric: Material
    second_fabric: Material
    tile_m: float  # the width of the first fabric's texture


@dataclass(frozen=True, eq=False)
class Bottom:
    skirt: bool
    length: float
    looseness: float
    fabric: Material


def _choice(rng: np.random.Generator, *options: float) -> float:
    return options[rng.integers(len(options))]


def _sleeve(kind: str, rng: np.random.Generator) -> float:
    short_share = {"t-shirt": 0.75, "shirt": 0.2}.get(kind, 0)
    if kind == "vest":
        return NO_SLEEVE
    if rng.random() < short_share:
        return _choice(rng, *SHORT_SLEEVES)
    return _choice(rng, *PUSHED_UP) if kind != "jacket" and rng.random() < 0.25 else LONG_SLEEVE


def _trimmings(kind: str, neck: Band, sleeve: float, hem_m: float, rng: np.random.Generator) -> list[Piece]:
    """What is sewn on: collar, cuffs, fastening, pocket and so on."""
    contrast, above_hem = kind not in ("t-shirt", "vest") and rng.random() < 0.2, Band("height", hem_m)
    neckband = Piece((Band(neck.measure, neck.low, neck.low + 0.016),), 0.0015, contrast, 0.85)
    cuffs = Piece((Band("reach", sleeve - (0.17 if sleeve > 1 else 0.08), sleeve),), 0.0015, contrast, 0.88)
    if sleeve in PUSHED_UP:
        cuffs = Piece(cuffs.bands, 0.005, contrast, 0.92)
    welt = Piece((Band("height", hem_m, hem_m + 0.05),), 0.0015, contrast, 0.85)
    collar = Piece((Band("crew", -0.03, 0.022), Band("front", 0.016)), 0.007, contrast)
    high_neck = Piece((Band("crew", -0.036, 0.008),), 0.005, False, 0.92)
    zipper = Piece((Band("front", high=0.005), neck, above_hem), 0.003, True)
    if kind in ("t-shirt", "vest"):
        badge = Piece(
            (Band("front", high=_choice(rng, 0.06, 0.09)), Band("height", _choice(rng, 0.18, 0.27), 0.39)), 0.001, True
        )
        return [neckband, *([cuffs] if sleeve > 0 else []), *([badge] if rng.random() < 0.3 else [])]
    if kind == "shirt":
        return [collar, cuffs, Piece((Band("front", high=0.014), neck, above_hem), 0.002, False, 0.88)]
    if kind == "sweater":
        return [high_neck if neck.measure == "crew" and rng.random() < 0.25 else neckband, cuffs, welt]
    if kind == "hoodie":
        pocket = Piece((Band("front", high=0.11), Band("height", hem_m + 0.06, hem_m + 0.2)), 0.004, False, 0.94)
        return [
            Piece((Band("crew", -0.02, 0.075),), 0.004, hood=True),
            cuffs,
            welt,
            zipper if rng.random() < 0.4 else pocket,
        ]
    if kind == "track top":
        stripe = Piece((Band("around_arm", high=0.4), Band("reach", -0.1, sleeve - 0.17)), 0.001, True)
        return [high_neck, cuffs, welt, zipper, stripe]
    return [cuffs]


def draw_top(rng: np.random.Generator, female: bool, long_sleeved: bool) -> Top:
    kinds = {kind: share for kind, share in TOPS.items() if not (long_sleeved and kind == "vest")}
    kind = str(rng.choice(list(kinds), p=np.array(list(kinds.values())) / sum(kinds.values())))
    sleeve = LONG_SLEEVE if long_sleeved else _sleeve(kind, rng)
    light = kind in ("t-shirt", "vest", "shirt")
    open_neck = kind in ("t-shirt", "vest", "sweater") and rng.random() < (0.6 if female else 0.2)
    neck = Band(str(rng.choice(("scoop", "vee"))) if open_neck else "crew", 0)
    hem_m = _choice(rng, *(HEMS_M if light else HEMS_M[1:]))
    covers = (Band("height", hem_m), neck, Band("armhole", 0) if kind == "vest" else Band("reach", high=sleeve))
    pieces = [Piece(covers), *_trimmings(kind, neck, sleeve, hem_m, rng)]
    if kind == "jacket":  # open, over a shirt
        gap = Band("front", _choice(rng, 0.025, 0.06))
        shirt = Piece((Band("front", high=gap.low + 0.04), *covers[:2]), -0.005, True)
        lapels = Piece((Band("crew", -0.028, 0.04), gap), 0.007, False, 0.9)
        pieces = [Piece((*covers, gap)), *pieces[1:], shirt, lapels]
    plain = kind in ("hoodie", "jacket", "track top") and rng.random() < 0.75
    fabric = (
        woven(str(rng.choice(("twill", "heather", "nylon"))), draw_dye(rng, _STAPLE_SHARE))
        if plain
        else make_fabric(rng, staple_share=_STAPLE_SHARE)
    )
    second = make_fabric(rng, {"jacket": None, "t-shirt": "print", "vest": "print"}.get(kind, "plain"))
    looseness = rng.uniform(0.25 if female else 0.5, 1.05) if light or kind == "sweater" else rng.uniform(0.85, 1.15)
    thickness_m = 0.009 if kind == "jacket" else 0.001 if light else 0.004
    gathered = not light and kind != "jacket"
    fabric, tile_m = creased(fabric, rng), CREASED_TILES * rng.uniform(0.06, 0.2 if kind == "shirt" else 0.13)
    return Top(kind, covers, tuple(pieces), sleeve, hem_m, looseness, thickness_m, gathered, fabric, second, tile_m)


def draw_bottom(rng: np.random.Generator, female: bool) -> Bottom:
    if female and rng.random() < SKIRT_SHARE:
        return Bottom(True, rng.uniform(0.36, 0.8), rng.random(), creased(make_fabric(rng), rng))
    length = float(rng.choice((SHORTS, CROPPED, FULL_LENGTH), p=(0.12, 0.08, 0.8)))
    dye = rng.choice(_DENIMS) * rng.uniform(0.85, 1.15) if rng.random() < 0.6 else draw_dye(rng, 0.92)
    fabric = make_fabric(rng) if rng.random() < 0.08 else woven("twill", dye)
    return Bottom(False, length, rng.uniform(0.1 if female else 0.45, 1), creased(fabric, rng))
