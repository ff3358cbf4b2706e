"""`milrun compare` on made-up results, against SciPy and cases worked by hand."""

import csv
import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from milrun.errors import MilrunError
from milrun.papers.core.catalogue import protocols, table_names
from milrun.papers.core.sources import load_experiments
from milrun.papers.core.writing import build_tables, tables_text
from milrun.reporting.comparison.sweeps import sweep_figures
from milrun.reporting.comparison.table import compare_folders
from milrun.reporting.comparison.writing import comparison_text, write_comparison
from milrun.reporting.formats import LATEX_PACKAGES
from milrun.reporting.page.report import report_html
from tests.conftest import needs
from tests.reporting.made_up import edit_run

PROBLEMS = [(name, "") for name in "abcdefg"]
MEANS = {"weak": 0.6, "good": 0.7, "best": 0.8}


def rows_of(*folders, **options):
    text = comparison_text(compare_folders(folders, **options), "csv")
    return {row["Method"]: row for row in csv.DictReader(io.StringIO(text))}


def markdown(*folders, **options):
    return " ".join(comparison_text(compare_folders(folders, **options), "markdown").split())


def pdflatex(path):
    needs(shutil.which("pdflatex"), "needs pdflatex")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", path.name]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull" not in done.stdout
    assert "Float too large" not in done.stdout


@pytest.fixture
def three(tmp_path, make_results):
    return make_results(tmp_path / "three", PROBLEMS, list(MEANS), value=lambda *cell: MEANS[cell[2]])


def test_the_best_is_bold_and_first_whichever_way_the_measure_points(three):
    assert "| **0.800 ± 0.021** | **1.00** |" in markdown(three)
    lower = markdown(three, metric="hamming_loss")
    assert "| **0.600 ± 0.021** | **1.00** |" in lower
    assert "Lower is better" in lower
    assert "| **0.600 ± 0.021 ↑** |" in markdown(three, metric="hamming_loss", control="best")
    assert "| 0.600 ± 0.021 ↓ |" in markdown(three, control="best")


def test_the_statistics_agree_with_scipy(tmp_path, make_results):
    folder = make_results(tmp_path / "noisy", PROBLEMS, list(MEANS), repeats=3)
    scores = np.random.default_rng(0).normal([[0.70], [0.72], [0.75]], 0.04, size=(7, 3, 30)).round(5)
    pd.read_csv(folder / "folds.csv").assign(accuracy=scores.ravel()).to_csv(
        folder / "folds.csv", index=False
    )
    rows, means = rows_of(folder, control="weak"), scores.mean(axis=2)

    def column(name, methods=("good", "best")):
        return [float(rows[method][name]) for method in methods]

    def holm_of_two(first, second):
        least = min(1, 2 * min(first, second))
        return pytest.approx(
            [least if p == min(first, second) else max(p, least) for p in (first, second)], rel=1e-4
        )

    assert column("Mean rank", MEANS) == pytest.approx(stats.rankdata(-means, axis=1).mean(axis=0), rel=1e-5)
    assert column("p") == holm_of_two(
        *(stats.wilcoxon(means[:, rival], means[:, 0]).pvalue for rival in (1, 2))
    )
    widening = np.sqrt(1 + 30 / 9)
    t_values = [stats.ttest_rel(scores[0, rival], scores[0, 0]).statistic / widening for rival in (1, 2)]
    assert column("a p") == holm_of_two(*(2 * stats.t.sf(abs(t), 29) for t in t_values))
    interval = stats.t.interval(0.95, 29, means[0, 2], stats.sem(scores[0, 2]) * widening)
    assert column("a ci low")[1:] + column("a ci high")[1:] == pytest.approx(interval, rel=1e-5)


def test_missing_partial_and_failed_cells_say_so_and_are_not_ranked(three, tmp_path, make_results):
    mine = make_results(tmp_path / "mine", PROBLEMS[:3], ["mine"], value=lambda *_: 0.9)
    pd.read_csv(mine / "folds.csv").iloc[:-4].to_csv(mine / "folds.csv", index=False)
    edit_run(mine, lambda run: run["cells"][1].update(failed_folds=1))
    with pytest.warns(UserWarning):
        text, rows = markdown(three, mine), rows_of(three, mine, control="mine")
    assert "| mine | **0.900 ± 0.021** | failed in 1 of 10 folds |" in text
    assert "| 0.900 ± 0.022 (partial, 6/10 folds) | missing |" in text
    assert "| missing | unranked |" in text
    assert [rows[method]["Mean rank"] for method in ("mine", "best")] == ["1", "2"]
    assert (rows["mine"]["d"], rows["mine"]["d status"]) == ("", "missing")


def test_folds_of_other_splits_are_never_paired(three, tmp_path, make_results):
    other = make_results(tmp_path / "other", PROBLEMS, ["mine"], value=lambda *_: 0.9)
    assert rows_of(three, other, control="best")["mine"]["a p"] != ""
    edit_run(other, lambda run: run["config"]["protocol"].update(seed=1))
    assert rows_of(three, other, control="best")["mine"]["a p"] == ""
    assert "not all scored on the same splits (protocol.seed differs: 1 against 0)" in markdown(three, other)


def test_one_name_for_two_things_is_split_and_two_copies_of_one_are_merged(three, tmp_path, make_results):
    copy = shutil.copytree(three, tmp_path / "copy")
    assert list(rows_of(three, copy, three)) == list(MEANS)
    rerun = make_results(tmp_path / "rerun", PROBLEMS[:1], ["best"])
    assert list(rows_of(three, rerun)) == ["weak", "good", "best (three)", "best (rerun)"]
    with pytest.raises(MilrunError, match="no single method"):
        rows_of(three, rerun, control="best")
    edit_run(rerun, lambda run: run["datasets"][0].update(name=None, digest="other bags"))
    assert {"a (three)", "a (rerun)"} <= set(rows_of(three, rerun)["best"])


@pytest.mark.parametrize(
    ("folds", "note"), [(2, "No method shares enough complete folds"), (5, "folds are too few")]
)
def test_few_folds_give_no_mark(tmp_path, make_results, folds, note):
    folder = make_results(
        tmp_path / "few", PROBLEMS[:1], list(MEANS), folds=folds, value=lambda *cell: MEANS[cell[2]]
    )
    text = markdown(folder, control="weak")
    assert note in text
    assert "↑**" not in text


def test_a_data_set_named_like_a_heading_keeps_its_own_columns(tmp_path, make_results):
    names = ["p", "Mean rank", "Method", "a", "a sd"]
    folder = make_results(
        tmp_path / "clash", [(name, "") for name in names], list(MEANS), value=lambda *cell: MEANS[cell[2]]
    )
    row = rows_of(folder, control="weak")["best"]
    assert [name for name, text in row.items() if text == "0.8"] == [
        name if name == "a" else f"{name} (data set)" for name in names
    ]
    assert (row["Mean rank"], row["p"], row["a sd"]) == ("1", "0.125", "0.0210819")


def test_an_interval_ends_where_the_measure_does(tmp_path, make_results):
    folder = make_results(tmp_path / "high", PROBLEMS[:1], ["a"], folds=4, value=lambda *_: 0.9, spread=0.1)
    edit_run(folder, lambda run: run["methods"][0].update(sweep_of="net", sweep={"depth": 1}))
    low = 0.9 - stats.t.isf(0.025, 3) * np.sqrt(0.04 / 3 * (1 / 4 + 1 / 3))
    row = rows_of(folder)["a"]
    assert [float(row["a ci low"]), float(row["a ci high"])] == pytest.approx([low, 1])
    ((_, figure),) = sweep_figures(compare_folders([folder]))
    (bar,) = figure.axes[0].containers[0].lines[2][0].get_segments()
    assert bar[:, 1] == pytest.approx([low, 1])


def test_a_pooled_measure_takes_no_interval_or_test_from_its_folds(tmp_path, make_results):
    folders = [make_results(tmp_path / name, PROBLEMS[:1], ["a", "b"]) for name in ("one", "two")]
    for folder, pooled in zip(folders, (0.9, 0.8), strict=True):
        edit_run(folder, lambda run: run["cells"][0].update(pooled={"precision": pooled}))  # noqa: B023
    rows = rows_of(*folders, metric="precision", control="b")
    assert [
        [rows[f"a ({folder.name})"][name] for name in ("a", "a ci low", "a p")] for folder in folders
    ] == [
        ["0.9", "", ""],
        ["0.8", "", ""],
    ]


def test_f_is_not_compared_across_values_of_alpha(three, tmp_path, make_results):
    other = make_results(tmp_path / "other", PROBLEMS, ["mine"])
    edit_run(other, lambda run: run["config"].update(alpha=0.5))
    assert "mine" in rows_of(three, other)
    with pytest.raises(MilrunError, match=r"F\(α=0.7\) in three and F\(α=0.5\) in other cannot be compared"):
        rows_of(three, other, metric="f_alpha")


def test_means_over_different_numbers_of_folds_are_pointed_out(three, tmp_path, make_results):
    assert "numbers of folds" not in markdown(three)
    longer = make_results(tmp_path / "longer", PROBLEMS[:2], ["mine"], repeats=3)
    assert "On a, b, the means are over different numbers of folds, from 10 to 30." in markdown(three, longer)


def test_shipped_results_go_by_their_name_and_not_their_path(tmp_path, make_results, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mine = make_results(tmp_path / "mine", [("musk1", "")], ["auto"])
    assert "auto (milds_benchmarks)" in rows_of(mine, Path("milds_benchmarks"))


def test_a_wide_table_is_stacked_for_print_and_loses_no_cell(three, tmp_path, make_results):
    names = [f"problem-{number}" for number in range(20)]
    folder = make_results(
        tmp_path / "wide",
        [(name, "") for name in names],
        list(MEANS),
        value=lambda *cell: MEANS[cell[2]] + names.index(cell[0]) / 1000,
    )
    text = comparison_text(compare_folders([folder]), "latex")
    lines = [line.removesuffix(r" \\").split(" & ") for line in text.splitlines() if " & " in line]
    assert {len(line) for line in lines} == {7}
    headings, weak = ([cell for line in lines[at::4] for cell in line[1:] if cell] for at in (0, 1))
    assert headings == [*names, "Mean rank"]
    assert [cell[:5] for cell in weak] == [*(f"0.{600 + number}" for number in range(20)), "3.00"]
    assert comparison_text(compare_folders([three]), "latex").count("Method &") == 1
    document = rf"\documentclass{{article}}{LATEX_PACKAGES}\begin{{document}}{text}\end{{document}}"
    (tmp_path / "wide.tex").write_text(document)
    pdflatex(tmp_path / "wide.tex")


def test_a_measure_that_the_results_lack_is_refused(three):
    with pytest.raises(MilrunError, match=r"no coverage\. They have precision"):
        compare_folders([three], "coverage")


def test_a_sweeps_curve_runs_through_its_means_in_order(tmp_path, make_results):
    means = {"net (depth=100)": 0.7, "net (depth=1)": 0.6, "net (depth=10)": 0.9, "rival": 0.65}
    folder = make_results(tmp_path / "swept", PROBLEMS[:1], list(means), value=lambda *cell: means[cell[2]])

    def mark(run):
        for entry, depth in zip(run["methods"], (100, 1, 10), strict=False):
            entry |= {"sweep_of": "net", "sweep": {"depth": depth}}

    edit_run(folder, mark)
    ((name, figure),) = sweep_figures(compare_folders([folder], control="rival"))
    axis = figure.axes[0]
    curve = axis.containers[0].lines[0]
    assert (name, axis.get_xscale(), list(curve.get_xdata())) == ("net-depth", "log", [1, 10, 100])
    assert list(curve.get_ydata()) == pytest.approx([0.6, 0.9, 0.7])
    assert axis.lines[-1].get_ydata()[0] == pytest.approx(0.65)


def test_any_name_stays_text_and_the_latex_compiles(tmp_path, make_results, odd_label):
    names = [odd_label, "*50% a_b^2 #1 ~x~ \\input{x}", "[σ-Net Δ λ] naïve ő ą ß – `x'", "=1+1", "🙂 Привет"]
    folder = make_results(tmp_path / "odd", [(name, "") for name in names], names)
    written = write_comparison(compare_folders([folder], control="=1+1"), tmp_path / "out")
    assert {path.suffix for path in written} == {".md", ".csv", ".tex", ".pdf", ".svg"}
    assert "<script>" not in (tmp_path / "out" / "comparison.md").read_text()
    assert "\n'=1+1," in (tmp_path / "out" / "comparison.csv").read_text()
    assert (
        r"{[}$\sigma$-Net $\Delta$ $\lambda${]} na\"{i}ve"
        in (tmp_path / "out" / "comparison.tex").read_text()
    )
    pdflatex(tmp_path / "out" / "preview.tex")


@pytest.mark.parametrize("details", [False, True])
def test_the_papers_tables_compile(tmp_path, details):
    text = tables_text(build_tables(load_experiments(protocols()), table_names()), "latex", details)
    assert "(U+" not in text
    document = rf"\documentclass{{article}}{LATEX_PACKAGES}\begin{{document}}\sloppy{text}\end{{document}}"
    (tmp_path / "tables.tex").write_text(document)
    pdflatex(tmp_path / "tables.tex")


@pytest.mark.parametrize("grouped", [False, True])
def test_accuracy_with_groups_left_out_is_over_all_bags_as_in_the_summary(tmp_path, make_results, grouped):
    folder = make_results(tmp_path / "patients", PROBLEMS[:1], ["a", "b"])

    def leave_out(run):
        run["datasets"][0].update(protocol="leave-one-out", grouped=grouped)
        for cell in run["cells"]:
            cell["pooled"] = {"accuracy": 0.75 if grouped else 0.5}

    edit_run(folder, leave_out)
    row = rows_of(folder, control="b")["a"]
    assert (row["a"], row["a p"]) == (("0.75", "") if grouped else ("0.5", "1"))
    assert ("once over all test bags" in markdown(folder)) == grouped
    assert ("once over all test bags, not by fold" in report_html([folder])) == grouped


@pytest.mark.parametrize("as_baseline", [False, True])
def test_two_experiments_with_one_sweep_get_a_curve_each(tmp_path, make_results, as_baseline):
    def swept(name, means):
        folder = make_results(tmp_path / name, PROBLEMS[:1], list(means), value=lambda *cell: means[cell[2]])

        def mark(run):
            for entry, cell in zip(run["methods"], run["cells"], strict=True):
                entry |= {"sweep_of": "net", "sweep": {"depth": int(entry["label"][0])}}
                cell["baseline"] = "old" if "old" in entry["label"] else None

        edit_run(folder, mark)
        return folder

    if as_baseline:
        folders = [swept("new", {"1": 0.6, "2": 0.7, "1 (old)": 0.6, "2 (old)": 0.9})]
    else:
        folders = [swept("new", {"1": 0.6, "2": 0.7}), swept("old", {"1": 0.6, "2": 0.9})]
    ((_, figure),) = sweep_figures(compare_folders(folders))
    curves = [list(each.lines[0].get_ydata()) for each in figure.axes[0].containers]
    assert curves == [pytest.approx([0.6, 0.7]), pytest.approx([0.6, 0.9])]


@pytest.mark.parametrize("lost", [{"cells": []}, {"datasets": []}])
def test_rows_that_run_json_does_not_list_are_not_left_out_in_silence(three, lost):
    edit_run(three, lambda run: run.update(lost))
    with pytest.raises(MilrunError, match=r"run\.json does not list weak on a"):
        compare_folders([three])


def test_methods_and_data_sets_are_chosen_in_the_order_given_and_ranked_among_themselves(three):
    table = compare_folders([three], control="weak", methods=["good"], datasets=["c", "a"])
    assert (table.rows, table.columns) == (["good", "weak"], ["c", "a"])
    assert table.mean_ranks == {"good": 1, "weak": 2}
    with pytest.raises(MilrunError, match=r"no method 'goood'\. Did you mean 'good'"):
        compare_folders([three], methods=["goood"])
    with pytest.raises(MilrunError, match="no data set or problem 'z'"):
        compare_folders([three], datasets=["z"])


def test_percentages_are_the_same_figures(three):
    text = markdown(three, percent=True)
    assert text.startswith("Bag accuracy (%)") and "| **80.0 ± 2.1** | **1.00** |" in text
    shares, percentages = (rows_of(three, percent=each)["best"] for each in (False, True))
    for column in ("a", "a sd", "a ci low"):
        assert float(percentages[column]) == pytest.approx(100 * float(shares[column]))
    with pytest.raises(MilrunError, match="runtime is not a share"):
        compare_folders([three], "runtime", percent=True)


def test_the_oracle_is_named_as_such_and_never_wins(tmp_path, make_results):
    means = MEANS | {"oracle-svm": 0.9}
    folder = make_results(tmp_path / "oracle", PROBLEMS, list(means), value=lambda *cell: means[cell[2]])
    text, page = markdown(folder), report_html([folder])
    assert "| 0.900 ± 0.021 | unranked |" in text and "| **0.800 ± 0.021** | **1.00** |" in text
    assert "trained on the true instance labels" in text
    assert "oracle-svm (sees true labels)" in page and 'class="best">0.900' not in page


def test_a_folder_never_keeps_the_figures_of_an_earlier_table(three, tmp_path):
    out = tmp_path / "out"
    write_comparison(compare_folders([three]), out)
    (out / "sweep-mine.pdf").write_text("Drawn by hand")
    with pytest.warns(UserWarning, match="no critical-difference diagram"):
        written = write_comparison(compare_folders([three], datasets=["a"]), out)
    assert set(out.iterdir()) == {*written, out / "sweep-mine.pdf"}
