"""Layouts for the print on generated packages, crockery and books."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from hoc_pipeline.objects.generators import finishes
from hoc_pipeline.objects.generators.artwork import (
    BLACK,
    DISPLAY_FONTS,
    WHITE,
    Area,
    Panel,
    ink_on,
    invented_word,
    scaled,
)
from hoc_pipeline.objects.generators.finishes import Rgb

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


def box_print(rng: np.random.Generator, size: np.ndarray, roof_m: float, plain: bool) -> tuple[np.ndarray, np.ndarray]:
    """A box's texture, and the (6, 2, 2) lowest and highest uv of its front, right, back, left, top and bottom.

    The top `roof_m` of the four walls is kept for a gabled roof. A `plain` box has only tape and a label.
    """
    kraft = finishes.hsv(0.085, rng.uniform(0.35, 0.5), rng.uniform(0.62, 0.78))
    grounds = (finishes.vivid(rng), finishes.off_white(rng), finishes.household_color(rng), kraft)
    brand = _brand(rng, grounds[rng.choice(4, p=[0.1, 0.2, 0.25, 0.45] if plain else [0.55, 0.2, 0.18, 0.07])])
    px_per_m = TEXTURE_PX / max(2 * (size[0] + size[1]), size[2] + size[1])
    width, depth, height, roof = (int(length * px_per_m) * _OVERSAMPLING for length in (*size, roof_m))
    wall = height - roof
    blanks = [Panel(*span, brand.ground, rng) for span in [(width, wall), (depth, wall)] * 2 + [(width, depth)] * 2]
    panels = _taped(brand, blanks) if plain else _printed(brand, blanks)

    atlas = Image.new("RGB", (2 * (width + depth), height + depth), brand.ground)
    lefts = [0, width, width + depth, 2 * width + depth, 0, width + depth]
    for panel, x, y in zip(panels, lefts, [roof] * 4 + [height] * 2, strict=True):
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
    panel = _decorated(brand, _wrapper(girth_m, height_m, ground, rng, 0.75))
    if rng.random() < 0.65:
        for left in (0.1, 0.6):
            _logo(brand, panel, (left, 0.33, left + 0.3, 0.62))
    return np.array(panel.image.reduce(_OVERSAMPLING))


def crockery_print(rng: np.random.Generator, ground: Rgb, girth_m: float, height_m: float) -> np.ndarray:
    """A pattern with no words, which wraps once around."""
    panel = _decorated(_brand(rng, ground), _wrapper(girth_m, height_m, ground, rng, 0.6))
    return np.array(panel.image.reduce(_OVERSAMPLING))


def label_print(rng: np.random.Generator, girth_m: float, height_m: float, drink: bool = False) -> np.ndarray:
    """A label that wraps once around a can or a bottle, with its front to -y and its small print to +y."""
    grounds = (finishes.vivid(rng), finishes.off_white(rng), finishes.household_color(rng))
    brand = _brand(rng, grounds[rng.choice(3, p=[0.55, 0.25, 0.2])])
    panel = _wrapper(girth_m, height_m, brand.ground, rng, 0.85)
    if rng.random() < 0.4:
        panel.fade(scaled(brand.ground, rng.choice([0.55, 1.3])))
    if rng.random() < 0.7:
        panel.wave(rng.uniform(0.5, 0.85), rng.choice([0, 0.04, 0.12]), int(rng.integers(1, 4)), brand.second)
    aspect = girth_m / height_m
    if drink and rng.random() < 0.5:
        _logo(brand, panel, (0.65, 0.14, 0.85, 0.9), turn=90)
    elif aspect > 3.5:  # a narrow band has room for its name and picture only side by side
        _logo(brand, panel, (0.55, 0.18, 0.82, 0.8))
        panel.food((0.84, 0.2, 0.97, 0.85), WHITE)
    else:
        _logo(brand, panel, (0.57, 0.1, 0.93, 0.1 + min(0.3, 0.18 * aspect)))
        panel.headline(brand.product, (0.62, 0.42, 0.88, 0.51), ink_on(brand.ground), brand.font)
        panel.food((0.61, 0.54, 0.89, 0.54 + min(0.4, 0.24 * aspect)), WHITE)
    if rng.random() < 0.5:
        _logo(brand, panel, (0.13, 0.15, 0.37, 0.15 + min(0.45, 0.13 * aspect)))
        panel.small_print((0.13, 0.64, 0.37, 0.94), ink_on(brand.ground), _LINE_PX)
    else:
        panel.nutrition_table((0.12, 0.12, 0.26, 0.88), _LINE_PX)
        panel.small_print((0.275, 0.12, 0.39, 0.9), ink_on(brand.ground), _LINE_PX)
    panel.barcode((0.41, 0.62, 0.5, 0.88))
    return np.array(panel.image.reduce(_OVERSAMPLING))


def cover_print(rng: np.random.Generator, ground: Rgb) -> np.ndarray:
    """A title, a picture and an author, for a book or a screen."""
    brand, panel = _brand(rng, ground), Panel(144, 200, ground, rng)
    top = rng.uniform(0.3, 0.45)
    if rng.random() < 0.7:
        picture = _decorated(brand, Panel(int(rng.integers(70, 145)), 80, brand.accent, rng)).image
        panel.image.paste(picture, ((panel.image.width - picture.width) // 2, round(200 * top)))
    panel.headline(brand.name, (0.12, 0.07, 0.88, top - 0.14), ink_on(ground), brand.font)
    panel.headline(brand.product, (0.25, 0.88, 0.75, 0.95), ink_on(ground), brand.font)
    return np.array(panel.image)


def _wrapper(girth_m: float, height_m: float, ground: Rgb, rng: np.random.Generator, share: float) -> Panel:
    """A blank whose longer side will be `share` of the largest texture's."""
    px_per_m = share * TEXTURE_PX * _OVERSAMPLING / max(girth_m, height_m)
    return Panel(round(girth_m * px_per_m), round(height_m * px_per_m), ground, rng)


def _decorated(brand: Brand, panel: Panel) -> Panel:
    rng = panel.rng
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
    return panel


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


def _printed(brand: Brand, blanks: list[Panel]) -> list[Panel]:
    """A product's six faces. One that lies flat has its picture on its lid, and its small print underneath."""
    front, right, back, left, top, bottom = blanks
    rng = front.rng
    if top.image.height > 1.3 * front.image.height:
        edges = [_end(brand, panel, panel is not back) for panel in (front, right, back, left)]
        return [*edges, _front(brand, top), _back(brand, bottom)]
    front = _front(brand, front)
    back = front if rng.random() < 0.45 else _back(brand, back)
    right, left = (_facts(brand, right), _spine(brand, left))[:: rng.choice([1, -1])]
    return [front, right, back, left, _end(brand, top, True), _end(brand, bottom, False)]


def _taped(brand: Brand, blanks: list[Panel]) -> list[Panel]:
    """A parcel's six faces."""
    front, _, back, _, top, bottom = blanks
    rng = front.rng
    tape = scaled(brand.ground, rng.choice([0.75, 1.12]))
    for panel in (top, bottom):
        panel.fill((0, 0.38, 1, 0.62), tape)
        panel.fill((0, 0.495, 1, 0.505), scaled(brand.ground, 0.55))
    if rng.random() < 0.6:
        left, upper = rng.uniform(0.08, 0.45, 2)
        front.fill((left, upper, left + 0.45, upper + 0.42), WHITE)
        front.small_print((left + 0.03, upper + 0.02, left + 0.42, upper + 0.22), BLACK, _LINE_PX)
        front.barcode((left + 0.03, upper + 0.23, left + 0.42, upper + 0.4))
    if rng.random() < 0.6:
        back.headline(brand.name, (0.2, 0.3, 0.8, 0.65), ink_on(brand.ground), brand.font)
    return blanks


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
