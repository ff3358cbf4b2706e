"""Primary-instance regression."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import Whole
from milrun.methods.core.training import TrainingSet
from milrun.methods.regression.instance_ridge import InstanceProblem, InstanceRidge, Line, bag_medians


@dataclass(kw_only=True, repr=False, eq=False)
class PrimaryInstance(InstanceRidge):
    """Primary-instance regression: a linear function f that fits one instance of each bag.

    It minimises the sum over bags of min_j (y - f(x_j))², by turns picking each bag's best-fitting instance
    and regressing on those picked. A new bag has no value to pick by, so it gets the median of f. That suits
    bags whose instances are alike, and is poor where the primary instance is unlike the rest. An instance
    scores f, less the training bags' mean value.

    Parameters
    ----------
    n_starts : int
        How many random hyperplanes it starts from, besides that of instance-MIR. The best end is kept.
    penalty, max_iter : see `InstanceRidge`

    Attributes
    ----------
    primaries_ : array (n_bags, 2)
        Each training bag's primary instance, as (bag, position in the bag).
    coef_, intercept_, n_iter_ : see `InstanceRidge`

    Notes
    -----
    Cost: per start and round, one pass over the instances and a regression on one of each bag.
    """

    id = "primary-instance"
    title = "Primary instance"
    reference = "Ray and Page. Multiple instance regression. ICML 2001."
    departures = (
        "The paper has no rule for new bags; the median is ours.",
        "The ridge penalty, the start from instance-MIR and the limit of 50 rounds are ours.",
    )

    n_starts: Whole = 10

    def _fit(self, train: TrainingSet) -> None:
        problem, rng = InstanceProblem(train, self.penalty), self._rng()
        starts = [problem.with_even_shares(), *(_random_line(problem, rng) for _ in range(self.n_starts))]
        ends = [descend(problem, start, self.max_iter) for start in (starts if self.max_iter else starts[:1])]
        best = min(ends, key=lambda end: end.loss)
        self._keep(train, best.line)
        self.primaries_, self.n_iter_ = train.bags.locate(best.picked), best.rounds

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return bag_medians(bags, self._outputs(bags))

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        return self._outputs(bags) - self.mean_


class Descent(NamedTuple):
    line: Line
    picked: np.ndarray
    loss: float
    rounds: int


def descend(problem: InstanceProblem, line: Line, most_rounds: int) -> Descent:
    """Pick and regress in turn, until the penalised error stops falling."""
    bags = problem.bags

    def pick(line: Line, rounds: int) -> Descent:
        errors = (problem.y[bags.bag_of] - problem.outputs(line)) ** 2
        picked = bags.bag_argmax(-errors)
        return Descent(
            line, picked, problem.weights @ errors[picked] + problem.penalties @ line[0] ** 2, rounds
        )

    best = pick(line, 0)
    for rounds in range(1, most_rounds + 1):
        following = pick(problem.solve(np.bincount(best.picked, minlength=bags.n_instances)), rounds)
        if not following.loss < best.loss:
            break
        best = following
    return best


def _random_line(problem: InstanceProblem, rng: np.random.Generator) -> Line:
    """In a random direction, with outputs of the values' mean and deviation."""
    direction = rng.normal(size=problem.X.shape[1])
    along = problem.X @ direction
    factor = problem.y.std() / (along.std() or 1.0)
    return factor * direction, float(problem.y.mean() - factor * along.mean())
