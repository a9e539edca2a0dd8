"""An OBJ's materials as ours, and the parts of them that ours have no place for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.objects.pieces import Piece, SeeThrough, decode_texture
from hoc_pipeline.objects.references import (
    MTL_MAPS,
    find_referenced,
    parse_mtl,
    read_bytes,
    require_referenced,
    split_map_statement,
)
from hoc_pipeline.objects.texture_mapping import Wrap, is_black, with_wraps_baked

_REQUIRED_MAPS = ("map_kd", "norm")  # the others are often named and not shipped
_NOT_DRAWN = {
    "map_ks": "its specular map",
    "map_ns": "its gloss map",
    "disp": "its displacement map",
    "decal": "its decal map",
    "refl": "its reflection map",
    "map_refl": "its reflection map",
}
_FLAT_NORMAL = (128, 128, 255)
_NORMAL_SPREAD = 48  # how far the mean of a normal map is from flat; a height map is grey, and further


class Materials:
    """All that an OBJ's libraries define."""

    def __init__(self, libraries: Sequence[Path], home: Path | None) -> None:
        self._entries = {
            name: _Entry(statements, library, home)
            for library in libraries
            for name, statements in parse_mtl(library).items()
        }

    def may_need_uv(self, name: str | None) -> bool:
        """A mesh with no material may yet be given a picture that lies beside it."""
        entry = self._entry(name)
        return entry is None or not entry.statements.keys().isdisjoint(MTL_MAPS)

    def applied_to(self, piece: Piece, name: str | None) -> Piece:
        piece = replace(piece, names=(name,) if name else ())
        if entry := self._entry(name):
            return entry.applied_to(piece)
        if name and self._entries:
            return replace(piece, lost=(f"its material {name!a} (which no MTL file defines)",))
        return piece

    def _entry(self, name: str | None) -> "_Entry | None":
        if name is None:  # some exporters leave out `usemtl`
            return next(iter(self._entries.values())) if len(self._entries) == 1 else None
        any_case = (entry for defined, entry in self._entries.items() if defined.casefold() == name.casefold())
        return self._entries.get(name) or next(any_case, None)


@dataclass(frozen=True)
class _Map:
    rgb: np.ndarray
    alpha: np.ndarray | None
    options: dict[str, str]


@dataclass(frozen=True)
class _Entry:
    statements: dict[str, str]
    library: Path
    home: Path | None

    def applied_to(self, piece: Piece) -> Piece:
        maps, lost = self._maps()
        # As in Blender, a texture replaces the colour, and the specular exponent stands for roughness.
        base = maps.get("map_kd") or maps.get("map_ka")
        color = np.ones(3) if base else self._value("kd", "0.8", 3)
        if "map_ke" in maps or self._value("ke", "0", 3).any():
            if is_black(color.tolist(), base.rgb if base else None):
                base, color = maps.get("map_ke"), np.ones(3) if "map_ke" in maps else self._value("ke", "0", 3)
            else:
                lost.append("its glow")
        bump = maps.get("norm") or maps.get("map_bump") or maps.get("bump")
        if bump and "norm" not in maps and np.abs(bump.rgb.mean(axis=(0, 1)) - _FLAT_NORMAL).max() > _NORMAL_SPREAD:
            bump, lost = None, [*lost, "its height map"]
        gloss = np.sqrt(np.clip(self._value("ns", "250")[0] / 1000, 0, 1))
        roughness = self._value("pr", "")[0] if "pr" in self.statements else 1 - gloss
        red, green, blue = np.clip(color, 0, 1).tolist()
        material = Material(
            (red, green, blue),
            base.rgb if base else None,
            1.0 if "map_pr" in maps else float(roughness),
            1.0 if "map_pm" in maps else float(self._value("pm", "0")[0]),
            _roughness_metallic(maps.get("map_pr"), maps.get("map_pm")),
            bump.rgb if bump else None,
        )
        alpha = self._value("d", "")[0] if "d" in self.statements else 1 - self._value("tr", "0")[0]
        # No one models an invisible container: an alpha of 0 is an exporter that has the key's sense reversed.
        see_through = SeeThrough(float(alpha) or 1.0, _alpha_map(maps.get("map_d"), base))

        options = next((found.options for found in (base, *maps.values()) if found), {})
        uv = piece.uv
        if uv is not None and maps:
            uv = uv * self._numbers(options.get("s", "1"), 2) + self._numbers(options.get("o", "0"), 2)
        wrap: Wrap = "clamp" if options.get("clamp", "off").lower() == "on" else "repeat"
        wraps = dict.fromkeys(("texture", "roughness_metallic_texture", "normal_texture", "alpha_map"), (wrap, wrap))
        return with_wraps_baked(
            replace(piece, material=material, uv=uv, see_through=see_through, lost=tuple(lost)), wraps
        )

    def _maps(self) -> tuple[dict[str, _Map], list[str]]:
        """The pictures by their statements, and what is named but not drawn."""
        maps, lost = {}, [what for key, what in _NOT_DRAWN.items() if key in self.statements]
        for key in (key for key in MTL_MAPS if key in self.statements):
            if key == "map_ka" and "map_kd" in self.statements:
                continue
            name, options = split_map_statement(self.statements[key])
            find = require_referenced if key in _REQUIRED_MAPS else find_referenced
            if path := find(name, self.library, self.home):
                try:
                    maps[key] = _Map(*decode_texture(read_bytes(path), path), options)
                except HocError:
                    if key in _REQUIRED_MAPS:
                        raise
            if key not in maps:
                lost.append(f"the picture {name!a} (which is missing or unreadable)")
        return maps, lost

    def _value(self, key: str, default: str, count: int = 1) -> np.ndarray:
        return self._numbers(self.statements.get(key, default), count)

    def _numbers(self, text: str, count: int) -> np.ndarray:
        try:
            return np.resize(np.asarray_chkfinite(text.partition("#")[0].split(), float), count)
        except ValueError:
            raise HocError(f"{self.library}: {text!r} is not a list of numbers. Mend that line.") from None


def _alpha_map(opacity: _Map | None, base: _Map | None) -> np.ndarray | None:
    """Exporters name the colour texture again whether it has an alpha or not. Its brightness is no opacity."""
    if opacity is None:
        return None
    if opacity.alpha is not None and opacity.alpha.min() < 255:
        return opacity.alpha
    return None if base and np.array_equal(opacity.rgb, base.rgb) else opacity.rgb[..., 1]


def _roughness_metallic(roughness: _Map | None, metallic: _Map | None) -> np.ndarray | None:
    if (first := roughness or metallic) is None:
        return None
    packed = np.full_like(first.rgb, 255)
    for channel, found in ((1, roughness), (2, metallic)):
        if found:
            packed[..., channel] = cv2.resize(found.rgb[..., channel], packed.shape[1::-1])
    return packed
