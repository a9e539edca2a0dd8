"""Ties each stage's version to its code, so that a change cannot go by without a decision.

After changing code that a stage runs, run `python -m tools.stage_versions`. It records the stages whose version you
raised. For the others it wants your word that they give the same output as before: `--same-output NAME...`.
"""

import argparse
import ast
import json
from functools import cache
from pathlib import Path

import grimp

from hoc_pipeline.stages.graph import STAGES
from hoc_pipeline.storage.stamps import checksum, digest

ROOT = Path(__file__).parents[1]
RECORD = ROOT / "tests" / "planning" / "stage_versions.json"
_MECHANISM = ("hoc_pipeline.graph", "hoc_pipeline.stages", "hoc_pipeline.settings", "hoc_pipeline.machine")


def current() -> dict[str, dict[str, object]]:
    """A stage's code is its module, all that this imports short of other stages, and those packages' assets."""
    imports, found = grimp.build_graph("hoc_pipeline", cache_dir=None), {}
    for name, stage in STAGES.items():
        modules, waiting = set(), [stage.make.__module__]
        while waiting:
            modules.add(module := waiting.pop())
            imported = imports.find_modules_directly_imported_by(module) - modules
            waiting += [other for other in imported if not other.startswith(_MECHANISM)]
        found[name] = {"version": stage.version, "code": digest(sorted(map(_code_digest, modules)))}
    return found


def undecided(recorded: dict[str, dict[str, object]], now: dict[str, dict[str, object]]) -> list[str]:
    """The stages whose code has changed while their version has not."""
    return [
        name
        for name, its in now.items()
        if recorded.get(name, its) != its and recorded[name]["version"] == its["version"]
    ]


@cache
def _code_digest(module: str) -> str:
    """Comments, docstrings and layout do not count."""
    path = ROOT.joinpath(*module.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    assets = sorted(checksum(asset) for asset in path.parent.glob("assets/*") if asset.is_file())
    return digest([ast.dump(tree), assets])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--same-output", nargs="+", default=[], metavar="NAME", choices=list(STAGES))
    vouched, now = parser.parse_args().same_output, current()
    if left := [name for name in undecided(json.loads(RECORD.read_text()), now) if name not in vouched]:
        raise SystemExit(f"Their code changed. Raise their versions, or pass --same-output {' '.join(left)}")
    RECORD.write_text(json.dumps(now, indent=1) + "\n")
