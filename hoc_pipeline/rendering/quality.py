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
    shortcuts: (
        bool  # plain shaders, textures at the size that they are seen at, and light passing straight through glass
    )


QUALITIES = {
    "default": Quality(4, 8, "FAST", "NONE", diffuse_bounces=1, glass_bounces=8, shortcuts=True),
    "high": Quality(32, 96, "BALANCED", "NONE", diffuse_bounces=3, glass_bounces=24, shortcuts=False),
}
