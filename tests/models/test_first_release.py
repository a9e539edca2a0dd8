import json
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

from hoc_pipeline import load_predictor
from hoc_pipeline.models.nocs_rcnn import model as nocs_rcnn
from tests.models.made_weights import CONFIGS, first_release_answers, made_frame, write_first_release_weights

EXPECTED = json.loads(Path(__file__).with_name("first_release.json").read_text())


@pytest.mark.parametrize("name", CONFIGS)
def test_weights_of_the_first_release_predict_what_they_did(name, tmp_path, monkeypatch):
    monkeypatch.setattr(nocs_rcnn, "mixed_precision", lambda _: nullcontext())  # the answers are those of float32
    answers = first_release_answers(tmp_path, name)
    assert [answer[0] for answer in answers] == [answer[0] for answer in EXPECTED[name]]
    np.testing.assert_allclose([a[1:] for a in answers], [a[1:] for a in EXPECTED[name]], rtol=1e-3, atol=1e-3)


def test_they_do_not_claim_to_know_of_hands(tmp_path):
    predictor = load_predictor(write_first_release_weights(tmp_path / "weights", "crop_net"), "cpu", min_confidence=0)
    assert predictor.categories == ("box", "nonstem", "stem")
    assert {(found.held, found.hand_mask) for found in predictor(*made_frame())} == {(None, None)}
