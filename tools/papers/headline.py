"""Two small tables: the papers' own methods for the README, and milrun's beside the papers' best."""

from collections import Counter
from statistics import fmean

from milrun.papers import kid, milds
from milrun.papers.core.published import AVERAGE, published_numbers
from milrun.papers.core.sources import Experiments
from milrun.papers.core.table import Table, method_title
from milrun.papers.kid.cells import SCENES, TEXT, measure_kid
from milrun.reporting.formats import markdown_grid
from milrun.reporting.measurements import Measurement, average
from milrun.text import rounded

_BENCHMARKS = "Five benchmarks, mean accuracy (%)"
_ON_COREL = {"corel1000": "COREL 1000-Image, accuracy (%)", "corel2000": "COREL 2000-Image, accuracy (%)"}
# Each has its table, method, data sets and task.
_HEADLINES = [
    ("kid-5", "vf", [TEXT], "Reuters text, key-instance AUC-PR"),
    ("kid-8", "vf", [TEXT], "Reuters text, bag accuracy"),
    ("kid-5", "vf", [SCENES], "MIT scene, key-instance AUC-PR"),
    ("kid-7", "vf", [SCENES], "MIT scene, bag accuracy"),
    ("milds-2", "milds", list(milds.BENCHMARKS), _BENCHMARKS),
    ("milds-4", "milds", ["corel1000"], _ON_COREL["corel1000"]),
    ("milds-4", "milds-shared", ["corel2000"], _ON_COREL["corel2000"]),
]
_WITNESS_MEASURES = {"auc_pr": "auc_pr", "f_alpha": "f", "accuracy": "accuracy"}  # ours: the published name


def _shown(ours: Measurement, digits: int) -> str:
    return ours.gap or rounded(ours.mean, digits)


def papers_methods(tables: dict[str, Table]) -> str:
    rows = []
    for name, method, datasets, task in _HEADLINES:
        cells = [
            cell
            for cell in tables[name].counted
            if cell.method == method and cell.dataset in datasets and cell.problem in ("", AVERAGE)
        ]
        ours, digits = average([cell.ours for cell in cells]), cells[0].digits
        printed = fmean(cell.published.value for cell in cells if cell.published)
        counts = Counter(cell.status for cell in cells).most_common()
        verdict = ", ".join(f"{count} {status}" if len(cells) > 1 else status for status, count in counts)
        rows.append([method_title(method), task, _shown(ours, digits), rounded(printed, digits), verdict])
    return markdown_grid(["Method", "Task", "Measured", "Published", "Verdict"], rows)


def _best_published(dataset: str, measure: str) -> float:
    """The best figure that either paper prints for a whole data set, whichever method it belongs to."""
    return max(
        number.value
        for (table, name, problem, _, kind), number in published_numbers().items()
        if table in kid.PAPER.tables | milds.PAPER.tables
        if (name, kind) == (dataset, measure) and problem in ("", AVERAGE)
    )


def own_methods(experiments: Experiments) -> str:
    rows = []
    for dataset, task in (
        (TEXT, "Reuters text"),
        (SCENES, "MIT scene"),
        ("mit_scene_disjoint", "MIT scene, no test image seen in training"),
    ):
        ours = [_shown(measure_kid(experiments, dataset, "witness", each), 2) for each in _WITNESS_MEASURES]
        in_print = _WITNESS_MEASURES.values() if dataset in (TEXT, SCENES) else ()
        best = [rounded(_best_published(dataset, each), 2) for each in in_print]
        rows.append(["witness", f"{task}: AUC-PR / F / bag accuracy", " / ".join(ours), " / ".join(best)])
    for experiment, datasets, task in (
        ("milds_benchmarks", list(milds.BENCHMARKS), _BENCHMARKS),
        *(("milds_corel", [name], task) for name, task in _ON_COREL.items()),
    ):
        accuracy = average([experiments[experiment](dataset, "", "auto", "accuracy") for dataset in datasets])
        highest = fmean(_best_published(dataset, "accuracy") for dataset in datasets)
        rows.append(["auto", task, _shown(accuracy.scaled(100), 1), rounded(highest, 1)])
    return markdown_grid(["Method", "Task", "Measured", "Best in the papers"], rows)
