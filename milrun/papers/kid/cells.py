"""One cell of a KID table: our measurement, and the printed number that it stands against."""

import math
from collections.abc import Iterable
from functools import partial
from statistics import fmean

from milrun.papers.core.published import AVERAGE, Published, published, published_problems
from milrun.papers.core.sources import Experiments
from milrun.papers.core.table import BEST_OF_GRID, Cell, marked_title, split_label
from milrun.papers.core.verdict import score_margin
from milrun.papers.kid import PAPER
from milrun.reporting.measurements import Measurement, average
from milrun.reporting.remarks import machine_cautions
from milrun.text import rounded

SCENES, TEXT = "mit_scene", "reuters"
RECURRING_SCENES = "mit_scene_recurring"
TITLES = PAPER.dataset_titles
KI_SVMS = ("kisvm-instance", "kisvm-bag")
PAPER_FOLDS = 10

# The reading behind RECURRING_SCENES was chosen on three classes, so the other five are its test.
CHOSEN_ON, OTHERS = "3 classes that chose the bags", "5 other classes"
CHOSEN_ON_CLASSES = ("coast", "insidecity", "opencountry")


def experiment_of(dataset: str) -> str:
    return "kid_reuters" if dataset == TEXT else "kid_scene"


def problems_of(dataset: str, problem: str = AVERAGE) -> list[str]:
    """The problems that a row covers: one, all, or one of the two groups of scene classes."""
    every = published_problems(TEXT if dataset == TEXT else SCENES)
    if problem in (CHOSEN_ON, OTHERS):
        return [name for name in every if (name in CHOSEN_ON_CLASSES) == (problem == CHOSEN_ON)]
    return list(every) if problem == AVERAGE else [problem]


def measure_kid(
    experiments: Experiments, dataset: str, method: str, measure: str, problem: str = AVERAGE
) -> Measurement:
    """One problem's measurement, or the average over several."""
    measured = experiments[experiment_of(dataset)]
    return average([measured(dataset, name, method, measure) for name in problems_of(dataset, problem)])


def timing_cautions(experiments: Experiments, datasets: Iterable[str], methods: list[str]) -> list[str]:
    return machine_cautions(
        cell
        for dataset in datasets
        for cell in experiments[experiment_of(dataset)].run.cells
        if cell.dataset == dataset and cell.method in methods
    )


def printed_number(table: str, dataset: str, problem: str, label: str, measure: str) -> Published | None:
    """What the paper prints. For a group of classes it is the mean of their printed numbers, if any."""
    if problem in (CHOSEN_ON, OTHERS):
        column = [
            printed_number(table, dataset, name, label, measure) for name in problems_of(dataset, problem)
        ]
        values = [number.value for number in column if number]
        return Published(rounded(fmean(values), 2)) if values else None
    method, measure = split_label(label)[0], measure.removeprefix(BEST_OF_GRID)
    return published(
        table,
        SCENES if dataset == RECURRING_SCENES else dataset,
        problem,
        "kisvm" if method in KI_SVMS else method,
        "f" if measure.startswith("f_alpha") else measure,
    )


def _printed_error(table: str, dataset: str, problem: str, method: str, measure: str) -> float | None:
    column = [printed_number(table, dataset, name, method, measure) for name in problems_of(dataset, problem)]
    deviations = [number.sd for number in column if number and number.sd is not None]
    return math.hypot(*deviations) / math.sqrt(PAPER_FOLDS) / len(column) if deviations else None


def make_cell(
    experiments: Experiments, table: str, dataset: str, problem: str, method: str, measure: str
) -> Cell:
    place = (table, dataset, problem, method, measure)
    printed = printed_number(*place)
    return Cell(
        row="Average" if problem == AVERAGE else problem,
        column=marked_title(method),
        experiment=experiment_of(dataset),
        dataset=dataset,
        problem=problem,
        method=method,
        measure=measure,
        ours=measure_kid(experiments, dataset, method, measure, problem),
        digits=2,
        published=printed,
        rule=partial(score_margin, printed_error=_printed_error(*place)),
        counted=printed is not None,
        extra=printed_number(table, dataset, AVERAGE, method, measure) is None,
        panel=f"KID: {TITLES.get(dataset)}",
    )
