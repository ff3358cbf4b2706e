"""The newer methods on the five benchmarks. No cell has a verdict, and none is counted."""

from milrun.papers.core.building import make_table
from milrun.papers.core.published import published, published_numbers
from milrun.papers.core.sources import Experiments
from milrun.papers.core.table import Cell, Part, Table, method_title
from milrun.papers.second_hand import PAPER

NAME, EXPERIMENT = "modern-baselines", "modern_baselines"


def modern_baselines(experiments: Experiments) -> Table:
    measured = experiments[EXPERIMENT]
    in_print = [method for table, _, _, method, _ in published_numbers() if table == NAME]
    methods = dict.fromkeys(
        [*in_print, *(entry.label for entry in measured.run.methods if not entry.baseline)]
    )
    cells = [
        Cell(
            row=method_title(method),
            column=title,
            experiment=EXPERIMENT,
            dataset=dataset,
            method=method,
            measure="accuracy",
            ours=measured(dataset, "", method, "accuracy").scaled(100),
            digits=1,
            published=published(NAME, dataset, "", method, "accuracy"),
        )
        for method in methods
        for dataset, title in PAPER.dataset_titles.items()
    ]
    caution = (
        f"The published figures are second-hand, from {PAPER.citation} Their splits and tuning differ from "
        "ours, so there are no verdicts, and they are not counted with the papers' tables."
    )
    title = "Newer methods: bag accuracy (%) on the benchmarks, beside second-hand figures"
    return make_table(experiments, NAME, title, "Method", [Part("", cells)], [], cautions=[caution])
