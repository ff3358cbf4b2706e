"""Where bags come from, for a command or a config: a data set of the catalogue, or the user's own files."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from milrun.data.catalogue.entries import DatasetEntry, check_options, dataset_names, lookup_dataset
from milrun.data.read_options import FILE_OPTIONS, as_list, flag
from milrun.errors import MilrunError, choices_hint

if TYPE_CHECKING:
    from milrun.data.bagset import BagSet

_CATALOGUE_MARK = "milrun:"
_OUTPUT_FILES = ("instances.csv", "bags.csv", "run.json")


@dataclass(frozen=True)
class DataSource:
    """A path with its reading options or, if `entry` is set, a catalogue set with its loading options."""

    name: str
    entry: DatasetEntry | None = None
    problem: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    test_path: str | None = None
    test_labels_file: str | None = None

    @classmethod
    def named(
        cls, name: str, problem: str | None, load_options: dict[str, Any], read_options: dict[str, Any]
    ) -> "DataSource":
        entry = None if os.path.isfile(name) else lookup_dataset(name.removeprefix(_CATALOGUE_MARK))
        if entry is None:
            if not os.path.exists(name):
                hint = choices_hint(name, dataset_names())
                raise MilrunError(f"There is no file or folder '{name}', nor a data set of that name. {hint}")
            if problem is not None or load_options:
                raise MilrunError(f"--problem and --option are for milrun's own data sets, not for {name}.")
            return cls(name, options=read_options)
        # A folder that milrun wrote is often named after the data set.
        is_output = any(os.path.exists(os.path.join(name, file)) for file in _OUTPUT_FILES)
        if os.path.isdir(name) and not (is_output or problem or load_options):
            raise MilrunError(
                f"'{name}' is both a folder here and one of milrun's data sets. For the folder, "
                f"write ./{name}; "
                f"for the data set, {_CATALOGUE_MARK}{name}."
            )
        if read_options:
            raise MilrunError(f"{flag(next(iter(read_options)))} is for files, not for the data set {name}.")
        check_options(entry.name, load_options)
        return cls(entry.name, entry, None if problem is None else entry.find_problem(problem), load_options)

    @property
    def lacks_problem(self) -> bool:
        return bool(self.entry and self.entry.problems and not (self.problem or self.entry.default_problem))

    @property
    def files(self) -> list[str]:
        """The user's files and folders that the bags are read from."""
        tables = [file for option in FILE_OPTIONS for file in as_list(self.options.get(option))]
        return (
            [] if self.entry else [*filter(None, [self.name, *tables, self.test_path, self.test_labels_file])]
        )

    def load(self, **for_files: Any) -> "BagSet":
        """The bags. `for_files` goes to `read_bags`."""
        if self.entry is None:
            # The readers are slow to import, and the catalogue's data sets seldom need them.
            from milrun.data.held_out_file import with_test_file
            from milrun.data.readers import read_bags

            data = read_bags(self.name, **for_files | self.options)
            return (
                with_test_file(data, self.test_path, self.test_labels_file, self.options)
                if self.test_path
                else data
            )
        if self.lacks_problem:
            problems = ", ".join(self.entry.problems)
            raise MilrunError(f"Choose a problem of {self.name} with --problem. Choices: {problems}.")

        from milrun.data.catalogue.loading import load_dataset

        return load_dataset(self.name, self.problem, **self.options)
