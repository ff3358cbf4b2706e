"""A model whose instance scores are corrected by a person's answers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from milrun.data.features.inputs import Inputs
from milrun.data.targets.target import BACKGROUND
from milrun.methods.core.background import labels_with_background
from milrun.methods.core.validation import accepts_X
from milrun.models.marks.corrections import UNANSWERED, Corrections, OddsScale
from milrun.numerics.state import State

Effects = tuple[np.ndarray, np.ndarray]


@dataclass(eq=False)
class MarksLayer(State):
    """Applies corrections to what a model says of the instances of some bags, taken in turn.

    Attributes
    ----------
    columns : the model's columns of scores that have key instances: all but a background's
    thresholds : for each of those, the score above which an instance is key
    seen : the fingerprints of the bags that were marked
    """

    corrections: Corrections
    columns: np.ndarray
    thresholds: np.ndarray
    evidence_scale: OddsScale
    seen: np.ndarray

    def own(self, scores: np.ndarray) -> np.ndarray:
        return scores.reshape(len(scores), -1)[:, self.columns]

    def effects(self, bags: Any, scores: np.ndarray) -> Effects:
        per_bag = np.split(self.own(scores), np.cumsum([bag.shape[0] for bag in bags[:-1]], dtype=int))
        shifts, answers = zip(*self.corrections.effects_in_bags(bags, per_bag), strict=True)
        return np.vstack(shifts), np.vstack(answers)

    def scores(self, scores: np.ndarray, effects: Effects, scale: OddsScale | None = None) -> np.ndarray:
        before = self.own(scores)
        after = (scale or self.corrections.scale).moved(before, *effects)
        # A background's score mirrors the best of the others.
        moved = scores.reshape(len(scores), -1) - (after.max(axis=1) - before.max(axis=1))[:, None]
        moved[:, self.columns] = after
        return moved.reshape(scores.shape)

    def keys(self, corrected: np.ndarray, effects: Effects) -> np.ndarray:
        """(n_instances, n_columns)"""
        return np.where(effects[1] == UNANSWERED, self.own(corrected) > self.thresholds, effects[1] == 1)

    def key_classes(self, corrected: np.ndarray, effects: Effects) -> np.ndarray:
        """The best of the model's columns that each instance is key for, or BACKGROUND."""
        keys = self.keys(corrected, effects)
        best = np.where(keys, self.own(corrected), -np.inf).argmax(axis=1)
        return np.where(keys.any(axis=1), self.columns[best], BACKGROUND)


class Reviewed:
    """`estimator_`, with its instances corrected by `layer_`. What it says of whole bags is unchanged."""

    def __init__(self, estimator: Any, layer: MarksLayer, source_key: str | None = None) -> None:
        self.estimator_, self.layer_, self.source_key_ = estimator, layer, source_key

    def __repr__(self) -> str:
        return f"<{self.estimator_!r} with {len(self.layer_.corrections.odds)} marked instances>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "fit" or "estimator_" not in vars(self):
            raise AttributeError(f"'Reviewed' object has no attribute {name!r}")
        return getattr(self.estimator_, name)

    @property
    def title(self) -> str:
        return f"{self.estimator_.title.removesuffix(' with marks')} with marks"

    @property
    def inputs_(self) -> Inputs:
        """A marked bag counts as a training bag, so that it is never scored as a new one."""
        inputs = self.estimator_.inputs_
        seen = self.layer_.seen if inputs.seen is None else np.concatenate([inputs.seen, self.layer_.seen])
        return replace(inputs, seen=seen)

    @accepts_X
    def instance_scores(self, bags: Any) -> list[np.ndarray]:
        return _by_bag(bags, self.layer_.scores(*self._uncorrected(bags)))

    @accepts_X
    def instance_evidence(self, bags: Any) -> list[np.ndarray]:
        scores, effects = self._uncorrected(bags)
        if hasattr(self.estimator_, "instance_evidence"):
            scores = np.concatenate(self.estimator_.instance_evidence(bags))
        return _by_bag(bags, self.layer_.scores(scores, effects, self.layer_.evidence_scale))

    @accepts_X
    def predict_instances(self, bags: Any, background: Any = None) -> list[np.ndarray]:
        scores, effects = self._uncorrected(bags)
        scores = self.layer_.scores(scores, effects)
        codes = np.maximum(self.layer_.key_classes(scores, effects), -1)
        if scores.ndim == 1:
            return _by_bag(bags, self.target_.as_labels(codes >= 0))
        if (background := self.background_ if background is None else background) is None:
            return _by_bag(bags, self.classes_[scores.argmax(axis=1)])
        return _by_bag(bags, labels_with_background(codes, self.classes_, background))

    def _uncorrected(self, bags: Any) -> tuple[np.ndarray, Effects]:
        scores = np.concatenate(self.estimator_.instance_scores(bags)).astype(float)
        return scores, self.layer_.effects(self.inputs_.transform(bags), scores)


def _by_bag(bags: Any, values: np.ndarray) -> list[np.ndarray]:
    return np.split(values, np.cumsum([np.shape(bag)[0] for bag in bags])[:-1])
