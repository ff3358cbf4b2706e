"""The methods, as scikit-learn estimators that take lists of bags. Each is imported on first use."""

from importlib import import_module
from typing import Any

from milrun.methods.core.catalogue import check_parameter, import_paths, method_class
from milrun.methods.core.catalogue import method_ids as method_ids


def make_method(method_id: str, /, target: str | None = None, **params: Any) -> Any:
    """The estimator with this id (see `milrun methods`), with any parameters set.

    It is a classifier, if the method has one. `target="number"` gives a regressor, and `"survival"` a
    survival model.
    """
    kind = method_class(method_id, target)
    for name, value in params.items():
        check_parameter(method_id, name, value, kind.head)
    return kind(**params)


def _by_class_name() -> dict[str, tuple[str, str]]:
    return {
        path.rpartition(".")[2]: (method_id, head)
        for method_id, heads in import_paths().items()
        for head, path in heads.items()
    }


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name == "Calibrated":
        return import_module("milrun.methods.core.calibrated").Calibrated
    if name[0].isupper() and name in (known := _by_class_name()):
        return method_class(*known[name])
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return ["Calibrated", "make_method", "method_ids", *_by_class_name()]
