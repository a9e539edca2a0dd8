"""Which faces are glass, which are opaque and which are cut away.

Real-time models say all three with alpha and transmission, often in a map. A map is judged only where it lies on the
surface, since the unused parts of an atlas are usually clear.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from hoc_pipeline.geometry.triangles import edge_ids, face_areas
from hoc_pipeline.objects.pieces import Piece, SeeThrough, as_glass, without_unused_vertices
from hoc_pipeline.objects.texture_mapping import mean_color, texels_at, uv_samples

_OPAQUE, _GLASS, _CUT = range(3)
OPAQUE_ALPHA = 0.9
_PRINTED_OPAQUE_ALPHA = 0.6  # glass keeps no print, so a printed surface has to be clearer to become glass
_PRINT_LEVELS = 20  # the spread of a texture's values above which it is a print, not a tint
_NO_ALPHA = 0.03
_GLASS_TRANSMISSION = 0.5  # below this most light is scattered, and a depth camera sees the surface
_SLIVER = 0.02  # of a piece's surface: the fringes of an atlas's islands, or of a soft edge
_MOST_CUT = 0.5  # of a mesh's surface. A decal has as much again beneath it, so any more is not meant as a cut-out.
_EDGE_STEPS = 200  # an outline is followed to within this part of its piece's extent: about a pixel
_MAX_NEW_FACES = 30_000
_PROBE_STEPS = 12
# (P, 3) shares of a face's corners: a grid that keeps off its edges, where an island of the atlas may end.
_PROBES = np.array([(a, b, _PROBE_STEPS - a - b) for a in range(_PROBE_STEPS + 1) for b in range(_PROBE_STEPS + 1 - a)])
_PROBES = (_PROBES + 0.2) / (_PROBE_STEPS + 0.6)

_Classifier = Callable[[np.ndarray], np.ndarray]  # (..., 2) uv to what the surface is there


def split_by_opacity(pieces: list[Piece]) -> tuple[list[Piece], list[str]]:
    """Pieces that are each all glass or all opaque, less their cut-outs, and notes on what was overruled."""
    samples = [uv_samples(piece) for piece in pieces]
    areas = [face_areas(piece.vertices, piece.faces).sum() for piece in pieces]
    cut = [np.mean(_classifier(piece, uv, True)(uv) == _CUT) for piece, uv in zip(pieces, samples, strict=True)]
    may_cut = np.average(cut, weights=areas) <= _MOST_CUT
    found, alpha_ignored = [], not may_cut
    for piece, uv in zip(pieces, samples, strict=True):
        kinds_at = _classifier(piece, uv, bool(may_cut))
        kinds = kinds_at(uv)
        for kind, part in _split_by_kind(piece, kinds_at, np.bincount(kinds, minlength=3) / len(kinds)).items():
            alpha, transmission = (
                float(np.median(values)) for values in _alpha_and_transmission(piece, uv[kinds == kind])
            )
            material = replace(piece.material, transmission=0.0) if piece.material.transmission else piece.material
            if kind == _OPAQUE:
                alpha_ignored |= alpha < OPAQUE_ALPHA and piece.see_through.cutoff is None
            elif transmission >= _GLASS_TRANSMISSION:
                material = replace(material, transmission=transmission)
            else:
                # A ray is tinted at four surfaces on its way through a hollow glass.
                tint = mean_color(material, uv[kinds == kind])
                red, green, blue = ((1 - alpha + alpha * channel) ** 0.25 for channel in tint)
                material = replace(as_glass(material), color=(red, green, blue))
            if kind != _CUT:
                found.append(replace(part, material=material, see_through=SeeThrough()))
    note = (
        "its alpha is not that of glass, so it is drawn opaque; set `transparent: true` in object.yaml if it is glass"
    )
    return found, [note] if alpha_ignored else []


def _alpha_and_transmission(piece: Piece, uv: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Alpha and transmission at (..., 2) places."""
    clear = piece.see_through
    alpha, transmission = (
        factor * (np.ones(uv.shape[:-1]) if picture is None else texels_at(picture, uv) / 255)
        for factor, picture in ((clear.alpha, clear.alpha_map), (piece.material.transmission, clear.transmission_map))
    )
    return alpha, transmission


def _classifier(piece: Piece, samples: np.ndarray, may_cut: bool) -> _Classifier:
    clear, texture = piece.see_through, piece.material.texture
    printed = texture is not None and texels_at(texture, samples).std(axis=0).max() > _PRINT_LEVELS
    opaque_from, cutoff = _PRINTED_OPAQUE_ALPHA if printed else OPAQUE_ALPHA, clear.cutoff
    if cutoff is None and (printed or clear.alpha_map is not None):
        alphas = _alpha_and_transmission(piece, samples)[0]
        # Where most of what is not opaque has no alpha at all, the rest is the soft edge of a cut-out.
        cutoff = 0.5 if np.mean(alphas < _NO_ALPHA) > np.mean(alphas < opaque_from) / 2 else None

    def kinds_at(uv: np.ndarray) -> np.ndarray:
        alpha, transmission = _alpha_and_transmission(piece, uv)
        kinds = np.where(transmission >= _GLASS_TRANSMISSION, _GLASS, _OPAQUE)
        if cutoff is None:
            return np.where(alpha < opaque_from, _GLASS, kinds)
        return np.where((alpha < cutoff) & may_cut, _CUT, kinds)

    return kinds_at


def _split_by_kind(piece: Piece, kinds_at: _Classifier, shares: np.ndarray) -> dict[int, Piece]:
    main = int(shares.argmax())
    if piece.uv is None or np.count_nonzero(shares > _SLIVER) == 1:
        return {main: piece}
    piece = _subdivided_along_borders(piece, kinds_at)
    assert piece.uv is not None
    kinds = kinds_at(piece.uv[piece.faces].mean(axis=1))
    kinds[shares[kinds] <= _SLIVER] = main
    return {
        int(kind): without_unused_vertices(replace(piece, faces=piece.faces[kinds == kind]))
        for kind in np.unique(kinds)
    }


def _subdivided_along_borders(piece: Piece, kinds_at: _Classifier) -> Piece:
    """The same surface, with small faces along the outlines between kinds. Neighbours split too, so no crack opens."""
    fields = {name: getattr(piece, name) for name in ("vertices", "uv", "normals", "colors")}
    fields = {name: values for name, values in fields.items() if values is not None}
    corners = np.hstack(list(fields.values()))[piece.faces]  # (F, 3, K): x, y, z, u, v and the rest
    shortest = np.ptp(piece.vertices, axis=0).max() / _EDGE_STEPS
    while len(corners) < len(piece.faces) + _MAX_NEW_FACES:
        lengths = np.linalg.norm(corners[..., :3] - np.roll(corners[..., :3], -1, axis=1), axis=2)
        long = np.flatnonzero(lengths.max(axis=1) > shortest)[:_MAX_NEW_FACES]
        to_split = long[np.ptp(kinds_at(_PROBES @ corners[long, :, 3:5]), axis=1) > 0]
        if not len(to_split):
            break
        # Each face starts at its longest edge. Halving that one before any other keeps faces from turning to slivers.
        corners = _rolled(corners, lengths.argmax(axis=1))
        edges = edge_ids(corners[..., :3].reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3))
        marked = np.zeros(edges.max() + 1, bool)
        while len(to_split):
            marked[edges[to_split, 0]] = True
            to_split = np.flatnonzero(marked[edges].any(axis=1) & ~marked[edges[:, 0]])
        corners = _bisected(corners, marked[edges])
    rows, faces = np.unique(corners.reshape(-1, corners.shape[2]), axis=0, return_inverse=True)
    columns = np.split(rows, np.cumsum([values.shape[1] for values in fields.values()])[:-1], axis=1)
    arrays: dict[str, Any] = dict(zip(fields, columns, strict=True))
    return replace(piece, faces=faces.reshape(-1, 3), **arrays)


def _rolled(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    """(F, 3, ...) values, each face's starting at its corner `first`."""
    return values[np.arange(len(values))[:, None], (first[:, None] + np.arange(3)) % 3]


def _bisected(corners: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """The (F, 3, K) faces with a new corner in the middle of each edge that the (F, 3) `marks` name."""
    split = marks.any(axis=1)
    if not split.any():
        return corners
    first = marks[split].argmax(axis=1)
    (a, b, c), marks = _rolled(corners[split], first).swapaxes(0, 1), _rolled(marks[split], first)
    halves = np.concatenate([np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)])
    left = np.concatenate([marks & (False, False, True), marks & (False, True, False)])
    return np.concatenate([corners[~split], _bisected(halves, left)])
