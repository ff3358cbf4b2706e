"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) that regress a vector.

Classes are regressed as 0/1 columns, whose variance is the Gini impurity. Unlike scikit-learn's forests,
these leave out whole groups of rows, so that a bag or a patient is scored by trees that never saw it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from milrun.methods.ensembles.forest import Forest
from milrun.numerics.compiled import compiled, inlined
from milrun.numerics.draws import draw_below

_LARGEST = float(np.finfo(np.float32).max)
_CUT_STEPS = 2**20
_BLOCK = 512


class HeldOutForest(NamedTuple):
    """`held_out` has each row's mean prediction from the trees that left its group out."""

    forest: Forest
    held_out: np.ndarray


@dataclass
class Grower:
    """Grows forests on the rows of a dense matrix.

    A node tries one random cut in each of `share_tried` of the features, or in the root of their number.
    A tree is grown on at most about `most_rows` rows.
    """

    X: np.ndarray
    min_leaf: int = 1
    share_tried: float | None = None
    most_rows: int | None = None

    def __post_init__(self) -> None:
        self.X = single_precision(self.X)
        self._columns, width = np.ascontiguousarray(self.X.T), self.X.shape[1]
        self._n_tried = max(1, round(max(np.sqrt(width), (self.share_tried or 0) * width)))

    def grow(self, targets: np.ndarray, n_trees: int, rng: np.random.Generator) -> Forest:
        """Every tree sees every row. `targets` is (n_rows, k)."""
        return joined([self._tree(targets, np.arange(len(targets)), rng) for _ in range(n_trees)])

    def grow_held_out(
        self,
        targets: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray,
        n_trees: int,
        rng: np.random.Generator,
        n_folds: int = 4,
    ) -> HeldOutForest:
        """Each tree leaves out one of `n_folds` random folds of the groups, and draws its rows by weight."""
        shares = weights / weights.sum()
        usual = shares @ targets
        size = round(min(1 / (shares @ shares), (self.most_rows or np.inf) * n_folds / (n_folds - 1)))
        bounds = size * np.cumsum(shares)[:-1]
        trees, held_out = [], np.zeros(targets.shape)
        n_dealings = -(-n_trees // n_folds)
        for _ in range(n_dealings):
            folds = (rng.permutation(groups.max() + 1) % n_folds)[groups]
            for fold in range(n_folds):
                # One row from each equal slice of the weights, so that none is drawn twice without need.
                rows = np.searchsorted(bounds, np.arange(size) + rng.uniform(1e-6, 1 - 1e-6, size))
                rows, hidden = rows[folds[rows] != fold], np.flatnonzero(folds == fold)
                if len(rows):
                    trees.append(self._tree(targets, rows, rng))
                    # The mean of the other rows falls as a row's own target rises, which is no finding.
                    _add_leaves(*_arrays(trees[-1]), self.X, hidden, held_out)
                    held_out[hidden] -= targets[rows].mean(axis=0)
        return HeldOutForest(joined(trees), held_out / n_dealings + usual)

    def _tree(self, targets: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Forest:
        by_column = _exactly_summable(np.ascontiguousarray(targets[rows].T, dtype=np.float64))
        seed = np.uint64(rng.integers(2**63))
        nodes = _grow(self._columns, rows.astype(np.uint32), by_column, self._n_tried, self.min_leaf, seed)
        return Forest(np.zeros(1, dtype=np.int64), *nodes)


def _exactly_summable(targets: np.ndarray) -> np.ndarray:
    """Rounded to 24 bits of the largest. Else the processor's order of summing picks among equal cuts."""
    step = np.ldexp(1.0, np.frexp(np.abs(targets).max())[1] - 24)
    return np.round(targets / step) * step


def single_precision(X: np.ndarray) -> np.ndarray:
    """The values that trees are grown on, and so must be asked about."""
    return np.ascontiguousarray(X if X.dtype == np.float32 else X.clip(-_LARGEST, _LARGEST), np.float32)


def predictions(forest: Forest, X: np.ndarray) -> np.ndarray:
    """(len(X), k)."""
    sums = np.zeros((len(X), forest.shares.shape[1]))
    _add_leaves(*_arrays(forest), single_precision(X), np.arange(len(X)), sums)
    return sums / len(forest.roots)


def joined(forests: list[Forest]) -> Forest:
    first_nodes = np.cumsum([0, *(len(each.feature) for each in forests[:-1])])
    first_leaves = np.cumsum([0, *(len(each.shares) for each in forests[:-1])])
    children = [
        each.child + np.where(each.feature >= 0, node, leaf).astype(np.int32)
        for each, node, leaf in zip(forests, first_nodes, first_leaves, strict=True)
    ]
    return Forest(
        np.concatenate([each.roots + node for each, node in zip(forests, first_nodes, strict=True)]),
        np.concatenate([each.feature for each in forests]),
        np.concatenate([each.threshold for each in forests]),
        np.concatenate(children),
        np.concatenate([each.shares for each in forests]),
    )


def _arrays(forest: Forest) -> tuple[np.ndarray, ...]:
    return forest.roots, forest.feature, forest.threshold, forest.child, forest.shares


@compiled
def _add_leaves(
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    leaves: np.ndarray,
    X: np.ndarray,
    rows: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Many rows descend a tree in step, so that the processor need not wait for each one's next node."""
    moving, nodes = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint32)
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        for root in roots:
            for place in range(len(block)):
                moving[place], nodes[place] = place, root
            n_moving = len(block) if feature[root] >= 0 else 0
            while n_moving:
                n_left = 0
                for position in range(n_moving):
                    place = moving[position]
                    node = nodes[place]
                    value = X[np.uint64(block[place]), np.uint32(feature[node])]
                    node = np.uint32(child[node] + (value > threshold[node]))
                    nodes[place], moving[n_left] = node, place
                    n_left += feature[node] >= 0
                n_moving = n_left
            for k in range(leaves.shape[1]):
                for place in range(len(block)):
                    sums[np.uint64(block[place]), k] += leaves[np.uint32(child[nodes[place]]), k]


@compiled
def _grow(
    columns: np.ndarray, rows: np.ndarray, targets: np.ndarray, n_tried: int, min_leaf: int, state: np.uint64
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of a `Forest` of one tree. `targets` is (k, len(rows)); it and `rows` are reordered."""
    room, n_features = 2 * len(rows), len(columns)
    feature, child = np.full(room, -1, np.int32), np.zeros(room, np.int32)
    threshold, leaves = np.zeros(room, np.float32), np.empty((len(rows), len(targets)), np.float32)
    firsts, stops = np.zeros(room, np.int64), np.full(room, len(rows))
    deck, means, values = np.arange(n_features), np.empty(len(targets)), np.empty(len(rows), np.float32)
    node, n_nodes, n_leaves = 0, 1, 0
    while node < n_nodes:
        first, stop = firsts[node], stops[node]
        members, here = rows[first:stop], values[: stop - first]
        is_mixed = False
        for k in range(len(targets)):
            own = targets[k, first:stop]
            total, differing = 0.0, 0
            for position in range(len(own)):
                total += own[position]
                differing += own[position] != own[0]
            means[k] = total / len(own)
            is_mixed |= differing > 0
        best, tried = -1.0, 0
        for drawn in range(n_features if is_mixed and len(members) >= 2 * min_leaf else 0):
            state, ahead = draw_below(state, n_features - drawn)
            candidate = deck[drawn + ahead]
            deck[drawn + ahead], deck[drawn] = deck[drawn], candidate
            low, high = _gather(columns[candidate], members, here)
            if low == high:
                continue
            state, step = draw_below(state, _CUT_STEPS)
            cut = np.float32(low + (np.float64(high) - low) * (step + 0.5) / _CUT_STEPS)
            cut = cut if cut < high else low
            gain = _gain(here, cut, targets, first, means, min_leaf)
            if gain > best:
                best, feature[node], threshold[node] = gain, candidate, cut
            tried += 1
            if tried >= n_tried and (best >= 0 or tried >= 2 * n_tried):
                break
        if feature[node] < 0:
            for k in range(len(targets)):
                leaves[n_leaves, k] = means[k]
            child[node] = n_leaves
            n_leaves += 1
        else:
            middle = _partition(columns[feature[node]], threshold[node], rows, targets, first, stop)
            child[node] = n_nodes
            firsts[n_nodes], stops[n_nodes] = first, middle
            firsts[n_nodes + 1], stops[n_nodes + 1] = middle, stop
            n_nodes += 2
        node += 1
    return (
        feature[:n_nodes].copy(),
        threshold[:n_nodes].copy(),
        child[:n_nodes].copy(),
        leaves[:n_leaves].copy(),
    )


@inlined
def _gather(column: np.ndarray, members: np.ndarray, values: np.ndarray) -> tuple[np.float32, np.float32]:
    """Fill `values`, and give the lowest and the highest."""
    low = high = column[members[0]]
    for position in range(len(members)):
        value = values[position] = column[members[position]]
        low = value if value < low else low
        high = value if value > high else high
    return low, high


@inlined
def _gain(
    values: np.ndarray, cut: np.float32, targets: np.ndarray, first: int, means: np.ndarray, min_leaf: int
) -> float:
    """Proportional to the fall in squared error; -1 if a side would be too small."""
    n_left = 0
    for position in range(len(values)):
        n_left += values[position] <= cut
    if min(n_left, len(values) - n_left) < min_leaf:
        return -1.0
    squares = 0.0
    for k in range(len(targets)):
        own, on_left = targets[k, first:], 0.0
        for position in range(len(values)):
            on_left += own[position] * (values[position] <= cut)
        squares += (on_left - n_left * means[k]) ** 2
    return squares / (n_left * (len(values) - n_left))


@inlined
def _partition(
    column: np.ndarray, cut: np.float32, rows: np.ndarray, targets: np.ndarray, first: int, stop: int
) -> int:
    """Move the rows at or below the cut to the front, without a branch, and give the first of the others."""
    middle = first
    for position in range(first, stop):
        row = rows[position]
        rows[position], rows[middle] = rows[middle], row
        for k in range(len(targets)):
            targets[k, position], targets[k, middle] = targets[k, middle], targets[k, position]
        middle += column[row] <= cut
    return middle
