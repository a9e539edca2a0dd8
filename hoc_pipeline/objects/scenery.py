"""Geometry in a file that is not the container: shadow quads, floors, backdrops, stands and things that lie apart.

What can only be scenery is left out. What could also be a foot or a body is put to the user, as a guess either way
would give wrong labels.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.geometry.triangles import area_vectors, edge_ids
from hoc_pipeline.objects.pieces import Piece, merged_pieces, only_faces
from hoc_pipeline.objects.see_through import OPAQUE_ALPHA

Choice = Literal["drop", "keep"]

# How many times as wide as the container something under or behind it is.
_WIDER = 1.15  # a lid or a rim is less
_FAR_WIDER = 1.6  # a glass's foot is less
_APART = 0.03  # of the container's diagonal
_SPECK = 0.05  # of the container's surface
_SUNK = 0.05  # of its height: how far a container may reach into what it stands on
_GROUND = 0.08  # of its height: the band that holds a scan's patch of table
_PLATE = 0.25  # the thickness of a saucer or a turntable, as a share of its width
_PARALLEL = 0.98  # the share of a sheet's area that faces one way
_ROUND = 1.1  # its greatest width over its least
_LARGEST = 16  # how many of a file's shells are tried as sheets
_TURNS = np.linspace(0, np.pi, 8, endpoint=False)
_SCENERY_WORDS = {"shadow", "floor", "ground", "backdrop", "room", "studio", "table"}
_SCENERY_WORDS |= {"pedestal", "plinth", "podium", "turntable"}
_FILLER_WORDS = {"plane", "quad", "catcher", "mesh", "geo", "mat", "material"}
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+")
_COLLIDER = re.compile(r"^U(BX|CP|CX|SP)_|(?i:collider|collision|-(conv)?colonly$)")


@dataclass(frozen=True)
class _Finding:
    faces: np.ndarray  # (F,) bool
    what: str
    certain: bool


def without_scenery(pieces: list[Piece], path: Path, choice: Choice | None) -> tuple[list[Piece], list[str]]:
    """The container's own pieces, and a note for each thing that was left out."""
    notes = []
    while choice != "keep":
        scene = _Scene(pieces)
        finders = (_by_name, _detached, _sheets, _stands, _scanned_floor)
        found = next((found for finder in finders for found in finder(scene) if not found.faces.all()), None)
        if found is None:
            break
        what = found.what + scene.label(found.faces)
        if not found.certain and choice is None:
            raise HocError(
                f"{path}: it holds {what}, which may not be part of the container. Delete that from the file, "
                "or put `scenery: drop` or `scenery: keep` in the object's object.yaml."
            )
        notes.append(f"left out {what}; `scenery: keep` in object.yaml keeps it")
        pieces = only_faces(pieces, ~found.faces)
    return pieces, notes


class _Scene:
    """A file's faces, and its shells: the sets of faces that hang together by their edges."""

    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces
        self.vertices, self.faces = merged_pieces(pieces)
        self.owners = np.repeat(np.arange(len(pieces)), [len(piece.faces) for piece in pieces])
        self.vectors = area_vectors(self.vertices, self.faces)
        self.areas, self.normals = (
            np.linalg.norm(self.vectors, axis=1),
            normalized(self.vectors / np.abs(self.vectors).max()),
        )
        edges = edge_ids(self.vertices, self.faces)
        ends = edges[:, :2].ravel(), edges[:, 1:].ravel()
        links = coo_array((np.ones(len(ends[0]), bool), ends), shape=(edges.max() + 1,) * 2)
        self.shells = np.unique(connected_components(links, directed=False)[1][edges[:, 0]], return_inverse=True)[1]
        order = np.argsort(self.shells, kind="stable")
        starts, corners = np.flatnonzero(np.diff(self.shells[order], prepend=-1)), self.vertices[self.faces[order]]
        self.lows = np.minimum.reduceat(corners.min(axis=1), starts)
        self.highs = np.maximum.reduceat(corners.max(axis=1), starts)
        self.shell_areas = np.bincount(self.shells, self.areas)
        self.largest = np.argsort(-self.shell_areas, kind="stable")[:_LARGEST]

    def points(self, faces: np.ndarray) -> np.ndarray:
        used = np.zeros(len(self.vertices), bool)
        used[self.faces[faces]] = True
        return self.vertices[used]

    def normal_distribution(self, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (3,) shares of their area that face along three axes, least first, and the (3, 3) axes as columns."""
        return np.linalg.eigh(self.vectors[faces].T @ self.normals[faces] / self.areas[faces].sum())

    def is_flat(self, faces: np.ndarray) -> bool:
        return bool(self.normal_distribution(faces)[0][2] > _PARALLEL)

    def overhang(self, faces: np.ndarray, normal: np.ndarray) -> np.ndarray:
        """(8,) how many times as wide as all the rest they are, in directions square to `normal`."""
        return _widths(self.points(faces), normal) / np.maximum(_widths(self.points(~faces), normal), 1e-30)

    def pieces_of(self, faces: np.ndarray) -> list[Piece]:
        return [self.pieces[index] for index in np.unique(self.owners[faces])]

    def label(self, faces: np.ndarray) -> str:
        others = {name for piece in self.pieces_of(~faces) for name in piece.names}
        names = [name for piece in self.pieces_of(faces) for name in piece.names if name not in others]
        count = np.count_nonzero(faces)
        return f" ({f'{names[0]!a}, ' if names else ''}{count:,} triangle{'s' * (count > 1)})"


def _widths(points: np.ndarray, normal: np.ndarray) -> np.ndarray:
    across = normalized(np.cross(normal, np.eye(3)[np.abs(normal).argmin()]))
    directions = np.outer(across, np.cos(_TURNS)) + np.outer(np.cross(normal, across), np.sin(_TURNS))
    return np.ptp(points @ directions, axis=0)


def _by_name(scene: _Scene) -> Iterator[_Finding]:
    """A name such as "floor" could be a box's own floor, so it counts only for what also sticks out."""
    colliders = np.array([any(map(_COLLIDER.search, piece.names)) for piece in scene.pieces])
    if colliders.any():
        yield _Finding(colliders[scene.owners], "a collision shape", True)
    for index, piece in enumerate(scene.pieces if len(scene.pieces) > 1 else ()):
        words = [{word.lower() for word in _WORD.findall(name)} - _FILLER_WORDS for name in piece.names]
        if not any(found and found <= _SCENERY_WORDS for found in words):
            continue
        faces = scene.owners == index
        growth = np.ptp(scene.vertices, axis=0) > _WIDER * np.ptp(scene.points(~faces), axis=0)
        if {"shadow"} in words and scene.is_flat(faces):
            yield _Finding(faces, "a shadow quad", True)
        elif growth.sum() >= 2 and not scene.is_flat(~faces):
            yield _Finding(faces, "scenery", True)


def _detached(scene: _Scene) -> Iterator[_Finding]:
    solid = (shell for shell in scene.largest if not scene.is_flat(scene.shells == shell))
    near = np.arange(len(scene.lows)) == next(solid, scene.largest[0])
    while True:
        low, high = scene.lows[near].min(axis=0), scene.highs[near].max(axis=0)
        gaps = np.maximum(scene.lows - high, low - scene.highs).max(axis=1)
        if np.array_equal(reached := gaps <= _APART * np.linalg.norm(high - low), near):
            break
        near = reached
    if not near.all():
        faces = ~near[scene.shells]
        slight = scene.shell_areas[~near].sum() < _SPECK * scene.shell_areas[near].sum() or scene.is_flat(faces)
        yield _Finding(faces, "something that lies apart from the rest", slight)


def _sheets(scene: _Scene) -> Iterator[_Finding]:
    """Flat ones that the rest lies to one side of, and bent ones that dwarf it."""
    for shell in scene.largest if len(scene.largest) > 1 else ():
        faces = scene.shells == shell
        shares, axes = scene.normal_distribution(faces)
        one_sided = np.linalg.norm(scene.vectors[faces].sum(axis=0)) > scene.shell_areas[shell] / 2
        if not (shares[2] > _PARALLEL or (one_sided and shares[0] < 1 - _PARALLEL)) or scene.is_flat(~faces):
            continue
        own, rest = scene.points(faces), scene.points(~faces)
        if shares[2] <= _PARALLEL:
            if np.linalg.norm(np.ptp(own, axis=0)) > _FAR_WIDER * np.linalg.norm(np.ptp(rest, axis=0)):
                yield _Finding(faces, "a backdrop", True)
            continue
        heights = (rest - own.mean(axis=0)) @ axes[:, 2]
        overhang, widths = scene.overhang(faces, axes[:, 2]), _widths(own, axes[:, 2])
        if overhang.min() < 2 * _FAR_WIDER and min(-heights.min(), heights.max()) > _SUNK * np.ptp(heights):
            continue
        is_round, clear = widths.max() < _ROUND * widths.min(), [piece.see_through for piece in scene.pieces_of(faces)]
        faded = all(its.alpha_map is not None or (its.alpha < OPAQUE_ALPHA and not is_round) for its in clear)
        if faded and overhang.max() > _WIDER:
            yield _Finding(faces, "a shadow quad", True)
        elif overhang.min() > (_WIDER if is_round else 1 + _SUNK):
            beneath = (np.sign(heights.mean()) * axes[1:, 2]).max() > _PARALLEL  # on top it may be a foil lid
            yield _Finding(faces, "a floor", overhang.min() > _FAR_WIDER or (beneath and not is_round))


def _stands(scene: _Scene) -> Iterator[_Finding]:
    """Shells that are wider than the rest, and wholly beneath it along y or z, the axes that files stand along."""
    for axis in (1, 2):
        order = np.argsort(scene.lows[:, axis], kind="stable")
        tops, bases = np.maximum.accumulate(scene.highs[order, axis])[:-1], scene.lows[order[1:], axis]
        heights, floor = scene.highs[:, axis].max() - bases, scene.lows[:, axis].min()
        for cut in np.flatnonzero(
            (tops - bases < _PLATE * np.minimum(heights, tops - floor + _SUNK * heights)) & (heights > 0)
        )[:_LARGEST]:
            faces, up = np.isin(scene.shells, order[: cut + 1]), np.eye(3)[axis]
            overhang, thickness = scene.overhang(faces, up).min(), tops[cut] - floor
            if overhang < _WIDER or all(map(_is_glass, scene.pieces)):
                continue
            if thickness < _PLATE * _widths(scene.points(faces), up).min() and thickness < heights[cut]:
                yield _Finding(faces, "a stand", overhang > _FAR_WIDER and thickness < heights[cut] / 2)
            elif _has_flat_top(scene, faces, axis):
                # A cap is too low for a container, and a straw too thin.
                bulky = heights[cut] > thickness / 2 and overhang < 1 / _PLATE
                if bulky or _is_a_cup(scene, ~faces, axis):
                    yield _Finding(faces, "a stand", False)


def _is_glass(piece: Piece) -> bool:
    return piece.material.transmission > 0.5 or piece.see_through.alpha < OPAQUE_ALPHA


def _has_flat_top(scene: _Scene, faces: np.ndarray, axis: int) -> bool:
    """Whether a level top reaches past all that is on it. A bottle's shoulder or a cup's rim does not."""
    heights = scene.vertices[scene.faces, axis].min(axis=1)
    own = scene.points(faces)[:, axis]
    top = faces & (heights > own.max() - 0.01 * np.ptp(own)) & (np.abs(scene.normals[:, axis]) > _PARALLEL)
    return bool(scene.areas[top].sum() > np.delete(np.ptp(scene.points(~faces), axis=0), axis).prod())


def _is_a_cup(scene: _Scene, faces: np.ndarray, axis: int) -> bool:
    """Whether it is open at the top, with a base. A cap is not, and neither is a neck or a straw."""
    points = scene.points(faces)
    unit = (scene.vertices - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-30)
    up = np.eye(3)[axis]
    return bool(0.3 < Triangles(unit, scene.faces[faces]).cast((0.5 + up / 2)[None], -up)["t_hit"][0] < 1.01)


def _scanned_floor(scene: _Scene) -> Iterator[_Finding]:
    """A patch of table that was scanned in one piece with the container. An open mesh's area adds up to its normal."""
    total = scene.vectors.sum(axis=0)
    tilted = [normalized(total)] if np.linalg.norm(total) > _GROUND * scene.areas.sum() else []
    for up in (sign * axis for axis in (*tilted, *np.eye(3)) for sign in (1, -1)):
        heights = scene.vertices @ up
        faces = heights[scene.faces].max(axis=1) < heights.min() + _GROUND * np.ptp(heights)
        if (
            faces.any()
            and scene.areas[faces].sum() > _GROUND * scene.areas.sum()
            and scene.overhang(faces, up).min() > _FAR_WIDER
        ):
            base = np.isin(scene.faces, scene.faces[~faces]).all(axis=1)
            yield _Finding(faces & ~base, "a floor that is joined to the rest", False)
