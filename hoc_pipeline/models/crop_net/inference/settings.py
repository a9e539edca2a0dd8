"""How a frame is searched. It goes with the weights, so that those of earlier formats give the poses that they gave."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class SearchSettings:
    snaps_aims: bool  # to a grid
    quick_resize: bool  # for the finder
    tiled: bool  # whether the finder's finer level is cut in two, for two cores
    keeps_first_look: bool  # where it was aimed well enough
    least_heat: float  # of a proposal
    least_objectness: float  # low, as scoring ranks detections and a user has their own threshold


_FORMAT_1 = SearchSettings(
    snaps_aims=False, quick_resize=False, tiled=False, keeps_first_look=False, least_heat=0.2, least_objectness=0.25
)
_FORMAT_2 = replace(_FORMAT_1, snaps_aims=True)
_CURRENT = replace(_FORMAT_2, quick_resize=True, tiled=True)


def settings_for(config: Mapping[str, Any]) -> SearchSettings:
    """`config` is that of a `crop_net`."""
    if config["crop_backbone"]:
        return _CURRENT
    return _FORMAT_2 if config["traits"] else _FORMAT_1
