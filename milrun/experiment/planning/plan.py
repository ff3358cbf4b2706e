"""A plan: the problems of a run, and its cells, which are one method on one problem each."""

import hashlib
import json
import math
from dataclasses import dataclass, field
from typing import Any

from milrun.data.bagset import BagSet
from milrun.data.source import DataSource
from milrun.experiment.config.schema import Config, DatasetEntry, MethodEntry
from milrun.experiment.planning.estimators import Method
from milrun.experiment.results.baselines import Baseline
from milrun.experiment.results.run_file import CellName, ProblemInfo, Run, StoredConfig, Versions
from milrun.experiment.running.fold import Fold


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:20]


@dataclass(kw_only=True, eq=False)
class Problem:
    """One problem of a data set. All after `label_noise` is filled in when its data is loaded."""

    entry: DatasetEntry
    name: str
    source: DataSource
    label_noise: float
    description: ProblemInfo | None = None
    bag_ids: list[Any] = field(default_factory=list)
    truth: dict[str, Any] = field(default_factory=dict)
    folds: list[Fold] = field(default_factory=list)
    digest: str = ""
    data_bytes: int = 0
    on_disk: BagSet | None = None

    @property
    def dataset(self) -> str:
        return str(self.entry.label)

    @property
    def title(self) -> str:
        return f"{self.dataset} {self.name}".strip()


@dataclass(kw_only=True, eq=False)
class Cell:
    """One method on one problem. Those that the filters leave out have no `method` and no `key`.

    `settings` is a fingerprint of what the config says about the cell. `key` also covers the data, the
    splits and the declared `versions`, and names the cell's records.
    """

    problem: Problem
    entry: MethodEntry
    settings: str
    method: Method | None = None
    versions: Versions | None = None
    key: str = ""
    memory_bytes: int = 0

    @property
    def label(self) -> str:
        return str(self.entry.label)

    @property
    def name(self) -> CellName:
        return self.problem.dataset, self.problem.name, self.label

    @property
    def folds(self) -> list[Fold]:
        return [fold for fold in self.problem.folds if fold.repeat < (self.entry.repeats or math.inf)]

    def key_with(self, identity: dict[str, Any], quick: bool) -> str:
        problem, first = self.problem, self.problem.folds[0]
        # The heading keeps apart stored folds whose methods were not given the groups.
        groups = first.groups is not None and {"also inside methods": first.groups.tolist()}
        split = [first.seed, first.train.tolist(), first.test.tolist(), groups, problem.label_noise]
        return fingerprint(problem.digest, split, identity, quick)


@dataclass(frozen=True)
class Plan:
    config: Config
    quick: bool
    cells: list[Cell]
    baselines: list[Baseline]

    @property
    def selected(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.method]

    def outline(self) -> Run:
        """As much of run.json as baselines are checked against, with the problems that are loaded."""
        loaded = dict.fromkeys(cell.problem for cell in self.cells)
        problems = [problem.description for problem in loaded if problem.description]
        return Run(config=StoredConfig(**self.config.model_dump(exclude_none=True)), datasets=problems)
