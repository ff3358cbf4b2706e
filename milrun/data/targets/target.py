"""What every kind of target answers for the rest of milrun."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from milrun.errors import MilrunError
from milrun.numerics.state import State

Columns = dict[str, Any]

UNLABELLED = -1  # in place of an instance's label: it is not known
BACKGROUND = -2  # in place of an instance's class number: it belongs to none of the classes


@dataclass(kw_only=True)
class Said:
    """What a model says of some bags. A field is None if the model has no such output.

    Scores have a column for each class or label, or none if there is one thing to score.
    The instance fields run over all bags in turn.

    Attributes
    ----------
    predictions : as `predict` gives them
    intervals : (n_bags, 2), the bounds of a predicted number
    instance_numbers : with two classes, 1 for a key instance; otherwise a class's position, or BACKGROUND
    evidence : each instance's own score, whatever its bag's
    """

    predictions: np.ndarray
    scores: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    intervals: np.ndarray | None = None
    instance_numbers: np.ndarray | None = None
    instance_scores: np.ndarray | None = None
    evidence: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Target(State):
    """A kind of target. As it stands here, a model answers with one number for each bag and each instance.

    Attributes
    ----------
    kind : its name in `BagSet.target_kind` and in the table of measures. A subclass is measured as its
        parent is.
    title : for messages, as in "cannot predict a number"
    head : which form of a method learns it: "classes", "number" or "survival"
    default_measures : what an experiment shows, if its config names none
    criterion : the measures whose mean tuning maximises by default
    tested : what methods are tested on by default, over bags and over instances
    """

    kind: ClassVar[str]
    title: ClassVar[str]
    head: ClassVar[str]
    default_measures: ClassVar[tuple[str, ...]]
    criterion: ClassVar[tuple[str, ...]]
    tested: ClassVar[tuple[str, str | None]]

    @classmethod
    def is_among(cls, kinds: Sequence[str]) -> bool:
        return any(vars(parent).get("kind") in kinds for parent in cls.__mro__)

    @property
    def names(self) -> list[Any]:
        """Its classes or labels, if it has any."""
        return []

    @property
    def n_columns(self) -> int:
        """How many decisions a model gives for a bag."""
        return 1

    def counts(self, y: np.ndarray) -> list[int]:
        """How many bags have each of `names`."""
        return []

    # Checking and encoding.

    def checked(self, y: Any, n_bags: int) -> np.ndarray:
        """`y` as an array, or an error that names the first bag whose target is wrong."""
        return np.asarray(y)

    def encode(self, y: Any) -> tuple[np.ndarray, list[Any]]:
        """What a method learns from, and the user's name for each code in it, if it has codes."""
        return y, []

    def check_learnable(self, y: np.ndarray) -> None:
        """Refuse training bags whose targets are all alike."""
        raise NotImplementedError

    def describe(self, y: np.ndarray) -> dict[str, str]:
        """Headings and text for a summary."""
        raise NotImplementedError

    def in_own_terms(self, y: np.ndarray, other: "Target") -> np.ndarray | None:
        """Other data's `y` as this target spells it, or None if the two cannot be compared."""
        return y if other.head == self.head else None

    # Splitting.

    def strata(self, y: np.ndarray) -> np.ndarray:
        """What every fold should have its share of: a value for each bag, or a 0/1 matrix."""
        raise NotImplementedError

    def scarcest(self, y: np.ndarray, groups: Any = None) -> tuple[str, int]:
        """What limits the number of folds, such as "class 'a'", and how many bags (or groups) it has."""
        return "the data", len(y) if groups is None else len(np.unique(groups))

    def lacking(self, y: np.ndarray, train: np.ndarray) -> str | None:
        """What the bags at these positions lack that a fit needs, such as "bag of class 'a'"."""
        return None

    def contrasts(self, y: np.ndarray) -> np.ndarray:
        """(n_bags, n): sets of bags, each of which may hold instances that the other bags do not."""
        raise NotImplementedError

    # Asking a model.

    def ask_all(self, model: Any, bags: Sequence[Any]) -> Said:
        said = Said(predictions=self.ask_predictions(model, bags), scores=self.ask_scores(model, bags))
        said.instance_numbers, said.instance_scores = self.ask_instances(model, bags)
        said.evidence = self.ask_per_instance(model, "instance_evidence", bags)
        return said

    def ask_predictions(self, model: Any, bags: Sequence[Any]) -> np.ndarray:
        return checked_output("predict", model.predict(bags), (len(bags),))

    def ask_scores(self, model: Any, bags: Sequence[Any]) -> np.ndarray | None:
        """What ranks the bags, if that is not the prediction itself."""
        return None

    def ask_instances(self, model: Any, bags: Sequence[Any]) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The instances' numbers and their scores."""
        return None, self.ask_per_instance(model, "instance_scores", bags)

    def ask_per_instance(self, model: Any, call: str, bags: Sequence[Any]) -> np.ndarray | None:
        if not (getattr(model, "scores_instances", True) and hasattr(model, call)):
            return None
        shape = self._score_shape(sum(bag.shape[0] for bag in bags))
        return checked_output(call, np.concatenate(getattr(model, call)(bags)), shape)

    def ask_decisions(self, model: Any, bags: Sequence[Any], y: np.ndarray) -> np.ndarray:
        """What a milrun method would give a search, from any model that was trained on `y`."""
        return self.ask_predictions(model, bags)

    def _score_shape(self, count: int) -> tuple[int, ...]:
        return (count,)

    # Measuring. Outputs have a last axis of columns, and may have a leading one of models.

    def truth(self, y: Any) -> np.ndarray:
        """(n_bags, n): the targets as measures take them."""
        raise NotImplementedError

    def columns(self, predictions: Any) -> np.ndarray:
        return np.asarray(predictions, dtype=float)[..., None]

    def score_columns(self, scores: Any) -> np.ndarray:
        return np.asarray(scores, dtype=float)[..., None]

    def widened(self, decisions: np.ndarray, y: np.ndarray) -> np.ndarray:
        """(n_models, n_bags, n_columns), from the decisions of models that were trained on `y`."""
        return decisions[..., None]

    def decided(self, decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The columns of predictions and of scores that follow from widened decisions."""
        return decisions, None

    def margins(self, y: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        """For each model, what breaks a tie in a search."""
        return np.zeros(len(decisions))

    def instance_truth(self, labels: Any, y: Any, bag_sizes: Any) -> np.ndarray | None:
        """True instance labels as instance numbers, or None if instances have no such thing."""
        return None

    def instance_columns(self, numbers: Any) -> np.ndarray:
        """Instance numbers as truth values."""
        return np.asarray(numbers)[..., None] == [1]

    # Explaining.

    def ideal_scores(self, y: np.ndarray) -> np.ndarray:
        """(n_bags, n): what each column of a good model's scores rises with."""
        return self.truth(y).astype(float)

    def cohorts(self, y: np.ndarray) -> dict[str, np.ndarray]:
        """A few named sets of bags with like targets, each as a truth value for every bag."""
        low, high = np.quantile(y, [1 / 3, 2 / 3])
        return {"low": y <= low, "middle": (y > low) & (y <= high), "high": y > high}

    # The columns of a prediction.

    def answer_columns(self, said: Said, separator: str) -> Columns:
        """What stands first in a bag's row. `separator` parts several labels in one cell."""
        raise NotImplementedError

    def detail_columns(self, said: Said) -> Columns:
        """What follows the bag's size and its top instance."""
        return {}

    def true_columns(self, y: np.ndarray, separator: str) -> Columns:
        raise NotImplementedError

    def instance_label_columns(self, numbers: np.ndarray | None, count: int) -> Columns:
        """What follows the scores of `count` instances."""
        return {}

    def instance_detail_columns(self, numbers: np.ndarray | None, scores: np.ndarray, truth: Any) -> Columns:
        """What follows their ranks. `truth` are their true labels, or None."""
        return {}

    def main_scores(self, scores: np.ndarray, prediction: Any) -> np.ndarray:
        """One score for each instance of a bag with this prediction, by which they are ranked."""
        return scores

    def is_key(self, numbers: np.ndarray | None) -> np.ndarray | None:
        return None

    def summary(self, said: Said) -> str:
        """The predictions in a few words."""
        raise NotImplementedError


def checked_output(call: str, values: Any, shape: tuple[int, ...], among: Any = None) -> np.ndarray:
    """What a model's `call` returned: numbers, or else labels that are `among` these."""
    values = np.asarray(values, dtype=float if among is None else None)
    if values.shape != shape:
        raise ValueError(f"{call} returned shape {values.shape} where {shape} was expected")
    if among is None and np.isnan(values).any():
        raise ValueError(f"{call} returned NaN")
    if among is not None and (strange := set(values.ravel().tolist()) - set(among)):
        raise ValueError(f"{call} returned {min(strange, key=str)!r}, which is none of the labels {among}")
    return values


def finite_numbers(values: Any, n_bags: int, noun: str) -> np.ndarray:
    """One number for each bag, or an error that names the first bag without."""
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise MilrunError(f"Each bag's {noun} must be a number: {error}.") from None
    if numbers.shape not in ((n_bags,), (n_bags, 1)):
        raise MilrunError(
            f"Expected one {noun} for each of the {n_bags} bags, not the shape {numbers.shape}."
        )
    if not (finite := np.isfinite(numbers.ravel())).all():
        raise MilrunError(f"The {noun} of bag {finite.argmin()} is missing or infinite.")
    return numbers.ravel()
