"""What `auto` is for every kind of target: a stack of members that score held-out bags."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from milrun.methods.auto.committee import CENTRE_BAGS, Candidate, fit_candidates
from milrun.methods.auto.views import MOST_CENTRES
from milrun.methods.core.blind_folds import BlindFolds
from milrun.methods.core.method import BagMethod
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import Count

MOST_INSTANCES, SAMPLED_INSTANCES = 400_000, 200_000
_NAMED_MEMBERS = 3


@dataclass(kw_only=True, repr=False, eq=False)
class Stacked(BagMethod):
    """A weighted sum of members.

    Parameters
    ----------
    n_landmarks : int or None
        Bags are described by their distances to this many training instances, drawn evenly from the
        bags. None takes all.
    max_exact_bags : int or None
        With more training bags than this, the kernels between bags are centred on a sample of at most 500.
        Beyond 400,000 instances (200,000 with `witness`) it fits on bags that hold about 200,000.
        None never samples.
    """

    id = "auto"
    title = "auto"
    reference = "milrun's own method; not from the papers."
    version = 2
    origin = "milrun"
    out_of_core = "shortlist"
    accepts_covariates = True

    _dense_scaling = "none"
    _memory_remedy = "Lower n_landmarks or max_exact_bags."

    n_landmarks: Count | None = 1500
    max_exact_bags: Count | None = 1500

    def _centre_bags(self, strata: np.ndarray) -> np.ndarray:
        if self.max_exact_bags is None or len(strata) <= self.max_exact_bags:
            return np.arange(len(strata))
        # Drawn evenly from the strata, so that a rare one is not missed.
        drawn = np.argsort(self._rng(1).exponential(np.bincount(strata)[strata]))
        return drawn[: min(CENTRE_BAGS, self.max_exact_bags)]

    def _candidates(
        self, bags: PackedBags, targets: np.ndarray, blind: BlindFolds, **settings: Any
    ) -> list[Candidate]:
        tries_scalings = self.scaling == "auto"
        return fit_candidates(
            bags,
            targets,
            blind,
            self._rng(),
            n_landmarks=self.n_landmarks,
            tries_scalings=tries_scalings,
            **settings,
        )

    def _name_members(self, candidates: list[Candidate], weights: np.ndarray, informed: bool) -> None:
        used = [i for i in np.argsort(-weights, kind="stable") if weights[i] > 0]
        self.members_, self.weights_ = [candidates[i].name for i in used], weights[used] / weights.sum()
        shares = [f"{weight:.0%} {name}" for name, weight in zip(self.members_, self.weights_, strict=True)]
        unnamed = len(shares) - _NAMED_MEMBERS
        heaviest = ", ".join(shares[:_NAMED_MEMBERS]) + (f" and {unnamed} more" if unnamed > 0 else "")
        self.chosen_ = heaviest if informed else "an even average, as held-out scores favoured no member"

    @property
    def _most_instances(self) -> int:
        return MOST_INSTANCES

    def _bags_to_fit(self, n_bags: int, n_instances: int) -> int:
        if n_instances <= self._most_instances or self.max_exact_bags is None:
            return n_bags
        return -(-n_bags * SAMPLED_INSTANCES // n_instances)

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        landmarks = min(n_instances, self.n_landmarks or n_instances)
        exact = self.max_exact_bags is None or n_bags <= self.max_exact_bags
        centre_bags = n_bags if exact else CENTRE_BAGS
        per_instance = 2 * min(landmarks, MOST_CENTRES) + 3 * n_features
        per_bag = 3 * landmarks + 7 * centre_bags + 6 * n_features
        kept = 4 * (centre_bags * (landmarks + MOST_CENTRES + 3 * n_features) + landmarks * n_features)
        return 8 * (n_instances * per_instance + n_bags * per_bag + kept)
