"""run.json: what was run, on what, and how far it got. docs/results.md describes each field."""

import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from milrun.data.catalogue.entries import lookup_dataset
from milrun.data.read_options import FILE_OPTIONS
from milrun.data.source import DataSource
from milrun.data.targets import target_of
from milrun.data.targets.target import Target
from milrun.evaluation.measures import DEFAULT_METRICS, MEASURES, Measure
from milrun.experiment.config.schema import Protocol

RESULTS_FORMAT = 2

CellName = tuple[str, str, str]
Status = Literal["complete", "partial", "failed", "not run", "outdated"]


class Machine(BaseModel, frozen=True):
    system: str = ""
    processor: str = ""
    cores: int | None = None
    memory_gb: float | None = None
    software: str = ""


class Versions(BaseModel, frozen=True):
    """The declared versions behind a cell. A folder that names none has version 1 of each."""

    method: int | str = 1
    dataset: int = 1
    protocol: int = 1


class StoredConfig(BaseModel):
    """The resolved config. Only the keys that readers of results need are checked."""

    model_config = ConfigDict(extra="allow")

    protocol: Protocol = Protocol()
    metrics: list[str] = DEFAULT_METRICS
    alpha: float = 0.7
    label_noise: list[float] | None = None


class ProblemInfo(BaseModel):
    """One problem. `name` is the catalogue's name for its data set, and `dataset` the config's label."""

    dataset: str
    problem: str
    label_noise: float = 0
    name: str | None = None
    path: str | None = None
    test_path: str | None = None
    test_labels_file: str | None = None
    source_problem: str = ""
    options: dict[str, Any] = {}
    note: str = ""
    digest: str = ""
    source_sha256: str | None = None
    protocol: str = "cross-validation"
    grouped: bool = False
    test_to_train: float = 0
    n_bags: int = 0
    n_instances: int = 0
    n_features: int = 0
    target_kind: str | None = None
    target_summary: str = ""
    classes: list[Any] = []
    class_counts: list[int] = []
    label_names: list[str] | None = None
    has_images: bool = False
    positive_label: Any = None
    has_instance_labels: bool = False

    @property
    def is_variant(self) -> bool:
        """Whether it is one of several conditions of `source_problem`, and so no independent problem."""
        return self.problem != self.source_problem

    @property
    def target(self) -> Target:
        y = np.eye(len(self.label_names)) if self.label_names else np.array(self.classes)
        return target_of(y, self.target_kind, self.positive_label, self.label_names)

    @property
    def optimistic_measure(self) -> Measure:
        """The one whose best of grid the summaries show."""
        return MEASURES["accuracy" if MEASURES["accuracy"].suits(self.target) else self.target.tested[0]]

    def with_paths(self, changed: Callable[[str], str]) -> Self:
        def each(files: Any) -> Any:
            return list(map(each, files)) if isinstance(files, list) else files and changed(files)

        tables = {name: each(files) for name, files in self.options.items() if name in FILE_OPTIONS}
        paths = {name: each(getattr(self, name)) for name in ("path", "test_path", "test_labels_file")}
        return self.model_copy(update=paths | {"options": self.options | tables})

    def source(self) -> DataSource:
        entry, files = lookup_dataset(self.name), (self.test_path, self.test_labels_file)
        return DataSource(
            str(self.name or self.path), entry, self.source_problem or None, self.options, *files
        )


class MethodInfo(BaseModel):
    """One entry of `methods`. A label has several where its settings differ between `datasets`."""

    label: str
    id: str = ""
    title: str = ""
    origin: str = "user"
    departures: list[str] = []
    scores_instances: bool = True
    version: int | str = 1
    params: dict[str, Any] = {}
    scaling: str = "auto"
    grid: dict[str, list[Any]] = {}
    grid_points: int = 0
    search: str = "exhaustive"
    criterion: str = "accuracy+auc"
    inner_folds: int = 3
    best_of_grid: bool = False
    note: str = ""
    datasets: list[str] | None = None
    repeats: int | None = None
    sweep_of: str | None = None
    sweep: dict[str, Any] = {}
    baseline: str | None = None

    @model_validator(mode="after")
    def _count_points(self) -> Self:
        self.grid_points = self.grid_points or math.prod(map(len, self.grid.values()))
        return self


class BaselineInfo(BaseModel):
    """An entry of `baselines`. `folder` is relative to the results, or None for shipped results."""

    name: str
    folder: str | None = None
    methods: list[str] | None = None
    datasets: list[str] | None = None


class _InCell(BaseModel):
    dataset: str
    problem: str
    method: str

    @property
    def name(self) -> CellName:
        return self.dataset, self.problem, self.method


class CellInfo(_InCell):
    """One method on one problem. `planned_folds` is None where the data was never loaded."""

    planned_folds: int | None = None
    finished_folds: int = 0
    failed_folds: int = 0
    settings: str = ""
    key: Annotated[str, Field(pattern="^[0-9a-f]*$")] = ""
    versions: Versions = Versions()
    outdated: bool = False
    machines: list[Machine] = []
    baseline: str | None = None
    best_of_grid_params: dict[str, Any] | None = None
    best_of_grid_points: dict[str, dict[str, Any]] = {}
    pooled: dict[str, float] = {}
    code_version: str | None = None

    @property
    def is_finished(self) -> bool:
        return self.status in ("complete", "outdated")

    @property
    def status(self) -> Status:
        if self.failed_folds:
            return "failed"
        if not self.finished_folds:
            return "not run"
        if self.finished_folds != self.planned_folds:
            return "partial"
        return "outdated" if self.outdated else "complete"


class Failure(_InCell):
    repeat: int = 0
    fold: int = 0
    error: str = ""


class Run(BaseModel):
    """All of run.json. `machine` and `versions` are the latest run's; each cell names its own machines.

    Joining the baselines adds their `cells` and `methods`, and says in `left_out` what could not be added.
    """

    format: int = RESULTS_FORMAT
    name: str = ""
    description: str = ""
    quick: bool = False
    complete: bool = False
    wall_seconds: float = 0
    config: StoredConfig = StoredConfig()
    baselines: list[BaselineInfo] = []
    left_out: list[str] = []
    datasets: list[ProblemInfo] = []
    methods: list[MethodInfo] = []
    cells: list[CellInfo] = []
    failures: list[Failure] = []
    versions: dict[str, str] = {}
    machine: Machine = Machine()

    def problem(self, dataset: str, problem: str) -> ProblemInfo | None:
        return next(
            (each for each in self.datasets if (each.dataset, each.problem) == (dataset, problem)), None
        )

    def method(self, label: str, dataset: str) -> MethodInfo | None:
        entries = (each for each in self.methods if each.label == label)
        return next((each for each in entries if dataset in (each.datasets or [dataset])), None)

    def cell(self, dataset: str, problem: str, method: str) -> CellInfo | None:
        return next((each for each in self.cells if each.name == (dataset, problem, method)), None)

    def as_json(self, folder: Path) -> str:
        """Paths are relative to the results' folder, so that a project can be moved or shared."""
        start = folder.resolve()
        datasets = [each.with_paths(lambda path: os.path.relpath(path, start)) for each in self.datasets]
        content = self.model_copy(update={"datasets": datasets}).model_dump(exclude={"left_out"})
        content["config"] = self.config.model_dump(exclude_none=True)
        content["cells"] = [
            {key: value for key, value in cell.items() if value not in (None, {}) or key == "planned_folds"}
            for cell in content["cells"]
        ]
        return json.dumps(content, indent=1, default=str) + "\n"
