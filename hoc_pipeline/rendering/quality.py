"""What each `render.quality` asks of Cycles. `python -m benchmarks` measures both."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Quality:
    # Grid points along a pixel's side, for an opaque container and for glass, at about a metre.
    supersampling: float
    glass_supersampling: float
    # Paths from each grid point, off and on glass.
    samples: int
    glass_samples: int
    outline_rays: int  # in each pixel of the outline, for its alpha
    denoiser: Literal["fast", "balanced"]
    glass_bounces: int
    # Thin glass, textures averaged down to the grid, a coarser grid close up, and ambient light for deep bounces.
    shortcuts: bool


QUALITIES = {
    "default": Quality(
        1.75, 2, samples=1, glass_samples=1, outline_rays=16, denoiser="fast", glass_bounces=12, shortcuts=True
    ),
    "high": Quality(
        3, 3, samples=6, glass_samples=16, outline_rays=128, denoiser="balanced", glass_bounces=32, shortcuts=False
    ),
}
