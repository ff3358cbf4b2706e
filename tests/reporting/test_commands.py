"""`milrun table`, `report` and `compare`, as a user runs them."""

import shutil

import pytest
from click.testing import CliRunner

from milrun.cli.main import main


def test_table_prints_and_writes_every_table_without_any_data(milrun_command, all_results, tmp_path):
    empty = {"MILRUN_DATA": "", "MILRUN_CACHE": str(tmp_path / "cache")}
    done = milrun_command("table", "--results", all_results, "--out", "tables", env=empty)
    assert done.returncode == 0
    assert done.stdout.count("\n## ") == 11
    assert len(list((tmp_path / "tables").iterdir())) == 24
    assert (tmp_path / "tables" / "kid-7.md").read_text().partition("\n- ")[0] in done.stdout
    assert "ship with milrun" not in done.stdout
    assert "Cells of milds-2, milds-4 are missing or partial" in done.stderr
    assert not (tmp_path / "cache").exists()


def test_table_writes_latex_on_request(all_results, tmp_path):
    options = ["--results", str(all_results), "--format", "latex", "--out", str(tmp_path)]
    done = CliRunner().invoke(main, ["table", "kid-4", *options])
    assert (tmp_path / "kid-4.tex").read_text().startswith(done.stdout)
    assert (r"\begin{tabular}" in done.stdout, done.stderr) == (True, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["table", "kid2"], "Did you mean 'kid-2'?"),
        (["table", "--results", "nowhere"], "There is no results folder nowhere"),
        (["report", "nowhere"], "nowhere holds no results"),
        (["compare", "nowhere"], "nowhere holds no results"),
        (["compare", "nowhere", "--metric", "acuracy"], "Did you mean 'accuracy'?"),
    ],
)
def test_a_mistake_gets_one_message(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(main, arguments)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_report_finds_the_results_folder_and_prints_the_pages_path(milrun_command, real_results, tmp_path):
    shutil.copytree(real_results, tmp_path / "results" / "study")
    done = milrun_command("report")
    assert (done.returncode, done.stdout, done.stderr) == (0, "results/report.html\n", "")
    assert "<h2>study</h2>" in (tmp_path / "results" / "report.html").read_text()
