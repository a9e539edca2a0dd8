"""Stamps of format 1 named only some of what an output was made from. This works out the rest."""

import json
from collections.abc import Mapping
from dataclasses import replace

from hoc_pipeline.planning.plan import FILE, PARAM, READER, Plan, Unit, fingerprint_of
from hoc_pipeline.settings.params import Params, flattened
from hoc_pipeline.storage.stamps import FORMAT_VERSION, Stamp, read_stamp, write_stamp

_DEFAULTS = flattened(Params())


def stored_stamps(plan: Plan, save: bool = False) -> dict[Unit, Stamp]:
    """Of the outputs that have one. Saving must come before any output is replaced, which would break the trail."""
    stamps: dict[Unit, Stamp] = {}
    for unit in plan.units.values():
        if (stamp := read_stamp(unit.output(plan.workspace))) is None:
            continue
        if stamp.format < FORMAT_VERSION and (plan.is_whole or unit.stage.target != "dataset"):
            stamp = _upgraded(stamp, unit, stamps)
            if save:
                write_stamp(unit.output(plan.workspace), stamp)
        stamps[unit] = stamp
    return stamps


def _upgraded(stamp: Stamp, unit: Unit, upstream: Mapping[Unit, Stamp]) -> Stamp:
    """A fingerprint then covered those of all that went before. So if the links that it names hold, the others do."""
    inputs = {label: value for label, value in stamp.inputs.items() if label in unit.inputs or label.startswith(FILE)}
    for label in unit.inputs.keys() - inputs.keys():
        if label.startswith(PARAM) and not unit.stage.is_index:  # an index left its params to its upstream to name
            inputs[label] = json.dumps(_DEFAULTS[label.removeprefix(PARAM)])  # it came later, so it had its default
        elif not label.startswith((FILE, READER)):
            inputs[label] = unit.inputs[label]
    needs = (need for needs in unit.needs.values() for need in needs)
    traceable = all(need in upstream and (upstream[need].used or not need.needs) for need in needs)
    used = unit.used(upstream) if traceable else {}
    if not stamp.used.items() <= used.items():
        used = {}
    inputs = dict(sorted(inputs.items()))
    return replace(
        stamp, inputs=inputs, used=used, fingerprint=fingerprint_of(unit.key, inputs, used), format=FORMAT_VERSION
    )
