"""Finding the papers and their tables. The command line imports this, so it needs no numerical library.

A paper is a folder of milrun/papers whose `__init__.py` defines `PAPER`. It holds:

    published.csv   the printed numbers
    tables.py       for each table, a function of its name (`_` for `-`) from `Experiments` to a `Table`
    claims.py       `claims(experiments)`, if it makes any
"""

import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from milrun.errors import MilrunError, choices_hint

_FOLDER = Path(__file__).parents[1]


@dataclass(frozen=True)
class Protocol:
    """A paper's cross-validation. Results with fewer folds count as partial."""

    folds: int
    repeats: int
    inner_folds: int | None = None


@dataclass(frozen=True)
class TableEntry:
    shows: str
    experiments: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Paper:
    """One paper, or one collection of published numbers.

    Attributes
    ----------
    experiments : the packaged configs behind its tables
    dataset_titles : what it calls each data set
    rebuilt_datasets : those whose bags are not public, so that ours may differ from the authors'
    is_second_hand : whether its numbers were read in other people's papers. They are then never judged.
    """

    name: str
    citation: str
    package: str
    experiments: dict[str, Protocol]
    tables: dict[str, TableEntry]
    dataset_titles: dict[str, str] = field(default_factory=dict)
    rebuilt_datasets: tuple[str, ...] = ()
    is_second_hand: bool = False

    @property
    def folder(self) -> Path:
        return _FOLDER / self.package.rpartition(".")[2]

    def module(self, name: str) -> Any:
        """One of the folder's modules, or None if it has no such file."""
        return import_module(f"{self.package}.{name}") if (self.folder / f"{name}.py").is_file() else None


@cache
def papers() -> list[Paper]:
    folders = pkgutil.iter_modules([str(_FOLDER)], "milrun.papers.")
    return [paper for folder in folders if (paper := getattr(import_module(folder.name), "PAPER", None))]


def protocols() -> dict[str, Protocol]:
    """Every paper's experiments."""
    return {name: protocol for paper in papers() for name, protocol in paper.experiments.items()}


def table_entries() -> dict[str, TableEntry]:
    return {name: entry for paper in papers() for name, entry in paper.tables.items()}


def paper_of(table: str) -> Paper:
    return next(paper for paper in papers() if table in paper.tables)


def table_names(given: Iterable[str] = (), second_hand: bool = False) -> list[str]:
    """The given names, checked and without repeats; by default all, with or without the second-hand ones."""
    names = list(dict.fromkeys(name.lower() for name in given))
    for name in names:
        if name not in table_entries():
            raise MilrunError(f"There is no table {name!r}. {choices_hint(name, table_entries())}")
    return names or [name for name in table_entries() if second_hand or not paper_of(name).is_second_hand]


def experiments_behind(tables: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for table in tables for name in table_entries()[table].experiments))


def paper_behind(experiment: str) -> Paper | None:
    """The paper whose own tables this experiment reruns, if any."""
    return next(
        (each for each in papers() if experiment in each.experiments and not each.is_second_hand), None
    )
