"""Frames that have been taken apart, kept on disk so that all of a run's batch workers share them."""

import os
import pickle
import shutil
from dataclasses import dataclass
from pathlib import Path

from hoc_pipeline.models.crop_net.examples.cutting import Pieces, take_apart
from hoc_pipeline.models.interface import Frames

_FRAME_BYTES = 2**19  # a little over the mean, with people and companions
_MOST_BYTES, _MOST_OF_FREE_DISK = 16 * 2**30, 0.25


@dataclass(frozen=True)
class PieceCache:
    """Keeps the first `room` frames. Draws are uniform, so that is as good as any eviction rule."""

    frames: Frames
    folder: Path
    room: int

    @classmethod
    def create(cls, frames: Frames, folder: Path) -> "PieceCache":
        """In a new folder that only this user can write to, so that nothing is unpickled but what this run pickled."""
        folder.mkdir(mode=0o700)
        room_bytes = min(_MOST_BYTES, shutil.disk_usage(folder).free * _MOST_OF_FREE_DISK)
        return cls(frames, folder, int(room_bytes / _FRAME_BYTES))

    def __getitem__(self, index: int) -> Pieces:
        if index >= self.room:
            return take_apart(self.frames[index])
        path = self.folder / str(index)
        if not path.exists():
            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_bytes(pickle.dumps(take_apart(self.frames[index]).packed()))
            partial.replace(path)
        return pickle.loads(path.read_bytes())
