import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge

from milrun.methods.auto.leave_one_out import RidgePath, softly_best_columns


@pytest.mark.parametrize("groups", [np.arange(20), np.array([0, 1, 2, 0, 3, 1, 4, 5, 0, 2] + [6] * 10)])
@pytest.mark.parametrize("n_centres", [20, 4])
def test_the_path_matches_refitting_without_each_group(n_centres, groups):
    rng = np.random.default_rng(0)
    X, targets, centres = rng.normal(size=(20, 7)), rng.normal(size=(20, 3)), np.arange(n_centres)
    kernel = X @ X[centres].T
    in_span = X @ np.linalg.pinv(X[centres]) @ X[centres]
    ridge = Ridge(alpha=0.3 * in_span.var(axis=0).sum())
    path = RidgePath(kernel, centres, targets, groups)

    for row, held_out in enumerate(path.held_out(0.3)):
        others = groups != groups[row]
        predicted = ridge.fit(in_span[others], targets[others]).predict(in_span[[row]])[0]
        assert held_out == pytest.approx(predicted - targets[others].mean(axis=0))
    coefficients, intercept = path.solution(0.3)
    expected = ridge.fit(in_span, targets).predict(in_span) - targets.mean(axis=0)
    assert kernel @ coefficients + intercept == pytest.approx(expected)


def test_a_constant_kernel_says_nothing_about_the_left_out_label():
    path = RidgePath(np.ones((6, 6)), np.arange(6), np.array([[0.0], [1], [0], [1], [1], [1]]), np.arange(6))
    assert path.held_out(1.0) == pytest.approx(np.zeros((6, 1)))


@pytest.mark.parametrize("groups", [np.arange(12), np.arange(12) % 5])
def test_soft_choice_of_columns_matches_choosing_without_each_group(groups):
    rng = np.random.default_rng(2)
    columns, target, owners = rng.normal(size=(12, 5)), np.arange(12) % 2, np.array([0, 0, 3, 7, 11])
    columns[:, 2] += 4 * target
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    weights, held_out = softly_best_columns(columns, owners, target, groups, 2.0)
    assert weights.argmax() == 2
    for row in range(12):
        others, allowed = groups != groups[row], groups[owners] != groups[row]
        evidence = (target[others] - target[others].mean()) @ columns[others] / (target.std() * np.sqrt(12))
        assert held_out[row] == pytest.approx(softmax(2 * evidence[allowed]) @ columns[row, allowed])
