"""`milrun explain` on each kind of file, and its folder."""

import json
import warnings
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import milrun
from milrun.data.disk_bags import DiskBag
from tests.explanation.planted import PLANTED, named, two_classes

ROOT = Path(__file__).resolve().parents[2]
OWN = """
import numpy as np

class Highest:
    def fit(self, bags, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, bags):
        return self.classes_[[int(bag[:, 2].max() > 3.2) for bag in bags]]

class HighestInstance(Highest):
    def instance_scores(self, bags):
        return [bag[:, 2] for bag in bags]
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def as_table(data):
    table = pd.DataFrame(np.concatenate(data.bags), columns=data.feature_names)
    return table.assign(bag=np.repeat(data.bag_ids, 20), label=np.repeat(data.y, 20))


@pytest.fixture
def tables(run):
    for seed, name in enumerate(["train.csv", "new.csv"]):
        as_table(two_classes(seed)).to_csv(name, index=False)
    run("fit", "train.csv", "--method", "milr", "--no-tune", "--positive", "ill")


def written():
    return {path.name for path in Path("why").iterdir()}


def test_the_command_prints_and_writes_what_python_gives(run, tables):
    result = run("explain", "model.milrun", "new.csv", "--out", "why")
    found = milrun.explain("model.milrun", pd.read_csv("new.csv").iloc[:, ::-1])
    assert str(found) in result.stdout and Path("why/explanation.md").read_text("utf-8") == f"{found}\n"
    assert "Warning" not in result.stderr
    for name in ("reliance", "differences", "kinds", "members"):
        pd.testing.assert_frame_equal(pd.read_csv(f"why/{name}.csv"), getattr(found, name), check_dtype=False)
    for name in ("reliance", "differences", "kinds"):
        assert Image.open(f"why/{name}.png").width > 500
    assert "Warning: The model was trained on 80 of" in run("explain", "model.milrun", "train.csv").stderr


def test_the_folder_never_mixes_two_runs_nor_loses_an_edit(run, tables):
    run("explain", "model.milrun", "new.csv", "--out", "why")
    Path("why/notes.txt").write_text("mine")
    run("fit", "train.csv", "--method", "simple-mi", "--no-tune", "--out", "whole.milrun")
    run("explain", "whole.milrun", "new.csv", "--out", "why")
    assert written() == {"explanation.md", "explanation.json", "reliance.csv", "reliance.png", "notes.txt"}
    assert json.loads(Path("why/explanation.json").read_text())["version"] == 1

    for name in ("reliance.csv", "kinds.csv"):
        before = Path("why/reliance.csv").read_bytes()
        Path("why", name).write_text("edited")
        refusal = run("explain", "whole.milrun", "new.csv", "--out", "why", status=2)
        assert f"{name} may hold your work" in refusal.stderr and Path("why", name).read_text() == "edited"
        run("explain", "whole.milrun", "new.csv", "--out", "why", "--force")
        assert Path("why/reliance.csv").read_bytes() == before and "kinds.csv" not in written()


def test_users_text_stays_text(run):
    names = {"f2": "=SUM(A1)", "f5": r"<b>$\frac$|*x*"}
    for seed, name in enumerate(["train.csv", "new.csv"]):
        table = as_table(two_classes(seed)).rename(columns=names)
        table["bag"], table["label"] = "@" + table["bag"], table["label"].replace("ill", "<i>$ill$")
        table.to_csv(name, index=False)
    run("fit", "train.csv", "--method", "milr", "--no-tune", "--positive", "<i>$ill$")
    printed = run("explain", "model.milrun", "new.csv", "--out", "why").stdout
    assert r"&lt;b&gt;\$\\frac\$\|\*x\*" in printed and "<" not in printed
    assert named(pd.read_csv("why/reliance.csv")) == {"'=SUM(A1)", names["f5"]}
    assert pd.read_csv("why/members.csv")["bag_id"].str.startswith("'@").all()


@pytest.mark.parametrize("name", ["Highest", "HighestInstance"])
def test_a_users_own_estimator(run, tables, name):
    Path("own_highest.py").write_text(OWN)
    run("fit", "train.csv", "--method", f"own_highest.{name}", "--positive", "ill")
    assert "--trust" in run("explain", "model.milrun", "new.csv", status=2).stderr
    run("explain", "model.milrun", "new.csv", "--trust", f"own_highest.{name}", "--out", "why")
    assert named(pd.read_csv("why/reliance.csv")) == {"f2"}
    if name == "Highest":
        assert "differences.csv" not in written()
    else:
        assert named(pd.read_csv("why/differences.csv")) == PLANTED


def test_texts_are_explained_by_their_words():
    reviews = pd.read_csv(ROOT / "examples" / "reviews.csv")
    columns = {"bag_column": "review", "label_column": "complaint", "text_column": "sentence"}
    model = milrun.fit(reviews, "milr", no_tune=True, **columns)
    with pytest.warns(UserWarning, match="trained on 100"):
        found = milrun.explain(model, reviews)
    words = found.differences.query("named and difference > 0").set_index("feature")
    assert {"broken", "dirty"} <= set(words.index) and words.loc["broken", "other_mean"] < 0.01
    assert f"“{found.members['text'][0]}”" in " ".join(str(found).split())


def test_images_name_their_typical_files(run):
    rng = np.random.default_rng(0)
    for part in ("train", "new"):
        for bag in range(24):
            (folder := Path(part, ["no", "yes"][bag % 2], f"bag{bag}")).mkdir(parents=True)
            for number in range(4):
                is_red = bag % 2 and number == 0
                pixels = rng.integers(0, 100, (16, 16, 3)) + np.array([150 * is_red, 0, 0])
                Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{'red' * is_red}{number}.png")
    run("fit", "train", "--method", "instance-trees", "--no-tune", "--embed", "rings")
    run("explain", "model.milrun", "new", "--out", "why")
    assert pd.read_csv("why/kinds.csv")["named"][0]
    assert pd.read_csv("why/members.csv").query("kind == 1")["image"].str.endswith("red0.png").all()


def test_slides_on_disk_are_sampled_and_their_members_have_positions():
    for seed, part in enumerate(["train", "new"]):
        data = two_classes(seed, n_bags=36, n_keys=40, size=2000)
        for name, label, bag in zip(data.bag_ids, data.y, data.bags, strict=True):
            Path(part, label).mkdir(parents=True, exist_ok=True)
            with h5py.File(Path(part, label, f"{name}.h5"), "w") as file:
                file.update(features=bag.astype(np.float16), coords=256 * np.c_[np.divmod(range(2000), 50)])
    assert isinstance(milrun.read_bags("new").bags[0], DiskBag)
    model = milrun.fit("train", "milr", no_tune=True, positive="ill")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = milrun.explain(model, "new")
    assert named(found.differences) == {"feature 3", "feature 6"} >= named(found.reliance) != set()
    assert (found.members.query("kind == 1")["x"] == 0).all()
    assert any("each bag was cut to at most" in note for note in found.notes)
