from pathlib import Path

from hoc_pipeline.evaluation.scores_folder import Scores
from hoc_pipeline.report.advice import advice
from hoc_pipeline.report.results import Evaluation, Failures, Training

LONG_RUN = Training({"steps": 10**6}, [])


def scored(title, **missed_of):
    groups = [
        {"group": name, "containers": of, "missed": n, "wrong_category": 0} for name, (n, of) in missed_of.items()
    ]
    missed, containers = map(sum, zip(*missed_of.values(), strict=True))
    counts = {"containers": containers, "recall": 100 - 100 * missed / containers}
    counts["by_category"] = {"box": {"containers": containers}}
    scores = Scores(Path(), {"model_categories": ["box"]}, {}, {}, counts)
    return Evaluation("", title, scores, {}, 0, Failures({"tilt": groups}, [], []), {})


def test_the_weakest_case_is_named_only_if_it_is_large_enough_to_be_more_than_chance():
    test = scored("the test split", upright=(5, 200), lying=(20, 30), tilted=(3, 3))
    (text,) = advice(test, [scored("desk", upright=(0, 9))], LONG_RUN, photos=1)
    assert "In the test split, where the tilt is lying, it finds 10 of 30." in text
    even = scored("desk", upright=(5, 200), tilted=(3, 3))
    assert advice(even, [even], LONG_RUN, photos=1) == []


def test_measuring_on_a_camera_comes_before_photos():
    first, second = advice(scored("the test split", upright=(5, 200)), [], LONG_RUN, photos=0)
    assert "inputs/real" in first and "inputs/backgrounds" in second


def test_a_short_run_is_no_fault_when_it_goes_on_from_trained_weights():
    even, short_run = scored("desk", upright=(5, 200)), Training({"steps": 300}, [])
    assert "Train for longer" in advice(even, [even], short_run, photos=1)[0]
    assert advice(even, [even], short_run, photos=1, fine_tuned=True) == []
