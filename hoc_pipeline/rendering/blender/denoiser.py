"""Open Image Denoise, called in the copy that Blender ships.

Cycles can only denoise what it has just rendered. Ours is a frame put together from several supersampled rectangles
and reduced to its final size, which is a fraction of the pixels and has no seams.
"""

import ctypes
from functools import cache
from pathlib import Path
from typing import Literal

import bpy
import numpy as np

from hoc_pipeline.core.errors import HocError

Model = Literal["fast", "balanced"]
_QUALITIES = {"fast": 4, "balanced": 5}
_CPU_DEVICE, _FLOAT3_FORMAT = 1, 3
# Linux and macOS keep libraries in a folder, and Windows beside the module.
_LIBRARY_PATTERNS = ("lib/libOpenImageDenoise.*", "OpenImageDenoise.dll")

_POINTER, _NAME, _SIZE = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t
_SIGNATURES = {
    "oidnNewDevice": (_POINTER, [ctypes.c_int]),
    "oidnSetDeviceInt": (None, [_POINTER, _NAME, ctypes.c_int]),
    "oidnSetDeviceBool": (None, [_POINTER, _NAME, ctypes.c_bool]),
    "oidnCommitDevice": (None, [_POINTER]),
    "oidnGetDeviceError": (ctypes.c_int, [_POINTER, ctypes.POINTER(_NAME)]),
    "oidnNewFilter": (_POINTER, [_POINTER, _NAME]),
    "oidnSetSharedFilterImage": (None, [_POINTER, _NAME, _POINTER, ctypes.c_int, *[_SIZE] * 5]),
    "oidnSetFilterInt": (None, [_POINTER, _NAME, ctypes.c_int]),
    "oidnSetFilterBool": (None, [_POINTER, _NAME, ctypes.c_bool]),
    "oidnSetFilterFloat": (None, [_POINTER, _NAME, ctypes.c_float]),
    "oidnCommitFilter": (None, [_POINTER]),
    "oidnExecuteFilter": (None, [_POINTER]),
}


def denoise(color: np.ndarray, albedo: np.ndarray, normal: np.ndarray, model: Model) -> np.ndarray:
    """(h, w, 3) float32 linear light, in which 1 is white, guided by images of the same shape."""
    library, device, network = _network()
    height, width = color.shape[:2]
    images = {b"color": color, b"albedo": albedo, b"normal": normal, b"output": np.empty(color.shape, np.float32)}
    images = {name: np.ascontiguousarray(image, np.float32) for name, image in images.items()}
    for name, image in images.items():
        library.oidnSetSharedFilterImage(network, name, image.ctypes.data, _FLOAT3_FORMAT, width, height, 0, 0, 0)
    library.oidnSetFilterInt(network, b"quality", _QUALITIES[model])
    library.oidnCommitFilter(network)
    library.oidnExecuteFilter(network)
    message = _NAME()
    if library.oidnGetDeviceError(device, ctypes.byref(message)):
        raise RuntimeError(f"Open Image Denoise: {message.value!r}")
    return images[b"output"]


def library_in(package: Path) -> Path:
    """The denoiser's file in the folder of a bpy wheel."""
    for pattern in _LIBRARY_PATTERNS:
        if found := sorted(package.glob(pattern)):
            return found[0]
    raise HocError(f"{package}: this bpy has no Open Image Denoise library. Install the bpy wheel that hoc names.")


@cache
def _network() -> tuple[ctypes.CDLL, int, int]:
    """The library, and a one-thread device and a filter that last as long as the process."""
    library = ctypes.CDLL(str(library_in(Path(bpy.utils.resource_path("LOCAL")).parent)))
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    device = library.oidnNewDevice(_CPU_DEVICE)
    library.oidnSetDeviceInt(device, b"numThreads", 1)
    library.oidnSetDeviceBool(device, b"setAffinity", False)  # or every worker would take the same core
    library.oidnCommitDevice(device)
    network = library.oidnNewFilter(device, b"RT")
    library.oidnSetFilterBool(network, b"hdr", True)
    library.oidnSetFilterFloat(network, b"inputScale", 1.0)  # the photo has set the exposure already
    return library, device, network
