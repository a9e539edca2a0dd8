"""The files that say where and how the headline run fails, with their pictures."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from hoc_pipeline.core.seeds import derive_seed
from hoc_pipeline.evaluation.breakdowns import Conditions, failure_counts, groups_of
from hoc_pipeline.evaluation.frame_errors import FrameError, frame_errors
from hoc_pipeline.evaluation.matching import Comparison
from hoc_pipeline.evaluation.outcomes import Outcome
from hoc_pipeline.evaluation.overlays import FAILURES_SHOWN, Pictures, View, best_to_worst, close_ups, sheet
from hoc_pipeline.pictures.images import write_image
from hoc_pipeline.storage.files import write_json

MAX_EXAMPLES = 48


def write_details(
    headline: Comparison,
    confident: Comparison,
    outcomes: Sequence[Outcome],
    conditions: Conditions,
    pictures: Pictures,
    out: Path,
) -> None:
    """`outcomes` are those of `confident`, which holds what the predictor reports by default."""
    errors = frame_errors(headline)
    sheets: dict[str, Sequence[FrameError | None]]
    sheets = {"overlays.jpg": best_to_worst(errors), "failures.jpg": errors[:FAILURES_SHOWN]}
    shown = {error: View(error.truth, error.predictions) for cells in sheets.values() for error in cells if error}

    groups = {outcome: groups_of(outcome, confident.truths, conditions) for outcome in outcomes}
    failures = [outcome for outcome in outcomes if outcome.kind != "right"]
    reported = defaultdict(list)
    for prediction in confident.predictions:
        reported[prediction.frame].append(prediction)
    examples = {o: View(o.record, reported[o.record.frame]) for o in _diverse_sample({o: groups[o] for o in failures})}

    drawn = close_ups([*shown.values(), *examples.values()], pictures)
    for name, cells in sheets.items():
        write_image(out / name, sheet([(drawn[shown[error]], error.caption) if error else None for error in cells]))
    files = {outcome: f"failure_{number:02d}.jpg" for number, outcome in enumerate(examples)}
    for outcome, name in files.items():
        (out / "examples").mkdir(exist_ok=True)
        write_image(out / "examples" / name, drawn[examples[outcome]])

    write_json(out / "frame_errors.json", [error.as_json() for error in errors])
    listed = [
        {"kind": o.kind, "frame": o.record.frame, "caption": o.caption, "groups": groups[o], "example": files.get(o)}
        for o in failures
    ]
    write_json(out / "failures.json", {"counts": failure_counts(groups), "failures": listed})


def _diverse_sample(groups: Mapping[Outcome, Mapping[str, str]]) -> list[Outcome]:
    """Each pick is of the kinds and groups that have the fewest examples so far, so that most counts get one."""
    order = sorted(groups, key=lambda outcome: derive_seed("examples", outcome.record.frame, outcome.caption))
    cells = {outcome: [(outcome.kind, *group) for group in groups[outcome].items()] for outcome in order}
    covered: Counter[tuple[str, ...]] = Counter()
    picks: list[Outcome] = []
    while cells and len(picks) < MAX_EXAMPLES:
        picks.append(
            min(cells, key=lambda outcome: sum(covered[cell] for cell in cells[outcome]) / len(cells[outcome]))
        )
        covered.update(cells.pop(picks[-1]))
    return picks
