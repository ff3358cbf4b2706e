"""From a config's method entry to an estimator and the grid to search."""

import importlib
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from milrun.data.targets import target_class
from milrun.errors import MilrunError, choices_hint
from milrun.evaluation.choices import DEFAULT_CRITERION
from milrun.evaluation.grids import count_points, default_grid, thin_grid
from milrun.experiment.config.schema import Config, MethodEntry, plain_value
from milrun.experiment.config.yaml_file import intended
from milrun.experiment.planning.user_estimator import UserEstimator, build, defaults_of
from milrun.experiment.planning.versions import method_version
from milrun.experiment.results.run_file import MethodInfo
from milrun.experiment.running.fold import Tuning
from milrun.methods.core.catalogue import check_parameter, method_class

QUICK_AXIS_VALUES = 2
QUICK_INNER_FOLDS = 2


@dataclass(frozen=True)
class Method:
    """A method ready to run. `description` goes into run.json; `identity` is all that can change a score."""

    tuning: Tuning
    description: MethodInfo
    identity: dict[str, Any]


@contextmanager
def user_modules(config: Config) -> Iterator[None]:
    """Let import paths name modules beside the config or in the working directory."""
    wanted = any(method.is_import_path for method in config.methods)
    folders = [str(config.folder), str(Path.cwd())] if wanted else []
    sys.path[:0] = folders
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for folder in folders:
            sys.path.remove(folder)


def _imported(entry: MethodEntry) -> Any:
    try:
        factory = pkgutil.resolve_name(entry.name)
    except (Exception, SystemExit) as error:
        raise MilrunError(
            f"Cannot import the method {entry.name!r}: {type(error).__name__}: {error}. An import path is "
            "`module.Class`, for a module that is installed, beside the config or in the working directory."
        ) from error
    if not callable(factory):
        raise MilrunError(f"The method {entry.name!r} is not a class. An import path is `module.Class`.")
    return factory


def _checked_values(entry: MethodEntry, factory: Any, name: str, values: list[Any]) -> list[Any]:
    """A user's parameter values, checked by name, with text read as a number where the default is one."""
    defaults, takes_any = defaults_of(factory)
    if name.partition("__")[0] not in defaults and not takes_any:
        hint = choices_hint(name, defaults) if defaults else "It takes none."
        raise MilrunError(f"The method {entry.name!r} has no parameter {name!r}. {hint}")
    if isinstance(defaults.get(name), bool | int | float):
        return [plain_value(intended(value)) for value in values]
    return values


def _built(entry: MethodEntry, factory: Any, params: dict[str, Any]) -> Any:
    try:
        estimator = build(factory, params)
    except Exception as error:
        raise MilrunError(
            f"Cannot make the method {entry.name!r}: {type(error).__name__}: {error}"
        ) from error
    for needed in ("fit", "predict"):
        if not hasattr(estimator, needed):
            raise MilrunError(
                f"The method {entry.name!r} has no `{needed}`. It needs `fit(bags, y)` and `predict(bags)`."
            )
    return estimator


def resolve_method(entry: MethodEntry, config: Config, quick: bool, head: str | None = None) -> Method:
    """`head` is that of the data's target. By default it is classes, or what the method takes."""
    factory = _imported(entry) if entry.is_import_path else method_class(entry.name, head)
    params, grid = dict(entry.params), entry.grid
    if entry.is_import_path:
        params = {name: _checked_values(entry, factory, name, [value])[0] for name, value in params.items()}
        grid = grid and {name: _checked_values(entry, factory, name, values) for name, values in grid.items()}
    else:
        for name, value in [*params.items(), *((name, values[0]) for name, values in (grid or {}).items())]:
            check_parameter(entry.name, name, value, head)
    accepted = defaults_of(factory)[0]
    is_ours = any(base.__module__.startswith("milrun.methods") for base in getattr(factory, "__mro__", ()))
    if is_ours and hasattr(factory, "_require_extra"):
        factory._require_extra()
    scales_itself = is_ours and "scaling" in accepted
    if scales_itself and entry.scaling != "auto" and "scaling" not in (grid or {}):
        params.setdefault("scaling", entry.scaling)
    given = dict(params)
    if is_ours and "alpha" in accepted and getattr(factory, "origin", "") == "milrun":
        params.setdefault("alpha", config.alpha)

    bare = _built(entry, factory, {name: values[0] for name, values in (grid or {}).items()} | params)
    estimator = (
        bare if scales_itself else UserEstimator(factory, params, str(entry.scaling), head or "classes")
    )
    if head and estimator.head != head:
        raise MilrunError(f"The method {entry.name!r} cannot predict {target_class(head).title}.")
    criterion = entry.criterion or config.criterion
    if criterion == DEFAULT_CRITERION and estimator.head != "classes":
        criterion = target_class(estimator.head).criterion[0]
    if grid is None:
        grid = default_grid(bare, given) if hasattr(bare, "default_grid") else {}
    grid = {
        name: [getattr(value, "item", lambda value=value: value)() for value in values]
        for name, values in grid.items()
        if name not in given
    }
    tuning = Tuning(
        estimator=estimator,
        params=given,
        grid=thin_grid(grid, QUICK_AXIS_VALUES) if quick else grid,
        inner_folds=QUICK_INNER_FOLDS if quick else int(entry.inner_folds or 0),
        criterion=criterion,
        strategy=entry.search or config.search,
        best_of_grid=bool(entry.best_of_grid),
        set_per_fold=tuple(
            name for name in ("random_state", "pos_label") if name in accepted and name not in given
        ),
        is_oracle=not entry.is_import_path and factory.needs_instance_labels,
    )
    settings: dict[str, Any] = {
        "id": entry.name,
        "params": params,
        "scaling": entry.scaling,
        "grid": tuning.grid,
        "search": tuning.strategy,
        "criterion": tuning.criterion,
        "inner_folds": tuning.inner_folds,
        "best_of_grid": tuning.best_of_grid,
        "version": method_version(factory, bare),
    }
    scores_instances = any(hasattr(bare, name) for name in ("instance_scores", "predict_instances"))
    description: dict[str, Any] = {
        "label": entry.label,
        "repeats": entry.repeats,
        "grid_points": count_points(estimator, tuning.grid),
        "title": entry.label if entry.is_import_path else factory.title,
        "origin": "user" if entry.is_import_path else factory.origin,
        "departures": [] if entry.is_import_path else list(factory.departures),
        "scores_instances": bool(getattr(bare, "scores_instances", scores_instances)),
    }
    # The order of the axes breaks ties in the search, so it is part of the identity.
    return Method(tuning, MethodInfo(**description, **settings), settings | {"axes": list(tuning.grid)})
