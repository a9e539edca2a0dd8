"""Which of this machine's GPUs Cycles can drive.

Cycles lists cards that it has no kernel for, and a bad driver can crash it. So each card draws a trial picture in a
process of its own, which also keeps Blender out of the process that starts the workers.
"""

import subprocess
import sys
from functools import cache

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.rendering.params import Device

_TRIAL_SECONDS = 1800  # a driver compiles the kernels for a new card, once, and that can take many minutes


@cache
def usable_devices(kind: Device) -> tuple[str, ...]:
    """Cycles' ids for them, in its order. There is at least one."""
    listed = _run_blender(kind)
    faults = {name: _fault(_run_blender(kind, name)) for name in listed.stdout.splitlines() if not listed.returncode}
    refusals = [f"Cycles cannot drive {name}: {fault}" for name, fault in faults.items() if fault]
    if len(refusals) == len(faults):
        cause = " ".join(refusals) or f"Cycles finds no {kind} device on this machine. {_fault(listed)}".strip()
        raise HocError(
            f"params.yaml: render.device: {cause} Check the GPU and its driver, or set render.device to cpu."
        )
    for refusal in refusals:
        print(f"{refusal} Going on without it.", file=sys.stderr, flush=True)
    return tuple(name for name, fault in faults.items() if not fault)


def _run_blender(*arguments: str) -> subprocess.CompletedProcess[str]:
    # -P keeps the working folder, which is the user's, off the import path.
    command = [sys.executable, "-P", "-m", "hoc_pipeline.rendering.blender.devices", *arguments]
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_TRIAL_SECONDS)
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", f"no answer in {_TRIAL_SECONDS} s")


def _fault(run: subprocess.CompletedProcess[str]) -> str:
    """A sentence, or nothing if it went well."""
    last_words = run.stderr.strip().rpartition("\n")[2].rstrip(".") or f"exit status {run.returncode}"
    return f"{last_words}." if run.returncode else ""
