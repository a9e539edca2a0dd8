"""A background's support surface."""

from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import stored_preview
from hoc_pipeline.graph.stage import BACKGROUND, Stage, Summary
from hoc_pipeline.stages.backgrounds import backgrounds

_LEGEND = (
    "Green: free for containers. Blue: the rest of the surface. Red: things that training and scoring pass over. "
    "The yellow post is 10 cm tall, along the surface's normal."
)


def make_surface(job: Job) -> Summary:
    from hoc_pipeline.backgrounds.background import load_background
    from hoc_pipeline.backgrounds.preview import preview_surface
    from hoc_pipeline.backgrounds.surface import save_surface
    from hoc_pipeline.backgrounds.surface_search import find_surface

    background = load_background(job.path(backgrounds))
    surface = find_surface(background)
    save_surface(surface, job.out)
    job.write_preview(preview_surface(background, surface))
    return {
        "camera_height_m": round(float(surface.camera_height_m), 3),
        "normal": surface.normal.round(4).tolist(),
        "share_free": round(float(surface.free_mask.mean()), 3),
        "share_ignored": round(float(surface.ignore_mask.mean()), 3),
        "from_user_mask": background.surface_mask is not None,
    }


surfaces = Stage(
    name="surfaces",
    asset="plane_normals",
    description="The surface that containers stand on: one plane, its free area and the things to ignore.",
    group="scenes",
    target="dataset",
    per=BACKGROUND,
    needs=[backgrounds],
    make=make_surface,
    preview=stored_preview("surfaces", _LEGEND),
    version=2,
    valid_since=1,
    on_workers=True,
)
