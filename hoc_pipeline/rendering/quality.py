"""What each `render.quality` asks of Cycles. `python -m benchmarks` measures both."""

from dataclasses import dataclass
from typing import Literal

# A pixel that spans less of the subject than this holds less detail, and needs fewer grid points. One that spans more
# needs more, which a far container can afford.
_FULL_GRID_PIXEL_M = 0.0017
_FINEST_GRID = 2.5
# Between one point a pixel and this many, neighbouring pixels share noise, which the denoiser keeps as print.
_COARSEST_RESAMPLED_GRID = 1.5
_PIXEL_GRID_BELOW = 1.15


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
    # Bodies shaded without Cycles, thin glass, textures averaged down to the grid, a grid that follows distance, and
    # ambient light for deep bounces.
    shortcuts: bool

    def grid_scale(self, pixel_m: float, glass: bool) -> float:
        """Grid points along the side of a pixel that spans so much of the subject."""
        scale = self.glass_supersampling if glass else self.supersampling
        if self.shortcuts:
            scale = min(scale * (pixel_m / _FULL_GRID_PIXEL_M) ** 0.5, _FINEST_GRID)
        # In quarters, so that the grid's phase repeats within a few pixels.
        return 1.0 if scale < _PIXEL_GRID_BELOW else max(_COARSEST_RESAMPLED_GRID, round(scale * 4) / 4)


QUALITIES = {
    "default": Quality(
        1.75, 2, samples=1, glass_samples=1, outline_rays=12, denoiser="fast", glass_bounces=12, shortcuts=True
    ),
    "high": Quality(
        3, 3, samples=3, glass_samples=6, outline_rays=64, denoiser="balanced", glass_bounces=32, shortcuts=False
    ),
}
