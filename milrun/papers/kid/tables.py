"""Tables 2 to 8 of the KID paper."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from milrun.evaluation.metrics import f_alpha, f_alpha_printed
from milrun.papers.core.building import (
    SEARCHED_FOR,
    attempted,
    best_of_grid_part,
    make_table,
    readings_part,
    uncounted,
)
from milrun.papers.core.published import AVERAGE, Published
from milrun.papers.core.sources import Experiments
from milrun.papers.core.table import AVERAGING, Cell, Part, Table, split_label
from milrun.papers.core.verdict import SCORE_RULE
from milrun.papers.kid import PAPER
from milrun.papers.kid.cells import (
    CHOSEN_ON,
    KI_SVMS,
    OTHERS,
    RECURRING_SCENES,
    SCENES,
    TEXT,
    TITLES,
    make_cell,
    measure_kid,
    printed_number,
    problems_of,
    timing_cautions,
)
from milrun.reporting.measurements import TIME_WITH_SEARCH, Measurement
from milrun.text import rounded

ALPHA = 0.7
TUNED_VF = "VF, t tuned"
DETECTORS = ("misvm-instance", *KI_SVMS, "vf", "vfr")
BAG_CLASSIFIERS = ("misvm-instance", "migraph", "vf")
TIMED = ("misvm-instance", *KI_SVMS, "vf")
EXTRAS = (TUNED_VF, "norm", "oracle-svm", "witness")

# Printed averages that differ from the rounded mean of their column: (table, method, measure).
MISPRINTS = {
    ("kid-2", "kisvm", "recall"): "KID Table 2 prints 0.28 as KI-SVM's average recall; its column averages "
    "0.274. Rounding of the column's entries could account for that."
}

_FORMS_OF_F = {"f_alpha": f_alpha, "f_alpha_printed": f_alpha_printed}
_OTHER_BAGS = {
    "mit_scene_disjoint": ("Disjoint bags: no test image is seen in training", "disjoint"),
    "mit_scene_distinct": ("Distinct bags: fewer, and no image occurs twice", "distinct"),
}
_KI_SVM_NOTE = "The paper does not say which KI-SVM it used, so both variants stand against its one column."
_SPREAD_NOTE = "± is the standard deviation over folds; in an average it is the mean of the problems' own."
_SCENE_NOTE = (
    "The authors' scene bags are not public. Ours follow the paper's description, so images recur across "
    "training and test bags; in the disjoint construction no test image is seen in training."
)
_RECURRING_NOTE = (
    "The recurring bags and their order of ties were chosen on coast, insidecity and opencountry. The "
    "published figure of a group of classes is the mean of theirs."
)


def _methods_on(experiments: Experiments, dataset: str, methods: Sequence[str]) -> list[str]:
    """Those of `methods` that belong on a data set. Bags of our own making show what the run planned."""
    if dataset in (SCENES, TEXT):
        return [method for method in methods if method != TUNED_VF or dataset == SCENES]
    planned = experiments["kid_scene"].methods_on(dataset)
    return [label for method in methods for label in planned if split_label(label)[0] == method]


def _remade(experiments: Experiments, table: str, cell: Cell, method: str, measure: str) -> Cell:
    made = make_cell(experiments, table, cell.dataset, cell.problem, method, measure)
    return replace(made, row=cell.row, subcolumn=cell.subcolumn)


def _beside(experiments: Experiments, table: str, first: list[Cell]) -> list[Part]:
    remake = partial(_remade, experiments, table)
    return [best_of_grid_part(first, remake), readings_part(experiments, first, remake)]


def _recurring_part(experiments: Experiments, cells: list[Cell]) -> Part:
    """The scenes under the construction and the order of ties that give the published figures."""
    run = experiments["kid_scene"].run
    bags, vf = run.problem(RECURRING_SCENES, "coast"), run.method("vf", RECURRING_SCENES)
    pool = f" from a pool of {bags.options['pool']} a class" if bags and "pool" in bags.options else ""
    ties = f", {vf.params['ties']} ties" if vf and "ties" in vf.params else ""
    heading = f"Images recurring{pool}{ties}. {SEARCHED_FOR}"
    return Part(heading, uncounted(cells), "recurring", is_later_reading=True, cause="recurring images")


def _table(
    experiments: Experiments,
    name: str,
    corner: str,
    parts: list[Part],
    notes: list[str],
    cautions: Sequence[str] = (),
) -> Table:
    cells = [cell for part in parts for cell in part.cells]
    alphas = {experiments[cell.experiment].run.config.alpha for cell in cells if cell.measure in _FORMS_OF_F}
    notes = [
        *notes,
        *([_KI_SVM_NOTE] if any(cell.method in KI_SVMS and cell.published for cell in cells) else []),
        *([_SCENE_NOTE] if any(cell.dataset == SCENES for cell in cells) else []),
        *([_RECURRING_NOTE] if any(cell.dataset == RECURRING_SCENES for cell in cells) else []),
        *(text for (table, *_), text in MISPRINTS.items() if table == name),
    ]
    cautions = [
        *cautions,
        *(f"The run had α = {alpha}; the paper has {ALPHA}." for alpha in alphas - {ALPHA}),
    ]
    title = f"KID Table {name.removeprefix('kid-')}: {PAPER.tables[name].shows}"
    return make_table(experiments, name, title, corner, parts, notes, cautions=cautions)


def _by_problem(
    experiments: Experiments, name: str, dataset: str, methods: Sequence[str], measures: list[str]
) -> Table:
    def cells(source: str, shown: Sequence[str], problems: Sequence[str]) -> list[Cell]:
        return [
            replace(
                make_cell(experiments, name, source, problem, method, measure),
                subcolumn=measure if len(measures) > 1 else "",
            )
            for problem in (*problems, AVERAGE)
            for method in _methods_on(experiments, source, shown)
            for measure in measures
        ]

    problems = problems_of(dataset)
    others = [method for method in (*DETECTORS, *EXTRAS) if method not in methods]
    first = cells(dataset, methods, problems)
    parts = [
        Part("", first),
        Part("Not in the paper's table", cells(dataset, others, problems), is_detail=True),
    ]
    for source, (heading, suffix) in _OTHER_BAGS.items() if dataset == SCENES else ():
        parts.append(Part(heading, cells(source, [*methods, *others], problems), suffix, is_detail=True))
    parts += _beside(experiments, name, first)
    if dataset == SCENES:
        grouped = [row for group in (CHOSEN_ON, OTHERS) for row in (*problems_of(SCENES, group), group)]
        parts.append(_recurring_part(experiments, cells(RECURRING_SCENES, [*methods, *others], grouped)))
    return _table(experiments, name, "Problem", parts, [SCORE_RULE, _SPREAD_NOTE])


def _averages(experiments: Experiments, name: str, methods: Sequence[str], measure: str) -> list[Cell]:
    return [
        replace(make_cell(experiments, name, dataset, AVERAGE, method, measure), row=title)
        for dataset, title in TITLES.items()
        for method in _methods_on(experiments, dataset, methods)
    ]


def _recurring_averages(experiments: Experiments, name: str, measures: dict[str, str]) -> Part:
    """`measures` gives each method's measure."""
    rows = {
        CHOSEN_ON: f"MIT scene, {CHOSEN_ON}",
        OTHERS: f"MIT scene, {OTHERS}",
        AVERAGE: "MIT scene",
    }
    cells = [
        replace(make_cell(experiments, name, RECURRING_SCENES, problem, label, measure), row=row)
        for problem, row in rows.items()
        for method, measure in measures.items()
        for label in _methods_on(experiments, RECURRING_SCENES, [method])
    ]
    return _recurring_part(experiments, cells)


def form_of_f(dataset: str, method: str) -> str | None:
    """The form of F that a cell of Table 4 fits better, given the paper's average precision and recall."""
    table = "kid-2" if dataset == SCENES else "kid-3"
    precision = printed_number(table, dataset, AVERAGE, method, "precision")
    recall = printed_number(table, dataset, AVERAGE, method, "recall")
    f = printed_number("kid-4", dataset, AVERAGE, method, "f")
    if not (precision and recall and f):
        return None
    return min(
        _FORMS_OF_F, key=lambda form: abs(_FORMS_OF_F[form](precision.value, recall.value, ALPHA) - f.value)
    )


def _f_of_averages(experiments: Experiments, cell: Cell) -> Cell:
    """The cell with F worked from the average precision and recall. It keeps the margin of the folds' F."""
    precision, recall = (
        measure_kid(experiments, cell.dataset, cell.method, name) for name in ("precision", "recall")
    )
    value = float(_FORMS_OF_F[cell.measure](precision.mean, recall.mean, ALPHA))
    return replace(cell, ours=replace(cell.ours, mean=value, sd=math.nan))


def kid_2(experiments: Experiments) -> Table:
    return _by_problem(experiments, "kid-2", SCENES, DETECTORS, ["precision", "recall"])


def kid_3(experiments: Experiments) -> Table:
    return _by_problem(experiments, "kid-3", TEXT, DETECTORS, ["precision", "recall"])


def kid_4(experiments: Experiments) -> Table:
    def part(heading: str, form: str, suffix: str) -> Part:
        cells = _averages(experiments, "kid-4", (*DETECTORS, *EXTRAS), form)
        counted = [replace(cell, counted=form_of_f(cell.dataset, cell.method) == form) for cell in cells]
        return Part(heading, counted, suffix)

    parts = [
        part("Favouring recall, as the paper's text says: PR / (αP + (1-α)R)", "f_alpha", ""),
        part("Equation 11 as printed: PR / ((1-α)P + αR)", "f_alpha_printed", "Equation 11"),
    ]
    first = [
        cell for pair in zip(parts[0].cells, parts[1].cells, strict=True) for cell in pair if cell.counted
    ]
    worked = attempted(uncounted(_f_of_averages(experiments, cell) for cell in first))
    heading = "As the paper worked it: from the average P and R, in the form that each published cell fits"
    parts += [Part(heading, worked, "from averages", cause=AVERAGING), *_beside(experiments, "kid-4", first)]
    forms = {method: form_of_f(SCENES, method) or "f_alpha" for method in (*DETECTORS, *EXTRAS)}
    parts.append(_recurring_averages(experiments, "kid-4", forms))
    note = (
        "The paper's table mixes the two forms: VF on scenes and VFr on both sets fit Equation 11, and the "
        "rest fit the other. Each published cell counts once, under the form that it fits, and the blocks "
        "after the first two use that form. The counted figure is the mean of each fold's F, which tends to "
        "lie below the F of the average precision and recall."
    )
    return _table(experiments, "kid-4", "Data set", parts, [SCORE_RULE, note])


def kid_5(experiments: Experiments) -> Table:
    methods = (*DETECTORS, *EXTRAS)
    first = _averages(experiments, "kid-5", methods, "auc_pr")
    parts = [Part("", first), *_beside(experiments, "kid-5", first)]
    parts.append(_recurring_averages(experiments, "kid-5", dict.fromkeys(methods, "auc_pr")))
    notes = [SCORE_RULE, "AUC-PR is the average precision over one fold's test instances.", _SPREAD_NOTE]
    return _table(experiments, "kid-5", "Data set", parts, notes)


def _time_ratio(cell: Cell, vf: Cell) -> Cell:
    """A time as a multiple of VF's on the same data, against the same ratio of the paper's times."""
    ours = Measurement(
        mean=cell.ours.mean / vf.ours.mean if vf.ours.mean else math.nan,
        folds=cell.ours.folds + vf.ours.folds,
        planned=cell.ours.planned + vf.ours.planned,
    )
    printed = None
    if cell.published and vf.published:
        printed = Published(
            ">" * cell.published.is_lower_bound + rounded(cell.published.value / vf.published.value, 2)
        )
    return replace(cell, ours=ours, published=printed, digits=2)


def kid_6(experiments: Experiments) -> Table:
    methods = [*TIMED, "vfr", *EXTRAS]

    def times(measure: str) -> list[Cell]:
        cells = uncounted(_averages(experiments, "kid-6", methods, measure))
        return [replace(cell, rule=None, digits=3) for cell in cells if cell.dataset in (SCENES, TEXT)]

    seconds = times("runtime")
    of_vf = {cell.dataset: cell for cell in seconds if cell.method == "vf"}
    ratios = [_time_ratio(cell, of_vf[cell.dataset]) for cell in seconds if cell.method != "vf"]
    parts = [
        Part(
            "As a multiple of VF's time. Times measure the implementations, so there is no verdict",
            ratios,
            "ratio to VF",
        ),
        Part(
            "Seconds for one fit and its predictions",
            seconds,
            "seconds",
            show_differences=False,
            is_detail=True,
        ),
        Part(
            "Seconds for one fold, with its search",
            times(TIME_WITH_SEARCH),
            "seconds with search",
            is_detail=True,
        ),
    ]
    note = (
        "The paper timed its own VF against other people's code, and does not say whether its times include "
        "the search. Our ratios are of one fit and its predictions, because the searches differ in size."
    )
    return _table(
        experiments, "kid-6", "Data set", parts, [note], timing_cautions(experiments, (SCENES, TEXT), methods)
    )


def kid_7(experiments: Experiments) -> Table:
    return _by_problem(experiments, "kid-7", SCENES, BAG_CLASSIFIERS, ["accuracy"])


def kid_8(experiments: Experiments) -> Table:
    return _by_problem(experiments, "kid-8", TEXT, BAG_CLASSIFIERS, ["accuracy"])
