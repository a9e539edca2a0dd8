"""Each split's own companions and things, by name.

They are generated from their names and are never main objects. So no split sees another's, and nothing that is
added to a workspace or moved between splits changes which ones a frame draws.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.core.vocabulary import PLATES, SPLITS, THING_KINDS, Split
from hoc_pipeline.objects.categories import BUILT_IN

POOL_SIZE = 1000  # of each category and each kind of thing, in each split
THINGS_DRAWN = 3
_COMPANION, _THING = "companion", "thing"
# What passes for a bowl comes twice as often as the rest.
_THING_WEIGHTS = [1 + (kind in (*PLATES, "mouse")) for kind in THING_KINDS]
_THING_SHARES = [weight / sum(_THING_WEIGHTS) for weight in _THING_WEIGHTS]


@dataclass(frozen=True)
class Member:
    is_container: bool
    split: Split
    kind: str  # a container's category, or one of `THING_KINDS`
    number: int

    @property
    def name(self) -> str:
        return f"{_COMPANION if self.is_container else _THING}_{self.split}_{self.kind}_{self.number}"


def member_named(name: str) -> Member | None:
    """None for a name that is not a pool's."""
    role, _, rest = name.partition("_")
    split, _, rest = rest.partition("_")
    kind, _, number = rest.rpartition("_")
    kinds = {_COMPANION: BUILT_IN, _THING: THING_KINDS}.get(role, ())
    if split not in SPLITS or kind not in kinds or not (number.isascii() and number.isdigit()):
        return None
    return Member(role == _COMPANION, split, kind, int(number))


def companion_categories(categories: Iterable[str]) -> tuple[str, ...]:
    """Those of `objects.categories` that have a generator."""
    return tuple(sorted({name for name in categories if name in BUILT_IN and BUILT_IN[name].kinds}))


def draw_members(split: Split, categories: Iterable[str], companions: int, *key: int | str) -> list[Member]:
    """The few that a run of frames chooses from, since each new mesh costs time to make and to render.

    `key` names the run. The categories take turns, so that a frame seldom has only one.
    """
    if companions == 0:
        return []
    rng = derive_rng("pool", split, *key)
    turns = rng.permutation(companion_categories(categories)).tolist()
    kinds = [(True, kind) for kind in (turns * companions)[:companions]]
    kinds += [(False, kind) for kind in rng.choice(THING_KINDS, THINGS_DRAWN, False, _THING_SHARES).tolist()]
    numbers = rng.choice(POOL_SIZE, len(kinds), replace=False).tolist()
    return [Member(is_container, split, kind, n) for (is_container, kind), n in zip(kinds, numbers, strict=True)]
