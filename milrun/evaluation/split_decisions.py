"""An estimator's decisions on the held-out bags of one split, at many grid points."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from milrun.data.targets.classes import TwoClasses
from milrun.data.targets.target import Target
from milrun.methods.core.method import BagMethod
from milrun.methods.core.sweep import Pool, Sweep

Points = list[dict[str, Any]]


def shares_work(estimator: Any) -> bool:
    """Whether fits at several grid points may share work: not if a subclass overrides a public step."""
    steps = ("fit", "predict", "decision_function")
    return isinstance(estimator, BagMethod) and all(
        getattr(type(estimator), step, BagMethod).__module__.startswith("milrun.") for step in steps
    )


class SplitDecisions:
    """Fits grid points on one split. Calling it gives their decisions, as `Target.widened` does."""

    def __init__(
        self,
        estimator: Any,
        train_bags: Sequence[Any],
        y: np.ndarray,
        test_bags: Sequence[Any],
        instance_labels: Sequence[np.ndarray] | None,
        target: Target,
    ) -> None:
        self._estimator, self._train_bags, self._y, self._test_bags = estimator, train_bags, y, test_bags
        self._instance_labels, self._target = instance_labels, target
        self._sweep = (
            Sweep(estimator, train_bags, y, test_bags, instance_labels) if shares_work(estimator) else None
        )

    def within(self, pool: Pool, split: tuple[np.ndarray, np.ndarray]) -> "SplitDecisions":
        if self._sweep:
            self._sweep.within(pool, split)
        return self

    def __call__(self, points: Points, order: list[int] | None = None) -> np.ndarray:
        if self._sweep:
            return self._widened(self._sweep.decisions(points, order))
        return self._widened(np.array([self._plain_scores(self._plain_fit(point)) for point in points]))

    def outputs(
        self, points: Points, with_instances: bool
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray | None, np.ndarray | None]]:
        """For each point, in any order: its position, decisions, instance predictions and instance scores."""
        target, nothing = self._target, (None, None)
        # Instance scores for several classes are made comparable at the end of a whole fit, not in a sweep.
        if self._sweep and (isinstance(target, TwoClasses) or not with_instances):
            for row, model, test in self._sweep.fits(points):
                decisions = self._widened(model._decisions(test)[None])[0]
                if with_instances and model.scores_instances:
                    yield row, decisions, model._key_instances(test).astype(int), model._instance_scores(test)
                else:
                    yield row, decisions, *nothing
            return
        for row, model in enumerate(map(self._plain_fit, points)):
            decisions = self._widened(self._plain_scores(model)[None])[0]
            yield (
                row,
                decisions,
                *(target.ask_instances(model, self._test_bags) if with_instances else nothing),
            )

    def _widened(self, raw: np.ndarray) -> np.ndarray:
        return self._target.widened(raw, self._y)

    def _plain_fit(self, point: dict[str, Any]) -> Any:
        model = clone(self._estimator).set_params(**point)
        is_oracle = getattr(model, "needs_instance_labels", False)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # poor grid points are expected
            model.fit(
                self._train_bags, self._y, **({"instance_labels": self._instance_labels} if is_oracle else {})
            )
        return model

    def _plain_scores(self, model: Any) -> np.ndarray:
        return self._target.ask_decisions(model, self._test_bags, self._y)
