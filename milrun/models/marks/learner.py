"""Learning from marks on the instances of one data set, again and again, without fitting the model anew."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from milrun.data.bagset import BagSet
from milrun.data.disk_bags import DiskBag
from milrun.data.groups import fingerprints
from milrun.data.targets.labelled import Labelled
from milrun.data.targets.target import BACKGROUND
from milrun.errors import MilrunError
from milrun.methods.core.validation import stack_bags
from milrun.models.marks.corrections import UNANSWERED, Corrections, Likeness, OddsScale
from milrun.models.marks.marks_file import KEY, NOT_KEY, SKIP, Mark, latest
from milrun.models.marks.reviewed import MarksLayer
from milrun.models.prediction import Prediction, predict_bags
from milrun.numerics.distances import Matrix

_SAMPLE = 1000


def check_takes_marks(target: Any, model: Any) -> None:
    if not isinstance(target, Labelled):
        raise MilrunError(f"Marks say which instances are key for a label, but this is about {target.title}.")
    if not (getattr(model, "scores_instances", True) and hasattr(model, "instance_scores")):
        raise MilrunError(
            "This model takes bags as wholes, so it has no instances to mark. Fit one such as auto."
        )


class Learner:
    """Instances are numbered as *rows*, through all the bags in turn.

    Attributes
    ----------
    labels : the names of the classes or labels that have key instances
    scores : (n_rows, n_labels), the model's own
    bag_may_have : (n_bags, n_labels), by the data's labels. All true if it has none.
    """

    def __init__(self, model: Any, data: BagSet) -> None:
        check_takes_marks(target := model.target_, model)
        self.prediction, self._bags = predict_bags(model, data), model.inputs_.transform(data.bags)
        said, y = self.prediction.said, self.prediction.data.y
        assert said.instance_scores is not None
        self.starts = np.cumsum([0, *self.prediction.sizes])
        self.bag_of = np.repeat(np.arange(len(data)), self.prediction.sizes)
        names = [target.positive] if said.instance_scores.ndim == 1 else target.names
        self._columns = np.flatnonzero([name != model.background_ for name in names])
        self.labels = [str(names[column]) for column in self._columns]
        self.scores = self._own(said.instance_scores)
        self._bag_has = None if y is None else target.columns(y)[:, self._columns]
        self.bag_may_have: Any = np.ones((len(data), len(self.labels)), bool) if y is None else self._bag_has
        self.thresholds = self._thresholds(getattr(model, "instance_threshold_", None))
        self.scale = OddsScale.fit(self.scores, self.thresholds)
        self._evidence_scale = (
            self.scale if said.evidence is None else OddsScale.fit(self._own(said.evidence), self.thresholds)
        )
        sample = np.unique(np.linspace(0, len(self.scores) - 1, _SAMPLE).astype(int))
        self.likeness = Likeness.fit(self.instances(sample))

    def row(self, mark: Mark) -> int:
        return int(self.starts[mark.bag]) + mark.at

    def instances(self, rows: np.ndarray) -> Matrix:
        """The features of rising rows."""
        parts = []
        for together in np.split(rows, np.flatnonzero(np.diff(self.bag_of[rows])) + 1):
            number = self.bag_of[together[0]]
            bag, within = self._bags[int(number)], together - self.starts[number]
            parts.append(bag.read(within) if isinstance(bag, DiskBag) else bag[within])
        return stack_bags(parts)[0]

    def layer(self, marks: Sequence[Mark]) -> MarksLayer | None:
        """None if nothing is answered. A key for one label is none for the others, unless it is marked so."""
        if not (marks := [mark for mark in latest(marks) if mark.answer != SKIP]):
            return None
        rows, places = np.unique([self.row(mark) for mark in marks], return_inverse=True)
        is_key = np.array([mark.answer == KEY for mark in marks])
        answers = np.full((len(rows), len(self.labels)), UNANSWERED)
        answers[places[is_key]] = 0
        answers[places, [mark.label for mark in marks]] = is_key
        corrections = Corrections.fit(
            self.likeness, self.scale, self.instances(rows), self.scores[rows], answers
        )
        seen = fingerprints([self._bags[bag] for bag in sorted({mark.bag for mark in marks})])
        return MarksLayer(corrections, self._columns, self.thresholds, self._evidence_scale, seen)

    def corrected(self, layer: MarksLayer | None) -> tuple[Prediction, np.ndarray]:
        """The prediction with this layer; and for each row, 1 if it became key and -1 if it ceased to."""
        said, target = self.prediction.said, self.prediction.target
        if layer is None or said.instance_scores is None:
            return self.prediction, np.zeros(len(self.scores), int)
        effects = layer.effects(self._bags, said.instance_scores)
        scores = layer.scores(said.instance_scores, effects)
        classes = layer.key_classes(scores, effects)
        is_key = classes != BACKGROUND
        was_key: Any = target.is_key(said.instance_numbers)
        if was_key is None:  # Of several labels, an instance gets its best.
            was_key, classes = (self.scores > self.thresholds).any(axis=1), scores.argmax(axis=1)
        evidence = said.instance_scores if said.evidence is None else said.evidence
        said = replace(
            said,
            instance_scores=scores,
            instance_numbers=is_key.astype(int) if scores.ndim == 1 else classes,
            evidence=layer.scores(evidence, effects, layer.evidence_scale),
        )
        return replace(self.prediction, said=said), is_key.astype(int) - was_key

    def conflicts(self, marks: Sequence[Mark]) -> list[tuple[Mark, str]]:
        """The marks that cannot be right if their bags' labels are, each with a sentence."""
        if self._bag_has is None:
            return []
        marks, found = latest(marks), []
        n_rejected = Counter((mark.bag, mark.label) for mark in marks if mark.answer == NOT_KEY)
        for mark in marks:
            has, size = self._bag_has[mark.bag, mark.label], self.starts[mark.bag + 1] - self.starts[mark.bag]
            bag, label = f"Bag {self.prediction.data.bag_ids[mark.bag]}", f"'{self.labels[mark.label]}'"
            if mark.answer == KEY and not has:
                found.append((mark, f"{bag} is not labelled {label}, yet an instance is marked key for it."))
            elif mark.answer == NOT_KEY and has and n_rejected[mark.bag, mark.label] == size:
                found.append((mark, f"{bag} is labelled {label}, yet all its instances are marked not key."))
        return found

    def _own(self, scores: np.ndarray) -> np.ndarray:
        return scores.reshape(len(scores), -1)[:, self._columns]

    def _thresholds(self, own: Any) -> np.ndarray:
        """The model's own, or else the score that as many instances pass as it calls key."""
        if own is not None:
            return (
                np.full(len(self.labels), float(own)) if np.ndim(own) == 0 else np.asarray(own)[self._columns]
            )
        is_key = self.prediction.target.is_key(self.prediction.said.instance_numbers)
        if is_key is None:
            return np.full(len(self.labels), 0.5 if 0 <= self.scores.min() <= self.scores.max() <= 1 else 0.0)
        return np.full(len(self.labels), np.quantile(self.scores.max(axis=1), 1 - is_key.mean()))
