"""Runs the commands and the Python of docs/your-data.md, as they stand there."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd

PAGE = Path(__file__).resolve().parents[2] / "docs" / "your-data.md"


def blocks(language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def test_the_walk_through_leads_to_key_instances(milrun_command, tmp_path, monkeypatch):
    for line in "".join(blocks("sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert program == "milrun"
        result = milrun_command(*arguments)
        assert result.returncode == 0, f"{line}\n{result.stderr}"
    assert {"auto", "pooled-trees"} < set(pd.read_csv(tmp_path / "results" / "train" / "folds.csv").method)
    instances = pd.read_csv(tmp_path / "predictions" / "instances.csv")
    assert instances.true_is_key[instances.is_key == 1].mean() > 5 * instances.true_is_key.mean()
    for name in ("bags", "instances"):
        for column in pd.read_csv(tmp_path / "predictions" / f"{name}.csv"):
            assert f"`{column}`" in PAGE.read_text(encoding="utf-8")

    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(blocks("python")), names)
    assert np.allclose(names["found"].instances.score, instances.score, atol=1e-3)
