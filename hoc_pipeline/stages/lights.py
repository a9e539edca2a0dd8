"""A background's light rig."""

from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import stored_preview
from hoc_pipeline.graph.stage import BACKGROUND, Found, Source, Stage, Summary
from hoc_pipeline.stages.backgrounds import backgrounds
from hoc_pipeline.stages.surfaces import surfaces


def _find_lights(inventory: Inventory, name: str) -> Found:
    path = inventory.photos[name].lights if name in inventory.photos else None
    return Found(path, {"lights.yaml": path} if path else {})


LIGHTS_FILES = Source("lights_files", "The lights.yaml beside a photo, where you wrote one.", _find_lights)


def make_lights(job: Job) -> Summary:
    from hoc_pipeline.backgrounds.background import load_background
    from hoc_pipeline.backgrounds.light_preview import preview_lights
    from hoc_pipeline.backgrounds.light_rig import save_light_rig
    from hoc_pipeline.backgrounds.lighting import light_rig
    from hoc_pipeline.backgrounds.surface import load_surface

    background = load_background(job.path(backgrounds))
    rig = light_rig(background, load_surface(job.path(surfaces)), job.read(LIGHTS_FILES))
    save_light_rig(rig, job.out)
    job.write_preview(preview_lights(background, rig))
    return {"estimated": rig.estimated, "lights": len(rig.lights)}


lights = Stage(
    name="lights",
    asset="light_rigs",
    description="A background's lights, from its lights.yaml or estimated from the photo, with its camera's look.",
    group="scenes",
    target="dataset",
    per=BACKGROUND,
    needs=[backgrounds, surfaces],
    reads=[LIGHTS_FILES],
    make=make_lights,
    preview=stored_preview("lights", "Three balls, lit by the rig alone. They should look at home in the photo."),
    version=2,
    valid_since=1,
    on_workers=True,
    seconds=0.5,
)
