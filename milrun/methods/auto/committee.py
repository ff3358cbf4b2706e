"""The members of `auto` together. They regress any (n_bags, k) targets, and know nothing of classes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from milrun.methods.auto.linear import AutoCovariates, linear_ridge
from milrun.methods.auto.members import fit_in_view
from milrun.methods.auto.trees import fit_trees, suit_trees
from milrun.methods.auto.views import AutoView, scalings_for
from milrun.methods.auto.whole_means import fit_whole_means
from milrun.methods.core.blind_folds import BlindFolds
from milrun.methods.core.packed import PackedBags
from milrun.numerics.state import State

CENTRE_BAGS = 500


class Candidate(NamedTuple):
    """A member, with the scores that the training bags get when their group is held out."""

    kind: str
    scorer: Any  # None for one that its caller keeps
    held_out: np.ndarray
    view: AutoView | None = None

    @property
    def name(self) -> str:
        return f"{self.kind}/{self.view.scaling.name}" if self.view else self.kind

    @property
    def scores_instances(self) -> bool:
        """Whether a bag's score is the mean or the extreme of scores of its instances."""
        return getattr(self.scorer, "on_instances", hasattr(self.scorer, "of_instances"))


@dataclass(eq=False)
class AutoPanel(State):
    """The chosen members of one view, or of none, and what their scores are multiplied by."""

    view: AutoView | None
    scorers: list
    factors: list[float]

    def __call__(self, bags: PackedBags) -> np.ndarray:
        measures = self.view.measure(bags) if self.view else bags
        return np.tensordot(self.factors, [scorer(measures) for scorer in self.scorers], axes=1)

    def of_instances(self, bags: PackedBags) -> np.ndarray:
        measures = self.view.measure(bags) if self.view else bags
        return np.tensordot(self.factors, [scorer.of_instances(measures) for scorer in self.scorers], axes=1)


def fit_candidates(
    bags: PackedBags,
    targets: np.ndarray,
    blind: BlindFolds,
    rng: np.random.Generator,
    *,
    is_negative: np.ndarray,
    centre_bags: np.ndarray,
    n_landmarks: int | None,
    tries_scalings: bool,
    in_view: Callable[..., Iterator[tuple[str, Any, np.ndarray]]] = fit_in_view,
    share_tried: float | None = None,
) -> list[Candidate]:
    """`is_negative` marks any bags that hold no keys. `centre_bags` centre the kernels between bags."""
    landmarks, candidates = _landmarks(bags, rng)[:n_landmarks], []
    for name in scalings_for(bags.points) if tries_scalings else ("as given",):
        view, measures = AutoView.fit(bags, name, landmarks, blind.groups, is_negative)
        members = in_view(view, measures, targets, bags.bag_of[landmarks], centre_bags, blind)
        candidates += [Candidate(*member, view) for member in members]
        del measures  # the largest arrays of a fit; free them before the next are made
    if suit_trees(bags):
        candidates += [
            Candidate(*member) for member in fit_trees(bags, targets, blind.groups, rng, share_tried)
        ]
    if bags.whole_means is not None:
        candidates += [
            Candidate(*member) for member in fit_whole_means(bags, targets, blind.groups, centre_bags)
        ]
    return candidates


def explain_by_covariates(
    bags: PackedBags, targets: np.ndarray, groups: np.ndarray, centre_bags: np.ndarray
) -> tuple[list[Candidate], np.ndarray]:
    """Their member, if any, and what it leaves to the others. Strong covariates would drown the instances."""
    if bags.covariates is None:
        return [], targets
    coefficients, intercept, held_out = linear_ridge(bags.covariates, targets, groups, centre_bags)
    return [Candidate("covariates", AutoCovariates(coefficients, intercept), held_out)], targets - held_out


def panels_of(candidates: list[Candidate], factors: np.ndarray) -> list[AutoPanel]:
    """The members that count, gathered by view. The sum of what the panels give is the stacked score."""
    panels: dict[AutoView | None, AutoPanel] = {}
    for candidate, factor in zip(candidates, factors, strict=True):
        if factor and candidate.scorer:
            panel = panels.setdefault(candidate.view, AutoPanel(candidate.view, [], []))
            panel.scorers.append(candidate.scorer)
            panel.factors.append(float(factor))
    return list(panels.values())


def _landmarks(bags: PackedBags, rng: np.random.Generator) -> np.ndarray:
    """Distinct instances in random order, each bag being equally likely to give the next one."""
    order = np.argsort(rng.exponential(bags.sizes[bags.bag_of]))
    return order[np.sort(np.unique(bags.index[order], return_index=True)[1])]
