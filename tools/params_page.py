"""Writes docs/params.md from the params' own descriptions: `python -m tools.params_page`."""

import json
from collections.abc import Iterator
from pathlib import Path

from hoc_pipeline.settings.params import Params, flattened
from hoc_pipeline.settings.presets import PRESETS
from hoc_pipeline.storage.files import Settings

PAGE = Path(__file__).parents[1] / "docs" / "params.md"
_INTRODUCTION = """\
# What can I set?

`params.yaml` holds every setting of a workspace. `hoc init DIR --preset NAME --set key=value` writes it; after that,
edit it. A key that is left out takes its default. An unknown key or a value out of range is an error that names it.
Paths are absolute or from the workspace.
"""


def page() -> str:
    defaults = flattened(Params())
    varied = dict.fromkeys(key for preset in PRESETS.values() for key in preset)
    presets = [[f"`{key}`", *(str(preset.get(key, defaults[key])) for preset in PRESETS.values())] for key in varied]
    rows = [[f"`{key}`", f"`{json.dumps(defaults[key])}`", text] for key, text in _descriptions(Params(), "")]
    return "\n".join(
        [
            _INTRODUCTION,
            "## Presets\n",
            _table(["Key", *(f"`{name}`" for name in PRESETS)], presets),
            "## All keys\n",
            _table(["Key", "Default", "Meaning"], rows),
        ]
    )


def _descriptions(settings: Settings, prefix: str) -> Iterator[tuple[str, str]]:
    for name, field in type(settings).model_fields.items():
        if isinstance(section := getattr(settings, name), Settings):
            yield from _descriptions(section, f"{prefix}{name}.")
        else:
            yield prefix + name, str(field.description)


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


if __name__ == "__main__":
    PAGE.write_text(page())
