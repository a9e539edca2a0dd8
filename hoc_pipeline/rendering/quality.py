"""What each `render.quality` asks of Cycles."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Quality:
    opaque_samples: int
    glass_samples: int
    denoiser: Literal["FAST", "BALANCED", "HIGH"]
    prefilter: Literal["NONE", "FAST", "ACCURATE"]
    diffuse_bounces: int
    glass_bounces: int
    filter_width_px: float  # of Cycles' pixel filter, whose default is 1.5
    texel_px: float  # textures are averaged down until a texel spans this much of a pixel; 0 leaves them whole
    thin_glass: bool  # light reaches what is inside or behind glass as if the glass were not there


QUALITIES = {
    "default": Quality(4, 8, "FAST", "NONE", 1, 12, 1.5, 0.5, True),
    "high": Quality(32, 96, "BALANCED", "NONE", 3, 24, 1.5, 0.0, False),
}
