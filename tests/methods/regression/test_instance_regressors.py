import numpy as np
import pytest

from milrun.methods import MixtureMIR, PrimaryInstance
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.validation import stack_bags
from milrun.methods.regression.instance_ridge import InstanceProblem, bag_medians
from milrun.methods.regression.mixture_mir import responsibilities
from milrun.methods.regression.primary_instance import descend

EXACT = {"penalty": 0, "scaling": "none", "random_state": 0}


def columns(*bags):
    return [np.array(bag, dtype=float)[:, None] for bag in bags]


@pytest.mark.parametrize("kind", [PrimaryInstance, MixtureMIR])
def test_no_rounds_give_instance_mir(kind):
    bags = columns([0, 2], [2, 4])
    model = kind(max_iter=0, **EXACT).fit(bags, [1, 3])
    assert (model.coef_[0], model.intercept_) == pytest.approx((0.5, 1))
    assert model.predict(bags) == pytest.approx([1.5, 2.5])


class ThroughTheOrigin(InstanceProblem):
    def solve(self, shares):
        x, y = self.X[shares > 0, 0], self.y
        return np.array([x @ y / (x @ x)]), 0.0


@pytest.mark.parametrize(("start", "picked", "end"), [(2, [1, 2, 3], 2), (1.6, [1, 2, 4], 34 / 21)])
def test_the_descent_by_hand(start, picked, end):
    train = PrimaryInstance(**EXACT)._training_set(columns([1, 5], [2, 9], [3, 4]), [2, 4, 6])
    problem = ThroughTheOrigin(train, 0)
    found = descend(problem, (np.array([start]), 0.0), 50)
    assert problem.X[found.picked, 0].tolist() == picked
    assert found.line[0][0] == pytest.approx(end)


def test_primary_instances_are_found_among_unrelated_ones():
    bags = np.random.default_rng(0).normal(size=(80, 3, 2))
    model = PrimaryInstance(**EXACT).fit(bags, bags[:, 1] @ [2, -1] + 5)
    assert (*model.coef_, model.intercept_) == pytest.approx((2, -1, 5))
    assert (model.primaries_[:, 1] == 1).all()
    assert model.predict(bags) == pytest.approx(np.median(bags @ [2, -1] + 5, axis=1))


def test_the_medians_of_odd_and_even_bags():
    bags = PackedBags.pack(*stack_bags(columns([3], [9, 1], [5, 7, 0])))
    assert bag_medians(bags, bags.instances[:, 0]).tolist() == [3, 5, 5]


def test_the_e_step_by_hand():
    bags = PackedBags.pack(*stack_bags(columns([0, 2])))
    shares, likelihoods = responsibilities(bags, np.log([0.5, 0.5]), np.array([0, -2.0]), 1.0)
    assert shares[0] == pytest.approx(0.8808, abs=1e-4)
    assert np.exp(likelihoods[0]) == pytest.approx((1 + np.exp(-2)) / 2 / np.sqrt(2 * np.pi))


@pytest.mark.parametrize("pool", [np.max, np.min, np.median])
def test_the_mixture_learns_which_instance_decides(pool):
    rng = np.random.default_rng(0)
    bags, new_bags = rng.normal(size=(2, 200, 5, 2))
    outputs = new_bags @ [2, -1]
    model = MixtureMIR(**EXACT).fit(bags, pool(bags @ [2, -1], axis=1) + rng.normal(0, 0.1, 200))
    assert model.score(new_bags, pool(outputs, axis=1)) > 0.95
    priors = np.array(model.instance_scores(new_bags))
    assert priors.sum(axis=1) == pytest.approx(1)
    assert np.mean(outputs[range(200), priors.argmax(axis=1)] == pool(outputs, axis=1)) > 0.9
