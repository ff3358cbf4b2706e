"""milrun's own method for finding key instances."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import expit, logit

from milrun.methods.core.base import BagClassifier
from milrun.methods.core.blind_folds import BlindFolds
from milrun.methods.core.empty_instances import are_empty, training_without_empty, zeros_are_empty
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.rules import ClassWeight, Count, Share
from milrun.methods.core.training import TrainingSet
from milrun.methods.witness import findings, key_posteriors, known_labels
from milrun.methods.witness.evidence import HeldOutEvidence
from milrun.methods.witness.geometry import (
    MOST_LANDMARKS,
    Geometry,
    ViewRecipe,
    like_word_counts,
    n_landmarks_for,
)
from milrun.methods.witness.learning import Learner, pooled
from milrun.methods.witness.opinions import consult_concepts, consult_trees
from milrun.methods.witness.preparation import (
    WitnessPreparation,
    limits_for,
    medians_tell_labels,
    shift_share,
)
from milrun.numerics.distances import Matrix

_MOST_INSTANCES = 100_000  # of a data set that is large enough to lie on disk
_CLEAR_LEAD = 1.0  # in standard errors
_LEAST_SHIFT, _RULING_SHIFT = 0.2, 0.5  # as shares of the variance
_NO_EVIDENCE = -100.0


class _Evaluation(NamedTuple):
    """Log-odds: of each instance if its bag is positive, and of each bag."""

    of_instances: np.ndarray
    of_bags: np.ndarray
    empty: np.ndarray


@dataclass(kw_only=True, repr=False, eq=False)
class Witness(BagClassifier):
    """Finds all key instances from bag labels alone, gives each a probability, and tunes itself.

    A mixture model blends kernel regressions onto guessed instance labels with the distance to the negative
    bags, each computed without the instance's own group. Trees and EM-DD give second opinions. It tries four
    views of the features, so `scaling="auto"` adds nothing. docs/auto.md has the details.

    `decision_function` is the log-odds that a bag is positive. Adding an instance never lowers it, unless
    the bags are shifted so that each one's median had to be removed. `instance_scores` is the
    probability of being a key instance, which depends on the rest of the bag.

    Parameters
    ----------
    alpha : float
        The weight of recall in the F(α) that `predict_instances` aims at. It changes no score and no
        bag's label.
    class_weight : "balanced", dict or None
        Multiplies the odds of a bag being positive, and so moves the bag threshold.
    max_exact : int or None
        With more distinct instances than this, a random 256 to 600 of them (at most `max_exact`) become
        the kernels' centres and the only possible neighbours and twins. For shortlists of large bags it is at
        most 600. Beyond 100,000 instances it fits on a random sample of the bags. None never samples.

    Attributes
    ----------
    held_out_auc_ : float or None
        The ROC-AUC of the training bags, each scored by a fit that was blind to its group. None if a
        class has only one bag or group.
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
    time and memory are linear, at about 10 kB an instance.
    """

    id = "witness"
    title = "witness"
    reference = "milrun's own method; not from the papers."
    version = 4
    origin = "milrun"
    out_of_core = "shortlist"
    accepts_instance_labels: ClassVar[bool] = True

    _dense_scaling = "none"
    _instance_threshold = 0.5  # so a background class scores 1 less the best other class's probability
    _scores_are_probabilities = True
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
        held_out_auc_: float | None = field(init=False)
        shows_signal_: bool | None = field(init=False)

    alpha: Share = 0.7
    class_weight: ClassWeight = None
    max_exact: Count | None = 3000

    def _flat_truth(self, instance_labels: Any, offsets: np.ndarray) -> np.ndarray | None:
        return known_labels.flattened(instance_labels, offsets)

    def _fit_classes(self, train: TrainingSet) -> None:
        known_labels.share_out(train)
        super()._fit_classes(train)

    def _fit(self, train: TrainingSet) -> None:
        self.skips_empty_ = zeros_are_empty(train.bags)
        train = training_without_empty(train) if self.skips_empty_ else train
        is_text = train.bags.shared("like word counts", None, lambda: like_word_counts(train.bags.points))
        self.preparation_, learner = self._best_learner(train, is_text)
        # Neither second opinion can use word counts, and both would take too long over whole slides.
        consults = not (is_text or train.bags.shortlisted)
        self.trees_ = consult_trees(learner, self._rng(2)) if consults else None
        self.compact_keys_ = consult_concepts(learner, self._rng(1)) if consults else None
        self.evidence_, (self.weights_, self.intercept_) = learner.instance_model()
        self.bag_weights_, intercept = learner.bag_model()
        of_negative, of_positive = np.maximum(train.class_weights(self.class_weight), 1e-12)
        self.bag_intercept_ = intercept + float(np.log(of_positive / of_negative))
        keys, check = learner.keys, learner.check
        self.trust_, self.base_rate_ = learner.trust, float(keys.mean())
        self.held_out_auc_, self.shows_signal_ = (check.auc, check.shows_signal) if check else (None, None)
        prior = logit(train.y.mean()) + np.log(of_positive / of_negative)
        self.held_out_scores_ = check.trust * check.scores + prior if check else None
        self.witness_rate_, low, high = learner.key_share()
        self.witness_rate_range_ = (low, high)
        self.evenness_ = findings.evenness(learner.log_odds, learner.train)
        chances = _in_context(learner.log_odds, expit(self._bag_log_odds(learner.pooled)), train.bags)
        threshold = key_posteriors.f_alpha_threshold(chances, keys, self.alpha)
        self.threshold_ = float(self._moderated(threshold)) if threshold else 0.0

    def _best_learner(self, train: TrainingSet, is_text: bool) -> tuple[WitnessPreparation, Learner]:
        limits = train.bags.shared("witness limits", None, lambda: limits_for(train.bags.points))
        # Rescaling would blow up rare words, and undo a shortlist's weighing of its columns.
        as_they_are = tuple(view for view in self._views if view.features in ("given", "cube root"))
        views = as_they_are if is_text or train.bags.shortlisted else self._views
        blind, plain = BlindFolds.deal(train, self._rng(3)), WitnessPreparation(limits)
        learner = self._learn(train, blind, plain, views)
        # A shortlist has dealt with each slide's shift, and is no fair sample to take a median from.
        shift = 0.0 if is_text or train.bags.shortlisted else shift_share(train)
        if shift < _LEAST_SHIFT or not learner.check or medians_tell_labels(train, blind, self._rng(4)):
            return plain, learner
        centring = WitnessPreparation(limits, centres_bags=True)
        centred = self._learn(train, blind, centring, views)
        # A shift that outweighs all else and says nothing of the label gets the benefit of the doubt.
        needed = -_CLEAR_LEAD if shift > _RULING_SHIFT else _CLEAR_LEAD
        is_better = centred.check and centred.check.lead_over(learner.check) > needed
        return (centring, centred) if is_better else (plain, learner)

    def _learn(
        self,
        train: TrainingSet,
        blind: BlindFolds,
        preparation: WitnessPreparation,
        views: tuple[ViewRecipe, ...],
    ) -> Learner:
        max_exact = self.max_exact
        if max_exact and train.bags.shortlisted:  # every instance of a new bag meets every centre
            max_exact = min(max_exact, MOST_LANDMARKS)

        def prepare() -> tuple[PackedBags | None, Geometry]:
            bags = preparation(train.bags)
            geometry = Geometry(bags, blind.groups, views, max_exact, self._rng())
            # The bags keep this result, and would never be freed if it referred back to them.
            return None if bags is train.bags else bags, geometry

        bags, geometry = train.bags.shared(
            ("witness geometry", preparation.centres_bags, views, blind.are_honest),
            (self.max_exact, self.random_state),
            prepare,
        )
        train = train.on(bags or train.bags)
        evidence = HeldOutEvidence(train, geometry)
        return Learner(train, blind, evidence, geometry.bag_weights, self._extra_rates, self._rounds)

    def _describe(self, train: TrainingSet, unscaled: Matrix) -> None:
        share = findings.key_share(self.witness_rate_, self.witness_rate_range_, train.bags.shortlisted)
        is_even = self.shows_signal_ and self.evenness_ > findings.MOST_EVENNESS
        lines = {
            "Prepared": findings.prepared(self.preparation_),
            "Given": findings.given(train.truth),
            "Held out": findings.held_out(self.held_out_auc_, self.shows_signal_),
            "Key share": "cannot be told without a signal" if self.shows_signal_ is False else share,
            "Instances": findings.untrusted(findings.EVEN) if is_even else "",
        }
        self.findings_ = {heading: text for heading, text in lines.items() if text}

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

    def _evaluate(self, bags: PackedBags) -> _Evaluation:
        def evaluate() -> _Evaluation:
            prepared = self.preparation_(bags)
            columns = self.evidence_(prepared.points)[prepared.index]
            for_instances, for_bags = np.split(columns, [len(self.weights_)], axis=1)
            log_odds = for_instances @ self.weights_ + self.intercept_
            log_odds = self.trees_.blended(log_odds, prepared) if self.trees_ else log_odds
            empty = are_empty(bags) & self.skips_empty_
            log_odds[empty], for_bags[empty] = _NO_EVIDENCE, _NO_EVIDENCE
            of_bags = self._bag_log_odds(pooled(log_odds, for_bags, bags))
            log_odds = self.compact_keys_.blended(log_odds, prepared) if self.compact_keys_ else log_odds
            return _Evaluation(np.where(empty, _NO_EVIDENCE, log_odds), of_bags, empty)

        # Scores, keys and evidence are asked for in turn.
        return bags.work_for(self.evidence_).shared("evaluation", None, evaluate)

    def _bag_log_odds(self, summaries: np.ndarray) -> np.ndarray:
        return summaries @ self.bag_weights_ + self.bag_intercept_

    def _moderated(self, chances: Any) -> Any:
        """A weighted mean of what the model says and of the base rate. It keeps the order."""
        return self.trust_ * chances + (1 - self.trust_) * self.base_rate_

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        return self._evaluate(bags).of_bags

    def _bag_probabilities(self, bags: PackedBags) -> np.ndarray:
        return expit(self._bag_scores(bags))

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        return self._instance_scores_given(bags, self._bag_probabilities(bags.judged))

    def _instance_scores_given(self, bags: PackedBags, bag_is_positive: np.ndarray) -> np.ndarray:
        found = self._evaluate(bags)
        return ~found.empty * self._moderated(_in_context(found.of_instances, bag_is_positive, bags))

    def _instance_evidence(self, bags: PackedBags) -> np.ndarray:
        found = self._evaluate(bags)
        return ~found.empty * self._moderated(expit(found.of_instances))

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
        landmarks = n_landmarks_for(n_instances)
        per_instance = 2000 + 26 * landmarks + 16 * min(n_instances // max(n_bags, 1), landmarks)
        # Repeats can bring the distinct instances below the limit.
        return max(36 * self.max_exact**2, n_instances * per_instance)


def _in_context(log_odds: np.ndarray, bag_is_positive: np.ndarray, bags: PackedBags) -> np.ndarray:
    return bag_is_positive[bags.bag_of] * key_posteriors.given_at_least_one(log_odds, bags.offsets)
