"""`auto` for a number and for a survival time."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from milrun.methods.auto import stacking
from milrun.methods.auto.committee import Candidate, panels_of
from milrun.methods.auto.linear import fit_mean
from milrun.methods.auto.members import BAG_KERNELS
from milrun.methods.auto.stacked import Stacked
from milrun.methods.auto.valued_members import fit_valued_in_view
from milrun.methods.core.blind_folds import BlindFolds
from milrun.methods.core.empty_instances import (
    are_empty,
    training_without_empty,
    without_empty,
    zeros_are_empty,
)
from milrun.methods.core.linear_heads import fit_risks
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.training import TrainingSet
from milrun.methods.core.valued import BagRegressor, BagSurvivalModel, ValuedMethod, half_width
from milrun.methods.witness.findings import untrusted
from milrun.methods.witness.trust import exceeds_chance
from milrun.numerics.bag_statistics import bag_means
from milrun.numerics.concordance import concordance
from milrun.numerics.cox import PartialLikelihood
from milrun.numerics.distances import Matrix

_LEAST_SLOPE = 1e-2  # above 0, so that weak scores still rank the bags
_SHARE_TRIED = 0.3  # of the features, at each node of the trees on bags
_ENOUGH = 0.5  # of what the stack explains, for the instances' scores to stand for it


@dataclass(kw_only=True, repr=False, eq=False)
class ValuedAuto(Stacked, ValuedMethod):
    """The members regress a number for each bag, and a line turns their stack into the prediction."""

    if TYPE_CHECKING:
        findings_: dict[str, str] = field(init=False)

    def _regressed(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _line(self, scores: np.ndarray, train: TrainingSet) -> tuple[float, float]:
        """The slope and the intercept that turn stacked scores of held-out bags into predictions."""
        raise NotImplementedError

    def _held_out_quality(self, y: np.ndarray, scores: np.ndarray) -> str:
        raise NotImplementedError

    def _fit(self, train: TrainingSet) -> None:
        self.skips_empty_ = zeros_are_empty(train.bags)
        train = training_without_empty(train) if self.skips_empty_ else train
        strata = self.target_.strata(train.y).astype(np.intp)
        blind, centre_bags = (
            BlindFolds.of_values(strata, train.groups, self._rng(2)),
            self._centre_bags(strata),
        )
        targets = self._standardised(train)
        candidates = self._candidates(
            train.bags,
            targets,
            blind,
            is_negative=np.zeros(len(targets), dtype=bool),
            centre_bags=centre_bags,
            in_view=fit_valued_in_view,
            share_tried=_SHARE_TRIED,
        )
        candidates.append(Candidate("linear", *fit_mean(train.bags, targets, blind.groups, centre_bags)))
        self._combine(train, targets, blind, candidates)

    def _standardised(self, train: TrainingSet) -> np.ndarray:
        values = self._regressed(train.y)[:, None]
        return (values - values.mean()) / (values.std() or 1.0)

    def _combine(
        self, train: TrainingSet, targets: np.ndarray, blind: BlindFolds, candidates: list[Candidate]
    ) -> None:
        scores = [each.held_out for each in candidates]
        stack = stacking.stack(scores, targets, blind.folds)
        informed = bool(stack.weights.any())
        if not informed:
            stack = stacking.even(scores, np.array([each.kind in BAG_KERNELS for each in candidates]))
        slope, intercept = self._line(stack.held_out[:, 0], train)
        self.panels_ = panels_of(candidates, slope * stack.factors)
        self.intercept_, self.usual_ = intercept - slope * float(stack.centre[0]), intercept
        self.held_out_scores_ = slope * stack.held_out[:, 0] + intercept if blind.are_honest else None
        self._name_members(candidates, stack.weights, informed)

        # Covariates take their share of the weight, so that no instance gets credit for what they tell.
        parts = [each for each in candidates if each.scores_instances or each.kind == "covariates"]
        scores, by_instance = [each.held_out for each in parts], np.array([e.scores_instances for e in parts])
        of_parts = stacking.stack(scores, targets, blind.folds)
        self._agreements = [stacking.correlation(each.held_out, targets) for each in (stack, of_parts)]
        if not of_parts.weights[by_instance].any():
            of_parts = stacking.even(scores, by_instance)
            self._agreements[1] = 0.0
        factors = self._line(of_parts.held_out[:, 0], train)[0] * of_parts.factors * by_instance
        self.instance_panels_, self.usual_instance_ = panels_of(parts, factors), 0.0
        self.usual_instance_ = float(bag_means(self._instance_scores(train.bags), train.bags.offsets).mean())

    def _describe(self, train: TrainingSet, unscaled: Matrix) -> None:
        of_stack, of_instances = self.__dict__.pop("_agreements")
        if self.held_out_scores_ is None:
            self.findings_ = {"Held out": "not checked, since there are too few bags or groups"}
            return
        quality = self._held_out_quality(train.y, self.held_out_scores_)
        if not exceeds_chance(of_stack, self._standardised(train)[:, 0], train.groups):
            self.findings_ = {
                "Held out": f"{quality}, which chance could explain",
                "Instances": untrusted("held-out bags show no clear signal"),
            }
            train.warn(
                f"held-out bags show no clear signal ({quality}), so what it finds may be chance. "
                "More bags or other features may help."
            )
            return
        self.findings_ = {"Held out": quality}
        if max(of_instances, 0.0) ** 2 < _ENOUGH * of_stack**2:
            self.findings_["Instances"] = untrusted("instances one by one explain little of the predictions")

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        filled = without_empty(bags)[0] if self.skips_empty_ else bags
        scores = np.zeros(bags.n_bags) + self.intercept_ + sum(panel(filled)[:, 0] for panel in self.panels_)
        if self.skips_empty_ and bags.covariates is None:
            scores[~bags.bag_max(~are_empty(bags))] = self.usual_
        return scores

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        scores = sum(panel.of_instances(bags)[:, 0] for panel in self.instance_panels_) - self.usual_instance_
        scores = scores + np.zeros(bags.n_instances)
        return np.where(are_empty(bags), 0.0, scores) if self.skips_empty_ else scores


@dataclass(kw_only=True, repr=False, eq=False)
class AutoRegressor(ValuedAuto, BagRegressor):
    """Predicts a number by a stack of fast regressors, and tunes itself.

    The members are those for classes, without `witness`, and three more: a line on the bag's mean, ridge
    regression on its kernel mean embedding, and its lowest-scoring instance. Their predictions for held-out
    groups weigh them, and give the interval.

    An instance's score is how far it raises its bag's value above what a usual instance would, in the value's
    units. It comes from a second stack, of the members that score a bag by its instances' mean or extreme.

    Attributes
    ----------
    chosen_, members_, weights_, findings_ : as for classes
    half_width_ : float
        Nine in ten held-out bags lie this near their predictions.

    Notes
    -----
    Cost: linear in the number of instances, and cubic in the number of bags up to `max_exact_bags`.
    """

    def _fit(self, train: TrainingSet) -> None:
        super()._fit(train)
        if self.held_out_scores_ is not None:
            self.half_width_ = half_width(train.y - self.held_out_scores_)

    def _regressed(self, y: np.ndarray) -> np.ndarray:
        return y

    def _line(self, scores: np.ndarray, train: TrainingSet) -> tuple[float, float]:
        centred, spread = scores - scores.mean(), stacking.spread(scores[:, None])
        slope = max(centred @ train.y / len(scores) / spread**2, _LEAST_SLOPE * train.y.std() / spread)
        return float(slope), float(train.y.mean() - slope * scores.mean())

    def _held_out_quality(self, y: np.ndarray, scores: np.ndarray) -> str:
        square = np.mean((y - scores) ** 2)
        return f"RMSE {square**0.5:.3g}, R² {1 - square / y.var():.2f}"


@dataclass(kw_only=True, repr=False, eq=False)
class AutoSurvival(ValuedAuto, BagSurvivalModel):
    """Predicts a risk by the stack of the form for numbers, and tunes itself.

    The members regress each bag's martingale residual: its event, less the number that its time at risk would
    lead one to expect. A Cox model turns their stack into the log of a hazard ratio. An instance's score is
    how far it raises that.

    Attributes
    ----------
    chosen_, members_, weights_, findings_ : as for classes

    Notes
    -----
    Cost: linear in the number of instances, and cubic in the number of bags up to `max_exact_bags`.
    """

    def _regressed(self, y: np.ndarray) -> np.ndarray:
        return -PartialLikelihood(y["event"], y["time"])(np.zeros(len(y)))[1]

    def _line(self, scores: np.ndarray, train: TrainingSet) -> tuple[float, float]:
        spread = stacking.spread(scores[:, None])
        slope = (
            max(float(fit_risks(scores[:, None] / spread, train, np.ones(1))[0][0]), _LEAST_SLOPE) / spread
        )
        return slope, -slope * float(scores.mean())

    def _held_out_quality(self, y: np.ndarray, scores: np.ndarray) -> str:
        return f"C-index {concordance(y['event'], y['time'], scores):.2f}"
