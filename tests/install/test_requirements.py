import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIRED = [Requirement(line) for line in PROJECT["dependencies"]]


@pytest.mark.parametrize(
    ("python", "machine", "left_out"),
    [
        ("3.11", "x86_64", set()),
        ("3.11", "arm64", set()),
        ("3.11", "AMD64", set()),
        ("3.11", "aarch64", {"bpy", "open3d", "opengl-basisu"}),
        ("3.14", "x86_64", {"bpy", "open3d"}),
    ],
)
def test_only_what_may_have_no_wheel_is_left_out(python, machine, left_out):
    system = {"python_version": python, "platform_machine": machine}
    assert {each.name for each in REQUIRED if each.marker and not each.marker.evaluate(system)} == left_out


def test_every_dependency_has_a_pin_within_its_range():
    lines = (line.partition("#")[0] for line in (ROOT / "constraints.txt").read_text().splitlines())
    pins = {canonicalize_name(pin.name): pin for pin in map(Requirement, filter(None, lines))}
    for each in (*REQUIRED, *map(Requirement, PROJECT["optional-dependencies"]["dev"])):
        (pinned,) = pins[canonicalize_name(each.name)].specifier
        assert each.specifier.contains(pinned.version, prereleases=True), each


@pytest.mark.parametrize(
    ("kernel", "machine", "libc", "named"),
    [
        ("Linux", "x86_64", "echo glibc 2.17", "Linux x86_64 with glibc 2.17"),
        ("Linux", "aarch64", "exit 1", "Linux aarch64 with no glibc"),
        ("Darwin", "x86_64", "exit 1", "Darwin x86_64"),
    ],
)
def test_run_refuses_at_once_where_pytorch_has_no_wheel(tmp_path, kernel, machine, libc, named):
    for name in ("run", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    for name, script in {"uname": f'[ "$1" = -m ] && echo {machine} || echo {kernel}', "getconf": libc}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PIP_NO_INDEX": "1"}
    result = subprocess.run([tmp_path / "run", "status"], env=environment, capture_output=True, text=True)
    assert result.returncode == 1 and f"cannot install hoc on {named}." in result.stderr
    assert not (tmp_path / ".venv").exists()
