"""Writing pictures into a video as they come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

_TICK_S = Fraction(1, 90_000)
# H.264 in 4:2:0 is what browsers and phones play. The quick preset keeps encoding from outweighing prediction.
_OPTIONS = {"preset": "veryfast", "crf": "21"}


@contextmanager
def writing_video(path: Path, fps: float) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yields `add(rgb, time_s)` for an MP4. Every picture is scaled to the first's size, rounded up to even sides."""
    with av.open(path, "w", "mp4") as container:
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options=_OPTIONS)
        stream.pix_fmt = "yuv420p"
        stream.codec_context.time_base = _TICK_S
        last_tick = -1

        def add(rgb: np.ndarray, time_s: float) -> None:
            nonlocal last_tick
            if last_tick < 0:
                stream.height, stream.width = (side + side % 2 for side in rgb.shape[:2])
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
            last_tick = max(round(time_s / _TICK_S), last_tick + 1)
            frame.pts, frame.time_base = last_tick, _TICK_S
            container.mux(stream.encode(frame))

        yield add
        container.mux(stream.encode())
