"""How a frame is searched. It goes with the weights, so that those of earlier formats give the poses that they gave."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from hoc_pipeline.models.calibration import LOWEST_HEAT, Calibration

_OBJECTNESS_OVER_HEAT = 0.05


@dataclass(frozen=True)
class SearchSettings:
    snaps_aims: bool  # to a grid
    quick_resize: bool  # for the finder
    tiled: bool  # whether the finder's finer level is cut in two, for two cores
    keeps_first_look: bool  # at a lone container, where it was aimed well enough
    score_priors: bool  # whether an odd size, or lying partly outside the frame, lowers the score
    stands_on_planes: bool  # whether one that nobody holds is fitted to the plane that is measured around it
    least_heat: float  # of a proposal
    least_objectness: float  # low, as scoring ranks detections and a user has their own threshold


_FORMAT_1 = SearchSettings(
    snaps_aims=False,
    quick_resize=False,
    tiled=False,
    keeps_first_look=False,
    score_priors=False,
    stands_on_planes=False,
    least_heat=0.2,
    least_objectness=0.25,
)
_FORMAT_2 = replace(_FORMAT_1, snaps_aims=True)
_CURRENT = replace(
    _FORMAT_2, quick_resize=True, tiled=True, keeps_first_look=True, score_priors=True, stands_on_planes=True
)


def settings_for(config: Mapping[str, Any]) -> SearchSettings:
    """`config` is that of a `crop_net`."""
    if not config["crop_backbone"]:
        return _FORMAT_2 if config["traits"] else _FORMAT_1
    is_calibrated = "calibration" in config
    heat = Calibration.from_json(config["calibration"]).least_heat if is_calibrated else LOWEST_HEAT
    return replace(_CURRENT, least_heat=heat, least_objectness=heat + _OBJECTNESS_OVER_HEAT)
