"""The things that are printed on packaging: words, pictures, patterns, barcodes and tables."""

import importlib.util
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFont

from hoc_pipeline.objects.generators.finishes import Rgb, hsv

Area = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the panel
WHITE, BLACK = (240, 240, 236), (24, 22, 24)
# These come with matplotlib, so every machine draws the same letters.
DISPLAY_FONTS = (
    *("DejaVuSans-Bold", "DejaVuSans-BoldOblique", "DejaVuSerif-Bold", "DejaVuSerif-BoldItalic"),
    *("STIXGeneralBol", "STIXGeneralBolIta", "cmb10", "cmss10"),
)
_BODY_FONT = "DejaVuSans"
_ONSETS = ("b", "br", "c", "ch", "cr", "d", "f", "g", "gr", "k", "l", "m", "n", "p", "r", "s", "st", "t", "v", "z")
_VOWELS = ("a", "e", "i", "o", "u", "a", "o", "ee", "ia", "oo")
_ENDINGS = ("", "", "", "s", "n", "x", "l", "ts", "r")


def invented_word(rng: np.random.Generator, syllables: int) -> str:
    picks = rng.integers(0, (len(_ONSETS), len(_VOWELS)), (syllables, 2))
    return "".join(_ONSETS[onset] + _VOWELS[vowel] for onset, vowel in picks) + _ENDINGS[rng.integers(len(_ENDINGS))]


def ink_on(color: Rgb) -> Rgb:
    """Black or white, whichever reads better."""
    return BLACK if np.dot(color, (0.3, 0.59, 0.11)) > 150 else WHITE


def scaled(color: Rgb, factor: float) -> Rgb:
    red, green, blue = (min(255, round(channel * factor)) for channel in color)
    return red, green, blue


@cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    spec = importlib.util.find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    path = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / f"{name}.ttf"
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


class Panel:
    """One printed face, drawn on in shares of its width and height."""

    def __init__(self, width: int, height: int, color: Rgb, rng: np.random.Generator) -> None:
        self.image = Image.new("RGB", (width, height), color)
        self.draw = ImageDraw.Draw(self.image)
        self.rng = rng

    def pixels(self, area: Area) -> tuple[int, int, int, int]:
        left, top, right, bottom = np.rint(np.multiply(area, self.image.size * 2)).astype(int).tolist()
        return left, top, max(right, left + 1), max(bottom, top + 1)

    def fill(self, area: Area, color: Rgb, rounding: float = 0.0) -> None:
        left, top, right, bottom = box = self.pixels(area)
        self.draw.rounded_rectangle(box, int(rounding * min(right - left, bottom - top) / 2), color)

    def oval(self, area: Area, color: Rgb, edge: Rgb | None = None) -> None:
        self.draw.ellipse(self.pixels(area), color, edge, max(1, min(self.image.size) // 70))

    def fade(self, color: Rgb) -> None:
        """Blends into `color` towards the bottom."""
        self.image.paste(color, mask=Image.linear_gradient("L").resize(self.image.size, Image.Resampling.NEAREST))

    def wave(self, level: float, swing: float, cycles: float, color: Rgb) -> None:
        """Colours everything below a sine wave."""
        x = np.linspace(0, 1, 64)
        y = level + swing * np.sin(2 * np.pi * (cycles * x + self.rng.random()))
        outline = np.vstack([np.stack([x, y], axis=1), (1, 1), (0, 1)]) * self.image.size
        self.draw.polygon(outline.ravel().tolist(), color)

    def pattern(self, color: Rgb) -> None:
        """Stripes, checks, dots or rays over the whole panel. All but the rays meet themselves around a cup."""
        width, height = self.image.size
        period = width / self.rng.integers(6, 22)
        x, y = np.arange(width, dtype=np.float32) / period, np.arange(height, dtype=np.float32)[:, None] / period
        duty = self.rng.uniform(0.2, 0.5)
        match self.rng.integers(6):
            case 0:
                mask = (x % 1 < duty) & (y >= 0)
            case 1:
                mask = (y % 1 < duty) & (x >= 0)
            case 2:
                mask = (y + np.abs(x % 1 - 0.5)) % 1 < duty
            case 3:
                mask = (x % 1 < 0.5) ^ (y % 1 < 0.5)
            case 4:
                mask = ((x + np.floor(y) / 2) % 1 - 0.5) ** 2 + (y % 1 - 0.5) ** 2 < (0.7 * duty) ** 2
            case _:
                mask = np.sin(14 * np.arctan2(y - 0.6 * y.max(), x - x.mean())) > 0
        self.image.paste(color, mask=Image.fromarray(mask))

    def headline(self, text: str, area: Area, color: Rgb, font: str, edge: Rgb | None = None, turn: float = 0) -> None:
        """Text that fills `area`, turned anticlockwise by `turn` degrees, and stretched by up to a half."""
        face = _font(font, 48)
        letters = Image.new("L", (round(face.getlength(text)) + 24, 84))
        ImageDraw.Draw(letters).text((12, 8), text, 255, face)
        outline = Image.fromarray(cv2.dilate(np.asarray(letters), np.ones((7, 7), np.uint8)))
        masks = [mask.crop(outline.getbbox()) for mask in (outline, letters)]
        masks = [mask.rotate(turn, Image.Resampling.BILINEAR, expand=True) for mask in masks]
        left, top, right, bottom = self.pixels(area)
        fit = np.divide((right - left, bottom - top), masks[0].size)
        width, height = np.maximum(np.minimum(fit, 1.5 * fit.min()) * masks[0].size, 1).astype(int).tolist()
        corner = (left + right - width) // 2, (top + bottom - height) // 2
        for ink, mask in zip((edge, color), masks, strict=True):
            if ink is not None:
                self.image.paste(ink, corner, mask.resize((width, height), Image.Resampling.BILINEAR))

    def small_print(self, area: Area, color: Rgb, line_px: int) -> None:
        """Paragraphs. Setting type is slow, so each line is another stretch of one long line."""
        left, top, right, bottom = self.pixels(area)
        strip = _line_of_words(line_px)
        for y in range(top, bottom - line_px, line_px):
            ends_paragraph = self.rng.random() < 0.25
            length = round((right - left) * self.rng.uniform(*((0.1, 0.6) if ends_paragraph else (0.88, 1))))
            line = ImageChops.offset(strip, int(self.rng.integers(strip.width)), 0).crop((0, 0, length, strip.height))
            self.image.paste(color, (left, y), line)

    def nutrition_table(self, area: Area, line_px: int) -> None:
        left, top, right, bottom = area
        self.draw.rectangle(self.pixels(area), WHITE, BLACK, 2)
        margin, head = 0.06 * (right - left), top + 0.13 * (bottom - top)
        title = invented_word(self.rng, 3).title()
        self.headline(title, (left + margin, top + 0.01, right - margin, head), BLACK, DISPLAY_FONTS[0])
        x0, y0, x1, y1 = self.pixels((left + margin, head, right - margin, bottom))
        rows = range(y0, y1 - 2 * line_px, round(1.35 * line_px))
        strip, figures = _line_of_words(line_px), _line_of_figures(line_px)
        for index, y in enumerate(rows):
            self.draw.line((x0, y, x1, y), BLACK, 4 if index % 5 == 0 else 1)
            for source, x, share in ((strip, x0, self.rng.uniform(0.3, 0.65)), (figures, x1 - (x1 - x0) // 4, 0.25)):
                start = int(self.rng.integers(source.width // 2))
                words = source.crop((start, 0, start + round(share * (x1 - x0)), source.height))
                self.image.paste(BLACK, (x, y + 2), words)

    def barcode(self, area: Area) -> None:
        left, top, right, bottom = self.pixels(area)
        self.draw.rectangle((left, top, right, bottom), WHITE)
        edges = np.cumsum(self.rng.integers(1, 4, 44))
        edges = left + (right - left) * (0.08 + 0.84 * edges / edges[-1])
        for start, end in edges.reshape(-1, 2).tolist():
            self.draw.rectangle((start, 0.9 * top + 0.1 * bottom, max(start, end - 1), (top + 3 * bottom) / 4), BLACK)
        digits = (area[0], (area[1] + 3.3 * area[3]) / 4.3, area[2], area[3])
        self.headline(str(self.rng.integers(10**11, 10**12)), digits, BLACK, _BODY_FONT)

    def badge(self, centre: tuple[float, float], radius: float, color: Rgb) -> None:
        """A round or starred flash with a number in it. `radius` is a share of the shorter side."""
        reach = radius * min(self.image.size) / np.array(self.image.size)
        angles = np.arange(32) * np.pi / 16
        spikes = 1 - self.rng.choice([0, 0.2]) * (np.arange(32) % 2)
        outline = centre + np.stack([np.cos(angles), np.sin(angles)], axis=1) * spikes[:, None] * reach
        self.draw.polygon((outline * self.image.size).ravel().tolist(), color)
        (left, top), (right, bottom) = centre - 0.62 * reach, centre + 0.62 * reach
        self.headline(f"{self.rng.integers(2, 20) * 5}%", (left, top, right, bottom), ink_on(color), DISPLAY_FONTS[0])

    def food(self, area: Area, dish: Rgb) -> None:
        """A shaded heap of flakes, sticks or fruit, often in a bowl."""
        rng, (left, top, right, bottom) = self.rng, self.pixels(area)
        centre, reach = np.array([left + right, top + bottom]) / 2, np.array([right - left, bottom - top]) / 2
        fruit = rng.random() < 0.3
        hue = rng.choice([0.0, 0.07, 0.14, 0.27, 0.8]) if fruit else rng.uniform(0.06, 0.13)
        base = hsv(hue, rng.uniform(0.55, 0.9), rng.uniform(0.75, 0.98) if fruit else rng.uniform(0.5, 0.98))
        garnish = hsv(rng.choice([0.0, 0.3, 0.66]), 0.8, 0.65)
        if not fruit and rng.random() < 0.75:
            for step in np.linspace(0, 1, 8):
                corner = reach * (1 - 0.06 * step, 1 - 0.18 * step)
                middle = centre - (0, 0.18 * step * reach[1])
                self.draw.ellipse([*(middle - corner), *(middle + corner)], scaled(dish, 0.6 + 0.4 * step))
            centre, reach = centre - (0, 0.24 * reach[1]), reach * (0.84, 0.64)
            self.draw.ellipse([*(centre - reach), *(centre + reach)], scaled(base, 0.45))
        count = rng.integers(4, 10) if fruit else rng.integers(40, 110)
        radius = np.sqrt(reach.prod() / count) * (0.95 if fruit else 1.25)
        stretch = 1 if fruit else rng.choice([1, 1.3, 2])
        around = np.exp(1j * np.linspace(0, 2 * np.pi, 18, endpoint=False))
        places = np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
        for place in places[np.argsort(places.imag)]:
            shape = (around.real * stretch + 1j * around.imag / stretch) * np.exp(2j * np.pi * rng.random()) * radius
            shape *= rng.uniform(0.97 if fruit else 0.82, 1, len(around))
            middle = complex(*(centre + np.array([place.real, place.imag]) * np.maximum(reach - radius, 0)))
            color = scaled(garnish if rng.random() < 0.08 else base, rng.uniform(0.85, 1.05))
            for size, light in ((1, 0.62), (0.88, 0.84), (0.68, 1), (0.32, 1.15)):
                outline = middle + shape * size - (1 - size) * radius / stretch * (0.3 + 0.4j)
                self.draw.polygon(outline.view(float).tolist(), scaled(color, light))


def _typeset(text: str, line_px: int) -> Image.Image:
    face = _font(_BODY_FONT, round(0.8 * line_px))
    strip = Image.new("L", (round(face.getlength(text)), line_px))
    ImageDraw.Draw(strip).text((0, 0), text, 255, face)
    return strip


@cache
def _line_of_words(line_px: int) -> Image.Image:
    rng = np.random.default_rng(0)
    return _typeset(" ".join(invented_word(rng, count) for count in rng.integers(1, 4, 32)), line_px)


@cache
def _line_of_figures(line_px: int) -> Image.Image:
    return _typeset(" ".join(f"{number}g" for number in np.random.default_rng(0).integers(1, 99, 24)), line_px)
