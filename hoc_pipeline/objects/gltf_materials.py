"""A glTF material as one of ours, and the parts of it that ours has no place for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.objects.pieces import PLAIN, SeeThrough
from hoc_pipeline.objects.texture_mapping import Wrap, Wraps, is_black
from hoc_pipeline.pictures.images import to_bytes

Json = dict[str, Any]
Picture = Callable[[Json], tuple[np.ndarray, np.ndarray | None]]  # a reference to a texture, to its colours and alpha

_WRAPS: dict[int, Wrap] = {33071: "clamp", 33648: "mirror"}
_IDENTITY_TRANSFORM = {"offset": [0, 0], "rotation": 0, "scale": [1, 1]}
# By extension: the factor that turns it on, and what to call it.
_FINISHES = {
    "KHR_materials_clearcoat": ("clearcoatFactor", "its clear coat"),
    "KHR_materials_sheen": ("sheenColorFactor", "its sheen"),
    "KHR_materials_iridescence": ("iridescenceFactor", "its iridescence"),
    "KHR_materials_anisotropy": ("anisotropyStrength", "its brushed finish"),
    "KHR_materials_diffuse_transmission": ("diffuseTransmissionFactor", "its translucency"),
    "KHR_materials_volume": ("attenuationDistance", "the tint inside its glass"),
    "KHR_materials_pbrSpecularGlossiness": ("specularGlossinessTexture", "its gloss map"),
}
_MAP_NAMES = {
    "roughness_metallic_texture": "roughness map",
    "normal_texture": "normal map",
    "transmission_map": "transmission map",
}


@dataclass(frozen=True, eq=False)
class GltfMaterial:
    material: Material
    see_through: SeeThrough = field(default_factory=SeeThrough)
    uv_transform: Json = field(default_factory=dict)  # which uv its pictures lie on, and how those are moved
    wraps: Wraps = field(default_factory=dict)
    lost: tuple[str, ...] = ()


NO_MATERIAL = GltfMaterial(PLAIN)


def read_material(entry: Json, document: Json, picture: Picture) -> GltfMaterial:
    extensions, (pbr, lost) = entry.get("extensions", {}), _metallic_roughness(entry, picture)
    glass = extensions.get("KHR_materials_transmission", {})
    references = {
        "texture": pbr.get("baseColorTexture"),
        "transmission_map": glass.get("transmissionTexture"),
        "roughness_metallic_texture": pbr.get("metallicRoughnessTexture"),
        "normal_texture": entry.get("normalTexture"),
    }
    used = {name: reference for name, reference in references.items() if reference}
    # A piece has one set of uv, so the first picture decides it.
    uv_transform = _texture_transform(next(iter(used.values()), {}))
    on_other_uv = [name for name, reference in used.items() if _texture_transform(reference) != uv_transform]
    lost += [f"its {_MAP_NAMES[name]} (which lies on other UVs)" for name in on_other_uv]
    lost += [finish for name, (key, finish) in _FINISHES.items() if np.any(extensions.get(name, {}).get(key, 0))]
    lost += entry["extras"].get("hoc_lost", []) if isinstance(entry.get("extras"), dict) else []
    pictures = {name: picture(reference)[0] for name, reference in used.items() if name not in on_other_uv}

    red, green, blue, alpha = map(float, pbr.get("baseColorFactor", (1, 1, 1, 1)))
    transmission = float(glass.get("transmissionFactor", 0))
    if "transmission_map" in on_other_uv:
        transmission *= float(picture(used["transmission_map"])[0][..., 0].mean()) / 255
    material = Material(
        (red, green, blue),
        pictures.get("texture"),
        float(pbr.get("roughnessFactor", 1)),
        # An unlit material's metalness was never meant to be seen.
        float(0 if "KHR_materials_unlit" in extensions else pbr.get("metallicFactor", 1)),
        pictures.get("roughness_metallic_texture"),
        _with_normal_scale(pictures.get("normal_texture"), used.get("normal_texture", {}).get("scale", 1)),
        transmission,
        float(extensions.get("KHR_materials_ior", {}).get("ior", 1.5)),
    )
    blended = entry.get("alphaMode") in ("BLEND", "MASK")
    see_through = SeeThrough(
        alpha if blended else 1.0,
        picture(used["texture"])[1] if blended and "texture" in used else None,
        float(entry.get("alphaCutoff", 0.5)) if entry.get("alphaMode") == "MASK" else None,
        pictures["transmission_map"][..., 0] if "transmission_map" in pictures else None,
    )
    wraps = {name: _wraps(reference, document) for name, reference in used.items()}
    wraps |= {"alpha_map": wraps["texture"]} if "texture" in wraps else {}
    return GltfMaterial(material, see_through, uv_transform, wraps, tuple(lost))


def _metallic_roughness(entry: Json, picture: Picture) -> tuple[Json, list[str]]:
    """The material's colours in glTF's usual terms, however it gives them, and what that loses."""
    pbr = entry.get("pbrMetallicRoughness", {})
    if older := entry.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        pbr = {
            "baseColorFactor": older.get("diffuseFactor", (1, 1, 1, 1)),
            "baseColorTexture": older.get("diffuseTexture"),
            "roughnessFactor": 1 - older.get("glossinessFactor", 1),
            "metallicFactor": 0,
        }
    glow, glow_map = entry.get("emissiveFactor", (0, 0, 0)), entry.get("emissiveTexture")
    base, base_map = pbr.get("baseColorFactor", (1, 1, 1, 1)), pbr.get("baseColorTexture")
    if not any(glow):
        return pbr, []
    if is_black(base[:3], picture(base_map)[0] if base_map else None):
        # Scans are often published so, to keep a viewer's lights off them.
        return pbr | {"baseColorFactor": (*glow, base[3]), "baseColorTexture": glow_map, "metallicFactor": 0}, []
    return pbr, ["its glow"]


def _texture_transform(reference: Json) -> Json:
    moved = reference.get("extensions", {}).get("KHR_texture_transform", {})
    usual = _IDENTITY_TRANSFORM | {"texCoord": reference.get("texCoord", 0)}
    return {key: moved.get(key, value) for key, value in usual.items()}


def _wraps(reference: Json, document: Json) -> tuple[Wrap, Wrap]:
    texture = document["textures"][reference["index"]]
    sampler = document["samplers"][texture["sampler"]] if "sampler" in texture else {}
    return _WRAPS.get(sampler.get("wrapS", 0), "repeat"), _WRAPS.get(sampler.get("wrapT", 0), "repeat")


def _with_normal_scale(normal_map: np.ndarray | None, scale: float) -> np.ndarray | None:
    if normal_map is None or scale == 1:
        return normal_map
    return to_bytes(normalized((normal_map / 127.5 - 1) * (scale, scale, 1)) / 2 + 0.5)
