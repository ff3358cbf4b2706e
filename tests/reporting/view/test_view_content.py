import json
import re
import shutil
import zlib
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from milrun import load_dataset
from milrun.reporting.view import album, content
from milrun.reporting.view.heat_maps import heat_map
from milrun.reporting.view.slider import Slider

QUICK = ["--method", "misvm-instance", "--no-tune"]


def values(folder):
    page = (folder / "view.html").read_text(encoding="utf-8")
    return json.loads(re.search(r'application/json">(.*?)</script>', page, re.DOTALL)[1])


@given(st.lists(st.floats(-1e9, 1e9, width=32), min_size=1, unique=True))
def test_the_slider_is_exact_at_every_stop(scores):
    slider = Slider.over(scores := np.array(scores)[:, None])
    assert len(slider.stops) < 256
    np.testing.assert_array_equal(
        slider.levels(scores) >= np.arange(len(slider.stops)), scores >= slider.stops
    )


def test_scores_that_are_not_finite_leave_the_page_valid(run, write_predictions):
    run("view", folder := write_predictions(bag_id=list("aab"), score=[np.inf, -np.inf, 0.2]))
    assert "Infinity" not in json.dumps(values(folder))


def test_a_merged_cell_keeps_its_highest_score():
    positions = 10.0 * np.indices((8, 8)).reshape(2, -1).T + 7
    levels = np.where((positions == [57, 27]).all(axis=1, keepdims=True), 200, 1).astype(np.uint8)
    packed = heat_map(positions, levels, None, most_cells=20)
    assert (packed["merged"], packed["side"], packed["count"], packed["corner"]) == (2, 20, 16, [7, 7])
    cells = zlib.decompress(b64decode(packed["cells"]))
    high = np.frombuffer(cells[128:], np.uint8) == 200
    assert np.frombuffer(cells[:128], "<f4").reshape(2, 16)[:, high].tolist() == [[40], [20]]


def test_what_does_not_fit_is_the_lowest_scoring_and_is_named(run, write_predictions, monkeypatch):
    for limit, value in {"MOST_BAGS": 2, "MOST_LISTED_SCORES": 6, "MOST_CHARACTERS": 12}.items():
        monkeypatch.setattr(content, limit, value)
    scores, texts = [0.6, 0.1, 0.9, 0.2, 0.3], ["ab", "cd", "a long one", "ef", "gh"]
    result = run("view", folder := write_predictions(bag_id=list("aaabc"), score=scores, text=texts))
    kept = {bag["id"]: [row["text"] for row in bag["rows"]] for bag in values(folder)["bags"]}
    assert kept == {"a": ["ab", "a long o…"], "c": ["gh"]}
    for phrase in ("2 highest-scoring of the 3 bags", "its 2 highest-scoring texts", "after 8 characters"):
        assert phrase in result.stderr
        assert phrase in (folder / "view.html").read_text(encoding="utf-8")


def test_only_its_own_page_is_replaced(run, write_predictions):
    folder = write_predictions(bag_id=["a"], score=[0.9])
    for _ in range(2):
        assert run("view", folder).stdout == f"{folder / 'view.html'}\n"
    (mine := folder / "thesis.html").write_text("mine")
    assert "--force" in run("view", folder, "--out", mine, status=2).stderr
    assert mine.read_text() == "mine"
    run("view", folder / "bags.csv", "--out", mine, "--force")
    assert mine.read_bytes() == (folder / "view.html").read_bytes()


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("instances.csv", lambda text: text[: text.rindex("b,")], "not those that bags.csv counts"),
        ("instances.csv", lambda text: text.replace("0.9", "high"), "high"),
        ("instances.csv", lambda text: text.replace("score", "value"), "no single column score"),
        ("instances.csv", lambda text: "", "instances.csv is not as"),
        ("bags.csv", lambda text: text.replace(",2,1", ",nan,1"), "bags.csv is not as"),
        ("bags.csv", lambda text: "mine", "bags.csv is not as"),
    ],
)
def test_damaged_predictions_are_named(name, edit, message, run, write_predictions):
    folder = write_predictions(bag_id=list("aab"), score=[0.9, 0.1, 0.2])
    (folder / name).write_text(edit((folder / name).read_text()))
    assert message in run("view", folder, status=2).stderr


def test_data_gives_features_or_a_text_that_the_model_did_not_use(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = load_dataset("gaussians")
    sizes = [len(bag) for bag in data.bags]
    table = pd.DataFrame(np.concatenate(data.bags), columns=["width", "height"])
    table = table.assign(jar=np.repeat(data.bag_ids, sizes), label=np.repeat(data.y, sizes))
    table.to_csv("train.csv", index=False)
    table.assign(remark=[f"=row {row}" for row in table.index]).to_csv("new.csv", index=False)
    run("fit", "train.csv", "--bag-column", "jar", *QUICK)
    run("predict", "model.milrun", "new.csv", "--out", ".")

    def rows_of_first_bag(*flags):
        run("view", ".", "--data", "new.csv", *flags)
        return next(bag["rows"] for bag in values(tmp_path)["bags"] if bag["id"] == "1")

    np.testing.assert_allclose([row["features"] for row in rows_of_first_bag()], data.bags[0], rtol=1e-5)
    assert rows_of_first_bag("--text-column", "remark")[1]["text"] == "=row 1"
    table[1:].to_csv("other.csv", index=False)
    assert "bag '1' has other instances" in run("view", ".", "--data", "other.csv", status=2).stderr
    assert "--data" in run("view", ".", "--text-column", "remark", status=2).stderr


def test_data_finds_images_that_have_moved(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (4, 8, 16), dtype=np.uint8)):
        (folder := tmp_path / "photos" / ("yes" if number % 2 else "no")).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    run("fit", "photos", "--tile", 8, *QUICK)
    run("predict", "model.milrun", "photos", "--out", ".")
    shutil.move("photos", "moved")
    assert "4 of the images cannot be read" in run("view", ".").stderr
    monkeypatch.setattr(album, "MOST_IMAGES", 3)
    assert "Left out: 6 of the images" in run("view", ".", "--data", "moved").stderr
    assert [bag["map"]["frame"] for bag in values(tmp_path)["bags"]] == [[0, 0, 16, 8]] * 4
