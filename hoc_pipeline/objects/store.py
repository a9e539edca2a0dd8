"""How a container is stored: object.json, meshes.safetensors and its textures as PNG."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.objects.container import Container
from hoc_pipeline.objects.solids import solid_of
from hoc_pipeline.objects.water import Water
from hoc_pipeline.pictures.images import read_image, write_image
from hoc_pipeline.storage.files import read_json, require_format, write_json

FORMAT_VERSION = 1
_PLAIN_FIELDS = ("name", "category", "kind", "symmetry_deg", "transparent", "generated", "filling")
_PART_GROUPS = ("parts", "dry_filling")
_ARRAYS = ("vertices", "faces", "normals", "uv", "colors")
_TEXTURES = ("texture", "roughness_metallic_texture", "normal_texture")
_NUMBERS = ("roughness", "metallic", "transmission", "ior")


def save_container(container: Container, folder: Path) -> None:
    about: dict[str, Any] = {"format": FORMAT_VERSION} | {name: getattr(container, name) for name in _PLAIN_FIELDS}
    about["size"], about["notes"] = container.size.tolist(), list(container.notes)
    about["source_to_canonical"] = container.source_to_canonical.tolist()
    # A user's mesh whose shape says it is stored as the first release stored it, so that its frames stay current.
    if container.generated or container.solid != solid_of(container.parts, container.size, container.symmetry_deg):
        about["solid"] = container.solid
    arrays: dict[str, np.ndarray] = {}
    for group in _PART_GROUPS:
        parts = enumerate(getattr(container, group))
        about[group] = [_save_part(part, f"{group}_{index}", folder, arrays) for index, part in parts]
    about["water"] = None
    if container.water is not None:
        about["water"] = {"axis_x_m": container.water.axis_x_m, "level_z_m": container.water.level_z_m}
        arrays["water_profile"] = np.ascontiguousarray(container.water.profile)
    (folder / "meshes.safetensors").write_bytes(safetensors.numpy.save(arrays))
    write_json(folder / "object.json", about)


def load_container(folder: Path) -> Container:
    about = read_json(folder / "object.json")
    require_format(folder, about["format"], FORMAT_VERSION)
    arrays = safetensors.numpy.load((folder / "meshes.safetensors").read_bytes())
    parts, dry_filling = (
        tuple(_load_part(entry, f"{group}_{index}", folder, arrays) for index, entry in enumerate(about[group]))
        for group in _PART_GROUPS
    )
    size = np.array(about["size"])
    return Container(
        **{name: about[name] for name in _PLAIN_FIELDS},
        parts=parts,
        size=size,
        source_to_canonical=np.array(about["source_to_canonical"]),
        notes=tuple(about["notes"]),
        dry_filling=dry_filling,
        water=None if about["water"] is None else Water(arrays["water_profile"], **about["water"]),
        solid=about.get("solid") or solid_of(parts, size, about["symmetry_deg"]),
    )


def _save_part(part: Part, key: str, folder: Path, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """Writes the part's textures, adds its arrays to `arrays`, and returns its material's entry in object.json."""
    for name in _ARRAYS:
        if (values := getattr(part, name)) is not None:
            arrays[f"{key}_{name}"] = np.ascontiguousarray(values)
    entry: dict[str, Any] = {name: float(getattr(part.material, name)) for name in _NUMBERS}
    entry["color"] = [float(channel) for channel in part.material.color]
    for name in _TEXTURES:
        if (image := getattr(part.material, name)) is not None:
            entry[name] = f"{key}_{name}.png"
            write_image(folder / entry[name], image)
    return entry


def _load_part(entry: dict[str, Any], key: str, folder: Path, arrays: dict[str, np.ndarray]) -> Part:
    fields: dict[str, Any] = entry | {name: read_image(folder / entry[name]) for name in _TEXTURES if name in entry}
    fields["color"] = tuple(entry["color"])
    material = Material(**fields)
    return Part(material=material, **{name: arrays[f"{key}_{name}"] for name in _ARRAYS if f"{key}_{name}" in arrays})
