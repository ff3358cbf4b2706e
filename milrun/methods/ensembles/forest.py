"""Randomised classification trees on binned features, held as plain arrays.

A node draws features at random and takes the cut of least Gini impurity among them. With at most 64
bins per feature, one integer marks the bins that a node occupies, so a small node costs little.

MIForest grows hundreds of trees a fit, each on labels of its own. These grow several times faster than
scikit-learn's (benchmarks/svm_and_forest.py), and a model file can hold them without a pickle.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from milrun.numerics.compiled import compiled, inlined
from milrun.numerics.draws import draw_below
from milrun.numerics.state import State

N_BINS = 64


class Binned(NamedTuple):
    """The non-constant `features` of some rows. codes[k, row] counts the edges[k] below the row's value."""

    features: np.ndarray
    edges: np.ndarray
    codes: np.ndarray


def bin_features(X: np.ndarray) -> Binned:
    """Replace each value by its bin. Edges lie midway between values: all if they fit, else at quantiles."""
    features = np.flatnonzero(X.max(axis=0) > X.min(axis=0))
    columns = np.ascontiguousarray(X.T[features])
    edges = np.full((len(features), N_BINS - 1), np.inf)
    codes = np.empty(columns.shape, dtype=np.uint8)
    ranks = np.arange(1, N_BINS) * len(X) // N_BINS
    for k, ordered in enumerate(np.sort(columns, axis=1)):
        steps = np.flatnonzero(ordered[1:] > ordered[:-1])
        if len(steps) >= N_BINS:
            steps = np.unique(steps[np.minimum(np.searchsorted(steps, ranks - 1), len(steps) - 1)])
        below, above = ordered[steps], ordered[steps + 1]
        edges[k, : len(steps)] = np.minimum(below / 2 + above / 2, np.nextafter(above, below))
        codes[k] = np.searchsorted(edges[k], columns[k])
    return Binned(features, edges, codes)


class Tree(NamedTuple):
    """One tree as arrays over its nodes, of which node 0 is the root.

    A row goes to node child[i] if its code for feature[i] is at most cut[i], and else to child[i] + 1.
    At a leaf, feature[i] is -1 and child[i] is the row of `shares` with its classes.
    """

    feature: np.ndarray
    cut: np.ndarray
    child: np.ndarray
    shares: np.ndarray


@dataclass(eq=False)
class Forest(State):
    """Trees laid end to end, as in `Tree`, but cutting the original features at a `threshold`."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    child: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, trees: list[Tree], binned: Binned) -> Self:
        sizes = [len(tree.feature) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        first_leaves = np.cumsum([0, *(len(tree.shares) for tree in trees[:-1])])
        feature, cut, child, shares = (np.concatenate(part) for part in zip(*trees, strict=True))
        inner, threshold = feature >= 0, np.zeros(len(feature))
        child += np.where(inner, np.repeat(roots, sizes), np.repeat(first_leaves, sizes))
        threshold[inner] = binned.edges[feature[inner], cut[inner]]
        feature[inner] = binned.features[feature[inner]]
        return cls(roots, feature, threshold, child, shares)

    def posterior(self, X: np.ndarray) -> np.ndarray:
        """The class shares of each row's leaves, averaged over the trees: (n_rows, n_classes)."""
        arrays = (self.roots, self.feature, self.threshold, self.child, self.shares)
        return _posterior(np.ascontiguousarray(X), *arrays)


def grow_tree(
    codes: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    n_tried: int,
    max_depth: int,
    rng: np.random.Generator,
) -> Tree:
    """Grow on the rows of positive weight, trying `n_tried` features that vary within each node."""
    rows = np.flatnonzero(weights).astype(np.uint32)
    seed = np.uint64(rng.integers(2**63))
    return Tree(*_grow(codes, labels.astype(np.uint32), weights, rows, n_classes, n_tried, max_depth, seed))


@compiled
def add_votes(tree: Tree, codes: np.ndarray, rows: np.ndarray, votes: np.ndarray) -> None:
    """Add the class shares of each listed row's leaf to its row of `votes`."""
    feature, cut, child, shares = tree
    for row in rows:
        node = 0
        while feature[node] >= 0:
            node = child[node] + (codes[feature[node], row] > cut[node])
        for c in range(shares.shape[1]):
            votes[row, c] += shares[child[node], c]


@compiled
def _posterior(
    X: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    votes = np.zeros((len(X), shares.shape[1]))
    for root in roots:
        for row in range(len(X)):
            node = root
            while feature[node] >= 0:
                node = child[node] + (X[row, feature[node]] > threshold[node])
            for c in range(shares.shape[1]):
                votes[row, c] += shares[child[node], c]
    return votes / len(roots)


@compiled
def _grow(
    codes: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    n_classes: int,
    n_tried: int,
    max_depth: int,
    state: np.uint64,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    room, n_features = 2 * len(rows), len(codes)
    feature, cut, child = np.full(room, -1, np.int32), np.zeros(room, np.uint8), np.zeros(room, np.int32)
    shares = np.empty((len(rows), n_classes), np.float32)
    spans = np.empty((room, 3), np.int64)  # each node's first row, last row + 1, and depth
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, len(rows), 0
    deck, spare = np.arange(n_features), np.empty_like(rows)
    histogram, totals, left = np.zeros((n_classes, N_BINS)), np.empty(n_classes), np.empty(n_classes)
    present = np.empty(n_classes, np.uint32)
    node, n_nodes, n_leaves = 0, 1, 0
    while node < n_nodes:
        first, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        members = rows[first:stop]
        totals[:] = 0.0
        for row in members:
            totals[labels[row]] += weights[row]
        n_present = 0
        for c in range(n_classes):
            present[n_present] = c
            n_present += totals[c] > 0
        total, best, tried = totals.sum(), 0.0, 0
        for drawn in range(n_features if n_present > 1 and depth < max_depth else 0):
            state, ahead = draw_below(state, n_features - drawn)
            other = drawn + ahead
            candidate = deck[other]
            deck[drawn], deck[other] = candidate, deck[drawn]
            occupied = 0
            for row in members:
                code = codes[candidate, row]
                histogram[labels[row], code] += weights[row]
                occupied |= 1 << np.int64(code)  # type: ignore[assignment]
            purity, at = _best_cut(histogram, occupied, present, n_present, totals, total, left)
            if purity > best:
                best, feature[node], cut[node] = purity, candidate, at
            tried += purity > 0
            if tried == n_tried:
                break
        if feature[node] < 0:
            for c in range(n_classes):
                shares[n_leaves, c] = totals[c] / total
            child[node] = n_leaves
            n_leaves += 1
        else:
            middle = first + _partition(members, codes[feature[node]], cut[node], spare)
            child[node] = n_nodes
            for new, start, end in ((n_nodes, first, middle), (n_nodes + 1, middle, stop)):
                spans[new, 0], spans[new, 1], spans[new, 2] = start, end, depth + 1
            n_nodes += 2
        node += 1
    return feature[:n_nodes].copy(), cut[:n_nodes].copy(), child[:n_nodes].copy(), shares[:n_leaves].copy()


@inlined
def _best_cut(
    histogram: np.ndarray,
    occupied: int,
    present: np.ndarray,
    n_present: int,
    totals: np.ndarray,
    total: float,
    left: np.ndarray,
) -> tuple[float, int]:
    """(purity, cut), with purity 0 if only one bin is occupied. Empties the histogram.

    Purity is the sum over both sides of (sum of squared class weights) / weight; the highest is the
    least Gini impurity. The cut lies midway between two occupied bins.
    """
    for k in range(n_present):
        left[k] = 0.0
    best, at, on_left = 0.0, 0, 0.0
    code = _lowest_bit(occupied)
    while occupied:
        left_squares, right_squares = 0.0, 0.0
        for k in range(n_present):
            c = present[k]
            weight = histogram[c, code]
            histogram[c, code] = 0.0
            on_left += weight
            left[k] += weight
            left_squares += left[k] ** 2
            right_squares += (totals[c] - left[k]) ** 2
        occupied &= occupied - 1
        if occupied:
            following = _lowest_bit(occupied)
            purity = left_squares / on_left + right_squares / max(total - on_left, 1e-12 * total)
            at = np.int64(code + following - np.uint64(1)) >> 1 if purity > best else at  # type: ignore[assignment]
            best = max(best, purity)
            code = following
    return best, at


@inlined
def _lowest_bit(mask: int) -> np.uint64:
    """The position of the lowest set bit, read from the exponent of that power of two."""
    return np.uint64(((np.float64(mask & -mask).view(np.int64) >> 52) & 0x7FF) - 1023)


@inlined
def _partition(rows: np.ndarray, codes: np.ndarray, cut: int, spare: np.ndarray) -> int:
    """Move the rows at or below the cut to the front, without a branch, and count them."""
    n_left, n_right = 0, 0
    for position in range(len(rows)):
        row = rows[position]
        rows[n_left], spare[n_right] = row, row
        goes_left = codes[row] <= cut
        n_left += goes_left
        n_right += not goes_left
    for position in range(n_right):
        rows[n_left + position] = spare[position]
    return n_left
