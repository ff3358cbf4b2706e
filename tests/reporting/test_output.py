"""No command replaces a file that milrun did not write, or one that has been edited since."""

import pytest
from click.testing import CliRunner

from milrun.cli.main import main


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture
def commands(tmp_path, make_results):
    results = make_results(
        tmp_path / "milds_corel", [("corel1000", ""), ("corel2000", "")], ["milds", "miles"], folds=3
    )
    out = tmp_path / "out"
    out.mkdir()
    return out, {
        "report": ["report", results, "--out", out / "thesis.tex"],
        "table": ["table", "milds-4", "--results", results, "--format", "latex", "--out", out],
        "compare": ["compare", results, "--out", out],
    }


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("report", "thesis.tex"),
        *(("table", f"milds-4.{suffix}") for suffix in ("csv", "md", "tex")),
        *(("compare", name) for name in ("comparison.csv", "comparison.tex", "critical-difference.pdf")),
    ],
)
def test_somebody_elses_file_stops_all_writing_until_forced(commands, command, name):
    out, arguments = commands[0], commands[1][command]
    (out / name).write_text("name,score\nmine,1\n")
    refused = run(*arguments)
    assert (refused.exit_code, f"{name} exists, and milrun did not write it" in refused.output) == (2, True)
    assert [(path.name, path.read_text()) for path in out.iterdir()] == [(name, "name,score\nmine,1\n")]
    assert run(*arguments, "--force").exit_code == 0
    assert b"mine,1" not in (out / name).read_bytes()
    assert run(*arguments).exit_code == 0


@pytest.mark.parametrize("edit", [lambda text: text.replace("Bag", "Our"), lambda text: text + "My notes\n"])
def test_an_edited_table_is_kept(commands, edit):
    out, arguments = commands[0], commands[1]["compare"]
    assert run(*arguments).exit_code == 0
    edited = edit((out / "comparison.tex").read_text())
    (out / "comparison.tex").write_text(edited)
    assert run(*arguments).exit_code == 2
    assert (out / "comparison.tex").read_text() == edited


@pytest.mark.parametrize(("command", "name"), [("compare", "comparison.csv"), ("table", "milds-4.csv")])
def test_an_edited_csv_file_is_kept(commands, command, name):
    out, arguments = commands[0], commands[1][command]
    assert run(*arguments).exit_code == 0
    edited = (out / name).read_text() + "mine,0.9\n"
    (out / name).write_text(edited)
    assert run(*arguments).exit_code == 2
    assert (out / name).read_text() == edited


def test_a_report_leaves_the_folder_when_its_rows_change(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, experiment = tmp_path / "results/small/report.html", ["experiment", "small.yaml", "--jobs", 1]
    (tmp_path / "small.yaml").write_text("{datasets: [gaussians], methods: [norm], protocol: {folds: 2}}")
    assert [run(*each).exit_code for each in (experiment, ["report", page.parent], experiment)] == [0] * 3
    assert page.exists()
    assert run(*experiment, "--force").exit_code == 0
    assert not page.exists()
