"""Runs docs/survival.md and docs/cells.md as they stand."""

import re
import shlex
import shutil
import zipfile
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.conftest import ROOT, needs


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


def run_page(page, milrun_command):
    printed = []
    for line in blocks(page, "sh").replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line)
        assert program == "milrun"
        result = milrun_command(*arguments)
        assert result.returncode == 0, f"{line}\n{result.stderr}"
        printed.append(result.stdout)
    return printed


def test_three_commands_lead_from_real_slides_and_the_workbook_to_a_c_index(milrun_command, mirror, tmp_path):
    needs(find_spec("torch"), "needs the extra torch")
    shutil.copy(mirror / "real/tcga/TCGA-CDR-SupplementalTableS1.xlsx", tmp_path / "clinical.xlsx")
    (tmp_path / "features").mkdir()
    with zipfile.ZipFile(mirror / "real/tcga/kidney_features.zip") as archive:
        for member in sorted(archive.namelist())[::6]:
            (tmp_path / "features" / member.rpartition("/")[2]).write_bytes(archive.read(member))

    printed = run_page("survival.md", milrun_command)

    assert len(printed) == 3 and "C-index" in printed[1]
    means = pd.read_csv(tmp_path / "results/features/folds.csv").groupby("method").c_index.mean()
    assert means["auto"] > 0.65 and means["covariates-only"] > 0.65
    assert "Survival by predicted risk" in (tmp_path / "results/features/report.html").read_text("utf-8")


@pytest.fixture
def cell_files(tmp_path):
    """In a sick sample, a tenth of the cells are of a type with much CD3."""
    needs(find_spec("anndata") and find_spec("flowio"), "needs the extra cells")
    import anndata
    import flowio

    rng, markers = np.random.default_rng(0), ["CD3", "CD4", "CD8", "CD19"]
    for name in ("new", "cells"):
        sample = np.arange(20).repeat(50)
        is_key = (sample % 2 == 1) & (np.arange(len(sample)) % 10 == 0)
        X = rng.normal(size=(len(sample), 4)) + 5 * np.outer(is_key, [1, 0, 0, 0])
        obs = {
            "sample": [f"{name}{number}" for number in sample],
            "disease": np.where(sample % 2, "sick", "healthy"),
            "age": rng.integers(30, 70, 20)[sample],
            "cell_type": np.where(is_key, "blast", "usual"),
        }
        obs = pd.DataFrame(obs).rename(index="cell{}".format)
        anndata.AnnData(X, obs, pd.DataFrame(index=markers)).write_h5ad(tmp_path / f"{name}.h5ad")
    (tmp_path / "fcs").mkdir()
    for number in range(20):
        with (tmp_path / "fcs" / f"cells{number}.fcs").open("wb") as file:
            flowio.create_fcs(file, (150 * np.sinh(X[sample == number])).ravel().tolist(), markers)
    table = obs.drop_duplicates("sample")[["sample", "disease"]].rename(columns={"disease": "group"})
    table.to_csv(tmp_path / "samples.csv", index=False)


def test_the_page_on_cells_finds_the_planted_type(milrun_command, cell_files, tmp_path, monkeypatch):
    _, explained, of_fcs = run_page("cells.md", milrun_command)
    assert "CD3" in explained and "blast" in explained
    assert "arcsinh(x / 150)" in of_fcs and "ROC-AUC 1.00" in of_fcs

    monkeypatch.chdir(tmp_path)
    names = {}
    exec(blocks("cells.md", "python"), names)
    obs = names["cells"].obs
    assert roc_auc_score(obs.cell_type == "blast", obs.score) > 0.99
