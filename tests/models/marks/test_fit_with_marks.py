from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import milrun
from milrun.models.marks.learner import Learner
from milrun.models.marks.marks_file import KEY, NOT_KEY, Mark, MarksFile
from milrun.models.marks.reviewed import Reviewed
from milrun.models.prediction import predict_bags
from milrun.review.questions import Questioner

QUICK = ("--method", "milr", "--no-tune")
CENTRES = {"wren": (4, 0), "owl": (0, 4), "yes": (4, 0)}


def table(labels, seed=0):
    """In a positive bag, instance 1 is key, and 2 is a companion that bag labels cannot tell from it."""
    random, rows = np.random.default_rng(seed), []
    for bag, label in enumerate(labels):
        X, names = random.normal(size=(6, 2)) / 2, [name for name in label.split(";") if name in CENTRES]
        for place, name in enumerate(names):
            X[place] += CENTRES[name]
        X[1] += (4, 4) if label == "yes" else 0
        rows += [(f"b{bag}", label, *x) for x in X]
    return pd.DataFrame(rows, columns=["bag", "label", "width", "height"])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(["yes", "no"] * 10).to_csv("train.csv", index=False)


def fitted(run, marks, *flags, encoding="utf-8"):
    Path("marks.csv").write_text(marks, encoding=encoding)
    shown = run("fit", "train.csv", "--marks", "marks.csv", *(flags or QUICK)).stdout
    run("predict", "model.milrun", "train.csv")
    return shown, pd.read_csv("predictions/instances.csv", index_col=["bag_id", "instance_id"])


def test_a_few_chosen_answers_tell_the_key_from_its_companion_in_new_bags():
    model, data = milrun.fit("train.csv", "milr", no_tune=True), milrun.read_bags("train.csv")
    new, learner, marks = milrun.read_bags(table(["yes"] * 20, seed=1)), Learner(model, data), []
    for _ in range(8):
        [(bag, at, label)] = Questioner(learner).questions(marks, learner.layer(marks), 1)
        assert data.y[bag] == "yes" and (bag, at) not in [mark[:2] for mark in marks]
        marks.append(Mark(bag, at, label, KEY if at == 0 else NOT_KEY))
    before, after = (
        average_precision_score(np.arange(120) % 6 == 0, np.concatenate(each.instance_scores(new.bags)))
        for each in (model, Reviewed(model, learner.layer(marks)))
    )
    assert before < 0.8 and after > 0.95


@pytest.mark.parametrize("method", ["milr", "witness", "cknn-roi"])
@pytest.mark.parametrize("labels", [["yes", "no"], ["wren", "owl", "normal"], ["wren", "owl", "wren;owl"]])
def test_the_saved_model_gives_what_the_review_showed(method, labels):
    options = {"label_separator": ";"} if "wren;owl" in labels else {}
    table(labels * 6).to_csv("train.csv", index=False)
    model, data = (
        milrun.fit("train.csv", method, no_tune=True, **options),
        milrun.read_bags("train.csv", **options),
    )
    learner = Learner(model, data)
    last = len(learner.labels) - 1
    layer = learner.layer([Mark(0, 0, last, NOT_KEY), Mark(0, 3, last, KEY)])
    milrun.save_model(Reviewed(model, layer), "reviewed.milrun")
    shown, saved = (
        learner.corrected(layer)[0].said,
        predict_bags(milrun.load_model("reviewed.milrun"), data).said,
    )
    for field in ("scores", "instance_scores", "instance_numbers", "evidence"):
        np.testing.assert_allclose(getattr(saved, field), getattr(shown, field))
    np.testing.assert_array_equal(saved.scores, learner.prediction.said.scores)
    of_first_bag = layer.own(saved.instance_scores)[:6, last]
    assert (of_first_bag.argmin(), of_first_bag.argmax()) == (0, 3)


@pytest.mark.parametrize(
    ("marks", "encoding"),
    [
        ("bag_id,instance_id,label,answer\nb0,3,yes,not key\nb0,1,yes,not key\nb0,3,yes,key\n", "utf-8"),
        ("Answer;Bag_ID;instance_id;note\r\nYES; b0;3;café\r\n0;b0;1\r\n;b2;1\r\n;;;\r\n", "utf-8-sig"),
        ("bag_id\tinstance_id\tanswer\nb0\t3\tkey \nb0\t1\tno\n", "utf-16"),
    ],
)
def test_marks_as_people_save_them(marks, encoding, run):
    assert fitted(run, marks, encoding=encoding)[1].is_key["b0"][[1, 3]].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ("bag_id,instance_id,answer\nb0,1,key\nb99,1,key\n", "marks.csv, line 3: train has no bag 'b99'"),
        ("bag_id,instance_id,answer\nb0,7,key\n", "line 2: bag 'b0' has no instance '7'"),
        ("bag_id,instance_id,answer\nb0,1,kye\n", "Did you mean 'key'"),
        ("bag_id,instance_id,label,answer\nb0,1,no,key\n", "no instance can be key for 'no'"),
        ("bag_id,instance_id,answer\nb0,1,skip\n", "marks no instance"),
        ("pupil,mark\nAda,1\n", "has no column bag_id"),
    ],
)
def test_faulty_marks_are_named(marks, message, run):
    Path("marks.csv").write_text(marks)
    assert message in run("fit", "train.csv", "--marks", "marks.csv", *QUICK, status=2).stderr


def test_marks_against_their_bags_labels_are_pointed_out(run):
    rejected = "".join(f"b0,{number},not key\n" for number in range(1, 7))
    shown, _ = fitted(run, f"bag_id,instance_id,answer\nb1,1,key\nb2,1,not key\n{rejected}")
    assert "Bag b1 is not labelled 'yes'" in shown and "Bag b0 is labelled 'yes', yet all" in shown
    assert "Bag b2" not in shown


def test_marks_in_test_bags_teach_nothing(run):
    data = table(["yes", "no"] * 10)
    data.assign(split=np.where(data.index < 12, "test", "train")).to_csv("train.csv", index=False)
    _, without = fitted(run, "bag_id,instance_id,answer\nb2,2,not key\n")
    shown, given = fitted(run, "bag_id,instance_id,answer\nb2,2,not key\nb0,4,key\n")
    assert given.equals(without) and "1 more are about test bags" in shown


def test_a_marked_bag_is_never_scored_as_a_new_one():
    model, new = milrun.fit("train.csv", "milr", no_tune=True), milrun.read_bags(table(["yes", "no"], seed=1))
    reviewed = Reviewed(model, Learner(model, new).layer([Mark(0, 0, 0, KEY)]))
    assert predict_bags(reviewed, new).is_seen.tolist() == [True, False]


def test_a_rewrite_keeps_a_persons_own_columns_and_writes_no_formula():
    data = milrun.read_bags(table(["yes", "no"]).replace({"b1": "=A1"}))
    Path("marks.csv").write_text("note;bag_id;instance_id;answer\nblurred;b0;2;skip\n")
    file = MarksFile(Path("marks.csv"), data, ["yes"])
    for mark in (Mark(1, 0, 0, KEY), Mark(0, 0, 0, KEY)):
        file.add(mark)
    file.remove(Mark(0, 0, 0, KEY))
    assert Path("marks.csv").read_text().splitlines()[1:] == ["blurred;b0;2;skip", ";'=A1;1;key"]
    assert file.read()[1] == Mark(1, 0, 0, KEY)
