"""Data that a Python call is given, as a source like any file."""

import os
from dataclasses import dataclass
from typing import Any

from milrun.data.bagset import BagSet
from milrun.data.read_options import ReadOptions
from milrun.data.readers import read_bags
from milrun.data.source import DataSource
from milrun.errors import MilrunError


@dataclass(frozen=True)
class InMemory(DataSource):
    content: Any = None

    @property
    def files(self) -> list[str]:
        return []

    def load(self, **for_files: Any) -> BagSet:
        if isinstance(self.content, BagSet):
            return self.content
        return read_bags(self.content, **for_files | self.options)


def source_of(source: Any, options: dict[str, Any]) -> DataSource:
    """From a path, a data set's name, a BagSet or anything that `read_bags` takes, and reading options."""
    problem, options = options.pop("problem", None), ReadOptions.checked(options).given()
    if isinstance(source, str | os.PathLike):
        return DataSource.named(os.path.expanduser(source), problem, {}, options)
    if isinstance(source, BagSet) and options:
        raise MilrunError(f"{next(iter(options))} is for reading, and a BagSet has been read already.")
    return InMemory(type(source).__name__, options=options, content=source)
