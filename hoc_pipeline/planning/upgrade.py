"""Stamps of format 1 named only some of what an output was made from. This works out the rest.

It goes by the stamps alone, so that an edit made before the first build can still be undone.
"""

import json
from collections.abc import Mapping
from dataclasses import replace

from hoc_pipeline.models.params import TrainParams
from hoc_pipeline.planning.plan import (
    PARAM,
    Key,
    Plan,
    Unit,
    fingerprint_of,
    outputs_needed,
    outputs_on_disk,
    used_content,
)
from hoc_pipeline.stages.graph import STAGES
from hoc_pipeline.storage.stamps import FORMAT_VERSION, Stamp, read_stamp, write_stamp

_ONE_CONTAINER = {"param:scene.people": '"forearm"', "param:scene.companions": "0"}
_TRAIN = f"{PARAM}train."


def stored_stamps(plan: Plan, save: bool = False) -> dict[Unit, Stamp]:
    """Of the outputs that have one. Saving must come before any output is replaced, which would break the trail."""
    stamps = {unit: stamp for unit in plan.units.values() if (stamp := read_stamp(unit.output))}
    if all(stamp.format == FORMAT_VERSION for stamp in stamps.values()):
        return stamps
    on_disk: dict[str, dict[str, Stamp]] = {}
    for stage in STAGES.values():
        on_disk[stage.name] = {}
        for name, output in outputs_on_disk(plan.workspace, stage).items():
            if (stamp := read_stamp(output)) is None:
                continue
            if stamp.format < FORMAT_VERSION and (plan.makes_dataset or stage.target != "dataset"):
                stamp = _upgraded(plan, (stage.name, name), stamp, on_disk)
                if save:
                    write_stamp(output, stamp)
            on_disk[stage.name][name] = stamp
    return {unit: on_disk[unit.stage.name].get(unit.name, stamp) for unit, stamp in stamps.items()}


def _upgraded(plan: Plan, key: Key, stamp: Stamp, on_disk: Mapping[str, Mapping[str, Stamp]]) -> Stamp:
    """A fingerprint then covered those of all that went before. So if the links that it names hold, the others do."""
    stage, inputs = STAGES[key[0]], dict(stamp.inputs)
    needs = {need: outputs_needed(stage, key[1], need, on_disk[need.name]) for need in stage.needs}
    if stage.name == "poses":
        inputs |= _ONE_CONTAINER
    elif stage.name == "model":
        inputs = _read_by_the_model(inputs)
    elif "imported frames" in inputs:
        needs, wanted = {}, plan.units[key].inputs
        inputs |= {"param:generation": "0", "imported photos": wanted.get("imported photos", "")}
    elif stage.name == "manifest":
        poses = next(iter(on_disk["poses"].values()), stamp).inputs
        inputs |= _ONE_CONTAINER | {"param:objects.categories": '["box", "nonstem", "stem"]'}
        inputs |= {label: poses.get(label, "") for label in ("param:poses.on_table", "param:poses.per_grasp")}
        inputs["param:generation"] = str(stamp.summary["generation"])
    traceable = all(other.used or not need.needs for need, others in needs.items() for other in others)
    used = used_content({need.name: others for need, others in needs.items() if others})
    if not (traceable and stamp.used.items() <= used.items()):
        used = {}
    inputs = dict(sorted(inputs.items()))
    fingerprint = fingerprint_of(key, inputs, used)
    return replace(stamp, inputs=inputs, used=used, fingerprint=fingerprint, format=FORMAT_VERSION)


def _read_by_the_model(inputs: Mapping[str, str]) -> dict[str, str]:
    """It named every `train` param, and not the backbone's revision. A path stood as a checksum, as it does now."""
    values = {
        label.removeprefix(_TRAIN): json.loads(value) for label, value in inputs.items() if label.startswith(_TRAIN)
    }
    paths = {label.removeprefix("train."): "a path" for label in inputs if label.startswith("train.")}
    train = TrainParams.model_validate(values | paths)
    read = {label: value for label, value in inputs.items() if label.rpartition(".")[2] in train.keys_read()}
    return read | {"param:seed": inputs["param:seed"]} | ({"backbone": hub} if (hub := train.hub_download()) else {})
