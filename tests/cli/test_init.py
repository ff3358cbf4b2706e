import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from milrun import load_dataset
from milrun.cli.main import main
from milrun.experiment.config.loading import load_config


def milrun(arguments, status=0):
    result = CliRunner().invoke(main, shlex.split(arguments), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def toy_table(bags_per_class=8):
    data = load_dataset("gaussians", bags_per_class=bags_per_class)
    sizes = [len(bag) for bag in data.bags]
    table = pd.DataFrame(np.concatenate(data.bags), columns=["width", "height"])
    return table.assign(bag=np.repeat(data.bag_ids, sizes), label=np.repeat(data.y, sizes))


@pytest.mark.parametrize(
    ("bags_per_class", "columns", "folds"),
    [
        (8, {}, 5),
        (3, {}, 3),
        (2, {}, 2),
        (8, {"patient": lambda table: table.bag % 4}, 4),
        (8, {"fold": lambda table: table.bag % 2}, 2),
        (8, {"split": lambda table: np.where(table.bag % 4, "train", "test")}, 1),
    ],
    ids=["plain", "few bags", "too few to tune", "groups", "given folds", "given split"],
)
def test_the_config_runs_as_written(bags_per_class, columns, folds):
    toy_table(bags_per_class).assign(**columns).to_csv("toy.csv", index=False)
    assert "milrun experiment toy.yaml" in milrun("init toy.csv").stdout
    methods = [method.name for method in load_config("toy.yaml").methods]
    assert methods[:2] == ["auto", "pooled-trees"]
    milrun("experiment toy.yaml --jobs 1")
    assert pd.read_csv("results/toy/folds.csv").method.value_counts().to_dict() == dict.fromkeys(
        methods, folds
    )


def test_paths_and_options_carry_over_to_a_config_elsewhere(tmp_path):
    table = toy_table().rename(columns={"bag": "no", "height": "a: #b"})
    table.drop(columns="label").to_csv("my data #1.csv", index=False)
    table[["no", "label"]].drop_duplicates().to_csv("1e3", index=False)
    milrun(
        "init 'my data #1.csv' --bag-column no --labels-file 1e3 --ignore-columns 'a: #b' --out deep/a.yaml"
    )
    config = load_config("deep/a.yaml")
    (entry,) = config.datasets
    assert config.locate(entry.path).samefile(tmp_path / "my data #1.csv")
    assert entry.options == {"bag_column": "no", "labels_file": "../1e3", "ignore_columns": ["a: #b"]}
    milrun("experiment deep/a.yaml --dry-run")


def test_a_data_set_of_the_catalogue():
    milrun("init digits --problem 3 --option seed=2")
    (entry,) = load_config("digits.yaml").datasets
    assert (entry.name, entry.problems, entry.options) == ("digits", ["3"], {"seed": 2})


def test_an_existing_config_is_kept(tmp_path):
    (config := tmp_path / "gaussians.yaml").write_text("mine")
    assert "--force" in milrun("init gaussians", 2).stderr
    printed = milrun("init gaussians --out -").stdout
    assert config.read_text() == "mine"
    milrun("init gaussians --force")
    assert config.read_text() == printed


def test_data_that_cannot_be_compared_writes_nothing(tmp_path):
    assert "has one bag" in milrun("init gaussians --option bags_per_class=1", 2).stderr
    assert list(tmp_path.iterdir()) == []
