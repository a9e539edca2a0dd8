"""What tops a generated bottle: caps, spouts, nozzles, pumps and triggers."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.mesh import Material, Part
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.objects.generators import finishes
from hoc_pipeline.objects.generators.modelling import moved, rod, tube, turned_part

_SIDES = 24  # a cap is too small for more to show
_WALL_M = 0.0018


@dataclass(frozen=True)
class Closure:
    skirt_m: float  # how far down the neck it reaches
    rise_m: float  # and how far above the lip
    # What stands on it: (radius in metres, share of the rise) from the cap's flat top upwards.
    spire: tuple[tuple[float, float], ...] = ()
    points: bool = False  # whether it has a front, which is then +x
    metallic: bool = False


CLOSURES = {
    "cap": Closure(0.014, 0.002),
    "tall_cap": Closure(0.012, 0.018),
    "flip_top": Closure(0.012, 0.012),
    "crown": Closure(0.005, 0.001, metallic=True),
    "foil": Closure(0.04, 0.001, metallic=True),
    "spout": Closure(0.014, 0.022, ((0.01, 0.25), (0.007, 0.45), (0.009, 0.65), (0.008, 0.95), (0.005, 1))),
    "nozzle": Closure(0.012, 0.026, ((0.009, 0.12), (0.008, 0.45), (0.003, 1))),
    "pump": Closure(0.013, 0.038, ((0.007, 0.08), (0.007, 0.3), (0.004, 0.32), (0.004, 0.68), (0.01, 0.74)), True),
    "trigger": Closure(0.014, 0.048, ((0.011, 0.05), (0.01, 0.55)), True),
}


def closure(style: str, neck_m: float, lip_z_m: float, rng: np.random.Generator) -> list[Part]:
    """One of `CLOSURES`, on a neck of that radius."""
    shape = CLOSURES[style]
    color = finishes.vivid(rng) if rng.random() < 0.25 else finishes.household_color(rng)
    material = finishes.painted(color, rng.uniform(0.25, 0.45), 0.7 * shape.metallic)
    radius, crown = neck_m + (0.0007 if style == "foil" else _WALL_M), 0.002 if shape.spire else shape.rise_m
    profile = [(0.9 * neck_m, -shape.skirt_m), (radius, -shape.skirt_m), (radius, crown - 0.0015)]
    profile += [(radius - 0.0015, crown), *((width, share * shape.rise_m) for width, share in shape.spire)]
    parts = [turned_part([*profile, (0, profile[-1][1])], material, segments=_SIDES)]
    if style == "pump":
        head = [(-0.011, 0.006, 0.003), (-0.006, 0.011, 0.005), (0.007, 0.011, 0.005), (0.014, 0.005, 0.004)]
        parts.append(moved(rod([*head, (0.038, 0.0035, 0.003)], material, 12), (0, 0, shape.rise_m - 0.005)))
    elif style == "trigger":
        parts += _sprayer(material, finishes.painted(finishes.vivid(rng), 0.35), shape.rise_m, rng)
    return [moved(part, (0, 0, lip_z_m)) for part in parts]


def _sprayer(shroud: Material, accent: Material, rise_m: float, rng: np.random.Generator) -> list[Part]:
    """A head that overhangs the hand at the back, and a nozzle and a trigger at the front."""
    back, front = rng.uniform(0.028, 0.042), rng.uniform(0.034, 0.044)
    tail = [(-back, 0.004, 0.004), (0.008 - back, 0.011, 0.012)]
    stations = np.array([*tail, (0, 0.014, 0.016), (0.02, 0.013, 0.014), (front, 0.009, 0.009)])
    drop = np.array([0.018, 0.005, 0, 0, 0])
    head = tube(
        np.stack([stations[:, 0], 0 * drop, rise_m - stations[:, 2] - drop], axis=1), stations[:, 1:], shroud, 12
    )
    nozzle = moved(rod([(front, 0.008), (front + 0.012, 0.0075)], accent, 8), (0, 0, rise_m - 0.009))
    # It is drawn lying down, since a tube may not run vertically.
    lever = tube([(0, 0, 0), (0.018, 0, -0.003), (0.036, 0, 0), (0.05, 0, 0.008)], (0.006, 0.003), accent, 8)
    return [head, nozzle, moved(lever, (front - 0.009, 0, rise_m - 0.016), rotation_about(1, np.pi / 2))]
