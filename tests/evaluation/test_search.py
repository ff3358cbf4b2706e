import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold

import milrun
from milrun.data.targets import target_of
from milrun.errors import MilrunError
from milrun.evaluation.criteria import criterion_scores
from milrun.evaluation.grids import default_grid, thin_grid
from milrun.evaluation.search import search

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")


@pytest.fixture(scope="module")
def musk():
    data = milrun.load_dataset("musk1")
    return data.bags, data.y, list(StratifiedKFold(3, shuffle=True, random_state=1).split(data.bags, data.y))


def accuracy_and_auc(model, bags, y):
    return (model.score(bags, y) + roc_auc_score(y, model.decision_function(bags))) / 2


@pytest.mark.parametrize(
    ("method", "grid"),
    [
        ("milds", {"C": [16, 1, 4], "relative_sigma": [0.3, 0.6], "scaling": ["minmax", "none"]}),
        ("vf", {"C": [2, 32], "k": [2, 10], "relative_gamma": [1, 4], "scaling": ["none"]}),
        ("misvm-instance", {"C": [2, 8, 32], "relative_gamma": [1, 4], "class_weight": [None, {1: 2}]}),
    ],
)
def test_scores_agree_with_grid_search_cv(musk, method, grid):
    estimator = milrun.make_method(method, random_state=0)
    ours = search(estimator, grid, *musk)
    plain = GridSearchCV(estimator, grid, cv=musk[2], scoring=accuracy_and_auc, refit=False).fit(*musk[:2])
    for point, score in zip(plain.cv_results_["params"], plain.cv_results_["mean_test_score"], strict=True):
        assert ours.scores[ours.points.index(point)] == pytest.approx(score, abs=0.007)  # one bag of 92
    assert ours.scores[ours.points.index(ours.best_params)] == ours.scores.max()


class Cut(ClassifierMixin, BaseEstimator):
    """A plain estimator, with no decision function, that records what it is fitted on."""

    seen = ()

    def __init__(self, cut=0):
        self.cut = cut

    def fit(self, bags, y):
        Cut.seen += ({float(bag[0, 0]) for bag in bags},)
        return self

    def predict(self, bags):
        return np.array(["high" if bag.max() > self.cut else "low" for bag in bags])


LADDER = [np.array([[value + 0.5]]) for value in range(40)]
RUNGS = np.array(["low"] * 17 + ["high"] * 23)
HALVES = [(np.arange(0, 40, 2), np.arange(1, 40, 2)), (np.arange(1, 40, 2), np.arange(0, 40, 2))]


def test_a_plain_estimator_is_searched_and_sees_only_training_bags():
    Cut.seen = ()
    assert search(Cut(), {"cut": [5, 17, 30]}, LADDER, RUNGS, HALVES).best_params == {"cut": 17}
    assert Cut.seen == tuple(set(train + 0.5) for train, _ in HALVES for _ in range(3))


def test_coarse_to_fine_reaches_a_point_off_the_coarse_grid():
    shuffled = np.random.default_rng(0).permutation(40).tolist()
    result = search(Cut(), {"cut": shuffled}, LADDER, RUNGS, HALVES, strategy="coarse-to-fine")
    assert result.best_params == {"cut": 17}
    assert len(result.points) < 20


def test_auc_with_ties_and_many_classes_matches_scikit_learn():
    rng = np.random.default_rng(0)
    decisions, codes = rng.integers(0, 4, size=(5, 30, 3)).astype(float), np.arange(30) % 3
    expected = [roc_auc_score(np.eye(3)[codes], point) for point in decisions]
    assert criterion_scores("auc", target_of(codes), codes, decisions) == pytest.approx(expected)


def test_a_model_without_positives_loses():
    bags = [np.arange(10.0)[:, None] + b / 50 for b in range(12)] + [np.array([[30.0 + b]]) for b in range(6)]
    y = np.array([0] * 12 + [1] * 6)
    estimator = milrun.make_method("vfr", random_state=0)
    result = search(estimator, {"k": [30, 2]}, bags, y, list(StratifiedKFold(2).split(bags, y)))
    assert result.best_params == {"k": 2}
    assert result.scores == pytest.approx([(2 / 3 + 0.5) / 2, 1])


def test_grids(musk):
    estimator = milrun.make_method("vf")
    assert list(default_grid(estimator, ["gamma", "k"])) == ["C"]
    assert thin_grid({"a": range(9), "b": [1]}, 3) == {"a": [1, 4, 7], "b": [1]}
    with pytest.raises(MilrunError, match="C must be a number above 0"):
        search(estimator, {"C": [1, -1]}, *musk)
