import pytest
from click.testing import CliRunner

from milrun.cli.main import main
from milrun.experiment.results.folder import read_results
from milrun.experiment.running import runner
from milrun.papers import kid, milds
from milrun.papers.core.ending import paper_ending, papers_own_rows


def lines(paper, folder):
    return [" ".join(line.split()) for line in paper_ending(paper, read_results(folder))]


def test_the_papers_own_rows_are_those_with_a_published_score():
    methods = ("misvm-instance", "kisvm-instance", "kisvm-bag", "vf", "vfr", "migraph")
    assert papers_own_rows(kid.PAPER, "kid_scene") == {("mit_scene", method) for method in methods}


def test_a_run_ends_with_the_papers_names_and_numbers(all_results):
    scenes = lines(kid.PAPER, all_results / "kid_scene")
    assert scenes[1] == "method precision recall F AUC-PR accuracy"
    assert "VF 0.10/0.85 - 0.85/0.82 + 0.85/0.84 = 0.85/0.87 - 0.85/0.95 -" in scenes
    assert scenes[-1].endswith(
        f"milrun table kid-2 kid-4 kid-5 kid-6 kid-7 --results {all_results}/kid_scene"
    )
    assert "MILDS 85.0/83.0 + 85.0/69.4 +" in lines(milds.PAPER, all_results / "milds_corel")


def test_a_part_of_the_problems_is_shown_problem_by_problem(tmp_path, make_results):
    folder = make_results(tmp_path / "kid_scene", [("mit_scene", "coast")], ["vf"])
    assert "VF, coast 0.50/0.88 - 0.50/0.82 - 0.50/0.98 -" in lines(kid.PAPER, folder)


@pytest.mark.filterwarnings("error::milrun.errors.MilrunWarning")
def test_the_papers_rows_are_written_before_any_other_is_begun(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "milds_benchmarks.yaml").write_text(
        "{datasets: [musk1], methods: [norm, {name: milds, grid: {}}], protocol: {folds: 2}}"
    )
    add, written = runner.Ledger.add, []

    def noting(ledger, cell, *rest):
        if cell.label == "norm":
            written.append(read_results(ledger.folder).folds["method"].tolist())
        add(ledger, cell, *rest)

    monkeypatch.setattr(runner.Ledger, "add", noting)
    done = CliRunner().invoke(main, ["experiment", "milds_benchmarks.yaml", "--jobs", "1"])
    assert (done.exit_code, written) == (0, [["milds"] * 2] * 2)
    assert "The paper's own rows come first: 2 folds" in done.stderr
    assert "The paper's own rows are finished" in done.stderr
    assert done.stdout.endswith("For the whole tables: milrun table milds-1 milds-2 milds-3\n")
