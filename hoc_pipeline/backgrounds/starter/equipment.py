"""The clutter of desks and labs. Each thing rests on z = 0 around the origin, and none looks like a container."""

import numpy as np

from hoc_pipeline.backgrounds.starter import finishes, textures
from hoc_pipeline.backgrounds.starter.finishes import BLACK, STEEL, WHITE, plain, plastic, textured
from hoc_pipeline.backgrounds.starter.shapes import Finish, blob, block, disc, moved, panel, tube
from hoc_pipeline.backgrounds.starter.textures import Rng
from hoc_pipeline.geometry.mesh import Part

_ORIGIN = (0, 0, 0)


def _keys(width: float, depth: float, height: float, finish: Finish) -> list[Part]:
    across, down = round(width / 0.02), round(depth / 0.02)
    places = [((x + 0.5) / across - 0.5, (y + 0.5) / down - 0.5) for x in range(across) for y in range(down)]
    return [block((0.016, 0.016, 0.003), (x * width, y * depth, height), finish, 0.001) for x, y in places]


def _screen(rng: Rng, width: float, height: float, case: Finish) -> list[Part]:
    """Lying face up, with its lower edge on the x axis."""
    picture = textured(textures.artwork(rng, 128) * rng.choice([0.08, 0.9]), roughness=0.2).material
    parts = [
        block((width, height, 0.007), (0, 0, -0.007), case, 0.003),
        panel(width - 0.02, height - 0.02, 3e-4, picture),
    ]
    return moved(parts, (0, height / 2, 0))


def laptop(rng: Rng) -> list[Part]:
    case = plain(np.full(3, rng.choice([0.16, 0.4, 0.72])), 0.4)
    lid = moved(_screen(rng, 0.3, 0.2, case), (0, 0.1, 0.012), tilt=rng.uniform(1.1, 1.4))
    keys = moved(_keys(0.26, 0.1, 0.0105, BLACK), (0, 0.03, 0))
    return [block((0.3, 0.21, 0.012), _ORIGIN, case, 0.005), *keys, *lid]


def monitor(rng: Rng) -> list[Part]:
    stand = [blob((0.1, 0.08, 0.008), _ORIGIN, BLACK), tube([(0, 0.03, 0), (0, 0.04, 0.2)], 0.015, BLACK)]
    return stand + moved(_screen(rng, 0.44, 0.28, BLACK), (0, 0, 0.09), tilt=1.5)


def keyboard(rng: Rng) -> list[Part]:
    case = (BLACK, WHITE)[rng.integers(2)]
    mouse = blob((0.03, 0.052, 0.017), (0.19, rng.normal(0, 0.02), 0), case)
    return moved(
        [block((0.29, 0.115, 0.012), _ORIGIN, case, 0.004), *_keys(0.275, 0.1, 0.012, case), mouse], (-0.04, 0, 0)
    )


def phone(rng: Rng) -> list[Part]:
    return moved(_screen(rng, *((0.075, 0.15), (0.16, 0.22))[rng.integers(2)], BLACK), (0, -0.08, 0.008))


def headphones(rng: Rng) -> list[Part]:
    shell, arc = (BLACK, plastic(rng))[rng.integers(2)], np.linspace(-0.3, np.pi + 0.3, 7)
    band = tube(np.stack([0.075 * np.cos(arc), 0.095 * np.sin(arc), np.full(7, 0.02)], axis=1), 0.009, shell)
    return [band, *(blob((0.022, 0.042, 0.034), (x, -0.04, 0), shell) for x in (-0.055, 0.055))]


def tools(rng: Rng) -> list[Part]:
    grip = tube([(x, 0, 0.013) for x in (-0.1, -0.08, -0.04, -0.01)], (0.008, 0.013, 0.012, 0.009), plastic(rng))
    screwdriver = [grip, tube([(-0.01, 0, 0.013), (0.1, 0, 0.004)], 0.003, STEEL)]
    handle = tube([(-0.13, 0, 0.012), (0.11, 0, 0.012)], (0.012, 0.009), finishes.timber(rng))
    hammer = [handle, block((0.026, 0.1, 0.025), (0.11, 0, 0), STEEL, 0.005)]
    return hammer + moved(screwdriver, (-0.02, 0.06, 0), rng.normal(0, 0.15)) if rng.random() < 0.6 else screwdriver


def desk_lamp(rng: Rng) -> list[Part]:
    """With a bar for a head, since a shade looks like a cup."""
    paint, height = (BLACK, WHITE, STEEL, plastic(rng))[rng.integers(4)], rng.uniform(0.25, 0.36)
    neck = tube([(0, 0.03, 0), (0, 0.05, height * 0.6), (0, 0.02, height * 0.95), (0, -0.03, height)], 0.006, paint)
    return [disc(0.065, 0.014, _ORIGIN, paint), neck, blob((0.03, 0.065, 0.011), (0, -0.07, height - 0.011), paint)]


def cable(rng: Rng) -> list[Part]:
    turn, sheath = np.linspace(0, rng.uniform(7, 13), 12), (BLACK, WHITE)[rng.integers(2)]
    radius = rng.uniform(0.035, 0.075, 12)
    path = np.stack(
        [radius * np.cos(turn) + np.linspace(-0.06, 0.06, 12), radius * np.sin(turn), 0.003 + turn / 3000], 1
    )
    return [tube(path, 0.0025, sheath), block((0.03, 0.02, 0.012), (*path[0, :2], 0), sheath)]


def marker_board(rng: Rng) -> list[Part]:
    side = rng.uniform(0.1, 0.22)
    return [panel(side, side, 0.002, textured(textures.markers(rng, 128)).material)]


def remote(rng: Rng) -> list[Part]:
    """Or a calculator, when it comes out wide."""
    width, buttons = rng.choice([0.045, 0.085]), plain(np.full(3, rng.uniform(0.4, 0.8)))
    return [block((width, 0.16, 0.014), _ORIGIN, BLACK, 0.006), *_keys(width - 0.008, 0.1, 0.013, buttons)]


def circuit_board(rng: Rng) -> list[Part]:
    chips = [
        block(rng.uniform((0.008, 0.008, 0.002), (0.025, 0.02, 0.012)), (*spot, 0.002), (BLACK, STEEL)[rng.integers(2)])
        for spot in rng.uniform((-0.04, -0.025), (0.04, 0.025), (6, 2))
    ]
    return [block((0.11, 0.075, 0.002), _ORIGIN, plain((0.05, 0.35, rng.uniform(0.15, 0.6)), 0.3)), *chips]


def robot_arm(rng: Rng) -> list[Part]:
    """Leaning over its own base, with round joints, since an upright cylinder looks like a can."""
    paint = (WHITE, STEEL, plastic(rng))[rng.integers(3)]
    joints = np.array([(0, 0, 0.05), (0, 0.11, 0.26), (0, -0.06, 0.42), (0, -0.11, 0.33)]) * rng.uniform(0.8, 1.2)
    links = [tube(joints[index : index + 2], 0.026 - 0.005 * index, paint) for index in range(3)]
    knuckles = [blob(0.036 - 0.004 * index, joint - (0, 0, 0.034), BLACK) for index, joint in enumerate(joints)]
    return [disc(0.08, 0.02, _ORIGIN, BLACK), *links, *knuckles]
