import numpy as np
import pytest
from scipy import stats

from milrun.explanation.intervals import slopes


def test_slope_and_interval_are_those_of_refitting_without_each_group():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(12), 4)
    x, weights = rng.normal(size=12)[groups] + rng.normal(size=48) / 4, rng.uniform(0.5, 2, 48)
    values = x + 3 * rng.normal(size=12)[groups]

    def slope(rows):
        return np.polyfit(x[rows], values[rows], 1, w=np.sqrt(weights[rows]))[0]

    whole = slope(groups >= 0)
    error = np.sqrt(sum((slope(groups != each) - whole) ** 2 for each in range(12)) * 11 / 12)
    say = np.bincount(groups, weights * (x - np.average(x, weights=weights)) ** 2)
    found = slopes(x, values[:, None], groups, 5, weights)
    assert found.value == pytest.approx(whole)
    assert found.high - whole == pytest.approx(error * stats.t.isf(0.005, say.sum() ** 2 / (say @ say) - 1))


@pytest.mark.parametrize(("n_groups", "share"), [(12, 0.5), (40, 0.5), (100, 0.1)])
@pytest.mark.parametrize("noise", ["normal", "exponential"])
def test_noise_shared_within_groups_is_seldom_taken_for_a_slope(n_groups, share, noise):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(n_groups), 3)
    values = getattr(rng, noise)(size=(n_groups, 4000))[groups]
    found = slopes(1.0 * (groups < share * n_groups), values, groups, 1)
    assert 0.005 < np.mean(found.least_size > 0) < 0.075
