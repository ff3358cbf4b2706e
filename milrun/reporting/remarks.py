"""What a reader must know about how results were made, as sentences."""

import math
import re
from collections.abc import Iterable

from milrun.experiment.results.folder import CELL, Results, read_folds
from milrun.experiment.results.run_file import CellInfo, MethodInfo, Run
from milrun.reporting.folders import shipped_folders
from milrun.reporting.origins import ORIGINS

_FOLDERS = re.compile(r"(?<![\w.:/~)-])/(?:[^/\s'\"][^/\n'\":]*/)+")


def without_paths(message: str) -> str:
    """An error or a warning without the folders of absolute paths, since reports are passed on."""
    return _FOLDERS.sub("…/", message)


def oracle_remarks(titles: Iterable[str]) -> list[str]:
    return [
        f"{title} is trained on the true instance labels, so it is neither ranked nor bold."
        for title in titles
    ]


def method_remarks(entry: MethodInfo) -> list[str]:
    """A method's origin, its departures from its paper and the config's note."""
    origin = f"It is {ORIGINS[entry.origin]}" if entry.origin in ORIGINS.keys() - {"paper"} else None
    return [
        f"{remark.strip().removesuffix('.')}." for remark in (origin, *entry.departures, entry.note) if remark
    ]


def search_summary(entry: MethodInfo) -> str:
    if not entry.grid:
        return "no search"
    axes = " × ".join(f"{len(values)} {name}" for name, values in entry.grid.items())
    points = math.prod(len(values) for values in entry.grid.values())
    return f"{entry.search} search of {points} points ({axes}), {entry.inner_folds} inner folds"


def merged_remarks(by_scope: list[tuple[str, list[str]]]) -> str:
    """The sentences that hold in every scope, then each scope's own after its name."""
    common = [text for text in by_scope[0][1] if all(text in sentences for _, sentences in by_scope)]
    own = [(scope, [text for text in sentences if text not in common]) for scope, sentences in by_scope]
    return " ".join(
        [*common, *(f"On {scope}: {' '.join(sentences)}" for scope, sentences in own if sentences)]
    )


def scope_of(entry: MethodInfo, otherwise: str = "") -> str:
    """The data sets that a method's entry is limited to."""
    return ", ".join(entry.datasets or [otherwise])


def run_cautions(run: Run) -> list[str]:
    """Why a run's figures should not be taken as final."""
    cautions = list(run.left_out)
    if run.quick:
        cautions.append(
            f"{run.name} holds --quick results: a sample of problems, folds and grid. Do not quote them."
        )
    if outdated := dict.fromkeys(cell.method for cell in run.cells if cell.outdated):
        cautions.append(f"In {run.name}, results of {', '.join(outdated)} come from an earlier version.")
    if run.failures:
        first = run.failures[0]
        cautions.append(
            f"In {run.name}, {len(run.failures)} of the folds failed, first {first.method} on "
            f"{first.dataset}: {without_paths(first.error)}"
        )
    return cautions


def machine_cautions(cells: Iterable[CellInfo]) -> list[str]:
    """A warning if these cells' times were not all taken on one kind of processor."""
    processors = dict.fromkeys(machine.processor for cell in cells for machine in cell.machines)
    if len(processors) < 2:
        return []
    return [f"These times come from different machines, so they are not comparable: {'; '.join(processors)}."]


def shipped_cautions(all_results: Iterable[Results]) -> list[str]:
    """Say which of these results ship with milrun, and were not computed by the user."""
    whole, partly = [], []
    for results in all_results:
        count, total = _count_shipped_folds(results), len(results.folds)
        if count and count == total:
            whole.append(results.run.name)
        elif count:
            partly.append(f"{count} of the {total} folds in {results.run.name}")
    if not (names := whole + partly):
        return []
    return [f"From the results that ship with milrun, and not from a run of yours: {', '.join(names)}."]


def _count_shipped_folds(results: Results) -> int:
    """How many folds are shipped ones: those with a shipped fold's very timings, and no record here."""
    shipped, run = shipped_folders(), results.run
    columns = ["repeat", "fold", "params", "fit_seconds", "search_seconds", "predict_seconds"]
    known = {
        row
        for name in {run.name, *(cell.baseline or "" for cell in run.cells)} & shipped.keys()
        for row in read_folds(shipped[name] / "folds.csv")[columns].itertuples(index=False, name=None)
    }
    recorded = {
        cell.name for cell in run.cells if cell.key and results.store_of(cell.name).read(cell.key, 0, 0)
    }
    rows = results.folds[[*CELL, *columns]].itertuples(index=False, name=None)
    return sum(row[3:] in known and row[:3] not in recorded for row in rows)
