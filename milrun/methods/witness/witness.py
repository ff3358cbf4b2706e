"""milrun's own method for finding key instances."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.special import expit

from milrun.methods.core.base import BagClassifier
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import ClassWeight, Count, Share
from milrun.methods.core.training import TrainingSet
from milrun.methods.witness import key_posteriors, known_labels
from milrun.methods.witness.evidence import HeldOutEvidence
from milrun.methods.witness.findings import findings
from milrun.methods.witness.geometry import MOST_LANDMARKS, Geometry, ViewRecipe, like_word_counts
from milrun.methods.witness.learning import Learner, pooled
from milrun.methods.witness.preparation import WitnessPreparation, bags_are_shifted, limits_for
from milrun.numerics.distances import Matrix

_MOST_INSTANCES = 100_000  # of a data set that is large enough to lie on disk


@dataclass(kw_only=True, repr=False, eq=False)
class Witness(BagClassifier):
    """Finds all key instances from bag labels alone, gives each a probability, and tunes itself.

    Kernel regressions onto guessed instance labels, the distance to the nearest instance of a negative
    bag, and identical twins in negative bags are each computed without the instance's own bag. A mixture
    model blends them, averaged over the plausible witness rates, knowing that every positive bag holds a
    key instance. The blend chooses among four views of the features, so `scaling="auto"` adds nothing.
    With few features for its bags, EM-DD gives a second opinion on the instances, weighted by held-out
    bags. The less signal those show, the nearer all probabilities stay to the base rate; with none,
    `fit` warns. docs/witness.md has the details.

    `decision_function` is the log-odds that a bag is positive. Adding an instance never lowers it, unless
    the bags are large and shifted so that each one's median had to be removed. `instance_scores` is the
    probability of being a key instance, which depends on the rest of the bag.

    Parameters
    ----------
    alpha : float
        The weight of recall in the F(α) that `predict_instances` aims at. It changes no score and no
        bag's label.
    class_weight : "balanced", dict or None
        Multiplies the odds of a bag being positive, and so moves the bag threshold.
    max_exact : int or None
        With more distinct instances than this, a random 1000 of them (at most `max_exact`) become the
        kernels' centres and the only possible neighbours and twins, with a warning. Beyond 100,000
        instances it fits on a random sample of the bags. None never samples.

    Attributes
    ----------
    held_out_auc_ : float or None
        The ROC-AUC of the training bags, each scored by a fit that was blind to its label. None if a
        class has only one bag.
    shows_signal_ : bool or None
        Whether that is more than chance explains.
    witness_rate_ : float
        The estimated share of key instances in the positive training bags, or in their shortlists.
    witness_rate_range_ : (float, float)
        The shares that the data allow. The upper end is high if weaker keys could pass unseen.
    threshold_ : float
        The probability above which an instance is called a key.
    weights_ : array
        The blend: a regression per view, a novelty per view, and the twins. None is below 0.
    findings_ : dict
        Headings and text, as `milrun fit` prints them.

    Notes
    -----
    Cost: four kernel inverses, cubic in the number of distinct instances up to `max_exact`. Beyond it,
    time and memory are linear, at about 30 kB an instance.
    """

    id = "witness"
    title = "witness"
    reference = "milrun's own method; not from the papers."
    version = 3
    origin = "milrun"
    out_of_core = "shortlist"
    accepts_instance_labels: ClassVar[bool] = True

    _dense_scaling = "none"
    _instance_threshold = 0.5  # so a background class scores 1 less the best other class's probability
    _memory_remedy = "Lower max_exact, or use fewer instances."
    _views: ClassVar[tuple[ViewRecipe, ...]] = (
        ViewRecipe("given", power=2, gamma=1.0, penalty=0.3),
        ViewRecipe("robust", power=2, gamma=1.0, penalty=1.0),
        ViewRecipe("cube root", power=2, gamma=0.1, penalty=0.5),
        ViewRecipe("standard", power=1, gamma=1.0, penalty=0.1),
    )
    _extra_rates: ClassVar[tuple[float, ...]] = (0.0, 0.15)
    _rounds: ClassVar[int] = 6

    if TYPE_CHECKING:
        findings_: dict[str, str] = field(init=False)

    alpha: Share = 0.7
    class_weight: ClassWeight = None
    max_exact: Count | None = 3000

    def _flat_truth(self, instance_labels: Any, offsets: np.ndarray) -> np.ndarray | None:
        return None if instance_labels is None else known_labels.flattened(instance_labels, offsets)

    def _fit_classes(self, train: TrainingSet) -> None:
        if train.truth is not None:
            known_labels.check_values(train, train.truth)
            for code in range(train.n_classes if self._has_parts else 0):
                train.against_rest(code).truth = known_labels.for_class(train, train.truth, code)
        super()._fit_classes(train)

    def _fit(self, train: TrainingSet) -> None:
        self.preparation_, learner = self._best_learner(train)
        # A shortlist holds each slide's oddest patches, which are no compact group.
        self.compact_keys_ = None if train.bags.shortlisted else learner.consult_concepts(self._rng(1))
        self.evidence_, (self.weights_, self.intercept_) = learner.instance_model()
        self.bag_weights_, intercept = learner.bag_model()
        of_negative, of_positive = np.maximum(train.class_weights(self.class_weight), 1e-12)
        self.bag_intercept_ = intercept + float(np.log(of_positive / of_negative))
        self.trust_, self.base_rate_ = learner.trust, float(learner.keys.mean())
        self.held_out_auc_ = learner.check.auc if learner.check else None
        self.shows_signal_ = learner.check.shows_signal if learner.check else None
        self.witness_rate_, low, high = learner.key_share()
        self.witness_rate_range_ = (low, high)
        chances = self._in_context(learner.log_odds, learner.pooled, train.bags)
        threshold = key_posteriors.f_alpha_threshold(chances, learner.keys, self.alpha)
        self.threshold_ = float(self._moderated(threshold)) if threshold else 0.0

    def _best_learner(self, train: TrainingSet) -> tuple[WitnessPreparation, Learner]:
        limits = train.bags.shared("witness limits", None, lambda: limits_for(train.bags.points))
        plain, views = WitnessPreparation(limits), self._views
        if train.bags.shared("like word counts", None, lambda: like_word_counts(train.bags.points)):
            views = tuple(view for view in views if view.features not in ("robust", "standard"))
        # A shortlist has dealt with each slide's shift, and is no fair sample to take a median from.
        if train.bags.shortlisted or not bags_are_shifted(train):
            return plain, self._learn(train, plain, views)
        # The shift may itself be the signal, so held-out bags decide. Half the views keep the cost the same.
        options = [plain, WitnessPreparation(limits, centres_bags=True)]
        fits = [(option, self._learn(train, option, views[:2])) for option in options]
        return min(fits, key=lambda fit: fit[1].check.log_loss if fit[1].check else 0)

    def _learn(
        self, train: TrainingSet, preparation: WitnessPreparation, views: tuple[ViewRecipe, ...]
    ) -> Learner:
        def prepare() -> tuple[PackedBags | None, Geometry]:
            bags = preparation(train.bags)
            # The bags keep this result, and would never be freed if it referred back to them.
            return None if bags is train.bags else bags, Geometry(bags, views, self.max_exact, self._rng())

        bags, geometry = train.bags.shared(
            ("witness geometry", preparation.centres_bags, views),
            (self.max_exact, self.random_state),
            prepare,
        )
        if len(geometry.rows) < (bags or train.bags).n_points:
            train.warn(
                f"the kernels are centred on a sample of {len(geometry.rows):,} distinct instances. "
                "max_exact=None uses them all, in time that grows with the cube of their number."
            )
        train = TrainingSet(bags or train.bags, train.y, train.names, train.truth)
        evidence = HeldOutEvidence(train, geometry)
        return Learner(train, evidence, geometry.bag_weights, self._extra_rates, self._rounds)

    def _describe(self, train: TrainingSet, unscaled: Matrix) -> None:
        self.findings_ = findings(self, train.truth)

    def _finish(self, train: TrainingSet, unscaled: Matrix) -> None:
        if self._has_parts:
            parts = zip(train.names, self.estimators_, strict=True)
            blank = [repr(name) for name, part in parts if getattr(part, "shows_signal_", None) is False]
            kind = "label column" if self.multi_label_ else "class"
            which = f"for {kind} {', '.join(blank)}" if blank else None
        else:
            which = f"(ROC-AUC {self.held_out_auc_:.2f})" if self.shows_signal_ is False else None
        if which:
            train.warn(
                f"held-out bags show no clear signal {which}, so the probabilities stay near the base rate "
                "and the top instances may be chance. More bags or other features may help."
            )
        super()._finish(train, unscaled)

    def _prepared(self, bags: PackedBags) -> PackedBags:
        return self.preparation_(bags) if hasattr(self, "preparation_") else bags  # not in version 1

    def _evaluate(self, prepared: PackedBags) -> tuple[np.ndarray, np.ndarray]:
        """By the kernels alone: each instance's log-odds within a positive bag, and each bag's summaries."""
        columns = self.evidence_(prepared.points)[prepared.index]
        for_instances, for_bags = np.split(columns, [len(self.weights_)], axis=1)
        log_odds = for_instances @ self.weights_ + self.intercept_
        return log_odds, pooled(log_odds, for_bags, prepared)

    def _bag_log_odds(self, summaries: np.ndarray) -> np.ndarray:
        return summaries @ self.bag_weights_ + self.bag_intercept_

    def _in_context(self, log_odds: np.ndarray, summaries: np.ndarray, bags: PackedBags) -> np.ndarray:
        bag_is_positive = expit(self._bag_log_odds(summaries))
        return bag_is_positive[bags.bag_of] * key_posteriors.given_at_least_one(log_odds, bags.offsets)

    def _moderated(self, chances: Any) -> Any:
        """A weighted mean of what the model says and of the base rate. It keeps the order."""
        if not hasattr(self, "trust_"):  # a model of version 1
            return chances
        return self.trust_ * chances + (1 - self.trust_) * self.base_rate_

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return self._bag_log_odds(self._evaluate(self._prepared(bags))[1])

    def _bag_probabilities(self, bags: PackedBags) -> np.ndarray:
        return expit(self._bag_scores(bags))

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        def chances() -> np.ndarray:
            prepared = self._prepared(bags)
            log_odds, summaries = self._evaluate(prepared)
            if compact_keys := getattr(self, "compact_keys_", None):  # not in version 1
                log_odds = compact_keys.blended(log_odds, prepared)
            return self._in_context(log_odds, summaries, bags)

        # A slide's scores and its keys are asked for in turn.
        return self._moderated(bags.work_for(self.evidence_).shared("chances", None, chances))

    def _instance_cut(self) -> float:
        return self.threshold_

    def _key_instances(self, bags: PackedBags) -> np.ndarray:
        return self._instance_scores(bags) > self.threshold_

    def _bags_to_fit(self, n_bags: int, n_instances: int) -> int:
        if self.max_exact is None or n_instances <= _MOST_INSTANCES:
            return n_bags
        return n_bags * _MOST_INSTANCES // n_instances

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        if self.max_exact is None or n_instances <= self.max_exact:
            return 36 * n_instances**2
        per_instance = 26 * MOST_LANDMARKS + 16 * min(n_instances // max(n_bags, 1), MOST_LANDMARKS)
        # Repeats can bring the distinct instances below the limit.
        return max(36 * self.max_exact**2, n_instances * per_instance)
