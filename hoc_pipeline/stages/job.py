"""What a stage's maker is given, and the reading that several of them share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.pictures.images import write_image
from hoc_pipeline.planning.units import Unit
from hoc_pipeline.settings.params import Params
from hoc_pipeline.storage.stamps import read_stamp
from hoc_pipeline.storage.workspace import PREVIEW, Workspace

Summary = dict[str, Any]


@dataclass(frozen=True)
class Job:
    workspace: Workspace
    params: Params
    unit: Unit
    out: Path  # an empty folder, or the name for a file; it becomes the output if the maker returns
    device_index: int = 0

    def write_preview(self, rgb: np.ndarray) -> None:
        write_image(self.out / PREVIEW, rgb)

    def summary_of(self, stage: str, name: str = "") -> Summary:
        output = self.workspace.path(stage, name)
        if (stamp := read_stamp(output)) is None:
            raise HocError(f"{output}: it was removed during the build. Build again.")
        return stamp.summary
