"""VF, the voting framework. Algorithm and equation numbers are those of Liu, Wu and Zhou, 2012."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from milrun.methods.core.hold_outs import fold_numbers
from milrun.methods.core.packed import MOST_CACHED_POINTS, PackedBags
from milrun.methods.core.rules import Count, Share
from milrun.methods.core.svm import InstanceSVM, powers_of_two
from milrun.methods.core.training import TrainingSet
from milrun.methods.voting.neighbours import CANDIDATES, MOST_EXACT_POINTS, Cells, NeighbourOrder
from milrun.methods.voting.walks import (
    Graph,
    expected_scores,
    referencer_graph,
    reversed_graph,
    sampled_scores,
)
from milrun.numerics.distances import Matrix, squared_distances, submatrix
from milrun.numerics.memory import blocks

_ENSEMBLE_SIZES = (2, 5, 10)
_LONGEST_EXACT_WALK = 10


@dataclass(eq=False)
class Survivors:
    """What iterative rejection leaves of one subset of the training instances."""

    instances: np.ndarray
    votes: np.ndarray
    neighbours: np.ndarray  # positions in `instances`
    rounds: int
    first_round_scores: np.ndarray  # per training instance; 0 outside the subset


@dataclass(eq=False)
class Detection:
    """Which training instances are key, found with s subsets. `whole` is the run on all of them, if any."""

    key: np.ndarray
    s: int
    whole: Survivors | None


@dataclass(kw_only=True, repr=False, eq=False)
class VF(InstanceSVM):
    """VF: key instances by voting on a citer kNN graph, then an RBF SVM on the labels found.

    Every instance votes with its bag's label. One whose random walk meets mostly the opposite vote is
    rejected, the graph is rebuilt, and so on until none is. What is left of the positive bags is key.

    A walk on the citer graph ends at outliers. So VF works when key instances are outliers, as in text,
    or when every other instance has many exact copies and `ties` is "positive-first". It fails when key
    instances form a cluster like any other, as on Musk and on photographs that seldom recur. Use
    `witness` there, and whenever you do not know which case is yours.

    Parameters
    ----------
    k : int
        Neighbours per instance.
    walk_steps : int
        The paper's t.
    walk : {"auto", "sampled", "expected"}
        One sampled walk per instance and round, as in the paper, or the walk's exact expectation.
        "auto" is exact up to 10 steps, so that one step is Equation 2.
    s : int or "auto"
        The bags are divided into s subsets, and a key instance must be found by each. "auto" is the
        paper's rule: go through 1, 2, 5, 10 while at most a share `h` of the key instances is lost.
    h : float
    ties : {"random", "positive-first"}
        Which of several equally near instances are the neighbours; the paper does not say. It matters
        when instances have exact copies. "positive-first" prefers those in positive training bags, as
        a stable sort does on a file that lists the positive bags first.
    C, gamma, relative_gamma, class_weight, max_instances : see `InstanceSVM`

    Attributes
    ----------
    instance_labels_ : list of arrays
        The labels found for the training instances.
    first_round_scores_ : list of arrays
        Each training instance's voting score before any rejection, when s = 1 was run.
    s_ : int
    n_iter_ : int
        Rounds of rejection with s = 1, or 0 if that was not run.

    Notes
    -----
    Cost: all distances once, t steps per instance in each of tens of rounds, and one SVM. Beyond 30,000
    distinct dense instances the neighbours are approximate, unless `max_instances` is None.
    """

    id = "vf"
    title = "VF"
    reference = "Liu, Wu and Zhou. Key instance detection in multi-instance learning. ACML 2012."
    departures: ClassVar[tuple[str, ...]] = (
        "An uncited instance keeps its own vote, and equal distances are ordered at random unless `ties` "
        "is set; the paper says neither.",
        "Walks of up to 10 steps use their exact expectation.",
    )
    default_grid: ClassVar = {
        "k": [2, 10, 30, 50],
        "relative_gamma": powers_of_two(-7, 3, 2),
        "C": powers_of_two(-3, 9, 2),
    }

    k: Count = 2
    walk_steps: Count = 1000
    walk: Literal["auto", "sampled", "expected"] = "auto"
    s: Count | Literal["auto"] = "auto"
    h: Share = 0.2
    ties: Literal["random", "positive-first"] = "random"

    def _fit(self, train: TrainingSet) -> None:
        detection = self._detection(train)
        if not detection.key.any():
            train.warn(
                "rejection removed every positive instance, so nothing is predicted positive. Change k."
            )
        self._fit_svm_along_C(
            train, detection, lambda: (detection.key, ~detection.key)
        )  # Algorithm 2, line 11

    def _detection(self, train: TrainingSet) -> Detection:
        settings = (self.k, self.walk_steps, self.walk, self.s, self.h, self.ties, self.random_state)
        return train.shared(
            ("detection", settings), self._approximates(train.bags), lambda: self._choose_ensemble(train)
        )

    def _choose_ensemble(self, train: TrainingSet) -> Detection:
        """Choose the number of subsets by the rule of Section 5. Each needs a bag of both classes."""
        of_groups = train.y[np.unique(train.groups, return_index=True)[1]]
        most_subsets = max(1, int(np.bincount(of_groups, minlength=2).min()))
        if self.s != "auto":
            return self._ensemble(train, min(self.s, most_subsets))
        chosen = single = self._ensemble(train, 1)
        for s in _ENSEMBLE_SIZES:
            if s > most_subsets or not single.key.any():
                break
            enough = max(1.0, (1 - self.h) * single.key.sum())
            larger = self._ensemble(train, s, give_up_below=enough)
            if larger.key.sum() < enough:
                break
            chosen = larger
        return Detection(chosen.key, chosen.s, single.whole)

    def _ensemble(self, train: TrainingSet, s: int, give_up_below: float = 0) -> Detection:
        """Algorithm 2, lines 4 to 10: key means positive in all s detections (Equation 7)."""
        key = train.in_positive_bag.copy()
        settings = (self.ties, self.random_state, self._approximates(train.bags))
        subsets = train.shared(("subsets", s), settings, lambda: self._partition(train, s))
        for number, (instances, order) in enumerate(subsets):
            survivors = self._reject(train, instances, order, self._rng(1000 * s + number))
            positive = np.zeros(len(key), dtype=bool)
            positive[survivors.instances[survivors.votes > 0]] = True
            outside = np.setdiff1d(np.flatnonzero(key), instances)
            if positive.any():
                positive[outside] = self._outside_votes(train.bags, survivors, outside) > 0
            key &= positive
            if key.sum() < give_up_below:
                break
        return Detection(key, s, survivors if s == 1 else None)

    def _partition(self, train: TrainingSet, s: int) -> list[tuple[np.ndarray, NeighbourOrder]]:
        """Each class dealt by group into s subsets. The order of a subset's instances breaks ties."""
        bags, rng = train.bags, self._rng(100 + s)
        subset_of = fold_numbers(train.y, train.groups, s, rng)
        members = [np.flatnonzero(subset_of[bags.bag_of] == number) for number in range(s)]
        subsets = [self._in_tie_order(train, rng.permutation(instances)) for instances in members]
        table = bags.squared_distances if bags.n_points <= MOST_CACHED_POINTS else None
        cells = None
        if self._approximates(bags):
            cells = bags.shared("cells", None, lambda: Cells.fit(bags.points))
            train.warn(
                f"each instance's neighbours were sought among about {CANDIDATES:,} nearby ones. "
                "Set max_instances=None for the exact search, whose time is quadratic."
            )
        return [
            (instances, NeighbourOrder(bags.points, bags.index[instances], table, cells))
            for instances in subsets
        ]

    def _approximates(self, bags: PackedBags) -> bool:
        is_dense = isinstance(bags.points, np.ndarray)
        return is_dense and self.max_instances is not None and bags.n_points > MOST_EXACT_POINTS

    def _in_tie_order(self, train: TrainingSet, shuffled: np.ndarray) -> np.ndarray:
        if self.ties == "random":
            return shuffled
        return shuffled[np.argsort(~train.in_positive_bag[shuffled], kind="stable")]

    def _reject(
        self, train: TrainingSet, instances: np.ndarray, order: NeighbourOrder, rng: np.random.Generator
    ) -> Survivors:
        """Algorithm 1: drop the instances whose walk contradicts their vote, until none does."""
        votes = np.where(train.in_positive_bag[instances], 1, -1)
        left, lists, rounds = np.arange(len(instances)), order.start(self.k), 0
        neighbours, first_scores = np.empty((0, 0), dtype=np.int32), np.zeros(train.bags.n_instances)
        while len(left) > 1 and (votes[left] > 0).any():
            neighbours = order.nearest(lists, left, min(self.k, len(left) - 1))
            scores = self._voting_scores(neighbours, votes[left], rng, sign_only=rounds > 0)  # Equation 6
            if rounds == 0:
                first_scores[instances] = scores
            rounds += 1
            agrees = (scores > 0) == (votes[left] > 0)
            if agrees.all():
                break
            left = left[agrees]
        if len(neighbours) != len(left):
            neighbours = np.arange(len(left), dtype=np.int32)[:, None]
        return Survivors(instances[left], votes[left], neighbours, rounds, first_scores)

    def _voting_scores(
        self, neighbours: np.ndarray, votes: np.ndarray, rng: np.random.Generator, sign_only: bool
    ) -> np.ndarray:
        referencers = referencer_graph(neighbours)
        graph, reverse = self._graph_and_reverse(referencers, reversed_graph(referencers))
        if self.walk == "expected" or (self.walk == "auto" and self.walk_steps <= _LONGEST_EXACT_WALK):
            return expected_scores(graph, votes, self.walk_steps)
        return sampled_scores(graph, reverse, votes, self.walk_steps, int(rng.integers(2**62)), sign_only)

    def _graph_and_reverse(self, referencers: Graph, citers: Graph) -> tuple[Graph, Graph]:
        return citers, referencers

    def _outside_votes(self, bags: PackedBags, survivors: Survivors, outside: np.ndarray) -> np.ndarray:
        """Equation 8's approximation: the summed votes of each outside instance's related survivors.

        With none, the equation is 0/0. The instance is a dead end, and keeps its positive bag's vote.
        """
        rows = bags.index[survivors.instances]
        reach = _paired_distances(bags, rows, rows[survivors.neighbours[:, -1]])  # theta of Section 3
        totals = np.zeros(len(outside))
        for block in blocks(len(outside), len(rows)):
            distances = _distances(bags, bags.index[outside[block]], rows)
            related = self._related(distances, reach)
            votes = related.astype(np.float32) @ survivors.votes.astype(np.float32)
            totals[block] = np.where(related.any(axis=1), votes, 1)
        return totals

    def _related(self, distances: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """The citers: survivors that would count the outside instance among their k nearest."""
        return distances <= reach

    def _describe(self, train: TrainingSet, unscaled: Matrix) -> None:
        detection = self._detection(train)
        self.instance_labels_ = train.bags.split(self._as_labels(detection.key))
        self.s_, self.n_iter_ = detection.s, 0
        if detection.whole is not None:
            self.n_iter_ = detection.whole.rounds
            self.first_round_scores_ = train.bags.split(detection.whole.first_round_scores)

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        return super()._working_memory(n_bags, n_instances, n_features) + n_instances * (3200 + 80 * self.k)


def _distances(bags: PackedBags, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if bags.n_points <= MOST_CACHED_POINTS:
        return submatrix(bags.squared_distances, rows, columns)
    return squared_distances(bags.points[rows], bags.points[columns]).astype(np.float32)


def _paired_distances(bags: PackedBags, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if bags.n_points <= MOST_CACHED_POINTS:
        return bags.squared_distances[rows, columns]
    differences = bags.points[rows] - bags.points[columns]
    return np.asarray((differences * differences).sum(axis=1), dtype=np.float32)
