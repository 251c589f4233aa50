import numpy as np
import pytest

from arena.core.task import KINDS
from arena.engine.routing.classifier.features import features
from arena.engine.routing.classifier.model import TIERS, LinearModel, shipped
from training.routing.corpus import Example, parse, training_set
from training.routing.train import sharpness, train, vectorise


def test_training_learns_its_labels_and_the_product_reads_the_result():
    examples = training_set()[::40]
    examples += [Example(f"sample {kind}", "medium", kind, edits=True) for kind in KINDS]
    model = LinearModel.parse(train(examples))
    chosen = [TIERS[np.argmax(model.chances(features(e.text)).tiers)] for e in examples]
    assert np.mean([tier == e.tier for tier, e in zip(chosen, examples, strict=True)]) > 0.95


def test_the_shipped_weights_are_of_todays_tasks_and_features():
    assert vectorise(training_set())[0] == list(shipped().rows), "run training.routing.train"


def test_calibration_softens_scores_that_claim_too_much():
    scores = np.array([[0.0, 2 * np.log(3)]] * 4)
    assert sharpness(scores, np.array([1, 1, 1, 0])) == pytest.approx(0.5)


def test_a_heading_labels_the_tasks_below_it():
    found = list(parse("## medium code paste edits\nerror\\nfix it\n\n## simple ops\nWhich port?"))
    assert found == [
        Example("error\nfix it", "medium", "code", "paste", True),
        Example("Which port?", "simple", "ops", None, False),
    ]
    with pytest.raises(ValueError, match="TIER KIND"):
        list(parse("## hard code\nWrite it"))
