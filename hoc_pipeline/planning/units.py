"""A unit is one output and all that decides it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hoc_pipeline.planning.stages import STAGES, Stage
from hoc_pipeline.storage.stamps import Stamp, checksum, digest
from hoc_pipeline.storage.workspace import Workspace

Key = tuple[str, str]  # (stage, name)
_PARAM, _FILE = "param:", "file:"


@dataclass(frozen=True, eq=False)
class Unit:
    stage: Stage
    name: str
    inputs: dict[str, str]  # contents, params and upstream fingerprints; never a path or a time
    fingerprint: str
    needs: tuple[Key, ...] = ()  # outputs that it reads
    gates: tuple[Key, ...] = ()  # outputs whose expectations must have passed
    subject: Any = None  # what its maker must be told besides params
    sources: Mapping[str, Path] = field(default_factory=dict)  # the user's files, by their label in `inputs`
    problems: tuple[str, ...] = ()  # why it cannot be made
    work: int = 1  # frames, steps, or 1

    @property
    def key(self) -> Key:
        return self.stage.name, self.name

    @property
    def background(self) -> str | None:
        return self.name.split("/")[0] if self.stage.per_background else None

    def output(self, workspace: Workspace) -> Path:
        return workspace.path(*self.key)


def unit(
    stage: str,
    name: str = "",
    *,
    params: Mapping[str, Any] | None = None,
    files: Mapping[str, Path | None] | None = None,
    facts: Mapping[str, str] | None = None,
    needs: Iterable[Unit] = (),
    gates: Iterable[Unit] = (),
    subject: Any = None,
    problems: tuple[str, ...] = (),
    work: int = 1,
) -> Unit:
    """Fingerprints `params`, the contents of `files`, the other `facts`, and the units that it `needs`."""
    needs = tuple(needs)
    inputs = {"version": str(STAGES[stage].version), **(facts or {})}
    inputs |= {_PARAM + key: json.dumps(value) for key, value in (params or {}).items()}
    sources = {_FILE + label: path for label, path in (files or {}).items() if path is not None}
    for label, path in sources.items():
        try:
            inputs[label] = checksum(path)
        except OSError as error:
            problems += (f"{path}: {error.strerror}.",)
    if problems:
        inputs["problems"] = "yes"  # so that neither its old output nor anything made from it passes for current
    upstream: dict[str, list[str]] = {}
    for need in needs:
        upstream.setdefault(need.stage.name, []).append(need.fingerprint)
    inputs |= {label: found[0] if len(found) == 1 else digest(sorted(found)) for label, found in upstream.items()}
    inputs = dict(sorted(inputs.items()))
    keys = tuple(need.key for need in needs), tuple(gate.key for gate in gates)
    return Unit(STAGES[stage], name, inputs, digest([stage, name, inputs]), *keys, subject, sources, problems, work)


def made_from_files(stamp: Stamp) -> bool:
    return any(label.startswith(_FILE) for label in stamp.inputs)


def what_changed(stamp: Stamp, wanted: Unit) -> str:
    """The difference between what an output was made from and what it should be made from, in words."""
    changes = []
    for label in sorted(stamp.inputs.keys() | wanted.inputs.keys()):
        old, new = stamp.inputs.get(label), wanted.inputs.get(label)
        if old == new:
            continue
        if label == "version":
            changes.append("this release of hoc makes it differently")
        elif label.startswith(_PARAM):
            changes.append(f"{label.removeprefix(_PARAM)} changed from {old or 'unset'} to {new or 'unset'}")
        else:
            verb = "was added" if old is None else "was removed" if new is None else "changed"
            changes.append(f"{label.removeprefix(_FILE)} {verb}")
    return "; ".join(changes) or "its stamp belongs to another output"
