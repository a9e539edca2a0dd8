"""Making the next generation of training frames beside the current one, so that a failure changes nothing."""

import shutil
from pathlib import Path

from hoc_pipeline.running.produce import link_tree
from hoc_pipeline.running.session import building, locked
from hoc_pipeline.settings.params import read_params
from hoc_pipeline.settings.params_file import update_params_file
from hoc_pipeline.storage.files import remove, replacing
from hoc_pipeline.storage.stamps import read_stamp
from hoc_pipeline.storage.workspace import Workspace


def make_next_generation(workspace: Workspace) -> int:
    """Renders, trains and scores it under `generations/`, and only then makes it the one that params.yaml names.

    The workspace's next build takes its outputs from there. Returns the new number.
    """
    with locked(workspace):
        with building(workspace) as builder:  # settles splits.yaml, which the new generation must share
            params = builder.plan.params
        number = max([params.generation, *workspace.kept_generations()]) + 1
        draft = Workspace(workspace.generations / "next")
        _share_settings(workspace, draft.root)
        update_params_file(draft.params_file, {"generation": number})
        with building(draft, donors=[workspace]) as builder:
            builder.ensure(builder.plan.for_target("metric_tables"))

        outgoing = _keep_current(workspace)
        remove(draft.state)
        draft.root.rename(workspace.generations / str(number))
        update_params_file(workspace.params_file, {"generation": number})
        _forget_oldest(workspace, number, outgoing)
    return number


def _share_settings(workspace: Workspace, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in (workspace.params_file, workspace.splits_file):
        if path.exists():
            shutil.copyfile(path, folder / path.name)
    inputs = Workspace(folder).inputs
    if workspace.inputs.exists() and not inputs.is_symlink():
        inputs.symlink_to(Path("..", "..", "inputs"))


def _keep_current(workspace: Workspace) -> int | None:
    """Files what data/ holds under its own number, which params.yaml may no longer name."""
    stamp = read_stamp(workspace.path("manifest"))
    if stamp is None:
        return None
    number: int = stamp.summary["generation"]
    with replacing(workspace.generations / str(number)) as folder:
        _share_settings(workspace, folder)
        update_params_file(Workspace(folder).params_file, {"generation": number})
        link_tree(workspace.data, Workspace(folder).data)
    return number


def _forget_oldest(workspace: Workspace, current: int, outgoing: int | None) -> None:
    kept = workspace.kept_generations()
    earlier = sorted(kept.keys() - {current}, key=lambda number: (number == outgoing, number))
    for number in earlier[: max(len(earlier) - read_params(workspace).schedule.keep, 0)]:
        remove(kept[number].root)
