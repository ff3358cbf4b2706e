"""A user's own estimator, made to behave as the search and the runner expect."""

import inspect
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from milrun.data.bags import Bags
from milrun.data.disk_bags import DiskBag
from milrun.data.features.inputs import Inputs
from milrun.data.groups import with_copies
from milrun.data.targets import target_of
from milrun.methods.core.catalogue import check_takes_covariates
from milrun.methods.core.fitted import FittedAttributes
from milrun.methods.core.scaling import Scaler
from milrun.methods.core.validation import accepts_X, with_groups
from milrun.methods.core.valued import PredictsIntervals


def build(factory: Callable[..., Any], params: dict[str, Any]) -> Any:
    """Call the factory; nested parameters such as `svm__C` go through `set_params`."""
    estimator = factory(**{name: value for name, value in params.items() if "__" not in name})
    if nested := {name: value for name, value in params.items() if "__" in name}:
        estimator.set_params(**nested)
    return estimator


def defaults_of(factory: Callable[..., Any]) -> tuple[dict[str, Any], bool]:
    """The factory's named parameters with their defaults, and whether it takes any other name too."""
    parameters = inspect.signature(factory).parameters.values()
    named = {p.name: p.default for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    return named, any(p.kind is p.VAR_KEYWORD for p in parameters)


def _in_memory(bags: list[Any]) -> list[Any]:
    return [np.asarray(bag, dtype=float) if isinstance(bag, DiskBag) else bag for bag in bags]


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, np.finfo(float).smallest_subnormal))


def _offers(*names: str) -> Callable[["UserEstimator"], bool]:
    def check(self: "UserEstimator") -> bool:
        estimator = self.estimator_ if hasattr(self, "estimator_") else build(self.factory, self.params)
        return any(hasattr(estimator, name) for name in names)

    return check


def _offered_to(call: Callable[..., Any], **known: Any) -> dict[str, Any]:
    """What is known of the bags, as far as the call has a parameter of that name."""
    parameters = inspect.signature(call).parameters
    return {name: value for name, value in known.items() if value is not None and name in parameters}


class UserEstimator(FittedAttributes, PredictsIntervals, BaseEstimator):
    """Wraps anything with `fit(bags, y)` and `predict(bags)`, and prepares and scales the bags for it.

    A call with a parameter `groups` or `covariates` is given those.
    """

    bag_threshold_ = 0.0  # of two classes, until a least recall or precision moves it

    def __init__(
        self,
        factory: Callable[..., Any],
        params: dict[str, Any],
        bag_scaling: str = "none",
        head: str = "classes",
    ) -> None:
        self.factory = factory
        self.params = params
        self.bag_scaling = bag_scaling
        self.head = head

    def __sklearn_clone__(self) -> Self:
        return type(self)(self.factory, dict(self.params), self.bag_scaling, self.head)

    @property
    def title(self) -> str:
        return getattr(self.factory, "__name__", "The method")

    @property
    def accepts_covariates(self) -> bool:
        estimator = self.estimator_ if hasattr(self, "estimator_") else build(self.factory, self.params)
        return bool(_offered_to(estimator.fit, covariates=True))

    @property
    def scores_instances(self) -> bool:
        return getattr(self.estimator_, "scores_instances", True)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return defaults_of(self.factory)[0] | self.params

    def set_params(self, **params: Any) -> Self:
        self.params = self.params | params
        return self

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"UserEstimator({self.factory!r}, {self.params!r}, {self.bag_scaling!r})"

    def _prepared(self, bags: Bags) -> Bags:
        # Copies, because the same bags serve every other fold and the estimator may write to them.
        scaled = (bag if self.scaler_ is None else self.scaler_.transform(bag) for bag in _in_memory(bags))
        return Bags((bag.copy() for bag in scaled), groups=bags.groups, covariates=bags.covariates)

    def _ask(self, name: str, bags: Bags) -> Any:
        call, bags = getattr(self.estimator_, name), self._prepared(self.inputs_.transform(bags, self.title))
        self.inputs_.covariates_of(bags)
        return call(bags, **_offered_to(call, covariates=bags.covariates))

    @accepts_X
    def fit(self, bags: Any, y: Any, groups: Any = None) -> Self:
        if bags.covariates is not None:
            check_takes_covariates(self)
        self.inputs_, bags = Inputs.fit(with_groups(bags, groups))
        groups = with_copies(np.asarray(self.inputs_.seen), bags.groups)
        self.scaler_, bags = None, bags.changed(_in_memory(bags), groups=groups)
        if self.bag_scaling not in ("auto", "none"):
            instances = (
                sparse.vstack(bags, format="csr") if sparse.issparse(bags[0]) else np.concatenate(bags)
            )
            self.scaler_ = Scaler.fit(instances, self.bag_scaling)
        self.target_ = target_of(np.asarray(y), None if self.head == "classes" else self.head)
        self.estimator_ = build(self.factory, self.params)
        known = _offered_to(self.estimator_.fit, groups=groups, covariates=bags.covariates)
        self.estimator_.fit(self._prepared(bags), np.array(y), **known)
        self.embedding_dim_ = getattr(self.estimator_, "embedding_dim_", None)
        return self

    @accepts_X
    def predict(self, bags: Any) -> np.ndarray:
        if self.bag_threshold_:
            return self.target_.labels(self.decision_function(bags))
        return np.asarray(self._ask("predict", bags))

    @available_if(_offers("decision_function", "predict_proba"))
    @accepts_X
    def decision_function(self, bags: Any) -> np.ndarray:
        is_binary = not self.multi_label_ and len(self.classes_) <= 2
        if hasattr(self.estimator_, "decision_function"):
            scores = np.asarray(self._ask("decision_function", bags), dtype=float)
        else:
            # Log-odds, since subtracting 0.5 would tie all the probabilities below 1e-16.
            chances = np.asarray(self._ask("predict_proba", bags), dtype=float)
            is_pair = is_binary and chances.shape == (len(bags), 2)
            scores = _log(chances) if is_pair else _log(chances) - _log(1 - chances)
        if not is_binary:
            return scores
        scores = scores[:, 1] - scores[:, 0] if scores.shape == (len(bags), 2) else scores.ravel()
        return scores - self.bag_threshold_ * (1 if self.pos_label_ == self.classes_[-1] else -1)

    @available_if(_offers("predict_proba"))
    @accepts_X
    def predict_proba(self, bags: Any) -> np.ndarray:
        found = np.asarray(self._ask("predict_proba", bags), dtype=float)
        return np.column_stack([1 - found, found]) if found.size == len(bags) else found

    @available_if(_offers("instance_scores"))
    @accepts_X
    def instance_scores(self, bags: Any) -> list[np.ndarray]:
        return self._ask("instance_scores", bags)

    @available_if(_offers("predict_instances"))
    @accepts_X
    def predict_instances(self, bags: Any) -> list[np.ndarray]:
        return self._ask("predict_instances", bags)
