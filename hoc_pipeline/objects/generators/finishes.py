"""Colours and plain materials for generated containers."""

import colorsys

import cv2
import numpy as np

from hoc_pipeline.geometry.mesh import Material
from hoc_pipeline.pictures.images import linear_from_srgb

Rgb = tuple[int, int, int]


def hsv(hue: float, saturation: float, value: float) -> Rgb:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return round(red * 255), round(green * 255), round(blue * 255)


def off_white(rng: np.random.Generator) -> Rgb:
    return hsv(rng.uniform(0.08, 0.16), rng.uniform(0, 0.08), rng.uniform(0.88, 0.95))


def vivid(rng: np.random.Generator) -> Rgb:
    """Half the time a red, yellow, green or blue, as shelves have more of those."""
    hue = rng.choice([0.0, 0.07, 0.13, 0.33, 0.6]) + rng.normal(0, 0.015) if rng.random() < 0.5 else rng.random()
    return hsv(hue, rng.uniform(0.65, 0.95), rng.uniform(0.55, 0.92))


def household_color(rng: np.random.Generator) -> Rgb:
    """White, vivid, pastel or dark."""
    pastel = hsv(rng.random(), rng.uniform(0.15, 0.45), rng.uniform(0.7, 0.9))
    dark = hsv(rng.random(), rng.uniform(0, 0.7), rng.uniform(0.12, 0.35))
    return (off_white(rng), vivid(rng), pastel, dark)[rng.choice(4, p=[0.3, 0.35, 0.2, 0.15])]


def painted(color: Rgb, roughness: float, metallic: float = 0.0) -> Material:
    red, green, blue = linear_from_srgb(np.array(color, np.uint8)).tolist()
    return Material((red, green, blue), roughness=roughness, metallic=metallic)


def metal(rng: np.random.Generator) -> Material:
    """Steel, brass or copper."""
    colors = ((205, 205, 208), (225, 195, 125), (225, 160, 130))
    return painted(colors[rng.choice(3, p=[0.6, 0.2, 0.2])], rng.uniform(0.2, 0.4), metallic=1.0)


def tinplate(rng: np.random.Generator) -> Material:
    """Bare steel or aluminium, or one time in six under a golden lacquer."""
    return painted((222, 200, 150) if rng.random() < 0.17 else (212, 213, 216), rng.uniform(0.22, 0.42), metallic=1.0)


def wood(rng: np.random.Generator) -> Material:
    """Its grain runs along u."""
    color = hsv(rng.uniform(0.06, 0.1), rng.uniform(0.4, 0.65), rng.uniform(0.4, 0.82))
    grain = cv2.resize(np.tile(rng.uniform(0.72, 1.05, (40, 4)), 3), (192, 64))[:, 64:128]
    return Material(texture=np.rint(grain[..., None] * color).astype(np.uint8), roughness=rng.uniform(0.4, 0.7))


def glass(rng: np.random.Generator, plastic: bool = False) -> Material:
    """Clear, or one time in six tinted. The tint is faint because it multiplies at each of four surfaces."""
    tint = hsv(rng.random(), rng.uniform(0.03, 0.12), 1.0) if rng.random() < 0.17 else (253, 254, 253)
    roughness = rng.uniform(0.03, 0.12) if plastic else rng.uniform(0, 0.02)
    return Material(painted(tint, 0).color, roughness=roughness, transmission=1.0, ior=1.49 if plastic else 1.5)
