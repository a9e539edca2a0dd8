"""The one or two things that would help most, in plain words. Text between backticks is code."""

from collections.abc import Iterator, Sequence
from itertools import islice

from hoc_pipeline.report.results import Evaluation, Training
from hoc_pipeline.settings.presets import PRESETS

_MAX_SUGGESTIONS = 2
_MIN_CONTAINERS = 20  # in a group, for its share of failures to be more than chance
_MIN_RECALL_GAP = 20  # by which a group's recall lies under the whole set's, in percent
_SHORT_RUN_SHARE = 0.5  # of the `standard` preset's steps


def advice(
    test: Evaluation | None,
    real: Sequence[Evaluation],
    training: Training | None,
    photos: int,
    fine_tuned: bool = False,
) -> list[str]:
    """`photos` is the number of frames on a user's own backgrounds."""
    return list(islice(_suggestions(test, real, training, photos, fine_tuned), _MAX_SUGGESTIONS))


def _suggestions(
    test: Evaluation | None, real: Sequence[Evaluation], training: Training | None, photos: int, fine_tuned: bool
) -> Iterator[str]:
    """The most useful first."""
    if test is None or training is None:
        yield "Train and score a model, with `hoc build`."
        return
    steps, standard_steps = training.summary["steps"], PRESETS["standard"]["train.steps"]
    if not fine_tuned and steps < _SHORT_RUN_SHARE * standard_steps:
        yield (
            f"Train for longer. This run took {steps:,} steps, which shows that the pipeline works and not how good "
            f"the model gets. The `standard` preset takes {standard_steps:,}. Or go on from trained weights, with "
            "`train.start_from: shipped`."
        )
    if not any(scored.counts["containers"] for scored in real):
        yield "Measure on your own camera: put some labelled frames in `inputs/real/<set>/`."
    known = test.scores.summary["model_categories"] or ()
    counted = ((name, counts["containers"]) for s in real for name, counts in s.counts["by_category"].items())
    if known and (unknown := sorted({name for name, containers in counted if containers and name not in known})):
        yield (
            f"The real frames hold categories that the model was not trained on: {', '.join(unknown)}. "
            "Add them to `objects.categories`, or put meshes in `inputs/objects/<category>/`."
        )
    if not photos:
        yield "Every background is generated. Add RGB-D photos of your own tables to `inputs/backgrounds/`."
    weak = [
        (shortfall * group["containers"], scored.title, factor, group, found)
        for scored in (*real, test)
        for factor, groups in scored.failures.counts.items()
        for group in groups
        if group["containers"] >= _MIN_CONTAINERS
        for found in [group["containers"] - group["missed"] - group["wrong_category"]]
        if (shortfall := scored.counts["recall"] - 100 * found / group["containers"]) >= _MIN_RECALL_GAP
    ]
    if weak:
        _, title, factor, group, found = max(weak, key=lambda entry: entry[0])
        yield (
            f"Add training data like its weakest case. In {title}, where the {factor} is {group['group']}, it finds "
            f"{found:,} of {group['containers']:,}."
        )
