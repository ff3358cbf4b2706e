import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor

from milrun.methods.ensembles.extra_trees import Grower, predictions
from milrun.methods.ensembles.pooled_trees import pooled


def test_regresses_a_vector_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 700, 9))
    targets = np.column_stack([np.sin(2 * X[:, 0]) + X[:, 1], X[:, 2] > 0])
    forest = Grower(X).grow(targets, 200, rng)
    theirs = ExtraTreesRegressor(200, max_features="sqrt", random_state=0).fit(X, targets).predict(new)
    assert np.abs(predictions(forest, new) - theirs).mean(axis=0) == pytest.approx([0, 0], abs=0.07)
    assert predictions(forest, X) == pytest.approx(targets, abs=1e-5)


def test_a_leaf_holds_at_least_min_leaf_rows():
    rng = np.random.default_rng(0)
    X, targets = rng.normal(size=(2, 300, 3))
    leaves = predictions(Grower(X, min_leaf=7).grow(targets, 1, rng), X)
    assert 7 <= np.unique(leaves, axis=0, return_counts=True)[1].min() < 10


def test_held_out_predictions_have_not_seen_their_group():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(300), 4)
    X = rng.normal(size=(300, 5))[groups] + 0.01 * rng.normal(size=(1200, 5))
    coins = rng.integers(2, size=(300, 1))[groups]

    def correlation(groups):
        held_out = Grower(X).grow_held_out(coins, np.ones(1200), groups, 40, rng).held_out
        return np.corrcoef(held_out[:, 0], coins[:, 0])[0, 1]

    assert abs(correlation(groups)) < 0.15
    assert correlation(np.arange(1200)) > 0.9


def test_a_bags_summary_worked_by_hand():
    summary = pooled(np.array([[1.0], [3.0], [5.0]]), np.array([0, 2, 3]))
    assert summary == pytest.approx(np.array([[3, 1, 2, 1, np.log(2)], [5, 5, 5, 0, 0]]))


def test_the_order_of_summing_does_not_choose_among_equal_cuts():
    rng = np.random.default_rng(0)
    (X, new), targets, order = rng.normal(size=(2, 60, 16)), rng.normal(size=(60, 1)), rng.permutation(60)
    first, second = (
        predictions(Grower(X[rows]).grow(targets[rows], 20, np.random.default_rng(1)), new)
        for rows in (np.arange(60), order)
    )
    assert np.array_equal(first, second)
