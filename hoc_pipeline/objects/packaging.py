"""Layouts for the print on generated boxes and cups."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from hoc_pipeline.objects import finishes
from hoc_pipeline.objects.artwork import BLACK, DISPLAY_FONTS, WHITE, Area, Panel, ink_on, invented_word, scaled
from hoc_pipeline.objects.finishes import Rgb

TEXTURE_PX = 512
_OVERSAMPLING = 2  # Pillow draws shapes with hard edges
_LINE_PX = 12


@dataclass(frozen=True)
class Brand:
    """What all the faces of one package share."""

    name: str
    product: str
    font: str
    ground: Rgb
    second: Rgb
    accent: Rgb
    plate: int  # behind the name: nothing (0), an oval (1), a rounded label (2) or a band (3)


def box_print(rng: np.random.Generator, size: np.ndarray, roof_m: float) -> tuple[np.ndarray, np.ndarray]:
    """A box's texture, and the (6, 2, 2) lowest and highest uv of its front, right, back, left, top and bottom.

    The top `roof_m` of the four walls is kept for a gabled roof.
    """
    kraft = finishes.hsv(0.085, rng.uniform(0.35, 0.5), rng.uniform(0.62, 0.78))
    grounds = (finishes.vivid(rng), finishes.off_white(rng), finishes.household_color(rng), kraft)
    brand = _brand(rng, grounds[rng.choice(4, p=[0.55, 0.2, 0.18, 0.07])])
    px_per_m = TEXTURE_PX / max(2 * (size[0] + size[1]), size[2] + size[1])
    width, depth, height, roof = (int(length * px_per_m) * _OVERSAMPLING for length in (*size, roof_m))
    wall = height - roof
    front = _front(brand, Panel(width, wall, brand.ground, rng))
    back = front if rng.random() < 0.45 else _back(brand, Panel(width, wall, brand.ground, rng))
    facts, spine = (draw(brand, Panel(depth, wall, brand.ground, rng)) for draw in (_facts, _spine))
    right, left = (facts, spine) if rng.random() < 0.5 else (spine, facts)
    top, bottom = (_end(brand, Panel(width, depth, brand.ground, rng), is_top) for is_top in (True, False))

    atlas = Image.new("RGB", (2 * (width + depth), height + depth), brand.ground)
    lefts = [0, width, width + depth, 2 * width + depth, 0, width + depth]
    for panel, x, y in zip((front, right, back, left, top, bottom), lefts, [roof] * 4 + [height] * 2, strict=True):
        atlas.paste(panel.image, (x, y))
    if roof:
        slope = Panel(width, roof, brand.second, rng)
        slope.headline(brand.name, (0.15, 0.4, 0.85, 0.9), ink_on(brand.second), brand.font)
        for x in (0, width + depth):
            atlas.paste(slope.image, (x, 0))
    spans = [(width, height), (depth, height)] * 2 + [(width, depth)] * 2
    bottoms = [height] * 4 + [height + depth] * 2
    # A texel short of each edge, where the next panel would bleed in.
    inset = np.array([(1, -1), (-1, 1)]) * _OVERSAMPLING
    corners = np.array([[(x, y), (x + w, y - h)] for x, y, (w, h) in zip(lefts, bottoms, spans, strict=True)]) + inset
    return np.array(atlas.reduce(_OVERSAMPLING)), corners / atlas.size * (1, -1) + (0, 1)


def cup_print(rng: np.random.Generator, ground: Rgb, girth_m: float, height_m: float) -> np.ndarray:
    """A picture that wraps once around a cup."""
    brand = _brand(rng, ground)
    px_per_m = 0.75 * TEXTURE_PX * _OVERSAMPLING / max(girth_m, height_m)
    panel = Panel(round(girth_m * px_per_m), round(height_m * px_per_m), ground, rng)
    style = rng.integers(4)
    if style == 0:
        panel.pattern(brand.second)
    elif style == 1:
        panel.wave(rng.uniform(0.4, 0.8), rng.uniform(0, 0.08), int(rng.integers(1, 6)), brand.second)
    elif style == 2:
        panel.fill((0, rng.uniform(0.2, 0.32), 1, rng.uniform(0.68, 0.8)), brand.second)
    elif rng.random() < 0.5:
        panel.fade(brand.second)
    if rng.random() < 0.4:
        for top in (0.06, 0.9):
            panel.fill((0, top, 1, top + 0.03), brand.accent)
    if rng.random() < 0.65:
        for left in (0.1, 0.6):
            _logo(brand, panel, (left, 0.33, left + 0.3, 0.62))
    return np.array(panel.image.reduce(_OVERSAMPLING))


def _brand(rng: np.random.Generator, ground: Rgb) -> Brand:
    name, product = invented_word(rng, int(rng.integers(2, 4))), invented_word(rng, 2) + " " + invented_word(rng, 1)
    name = name.upper() if rng.random() < 0.4 else name.title()
    font = DISPLAY_FONTS[rng.integers(len(DISPLAY_FONTS))]
    second = max((finishes.household_color(rng) for _ in range(2)), key=lambda color: _contrast(color, ground))
    accent = max((finishes.vivid(rng) for _ in range(3)), key=lambda color: _contrast(color, ground))
    return Brand(name, product.title(), font, ground, second, accent, int(rng.integers(4)))


def _contrast(one: Rgb, other: Rgb) -> float:
    return float(np.linalg.norm(np.subtract(one, other)))


def _logo(brand: Brand, panel: Panel, area: Area, turn: float = 0) -> None:
    if brand.plate == 0:
        panel.headline(brand.name, area, brand.accent, brand.font, ink_on(brand.accent), turn)
        return
    if brand.plate == 1:
        panel.oval(area, brand.accent, WHITE)
    else:
        panel.fill(area, brand.accent, rounding=0.6 if brand.plate == 2 else 0)
    left, top, right, bottom = area
    dx, dy = 0.11 * (right - left), 0.18 * (bottom - top)
    inner = (left + dx, top + dy, right - dx, bottom - dy)
    panel.headline(brand.name, inner, ink_on(brand.accent), brand.font, turn=turn)


def _front(brand: Brand, panel: Panel) -> Panel:
    rng = panel.rng
    if rng.random() < 0.35:
        panel.fade(scaled(brand.ground, rng.choice([0.6, 1.3])))
    if rng.random() < 0.3:
        panel.pattern(scaled(brand.ground, 0.86))
    if rng.random() < 0.7:
        panel.wave(rng.uniform(0.45, 0.8), rng.choice([0, 0.04, 0.1]), rng.uniform(0.3, 1.5), brand.second)
    width, height = panel.image.size
    half_width = rng.uniform(0.34, 0.5) * min(1, 0.9 * height / width)
    half_height = min(0.24, half_width * width / height * rng.uniform(0.7, 1))
    x, y = 0.5 + rng.uniform(-0.12, 0.12), rng.uniform(0.64, 0.7)
    panel.food((x - half_width, y - half_height, x + half_width, y + half_height), finishes.household_color(rng))
    top, margin = rng.uniform(0.04, 0.12), rng.uniform(0.04, 0.16)
    bottom = top + min(rng.uniform(0.16, 0.26), 0.5 * width / height)
    _logo(brand, panel, (margin, top, 1 - margin, bottom), turn=rng.choice([0, 0, 7]))
    subtitle = (0.16, bottom + 0.015, 0.84, bottom + 0.09)
    panel.headline(brand.product, subtitle, ink_on(brand.ground), DISPLAY_FONTS[rng.integers(len(DISPLAY_FONTS))])
    if rng.random() < 0.6:
        panel.badge((rng.choice([0.18, 0.82]), rng.uniform(0.48, 0.6)), rng.uniform(0.1, 0.15), finishes.vivid(rng))
    panel.headline(f"{rng.integers(4, 40) * 25} g", (0.05, 0.92, 0.3, 0.975), WHITE, DISPLAY_FONTS[0], BLACK)
    return panel


def _back(brand: Brand, panel: Panel) -> Panel:
    rng = panel.rng
    _logo(brand, panel, (0.22, 0.03, 0.78, 0.16))
    paper = WHITE if rng.random() < 0.5 else brand.second
    panel.fill((0.05, 0.2, 0.95, 0.56), paper, rounding=0.1)
    panel.small_print((0.09, 0.22, 0.55, 0.55), ink_on(paper), _LINE_PX)
    panel.food((0.58, 0.28, 0.93, 0.48), WHITE)
    if rng.random() < 0.5:
        panel.nutrition_table((0.52, 0.6, 0.95, 0.96), _LINE_PX)
    else:
        panel.barcode((0.58, 0.83, 0.93, 0.95))
    panel.small_print((0.06, 0.61, 0.48, 0.96), ink_on(brand.ground), _LINE_PX)
    return panel


def _facts(brand: Brand, panel: Panel) -> Panel:
    split = panel.rng.uniform(0.45, 0.62)
    panel.nutrition_table((0.08, 0.05, 0.92, split), _LINE_PX)
    panel.small_print((0.09, split + 0.02, 0.91, 0.83), ink_on(brand.ground), _LINE_PX)
    panel.barcode((0.14, 0.85, 0.86, 0.96))
    return panel


def _spine(brand: Brand, panel: Panel) -> Panel:
    if panel.rng.random() < 0.5:
        panel.wave(0.8, 0.01, 0.5, brand.second)
        _logo(brand, panel, (0.12, 0.1, 0.88, 0.72), turn=90)
    else:
        _logo(brand, panel, (0.06, 0.05, 0.94, 0.17))
        panel.small_print((0.1, 0.22, 0.9, 0.66), ink_on(brand.ground), _LINE_PX)
        panel.food((0.08, 0.72, 0.92, 0.92), WHITE)
    return panel


def _end(brand: Brand, panel: Panel, is_top: bool) -> Panel:
    seam = panel.rng.uniform(0.08, 0.2)
    panel.fill((0, seam, 1, seam + 0.012), scaled(brand.ground, 0.55))  # the edge of the closing flap
    if is_top:
        _logo(brand, panel, (0.2, 0.28, 0.8, 0.85))
    else:
        panel.small_print((0.06, 0.3, 0.5, 0.9), ink_on(brand.ground), _LINE_PX)
        panel.barcode((0.58, 0.32, 0.92, 0.85))
    return panel
