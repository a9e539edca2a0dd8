"""The index of all the clips' frames, and the check of their labels."""

from collections.abc import Sequence

from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.job import Job
from hoc_pipeline.graph.previews import Preview, evenly_spaced, named_sheet
from hoc_pipeline.graph.stage import Grain, Stage, Summary
from hoc_pipeline.objects.categories import BUILT_IN
from hoc_pipeline.stages.backgrounds import backgrounds
from hoc_pipeline.stages.clips import clip_names, clips, wanted_clips
from hoc_pipeline.stages.manifest import rendered_backdrops
from hoc_pipeline.stages.surfaces import surfaces
from hoc_pipeline.storage.workspace import Workspace

WITH_CLIPS = Grain((), lambda inventory: [""] if wanted_clips(inventory) else (), ["clips.count"])
_STRIPS, _STRIP_FRAMES = 4, 6


def _nothing_to_hand_over(inventory: Inventory) -> list[str]:
    if clip_names(inventory) or inventory.has_bad_mesh:
        return []
    return [
        f"{inventory.workspace.splits_file}: clips show test objects, and there is none. List an object under `test`, "
        "or set clips.count to 0."
    ]


def make_clip_index(job: Job) -> Summary:
    from hoc_pipeline.dataset.clips import with_clips
    from hoc_pipeline.dataset.manifest import gather_manifest, write_manifest
    from hoc_pipeline.dataset.suites import check_clips

    names = job.names(clips)
    backdrops = rendered_backdrops(job, sorted({name.split("/")[1] for name in names}))
    gathered = gather_manifest(job.workspace.root, [job.path(clips, name) for name in names], backdrops)
    index = with_clips(gathered, {name: job.summary(clips, name)["gap"] for name in names}, job.params.clips.fps)
    write_manifest(index, job.out)
    counts = {"clips": len(index.table["clip"].unique()), "frames": len(index.table)}
    categories = sorted({*BUILT_IN, *(job.summary(clips, name)["category"] for name in names)})
    return counts | {"expectations": check_clips(index.table, categories)}


def _preview(workspace: Workspace, names: Sequence[str]) -> Preview:
    from hoc_pipeline.dataset.clips import open_clips

    strips = {
        f"{clip.name.split('/')[0]} at {clip.times_s[index]:.2f} s": clip[index].rgb
        for clip in evenly_spaced(open_clips(workspace), _STRIPS)
        for index in evenly_spaced(range(len(clip)), _STRIP_FRAMES)
    }
    return Preview("A row for each of some clips, by its number.", named_sheet(strips, _STRIP_FRAMES))


clip_index = Stage(
    name="clip_index",
    asset="clips",
    description="One row per frame of the clips, if `clips.count` asks for any: its labels, its clip and its time.",
    group="dataset",
    target="dataset",
    per=WITH_CLIPS,
    needs=[backgrounds, surfaces, clips],
    params=["clips.fps"],
    problems=_nothing_to_hand_over,
    make=make_clip_index,
    preview=_preview,
    check="Exact labels for every container, and masks that never overlap.",
    is_index=True,
    seconds=2,
)
