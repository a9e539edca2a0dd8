"""An object's mesh and its grasps."""

from hoc_pipeline.hands.grasp_set import fit_grasps
from hoc_pipeline.hands.preview import preview_grasps
from hoc_pipeline.hands.store import save_grasps
from hoc_pipeline.objects.discovery import ObjectFiles
from hoc_pipeline.objects.generate import generate_container
from hoc_pipeline.objects.intake import read_container, read_grasp_mesh
from hoc_pipeline.objects.preview import preview_container
from hoc_pipeline.objects.store import load_container, save_container
from hoc_pipeline.rendering.mesh_import import convert_with_blender
from hoc_pipeline.stages.job import Job, Summary


def make_object(job: Job) -> Summary:
    subject = job.unit.subject
    if isinstance(subject, ObjectFiles):
        container = read_container(subject, job.params.seed, convert_with_blender)
    else:
        container = generate_container(job.unit.name, subject, job.params.seed)
    save_container(container, job.out)
    job.write_preview(preview_container(container))
    return {
        "category": container.category,
        "generated": container.generated,
        "transparent": container.transparent,
        "notes": list(container.notes),
    }


def make_grasps(job: Job) -> Summary:
    container = load_container(job.workspace.path("objects", job.unit.name))
    meshes = {name: read_grasp_mesh(path, container, convert_with_blender) for name, path in job.unit.subject.items()}
    grasp_set = fit_grasps(container, job.params.seed, meshes)
    save_grasps(grasp_set, job.out)
    job.write_preview(preview_grasps(container, grasp_set))
    return {
        "grasps": sorted(grasp_set.grasps),
        "notes": [f"no {name} grasp, so no such frames: {reason}" for name, reason in grasp_set.failed.items()],
    }
