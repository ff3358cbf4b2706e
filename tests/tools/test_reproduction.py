import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from tools import figures, reproduction

README = "Before\n<!-- headline -->\nold\n<!-- /headline -->\nAfter\n"


@pytest.fixture(scope="module")
def generated(tmp_path_factory, all_results):
    root = tmp_path_factory.mktemp("repository")
    shutil.copytree(all_results, root / "results")
    (root / "README.md").write_text(README)
    assert generate(root).exit_code == 0
    return root


@pytest.fixture
def repository(generated, tmp_path):
    return shutil.copytree(generated, tmp_path / "copy")


def generate(root, *options):
    return CliRunner().invoke(reproduction.main, ["--root", str(root), *options])


def test_generated_files_pass_the_check_and_keep_the_rest_of_the_readme(repository):
    assert generate(repository, "--check").exit_code == 0
    readme = (repository / "README.md").read_text()
    assert readme.startswith("Before\n<!-- headline -->\n| Method")
    assert readme.endswith("|\n<!-- /headline -->\nAfter\n")
    assert "COREL 1000-Image, accuracy (%) | 85.0 | 83.0 | " in " ".join(readme.split())
    assert len(list((repository / "results" / "tables").iterdir())) == 26


@pytest.mark.parametrize(
    "edits",
    [
        [
            ("results/tables/kid-5.csv", "0.8500", "0.8700"),
            ("results/kid_scene/summary.md", "0.850", "0.870"),
            ("docs/reproduction.md", "not held", "held"),
            ("README.md", "85.0", "90.9"),
        ],
        [("results/kid_reuters/folds.csv", "0.87", "0.97")],
    ],
)
def test_the_check_notices_each_edit_and_writes_nothing(repository, edits):
    edited = {path: (repository / path).read_text().replace(old, new) for path, old, new in edits}
    for path, text in edited.items():
        (repository / path).write_text(text)
    checked = generate(repository, "--check")
    assert checked.exit_code == 1
    assert all(path.replace("folds", "summary") in checked.output for path in edited)
    assert all((repository / path).read_text() == text for path, text in edited.items())


def test_the_page_copes_without_results(tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "README.md").write_text(README)
    assert generate(tmp_path).exit_code == 0
    assert (tmp_path / "docs" / "reproduction.md").read_text().count("| undecided ") == 12


def test_one_command_draws_figures_and_names_those_without_results(all_results, tmp_path):
    names = ["milds-figure-1", "milds-figure-5", "measured-against-published"]
    assert (
        CliRunner()
        .invoke(figures.main, [*names, "--results", str(all_results), "--out", str(tmp_path)])
        .exit_code
        == 0
    )
    assert all(np.asarray(Image.open(tmp_path / f"{name}.png").convert("L")).std() > 5 for name in names)
    without = CliRunner().invoke(figures.main, [names[1], "--results", str(tmp_path), "--out", str(tmp_path)])
    assert without.exit_code == 1
    assert "milds-figure-5: There are no complete results" in without.output
