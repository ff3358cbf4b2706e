"""What `milrun experiment` adds for a paper's experiment: which rows come first, and how it ends."""

from tabulate import tabulate

from milrun.evaluation.measures import MEASURES
from milrun.experiment.results.folder import Results
from milrun.experiment.results.summary_text import wrapped
from milrun.papers.core.catalogue import Paper, protocols
from milrun.papers.core.published import AVERAGE
from milrun.papers.core.sources import measured_as_in_paper
from milrun.papers.core.table import Cell, method_title
from milrun.papers.core.writing import build_tables
from milrun.reporting.folders import LOCAL_RESULTS
from milrun.reporting.remarks import shipped_cautions
from milrun.text import rounded

_MOST_ROWS = 16
_MARKS = {"reproduced": "=", "above": "+", "below": "-"}
_LEGEND = "= reproduced (within sampling noise), + above, - below. `milrun table` marks the known causes."


def _published_scores(paper: Paper, experiment: str, results: Results | None) -> list[Cell]:
    experiments = {
        name: measured_as_in_paper(name, results if name == experiment else None) for name in protocols()
    }
    tables = [each for each in build_tables(experiments, _tables_of(paper, experiment)) if each.holds_scores]
    return [cell for table in tables for cell in table.counted if cell.experiment == experiment]


def _tables_of(paper: Paper, experiment: str) -> list[str]:
    return [name for name, entry in paper.tables.items() if experiment in entry.experiments]


def papers_own_rows(paper: Paper, experiment: str) -> set[tuple[str, str]]:
    """The data sets and methods of which the paper prints a score."""
    return {(cell.dataset, cell.method) for cell in _published_scores(paper, experiment, None)}


def _beside_published(paper: Paper, results: Results) -> list[str]:
    """A row for each method's averages or, until those are finished, for each of its finished problems."""
    finished = [cell for cell in _published_scores(paper, results.run.name, results) if cell.verdict]
    if not finished:
        return []
    averaged = {cell.method for cell in finished if cell.problem == AVERAGE}
    rows: dict[str, dict[str, str]] = {}
    for cell in (cell for cell in finished if cell.problem == AVERAGE or cell.method not in averaged):
        assert cell.published and cell.verdict
        name = method_title(cell.method) + ("" if cell.problem in ("", AVERAGE) else f", {cell.problem}")
        measure = MEASURES[cell.measure].label.partition("(")[0]
        column = measure if cell.problem else paper.dataset_titles[cell.dataset]
        text = f"{rounded(cell.ours.mean, cell.digits)}/{cell.published.without_sd} {_MARKS[cell.verdict]}"
        rows.setdefault(name, {"method": name})[column] = text
    what = paper.dataset_titles[finished[0].dataset] if finished[0].problem else "Accuracy (%)"
    return [
        f"{what}, measured/published in the {paper.name} paper",
        *tabulate(list(rows.values())[:_MOST_ROWS], "keys", disable_numparse=True).splitlines(),
        *([f"... and {len(rows) - _MOST_ROWS} more rows"] if len(rows) > _MOST_ROWS else []),
        *wrapped(_LEGEND, *shipped_cautions([results])),
    ]


def paper_ending(paper: Paper, results: Results) -> list[str]:
    """The last lines of a run. The fits' warnings are counted, since their advice is for one's own data."""
    name, folds = results.run.name, results.folds
    warned = folds[folds["warnings"] != ""]["method"]
    notes = []
    if len(warned):
        methods = ", ".join(map(method_title, warned.value_counts().index[:3]))
        notes.append(f"Fits warned in {len(warned):,} folds, most in {methods}: see `warnings` in folds.csv.")
    command = " ".join(["milrun table", *_tables_of(paper, name)])
    if results.run.quick:
        return wrapped(*notes, f"`{command}` prints the paper's tables, from full runs only.")
    if results.folder.resolve() != (LOCAL_RESULTS / name).resolve():
        command += f" --results {results.folder}"
    return [*_beside_published(paper, results), *wrapped(*notes), f"For the whole tables: {command}"]
