"""MI-SVM, MissSVM and RW-SVM-style."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from milrun.methods import BagMISVM, MissSVM, RWSVMStyle
from milrun.methods.instance_svm import misvm_bag
from milrun.methods.voting.affinity_walk import spread_labels

pytestmark = pytest.mark.filterwarnings("ignore:.*predicts one class")

PLAIN = {"gamma": 0.3, "scaling": "none"}


def overlapping_bags(seed, n_bags=30, sizes=(2, 7), n_classes=2):
    rng = np.random.default_rng(seed)
    y = np.arange(n_bags) % n_classes
    bags = [rng.normal(size=(rng.integers(*sizes), 3)) for _ in y]
    for bag, label in zip(bags, y, strict=True):
        bag[0, label] += 2.5 * (label > 0)
    return bags, y


def gram(A, B):
    return np.exp(-PLAIN["gamma"] * cdist(A, B, "sqeuclidean"))


def half_norm(model):
    points, weights = model.svm_.anchors.matrix, model.svm_.weights
    return weights @ gram(points, points) @ weights / 2


def hinge(margins):
    return np.maximum(1 - margins, 0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("rounds", "slope", "intercept"), [(1, 1.0, 0.0), (50, 0.5, -0.5)])
def test_mi_svm_by_hand_in_the_linear_limit(rounds, slope, intercept):
    bags = [[[-1.0], [3.0]], [[-1.0]], [[-1.0]]]
    model = BagMISVM(gamma=1e-5, C=1e6, scaling="none", max_iter=rounds).fit(bags, [1, 0, 0])
    x = np.array([-1.0, 0.0, 3.0])
    assert model.instance_scores([x[:, None]])[0] == pytest.approx(slope * x + intercept, abs=0.01)
    assert model.witnesses_.tolist() == [[0, 1]]


def test_mi_svm_on_one_instance_bags_is_the_ordinary_svm():
    bags, y = overlapping_bags(0, 60, (1, 2))
    model = BagMISVM(C=2, class_weight={1: 3}, **PLAIN).fit(bags, y)
    reference = SVC(C=2, gamma=0.3, class_weight={1: 3}, tol=1e-6).fit(np.vstack(bags), y)
    assert model.decision_function(bags) == pytest.approx(
        reference.decision_function(np.vstack(bags)), abs=0.01
    )


def test_a_negative_bag_has_one_slack_however_often_it_repeats_an_instance():
    bags, y = overlapping_bags(1)
    repeated = [bag if label else np.repeat(bag, 5, axis=0) for bag, label in zip(bags, y, strict=True)]
    once, often = (BagMISVM(C=0.5, **PLAIN).fit(each, y).decision_function(bags) for each in (bags, repeated))
    assert often == pytest.approx(once, abs=0.01)


def test_mi_svm_lowers_its_objective_and_warns_until_it_converges():
    bags, y = overlapping_bags(2)
    final = BagMISVM(C=2, **PLAIN).fit(bags, y)
    assert final.n_iter_ > 2
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        early = [BagMISVM(C=2, max_iter=n, **PLAIN).fit(bags, y) for n in range(1, final.n_iter_)]
    values = [
        half_norm(m) + 2 * hinge((2 * y - 1) * m.decision_function(bags)).sum() for m in [*early, final]
    ]
    assert np.diff(values).max() < 0.02
    assert values[-1] < values[0] - 0.1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_mi_svm_is_the_same_without_a_table_of_distances(monkeypatch, form, kernel):
    bags, y = overlapping_bags(3, 60)
    with_table = BagMISVM(C=2, kernel=kernel, **PLAIN).fit(bags, y)
    monkeypatch.setattr(misvm_bag, "MOST_CACHED_POINTS", 0)
    streamed = BagMISVM(C=2, kernel=kernel, **PLAIN).fit([form(bag) for bag in bags], y)
    assert np.array_equal(streamed.witnesses_, with_table.witnesses_)
    assert streamed.decision_function(bags) == pytest.approx(with_table.decision_function(bags), abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_misssvm_reports_the_papers_objective_and_never_raises_it(seed):
    bags, y = overlapping_bags(seed)
    model = MissSVM(C=0.5, bag_cost=3, unlabelled_cost=0.4, **PLAIN).fit(bags, y)
    losses = [
        3 * hinge(f.max()) + 0.4 * hinge(np.abs(f)).sum() if label else hinge(-f).sum()
        for f, label in zip(model.instance_scores(bags), y, strict=True)
    ]
    assert model.objectives_[-1] == pytest.approx(half_norm(model) + 0.5 * sum(losses), rel=1e-4)
    assert len(model.objectives_) > 2
    assert np.diff(model.objectives_).max() < 0.02


def test_misssvm_without_unlabelled_cost_is_an_svm_on_its_own_top_instances():
    bags, y = overlapping_bags(4)
    model = MissSVM(C=2, bag_cost=1, unlabelled_cost=0, **PLAIN).fit(bags, y)
    scores = model.instance_scores(bags)
    kept = [bag[[f.argmax()]] if label else bag for bag, f, label in zip(bags, scores, y, strict=True)]
    reference = SVC(C=2, gamma=0.3, tol=1e-6).fit(np.vstack(kept), np.repeat(y, [len(bag) for bag in kept]))
    assert np.concatenate(scores) == pytest.approx(reference.decision_function(np.vstack(bags)), abs=0.01)


def test_misssvm_sums_the_two_class_models_of_all_ordered_pairs():
    bags, y = overlapping_bags(5, n_classes=3)
    expected = np.zeros((len(bags), 3))
    for positive, negative in zip(*np.nonzero(1 - np.eye(3)), strict=True):
        rows = np.flatnonzero(np.isin(y, [positive, negative]))
        duel = MissSVM(**PLAIN).fit([bags[row] for row in rows], y[rows] == positive).decision_function(bags)
        expected[:, positive] += duel / 2
        expected[:, negative] -= duel / 2
    assert MissSVM(**PLAIN).fit(bags, y).decision_function(bags) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("damping", [0.2, 0.9])
def test_the_walk_converges_to_its_closed_form(damping):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(20, 3))
    points[0] += 15  # its affinities underflow in float32
    index = np.concatenate([np.arange(20), rng.integers(1, 20, 10)])
    labels = rng.choice([-1.0, 1.0], len(index))
    P = gram(points[index], points[index])
    np.fill_diagonal(P, 0)
    P /= P.sum(axis=1, keepdims=True)
    expected = (1 - damping) * np.linalg.solve(np.eye(len(P)) - damping * P, labels)
    table = cdist(points, points, "sqeuclidean").astype(np.float32)
    assert spread_labels(table, index, 0.3, labels, damping) == pytest.approx(expected, abs=3e-4)


def test_the_walk_picks_the_instances_that_no_negative_bag_resembles():
    bags = [[[0.0], [9.0]], [[9.2], [0.3]], [[0.1], [0.4]], [[-0.2]]]
    assert RWSVMStyle().fit(bags, [1, 1, 0, 0]).witnesses_.tolist() == [[0, 1], [1, 0]]


def test_rough_rounds_end_at_the_exact_svm_of_stable_witnesses():
    bags, y = overlapping_bags(3, 300)
    bags = [bag if label else bag[:1] for bag, label in zip(bags, y, strict=True)]
    model = BagMISVM(C=2, **PLAIN).fit(bags, y)
    assert len(model.witnesses_) > misvm_bag._MANY_WITNESSES
    chosen = np.array([bags[bag][place] for bag, place in model.witnesses_])
    negatives = np.vstack(bags[::2])
    reference = SVC(C=2, gamma=0.3, tol=1e-6).fit([*chosen, *negatives], np.repeat([1, 0], 150))
    assert model.decision_function(bags[1::2]) == pytest.approx(reference.decision_function(chosen), abs=0.01)
