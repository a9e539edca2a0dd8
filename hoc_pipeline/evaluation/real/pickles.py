"""Published annotations that are pickles, read without running whatever else a pickle can ask for."""

import pickle
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from hoc_pipeline.core.errors import HocError

# A pickle only ever passes `ndarray` to `_reconstruct`. Given the real class, it could lay objects over raw bytes.
_ARRAY_TYPE = object()


def read_saved_poses(path: Path) -> dict[str, np.ndarray]:
    """A dict of frame names to (4, 4) poses, as `numpy.save` stores it."""
    try:
        with path.open("rb") as file:
            np.lib.format.read_magic(file)
            np.lib.format.read_array_header_1_0(file)
            stored = _load(file).item()
        return {str(stem): np.asarray(pose, float).reshape(4, 4) for stem, pose in stored.items()}
    except Exception as error:  # unpickling a damaged file can raise nearly anything
        raise HocError(f"{path}: not a saved dict of frame names to 4x4 poses: {error}.") from None


def read_pickled_poses(path: Path, key: str) -> np.ndarray:
    """(N, 4, 4) from a pickled dict."""
    try:
        with path.open("rb") as file:
            return np.asarray(_load(file)[key], float).reshape(-1, 4, 4)
    except Exception as error:
        raise HocError(f"{path}: not a pickled dict with 4x4 poses under {key!r}: {error}.") from None


def _load(file: BinaryIO) -> Any:
    return _ArrayUnpickler(file, encoding="latin1").load()


def _empty_array(*_: object) -> np.ndarray:
    return np.empty(0)


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        admitted = {
            ("numpy", "ndarray"): _ARRAY_TYPE,
            ("numpy", "dtype"): np.dtype,
            ("numpy.core.multiarray", "_reconstruct"): _empty_array,
            ("numpy.core.multiarray", "scalar"): np.float64(0).__reduce__()[0],  # wherever this numpy keeps it
        }
        found = admitted.get((module.replace("numpy._core", "numpy.core"), name))
        if found is None:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only numpy arrays are admitted")
        return found
