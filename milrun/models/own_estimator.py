"""A user's own estimator inside a model file, as skops writes it: plain data that names its classes.

Loading imports and runs only what the user names, beside what skops knows to be harmless in numpy, scipy
and scikit-learn, and milrun's own methods.
"""

import shlex
from collections.abc import Collection
from contextlib import AbstractContextManager
from copy import copy
from typing import Any

import numpy as np

from milrun.errors import MilrunError, import_extra
from milrun.experiment.config.schema import Config, MethodEntry
from milrun.experiment.planning.estimators import user_modules
from milrun.experiment.planning.user_estimator import UserEstimator
from milrun.methods.core.catalogue import method_classes, method_ids
from milrun.models.marks.reviewed import Reviewed
from milrun.numerics.state import State
from milrun.text import one_line


def skops() -> Any:
    return import_extra("skops.io", "skops", "A model file with your own estimator")


def importable(name: str) -> AbstractContextManager[None]:
    """Let the name be found in the working directory too, as an experiment does."""
    skops()  # first, so that no file there can stand in for one of its modules
    return user_modules(Config.model_construct(datasets=[], methods=[MethodEntry(name=name)]))


def check_saveable(model: UserEstimator | Reviewed, bags: list[Any], name: str) -> list[str]:
    """Refuse an estimator that would not come back whole. Returns the names that loading it needs."""
    model = model.estimator_ if isinstance(model, Reviewed) else model
    try:
        with importable(name):
            content, loaded = skops().dumps(model.estimator_), copy(model)
        trust = names_to_trust(content)
        loaded.estimator_ = restored(content, trust)
        output = "decision_function" if hasattr(model, "decision_function") else "predict"
        if not np.array_equal(getattr(loaded, output)(bags), getattr(model, output)(bags)):
            raise ValueError(f"`{output}` gives other values after loading")
    except Exception as error:
        raise MilrunError(
            f"{type(model.estimator_).__name__} cannot be saved without a pickle ({one_line(error)[:200]}). "
            "Let it keep what it learns as numbers, arrays, scikit-learn estimators or plain classes."
        ) from error
    return trust


def names_to_trust(content: bytes) -> list[str]:
    """The classes and functions that loading would import and run. Finding them imports none of them."""
    return sorted(_not_vouched_for(content) - _our_classes())


def trust_flags(names: Collection[str]) -> list[str]:
    return [word for name in names for word in ("--trust", name)]


def restored(content: bytes, trust: Collection[str]) -> Any:
    needed = names_to_trust(content)
    if unnamed := [name for name in needed if name not in trust]:
        raise MilrunError(
            one_line(
                f"This model would import and run code that is not milrun's: {', '.join(unnamed)}. If you "
                f"trust that code and the file, give {shlex.join(trust_flags(needed))} "
                f"(in Python, trust={needed})."
            )
        )
    try:
        with importable(needed[0] if needed else "none"):
            return skops().loads(content, trusted=sorted(_not_vouched_for(content)))
    except (ImportError, AttributeError) as error:
        raise MilrunError(
            f"The model's estimator cannot be imported: {one_line(error)}. Its module must be installed or "
            "in the working directory."
        ) from error


def _not_vouched_for(content: bytes) -> set[str]:
    return set(skops().get_untrusted_types(data=content))


def _our_classes() -> set[str]:
    methods = [kind for method_id in method_ids() for kind in method_classes(method_id)]
    names = {f"{kind.__module__}.{kind.__name__}" for kind in [*methods, *State._by_name.values()]}
    return {name for name in names if name.startswith("milrun.")}
