"""The parts that stand beside a paper's own cells, and putting a table together."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from milrun.papers.core.footnotes import footnotes
from milrun.papers.core.sources import Experiments
from milrun.papers.core.table import BEST_OF_GRID, SELECTION, Cell, Part, Table, split_label
from milrun.reporting.remarks import run_cautions

SEARCHED_FOR = "Found by searching for conditions that give the published figures, so not a reproduction"

# Makes a cell anew, for another method's label or another measure.
Remake = Callable[[Cell, str, str], Cell]


def uncounted(cells: Iterable[Cell]) -> list[Cell]:
    return [replace(cell, counted=False) for cell in cells]


def attempted(cells: Iterable[Cell]) -> list[Cell]:
    return [cell for cell in cells if not cell.ours.missing or cell.ours.failed]


def best_of_grid_part(first: list[Cell], remake: Remake, keep_missing: bool = False) -> Part:
    """The paper's cells with the parameters that are best on the test folds."""
    cells = uncounted(
        remake(cell, cell.method, BEST_OF_GRID + cell.measure) for cell in first if not cell.extra
    )
    heading = "Best of grid: parameters chosen on the test folds, which is optimistic"
    kept = cells if keep_missing else attempted(cells)
    return Part(heading, kept, "best of grid", is_detail=True, cause=SELECTION)


def readings_part(experiments: Experiments, first: list[Cell], remake: Remake) -> Part:
    """The paper's cells under each later reading of their method that the results hold."""
    cells = (
        remake(cell, label, cell.measure)
        for cell in first
        if not cell.extra
        for label in experiments[cell.experiment].methods_on(cell.dataset)
        if label != cell.method and split_label(label)[0] == cell.method
    )
    heading = f"Later readings. {SEARCHED_FOR}"
    return Part(heading, attempted(uncounted(cells)), "later reading", is_later_reading=True, cause="reading")


def make_table(
    experiments: Experiments,
    name: str,
    title: str,
    corner: str,
    parts: list[Part],
    notes: list[str],
    **rest: Any,
) -> Table:
    """A table without its empty parts, and with what the runs say of its methods."""
    parts = [part for part in parts if part.cells]
    cells = [cell for part in parts for cell in part.cells]
    used = list(dict.fromkeys(cell.experiment for cell in cells))
    cautions = [text for each in used for text in run_cautions(experiments[each].run)] + rest.pop(
        "cautions", []
    )
    return Table(name, title, corner, parts, [*notes, *footnotes(experiments, used, cells)], cautions, **rest)
