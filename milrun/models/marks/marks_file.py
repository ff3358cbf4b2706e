"""The CSV of answers. Of two rows about one instance and label, the later counts."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from milrun.data.bagset import BagSet
from milrun.decoding import text_encoding
from milrun.errors import MilrunError, choices_hint
from milrun.files import atomic_write
from milrun.models.prediction_tables import instance_ids
from milrun.text import escape_cell, unescape_cell

KEY, NOT_KEY, SKIP = ANSWERS = ("key", "not key", "skip")
MOST_MARKS = 5000
_HEADER = ["bag_id", "instance_id", "label", "answer"]
_SPELLINGS = {"yes": KEY, "1": KEY, "no": NOT_KEY, "0": NOT_KEY, "": SKIP} | {word: word for word in ANSWERS}
_MOST_BYTES = 2**24


class Mark(NamedTuple):
    """Whether instance `at` of a bag is key for a label. All three are positions."""

    bag: int
    at: int
    label: int
    answer: str


def latest(marks: Iterable[Mark]) -> list[Mark]:
    return list({mark[:3]: mark for mark in marks}.values())


@dataclass
class _Sheet:
    """The file's own cells, so that a person's further columns survive a rewrite."""

    header: list[str]
    delimiter: str
    rows: list[tuple[Mark, list[str]]]


class MarksFile:
    """Every change reads the file anew and replaces it whole, so it may be edited between answers."""

    def __init__(self, path: Path, data: BagSet, labels: Sequence[str] | None) -> None:
        """`labels` are those that have key instances. With None, the file's are not looked at."""
        self.path, self._data, self._labels = path, data, list(labels or ())
        self._bag_ids = list(map(str, data.bag_ids.tolist()))
        self._bag_numbers = {bag_id: number for number, bag_id in enumerate(self._bag_ids)}
        self._instance_numbers: Callable[[int], dict[str, int]] = cache(
            lambda bag: {str(name): at for at, name in enumerate(instance_ids(data, bag).tolist())}
        )

    def read(self) -> list[Mark]:
        return [mark for mark, _ in self._sheet().rows]

    def add(self, mark: Mark) -> None:
        sheet = self._sheet()
        self._check_count(len(sheet.rows) + 1)
        names = self._bag_ids[mark.bag], instance_ids(self._data, mark.bag)[mark.at], self._labels[mark.label]
        cells = dict(zip(_HEADER, [*(escape_cell(str(name)) for name in names), mark.answer], strict=True))
        sheet.rows.append((mark, [cells.get(_plain(name), "") for name in sheet.header]))
        self._write(sheet)

    def remove(self, mark: Mark) -> None:
        """The last row that says this, if there still is one."""
        sheet = self._sheet()
        if places := [place for place, (other, _) in enumerate(sheet.rows) if other == mark]:
            del sheet.rows[places[-1]]
            self._write(sheet)

    def _write(self, sheet: _Sheet) -> None:
        writer = csv.writer(text := io.StringIO(), delimiter=sheet.delimiter)
        writer.writerows([sheet.header, *(cells for _, cells in sheet.rows)])
        atomic_write(self.path, text.getvalue().encode(errors="replace"))

    def _sheet(self) -> _Sheet:
        size = self.path.stat().st_size if self.path.exists() else 0
        if size > _MOST_BYTES:
            raise MilrunError(f"{self.path} is larger than the {_MOST_BYTES >> 20} MB that marks may take.")
        if not size:
            return _Sheet(_HEADER, ",", [])
        content = self.path.read_bytes()
        text = content.decode(text_encoding(content), errors="replace").lstrip("\r\n")
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            header = next(reader, [])
            lines = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
        except csv.Error as error:
            raise MilrunError(f"{self.path}, line {reader.line_num}: {error}.") from error
        names = list(map(_plain, header))
        needed = [name for name in _HEADER if name != "label" or len(self._labels) > 1]
        if lacking := [name for name in needed if name not in names]:
            raise MilrunError(
                f"{self.path} has no column {lacking[0]}, so it is no file of marks. Those have the columns "
                f"{', '.join(_HEADER)}. Name another file with --marks."
            )
        self._check_count(len(lines))
        rows = [(self._mark(dict(zip(names, cells, strict=False)), line), cells) for line, cells in lines]
        return _Sheet(header, delimiter, rows)

    def _mark(self, cells: dict[str, str], line: int) -> Mark:
        def find(column: str, numbers: dict[str, int], cause: str) -> int:
            name = unescape_cell(cells.get(column, ""))
            if (number := numbers.get(name, numbers.get(name.strip()))) is None:
                raise MilrunError(
                    f"{self.path}, line {line}: {cause} {name!r}. If these are the marks of other data or "
                    "another model, name another file with --marks."
                )
            return number

        bag = find("bag_id", self._bag_numbers, f"{self._data.name} has no bag")
        at = find("instance_id", self._instance_numbers(bag), f"bag {self._bag_ids[bag]!r} has no instance")
        labels = {label: number for number, label in enumerate(self._labels)}
        labels |= {"": 0} if len(labels) == 1 else {}
        label = find("label", labels, "no instance can be key for") if labels else 0
        if (answer := cells.get("answer", "").strip().lower()) not in _SPELLINGS:
            raise MilrunError(
                f"{self.path}, line {line}: {answer!r} is no answer. {choices_hint(answer, ANSWERS)}"
            )
        return Mark(bag, at, label, _SPELLINGS[answer])

    def _check_count(self, count: int) -> None:
        if count > MOST_MARKS:
            raise MilrunError(
                f"{self.path} may hold {MOST_MARKS:,} marks. To learn from more, put them into the data as "
                "instance labels, and fit with --use-instance-labels."
            )


def _plain(column: str) -> str:
    return column.strip().lower()
