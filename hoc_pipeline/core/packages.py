"""What to tell the user of a package that this system lacks. Run as a module, it says what cannot work here."""

import platform
import sys
from importlib.util import find_spec

_NEEDED_FOR = {
    "bpy": "Rendering needs Blender's `bpy`, which is made for Python 3.11, and on Linux for x86-64 alone.",
    "open3d": (
        "Making a dataset, exporting BOP and `hoc verify` need Open3D. `pip install '.[geometry]'` in hoc's checkout "
        "adds it where it has a wheel: on Linux, from glibc 2.35."
    ),
    "opengl_basisu": "Reading meshes needs `opengl-basisu`, which has no wheel for Linux on Arm.",
}
_WHAT_WORKS = "Reading, training, predicting and scoring work here. See docs/install.md."


def why_unavailable(error: ImportError) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name in _NEEDED_FOR:
        return f"{_NEEDED_FOR[error.name]} This is {_system()}, without it. {_WHAT_WORKS}"
    return f"A package could not be loaded: {error}. docs/install.md says what to install, system libraries included."


def limits_here() -> list[str]:
    lacking = [reason for package, reason in _NEEDED_FOR.items() if not find_spec(package)]
    return [f"On {_system()}, hoc is installed in part.", *lacking, _WHAT_WORKS] if lacking else []


def _system() -> str:
    libc = " ".join(platform.libc_ver()).strip()
    return f"Python {platform.python_version()} on {platform.system()} {platform.machine()}" + (libc and f", {libc}")


if __name__ == "__main__":
    for line in limits_here():
        print(line, file=sys.stderr)
