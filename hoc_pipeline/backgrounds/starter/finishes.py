"""What things in a starter scene are made of, drawn at random."""

import numpy as np
from numpy.typing import ArrayLike

from hoc_pipeline.backgrounds.light_rig import as_vector
from hoc_pipeline.backgrounds.starter import textures
from hoc_pipeline.backgrounds.starter.shapes import Finish
from hoc_pipeline.backgrounds.starter.textures import Rng, hue
from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.pictures.images import linear_from_srgb, to_bytes

# Wood comes up most, as it does in homes. Scenes take these in turn, so neighbours differ and cloths are spread out.
TABLE_TOPS = ("wood", "laminate", "cloth", "stone", "wood", "cloth", "paint", "wood", "laminate", "cloth", "wood")
STEEL = Finish(Material((0.62, 0.62, 0.63), roughness=0.32, metallic=1.0))
BLACK = Finish(Material((0.018, 0.018, 0.02), roughness=0.45))
WHITE = Finish(Material((0.8, 0.8, 0.77), roughness=0.35))


def plain(srgb: ArrayLike, roughness: float = 0.45) -> Finish:
    return Finish(Material(as_vector(linear_from_srgb(np.clip(np.asarray(srgb, float), 0, 1))), roughness=roughness))


def textured(texture: np.ndarray, tile_m: float = 1.0, roughness: float = 0.6) -> Finish:
    return Finish(Material(texture=to_bytes(texture), roughness=roughness), tile_m)


def plastic(rng: Rng) -> Finish:
    return plain(hue(rng, (0.45, 0.9), (0.4, 0.9)), rng.uniform(0.25, 0.5))


def timber(rng: Rng) -> Finish:
    return textured(textures.wood(rng, 256, 1, 0), 0.6, rng.uniform(0.35, 0.6))


def fabric(rng: Rng, tile_m: float = 0.4) -> Finish:
    return textured(textures.cloth(rng, 256), tile_m, 0.95)


def rug(rng: Rng) -> Finish:
    return textured(textures.cloth(rng, 512, plain_share=0.2) * rng.uniform(0.6, 0.9), rng.uniform(1.2, 2.2), 1.0)


def joinery(rng: Rng) -> Finish:
    """For furniture: wood, white, or a muted paint."""
    return (timber(rng), WHITE, plain(hue(rng, (0.05, 0.4), (0.2, 0.75))))[rng.choice(3, p=(0.55, 0.2, 0.25))]


def table_top(rng: Rng, kind: str, outdoors: bool) -> Finish:
    if kind == "cloth":
        return textured(textures.cloth(rng, 512, plain_share=0.12), rng.uniform(0.5, 1.0), 0.95)
    if kind == "wood":
        boards, gap = (10, 0.7) if outdoors else (int(rng.choice([1, 6, 9, 20])), rng.uniform(0, 0.2))
        texture, tile_m = textures.wood(rng, 768, boards, gap), 1.2
    elif kind == "stone":
        texture, tile_m = (textures.marble if rng.random() < 0.5 else textures.granite)(rng, 640), 1.1
    else:
        color = hue(rng, (0, 0.08), (0.55, 0.92)) if kind == "laminate" else hue(rng, (0.05, 0.8), (0.12, 0.7))
        texture, tile_m = textures.mottled(rng, 512, color, rng.uniform(0.005, 0.03), rng.uniform(0.005, 0.025)), 0.9
    # Wear and wiping leave the gloss uneven.
    wear = to_bytes(0.8 + 0.07 * textures.noise(rng, 256, 40, 1.5, 2))
    material = Material(
        texture=to_bytes(texture), roughness=rng.uniform(0.35, 0.75), roughness_metallic_texture=np.dstack([wear] * 3)
    )
    return Finish(material, tile_m)


def floor(rng: Rng) -> Finish:
    kind = rng.choice(["boards", "tiles", "carpet", "concrete"], p=(0.42, 0.28, 0.18, 0.12))
    if kind == "boards":
        return textured(textures.wood(rng, 512, int(rng.integers(9, 18)), 0.35), 1.7, rng.uniform(0.3, 0.55))
    if kind == "tiles":
        face = textures.mottled(rng, 512, _earth(rng), 0.04) if rng.random() < 0.7 else textures.granite(rng, 512)
        return textured(textures.tiles(rng, face, 4, 4, 0.035), rng.uniform(1, 1.9), rng.uniform(0.25, 0.5))
    if kind == "carpet":
        return textured(textures.mottled(rng, 512, hue(rng, (0.05, 0.4), (0.25, 0.6)), 0.04, 0.13), 1.8, 1.0)
    return textured(textures.mottled(rng, 512, hue(rng, (0, 0.12), (0.4, 0.7)), 0.05, 0.025), 2.5, 0.5)


def ground(rng: Rng) -> Finish:
    """Paving or decking."""
    if rng.random() < 0.35:
        return textured(textures.wood(rng, 512, 12, 0.8), 1.6, 0.8)
    slabs = textures.mottled(rng, 512, _earth(rng), 0.06, 0.06)
    return textured(textures.tiles(rng, slabs, *((4, 4), (6, 12))[rng.integers(2)], 0.07), 1.6, 0.9)


def bricks(rng: Rng) -> Finish:
    clay = np.array([(0.58, 0.33, 0.25), (0.7, 0.6, 0.45), (0.85, 0.84, 0.8)])[rng.integers(3)]
    return textured(textures.tiles(rng, textures.mottled(rng, 256, clay, 0.05, 0.05), 4, 12, 0.08), 0.9, 0.9)


def wall(rng: Rng) -> Finish:
    kind = rng.choice(["pale", "painted", "papered", "brick"], p=(0.52, 0.24, 0.12, 0.12))
    if kind == "brick":
        return bricks(rng)
    if kind == "papered":
        return textured(0.45 + 0.5 * textures.cloth(rng, 256), 0.8, 0.8)
    color = hue(rng, (0, 0.07), (0.78, 0.92)) if kind == "pale" else hue(rng, (0.1, 0.28), (0.55, 0.85))
    return textured(textures.mottled(rng, 256, color, 0.008, 0.008), 1.5, 0.8)


def wall_tiles(rng: Rng) -> Finish:
    glaze = textures.mottled(rng, 384, hue(rng, (0, 0.35), (0.55, 0.92)))
    return textured(textures.tiles(rng, glaze, *((6, 6), (4, 8))[rng.integers(2)], 0.025), 0.7, 0.2)


def _earth(rng: Rng) -> np.ndarray:
    """Between grey stone and terracotta."""
    return rng.uniform(0.45, 0.82) * (1 - rng.random() ** 2 * np.array([0, 0.3, 0.48]))
