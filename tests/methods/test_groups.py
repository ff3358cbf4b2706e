"""Whatever a method holds out or deals into parts, it takes a group at a time."""

import numpy as np
import pytest

from milrun.methods import ABMIL, MIMLKNN, VF, CitationKNN, InstanceTreesRegressor, MIForest
from milrun.methods.ensembles import miforest
from tests.conftest import needs_extra_of

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")

# Four like bags for each of 40 patients, whose labels mean nothing.
RNG = np.random.default_rng(0)
GROUPS = np.repeat(np.arange(40), 4)
BAGS = RNG.normal(size=(40, 1, 6))[GROUPS] + RNG.normal(0, 0.05, (160, 3, 6))
Y = GROUPS % 2


def keeps_groups_whole(per_bag):
    by_group = np.reshape(per_bag, (40, -1))
    return (by_group == by_group[:, :1]).all() and len(np.unique(by_group)) > 1


def test_a_network_stops_on_whole_groups():
    needs_extra_of(ABMIL)
    settings = {"hidden": [32], "learning_rate": 0.01, "validation_fraction": 0.3, "max_epochs": 30}
    apart, mixed = (ABMIL(random_state=0, **settings).fit(BAGS, Y, groups=each) for each in (GROUPS, None))
    assert mixed.validation_losses_.min() < 0.5  # which only recognising the patients can give
    assert apart.validation_losses_.min() > 0.5


def test_miforest_draws_whole_groups(monkeypatch):
    samples, grow = [], miforest.grow_tree
    monkeypatch.setattr(miforest, "grow_tree", lambda *given: samples.append(given[2]) or grow(*given))
    MIForest(n_estimators=5, n_rounds=0, random_state=0).fit(BAGS, Y, groups=GROUPS)
    assert len(samples) == 5
    assert all(map(keeps_groups_whole, samples))


def test_vf_deals_whole_groups_into_its_subsets(monkeypatch):
    subset_of, partition = np.zeros(480), VF._partition

    def recording(*given):
        subsets = partition(*given)
        for number, (instances, _) in enumerate(subsets):
            subset_of[instances] = number
        return subsets

    monkeypatch.setattr(VF, "_partition", recording)
    VF(s=3, walk_steps=1, random_state=0).fit(BAGS, Y, groups=GROUPS)
    assert keeps_groups_whole(subset_of)


@pytest.mark.parametrize("kind", [CitationKNN, MIMLKNN])
def test_a_bags_own_group_is_not_among_its_neighbours(kind):
    apart, mixed = (kind(citers=2).fit(BAGS, Y, groups=each).citing_radii_ for each in (GROUPS, None))
    assert apart.min() > 2 * mixed.max()


def test_instance_trees_find_no_slope_in_values_that_only_tell_the_patient():
    values = np.random.default_rng(1).normal(size=40)[GROUPS]
    apart, mixed = (
        InstanceTreesRegressor(random_state=0).fit(BAGS, values, groups=each) for each in (GROUPS, None)
    )
    assert apart.slope_ < 0.5 < mixed.slope_
