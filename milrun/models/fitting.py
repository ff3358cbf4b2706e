"""`milrun.fit`, which the command of that name runs too."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from milrun.data.progress import progress_bar
from milrun.data.source import DataSource
from milrun.errors import MilrunError, choices_hint
from milrun.evaluation.choices import CRITERIA, DEFAULT_CRITERION, Strategy
from milrun.experiment.config.schema import Config, MethodEntry
from milrun.experiment.planning.estimators import Method, resolve_method
from milrun.methods.core.catalogue import method_class
from milrun.models import own_estimator
from milrun.models.in_memory import source_of
from milrun.models.marks.fitting import check_marks, with_marks
from milrun.models.operating_point import OperatingPoint
from milrun.models.training import Trained, train_model

TASKS = ("instances", "bags")
_TARGET_OPTIONS = ("label_column", "value_column", "time_column", "labels_file", "classes", "split_file")


@dataclass(kw_only=True)
class Recipe:
    """How to train: the flags of `milrun fit` that are not about reading."""

    method: str | None = None
    task: str | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, Sequence[Any]] | None = None
    no_tune: bool = False
    inner_folds: int = 3
    criterion: str = DEFAULT_CRITERION
    search: Strategy = "exhaustive"
    seed: int = 0
    use_instance_labels: bool = False
    marks: str | os.PathLike[str] | None = None
    min_recall: float | None = None
    min_precision: float | None = None

    def __post_init__(self) -> None:
        for name, choices in (("task", (*TASKS, None)), ("criterion", CRITERIA)):
            if (value := getattr(self, name)) not in choices:
                raise MilrunError(f"{name} cannot be {value!r}. {choices_hint(value, filter(None, choices))}")
        if self.grid and self.no_tune:
            raise MilrunError("--grid and --no-tune do not go together.")
        if both := self.params.keys() & (self.grid or {}).keys():
            raise MilrunError(f"{min(both)} is given by both --param and --grid.")

    @property
    def is_own(self) -> bool:
        return MethodEntry.model_construct(name=self.method or "").is_import_path

    def resolved(self, head: str | None = None) -> Method:
        name, params = self.method or "auto", dict(self.params)
        if self.task == "bags" and not self.is_own and hasattr(method_class(name, head), "instances"):
            params.setdefault("instances", False)
        entry = MethodEntry.model_construct(
            name=name,
            label=name,
            scaling="auto",
            params=params,
            grid={}
            if self.no_tune
            else self.grid and {axis: list(values) for axis, values in self.grid.items()},
            inner_folds=self.inner_folds,
            criterion=self.criterion,
            search=self.search,
        )
        method = resolve_method(entry, Config.model_construct(datasets=[], methods=[entry]), False, head)
        if self.task == "instances" and not method.description.scores_instances:
            title = method.description.title
            raise MilrunError(f"{title} takes bags as wholes and cannot find key instances. Try auto.")
        return method


def fit(source: Any, method: str | None = None, **options: Any) -> Any:
    """Tune and train a method on labelled bags, as `milrun fit` does, and give the model.

    Parameters
    ----------
    source : path, name of a data set, DataFrame, AnnData or BagSet
    method : a method's id, or your own "module.Class". The default is "auto".
    **options : the command's flags, such as `bag_column`, `value_column`, `covariates`, `task`, `seed`,
        `no_tune` or `min_recall`. `params` and `grid` are dictionaries.
    """
    settings = {each.name: options.pop(each.name) for each in fields(Recipe) if each.name in options}
    return train(source_of(source, options), Recipe(method=method, **settings)).model


def train(source: DataSource, recipe: Recipe) -> Trained:
    operating_point = OperatingPoint.of(recipe.min_recall, recipe.min_precision)
    with own_estimator.importable(str(recipe.method)) if recipe.is_own else nullcontext():
        recipe.resolved()  # a mistake in the method shows before any data is read
        positive = recipe.params.get("pos_label")
        data = source.load(hints={} if positive is None else {"positive": str(positive)})
        method = recipe.resolved(data.target.head)
        if recipe.marks:
            check_marks(Path(recipe.marks), data, method.tuning.estimator)
        with progress_bar(f"Training {method.description.title} on {len(data)} bags"):
            trained = train_model(
                data,
                method,
                seed=recipe.seed,
                use_instance_labels=recipe.use_instance_labels,
                operating_point=operating_point,
            )
    trained.model.read_options_ = {} if source.entry else source.options
    trained.model.source_key_ = source_key(source)
    return with_marks(trained, Path(recipe.marks), data) if recipe.marks else trained


def source_key(source: DataSource) -> str:
    """Tells whether two models were trained on the same data and target, without giving its place away."""
    place = source.name if source.entry else os.path.realpath(source.name)
    target = [source.options.get(name) for name in _TARGET_OPTIONS]
    return hashlib.sha256(os.fsencode(f"{place} {source.problem} {target}")).hexdigest()[:16]
