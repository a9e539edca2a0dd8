"""How many frames there should be, and what may be in them."""

from dataclasses import dataclass

import pandas as pd

from hoc_pipeline.core.vocabulary import ON_TABLE

Counts = dict[tuple[str, str, str], int]  # frames by background, object, and grasp or `ON_TABLE`
_COUNTED_BY = ["background", "object", "grasp"]


@dataclass(frozen=True)
class ExpectedFrames:
    """What params.yaml and the inputs imply of a manifest, or what an import's index lists."""

    counts: Counts
    categories: tuple[str, ...]
    most_companions: int = 0
    whole_people: bool = False
    # A photo may have no room for one way of holding one object, which then gets no frames there.
    may_lack_room: bool = False


def tally(frames: pd.DataFrame, counts: Counts) -> pd.DataFrame:
    """`found` and `wanted` for each background, object and grasp that has either."""
    wanted = pd.DataFrame([(*key, count) for key, count in counts.items()], columns=[*_COUNTED_BY, "wanted"])
    found = frames.fillna({"grasp": ON_TABLE}).groupby(_COUNTED_BY).size().rename("found").reset_index()
    both = wanted.merge(found, how="outer").fillna(0).astype({"found": int, "wanted": int})
    return with_ids(both[(both["found"] > 0) | (both["wanted"] > 0)].set_index(_COUNTED_BY))


def with_ids(counts: pd.DataFrame) -> pd.DataFrame:
    """With an `id` that says what is amiss, and the `share` that was found."""
    names = ["/".join(key) if isinstance(key, tuple) else key for key in counts.index]
    rows = zip(names, counts["found"], counts["wanted"], strict=True)
    ids = [f"{name} has {found}, not {wanted}" for name, found, wanted in rows]
    return counts.assign(id=ids, share=counts["found"] / counts["wanted"].clip(lower=1))
