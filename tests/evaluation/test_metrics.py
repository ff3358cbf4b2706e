from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from milrun.data.targets import target_of
from milrun.evaluation.measures import MEASURES, Measure
from milrun.evaluation.metrics import detection_measures, f_alpha, f_alpha_printed
from milrun.evaluation.scoring import Answers, score, score_all, score_record
from tests.conftest import needs

MULTI_LABEL = ["hamming_loss", "ranking_loss", "one_error", "coverage", "average_precision"]


def record(y, predicted, scores, **instances):
    bags = {"bag_labels": y, "bag_predictions": predicted, "bag_scores": scores}
    return bags | dict.fromkeys(["instance_labels", "instance_predictions", "instance_scores"]) | instances


def test_the_two_forms_of_f():
    assert f_alpha(0.5, 1.0) == pytest.approx(0.5 / 0.65)
    assert f_alpha_printed(0.5, 1.0) == pytest.approx(0.5 / 0.85)
    assert f_alpha(0, 0) == 0
    assert np.isnan(f_alpha(np.nan, np.nan))


def test_a_worked_ranking_with_infinite_scores_and_an_unlabelled_instance():
    measures = detection_measures([1, 0, -1, 1, 0], [1, 1, 1, 1, 0], [np.inf, 2, 5, 1, -np.inf])
    assert measures == pytest.approx({"precision": 2 / 3, "recall": 1, "auc_pr": (1 + 2 / 3) / 2})


def test_nothing_predicted_and_nothing_to_find():
    assert detection_measures([1, 0], [0, 0])["precision"] == 0
    assert np.isnan(list(detection_measures([0, 0], [1, 0], [1, 0]).values())).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("classes", "positive"), [("ab", "a"), ("ab", "b"), ("abc", None)])
def test_bag_measures_agree_with_scikit_learn_despite_ties(classes, positive, seed):
    rng = np.random.default_rng(seed)
    y, predicted = rng.choice(list(classes), size=(2, 40))
    scores = rng.integers(4, size=40 if positive else (40, 3))
    truth = y == positive if positive else y[:, None] == list(classes)
    averaged = {"pos_label": positive} if positive else {"average": "macro"}
    expected = {
        "accuracy": reference.accuracy_score(y, predicted),
        "balanced_accuracy": reference.balanced_accuracy_score(y, predicted),
        "bag_precision": reference.precision_score(y, predicted, **averaged),
        "bag_recall": reference.recall_score(y, predicted, **averaged),
        "bag_auc_pr": reference.average_precision_score(truth, scores),
        "bag_roc_auc": reference.roc_auc_score(truth, scores),
    }
    found = score_record(record(y, predicted, scores), target_of(list(classes), pos_label=positive))
    assert {name: value for name, value in found.items() if not np.isnan(value)} == pytest.approx(expected)


def test_the_multi_label_measures_of_a_worked_bag():
    found = score_record(record([[1, 0, 1, 0]], [[1, 1, 0, 0]], [[0.6, 0.9, 0.4, 0.1]]), target_of(np.eye(4)))
    assert [found[name] for name in MULTI_LABEL] == pytest.approx([1 / 2, 1 / 2, 1, 2, 7 / 12])


@given(st.integers(0, 999))
def test_multi_label_measures_of_many_models_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    y, decisions = rng.integers(2, size=(8, 3)), rng.integers(-1, 3, size=(2, 8, 3)).astype(float)
    found = score_all("bags", Answers.of_decisions(target_of(y), y, decisions))
    for model, scores in enumerate(decisions):
        top_is_false = [
            row.any() and not row[each == each.max()].all() for row, each in zip(y, scores, strict=True)
        ]
        assert [found[name][model] for name in MULTI_LABEL] == pytest.approx(
            [
                reference.hamming_loss(y, scores > 0),
                reference.label_ranking_loss(y, scores),
                np.mean(top_is_false),
                reference.coverage_error(y, scores) - y.any(axis=1).mean(),
                reference.label_ranking_average_precision_score(y, scores),
            ]
        )


def test_unlabelled_instances_are_left_out_of_every_measure():
    instances = {
        "instance_labels": [1, -1, 0, -1, 1],
        "instance_predictions": [1, 1, 0, 0, 0],
        "instance_scores": [3, 9, 2, 0, 1],
    }
    found = score_record(record([1], [1], None, bag_sizes=[5], **instances), target_of([0, 1]))
    expected = {
        "precision": 1,
        "recall": 1 / 2,
        "auc_pr": 5 / 6,
        "roc_auc": 1 / 2,
        "instance_accuracy": 2 / 3,
        "within_bag_auc": 1 / 2,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    several = record([[1, 1]], [[1, 1]], None, bag_sizes=[5], **instances | {"instance_scores": None})
    assert score_record(several, target_of(np.eye(2)))["instance_accuracy"] == pytest.approx(2 / 3)


def test_with_many_classes_a_key_instance_has_its_bags_class():
    scores = [[3, 0, 0], [2, 2, 2], [0, 1, 0], [1, 0, 0]]
    instances = {
        "instance_labels": [1, 0, 1, 0],
        "instance_predictions": [0, -2, 1, 0],
        "instance_scores": scores,
    }
    found = score_record(
        record(["a", "b"], ["a", "b"], None, bag_sizes=[2, 2], **instances), target_of(list("abc"))
    )
    assert (found["auc_pr"], found["precision"], found["instance_accuracy"]) == (0.75, 0.75, 0.75)


def test_a_function_of_scikit_learn_is_a_measure_in_one_row():
    mcc = Measure("mcc", "MCC", "bags", "predictions", "sklearn.metrics.matthews_corrcoef", "class numbers")
    rng = np.random.default_rng(0)
    y, decisions = rng.integers(3, size=30), rng.normal(size=(2, 30, 3))
    expected = [reference.matthews_corrcoef(y, model.argmax(axis=1)) for model in decisions]
    assert score(mcc, Answers.of_decisions(target_of(y), y, decisions)) == pytest.approx(expected)
    assert all(name in MEASURES for measure in MEASURES.values() for name in measure.inputs)


def test_the_auc_within_bags_leaves_out_bags_of_one_kind_and_what_a_whole_bag_scores():
    instances = {
        "instance_labels": [1, 0, 0, 0, 0, 1, 0, -1, 1, 1],
        "instance_predictions": None,
        "instance_scores": [8, 9, 7, 0, 1, 5, 4, 6, 2, 3],
    }
    raw = record([1, 0, 1, 1], [1, 0, 1, 1], None, bag_sizes=[3, 2, 3, 2], **instances)
    assert score_record(raw, target_of([0, 1]))["within_bag_auc"] == (1 / 2 + 1) / 2


def test_the_c_index_of_a_worked_case():
    raw = record([[1, 1], [1, 2], [0, 2], [1, 3]], [3, 1, 1, 2], None)
    assert score_record(raw, target_of(None, "survival"))["c_index"] == pytest.approx(0.7)


@given(st.integers(0, 999))
def test_the_c_index_agrees_with_scikit_survival(seed):
    needs(find_spec("sksurv"), "needs scikit-survival")
    from sksurv.metrics import concordance_index_censored

    rng = np.random.default_rng(seed)
    event, time, risks = rng.random(30) < 0.7, rng.integers(1, 9, 30), rng.integers(5, size=30)
    found = score_record(record(np.column_stack([event, time]), risks, None), target_of(None, "survival"))
    assert found["c_index"] == pytest.approx(concordance_index_censored(event, time, risks)[0])
