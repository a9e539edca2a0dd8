"""Turns an outfit into parts. Every garment is the surface itself, lifted off the skin that it replaces."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.mesh import Part, joined
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.hands.fabrics import CREASED_TILES
from hoc_pipeline.people.meshing import rings_part
from hoc_pipeline.people.outfits import FULL_LENGTH, Bottom, Top
from hoc_pipeline.people.patches import Band, cut_patch, inside, measures
from hoc_pipeline.people.skinning import Motion
from hoc_pipeline.people.surface import Form, load_atlas

FOLD_PATTERNS = 16
_FOLD_HEIGHT_M, _FOLD_SHADE = 0.006, 0.2  # in the loosest cloth
_TUCK_M = 0.03  # how far trousers run up under a top
_BOTTOM_TILE_M = 0.3
_SKIRT_RINGS, _SKIRT_COLUMNS = 11, 40
_SKIRT_OVERLAP = 0.06  # of the leg: the skin that is kept above a skirt's hem


@dataclass(frozen=True, eq=False)
class Layer:
    """Cloth over the whole surface, of which patches are cut."""

    points: np.ndarray  # (V, 3) in the camera frame
    normals: np.ndarray  # (V, 3)
    shade: np.ndarray  # (V,)


@cache
def _folds(pattern: int) -> np.ndarray:
    """(V,) from -1 in a crease to 1 on a ridge. Folds hang down the trunk and legs, and wind round the arms."""
    atlas, rng = load_atlas(), derive_rng("folds", pattern)

    def waves(directions: np.ndarray, wavelengths_m: tuple[float, float]) -> np.ndarray:
        """Each is strongest in a few places. The surface's vertices are too far apart for shorter ones."""
        numbers = normalized(directions) * 2 * np.pi / rng.uniform(*wavelengths_m, (len(directions), 1))
        points = np.c_[np.abs(atlas.points[:, 0]), atlas.points[:, 1:]]
        wobble, strength = np.sin(
            atlas.points @ rng.normal(0, 11, (2, 3, len(directions))) + rng.uniform(0, 7, (2, 1, 1))
        )
        return (np.sin(points @ numbers.T + 1.5 * wobble) * np.maximum(strength, 0)).sum(axis=1)

    arm = normalized(atlas.joints["right_hand"] - atlas.joints["right_upper_arm"])
    hanging = waves(rng.normal(size=(6, 3)) * (1, 1, 0.45), (0.07, 0.13))
    winding = waves(arm + rng.normal(0, 0.5, (6, 3)), (0.04, 0.08))
    stacked = waves(np.array([0, 0, 1]) + rng.normal(0, 0.6, (6, 3)), (0.07, 0.12))
    low_on_leg = np.interp(measures()["leg"], (0.3, 0.45, 0.65, 0.9), (0, 0.8, 0.3, 1))
    mixed = atlas.on_arm * winding + (1 - atlas.on_arm) * (hanging + low_on_leg * (stacked - hanging))
    return np.tanh(1.3 * mixed).astype(np.float32)


def _ramp(measure: str, start: float, end: float) -> np.ndarray:
    """(V,) float32, from 0 to 1 as the measure goes from `start` to `end`."""
    return np.clip((measures()[measure] - start) / (end - start), 0, 1, dtype=np.float32)


def _layer(form: Form, motion: Motion, looseness: np.ndarray, lift_m: np.ndarray | float, folds: np.ndarray) -> Layer:
    """All are (V,). `folds` must fade out towards the openings, where there is skin beneath."""
    cloth = form.skin + form.close + looseness[:, None] * (form.loose - form.close)
    normals = motion.normals(form.cloth_normals)
    points = motion.moved(cloth) + (lift_m + _FOLD_HEIGHT_M * folds)[:, None] * normals
    return Layer(points, normals, 1 + _FOLD_SHADE * np.minimum(folds, 0))


def top_layer(top: Top, bottom: Bottom, form: Form, motion: Motion, pattern: int) -> Layer:
    # A sleeve is drawn in near the hand, where it must keep within the room that the grasp was tested with.
    free = 1 - (0.95 if top.gathered else 0.82) * _ramp("reach", 1.2, 1.64)
    if top.sleeve > 1:
        free = np.minimum(free, 1 - 0.7 * _ramp("reach", top.sleeve - 0.3, top.sleeve - 0.12))
    # At its hem a top must clear what is worn below it.
    at_hem = _ramp("height", top.hem_m + 0.2, top.hem_m + _TUCK_M + 0.02)
    looseness = top.looseness + at_hem * max((1 if bottom.skirt else bottom.looseness) - top.looseness, 0)
    lift_m = top.thickness_m * free * (1 - 0.4 * _ramp("height", 0.3, 0.45)) + 0.005 * at_hem
    # Cloth lies smooth on the shoulders and at its openings.
    depth = _ramp("crew", 0.05, 0.17) * _ramp("reach", top.sleeve - 0.1, top.sleeve - 0.3)
    depth *= 1 - 0.5 * _ramp("reach", 1.3, 1.6)
    depth *= (0.4 + 0.6 * min(top.looseness, 1)) * (0.25 + 0.75 * _ramp("height", top.hem_m + 0.04, top.hem_m + 0.12))
    return _layer(form, motion, looseness * free, lift_m, depth * _folds(pattern))


@cache
def _hood_m() -> np.ndarray:
    """(V,): a roll of cloth round the neck, thickest behind it."""
    behind = np.interp(load_atlas().points[:, 1] - load_atlas().joints["neck"][1], (-0.07, 0.07), (1, 0.15))
    return (0.04 * behind * np.interp(measures()["crew"], (-0.03, 0, 0.03, 0.08), (0.5, 1, 0.9, 0))).astype(np.float32)


def top_parts(top: Top, layer: Layer, under: np.ndarray) -> list[tuple[Part, np.ndarray]]:
    """Each piece, with the `forearm_sides` of its faces. `under` is the (V, 3) posed skin."""
    found = []
    for piece in top.pieces:
        patch, fabric = cut_patch(piece.bands), top.second_fabric if piece.contrast else top.fabric
        tile_m = top.tile_m / CREASED_TILES if piece.contrast else top.tile_m
        outer = layer.points + layer.normals * (piece.lift_m + _hood_m()[:, None] if piece.hood else piece.lift_m)
        found.append((patch.part(outer, under, layer.shade * piece.shade, fabric, tile_m), patch.forearm_sides))
    return found


def _leg_bands(bottom: Bottom, hem_m: float) -> tuple[Band, ...]:
    return Band("height", high=hem_m + _TUCK_M), Band("leg", high=bottom.length - bottom.skirt * _SKIRT_OVERLAP)


def bare_faces(top: Top, bottom: Bottom) -> np.ndarray:
    """(F,) bool: the surface's faces that are not wholly under clothes."""
    return ~(inside(top.covers) | inside(_leg_bands(bottom, top.hem_m))).take(load_atlas().faces.T).all(axis=0)


def bottom_part(bottom: Bottom, hem_m: float, form: Form, motion: Motion, under: np.ndarray, pattern: int) -> Part:
    """Trousers or a skirt, from under a top that ends at `hem_m`."""
    patch = cut_patch(_leg_bands(bottom, hem_m))
    if bottom.skirt:  # its close lining stands in for the legs, wherever they reach out of it
        lining = patch.part(
            motion.moved(form.skin + form.close), under, np.ones(len(under), np.float32), bottom.fabric, _BOTTOM_TILE_M
        )
        return joined([_skirt(bottom, hem_m, motion, under), lining])[0]
    depth = _ramp("height", hem_m - 0.02, hem_m - 0.12) * _ramp("leg", bottom.length - 0.03, bottom.length - 0.1)
    folds = (0.25 + 0.75 * bottom.looseness) * depth * _folds(pattern)
    layer = _layer(form, motion, np.full_like(depth, bottom.looseness), 0, folds)
    # The surface ends at the ankle, and long trousers are let down over the shoe.
    drop_m = 0.03 * (bottom.length == FULL_LENGTH) * _ramp("leg", 0.88, FULL_LENGTH)
    outer = layer.points - drop_m[:, None] * motion.rotations[:, 2].T
    return patch.part(outer, under, layer.shade, bottom.fabric, _BOTTOM_TILE_M)


def _skirt(bottom: Bottom, hem_m: float, motion: Motion, skin: np.ndarray) -> Part:
    """Each ring is drawn taut round both legs as they are posed, so no stride or seat can push a knee through."""
    leg, atlas = measures()["leg"], load_atlas()
    leg_length_m = (atlas.joints["right_thigh"] - atlas.joints["right_foot"])[2]
    turns = np.linspace(0, 2 * np.pi, _SKIRT_COLUMNS, endpoint=False)
    circle = np.c_[np.cos(turns), np.sin(turns)]
    agreement = np.maximum(circle @ circle.T, 1e-6)
    stations = np.linspace(bottom.length, -(hem_m + _TUCK_M) / leg_length_m, _SKIRT_RINGS)
    pleats = np.sin(7 * turns + 2 * np.sin(3 * turns))
    rings = []
    for station in stations:
        near = np.abs(leg - station) < (0.035 if station > 0.05 else 0.018)
        x, _, z = motion.rotations[..., near].mean(axis=2).T
        y = normalized(np.cross(z, x))
        spokes, centre = circle @ np.stack([normalized(x), y]), skin[near].mean(axis=0)
        extents_m = ((skin[near] - centre) @ spokes.T).max(axis=0)
        fall = max(station, 0)
        ease_m = 0.007 + min(0.12 * fall, 0.014) + fall * bottom.looseness * (0.05 + 0.018 * pleats)
        rings.append(centre + spokes * ((extents_m / agreement).min(axis=1) + ease_m)[:, None])
    # Inside, the hem closes on the legs.
    lining = np.broadcast_to(
        skin[np.abs(leg - bottom.length + _SKIRT_OVERLAP / 2) < 0.035].mean(axis=0), rings[0].shape
    )
    shade = np.vstack([np.full((2, _SKIRT_COLUMNS), 0.2), 1 + np.outer(np.maximum(stations, 0), 0.2 * (pleats - 1))])
    flat_m = np.dstack(
        np.meshgrid(0.2 * np.abs(turns - np.pi), leg_length_m * np.r_[stations[0], stations[0], stations])
    )
    return rings_part(np.array([lining, rings[0], *rings]), shade[..., None], bottom.fabric, flat_m / _BOTTOM_TILE_M)
