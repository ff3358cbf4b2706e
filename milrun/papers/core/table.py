"""A paper's table as data: measured cells beside published numbers, before any format is chosen."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from milrun.methods.core.catalogue import method_class, method_ids
from milrun.papers.core.published import Published
from milrun.papers.core.verdict import Verdict, judge
from milrun.reporting.measurements import Measurement

SELECTION, AVERAGING, UNEXPLAINED = "selection", "averaging", "unexplained"
BEST_OF_GRID = "best_of_grid_"


def split_label(label: str) -> tuple[str, str]:
    """A label `<id>, <reading>` is a reading chosen after a miss was seen. Returns its two halves."""
    method, _, reading = label.partition(", ")
    return (method, reading) if method in method_ids() else (label, "")


def method_title(label: str) -> str:
    """The papers' spelling of a method that goes by its id; any other label as it is."""
    method, reading = split_label(label)
    title = method_class(method).title if method in method_ids() else method
    return f"{title}, {reading}" if reading else title


def marked_title(label: str) -> str:
    is_own = label in method_ids() and method_class(label).origin == "milrun"
    return method_title(label) + " (not from the papers)" * is_own


@dataclass(frozen=True, kw_only=True)
class Cell:
    """One measured number.

    Attributes
    ----------
    subcolumn : the second line of its column's heading, if any
    rule : gives the margin within which it is reproduced. Without one it has no verdict.
    counted : whether it is among the cells that make up the share reproduced
    extra : whether its row or column is not in the paper
    panel : the panel of the plot against published numbers that it goes in, if counted
    """

    row: str
    column: str
    subcolumn: str = ""
    experiment: str = ""
    dataset: str
    problem: str = ""
    method: str = ""
    measure: str
    ours: Measurement
    digits: int
    published: Published | None = None
    rule: Callable[[Measurement, Published], float] | None = None
    counted: bool = False
    extra: bool = False
    panel: str = ""

    @property
    def heading(self) -> str:
        return f"{self.column} {self.subcolumn}".strip()

    @property
    def difference(self) -> float | None:
        if self.published is None or self.published.is_lower_bound or self.ours.missing:
            return None
        return self.ours.mean - self.published.value

    @property
    def margin(self) -> float | None:
        return (
            self.rule(self.ours, self.published)
            if self.rule and self.published and self.ours.complete
            else None
        )

    @property
    def verdict(self) -> Verdict | None:
        if self.published is None or (margin := self.margin) is None:
            return None
        return judge(self.ours.mean, self.published.value, margin)

    @property
    def status(self) -> str:
        """The verdict, or why there is none; empty for a complete cell with nothing to compare."""
        return self.ours.gap or self.verdict or ""

    @property
    def subject(self) -> tuple[Published | None, str, str]:
        """What it measures, whatever the reading and however the parameters were chosen."""
        return self.published, split_label(self.method)[0], self.measure.removeprefix(BEST_OF_GRID)


@dataclass(frozen=True)
class Part:
    """A grid of cells.

    Attributes
    ----------
    suffix : tells its columns from those of other parts in a CSV file
    is_detail : whether only `--details` shows it
    is_later_reading : whether it holds readings chosen after a miss was seen, which show no verdict
    cause : what a counted cell's miss is put down to if its twin in this part is not below
    """

    heading: str
    cells: list[Cell]
    suffix: str = ""
    show_differences: bool = True
    is_detail: bool = False
    is_later_reading: bool = False
    cause: str = ""


@dataclass(frozen=True)
class Table:
    """`cautions` always show, and `notes` with the details. Unless it `holds_scores`, above misses too."""

    name: str
    title: str
    corner: str
    parts: list[Part]
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    holds_scores: bool = True

    @property
    def cells(self) -> list[Cell]:
        return [cell for part in self.parts for cell in part.cells]

    @property
    def counted(self) -> list[Cell]:
        return [
            cell for part in self.parts if not part.is_later_reading for cell in part.cells if cell.counted
        ]

    def tally(self) -> dict[str, int]:
        """How many counted cells have each verdict, and how many are `open`: missing or partial."""
        verdicts = [cell.verdict or "open" for cell in self.counted]
        return {name: verdicts.count(name) for name in ("reproduced", "above", "below", "open")}

    def cause(self, cell: Cell) -> str:
        """Why a counted cell is below: the first other measurement of it that is higher and not below."""
        if not cell.counted or cell.verdict != "below":
            return ""
        causes = (
            cause for twin, cause in self._reaching.get(cell.subject, ()) if twin.ours.mean > cell.ours.mean
        )
        return next(causes, UNEXPLAINED)

    @cached_property
    def _reaching(self) -> dict[object, list[tuple[Cell, str]]]:
        found: dict[object, list[tuple[Cell, str]]] = {}
        for part in self.parts:
            for cell in part.cells:
                if part.cause and cell.verdict in ("reproduced", "above"):
                    found.setdefault(cell.subject, []).append(
                        (cell, split_label(cell.method)[1] or part.cause)
                    )
        return found
