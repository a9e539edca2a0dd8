import subprocess
import sys

import pytest

from hoc_pipeline.core.packages import limits_here, why_unavailable
from hoc_pipeline.setup.init import init_workspace


@pytest.mark.parametrize(
    ("package", "expected"), [("open3d", "`hoc verify` need Open3D"), ("tqdm", "A package could not be loaded")]
)
def test_a_command_that_lacks_a_package_says_so(tmp_path, package, expected):
    program = f"import sys; sys.modules[{package!r}] = None; from hoc_pipeline.cli.main import main; main()"
    command = [sys.executable, "-c", program, "-C", init_workspace(tmp_path).root, "verify"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: ") and expected in result.stderr and "docs/install.md" in result.stderr


def test_a_missing_system_library_is_not_blamed_on_the_package():
    message = why_unavailable(ImportError("libGL.so.1: cannot open shared object file", name="bpy"))
    assert "libGL.so.1" in message and "Python 3.11" not in message


def test_an_install_in_part_names_only_what_is_missing(monkeypatch):
    assert limits_here() == []
    monkeypatch.setitem(sys.modules, "bpy", None)
    said = "\n".join(limits_here())
    assert "Rendering needs" in said and "Open3D" not in said
