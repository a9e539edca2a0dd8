"""A container's grasps."""

from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import stored_preview
from hoc_pipeline.graph.stage import OBJECT, Found, Source, Stage, Summary
from hoc_pipeline.stages.objects import labelled, objects


def _find_grasps(inventory: Inventory, name: str) -> Found:
    mesh = inventory.meshes.get(name)
    return Found({}) if mesh is None else Found(mesh.grasps, labelled(inventory, mesh.grasp_files))


GRASP_MESHES = Source("grasp_meshes", "Your own posed hands, in an object's grasps/ folder.", _find_grasps)


def make_grasps(job: Job) -> Summary:
    from hoc_pipeline.hands.grasp_set import fit_grasps
    from hoc_pipeline.hands.preview import preview_grasps
    from hoc_pipeline.hands.store import save_grasps
    from hoc_pipeline.objects.intake import read_grasp_mesh
    from hoc_pipeline.objects.store import load_container
    from hoc_pipeline.rendering.mesh_import import convert_with_blender

    container = load_container(job.path(objects))
    own = {
        name: read_grasp_mesh(path, container, convert_with_blender) for name, path in job.read(GRASP_MESHES).items()
    }
    grasp_set = fit_grasps(container, job.params.seed, own)
    save_grasps(grasp_set, job.out)
    job.write_preview(preview_grasps(container, grasp_set))
    return {
        "grasps": sorted(grasp_set.grasps),
        "notes": [f"no {name} grasp, so no such frames: {reason}" for name, reason in grasp_set.failed.items()],
    }


grasps = Stage(
    name="grasps",
    asset="grasp_sets",
    description="Six grasps per object: top, bottom and natural, for each hand.",
    group="containers",
    target="dataset",
    per=OBJECT,
    needs=[objects],
    reads=[GRASP_MESHES],
    params=["seed"],
    make=make_grasps,
    preview=stored_preview("grasps", "Each row is one object: left hand, then right; bottom, natural, top.", columns=1),
    version=2,
    valid_since=1,
    on_workers=True,
    seconds=1,
)
