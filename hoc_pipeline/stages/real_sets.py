"""The real sets as sources: those that are scored, and those that are trained on."""

from functools import lru_cache

from hoc_pipeline.evaluation.real.discovery import RealSet, find_real_sets
from hoc_pipeline.graph.inventory import Inventory
from hoc_pipeline.graph.stage import Found, Source
from hoc_pipeline.storage.file_names import composed
from hoc_pipeline.storage.stamps import digest, read_stamp
from hoc_pipeline.storage.workspace import Workspace


@lru_cache(maxsize=1)
def real_sets(inventory: Inventory) -> dict[str, RealSet]:
    """By name: those under inputs/real, and CCM's videos if `evaluate.ccm` is set."""
    workspace, ccm = inventory.workspace, inventory.params.evaluate.ccm
    return {
        found.name: found for found in find_real_sets(workspace.inputs / "real", workspace.locate(ccm) if ccm else None)
    }


def scored_sets(inventory: Inventory) -> list[RealSet]:
    return [found for found in real_sets(inventory).values() if not found.is_for_training]


def training_sets(inventory: Inventory) -> list[RealSet]:
    return [found for found in real_sets(inventory).values() if found.is_for_training]


def find_set(inventory: Inventory, name: str) -> Found:
    """A set may have many thousands of files, so the stamp holds one checksum for each of its entries."""
    found, checksums = real_sets(inventory)[name], dict[str, dict[str, str]]()
    for path in found.files:
        inside = path.is_relative_to(found.folder)  # a linked BOP scene's models are not
        entry, *rest = path.relative_to(found.folder).parts if inside else path.parts[-2:]
        try:
            checksums.setdefault(composed(entry), {})[composed("/".join(rest))] = inventory.checksums.of(path)
        except OSError as error:
            return Found(problems=[*found.problems, f"{path}: {error.strerror}."])
    facts = {f"{name}/{entry}": digest(own) for entry, own in checksums.items()}
    outside = {path.parent for path in found.files if not path.is_relative_to(found.folder)}
    return Found(found.folder, facts=facts, problems=found.problems, paths=[found.folder, *sorted(outside)])


def _find_training_sets(inventory: Inventory, name: str) -> Found:
    """With no such set it is empty, and the model's fingerprint is as if this source did not exist."""
    sets = [find_set(inventory, found.name) for found in training_sets(inventory)]
    problems = [problem for found in sets for problem in found.problems]
    if sets and inventory.params.train.model != "crop_net":
        folder = training_sets(inventory)[0].folder
        problems.append(f"{folder}: only crop_net trains on real sets. Change train.model, or write `use: score`.")
    workspace = inventory.workspace
    if not (workspace.inputs / "real").exists() and _was_trained_on_real_sets(workspace):
        problems.append(
            f"{workspace.inputs / 'real'}: not there, and the model would be trained again without its sets. "
            "Bring it back. If you meant to empty it, make the folder again."
        )
    facts = {label: fact for found in sets for label, fact in found.facts.items()}
    paths = [path for found in sets for path in found.paths]
    return Found([found.value for found in sets], facts=facts, problems=problems, paths=paths)


def _was_trained_on_real_sets(workspace: Workspace) -> bool:
    """Of a model's inputs, only the entries of its sets are named like paths."""
    stamp = read_stamp(workspace.weights_file.parent)
    return stamp is not None and any("/" in label for label in stamp.inputs)


REAL_SETS = Source("real_sets", "Frames from a camera, with their truths, under inputs/real/.", find_set)
TRAINING_SETS = Source("real_training_sets", "The real sets that have `use: train`.", _find_training_sets, paths=())
