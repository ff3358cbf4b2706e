"""Fitting one method at many points of a grid, on one split, sharing all that can be shared."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.base import clone

from milrun.data.bags import Bags
from milrun.data.features.inputs import Inputs
from milrun.methods.core.empty_instances import without_empty_texts
from milrun.methods.core.method import BagMethod
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.validation import stack_bags
from milrun.numerics.distances import Matrix, submatrix

# Parameters that change the packed bags or their labels, and with them all shared work.
_PREPARING = ("scaling", "pos_label", "background_label")
# Beyond this many instances, a table for all splits would add too much to a fit's own memory.
_MOST_POOLED_INSTANCES = 6_000


def sweep_order(estimator: BagMethod, points: Sequence[Mapping[str, Any]]) -> list[int]:
    """The order in which neighbouring points share the most, with numbers such as C rising."""
    listed = [name.removeprefix("relative_") for name in estimator.default_grid]

    def slowness(name: str) -> tuple[int, str]:
        plain = name.removeprefix("relative_")
        return (-2 if name in _PREPARING else listed.index(plain) if plain in listed else -1), name

    names = sorted({name for point in points for name in point}, key=slowness)

    def position(value: Any) -> tuple[float, str]:
        return (value, "") if isinstance(value, int | float) else (0, repr(value))

    return sorted(range(len(points)), key=lambda row: [position(points[row].get(name)) for name in names])


class Pool:
    """All the bags of a search. Unscaled, their distances are the same in every split."""

    def __init__(self, bags: Sequence[Any]) -> None:
        self._bags = bags

    @cached_property
    def _packed(self) -> PackedBags | None:
        if sum(np.shape(bag)[0] for bag in self._bags) > _MOST_POOLED_INSTANCES:
            return None
        return PackedBags.pack(*stack_bags(without_empty_texts(*Inputs.fit(Bags.of(self._bags)))[0]))

    def serve(self, train: PackedBags, test: PackedBags, split: tuple[np.ndarray, np.ndarray]) -> None:
        """Let the two sides of a split look their distances up."""
        whole = self._packed
        if whole is None:
            return
        by_bag, training_points = whole.split(whole.index), train.points

        def rows_of(side: PackedBags, positions: np.ndarray) -> np.ndarray:
            rows = np.empty(side.n_points, dtype=np.intp)
            rows[side.index] = np.concatenate([by_bag[position] for position in positions])
            return rows

        def look_up(columns: np.ndarray, source: Matrix) -> np.ndarray | None:
            known = source is training_points
            return submatrix(whole.squared_distances, training_rows, columns) if known else None

        training_rows = rows_of(train, split[0])
        train.look_up, test.look_up = (
            partial(look_up, training_rows),
            partial(look_up, rows_of(test, split[1])),
        )


class Sweep:
    """One split of the data, which keeps its shared work from one call to the next."""

    def __init__(
        self, estimator: BagMethod, train_bags: Any, y: Any, test_bags: Any, instance_labels: Any = None
    ) -> None:
        self._model = clone(estimator)
        self._training, self._test_bags = (train_bags, y, instance_labels), test_bags
        self._prepared_for: list[Any] = []
        self._pool: tuple[Pool, tuple[np.ndarray, np.ndarray]] | None = None

    def within(self, pool: Pool, split: tuple[np.ndarray, np.ndarray]) -> "Sweep":
        """Say which bags of the pool the training and the test bags are."""
        self._pool = pool, split
        return self

    def fits(
        self, points: Sequence[Mapping[str, Any]], order: Sequence[int] | None = None
    ) -> Iterator[tuple[int, BagMethod, PackedBags]]:
        """(position in `points`, fitted model, packed test bags). The model lasts until the next one.

        Every point must set the same parameters, to values that have been checked.
        """
        model = self._model
        for row in sweep_order(model, points) if order is None else order:
            vars(model).update(points[row])
            self._prepare()
            model._fit_classes(self._train)
            yield row, model, self._test

    def _prepare(self) -> None:
        model = self._model
        preparing = [getattr(model, name, None) for name in _PREPARING]
        if preparing == self._prepared_for:
            return
        if preparing[1:] != self._prepared_for[1:]:  # more than the scaling
            self._given = model._take(*self._training)
        self._train = model._prepare(self._given, reused=True)
        self._test = model._pack_new(self._test_bags, reused=True)
        self._prepared_for = preparing
        is_as_given = self._given.is_complete and model.intake_.scaler.factor is None
        if self._pool and is_as_given and not self._test.on_disk:
            self._pool[0].serve(self._train.bags, self._test, self._pool[1])

    def decisions(
        self, points: Sequence[Mapping[str, Any]], order: Sequence[int] | None = None
    ) -> np.ndarray:
        """For each point, `decision_function` or else `predict` on the test bags."""
        order = sweep_order(self._model, points) if order is None else order
        first: dict[str, int] = {}
        stands_for = {
            row: first.setdefault(repr(self._model._without_unused(points[row])), row) for row in order
        }
        by_row = {row: model._decisions(test) for row, model, test in self.fits(points, list(first.values()))}
        return np.array([by_row[stands_for[row]] for row in range(len(points))])
