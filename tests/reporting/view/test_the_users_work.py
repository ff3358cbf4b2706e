"""`predict` and `view` lose no edit, mix no two runs, and give away nothing that the page does not show."""

import re
import shutil
from base64 import b64decode
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from tests.conftest import ROOT
from tests.reporting.view.test_view_content import values

STORED = sorted(ROOT.glob("tests/stored/*/predictions/*"))


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture
def predicted(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for method in ("norm", "simple-mi"):
        run("fit", "gaussians", "--method", method, "--no-tune", "--out", method)
    run("predict", "norm", "gaussians")
    run("view", "predictions")
    return tmp_path / "predictions"


@pytest.mark.parametrize("stored", STORED, ids=lambda folder: folder.name)
def test_stored_predictions_open_whole(stored, run, tmp_path):
    run("view", folder := shutil.copytree(stored, tmp_path / "copy"))
    bags, shown = pd.read_csv(folder / "bags.csv", dtype=str), values(folder)["bags"]
    assert {bag["id"]: ";".join(bag["labels"]) for bag in shown} == dict(bags[["bag_id", "label"]].values)
    if (folder / "instances.csv").exists():
        assert sum(len(bag["rows"]) for bag in shown) == len(pd.read_csv(folder / "instances.csv"))


@pytest.mark.parametrize("name", ["bags.csv", "instances.csv", "view.html"])
@pytest.mark.parametrize("model", ["norm", "simple-mi"])
def test_an_edited_file_is_neither_replaced_nor_removed(name, model, predicted, run):
    (predicted / name).write_bytes((predicted / name).read_bytes().replace(b"1", b"2", 1))
    before = files_in(predicted)
    message = run("predict", model, "gaussians", status=2).stderr
    assert name in message and "--force" in message
    assert files_in(predicted) == before
    run("predict", model, "gaussians", "--force")
    assert files_in(predicted).get(name) != before[name]


def test_an_edited_page_is_kept(predicted, run):
    page = (predicted / "view.html").read_text(encoding="utf-8")
    (predicted / "view.html").write_text(page[: page.index("</html>")] + "Mine", encoding="utf-8")
    assert "--force" in run("view", predicted, status=2).stderr


def test_nothing_of_the_earlier_run_stays_but_its_permissions(predicted, run):
    (predicted / "bags.csv").chmod(0o640)
    (predicted / "notes.txt").write_text("mine")
    run("predict", "simple-mi", "gaussians")
    assert set(files_in(predicted)) == {"bags.csv", "prediction.json", "notes.txt"}
    assert (predicted / "bags.csv").stat().st_mode & 0o777 == 0o640


def test_what_a_kill_leaves_is_named_by_view_and_replaced_by_predict(predicted, run):
    (predicted / "view.html").unlink()
    (predicted / "bags.csv").unlink()
    assert "bags.csv" in run("view", predicted, status=2).stderr
    run("predict", "norm", "gaussians")


def test_a_page_holds_no_comment_of_a_picture_and_no_path(run, write_predictions, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", comment="Patient 17")
    images = [tmp_path / "a.jpg", tmp_path / "gone.jpg"]
    run("view", write_predictions(bag_id=["a", "a"], score=[0.9, 0.1], image=images))
    page = (tmp_path / "view.html").read_text(encoding="utf-8")
    assert str(tmp_path.parent) not in page
    assert b"Patient" not in b64decode(re.search(r'image/jpeg;base64,([^"]+)', page)[1])
