"""What is to be explained: one column of a model's scores, beside the targets that it should follow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from milrun.data.groups import fingerprints, with_copies
from milrun.data.targets.number import Number
from milrun.data.targets.target import Said
from milrun.explanation.intervals import Estimates, correlations
from milrun.models.prediction import Prediction

_FEWEST_KEYS = 10
_TOP_SHARE = 0.1


@dataclass(kw_only=True, eq=False)
class Question:
    """A model of more than two classes, or of several labels, raises one for each.

    Attributes
    ----------
    name : the class or label, or None if the model has one score
    ideal : what the bags' scores should rise with; without targets, those scores themselves
    cohorts : named sets of bags with like targets, or else with like predictions
    n_asked : how many questions there are, all of which the intervals allow for
    may_be_memorised : whether the model may have been trained on some of these targets
    evidence : for all instances, or None if the model scores none
    is_key : those with most evidence, as many as the model calls key. Its own choice heeds their bags'
        scores, so it would make any kind seem absent from negative bags.
    keys_are_top : whether they are a fixed share instead
    """

    name: str | None
    column: int
    scores: np.ndarray
    ideal: np.ndarray
    cohorts: dict[str, np.ndarray]
    groups: np.ndarray
    n_asked: int
    has_targets: bool
    may_be_memorised: bool
    evidence: np.ndarray | None
    is_key: np.ndarray | None
    keys_are_top: bool

    def agreement(self, values: np.ndarray) -> Estimates:
        """How each column of (n_bags, n) correlates with the target."""
        return correlations(self.ideal, values, self.groups, values.shape[1] * self.n_asked)

    @cached_property
    def fit(self) -> Estimates:
        return self.agreement(self.scores[:, None])

    @property
    def is_answered(self) -> bool:
        """Whether the scores follow the target better than chance."""
        return bool(self.fit.low[0] > 0)

    def by_cohort(self, shares: np.ndarray) -> dict[str, np.ndarray]:
        """The means of (n_bags, n) in each cohort, as a table's columns."""
        return {
            f"share_in_{name}": shares[has].mean(axis=0) for name, has in self.cohorts.items() if has.any()
        }


def questions_of(prediction: Prediction, matrices: list, may_be_seen: bool) -> list[Question]:
    """None is asked of a background class, nor of one that these bags all have or all lack."""
    data, target, said = prediction.data, prediction.target, prediction.said
    scores = target.score_columns(said.predictions if said.scores is None else said.scores)
    wanted = np.arange(scores.shape[1]) != getattr(target, "background_number", None)
    ideal = None if data.y is None else target.ideal_scores(data.y)
    if has_targets := ideal is not None and bool(np.ptp(ideal[:, wanted], axis=0).any()):
        assert ideal is not None and data.y is not None
        wanted, cohorts = wanted & (np.ptp(ideal, axis=0) > 0), target.cohorts(data.y)
    else:
        ideal, cohorts = scores, (target if target.names else Number()).cohorts(said.predictions)
    groups = with_copies(fingerprints(matrices), data.groups)
    evidence = said.instance_scores if said.evidence is None else said.evidence
    evidence = None if evidence is None else target.score_columns(evidence)
    marked, n_instances = _marked(prediction, said), data.n_instances

    def question(column: int) -> Question:
        count = 0 if marked is None else int(marked[:, column].sum())
        are_top = min(count, n_instances - count) < _FEWEST_KEYS
        count = max(1, round(_TOP_SHARE * n_instances)) if are_top else count
        return Question(
            name=str(target.names[column]) if scores.shape[1] > 1 else None,
            column=column,
            scores=scores[:, column],
            ideal=ideal[:, column],
            cohorts=cohorts,
            groups=np.arange(len(data)) if groups is None else groups,
            n_asked=int(wanted.sum()),
            has_targets=has_targets,
            may_be_memorised=has_targets and may_be_seen,
            evidence=None if evidence is None else evidence[:, column],
            is_key=None if evidence is None else _highest(evidence[:, column], count),
            keys_are_top=are_top,
        )

    return [question(column) for column in np.flatnonzero(wanted).tolist()]


def _marked(prediction: Prediction, said: Said) -> np.ndarray | None:
    if prediction.target.is_key(said.instance_numbers) is None:
        return None
    return prediction.target.instance_columns(said.instance_numbers)


def _highest(evidence: np.ndarray, count: int) -> np.ndarray:
    """Ties at the cut are all in, unless they reach down to the lowest."""
    cut = np.partition(evidence, -count)[-count]
    return (evidence >= cut) & (evidence > evidence.min())
