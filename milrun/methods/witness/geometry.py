"""The part of `witness` that needs no labels: views of the instances, and a kernel regression in each."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from milrun.methods.core.packed import PackedBags
from milrun.methods.core.scaling import Scaler, is_mostly_zero
from milrun.methods.witness.held_out_ridge import ExactRidge, LandmarkRidge
from milrun.numerics import distances
from milrun.numerics.compiled import compiled, decay
from milrun.numerics.distances import Matrix
from milrun.numerics.memory import blocks
from milrun.numerics.state import State

_FEWEST_LANDMARKS, MOST_LANDMARKS = 256, 600
_USUAL_ENTRIES, _MOST_KEPT_ENTRIES = 6 * 10**6, 2 * 10**7
_FILLED = 0.9  # a word such as "the" is in more than half of all passages


class ViewRecipe(NamedTuple):
    """The kernel is 1 + exp(-gamma · distance ** power), in units of the root-mean-square distance."""

    # "given", "standard", the "cube root" of the deviations from the median, or "robust": the inverse
    # hyperbolic sine of those deviations over their mean size.
    features: str
    power: int
    gamma: float
    penalty: float


@dataclass(eq=False)
class WitnessView(State):
    """One way to measure distances between instances, with its kernel."""

    scaler: Scaler
    cube_root: bool
    power: int
    gamma: float
    mean_square: float = 1.0
    arcsinh: bool = False

    @classmethod
    def fit(cls, recipe: ViewRecipe, points: Matrix, centres: Matrix) -> Self:
        cube_root, robust = recipe.features == "cube root", recipe.features == "robust"
        if cube_root or robust:
            scaler = _around_median(points, centres, rescale=robust)
        else:
            scaler = Scaler.fit(points, "standard" if recipe.features == "standard" else "none")
        view = cls(scaler, cube_root, recipe.power, recipe.gamma, arcsinh=robust)
        each_once = np.ones(centres.shape[0])
        view.mean_square = distances.mean_squared_distance(view._place(centres), each_once) or 1.0
        return view

    def table(self, points: Matrix, centres: Matrix) -> np.ndarray:
        """Squared distances, (len(points), len(centres))."""
        placed = self._place(centres)
        if points is centres:
            return distances.pairwise_squared_distances(placed)
        table = np.empty((points.shape[0], centres.shape[0]), dtype=np.float32)
        for rows in blocks(*table.shape):
            table[rows] = distances.squared_distances(self._place(points[rows]), placed)
        return table

    def kernel(self, table: np.ndarray) -> np.ndarray:
        values = -self.gamma * (np.sqrt(table) if self.power == 1 else table)
        np.exp(values, out=values)
        values += 1
        return values

    def summaries(
        self, points: Matrix, centres: Matrix, coefficients: np.ndarray, is_marked: np.ndarray
    ) -> np.ndarray:
        """For each point, two regressions with (2, n_centres) coefficients, and the least marked distance."""
        table = distances.squared_distances(self._place(points), self._place(centres))
        return _summaries(table, self.gamma, self.power == 1, coefficients, np.where(is_marked, 0.0, np.inf))

    def _place(self, points: Matrix) -> Matrix:
        points = self.scaler.transform(points)
        if self.cube_root or self.arcsinh:
            compress = np.cbrt if self.cube_root else np.arcsinh
            if sparse.issparse(points):
                points = sparse.csr_array(
                    (compress(points.data), points.indices, points.indptr), points.shape
                )
            else:
                points = compress(points)
        return points / np.sqrt(self.mean_square)


class Geometry:
    """Views and factored regressions for the training points. All classes share them.

    The centres of the kernels are the points numbered `rows`: all of them, or a sample beyond `max_exact`.
    """

    def __init__(
        self,
        bags: PackedBags,
        groups: np.ndarray,
        recipes: tuple[ViewRecipe, ...],
        max_exact: int | None,
        rng: np.random.Generator,
    ) -> None:
        # A bag's instances tend to be alike, so none counts for more than twice the median bag.
        self.bag_weights = np.minimum(1.0, 2 * np.median(bags.sizes) / bags.sizes)
        mass = np.bincount(bags.index, self.bag_weights[bags.bag_of])
        self.groups = groups
        self._points = self.centres = bags.points
        self.rows = np.arange(bags.n_points)
        if max_exact is not None and bags.n_points > max_exact:
            self.rows = rng.choice(
                self.rows, min(n_landmarks_for(bags.n_points), max_exact), replace=False, p=mass / mass.sum()
            )
            self.centres = bags.points[self.rows]
        self.views = [WitnessView.fit(recipe, bags.points, self.centres) for recipe in recipes]
        self._tables: dict[WitnessView, np.ndarray] = {}
        if bags.n_points * len(self.rows) <= _MOST_KEPT_ENTRIES:
            self._tables = {view: self.table(view) for view in self.views}

        # A point is held out with the first group that holds it.
        block_of = groups[bags.bag_of[np.unique(bags.index, return_index=True)[1]]]
        self.ridges: list[ExactRidge | LandmarkRidge] = []
        for view, recipe in zip(self.views, recipes, strict=True):
            problem = (view.kernel(self.table(view)), recipe.penalty * bags.counts / mass, block_of)
            exact = self.centres is bags.points
            self.ridges.append(ExactRidge(*problem) if exact else LandmarkRidge(*problem, self.rows))

    def table(self, view: WitnessView) -> np.ndarray:
        """Squared distances from the training points to the centres."""
        return self._tables[view] if self._tables else view.table(self._points, self.centres)


def n_landmarks_for(n_points: int) -> int:
    """Wide kernels need few centres, and the time grows with the square of their number."""
    return int(np.clip(_USUAL_ENTRIES // n_points, _FEWEST_LANDMARKS, MOST_LANDMARKS))


def _around_median(points: Matrix, centres: Matrix, rescale: bool) -> Scaler:
    """The median of sparse features is taken to be 0."""
    median = None if sparse.issparse(points) else np.median(centres, axis=0)
    if not rescale:
        return Scaler(median, np.ones(points.shape[1]))
    spread = np.asarray(abs(points if median is None else points - median).mean(axis=0)).ravel()
    return Scaler(median, np.divide(1.0, spread, out=np.zeros(len(spread)), where=spread > 0))


@compiled
def _summaries(
    table: np.ndarray, gamma: float, takes_root: bool, coefficients: np.ndarray, handicaps: np.ndarray
) -> np.ndarray:
    found = np.empty((len(table), 3))
    of_first, of_second = coefficients[0], coefficients[1]
    for i in range(len(table)):
        row, first, second = table[i], 0.0, 0.0
        # Floats of at least 0 are ordered as their bits are, and the least integer vectorises.
        least = np.float64(np.inf).view(np.int64)
        for j in range(len(row)):
            kernel = 1 + decay(gamma * (np.sqrt(row[j]) if takes_root else row[j]))
            first += kernel * of_first[j]
            second += kernel * of_second[j]
            least = min(least, np.float64(row[j] + handicaps[j]).view(np.int64))
        found[i, 0], found[i, 1], found[i, 2] = first, second, np.int64(least).view(np.float64)
    return found


def like_word_counts(points: Matrix) -> bool:
    """Whether rescaling would only blow up rare features. One filled column suggests a table instead."""
    return is_mostly_zero(points) and (points != 0).sum(axis=0).max() < _FILLED * points.shape[0]
