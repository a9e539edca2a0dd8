"""Generations. One is built in place, like any edit, and the work that it replaces is kept, like any other."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hoc_pipeline.building.build import Build
from hoc_pipeline.building.produce import set_aside
from hoc_pipeline.building.session import building, locked
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.settings.params import read_params
from hoc_pipeline.settings.params_file import update_params_file
from hoc_pipeline.storage.files import link_tree, remove, replacing
from hoc_pipeline.storage.stamps import read_stamp, stamp_path
from hoc_pipeline.storage.workspace import Workspace


@contextmanager
def next_generation(workspace: Workspace) -> Iterator[Build]:
    """A build of the next number. Unless it is adopted, the workspace goes back to the one that params.yaml names."""
    with locked(workspace):
        with building(workspace) as outgoing:
            outgoing.restore_kept()
            _file_away(outgoing)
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
    _file_away(build)
    update_params_file(workspace.params_file, {"generation": params.generation})
    kept = workspace.kept_generations()
    earlier = sorted(kept.keys() - {params.generation}, key=lambda number: (number == outgoing, number))
    for number in earlier[: max(len(earlier) - params.schedule.keep, 0)]:
        remove(kept[number].root)
    return params.generation


def _file_away(build: Build) -> None:
    """Links the outputs that are current, and no others, into generations/<number>/, which is a workspace too."""
    workspace, number = build.plan.workspace, build.plan.params.generation
    if build.plan.units["splits", ""] not in build.stamps:
        return
    earlier = Workspace(workspace.generations / str(number))
    with replacing(earlier.root) as folder:
        filed = Workspace(folder)
        filed.data.mkdir(parents=True)
        for path in filter(Path.exists, (workspace.params_file, workspace.splits_file)):
            shutil.copyfile(path, folder / path.name)
        update_params_file(filed.params_file, {"generation": number})
        filed.inputs.symlink_to(Path("..", "..", "inputs"))
        for unit in build.plan.units.values():
            old, stamp, output = read_stamp(unit.output(earlier)), build.stamps.get(unit), unit.output(workspace)
            if old and (stamp is None or old.fingerprint != stamp.fingerprint):
                set_aside(workspace, unit.output(earlier))
            if stamp:
                unit.output(filed).parent.mkdir(parents=True, exist_ok=True)
                link_tree(output, unit.output(filed))
                if output.is_file():
                    link_tree(stamp_path(output), stamp_path(unit.output(filed)))
