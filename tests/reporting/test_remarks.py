import shutil

import pandas as pd

from milrun.experiment.results.folder import read_results
from milrun.reporting import remarks


def test_shipped_folds_are_told_from_the_users_own(real_results, tmp_path, monkeypatch):
    def cautions(folder):
        return remarks.shipped_cautions([read_results(folder)])

    shipped = shutil.copytree(real_results, tmp_path / "shipped", ignore=shutil.ignore_patterns("records"))
    monkeypatch.setattr(remarks, "shipped_folders", lambda: {"study": shipped})
    assert cautions(shipped) == [
        "From the results that ship with milrun, and not from a run of yours: study."
    ]
    assert cautions(real_results) == []

    partly_rerun = shutil.copytree(shipped, tmp_path / "mine")
    folds = pd.read_csv(shipped / "folds.csv", dtype=str)
    folds.loc[:2, "fit_seconds"] = "99"
    folds.to_csv(partly_rerun / "folds.csv", index=False)
    assert cautions(partly_rerun)[0].endswith("yours: 9 of the 12 folds in study.")


def test_a_message_loses_the_folders_of_absolute_paths_alone():
    message = "Cannot read /home/ann/my data/a.csv: 3/4 of https://x.org/a/b and data/b.csv, 1 / 2."
    assert remarks.without_paths(message) == message.replace("/home/ann/my data", "…")
