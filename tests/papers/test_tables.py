import csv
import io
import json
import math
from pathlib import Path

import pandas as pd
import pytest

from milrun.errors import MilrunError
from milrun.papers.core import sources
from milrun.papers.core.catalogue import protocols, table_names
from milrun.papers.core.published import published_numbers, published_problems
from milrun.papers.core.sources import load_experiments
from milrun.papers.core.writing import build_tables, tables_text
from tests.reporting.made_up import edit_run

# Ten folds that lie 0.02 above and below their mean.
ERROR = 0.02 * math.sqrt(10 / 9) / math.sqrt(10)


def table_of(root, name):
    return build_tables(load_experiments(protocols(), root), [name])[0]


def rows_of(root, name):
    return {
        next(iter(row.values())): row for row in csv.DictReader(io.StringIO(as_csv(table_of(root, name))))
    }


def as_csv(table):
    return tables_text([table], "csv")


def in_detail(table, style="markdown"):
    return " ".join(tables_text([table], style, details=True).split())


def compact(table):
    return " ".join(tables_text([table], "markdown").split())


def test_a_cell_is_judged_with_the_papers_deviation(all_results):
    row = rows_of(all_results, "kid-3")["alt.atheism"]
    assert (row["VF recall"], row["VF recall published"]) == ("0.8500", "0.60")
    assert (row["VF recall difference"], row["VF recall verdict"]) == ("0.2500", "above")
    margin = 2 * math.hypot(ERROR, 0.24 / math.sqrt(10)) + 0.005
    assert float(row["VF recall margin"]) == pytest.approx(margin, abs=1e-4)
    assert row["VF precision verdict"] == "reproduced"
    assert rows_of(all_results, "kid-2")["Average"]["VF precision verdict"] == "below"


def test_an_average_is_more_certain_than_its_problems(all_results):
    row = rows_of(all_results, "kid-8")["Average"]
    assert float(row["VF margin"]) == pytest.approx(2 * math.sqrt(2 / 20) * ERROR + 0.005, abs=1e-4)


def test_milds_tables_are_in_percent_and_measure_the_papers_empty_cells(all_results):
    rows = rows_of(all_results, "milds-2")
    assert (rows["MILDS"]["Elephant"], rows["MILDS"]["Elephant verdict"]) == ("85.000", "reproduced")
    assert rows["MILDS"]["Musk1 best of grid difference"] == "-5.900"
    assert (rows["MILIS"]["Fox"], rows["MILIS"]["Fox published"]) == ("70.000", "")
    assert rows["auto (not from the papers)"]["Fox verdict"] == "missing"
    dimensions = rows_of(all_results, "milds-3")["MILDS"]
    assert (dimensions["Musk1 verdict"], dimensions["Musk2 verdict"]) == ("reproduced", "below")
    assert rows_of(all_results, "milds-noise")["15%"]["MILES"] == "55.000"


def test_table_1_holds_what_the_run_counted(all_results):
    rows = rows_of(all_results, "milds-1")
    assert (rows["Musk1"]["Positive bags"], rows["Musk1"]["Instances per bag verdict"]) == (
        "47",
        "reproduced",
    )
    assert (rows["Fox"]["Positive bags"], rows["Fox"]["Positive bags verdict"]) == ("47", "below")


def test_times_are_ratios_without_a_verdict(all_results):
    row = rows_of(all_results, "kid-6")["Reuters text"]
    assert (row["mi-SVM ratio to VF"], row["mi-SVM ratio to VF published"]) == ("2.0000", "1.85")
    assert row["Ins-KI-SVM ratio to VF published"] == ">30.06"
    assert {text for column, text in row.items() if column.endswith("verdict")} == {"measured"}
    assert table_of(all_results, "kid-6").counted == []


def test_times_from_two_machines_say_so(tmp_path, make_kid):
    def machines(run):
        for cell in run["cells"]:
            cell |= {"versions": {}, "machines": [{"processor": "new" if cell["method"] == "vf" else "old"}]}

    folder = make_kid(tmp_path, "kid_reuters", ["vf", "misvm-instance"])
    assert "machines" not in compact(table_of(tmp_path, "kid-6"))
    edit_run(folder, machines)
    assert "different machines, so they are not comparable: new; old" in compact(table_of(tmp_path, "kid-6"))


def test_table_4_shows_both_forms_and_counts_each_published_cell_once(tmp_path, make_kid):
    make_kid(
        tmp_path, "kid_reuters", value=lambda *cell: {"f_alpha": 0.73, "f_alpha_printed": 0.5}.get(cell[3])
    )
    row = rows_of(tmp_path, "kid-4")["Reuters text"]
    assert (row["VF"], row["VF Equation 11"]) == ("0.7300", "0.5000")
    counted = {cell.method: cell.measure for cell in table_of(tmp_path, "kid-4").counted if cell.verdict}
    assert (counted["vf"], counted["vfr"]) == ("f_alpha", "f_alpha_printed")
    assert len(table_of(tmp_path, "kid-4").counted) == 10


def test_without_results_every_published_number_shows_and_none_fills_a_cell(tmp_path):
    tables = build_tables(load_experiments(protocols(), tmp_path), table_names(second_hand=True))
    assert {cell.status for table in tables for cell in table.cells} == {"missing"}
    shown = {id(cell.published) for table in tables for cell in table.cells}
    assert {id(number) for number in published_numbers().values()} <= shown


def test_a_partial_cell_and_its_average_have_no_verdict(tmp_path, make_kid):
    folder = make_kid(tmp_path, "kid_reuters", ["vf"])
    folds = pd.read_csv(folder / "folds.csv")
    folds.iloc[4:].to_csv(folder / "folds.csv", index=False)
    rows = rows_of(tmp_path, "kid-8")
    assert rows["alt.atheism"]["VF verdict"] == "partial, 6/10 folds"
    assert rows["Average"]["VF verdict"] == "partial, 196/200 folds"
    assert rows["sci.med"]["VF verdict"] == "below"


def test_fewer_folds_than_the_papers_are_partial(tmp_path, make_results):
    make_results(tmp_path / "milds_benchmarks", [("musk1", "")], ["milds"], repeats=2)
    text = in_detail(table_of(tmp_path, "milds-2"))
    assert "partial, 20/100 folds" in text
    assert "was run with 2 × 10 folds; the paper has 10 × 10" in text
    assert "3 inner folds where the paper has 10" in text


def test_a_cell_with_a_failed_fold_has_no_mean(tmp_path, make_kid):
    edit_run(make_kid(tmp_path, "kid_reuters", ["vf"]), lambda run: run["cells"][0].update(failed_folds=1))
    rows = rows_of(tmp_path, "kid-8")
    assert (rows["alt.atheism"]["VF"], rows["alt.atheism"]["VF verdict"]) == ("", "failed in 1 of 10 folds")
    assert rows["Average"]["VF"] == ""


def test_disjoint_scenes_are_shown_but_never_judged(tmp_path, make_results):
    make_results(tmp_path / "kid_scene", [("mit_scene_disjoint", "coast")], ["vf"])
    row = rows_of(tmp_path, "kid-7")["coast"]
    assert (row["VF verdict"], row["VF disjoint"], row["VF disjoint status"]) == (
        "missing",
        "0.5000",
        "measured",
    )


def test_the_order_of_rows_changes_no_byte(tmp_path, make_kid):
    folder = make_kid(tmp_path, "kid_reuters", value=lambda *cell: len("".join(cell)) / 97)
    before = as_csv(table_of(tmp_path, "kid-3"))
    header, *lines = (folder / "folds.csv").read_text().splitlines(keepends=True)
    (folder / "folds.csv").write_text("".join([header, *reversed(lines)]))
    assert as_csv(table_of(tmp_path, "kid-3")) == before


def test_footnotes_come_from_the_run_and_stay_text(tmp_path, make_results):
    folder = make_results(tmp_path / "milds_benchmarks", [("musk1", "")], ["mio"])
    remarks = {"origin": "stand-in", "departures": ["Two passes"], "note": r"Half <b>of</b> σ_1 & 5% \input"}
    edit_run(folder, lambda run: run["methods"][0].update(remarks))
    table = table_of(tmp_path, "milds-2")
    assert "It is a stand-in for a published method. Two passes. Half &lt;b&gt;" in in_detail(table)
    assert r"$\sigma$\_1 \& 5\% \textbackslash{}input" in in_detail(table, "latex")


def test_local_results_win_over_packaged_ones_experiment_by_experiment(
    tmp_path, all_results, make_kid, monkeypatch
):
    monkeypatch.setattr(sources, "packaged", lambda _: all_results)
    monkeypatch.chdir(tmp_path)
    make_kid(tmp_path / "results", "kid_scene", ["vf"])
    rows = rows_of(None, "kid-5")
    assert (rows["MIT scene"]["VF"], rows["Reuters text"]["VF"]) == ("0.5000", "0.8500")
    assert rows_of(tmp_path / "results", "kid-5")["Reuters text"]["VF verdict"] == "missing"
    assert rows_of(all_results / "kid_scene", "kid-5")["MIT scene"]["VF"] == "0.8500"


def test_quick_results_are_refused(tmp_path, make_kid):
    folder = make_kid(tmp_path, "kid_scene", ["vf"], quick=True)
    for root in (tmp_path, folder):
        with pytest.raises(MilrunError, match="--quick results"):
            table_of(root, "kid-2")


def test_a_method_with_other_settings_on_one_data_set_says_so(tmp_path, make_results):
    def split(run):
        entry = run["methods"][0] | {"departures": ["Both."]}
        run["methods"] = [
            entry | {"datasets": ["musk1"], "inner_folds": 10},
            entry | {"datasets": ["musk2"], "note": "Slow"},
        ]

    edit_run(make_results(tmp_path / "milds_benchmarks", [("musk1", ""), ("musk2", "")], ["milds"]), split)
    assert table_of(tmp_path, "milds-3").notes[-1] == (
        "MILDS: Both. On musk1: Exhaustive search of 3 points (3 C), 10 inner folds. "
        "On musk2: Slow. Exhaustive search of 3 points (3 C), 3 inner folds where the paper has 10."
    )


def test_a_cell_below_names_the_measurement_that_is_not(tmp_path, make_kid):
    def value(dataset, problem, method, measure):
        if (problem, method, measure) == ("sci.med", "vf", "best_of_grid_recall"):
            return 0.75
        return 0.65 if (problem, method) == ("sci.med", "vfr, other ties") else 0.1

    make_kid(tmp_path, "kid_reuters", ["vf", "vfr", "vfr, other ties"], value=value)
    row = rows_of(tmp_path, "kid-3")["sci.med"]
    assert [row[f"{column} cause"] for column in ("VF precision", "VF recall", "VFr precision")] == [
        "unexplained",
        "selection",
        "other ties",
    ]
    assert (row["VFr precision verdict"], row["VFr, other ties precision later reading verdict"]) == (
        "below",
        "not counted",
    )
    table = table_of(tmp_path, "kid-3")
    assert "| 0.10/0.73- | 0.10/0.74S | 0.10/0.54R |" in compact(table)
    assert "| sci.med | 0.65/0.54 | 0.65/0.38 |" in compact(table)
    assert "-0.64 below: selection" in in_detail(table)
    assert {cell.method for cell in table.counted if cell.verdict} == {"vf", "vfr"}


def test_table_4_is_also_worked_from_the_average_precision_and_recall(tmp_path, make_kid):
    make_kid(
        tmp_path, "kid_reuters", ["vf"], value=lambda *cell: {"precision": 0.9, "recall": 0.7}.get(cell[3])
    )
    row = rows_of(tmp_path, "kid-4")["Reuters text"]
    assert row["VF from averages"] == "0.7500"  # 0.63 / (0.7 * 0.9 + 0.3 * 0.7)
    assert (row["VF"], row["VF verdict"], row["VF cause"]) == ("0.5000", "below", "averaging")


def test_the_second_scene_block_keeps_the_classes_apart_and_is_never_counted(tmp_path, make_results):
    def value(dataset, problem, method, measure):
        if dataset == "mit_scene_recurring":
            return 0.98 if problem in ("coast", "insidecity", "opencountry") else 0.94

    problems = [
        (name, problem)
        for name in ("mit_scene", "mit_scene_recurring")
        for problem in published_problems("mit_scene")
    ]
    make_results(tmp_path / "kid_scene", problems, ["vf"], value=value)
    table = table_of(tmp_path, "kid-7")
    first, second = compact(table).split(
        "Found by searching for conditions that give the published figures, so not a reproduction"
    )
    assert "0.50/0.95 R" in first
    assert "| 3 classes that chose the bags | 0.98/0.96 |" in second
    assert "| 5 other classes | 0.94/0.94 |" in second
    assert table.tally()["reproduced"] == 0
    assert "reproduced" not in as_csv(table)
    assert rows_of(tmp_path, "kid-5")["MIT scene, 5 other classes"]["VF recurring"] == "0.9400"


def test_second_hand_figures_are_marked_and_never_judged(tmp_path, make_results):
    make_results(tmp_path / "modern_baselines", [("musk1", "")], ["mifv"], repeats=10, value=lambda *_: 0.909)
    table = table_of(tmp_path, "modern-baselines")
    assert "| 90.9/90.9 |" in compact(table)
    assert "The published figures are second-hand" in compact(table)
    assert table.counted == []
    assert "modern-baselines" not in table_names()


def test_the_shipped_tables_fit_a_terminal_and_keep_their_details_apart():
    tables = build_tables(load_experiments(protocols()), table_names())
    text = tables_text(tables, "markdown")
    assert len(text.split()) < 8000
    assert max(map(len, text.splitlines())) <= 160
    assert text.count("Marks:") == 1
    details = tables_text(tables, "markdown", details=True)
    assert max(map(len, details.splitlines())) <= 160
    for word in ("witness", "inner folds", "±"):
        assert (word in text, word in details) == (False, True)


def test_the_csv_files_keep_the_released_columns():
    released = json.loads((Path(__file__).with_name("released_columns.json")).read_text(encoding="utf-8"))
    for table in build_tables(load_experiments(protocols()), released):
        assert set(released[table.name]) <= set(next(csv.reader(io.StringIO(as_csv(table))))), table.name
