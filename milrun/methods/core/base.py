"""The base class of the methods that predict classes or several labels.

A method writes `_fit` for two classes, in which scores above 0 are positive. One that has probabilities
also writes `_bag_probabilities`. More classes and several labels then get one model each.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from milrun.data.targets import target_of
from milrun.data.targets.classes import ManyClasses, TwoClasses
from milrun.errors import MilrunError, choices_hint
from milrun.methods.core import against_rest
from milrun.methods.core.background import WithBackground, labels_with_background, with_background
from milrun.methods.core.method import BagMethod
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.positive_class import settled
from milrun.methods.core.rules import Label
from milrun.methods.core.training import TrainingSet
from milrun.methods.core.training_bags import TrainingBags
from milrun.methods.core.validation import accepts_X, checked_labels, label_names
from milrun.numerics.distances import Matrix


@dataclass(kw_only=True, repr=False, eq=False)
class BagClassifier(ClassifierMixin, BagMethod):
    """A classifier of bags. Its `y` has a label for each bag, or is a 0/1 matrix of several labels.

    Parameters
    ----------
    pos_label : label or None
        The class whose bags hold key instances. None takes the larger number, or the one that the
        names point to (yes/no, musk/non-musk), or else the one that held-out training bags point to.
    background_label : label or None
        Of more than two classes, the one whose bags hold no key instances. None takes a class with a
        name such as normal, healthy or benign, if there is one. It matters to methods that score instances.
    """

    head = "classes"

    _handles_many_classes: ClassVar[bool] = False
    _handles_several_labels: ClassVar[bool] = False  # otherwise each label gets a model of its own
    _instance_threshold: ClassVar[float] = 0.0
    _scores_are_probabilities: ClassVar[bool] = False  # of instances; saying so spares a check

    bag_threshold_ = 0.0  # of two classes, until a least recall or precision moves it

    pos_label: Label | None = None
    background_label: Label | None = None

    @accepts_X
    def decision_function(self, bags: Any) -> np.ndarray:
        """(n_bags,), above 0 for `classes_[1]`; or a column for each of more classes or several labels."""
        return self._per_bag(bags, self._decisions)

    @accepts_X
    def predict(self, bags: Any) -> np.ndarray:
        """The label of each bag, or a 0/1 matrix of several labels."""
        decisions = self.decision_function(bags)
        return self.target_.labels(decisions)

    @available_if(lambda self: hasattr(self, "_bag_probabilities"))
    @accepts_X
    def predict_proba(self, bags: Any) -> np.ndarray:
        """(n_bags, n_classes), in the order of `classes_`. Rows sum to 1, except for several labels."""
        found = self._per_bag(bags, partial(self._per_class, "_bag_probabilities"))
        if self._is_binary:
            return np.where(self.classes_ == self.pos_label_, found[:, None], 1 - found[:, None])
        found = np.maximum(found, np.finfo(float).tiny)
        return found if self.multi_label_ else found / found.sum(axis=1, keepdims=True)

    @accepts_X
    def predict_instances(self, bags: Any, background: Any = None) -> list[np.ndarray]:
        """Per bag, the label of each instance: of two classes, `pos_label_` for a key instance.

        With more classes, an instance that is key for none gets the label `background`, or else the class
        `background_`. If both are None, every instance gets the class that it scores highest for.
        """
        if background is None and hasattr(self, "target_"):
            background = self.background_
            if background is None and not self._is_binary:
                return [self.classes_[scores.argmax(axis=1)] for scores in self.instance_scores(bags)]
        keys = self._per_instance(bags, "keys")
        if self._is_binary:
            return [self._as_labels(is_key) for is_key in keys]
        return [labels_with_background(codes, self.classes_, background) for codes in keys]

    @property
    def instance_threshold_(self) -> Any:
        """The score above which an instance is key, or one for each class. None if there is no such score."""
        if not self.scores_instances or self.multi_label_:
            return None
        if not self._has_parts:
            return self._instance_cut()
        cuts = [
            part._instance_cut() if isinstance(part, BagClassifier) else np.inf for part in self.estimators_
        ]
        return None if None in cuts else np.array(cuts)

    # What a method writes.

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return bags.bag_max(self._instance_scores(bags)) - self._instance_threshold

    def _key_instances(self, bags: PackedBags) -> np.ndarray:
        return self._instance_scores(bags) > self._instance_threshold

    def _instance_cut(self) -> Any:
        """For a method whose `_key_instances` are those above a score that it has learned: that score."""
        return self._instance_threshold if type(self)._key_instances is BagClassifier._key_instances else None

    # What a method may call.

    @property
    def _is_binary(self) -> bool:
        return isinstance(self.target_, TwoClasses)

    @property
    def _has_parts(self) -> bool:
        """Whether each class or label has a two-class model of its own, in `estimators_`."""
        handles = self._handles_several_labels if self.multi_label_ else self._handles_many_classes
        return not (handles or self._is_binary)

    def _as_labels(self, is_positive: np.ndarray) -> np.ndarray:
        return self.target_.as_labels(is_positive)

    def _per_class(self, step: str, bags: PackedBags) -> np.ndarray:
        """What the method of this name gives, with a column for each of more classes or several labels."""
        scorer: Any = against_rest.AgainstRest(self.estimators_) if self._has_parts else self
        if self.background_ is not None:
            scorer = WithBackground(scorer, self.target_.background_number, self._instance_threshold)
        return getattr(scorer, step)(bags)

    # The steps of a fit.

    def _learn_target(self, y: Any, given: TrainingBags) -> np.ndarray:
        labels = checked_labels(y, len(given.bags))
        target: Any = target_of(labels, pos_label=self.pos_label, label_names=label_names(y))
        target.check_learnable(labels)
        self.check_named_labels(target.names if labels.ndim == 1 else [0, 1])
        if isinstance(target, TwoClasses) and target.doubt and self.scores_instances:
            target = settled(target, given.bags, labels, given.groups, given.truth)
        self.target_ = with_background(target, self.background_label, self.title)
        if isinstance(target, ManyClasses) and not self.scores_instances:
            self.target_ = replace(target, background=None)
        return labels

    def check_named_labels(self, names: list[Any]) -> None:
        """Refuse parameters that name a class which is not among these."""
        if self.pos_label is not None:
            TwoClasses.among(np.array(names), self.pos_label)  # a typo is refused with more classes too
        class_weight = getattr(self, "class_weight", None)
        for label in class_weight if isinstance(class_weight, dict) else ():
            if label not in names and str(label) not in map(str, names):
                raise MilrunError(
                    f"class_weight names {label!r}, which no bag has. {choices_hint(label, names)}"
                )

    def _fit_classes(self, train: TrainingSet) -> None:
        if not self._has_parts:
            self._fit(train)
            return
        self.__dict__.pop("estimators_", None)
        self.estimators_ = against_rest.fit_parts(train, self.background_, self._fitted_part)
        if any(hasattr(part, "held_out_scores_") for part in self.estimators_):
            self.held_out_scores_ = against_rest.held_out_scores(self.estimators_, train)

    def _fitted_part(self, train: TrainingSet) -> Any:
        part = self._adopt(copy(self), TwoClasses(np.array([0, 1]), 1))
        part._fit(train)
        return part

    def _finish(self, train: TrainingSet, unscaled: Matrix) -> None:
        if self._has_parts:
            self._finish_parts(train, unscaled)
        else:
            self._describe(train, unscaled)
        held_out = getattr(self, "held_out_scores_", None)  # which spare scoring the bags again
        scores = self._per_class("_bag_scores", train.bags) if held_out is None else held_out
        predicted = np.unique(
            self._as_labels(scores > 0) if self._is_binary else self.target_.labels(scores), axis=0
        )
        if len(predicted) == 1:
            what = "one set of labels" if self.multi_label_ else f"one class, {predicted[0].item()!r},"
            train.warn(
                f"the model predicts {what} for all its training "
                "bags. Check the labels, the class balance, the scaling and the parameters."
            )

    def _finish_parts(self, train: TrainingSet, unscaled: Matrix) -> None:
        for code, part in enumerate(self.estimators_):
            part._describe(train.against_rest(code), unscaled)
        if widths := [part.embedding_dim_ for part in self.estimators_ if hasattr(part, "embedding_dim_")]:
            self.embedding_dim_: float = float(np.mean(widths))
        if self.multi_label_ and self.scores_instances and not self._scores_are_probabilities:
            scores = self._per_class("_instance_scores", train.bags)
            if scores.min() < 0 or scores.max() > 1:  # probabilities are comparable as they are
                self.instance_scales_ = against_rest.InstanceScales.fit(train.bags.bag_max(scores), train.y)

    def _decisions(self, bags: PackedBags) -> np.ndarray:
        scores = self._per_class("_bag_scores", bags)
        return self.target_.as_decisions(scores - self.bag_threshold_) if self._is_binary else scores

    def _instance_steps(self) -> dict[str, Callable[[PackedBags], np.ndarray]]:
        scores = lru_cache(maxsize=1)(self._comparable_instance_scores)  # the key classes need them too

        def key_classes(bags: PackedBags) -> np.ndarray:
            """For each instance, the best of the classes that it is key for, or -1."""
            is_key = self._per_class("_key_instances", bags)
            best = np.where(is_key, scores(bags), -np.inf).argmax(axis=1)
            return np.where(is_key.any(axis=1), best, -1)

        keys = self._key_instances if self._is_binary else key_classes
        return {"scores": scores, "keys": keys, "evidence": partial(self._per_class, "_instance_evidence")}

    def _comparable_instance_scores(self, bags: PackedBags) -> np.ndarray:
        scores = self._per_class("_instance_scores", bags)
        return self.instance_scales_(scores) if hasattr(self, "instance_scales_") else scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
