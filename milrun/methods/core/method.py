"""What all methods share, whatever they predict: checking what they are given, and the steps of a fit.

A method is a dataclass whose fields are its parameters. It derives from the base class of its kind of
target, and writes `_fit`, and `_instance_scores` or `_bag_scores` or both.
"""

import inspect
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from milrun.data.bags import Bags
from milrun.data.features.inputs import Inputs
from milrun.data.groups import with_copies
from milrun.errors import MilrunError, import_extra
from milrun.methods.core import capacity
from milrun.methods.core.catalogue import check_takes_covariates
from milrun.methods.core.empty_instances import with_empty_texts, without_empty_texts
from milrun.methods.core.fitted import FittedAttributes
from milrun.methods.core.idle import without_idle
from milrun.methods.core.intake import Intake
from milrun.methods.core.packed import MOST_CACHED_POINTS, Anchors, PackedBags
from milrun.methods.core.rules import Scaling, Seed, check_value
from milrun.methods.core.scaling import Scaler, is_mostly_zero
from milrun.methods.core.training import TrainingSet
from milrun.methods.core.training_bags import TrainingBags
from milrun.methods.core.validation import RoutesGroups, accepts_X, with_groups
from milrun.numerics.distances import Matrix
from milrun.numerics.state import State

_SAMPLING_STREAM = 2**20  # of random numbers; no method uses it


@dataclass(kw_only=True, repr=False, eq=False)
class BagMethod(FittedAttributes, RoutesGroups, BaseEstimator):
    """An estimator whose samples are bags, each a 2-D array of instances.

    Parameters
    ----------
    scaling : {"auto", "standard", "minmax", "none"}
        Learned from the training instances. "auto" leaves mostly-zero data such as text alone
        and gives other data the scaling that suits the method.
    random_state : int, RandomState or None
    """

    id: ClassVar[str]
    title: ClassVar[str]
    reference: ClassVar[str]
    head: ClassVar[str]  # the `Target.head` that it learns
    version: ClassVar[int] = 1  # raise it when the scores change: stored folds are keyed by it
    origin: ClassVar[str] = "paper"
    departures: ClassVar[tuple[str, ...]] = ()
    scores_instances: ClassVar[bool] = True
    needs_instance_labels: ClassVar[bool] = False
    needs_covariates: ClassVar[bool] = False
    accepts_instance_labels: ClassVar[bool] = False  # as `train.truth`
    accepts_covariates: ClassVar[bool] = False  # as `bags.covariates`
    accepts_sample_weight: ClassVar[bool] = False  # as `train.weights`
    accepts_sparse: ClassVar[bool] = True  # otherwise sparse bags are made dense, memory permitting
    extra: ClassVar[str | None] = None  # the extra that it needs, which is named after its library
    # How it learns from slides: from a "shortlist" of each one's patches, or by reading them "whole"
    # through `batches`. With None it has to load them all.
    out_of_core: ClassVar[str | None] = None
    # A search varies the last axis fastest, so the axes that the most work depends on come first.
    default_grid: ClassVar[dict[str, list[Any]]] = {}

    _dense_scaling: ClassVar[str] = "standard"
    _memory_per_class: ClassVar[int] = 0  # bytes per pair of bags that each one-vs-rest part keeps
    _memory_remedy: ClassVar[str] = "Use fewer bags or instances, or a lighter method such as milds."

    scaling: Scaling = "auto"
    random_state: Seed | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        if cls.fit.__module__ == __name__:
            takes = {
                "instance_labels": cls.accepts_instance_labels,
                "covariates": cls.accepts_covariates,
                "sample_weight": cls.accepts_sample_weight,
            }
            cls.fit = _without(BagMethod.fit, [name for name in takes if not takes[name]])  # type: ignore[method-assign]
        super().__init_subclass__(**kwargs)

    @accepts_X
    def fit(
        self,
        bags: Any,
        y: Any,
        instance_labels: Any = None,
        *,
        groups: Any = None,
        covariates: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Learn from a list of (n_instances, n_features) arrays, DataFrames or sparse matrices.

        The bags of a BagSet bring their own column names, groups and covariates.

        Parameters
        ----------
        y : a target for each bag
        instance_labels : an array per bag, with 1 for a key instance, 0 for another and -1 if unknown
        groups : a value for each bag. Whatever the method holds out, it holds out a group at a time.
        covariates : a row of numbers or words for each bag. Every later call then needs them too.
        sample_weight : a weight for each bag
        """
        self._check_parameters()
        self._forget()
        try:
            given = self._take(with_groups(bags, groups), y, instance_labels, sample_weight)
            train = self._prepare(given)
            self._fit_classes(train)
            self._finish(train, given.X)
            _detach(self)
        except BaseException:
            self._forget()
            raise
        for message, category in train.doubts.items():
            warnings.warn(f"{self.title}: {message}", category, stacklevel=4)
        return self

    @accepts_X
    def instance_scores(self, bags: Any) -> list[np.ndarray]:
        """Per bag, (n_instances,), high for key instances; or a column for each class or label.

        For a number or a risk, it is how much the instance raises its bag's prediction.
        """
        return self._per_instance(bags, "scores")

    @accepts_X
    def instance_evidence(self, bags: Any) -> list[np.ndarray]:
        """As `instance_scores`, but what each instance shows by itself, whatever its bag's score."""
        return self._per_instance(bags, "evidence")

    def memory_needed(self, n_bags: int, n_instances: int, n_features: int, n_classes: int = 2) -> int:
        """An estimate of the peak bytes of one fit. For sparse bags, count the values stored per instance."""
        fitted = self._bags_to_fit(n_bags, n_instances)
        n_bags, n_instances = fitted, n_instances * fitted // max(n_bags, 1)
        parts = (n_classes - 1) * self._memory_per_class * n_bags**2 if n_classes > 2 else 0
        return parts + 32 * n_instances * n_features + self._working_memory(n_bags, n_instances, n_features)

    # What a method writes.

    def _fit(self, train: TrainingSet) -> None:
        raise NotImplementedError

    def _instance_scores(self, bags: PackedBags) -> np.ndarray:
        raise NotImplementedError

    def _instance_evidence(self, bags: PackedBags) -> np.ndarray:
        """Only for a method whose instance scores hold something of their bag's."""
        return self._instance_scores(bags)

    def _bag_scores(self, bags: PackedBags) -> np.ndarray:
        raise NotImplementedError

    def _describe(self, train: TrainingSet, unscaled: Matrix) -> None:
        """Set the fitted attributes that are for people to read. A search skips this."""

    def _working_memory(self, n_bags: int, n_instances: int, n_features: int) -> int:
        """By default, a table of distances and a kernel."""
        return 8 * min(n_instances, MOST_CACHED_POINTS) ** 2 + 24 * n_bags**2

    def _bags_to_fit(self, n_bags: int, n_instances: int) -> int:
        """How many bags of a large data set to fit on. Fewer than all are drawn at random, with a warning."""
        return n_bags

    def _flat_truth(self, instance_labels: Any, offsets: np.ndarray) -> np.ndarray | None:
        """For a method that accepts instance labels: check them, and give one for each instance."""
        return None

    # What a method may call.

    def _rng(self, stream: int = 0) -> np.random.Generator:
        """A generator that depends on `random_state` and `stream` alone, not on what was drawn before."""
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        return np.random.default_rng(None if seed is None else [seed, stream])

    def _adopt(self, part: Any, target: Any = None) -> Any:
        """Let another method be fitted, by its `_fit_classes`, on bags as this one has packed them."""
        part.inputs_ = Inputs(self.inputs_.n_features, covariates=self.inputs_.covariates)
        part.intake_, part.target_ = self.intake_, target or self.target_
        return part

    def _pack_new(self, bags: Any, reused: bool = False) -> PackedBags:
        bags, covariates, _ = self._new(bags)
        return self.intake_.packed(bags, covariates, reused)

    # The steps of a fit, which a search also takes.

    def _learn_target(self, y: Any, given: TrainingBags) -> np.ndarray:
        """Set `target_`, and give `y` as a checked array."""
        raise NotImplementedError

    def _take(
        self, bags: Any, y: Any, instance_labels: Any = None, sample_weight: Any = None
    ) -> TrainingBags:
        """All that comes before scaling."""
        bags = Bags.of(bags)
        if y is None:
            raise MilrunError("Fitting needs one label per bag, but y is None.")
        if bags.covariates is not None:
            check_takes_covariates(self)
        for name, value in (("instance_labels", instance_labels), ("sample_weight", sample_weight)):
            if value is not None and not getattr(self, f"accepts_{name}"):
                raise MilrunError(f"{self.title} cannot use {name}.")
        capacity.check_capacity(self, bags, 2)
        self.inputs_, bags = Inputs.fit(bags)
        assert self.inputs_.seen is not None
        truth = self._flat_truth(instance_labels, np.cumsum([0, *(bag.shape[0] for bag in bags)]))
        bags, kept = without_empty_texts(self.inputs_, bags)
        given = TrainingBags(
            bags=bags,
            groups=with_copies(self.inputs_.seen, bags.groups),
            covariates=self.inputs_.covariates_of(bags),
            weights=sample_weight,
            truth=truth if truth is None or kept is None else truth[np.concatenate(kept)],
        )
        given.y = self._learn_target(y, given)
        self.target_.check_learnable(given.y)
        given.reduce(
            self.target_, self.out_of_core, self._bags_to_fit, lambda n: self._rng(_SAMPLING_STREAM + n)
        )
        return given

    def _training_set(self, bags: Any, y: Any) -> TrainingSet:
        return self._prepare(self._take(bags, y))

    def _prepare(self, given: TrainingBags, reused: bool = False) -> TrainingSet:
        capacity.check_memory(self, given.X, len(given.y), self.target_.n_columns, self._memory_remedy)
        kind: str = self.scaling
        if kind == "auto":
            # A shortlist's columns are already scaled by how much they are likely to matter.
            kind = "none" if given.shortlist or is_mostly_zero(given.X) else self._dense_scaling
        X = given.X.toarray() if sparse.issparse(given.X) and not self.accepts_sparse else given.X
        self.intake_ = Intake(Scaler.fit(X, kind), given.shortlist, not self.accepts_sparse, self.out_of_core)
        return given.training_set(self.target_, self.intake_, X, reused)

    def _fit_classes(self, train: TrainingSet) -> None:
        self._fit(train)

    def _finish(self, train: TrainingSet, unscaled: Matrix) -> None:
        self._describe(train, unscaled)

    def _decisions(self, bags: PackedBags) -> np.ndarray:
        return self._bag_scores(bags)

    def _instance_steps(self) -> dict[str, Callable[[PackedBags], np.ndarray]]:
        return {"scores": self._instance_scores, "evidence": self._instance_evidence}

    def _new(self, bags: Any) -> tuple[Bags, np.ndarray | None, list[np.ndarray] | None]:
        """New bags as checked matrices, their covariates, and which instances are kept, unless all are."""
        check_is_fitted(self)
        bags, kept = without_empty_texts(self.inputs_, self.inputs_.transform(bags, self.title))
        return bags, self.inputs_.covariates_of(bags), kept

    def _per_bag(self, bags: Any, step: Callable[[PackedBags], np.ndarray]) -> np.ndarray:
        bags, covariates, _ = self._new(bags)
        return self.intake_.per_bag(bags, covariates, step)

    def _per_instance(self, bags: Any, wanted: str) -> list[np.ndarray]:
        if not self.scores_instances:
            raise MilrunError(
                f"{self.title} takes bags as wholes and cannot score instances. "
                "`milrun methods` lists the methods that can, such as witness."
            )
        (bags, covariates, kept), steps = self._new(bags), self._instance_steps()
        if type(self)._instance_evidence is BagMethod._instance_evidence:  # no need to compute it twice
            del steps["evidence"]
            wanted = wanted.replace("evidence", "scores")
        found = self.intake_.per_instance(bags, covariates, steps, wanted, repr(self.get_params()))
        return with_empty_texts(found, kept)

    def _without_unused(self, point: Mapping[str, Any]) -> dict[str, Any]:
        return without_idle(point, vars(self))

    @classmethod
    def _require_extra(cls) -> None:
        if cls.extra:
            import_extra(cls.extra, cls.extra, cls.title)

    def _check_parameters(self) -> None:
        self._require_extra()
        for parameter in fields(self):
            check_value(self.title, parameter.name, parameter.type, getattr(self, parameter.name))

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.input_tags.sparse = True
        return tags


def _without(fit: Any, names: list[str]) -> Any:
    """scikit-learn reads from the signature of `fit` what an estimator can use."""

    @wraps(fit)
    def offered(*args: Any, **kwargs: Any) -> Any:
        return fit(*args, **kwargs)

    signature = inspect.signature(fit)
    kept = [parameter for name, parameter in signature.parameters.items() if name not in names]
    offered.__signature__ = signature.replace(parameters=kept)  # type: ignore[attr-defined]
    return offered


def _detach(part: Any) -> None:
    """Let a fitted model go of the training instances that it does not use."""
    if isinstance(part, Anchors):
        part.detach()
    elif isinstance(part, State | BagMethod) and not isinstance(part, Inputs):
        _detach(vars(part))
    elif isinstance(part, list | tuple | dict):
        for member in part.values() if isinstance(part, dict) else part:
            _detach(member)
