"""A fitted model as a tree of JSON values beside a list of arrays, and back.

None, truth values, finite numbers, text and lists stand for themselves. Anything else is an object
whose "type" is one of the cases of `Decoder.decode`; docs/model-files.md lists them. Decoding can
build nothing but those, milrun's methods, the states that they are made of, and classes that the user trusts.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import MISSING, fields
from typing import Any

import numpy as np
from scipy import sparse

from milrun.data.features import columns, images, texts  # noqa: F401  (they define states)
from milrun.errors import MilrunError
from milrun.experiment.planning.user_estimator import UserEstimator
from milrun.methods.core.calibrated import Calibrated
from milrun.methods.core.catalogue import import_paths, method_class, method_classes, method_ids
from milrun.methods.core.method import BagMethod
from milrun.models import own_estimator
from milrun.models.marks.reviewed import Reviewed
from milrun.models.migration import Part, migrate
from milrun.numerics.state import State


class UnknownPart(LookupError):
    """The file names a method, parameter or state that this release does not have."""


def _is_fitted_attribute(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__")


def _fitted(model: Any) -> dict[str, Any]:
    return {name: part for name, part in vars(model).items() if _is_fitted_attribute(name)}


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("milrun.")


class Encoder:
    """`arrays` gathers the arrays that the encoded values refer to by position. A shared one is kept once."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self._positions: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        match value:
            case np.generic():
                return {"type": "scalar", "dtype": value.dtype.str, "value": self.encode(value.item())}
            case float() if not math.isfinite(value):
                return {"type": "float", "value": repr(value)}
            case None | int() | float() | str():
                return value
            case list():
                return [self.encode(item) for item in value]
            case tuple():
                return {"type": "tuple", "items": self.encode(list(value))}
            case dict():
                return {"type": "dict", "items": self.encode([list(pair) for pair in value.items()])}
            case np.ndarray() if value.dtype == object:
                return {"type": "objects", "shape": list(value.shape), "items": self.encode(list(value.flat))}
            case np.ndarray():
                if id(value) not in self._positions:
                    self._positions[id(value)] = len(self.arrays)
                    self.arrays.append(value)
                return {"type": "array", "number": self._positions[id(value)]}
            case sparse.csr_array() | sparse.csr_matrix():
                parts = self.encode([value.data, value.indices, value.indptr])
                return {"type": "csr", "shape": [int(length) for length in value.shape], "parts": parts}
            case np.random.RandomState():
                return {"type": "random_state", "state": self.encode(value.get_state())}
            case State() if _is_ours(type(value)):
                named = {field.name: getattr(value, field.name) for field in fields(value)}  # type: ignore[arg-type]
                return {"type": "state", "name": type(value).__name__, "fields": self._named(named)}
            case BagMethod() if _is_ours(type(value)):
                params, fitted = self._named(value.get_params(deep=False)), self._named(_fitted(value))
                return {
                    "type": "method",
                    "id": value.id,
                    "head": value.head,
                    "params": params,
                    "fitted": fitted,
                }
            case Calibrated():
                params = value.get_params(deep=False)
                if hasattr(value.cv, "get_n_splits"):  # a splitter is code, and only a new fit would use it
                    del params["cv"]
                return {
                    "type": "calibrated",
                    "params": self._named(params),
                    "fitted": self._named(_fitted(value)),
                }
            case Reviewed():
                return {"type": "reviewed", "fitted": self._named(_fitted(value))}
            case UserEstimator():
                fitted = _fitted(value)
                content = np.frombuffer(own_estimator.skops().dumps(fitted.pop("estimator_")), np.uint8)
                return {"type": "own", "skops": self.encode(content), "fitted": self._named(fitted)}
        raise MilrunError(
            f"A model file holds only milrun's own methods, so it cannot hold a {type(value).__name__}."
        )

    def _named(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.encode(value) for name, value in values.items()}


class Decoder:
    """Raises UnknownPart for what a later release may have written, and any other error for damage."""

    def __init__(
        self, read_array: Callable[[int], np.ndarray], trust: Collection[str] = (), version: float = math.inf
    ) -> None:
        self._read_array, self._trust, self._version = read_array, trust, version

    def decode(self, node: Any) -> Any:
        match node:
            case None | int() | float() | str():
                return node
            case list():
                return [self.decode(item) for item in node]
            case {"type": "scalar", "dtype": str(dtype), "value": value}:
                return np.dtype(dtype).type(self.decode(value))
            case {"type": "float", "value": str(text)}:
                return float(text)
            case {"type": "tuple", "items": list(items)}:
                return tuple(self.decode(items))
            case {"type": "dict", "items": list(items)}:
                return dict(self.decode(items))
            case {"type": "objects", "shape": list(shape), "items": list(items)}:
                return np.fromiter(self.decode(items), dtype=object).reshape(shape)
            case {"type": "array", "number": int(number)}:
                return self._read_array(number)
            case {"type": "csr", "shape": list(shape), "parts": list(parts)}:
                matrix = sparse.csr_array(tuple(self.decode(parts)), shape=tuple(shape))
                matrix.check_format(full_check=True)
                return matrix
            case {"type": "random_state", "state": state}:
                generator = np.random.RandomState()
                generator.set_state(self.decode(state))
                return generator
            case {"type": "state", "name": str(name), "fields": dict(values)}:
                return _state(self._part("state", name, values))
            case {"type": "method", "id": str(method_id), "params": dict(params), "fitted": dict(fitted)}:
                head = node.get("head", "classes")
                if head not in import_paths().get(method_id, ()):
                    raise UnknownPart(f"the method {method_id}")
                method_class(method_id, head)  # which defines the states that it is made of
                return _method(self._part("method", method_id, fitted, params), head)
            case {"type": "calibrated", "params": dict(params), "fitted": dict(fitted)}:
                part = self._part("calibrated", "", fitted, params)
                return _with_fitted(Calibrated(**part.params), part)
            case {"type": "reviewed", "fitted": dict(fitted)}:
                return _with_fitted(Reviewed.__new__(Reviewed), self._part("reviewed", "", fitted))
            case {"type": "own", "skops": content, "fitted": dict(fitted)}:
                estimator = own_estimator.restored(self.decode(content).tobytes(), self._trust)
                model = _with_fitted(UserEstimator(type(estimator), {}), self._part("own", "", fitted))
                model.estimator_, model.head = estimator, model.target_.head
                return model
        raise ValueError("a value of no known type")

    def _part(
        self, kind: str, name: str, values: dict[str, Any], params: dict[str, Any] | None = None
    ) -> Part:
        values, params = (
            {key: self.decode(node) for key, node in each.items()} for each in (values, params or {})
        )
        migrate(part := Part(kind, name, values, params), self._version)
        return part


def _state(part: Part) -> State:
    kind = _state_class(part.name)
    known = {field.name: field for field in fields(kind)}  # type: ignore[arg-type]
    if strange := part.values.keys() - known:
        raise UnknownPart(f"the field {part.name}.{min(strange)}")
    # The fields are stored as they were after fitting, so the constructor must not rework them.
    state = object.__new__(kind)
    for key, field in known.items():
        if key in part.values or field.default is MISSING:
            object.__setattr__(state, key, part.values[key])
    return state


def _method(part: Part, head: str) -> BagMethod:
    kind = method_class(part.name, head)
    if strange := part.params.keys() - {field.name for field in fields(kind)}:
        raise UnknownPart(f"the parameter {min(strange)} of {part.name}")
    return _with_fitted(kind(**part.params), part)


def _with_fitted(model: Any, part: Part) -> Any:
    if not all(map(_is_fitted_attribute, part.values)):
        raise ValueError("an attribute that no fit sets")
    vars(model).update(part.values)
    return model


def _state_class(name: str) -> type[State]:
    """A state is known once its module is imported, which its method has usually done."""
    unimported = method_ids()
    while True:
        try:
            if _is_ours(kind := State.named(name)):
                return kind
        except KeyError:
            pass
        if not unimported:
            raise UnknownPart(f"the state {name}")
        method_classes(unimported.pop())
