"""`auto` for a number and for a survival time."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from milrun.methods.auto import stacking
from milrun.methods.auto.committee import Candidate, explain_by_covariates, panels_of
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
from milrun.methods.core.linear_heads import block_penalties, covariates_of
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.training import TrainingSet
from milrun.methods.core.valued import BagRegressor, BagSurvivalModel, ValuedMethod, half_width
from milrun.methods.witness.findings import untrusted
from milrun.methods.witness.trust import exceeds_chance
from milrun.numerics.bag_statistics import bag_means
from milrun.numerics.concordance import concordance
from milrun.numerics.cox import PartialLikelihood, ridge_cox
from milrun.numerics.distances import Matrix
from milrun.numerics.ridge import ridge

_LEAST_SLOPE = 1e-2  # above 0, so that weak scores still rank the bags
_SLOPE_PENALTY, _COVARIATE_PENALTY = 0.1, 3.0
_SHARE_TRIED = 0.3  # of the features, at each node of the trees on bags
_ENOUGH = 0.5  # of what the stack explains, for the instances' scores to stand for it


@dataclass(kw_only=True, repr=False, eq=False)
class ValuedAuto(Stacked, ValuedMethod):
    """The members regress a number for each bag. A linear model weighs their stack and the covariates."""

    if TYPE_CHECKING:
        findings_: dict[str, str] = field(init=False)

    def _solve(self, X: np.ndarray, y: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """The weights of a linear model of the target."""
        raise NotImplementedError

    def _usual(self, y: np.ndarray) -> tuple[float, float]:
        """The centre of the predictions, and their unit."""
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
        _, targets = explain_by_covariates(train.bags, self._standardised(train), blind.groups, centre_bags)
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
        values = self.target_.ideal_scores(train.y)
        return (values - values.mean()) / (values.std() or 1.0)

    def _line(self, scores: np.ndarray, covariates: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
        """The weights of held-out scores and of the covariates, and the intercept."""
        spread, (centre, unit) = stacking.spread(scores), self._usual(y)
        X = np.hstack([scores / spread, covariates])
        penalties = np.append(_SLOPE_PENALTY, block_penalties((covariates, _COVARIATE_PENALTY)))
        weights = self._solve(X, y, penalties)
        weights[0] = max(weights[0], _LEAST_SLOPE * unit)
        intercept = centre - float(X.mean(axis=0) @ weights)
        weights[0] /= spread
        return weights, intercept

    def _held_out(self, scores: np.ndarray, train: TrainingSet, folds: np.ndarray) -> np.ndarray:
        """Many covariates would flatter the bags that they were weighed on."""
        covariates, predictions = covariates_of(train.bags), np.empty(len(scores))
        for hidden in (folds == fold for fold in np.unique(folds)) if covariates.size else [folds >= 0]:
            seen = ~hidden if covariates.size else hidden
            weights, intercept = self._line(scores[seen], covariates[seen], train.y[seen])
            predictions[hidden] = np.hstack([scores, covariates])[hidden] @ weights + intercept
        return predictions

    def _combine(
        self, train: TrainingSet, targets: np.ndarray, blind: BlindFolds, candidates: list[Candidate]
    ) -> None:
        scores, covariates = [each.held_out for each in candidates], covariates_of(train.bags)
        stack = stacking.stack(scores, targets, blind.folds)
        informed = bool(stack.weights.any())
        if not informed:
            stack = stacking.even(scores, np.array([each.kind in BAG_KERNELS for each in candidates]))
        weights, self.usual_ = self._line(stack.held_out, covariates, train.y)
        self.panels_, self.covariate_coef_ = panels_of(candidates, weights[0] * stack.factors), weights[1:]
        self.intercept_ = self.usual_ - float(weights[0] * stack.centre[0])
        self.held_out_scores_ = (
            self._held_out(stack.held_out, train, blind.folds) if blind.are_honest else None
        )
        self._name_members(candidates, stack.weights, informed)

        parts = [each for each in candidates if each.scores_instances]
        scores = [each.held_out for each in parts]
        of_parts = stacking.stack(scores, targets, blind.folds)
        self._agreements = [stacking.correlation(each.held_out, targets) for each in (stack, of_parts)]
        if not of_parts.weights.any():
            of_parts, self._agreements[1] = stacking.even(scores, np.ones(len(parts))), 0.0
        slope = self._line(of_parts.held_out, covariates, train.y)[0][0]
        self.instance_panels_, self.usual_instance_ = panels_of(parts, slope * of_parts.factors), 0.0
        self.usual_instance_ = float(bag_means(self._instance_scores(train.bags), train.bags.offsets).mean())

    def _describe(self, train: TrainingSet, unscaled: Matrix) -> None:
        of_stack, of_instances = self.__dict__.pop("_agreements")
        if self.held_out_scores_ is None:
            self.findings_ = {"Held out": "not checked, since there are too few bags or groups"}
            return
        quality = self._held_out_quality(train.y, self.held_out_scores_)
        values = self._standardised(train)
        if not exceeds_chance(
            stacking.correlation(self.held_out_scores_[:, None], values), values[:, 0], train.groups
        ):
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
        if len(self.covariate_coef_) and not exceeds_chance(of_stack, values[:, 0], train.groups):
            self.findings_["Instances"] = untrusted("the bags add nothing clear to the covariates")
        elif max(of_instances, 0.0) ** 2 < _ENOUGH * of_stack**2:
            self.findings_["Instances"] = untrusted("instances one by one explain little of the predictions")

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        filled = without_empty(bags)[0] if self.skips_empty_ else bags
        scores = np.zeros(bags.n_bags) + self.intercept_ + sum(panel(filled)[:, 0] for panel in self.panels_)
        if self.skips_empty_:
            scores[~bags.bag_max(~are_empty(bags))] = self.usual_
        return scores + covariates_of(bags) @ self.covariate_coef_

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

    def _solve(self, X: np.ndarray, y: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        return ridge(X, y, penalties)[0]

    def _usual(self, y: np.ndarray) -> tuple[float, float]:
        return float(y.mean()), float(y.std())

    def _held_out_quality(self, y: np.ndarray, scores: np.ndarray) -> str:
        square = np.mean((y - scores) ** 2)
        return f"RMSE {square**0.5:.3g}, R² {1 - square / y.var():.2f}"


@dataclass(kw_only=True, repr=False, eq=False)
class AutoSurvival(ValuedAuto, BagSurvivalModel):
    """Predicts a risk by the stack of the form for numbers, and tunes itself.

    The members regress each bag's martingale residual: its event, less the number that its time at risk would
    lead one to expect. A Cox model turns their stack and any covariates into the log of a hazard ratio. An
    instance's score is how far it raises that.

    Attributes
    ----------
    chosen_, members_, weights_, findings_ : as for classes

    Notes
    -----
    Cost: linear in the number of instances, and cubic in the number of bags up to `max_exact_bags`.
    """

    def _solve(self, X: np.ndarray, y: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        if not y["event"].any():
            return np.zeros(X.shape[1])
        return ridge_cox(X, PartialLikelihood(y["event"], y["time"]), penalties)

    def _usual(self, y: np.ndarray) -> tuple[float, float]:
        return 0.0, 1.0

    def _held_out_quality(self, y: np.ndarray, scores: np.ndarray) -> str:
        return f"C-index {concordance(y['event'], y['time'], scores):.2f}"
