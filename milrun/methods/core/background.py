"""With several classes, most instances belong to none of them: they are background."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from milrun.data.targets.classes import Classes, ManyClasses
from milrun.errors import MilrunError, choices_hint
from milrun.methods.core.against_rest import AgainstRest
from milrun.methods.core.packed import PackedBags

# In order of preference.
_NAMES = ("background", "normal", "healthy", "none", "control", "benign", "negative")


def background_class(classes: Sequence[Any], given: Any) -> Any:
    """The class whose bags hold no key instances: the given one, one named so, or None."""
    by_name = {str(label).strip().lower(): label for label in classes}
    if given is not None:
        label = given if given in classes else by_name.get(str(given).strip().lower())
        if label is None:
            raise MilrunError(f"The background {given!r} is not a bag label. {choices_hint(given, classes)}")
        return label
    if "positive" in by_name:  # as in reviews, where "negative" has key instances of its own
        by_name.pop("negative", None)
    return next((by_name[name] for name in _NAMES if name in by_name), None)


def with_background(target: Any, given: Any, title: str) -> Any:
    """The target with its background class, if it has more than two classes."""
    background = background_class(target.names, given) if isinstance(target, Classes) else given
    if isinstance(target, ManyClasses):
        return replace(target, background=background)
    if given is not None and background == getattr(target, "positive", background):
        raise MilrunError(f"{title}: {background!r} has key instances, so it is no background.")
    return target


@dataclass
class WithBackground:
    """Wraps a scorer of several classes: a bag or an instance is background as far as it is nothing else."""

    scorer: Any
    column: int
    instance_threshold: float

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        scores = self.scorer._bag_scores(bags)
        return self._mirrored(scores, 0.0) if isinstance(self.scorer, AgainstRest) else scores

    def _bag_probabilities(self, bags: PackedBags) -> np.ndarray:
        """The background is the likeliest class just when it is the predicted one."""
        chances = self.scorer._bag_probabilities(bags)
        return self._mirrored(chances, 0.5) if isinstance(self.scorer, AgainstRest) else chances

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        return self._mirrored(self.scorer._instance_scores(bags), self.instance_threshold)

    def _instance_evidence(self, bags: PackedBags) -> np.ndarray:
        return self._mirrored(self.scorer._instance_evidence(bags), self.instance_threshold)

    def _key_instances(self, bags: PackedBags) -> np.ndarray:
        is_key = self.scorer._key_instances(bags)
        return is_key & (np.arange(is_key.shape[1]) != self.column)

    def _mirrored(self, scores: np.ndarray, threshold: float) -> np.ndarray:
        """The background gets the best other score, mirrored at the threshold."""
        others = np.delete(scores, self.column, axis=1)
        return np.insert(others, self.column, 2 * threshold - others.max(axis=1), axis=1)


def labels_with_background(codes: np.ndarray, classes: np.ndarray, background: Any) -> np.ndarray:
    """The classes at these positions, and `background` for -1."""
    is_same_kind = isinstance(background, str) == (classes.dtype.kind in "UO")
    return np.array([*classes.tolist(), background], dtype=None if is_same_kind else object)[codes]
