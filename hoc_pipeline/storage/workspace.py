"""A workspace is a folder. This is where everything lies in it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hoc_pipeline.core.errors import HocError

# A stage's output is the folder data/<stage>/<name>. These few are one Parquet file instead.
_TABLES = ("grasp_quality", "poses", "renders", "manifest", "splits", "clips", "clip_index")
PREVIEW = "preview.jpg"


def is_table(stage: str) -> bool:
    return stage in _TABLES


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def at(cls, folder: str | Path) -> "Workspace":
        workspace = cls(Path(folder).resolve())
        if not workspace.params_file.is_file():
            raise HocError(
                f"{workspace.root}: not a workspace, as it has no params.yaml. Make one with `hoc init DIR`."
            )
        return workspace

    def path(self, stage: str, name: str = "") -> Path:
        """The file or folder that a stage makes. A name is a background, an object, or "<background>/<object>"."""
        place = f"{stage}/{name}" if name else stage
        return self.data / (f"{place}.parquet" if is_table(stage) else place)

    def locate(self, typed: str) -> Path:
        """A path from params.yaml. A kept generation reads it as the workspace that it came from does."""
        is_generation = self.root.parent == Workspace(self.root.parent.parent).generations and self.inputs.is_symlink()
        return (self.root.parent.parent if is_generation else self.root) / Path(typed).expanduser()

    @cached_property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def inputs(self) -> Path:
        return self.root / "inputs"

    @property
    def imported(self) -> Path:
        """Frames that were rendered elsewhere; see `dataset.imported`."""
        return self.inputs / "imported"

    @property
    def params_file(self) -> Path:
        return self.root / "params.yaml"

    @property
    def splits_file(self) -> Path:
        return self.root / "splits.yaml"

    @property
    def metrics_file(self) -> Path:
        return self.root / "metrics.json"

    @property
    def headline_file(self) -> Path:
        return self.root / "headline.json"

    @property
    def weights_file(self) -> Path:
        return self.path("model") / "weights.safetensors"

    @property
    def generations(self) -> Path:
        return self.root / "generations"

    @property
    def state(self) -> Path:
        """What belongs to this machine and is never versioned: locks, timings, kept work, Dagster's records."""
        return self.root / ".hoc"

    def kept_generations(self) -> dict[int, "Workspace"]:
        """The generations on disk, oldest first. Each is a workspace of its own."""
        numbers = sorted(int(path.name) for path in self.generations.glob("*") if path.name.isdecimal())
        return {number: Workspace(self.generations / str(number)) for number in numbers}
