"""The room or garden around a table that stands over the origin. The camera is on the -y side."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.backgrounds.starter import finishes, furniture, textures
from hoc_pipeline.backgrounds.starter.finishes import STEEL, WHITE, textured
from hoc_pipeline.backgrounds.starter.scattering import PERSON_HALF_WIDTH_M
from hoc_pipeline.backgrounds.starter.shapes import blob, block, moved
from hoc_pipeline.backgrounds.starter.textures import Rng
from hoc_pipeline.geometry.mesh import Part

WALL_HEIGHT_M = 2.8
# The room has no ceiling and no wall behind the camera. Ambient light comes in there, and needs no bounces.
_BEHIND_CAMERA_M = 0.6
_ALONG_WALLS = (
    furniture.bookcase,
    furniture.bookcase,
    furniture.sideboard,
    furniture.sideboard,
    furniture.potted_plant,
    furniture.shelving,
    furniture.television,
    furniture.potted_plant,
    furniture.tripod,
    furniture.sofa,
    furniture.radiator,
)


@dataclass(frozen=True, eq=False)
class Surroundings:
    parts: list[Part]
    glowing: list[Part]  # daylight in windows
    half_width_m: float  # walls are at x = -half_width_m and x = half_width_m
    back_m: float  # and at this y


def room(rng: Rng, table_size: np.ndarray, gap_m: float, setting: str, eye_m: np.ndarray) -> Surroundings:
    """A furnished room whose back wall is `gap_m` behind the table, as far as a camera at `eye_m` could see it."""
    half_width, back = min(table_size[0] / 2, 1.1) + rng.uniform(1.2, 1.7), table_size[1] / 2 + gap_m
    paint = finishes.wall(rng)
    parts, glowing = [block((12, 12, 0.1), (0, 0, -0.1), finishes.floor(rng))], []
    if setting == "floor":  # the scene lays its own
        parts.clear()
    elif rng.random() < 0.3:
        parts.append(block((*(table_size[:2] + rng.uniform(0.6, 1.2)), 0.01), (0, 0, 0), finishes.fabric(rng, 1.5)))
    front = min(eye_m[1], -table_size[1] / 2) - _BEHIND_CAMERA_M
    side_length, side_middle = back - front, (back + front) / 2
    walls = (
        (2 * half_width, (0, back, 0), 0.0),
        (side_length, (-half_width, side_middle, 0), np.pi / 2),
        (side_length, (half_width, side_middle, 0), -np.pi / 2),
    )
    for length, middle, yaw in walls:
        wall = [block((length + 0.2, 0.1, WALL_HEIGHT_M), (0, 0.05, 0), paint)]
        wall.append(block((length, 0.03, 0.09), (0, 0, 0), WHITE, 0.005))
        if yaw == 0 and gap_m < 1:
            # The table takes the middle of this wall.
            beside = table_size[0] / 2 + 0.05
            wall += _lined_up(rng, -length / 2, -beside) + _lined_up(rng, beside, length / 2)
        else:
            wall += _lined_up(rng, 0.4 * abs(yaw) - length / 2, length / 2 - 0.4 * abs(yaw))
        sill = max(table_size[2], 0.75) + rng.uniform(0.08, 0.2)
        if setting == "counter" and yaw == 0:
            wall.append(block((length, 0.016, 0.7), (0, 0, table_size[2]), finishes.wall_tiles(rng)))
        else:
            hung, panes = _hangings(rng, length, sill)
            wall += hung
            glowing += moved(panes, middle, yaw)
        parts += moved(wall, middle, yaw)
    return Surroundings(parts, glowing, half_width, back)


def _lined_up(rng: Rng, start: float, end: float) -> list[Part]:
    """Furniture with its back to the plane y = 0, between two values of x."""
    parts, x = [], start
    for index in rng.permutation(len(_ALONG_WALLS))[:5]:
        piece = _ALONG_WALLS[index](rng)
        vertices = np.concatenate([part.vertices for part in piece])
        low, high = vertices.min(axis=0), vertices.max(axis=0)
        left = x + rng.uniform(0.02, 0.3)
        if left + high[0] - low[0] < end:
            parts += moved(piece, (left - low[0], -0.03 - high[1], 0))
            x = left + high[0] - low[0]
        if end - x < 0.6:
            break
    return parts


def _hangings(rng: Rng, length: float, sill: float) -> tuple[list[Part], list[Part]]:
    """Pictures, boards, doors, sockets and windows along the plane y = 0, and the windows' panes."""
    parts, panes = [], []
    for x in np.arange(0.8 - length / 2, length / 2 - 0.6, 1.4) + rng.uniform(-0.2, 0.2):
        kind = rng.choice(["window", "picture", "board", "door", "socket"], p=(0.3, 0.27, 0.18, 0.15, 0.1))
        if kind == "window":
            width, sky = (
                rng.uniform(0.7, 1.0),
                np.linspace(1.6, -0.1, 128)[:, None] + 0.3 * textures.noise(rng, 128, 25),
            )
            view = textures.foliage(rng, 128) + np.clip(sky, 0.15, 1)[..., None] * (0.6, 0.6, 0.8)
            panes += moved(furniture.upright_picture(width, 1.1, view), (x, 0, sill))
            window = [*furniture.framed(width, 1.1, WHITE, 1), block((width + 0.15, 0.14, 0.025), (0, 0, -0.04), WHITE)]
            if rng.random() < 0.5:
                window += moved(furniture.curtain(rng, 1.5), (width / 2 + 0.05, 0, -0.07))
            parts += moved(window, (x, 0, sill))
        elif kind == "picture":
            width, height = rng.uniform(0.3, 0.7, 2)
            picture = furniture.upright_picture(width, height, textures.artwork(rng, 128))
            parts += moved(picture + furniture.framed(width, height, finishes.joinery(rng)), (x, 0, sill + 0.05))
        elif kind == "door":
            parts += moved(furniture.door(rng), (x, 0, 0))
        elif kind == "board":
            face = textures.scribbles(rng, 192) if rng.random() < 0.6 else textures.printed(rng, 192, (0.9, 0.9, 0.86))
            board = furniture.upright_picture(1.0, 0.8, face) + furniture.framed(1.0, 0.8, STEEL)
            parts += moved(board, (x, 0, sill + 0.15))
        else:
            parts.append(block((0.14, 0.02, 0.08), (x, 0, sill), WHITE, 0.005))
    return parts, panes


def garden(rng: Rng, table_size: np.ndarray) -> Surroundings:
    """A patio on a lawn, with shrubs before a fence or a wall."""
    half_width, back = rng.uniform(2.8, 4), rng.uniform(2.4, 3.6)
    parts = [block((30, 30, 0.1), (0, 0, -0.12), textured(textures.foliage(rng, 512), 2.5, 0.9))]
    parts.append(block((*(table_size[:2] + rng.uniform(1.2, 4, 2)), 0.05), (0, 0, -0.05), finishes.ground(rng)))
    boundary = finishes.bricks(rng) if rng.random() < 0.5 else textured(textures.wood(rng, 256, 8, 0.8), 1.1, 0.8)
    crowns = textured(0.7 * textures.foliage(rng, 128), 3.0, 0.9)
    bushes = [furniture.shrub(rng), furniture.shrub(rng), furniture.potted_plant(rng)]
    for middle, yaw in (((0, back, 0), 0.0), ((-half_width, 0, 0), np.pi / 2), ((half_width, 0, 0), -np.pi / 2)):
        # Low enough that its shadow never reaches the table.
        side = [block((8, 0.12, 1.3), (0, 0.06, -0.02), boundary)]
        for x in np.arange(-2.4, 2.5, 1.2):
            side += moved(
                bushes[rng.integers(3)], (x + rng.normal(0, 0.3), -rng.uniform(0.4, 0.9), 0), rng.normal(0, 0.5)
            )
        for x in rng.uniform(-5, 5, 4):  # far enough off that the same holds for trees
            side.append(blob(rng.uniform((1.2, 1, 1.1), (2.2, 1.5, 2)), (x, rng.uniform(4.5, 6), 0), crowns))
        parts += moved(side, middle, yaw)
    return Surroundings(parts, [], half_width, back)


def chairs(rng: Rng, table_size: np.ndarray, far_side: bool, person_x: float | None) -> list[Part]:
    """Matching chairs at the table's ends, and on its far side if there is room. None is where a person is to be."""
    chair, (width, depth, _) = furniture.chair(rng), table_size
    places = [((side * (width / 2 + 0.12), 0, 0), -side * np.pi / 2) for side in (-1, 1)]
    if far_side:
        beside = PERSON_HALF_WIDTH_M + 0.35
        xs = (
            ((-0.33, 0.33) if width > 1.35 else (0,))
            if person_x is None
            else (person_x + rng.choice([-1, 1]) * beside,)
        )
        places += [((x, depth / 2 + 0.15, 0), 0.0) for x in xs]
    parts = []
    for place, yaw in places:
        if rng.random() < 0.7:
            parts += moved(chair, np.multiply(place, rng.uniform(1, 1.3)), yaw + rng.normal(0, 0.2))
    return parts
