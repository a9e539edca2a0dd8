"""Blender as a converter from any mesh file that it imports to a plain GLB.

It runs in a process of its own, which leaves the caller's scene alone and turns an importer's crash into a message.
"""

import subprocess
import sys
from pathlib import Path

from hoc_pipeline.core.errors import HocError

_TIME_LIMIT_S = 300
_PROBLEM = "hoc-problem: "


def convert_with_blender(path: Path, glb_path: Path) -> None:
    """Writes the surfaces that Blender would render, with modifiers and poses applied.

    glTF and OBJ keep their own axes. Other formats come out as Blender shows them: z up, in metres if they have units.
    """
    # -P keeps the working folder, which is the user's, off the import path.
    command = [sys.executable, "-P", "-m", __name__, str(path.absolute()), str(glb_path.absolute())]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_TIME_LIMIT_S)
    except subprocess.TimeoutExpired:
        raise HocError(f"{path}: Blender took over {_TIME_LIMIT_S} s to import it. Simplify it.") from None
    problems = [line.removeprefix(_PROBLEM) for line in done.stderr.splitlines() if line.startswith(_PROBLEM)]
    if problems:
        raise HocError("\n".join(f"{path}: {problem}" for problem in problems))
    if not glb_path.is_file():
        cause = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
        raise HocError(f"{path}: Blender could not import it ({cause}). Export it again, as GLB if you can.")


def _import(path: Path) -> None:
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    match path.suffix.lower():
        case ".blend":
            bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
        case ".gltf" | ".glb":
            bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
        case ".obj":
            bpy.ops.wm.obj_import(filepath=str(path), forward_axis="Y", up_axis="Z")
        case ".fbx":
            bpy.ops.import_scene.fbx(filepath=str(path))
        case ".dae":
            bpy.ops.wm.collada_import(filepath=str(path))
        case ".abc":
            bpy.ops.wm.alembic_import(filepath=str(path), as_background_job=False)
        case _:
            bpy.ops.wm.usd_import(filepath=str(path))


def _bake() -> None:
    """Replaces the scene's objects with plain meshes of what they look like now."""
    import bpy

    graph, baked = bpy.context.evaluated_depsgraph_get(), []
    for instance in graph.object_instances:
        source = instance.object
        owner = (instance.parent if instance.is_instance else source).original
        hidden = owner.hide_render or all(collection.hide_render for collection in owner.users_collection)
        if source.type == "MESH" and not hidden and owner.visible_camera and not owner.is_shadow_catcher:
            mesh = bpy.data.meshes.new_from_object(source, preserve_all_data_layers=True, depsgraph=graph)
            mesh.name = owner.name
            materials = [slot.material.original if slot.material else None for slot in source.material_slots]
            baked.append((mesh, materials, instance.matrix_world.copy()))
    bpy.data.batch_remove(list(bpy.data.objects))
    for index, (mesh, materials, matrix) in enumerate(baked):
        mesh.transform(matrix)
        if matrix.is_negative:
            mesh.flip_normals()
        for slot, material in enumerate(materials):
            mesh.materials[slot] = material
        bpy.context.scene.collection.objects.link(bpy.data.objects.new(f"{index:06d}", mesh))


def _missing_textures(folder: Path) -> list[str]:
    """The pictures that the scene's materials use and that are not in the file, at their path or under `folder`."""
    import bpy

    bpy.ops.file.find_missing_files(directory=str(folder))
    materials = {slot.material for item in bpy.context.scene.objects for slot in item.material_slots}
    nodes = [node for material in materials if material and material.node_tree for node in material.node_tree.nodes]
    images = {node.image for node in nodes if node.type == "TEX_IMAGE" and any(out.is_linked for out in node.outputs)}
    return sorted(bpy.path.basename(image.filepath) for image in images if image and not image.size[0])


def _missing_layers(path: Path) -> list[str]:
    """The other models that this one takes parts from and that are not there. Blender would carry on without them."""
    import bpy

    if path.suffix.lower().startswith(".usd"):
        bpy.utils.expose_bundled_modules()
        from pxr import UsdUtils

        unresolved = UsdUtils.ComputeAllDependencies(str(path))[2]
        return sorted(Path(name).name for name in unresolved if Path(name).suffix.lower().startswith(".usd"))
    return sorted(bpy.path.basename(library.filepath) for library in bpy.data.libraries if library.is_missing)


def _mark_procedural_materials() -> None:
    """The exporter carries only pictures. The mark reaches the reader among the material's extras."""
    import bpy

    def is_procedural(tree: "bpy.types.NodeTree") -> bool:
        linked = [node for node in tree.nodes if any(output.is_linked for output in node.outputs)]
        return any(
            node.type.startswith("TEX_") and node.type not in ("TEX_IMAGE", "TEX_COORD") for node in linked
        ) or any(is_procedural(node.node_tree) for node in linked if node.type == "GROUP" and node.node_tree)

    for material in bpy.data.materials:
        if material.node_tree and is_procedural(material.node_tree):
            material["hoc_lost"] = ["its procedural textures (bake them to pictures)"]


def _main(path: Path, glb_path: Path) -> None:
    import bpy

    _import(path)
    missing = _missing_layers(path)
    _bake()
    _mark_procedural_materials()
    if missing := missing + _missing_textures(path.parent):
        sys.exit(
            "\n".join(f"{_PROBLEM}it needs {name}, which is missing. Put that file beside it." for name in missing)
        )
    bpy.ops.export_scene.gltf(
        filepath=str(glb_path),
        export_yup=path.suffix.lower() in (".gltf", ".glb"),  # undoes the importer's turn
        use_active_scene=True,
        export_animations=False,
        export_extras=True,
        export_vertex_color="MATERIAL" if path.suffix.lower() == ".blend" else "ACTIVE",
    )


if __name__ == "__main__":
    _main(*map(Path, sys.argv[1:]))
