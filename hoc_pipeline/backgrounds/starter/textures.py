"""Procedural textures. Each is (size, size, 3) float32 sRGB in 0..1, and those for surfaces repeat without a seam."""

import colorsys
import string

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

Rng = np.random.Generator

_WOODS = (
    (0.80, 0.68, 0.52),  # maple
    (0.74, 0.57, 0.38),  # beech
    (0.64, 0.49, 0.33),  # oak
    (0.58, 0.37, 0.22),  # teak
    (0.40, 0.27, 0.18),  # walnut
    (0.36, 0.19, 0.15),  # mahogany
    (0.56, 0.52, 0.47),  # weathered
    (0.84, 0.78, 0.69),  # limed
)


def hue(rng: Rng, saturation: tuple[float, float], value: tuple[float, float]) -> np.ndarray:
    """(3,) sRGB. Any hue may come up, but as in homes, most are between red and yellow, or blue."""
    shade = (rng.normal(0.07, 0.045), rng.normal(0.58, 0.04), rng.random())[rng.choice(3, p=(0.5, 0.28, 0.22))] % 1
    return np.array(colorsys.hsv_to_rgb(shade, rng.uniform(*saturation), rng.uniform(*value)), np.float32)


def noise(rng: Rng, size: int, coarse: float, fine: float = 0.7, stretch: float = 1.0) -> np.ndarray:
    """(size, size) of unit variance, with features from `fine` to `coarse` pixels, `stretch` times as long in x."""
    frequency = np.hypot(fft.fftfreq(size)[:, None], fft.rfftfreq(size) * stretch).astype(np.float32)
    amplitude = np.exp(-2 * (frequency * fine) ** 2) / np.hypot(frequency, np.float32(0.5 / coarse)) ** 1.2
    amplitude[0, 0] = 0
    spectrum = rng.standard_normal((*frequency.shape, 2), np.float32).view(np.complex64)[..., 0]
    field = fft.irfft2(spectrum * amplitude, (size, size))
    return field / field.std()


def _shaded(color: ArrayLike, relief: np.ndarray) -> np.ndarray:
    return np.asarray(color, np.float32) * (1 + relief[..., None])


def _mixed(a: ArrayLike, b: ArrayLike, share_of_b: np.ndarray) -> np.ndarray:
    share = np.clip(share_of_b, 0, 1)[..., None]
    return np.asarray(a, np.float32) * (1 - share) + np.asarray(b, np.float32) * share


def mottled(rng: Rng, size: int, color: ArrayLike, cloudy: float = 0.015, speckled: float = 0.01) -> np.ndarray:
    """Paint, plaster, concrete or carpet, by how cloudy and how speckled it is."""
    return _shaded(color, cloudy * noise(rng, size, size / 4) + speckled * noise(rng, size, 1.2))


def wood(rng: Rng, size: int, boards: int, gap: float) -> np.ndarray:
    """Boards along x, each with its own growth rings and tone. `gap` is how dark the joints are."""
    rows = np.arange(size)
    board = rows * boards // size
    # Rings are the contours of a smooth field, which gives the arches of flat-sawn timber.
    phase = rng.uniform(1.5, 3.5) * noise(rng, size, size / 2, size / 3.5, 2.5)
    phase += rows[:, None] * rng.integers(25, 60) / size + 0.6 * noise(rng, size, size / 12, size / 25, 8)
    saw = (phase + 0.07 * noise(rng, size, 4, 1.5, 8)) % 1
    rings = np.minimum(saw**2, 4 * (1 - saw)) - 0.25
    relief = rng.uniform(0.08, 0.24) * -rings + rng.uniform(0.012, 0.028) * noise(rng, size, 1.5, 0.5, 16)
    relief += 0.022 * noise(rng, size, 40, 6, 7)
    for index in range(boards):
        own = board == index
        relief[own] = np.roll(relief[own] + rng.normal(0, 0.04), rng.integers(size), axis=1)
        if boards > 1:
            relief[np.argmax(own)] -= gap
    color = np.array(_WOODS[rng.integers(len(_WOODS))]) * rng.uniform(0.9, 1.08) * rng.uniform(0.98, 1.02, 3)
    # Late wood is redder as well as darker.
    return color.astype(np.float32) * (1 + relief[..., None] * np.array([0.85, 1, 1.2], np.float32))


def marble(rng: Rng, size: int) -> np.ndarray:
    pale = rng.random() < 0.7
    ground = hue(rng, (0, 0.07), (0.8, 0.92)) if pale else hue(rng, (0, 0.25), (0.2, 0.35))
    veins = np.zeros((size, size), np.float32)
    for scale in (2, 5):
        contour = np.abs(noise(rng, size, size / scale, size / scale / 12, 2) + 0.06 * noise(rng, size, 8))
        veins += np.exp(-contour * 14) * np.clip(0.5 + 0.4 * noise(rng, size, size / 3, 20), 0, 1) * 1.6 / scale
    return _mixed(mottled(rng, size, ground, 0.03), hue(rng, (0, 0.2), (0.35, 0.5) if pale else (0.7, 0.8)), veins)


def granite(rng: Rng, size: int) -> np.ndarray:
    """Granite, or terrazzo when the chips come out large."""
    stone, chip_px = mottled(rng, size, hue(rng, (0, 0.15), (0.25, 0.85)), 0.03, 0.04), rng.choice([1.5, 2.5, 6])
    for value in ((0.1, 0.3), (0.4, 0.65), (0.7, 0.9)):
        stone = _mixed(
            stone, hue(rng, (0, 0.25), value), 3 * (noise(rng, size, chip_px, chip_px) - rng.uniform(1, 1.7))
        )
    return stone


def tiles(rng: Rng, face: np.ndarray, across: int, down: int, variety: float) -> np.ndarray:
    """`face` cut into tiles with grout between. Oblong ones are laid like bricks, and some square ones in a check."""
    size = len(face)
    y, x = np.mgrid[:size, :size] / size
    row = (y * down).astype(int)
    x = (x * across + (row % 2) * 0.5 * (across != down)) % across
    column = x.astype(int)
    tone = rng.normal(0, variety, (down, across))[row, column]
    if across == down and rng.random() < 0.2:
        tone -= rng.uniform(0.2, 0.7) * ((row + column) % 2)
    joint_px = np.minimum((0.5 - np.abs(x % 1 - 0.5)) / across, (0.5 - np.abs(y * down % 1 - 0.5)) / down) * size
    return _mixed(_shaded(face, tone), hue(rng, (0, 0.1), (0.3, 0.8)), 1.6 - joint_px)


def cloth(rng: Rng, size: int, plain_share: float = 0.36) -> np.ndarray:
    """A weave that is plain, or has stripes, checks, dots, blotches, zigzags, a tartan or a print of flowers."""
    ground = hue(rng, (0.02, 0.15), (0.75, 0.92)) if rng.random() < 0.5 else hue(rng, (0.2, 0.85), (0.2, 0.75))
    pattern = (_stripes, _checks, _checks, _dots, _blotches, _zigzags, _tartan, _flowers, _flowers)[rng.integers(9)]
    dyed = ground if rng.random() < plain_share else pattern(rng, size, ground)
    threads = noise(rng, size, 1.5, 0.5, 14)
    return _shaded(dyed, rng.uniform(0.015, 0.04) * (threads + threads.T) + 0.015 * noise(rng, size, size / 4, 8))


def _dye(rng: Rng, ground: np.ndarray) -> np.ndarray:
    """A colour that shows against the ground."""
    return hue(rng, (0.3, 0.9), (0.15, 0.7)) if ground.mean() > 0.5 else hue(rng, (0, 0.6), (0.7, 0.95))


def _wave(rng: Rng, size: int) -> np.ndarray:
    return np.cos(np.arange(size, dtype=np.float32) * np.float32(2 * np.pi * rng.integers(5, 22) / size))


def _bands(rng: Rng, size: int) -> np.ndarray:
    return np.clip((_wave(rng, size) - rng.uniform(0, 0.8)) * 6 + 0.5, 0, 1)


def _stripes(rng: Rng, size: int, ground: np.ndarray) -> np.ndarray:
    for _ in range(rng.integers(1, 4)):
        ground = _mixed(ground, _dye(rng, ground), 0.85 * _bands(rng, size)[None])
    return ground


def _checks(rng: Rng, size: int, ground: np.ndarray) -> np.ndarray:
    bands = _bands(rng, size)
    return _mixed(ground, _dye(rng, ground), 0.5 * (bands + bands[:, None]))


def _dots(rng: Rng, size: int, ground: np.ndarray) -> np.ndarray:
    wave = _wave(rng, size)
    return _mixed(ground, _dye(rng, ground), (wave + wave[:, None] - rng.uniform(0.8, 1.5)) * 6)


def _blotches(rng: Rng, size: int, ground: np.ndarray) -> np.ndarray:
    return _mixed(ground, _dye(rng, ground), (noise(rng, size, size / 25, size / 35) - 0.6) * 5)


def _zigzags(rng: Rng, size: int, ground: np.ndarray) -> np.ndarray:
    offsets = (np.arcsin(_wave(rng, size)) * size / rng.uniform(50, 120)).astype(int)
    return _mixed(ground, _dye(rng, ground), _bands(rng, size)[(np.arange(size)[:, None] + offsets) % size])


def _tartan(rng: Rng, size: int, ground: np.ndarray) -> np.ndarray:
    warp = _stripes(rng, size, _stripes(rng, size, ground))
    return (warp + warp.transpose(1, 0, 2)) / 2


def _flowers(rng: Rng, size: int, ground: np.ndarray) -> np.ndarray:
    """Blossoms and leaves. Those that cross an edge are drawn again at the other."""
    fabric, radius = np.full((size, size, 3), ground * 255, np.uint8), size * rng.uniform(0.02, 0.06)
    leaf, heart, *petals = ((255 * _dye(rng, ground)).tolist() for _ in range(4))
    for centre in rng.uniform(0, size, (int(rng.uniform(0.04, 0.12) * (size / radius) ** 2), 2)):
        turn, count, petal = rng.uniform(0, 360), rng.integers(5, 9), petals[rng.integers(2)]
        ovals = [(1.2, turn + 140 * side, (0.7, 0.25), leaf) for side in (0, 1)]
        ovals += [(0.55, turn + 360 * index / count, (0.45, 0.24), petal) for index in range(count)]
        for x, y in np.stack(np.meshgrid([-size, 0, size], [-size, 0, size]), -1).reshape(-1, 2) + centre:
            if min(x, y) > -2 * radius and max(x, y) < size + 2 * radius:
                for reach, angle, (long, wide), color in [*ovals, (0, 0, (0.22, 0.22), heart)]:
                    at = x + reach * radius * np.cos(np.radians(angle)), y + reach * radius * np.sin(np.radians(angle))
                    cv2.ellipse(fabric, (at, (2 * long * radius, 2 * wide * radius), angle), color, -1, cv2.LINE_AA)
    return fabric / np.float32(255)


def markers(rng: Rng, size: int) -> np.ndarray:
    """A calibration board or a fiducial, as in any robot's lab."""
    cells = int(rng.integers(6, 10))
    white = np.indices((cells, cells)).sum(axis=0) % 2 if rng.random() < 0.5 else rng.integers(0, 2, (cells, cells))
    board = cv2.resize(
        np.pad(white, 1, constant_values=1).astype(np.float32), (size, size), interpolation=cv2.INTER_NEAREST
    )
    return _mixed((0.1, 0.1, 0.11), (0.92, 0.92, 0.9), board)


def scribbles(rng: Rng, size: int) -> np.ndarray:
    """A whiteboard that has been used."""
    board = np.full((size, size, 3), 232, np.uint8)
    for start in rng.uniform(0.1 * size, 0.8 * size, (rng.integers(4, 14), 2)):
        stroke = start + np.cumsum(rng.normal((size / 120, 0), size / 70, (25, 2)), axis=0)
        ink = (255 * hue(rng, (0.3, 0.9), (0.15, 0.6))).tolist()
        cv2.polylines(board, [stroke.astype(np.int32)], False, ink, 1, cv2.LINE_AA)
    return board / np.float32(255)


def foliage(rng: Rng, size: int) -> np.ndarray:
    """Grass or leaves, seen from some way off."""
    green = _mixed((0.24, 0.38, 0.14), (0.47, 0.52, 0.24), 0.45 + 0.3 * noise(rng, size, size / 5))
    return _shaded(green, 0.2 * noise(rng, size, 2.5))


def artwork(rng: Rng, size: int) -> np.ndarray:
    """Something like a photograph or a painting, for walls, covers and screens."""
    picture = mottled(rng, size, hue(rng, (0.1, 0.7), (0.3, 0.95)), 0.1)
    for _ in range(3):
        patch = (noise(rng, size, size / 2, size / 8) - 0.5) * rng.uniform(1, 8)
        picture = _mixed(picture, hue(rng, (0.1, 0.8), (0.15, 0.95)), patch)
    return picture


def printed(rng: Rng, size: int, paper: ArrayLike) -> np.ndarray:
    """A page or a cover: a heading, lines of made-up words, and often a picture."""
    page = np.full((size, size, 3), np.multiply(paper, 255), np.uint8)
    ink = (35, 35, 40) if page.mean() > 110 else (235, 230, 220)
    for line, top in enumerate(np.arange(0.17, rng.uniform(0.3, 0.95), 0.06)):
        words = "".join(rng.choice(list(string.ascii_lowercase + " " * 5), 34 if line else 11)).title()
        origin, scale = (size // 10, int(top * size)), size / (750 if line else 260)
        cv2.putText(page, words, origin, cv2.FONT_HERSHEY_DUPLEX, scale, ink, 1, cv2.LINE_AA)
    sheet = page / np.float32(255)
    if rng.random() < 0.6:
        top, margin = int(size * rng.uniform(0.3, 0.6)), size // 10
        sheet[top:-margin, margin:-margin] = artwork(rng, size)[top:-margin, margin:-margin]
    return sheet
