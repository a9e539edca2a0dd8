"""What a build's scores are set beside: the previous build's, and the `standard` preset's."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hoc_pipeline.storage.files import read_json, write_json

# The `test` part of headline.json, from the build of that preset that docs/model.md describes.
_STANDARD = Path(__file__).with_name("assets") / "standard.json"
_HISTORY = "builds.json"


@dataclass(frozen=True)
class ScoredBuild:
    headline: dict[str, Any]  # as in headline.json
    params: Mapping[str, Any]  # by dotted key

    def changes_to(self, params: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
        """The earlier and later value of each param that differs."""
        return {key: (old, params[key]) for key, old in self.params.items() if params.get(key, old) != old}


def standard_headline() -> dict[str, Any]:
    headline: dict[str, Any] = read_json(_STANDARD)
    return headline


def previous_build(replaced_report: Path, headline: dict[str, Any]) -> ScoredBuild | None:
    """The last one with other scores, so that an edit which changes none does not lose the comparison."""
    path = replaced_report / _HISTORY
    builds = (ScoredBuild(**build) for build in (read_json(path) if path.is_file() else ()))
    return next((build for build in builds if build.headline != headline), None)


def write_history(report: Path, current: ScoredBuild, previous: ScoredBuild | None) -> None:
    write_json(report / _HISTORY, [asdict(build) for build in (current, previous) if build])
