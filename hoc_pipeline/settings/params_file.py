"""Writing params.yaml: whole, with each setting explained, or one value at a time with the user's comments kept."""

import io
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.storage.files import Settings, read_text, write_text


def params_text(settings: Settings) -> str:
    return "\n".join(_lines(settings, "")) + "\n"


def update_params_file(path: Path, values: Mapping[str, Any]) -> None:
    yaml, text = YAML(), io.StringIO()
    yaml.preserve_quotes = True
    yaml.dump(with_values(yaml.load(read_text(path)) or {}, values), text)
    write_text(path, text.getvalue())


def with_values(tree: dict[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Sets dotted keys in nested mappings, in place."""
    for key, value in values.items():
        *sections, last = key.split(".")
        node = tree
        for section in sections:
            if node.get(section) is None:
                node[section] = {}
            node = node[section]
            if not isinstance(node, dict):
                raise HocError(f"{key}: {section} is a value, not a section.")
        node[last] = value
    return tree


def _lines(settings: Settings, indent: str) -> Iterator[str]:
    values = settings.model_dump(mode="json")
    for name, field in type(settings).model_fields.items():
        if isinstance(section := getattr(settings, name), Settings):
            yield from ([] if indent else [""])
            yield f"{indent}{name}:"
            yield from _lines(section, indent + "  ")
        else:
            yield f"{indent}{name}: {json.dumps(values[name], ensure_ascii=False)}  # {field.description}"
