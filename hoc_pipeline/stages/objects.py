"""A container's mesh."""

from collections.abc import Collection
from pathlib import Path

from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import stored_preview
from hoc_pipeline.graph.stage import OBJECT, Found, Source, Stage, Summary
from hoc_pipeline.objects.discovery import ObjectFiles


def labelled(inventory: Inventory, paths: Collection[Path]) -> dict[str, Path]:
    """By their place under inputs/objects, which holds the category and is the same wherever the workspace is."""
    folder = inventory.workspace.inputs / "objects"
    return {(path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name): path for path in paths}


def _find_mesh(inventory: Inventory, name: str) -> Found:
    """A generated container has only its category, which its name holds."""
    if (mesh := inventory.meshes.get(name)) is None:
        return Found(inventory.categories[name])
    return Found(mesh, labelled(inventory, mesh.files), problems=mesh.problems)


MESHES = Source(
    "meshes", "Your containers, under inputs/objects/, with their textures and settings.", _find_mesh, version=2
)


def make_object(job: Job) -> Summary:
    from hoc_pipeline.objects.generate import generate_container
    from hoc_pipeline.objects.intake import read_container
    from hoc_pipeline.objects.preview import preview_container
    from hoc_pipeline.objects.store import save_container
    from hoc_pipeline.rendering.mesh_import import convert_with_blender

    if isinstance(found := job.read(MESHES), ObjectFiles):
        container = read_container(found, job.params.seed, convert_with_blender)
    else:
        container = generate_container(job.name, found, job.params.seed)
    save_container(container, job.out)
    job.write_preview(preview_container(container))
    return {
        "category": container.category,
        "generated": container.generated,
        "transparent": container.transparent,
        "notes": list(container.notes),
    }


objects = Stage(
    name="objects",
    asset="objects",
    description="Your meshes and the generated containers, upright and in metres.",
    group="containers",
    target="dataset",
    per=OBJECT,
    reads=[MESHES],
    params=["seed"],
    make=make_object,
    preview=stored_preview("objects", "Each container as it was stood up and scaled.", columns=6),
    version=2,
    valid_since=1,
    on_workers=True,
    seconds=0.5,
)
