"""`milrun.fit` and `milrun.predict`, and the commands that run the same code."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import milrun
from milrun.cli.main import main
from milrun.data.targets.survival import survival_array
from milrun.errors import MilrunError
from milrun.methods.core.valued import half_width
from milrun.models.operating_point import OperatingPoint

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")
QUICK = {"method": "simple-mi", "no_tune": True}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, status=0):
    result = CliRunner().invoke(main, command.split())
    assert result.exit_code == status, result.output
    return result.output


def table(seed, n_bags=60, signal=1.0):
    rng = np.random.default_rng(seed)
    number = np.arange(n_bags).repeat(3)
    frame = pd.DataFrame(rng.normal(size=(len(number), 2)), columns=["mass", "width"])
    return frame.assign(mass=frame.mass + signal * (number % 2), bag=number, label=number % 2)


def test_the_functions_give_what_the_commands_write():
    train, new = table(0), table(1)
    train.to_csv("train.csv", index=False)
    new.to_csv("new.csv", index=False)
    run("fit train.csv --method milr --seed 3")
    run("predict model.milrun new.csv")
    model = milrun.fit(train, "milr", seed=3)
    for source in (new[new.columns[::-1]], "new.csv", milrun.read_bags(new)):
        found = milrun.predict(model, source)
        for name in ("bags", "instances"):
            ours, written = getattr(found, name), pd.read_csv(f"predictions/{name}.csv")
            assert ours.columns.tolist() == written.columns.tolist()
            np.testing.assert_allclose(ours.to_numpy(float), written.to_numpy(float), atol=1e-6)


def test_a_mistaken_option_is_named():
    with pytest.raises(MilrunError, match="Did you mean 'bag_column'"):
        milrun.fit(table(0), bag_colum="bag")
    with pytest.raises(MilrunError, match=r"milds cannot predict a number. These methods can: .*simple-mi"):
        milrun.fit(table(0).assign(label=lambda rows: rows.bag / 7), "milds", value_column="label")


def test_bags_marked_test_are_not_trained_on_and_training_bags_are_not_scored():
    noise = table(0, signal=0).assign(split=lambda rows: np.where(rows.bag < 40, "train", "test"))
    noise.to_csv("noise.csv", index=False)
    assert "20 bags that are marked for testing" in run("fit noise.csv --method citation-knn --no-tune")
    shown = run("predict model.milrun noise.csv")
    bags = pd.read_csv("predictions/bags.csv")[40:]
    assert "trained on 40 of these bags" in shown
    assert f"labels: {np.mean(bags.label == bags.true_label):.3f}" in shown


def test_bags_marked_test_are_left_out_whatever_the_others_are_marked():
    table(0).assign(split=lambda rows: np.where(rows.bag < 40, "dev", "Test")).to_csv("a.csv", index=False)
    assert "20 bags that are marked for testing" in run("fit a.csv --method norm")
    table(0).assign(split="test").to_csv("a.csv", index=False)
    assert "--split-column none" in run("fit a.csv --method norm", 2)
    assert "60 bags" in run("fit a.csv --method norm --split-column none")


@pytest.mark.parametrize("flags", ["--group-column donor", "--group-pattern ^[^_]+ --ignore-columns donor"])
def test_other_bags_of_a_training_group_are_not_scored(flags):
    for seed, name in enumerate(["train.csv", "new.csv"]):
        rows = table(seed).assign(donor=lambda rows, seed=seed: "d" + (rows.bag // 2 + 20 * seed).astype(str))
        rows.assign(bag=rows.donor + "_" + rows.bag.astype(str)).to_csv(name, index=False)
    run(f"fit train.csv --method norm {flags}")
    shown, bags = run("predict model.milrun new.csv"), pd.read_csv("predictions/bags.csv")
    is_right = bags.label == bags.true_label
    assert "20 bag(s) are not scored" in shown and f"labels: {is_right[20:].mean():.3f}" in shown
    shown = run("predict model.milrun new.csv --group-column none")
    assert "not scored" not in shown and f"labels: {is_right.mean():.3f}" in shown


def test_a_large_training_bag_is_known_in_another_order():
    rows = table(0, n_bags=1200).assign(bag=lambda rows: rows.bag % 4)
    model = milrun.fit(rows, **QUICK)
    assert model.inputs_.has_seen(milrun.read_bags(rows.sort_values("mass")).bags).all()


def test_the_default_file_is_not_replaced_by_a_model_of_another_target():
    table(0).assign(tall=lambda rows: rows.bag // 30).to_csv("a.csv", index=False)
    run("fit a.csv --method norm --ignore-columns tall")
    assert "another target" in run("fit a.csv --method norm --label-column tall --ignore-columns label", 2)


def test_the_default_file_is_replaced_only_by_a_model_of_the_same_data():
    table(0).to_csv("a.csv", index=False)
    table(1).to_csv("b.csv", index=False)
    run("fit a.csv --method norm")
    run("fit a.csv --method norm")
    of_a = Path("model.milrun").read_bytes()
    assert "model of other data" in run("fit b.csv --method norm", 2)
    assert Path("model.milrun").read_bytes() == of_a
    run("fit b.csv --method norm --out model.milrun")
    assert Path("model.milrun").read_bytes() != of_a


def test_thresholds_by_hand():
    scores, is_positive = np.arange(8.0), np.array([0, 1, 0, 0, 1, 0, 1, 1], dtype=bool)
    assert OperatingPoint("recall", 0.6).threshold(scores, is_positive)[0] == 3.5
    assert OperatingPoint("recall", 0.9).threshold(scores, is_positive)[0] == 0.5
    assert OperatingPoint("precision", 0.7).threshold(scores, is_positive)[0] == 3.5
    assert OperatingPoint("precision", 1).threshold(scores, is_positive)[0] == 5.5
    with pytest.raises(MilrunError, match=r"the best is 0.57"):
        OperatingPoint("precision", 0.9).threshold(-scores, is_positive[[0, 2, 3, 1, 4, 6, 7, 5]])


@pytest.mark.parametrize("names", [(0, 1), ("non-musk", "musk")])
@pytest.mark.parametrize(("option", "least"), [("min_recall", 0.95), ("min_precision", 0.93)])
def test_a_least_recall_or_precision_holds_on_new_bags_and_is_stored(names, option, least):
    train, new = (table(seed, 600).assign(label=lambda rows: np.array(names)[rows.label]) for seed in (0, 1))
    milrun.save_model(milrun.fit(train, **QUICK, **{option: least}), "model.milrun")

    def measured(model):
        bags = milrun.predict(model, new).bags
        called, true = bags.label == names[1], bags.true_label == names[1]
        assert np.array_equal(called, bags.score > 0)
        return (called & true).sum() / (true if option == "min_recall" else called).sum()

    assert measured(milrun.fit(train, **QUICK)) < 0.87
    assert measured("model.milrun") == pytest.approx(least, abs=0.04)


def test_the_half_width_by_hand():
    assert half_width(-np.arange(1.0, 20)) == 18
    assert half_width(np.arange(1.0, 21)) == 19
    assert half_width(np.array([1.0, -3.0])) == 3


def test_nine_in_ten_new_values_lie_in_the_interval():
    def valued(seed):
        frame = table(seed, 500, signal=0).drop(columns="label")
        noise = np.random.default_rng(seed + 9).normal(size=500)[frame.bag]
        return frame.assign(activity=frame.groupby("bag").mass.transform("sum") + noise)

    bags = milrun.predict(milrun.fit(valued(0), value_column="activity", **QUICK), valued(1)).bags
    assert bags.true_value.between(bags.low, bags.high).mean() == pytest.approx(0.9, abs=0.04)
    assert np.corrcoef(bags.value, bags.true_value)[0, 1] > 0.8


def test_a_survival_model_with_covariates_from_file_to_risks():
    def cohort(seed):
        rng, frame = np.random.default_rng(seed), table(seed, 200, signal=0).drop(columns="label")
        stage = rng.choice(["I", "II"], 200)
        time = rng.exponential(np.where(stage == "I", 20, 1))
        return frame.assign(stage=stage[frame.bag], months=time[frame.bag], died=frame.bag % 4 > 0)

    cohort(0).to_csv("train.csv", index=False)
    cohort(1).to_csv("new.csv", index=False)
    flags = "--time-column months --event-column died --covariates stage --method simple-mi"
    assert "150 events" in run(f"fit train.csv {flags}")
    assert "C-index" in run("predict model.milrun new.csv")
    bags, new = pd.read_csv("predictions/bags.csv"), cohort(1)[::3]
    assert bags.risk[new.stage.to_numpy() == "II"].min() > bags.risk[new.stage.to_numpy() == "I"].max()
    arrays = list(cohort(1)[["mass", "width"]].to_numpy().reshape(200, 3, 2))
    model = milrun.load_model("model.milrun")
    assert model.predict(arrays, covariates=new[["stage"]]) == pytest.approx(bags.risk, abs=1e-6)
    with pytest.raises(MilrunError, match="needs the covariates stage"):
        model.score(arrays, survival_array(new.died, new.months))
