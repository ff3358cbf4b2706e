"""milrun's default method."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.special import expit, logit, softmax

from milrun.errors import MilrunError
from milrun.methods.auto import stacking
from milrun.methods.auto.committee import Candidate, explain_by_covariates, panels_of
from milrun.methods.auto.findings import findings, held_out_checks
from milrun.methods.auto.members import BAG_KERNELS
from milrun.methods.auto.stacked import MOST_INSTANCES, SAMPLED_INSTANCES, Stacked
from milrun.methods.core.base import BagClassifier
from milrun.methods.core.blind_folds import BlindFolds
from milrun.methods.core.empty_instances import (
    are_empty,
    training_without_empty,
    without_empty,
    zeros_are_empty,
)
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import ClassWeight, Count, Flag, Share
from milrun.methods.core.training import TrainingSet
from milrun.methods.witness import known_labels
from milrun.methods.witness.witness import Witness
from milrun.numerics.distances import Matrix

_TINY = 1e-12


class _UnlessSkipped:
    """True of the class; of a model, its parameter `instances`."""

    def __get__(self, model: Any, kind: type) -> bool:
        return model is None or bool(model.instances)


@dataclass(kw_only=True, repr=False, eq=False)
class Auto(Stacked, BagClassifier):
    """Labels bags by a stack of fast classifiers, finds their key instances with `witness`, and tunes itself.

    Scores of held-out groups weigh the members and calibrate their sum. An instance's score is the
    probability that it is key, by `witness`, whose view of the bag is averaged with the stack's. With
    `scaling="auto"` it tries several scalings, and otherwise only that one. docs/auto.md has the details.

    Parameters
    ----------
    instances : bool
        False leaves out `witness`. That halves the time, but scores no instances, and labels bags less well
        where keys are rare.
    alpha, max_exact : see `witness`
    class_weight : dict, "balanced" or None
        Multiplies each class's odds.
    n_landmarks, max_exact_bags : see `Stacked`

    Attributes
    ----------
    chosen_ : str
        The heaviest members, for people to read.
    members_ : list of str
        The members in use, as "kind" or "kind/scaling", heaviest first.
    weights_ : ndarray of shape (n_members,)
        Their shares, which sum to 1.
    held_out_auc_ : float or None
        The ROC-AUC of the training bags, each scored by members and weights that were blind to its group.
        With more classes it is their mean. None if no bags can be held out.
    witness_ : Witness or None
    findings_ : dict
        Headings and text, as `milrun fit` prints them.

    Notes
    -----
    Cost: linear in the number of instances, and cubic in the number of bags up to `max_exact_bags`.
    """

    scores_instances = _UnlessSkipped()  # type: ignore[assignment]
    accepts_instance_labels: ClassVar[bool] = True

    _handles_many_classes = True
    _instance_threshold = Witness._instance_threshold
    _scores_are_probabilities = True
    _memory_remedy = "Lower n_landmarks, max_exact_bags or max_exact."

    if TYPE_CHECKING:
        findings_: dict[str, str] = field(init=False)
        witness_: Any = field(init=False)

    instances: Flag = True
    alpha: Share = 0.7
    class_weight: ClassWeight = None
    max_exact: Count | None = 3000

    def _flat_truth(self, instance_labels: Any, offsets: np.ndarray) -> np.ndarray | None:
        if instance_labels is not None and not self.instances:
            raise MilrunError("auto cannot use instance labels when it skips the instances.")
        return known_labels.flattened(instance_labels, offsets)

    def _fit_classes(self, train: TrainingSet) -> None:
        known_labels.share_out(train)
        super()._fit_classes(train)

    def _fit(self, train: TrainingSet) -> None:
        self.witness_ = self._adopt(self._new_witness()) if self.instances else None
        if self.witness_:
            BagClassifier._fit_classes(self.witness_, train)  # the instance labels are already shared out
        self.skips_empty_ = zeros_are_empty(train.bags)
        train = training_without_empty(train) if self.skips_empty_ else train
        blind = BlindFolds.deal(train, self._rng(2))
        centre_bags = self._centre_bags(train.y)
        candidates, rest = explain_by_covariates(
            train.bags, stacking.indicators(train.y), blind.groups, centre_bags
        )
        is_negative = (train.y == 0) & (train.n_classes == 2)
        candidates += self._candidates(
            train.bags, rest, blind, is_negative=is_negative, centre_bags=centre_bags
        )
        if self.witness_ and (scores := self.witness_.held_out_scores_) is not None:
            candidates.append(Candidate("witness", None, scores.reshape(len(scores), -1)))
        self._combine(train, blind, candidates)

    def _new_witness(self) -> Witness:
        return Witness(alpha=self.alpha, max_exact=self.max_exact, random_state=self.random_state)

    def _combine(self, train: TrainingSet, blind: BlindFolds, candidates: list[Candidate]) -> None:
        counts, weighting = (
            np.bincount(train.y),
            stacking.as_columns(np.log(train.class_weights(self.class_weight))),
        )
        stack = stacking.stack(
            [each.held_out for each in candidates], stacking.indicators(train.y), blind.folds
        )
        self.prior_ = stacking.as_columns(np.log(counts)) + weighting
        # Leaving out the only bag of a class leaves nothing to learn that class from.
        informed = bool(stack.weights.any() and np.count_nonzero(counts > 1) > 1)
        if informed:
            slope, intercept = stacking.calibration(stack.held_out, train.y)
            weights, factors, held_out = (
                stack.weights,
                slope * stack.factors,
                slope * stack.held_out + intercept + weighting,
            )
            self.intercept_ = intercept - slope * stack.centre + weighting
        else:
            # The ridges estimate probabilities, whose log-odds rise with slope 4 at one half.
            weights = np.array([float(each.kind in BAG_KERNELS) for each in candidates])
            factors, self.intercept_ = 4 * weights / weights.sum(), self.prior_
            held_out = np.tensordot(factors, [each.held_out for each in candidates], axes=1) + self.prior_
        self.held_out_scores_ = self._as_scores(held_out) if blind.are_honest else None
        self.panels_ = panels_of(candidates, factors)
        self.witness_factor_ = float(factors[-1]) if candidates[-1].kind == "witness" else 0.0
        self._name_members(candidates, weights, informed)

    def _describe(self, train: TrainingSet, unscaled: Matrix) -> None:
        checks = [] if self.held_out_scores_ is None else held_out_checks(train, self.held_out_scores_)
        self.held_out_auc_ = float(np.mean([check.auc for check in checks])) if checks else None
        if self.witness_:
            for code, finder in enumerate(self._finders):
                finder._describe(train if self._is_binary else train.against_rest(code), unscaled)
        self.findings_ = findings(train, checks, self.witness_)
        if checks and not any(check.shows_signal for check in checks):
            train.warn(
                f"held-out bags show no clear signal (ROC-AUC {self.held_out_auc_:.2f}), so what it finds "
                "may be chance. More bags or other features may help."
            )

    def _as_scores(self, columns: np.ndarray) -> np.ndarray:
        return columns[:, 0] if self._is_binary else columns

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        def stacked() -> np.ndarray:
            filled = without_empty(bags)[0] if self.skips_empty_ else bags
            scores = (
                np.zeros((bags.n_bags, 1)) + self.intercept_ + sum(panel(filled) for panel in self.panels_)
            )
            if self.witness_ and self.witness_factor_:
                own = self.witness_._per_class("_bag_scores", bags)
                scores += self.witness_factor_ * own.reshape(bags.n_bags, -1)
            if self.skips_empty_ and bags.covariates is None:
                scores[~bags.bag_max(~are_empty(bags))] = self.prior_
            return self._as_scores(scores)

        # Labels, probabilities and the instances' scores all ask for them.
        return bags.work_for(self.panels_[0] if self.panels_ else self.witness_).shared(
            "stacked", None, stacked
        )

    def _bag_probabilities(self, bags: PackedBags) -> np.ndarray:
        return expit(self._bag_scores(bags)) if self._is_binary else softmax(self._bag_scores(bags), axis=1)

    @property
    def _finders(self) -> list[Any]:
        """The two-class `witness` of each column of scores, or a stand-in for the background's."""
        return [self.witness_] if self._is_binary else self.witness_.estimators_

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        # Where keys are rare, the other members blur what `witness` knows of the bags that matter.
        by_stack = logit(self._bag_probabilities(bags.judged).clip(_TINY, 1 - _TINY))
        by_witness = self.witness_._per_class("_bag_scores", bags.judged)
        chances = expit((by_stack + by_witness) / 2).reshape(bags.n_bags, -1)
        columns = [
            finder._instance_scores_given(bags, chance)
            if isinstance(finder, Witness)
            else np.zeros(bags.n_instances)
            for finder, chance in zip(self._finders, chances.T, strict=True)
        ]
        return self._as_scores(np.column_stack(columns))

    def _instance_evidence(self, bags: PackedBags) -> np.ndarray:
        return self._as_scores(np.column_stack([finder._instance_evidence(bags) for finder in self._finders]))

    def _instance_cut(self) -> Any:
        return self.witness_.instance_threshold_

    def _key_instances(self, bags: PackedBags) -> np.ndarray:
        return self._instance_scores(bags) > self._instance_cut()

    @property
    def _most_instances(self) -> int:
        return SAMPLED_INSTANCES if self.instances else MOST_INSTANCES

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        sizes = n_bags, n_instances, n_features
        of_witness = self._new_witness()._working_memory(*sizes) if self.instances else 0
        return super()._working_memory(*sizes) + of_witness
