"""Generations. One is built in place, like any edit, and the work that it replaces is kept, like any other."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hoc_pipeline.building.build import Build
from hoc_pipeline.building.produce import set_aside
from hoc_pipeline.building.session import building, locked
from hoc_pipeline.planning.plan import outputs_on_disk, plan_workspace
from hoc_pipeline.settings.params import read_params
from hoc_pipeline.settings.params_file import update_params_file
from hoc_pipeline.stages.graph import STAGES
from hoc_pipeline.storage.files import remove, replacing
from hoc_pipeline.storage.stamps import link_output, read_stamp
from hoc_pipeline.storage.workspace import Workspace


@contextmanager
def next_generation(workspace: Workspace) -> Iterator[Build]:
    """A build of the next number. Unless it is adopted, the workspace goes back to the one that params.yaml names."""
    with locked(workspace):
        with building(workspace) as outgoing:
            outgoing.restore_kept()
            _snapshot(outgoing)
        params = outgoing.plan.params
        params = params.model_copy(update={"generation": max([params.generation, *workspace.kept_generations()]) + 1})
        try:
            with building(workspace, lambda workspace: plan_workspace(workspace, params)) as build:
                yield build
        finally:
            with building(workspace) as current:
                current.restore_kept()


def adopt_generation(build: Build) -> int:
    """Makes a finished generation the one that params.yaml names, and returns its number."""
    workspace, params = build.plan.workspace, build.plan.params
    outgoing = read_params(workspace).generation
    _snapshot(build)
    update_params_file(workspace.params_file, {"generation": params.generation})
    kept = workspace.kept_generations()
    earlier = sorted(kept.keys() - {params.generation}, key=lambda number: (number == outgoing, number))
    for number in earlier[: max(len(earlier) - params.schedule.keep, 0)]:
        remove(kept[number].root)
    return params.generation


def _snapshot(build: Build) -> None:
    """Links what data/ holds into generations/<its number>/, which is a workspace too.

    One that is there already gives way only to a whole build of the same number.
    """
    workspace, dataset = build.plan.workspace, read_stamp(build.plan.workspace.path("splits"))
    if dataset is None or (manifest := read_stamp(workspace.path("manifest"))) is None:
        return
    number = manifest.summary["generation"]
    earlier = Workspace(workspace.generations / str(number))
    if earlier.root.exists() and len(build.stamps) < len(build.plan.units):
        return
    model = read_stamp(workspace.path("model"))
    is_its_model = model is not None and model.used == {"splits": dataset.content}
    with replacing(earlier.root) as folder:
        snapshot = Workspace(folder)
        folder.mkdir()
        for path in filter(Path.exists, (workspace.params_file, workspace.splits_file)):
            shutil.copyfile(path, folder / path.name)
        update_params_file(snapshot.params_file, {"generation": number})
        snapshot.inputs.symlink_to(Path("..", "..", "inputs"))
        for stage in STAGES.values():
            for name, output in outputs_on_disk(workspace, stage).items():
                if stage.target == "dataset" or is_its_model:
                    link_output(output, snapshot.path(stage.name, name))
            for name, output in outputs_on_disk(earlier, stage).items():
                if read_stamp(output) != read_stamp(snapshot.path(stage.name, name)):
                    set_aside(workspace, output)
