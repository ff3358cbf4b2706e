"""The rows and columns that `--method` and `--dataset` choose."""

from collections.abc import Sequence

from milrun.errors import MilrunError, choices_hint
from milrun.experiment.results.run_file import ProblemInfo
from milrun.reporting.comparison.scores import Score


def names_of_problem(entry: ProblemInfo) -> set[str]:
    return {entry.dataset, entry.problem, f"{entry.dataset}/{entry.problem}", entry.name or ""} - {""}


def _matching(kind: str, wanted: Sequence[str], *namings: dict[str, set[str | None]]) -> list[str]:
    """The rows or columns that the words name, in the words' order. An earlier naming wins."""
    titles = [] if wanted else list(namings[0])
    for word in wanted:
        matches = ([title for title, names in naming.items() if word in names] for naming in namings)
        if not (found := next(filter(None, matches), None)):
            raise MilrunError(f"These results have no {kind} {word!r}. {choices_hint(word, namings[0])}")
        titles += found
    return list(dict.fromkeys(titles))


def chosen(
    scores: dict[tuple[str, str], Score], methods: Sequence[str], datasets: Sequence[str], control: str | None
) -> tuple[list[str], list[str]]:
    """Methods go by title, label or sweep, or else by id; the control is always among them."""
    every = scores.values()
    rows = _matching(
        "method",
        [*methods, control] if methods and control else methods,
        {each.row: {each.row, each.method.label, each.method.sweep_of} for each in every},
        {each.row: {each.method.id} for each in every},
    )
    columns = _matching(
        "data set or problem",
        datasets,
        {each.column: {each.column, each.problem.dataset, each.problem.problem} for each in every},
        {each.column: {*names_of_problem(each.problem)} for each in every},
    )
    return rows, columns
