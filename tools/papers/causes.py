"""The published cells that we miss, grouped by method and data set, with what is known about why.

A paper's causes.yaml lists `Finding`s. The first that matches a miss is named beside it.
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import yaml

from milrun.evaluation.measures import MEASURES
from milrun.papers.core.catalogue import Paper, paper_of
from milrun.papers.core.table import Cell, Table, method_title
from milrun.text import rounded


@dataclass(frozen=True)
class Finding:
    """Markdown text on the misses that it matches. An empty list matches everything."""

    title: str
    text: str
    methods: tuple[str, ...] = ()
    datasets: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()

    def concerns(self, table: str, cell: Cell) -> bool:
        pairs = ((cell.method, self.methods), (cell.dataset, self.datasets), (table, self.tables))
        return all(value in wanted or not wanted for value, wanted in pairs)


@dataclass(frozen=True)
class Miss:
    """One method's missed cells on one data set that share a finding, the worst first."""

    cells: list[tuple[Table, Cell]]
    finding: Finding | None

    @property
    def subject(self) -> str:
        table, cell = self.cells[0]
        dataset = paper_of(table.name).dataset_titles[cell.dataset]
        return f"{method_title(cell.method)} on {dataset}" if cell.method else dataset

    @property
    def worst(self) -> str:
        table, cell = self.cells[0]
        measure = MEASURES[cell.measure].label if cell.measure in MEASURES else cell.column
        place = ", ".join(filter(None, (table.name, cell.problem, measure)))
        return f"{place}: {rounded(cell.ours.mean, cell.digits)} against {cell.published}"

    @property
    def causes(self) -> str:
        """How many of the cells have each measured cause."""
        counts = Counter(table.cause(cell) or "above" for table, cell in self.cells)
        return ", ".join(f"{count} {cause}" for cause, count in counts.most_common())


def notes_folder(paper: Paper) -> Path:
    """Where its causes.yaml lies, and its notes.md, which is a Jinja template."""
    return Path(__file__).with_name(paper.folder.name)


def read_findings(paper: Paper) -> list[Finding]:
    path = notes_folder(paper) / "causes.yaml"
    return [Finding(**entry) for entry in yaml.safe_load(path.read_bytes())] if path.is_file() else []


def _shortfall(cell: Cell) -> float:
    """The difference as a share of the published number."""
    assert cell.published is not None
    return abs(cell.ours.mean / cell.published.value - 1)


def misses(tables: list[Table], findings: list[Finding]) -> list[Miss]:
    """Scores first, then the other numbers; within each, the largest relative difference first."""
    missed = [
        (table, cell)
        for table in tables
        for cell in table.counted
        if cell.verdict == "below" or (cell.verdict == "above" and not table.holds_scores)
    ]
    groups: dict[tuple[object, ...], Miss] = {}
    for table, cell in sorted(missed, key=lambda pair: (not pair[0].holds_scores, -_shortfall(pair[1]))):
        finding = next((finding for finding in findings if finding.concerns(table.name, cell)), None)
        key = (cell.method, cell.dataset, table.holds_scores, finding and finding.title)
        groups.setdefault(key, Miss([], finding)).cells.append((table, cell))
    return list(groups.values())
