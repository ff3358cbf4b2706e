"""An explanation names what was planted, for every kind of target, and nothing where there is nothing."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import milrun
from milrun.data.targets.survival import survival_array
from milrun.errors import MilrunError, MilrunWarning
from tests.explanation.planted import PLANTED, bags_with, named, names_anything, shuffled, two_classes


def fitted(data, method="milr", **options):
    return milrun.fit(data, method, no_tune=True, **options)


def on_training_bags(model, data, **options):
    with pytest.warns(MilrunWarning, match=f"trained on {len(data)} of these"):
        return milrun.explain(model, data, **options)


@pytest.fixture(scope="module")
def model():
    return fitted(two_classes(0))


@pytest.mark.parametrize("method", ["auto", "milr", "misvm-instance"])
def test_it_names_the_planted_features_and_kind(method):
    model = fitted(two_classes(0), method)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = milrun.explain(model, two_classes(1), by="type")
    assert named(found.reliance) == named(found.differences) == PLANTED
    assert named(found.by, "value") == {"planted 1"}
    (kind,) = found.kinds[found.kinds["named"]].itertuples()
    assert {mark.split()[0] for mark in kind.marks.split(", ")} == PLANTED
    assert kind.share_in_ill == pytest.approx(0.15, abs=0.02) and kind.share_in_healthy < 0.02
    members = found.members[found.members["kind"] == kind.kind]
    assert members["instance_id"].between(1, 3).all() and members["bag_id"].is_unique


def test_training_bags_get_a_warning_and_the_same_answer(model):
    found = on_training_bags(model, two_classes(0))
    assert named(found.reliance) == named(found.differences) == PLANTED


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", ["milr", "instance-trees"])
def test_with_shuffled_labels_it_names_nothing(method, seed):
    data = shuffled(two_classes(seed, n_bags=60), seed)
    model = fitted(data, method)
    assert not names_anything(milrun.explain(model, shuffled(two_classes(seed + 10), seed + 10), by="type"))
    memorised = on_training_bags(model, data, by="type")
    assert not names_anything(memorised) and "Nothing is named" in str(memorised)


def test_a_good_model_names_nothing_on_bags_whose_labels_are_shuffled(model):
    assert not names_anything(milrun.explain(model, shuffled(two_classes(1), 0), by="type"))


def test_a_model_that_does_not_record_its_bags_is_not_trusted_on_them():
    data = shuffled(two_classes(0, n_bags=60), 0)
    model = fitted(data, "instance-trees")
    model.inputs_.seen = None
    found = milrun.explain(model, data)
    assert not names_anything(found) and "does not record its training bags" in found.notes[1]


def test_two_planted_kinds_are_told_apart():
    def data(seed):
        turn = np.arange(120) % 4
        return bags_with({(2, 5): 4 * (turn == 1), (7, 8): 4 * (turn == 3)}, seed, y=turn % 2)

    kinds = milrun.explain(fitted(data(0), "instance-trees"), data(1)).kinds
    marks = [sorted(mark.split()[0] for mark in each.split(", ")) for each in named(kinds, "marks")]
    assert sorted(marks) == [["f2", "f5"], ["f7", "f8"]]


def three_classes(seed):
    turn = np.arange(90) % 3
    y = np.array(["normal", "one", "two"])[turn]
    return bags_with({(2, 5): 3 * (turn == 1), (7,): 3 * (turn == 2)}, seed, y=y)


def two_labels(seed):
    y = np.random.default_rng(seed).integers(2, size=(90, 2))
    return bags_with({(2, 5): 3 * y[:, 0], (7,): 3 * y[:, 1]}, seed, y=y, label_names=["one", "two"])


@pytest.mark.parametrize("data", [three_classes, two_labels])
def test_each_class_or_label_gets_its_own_features(data):
    found = milrun.explain(fitted(data(0)), data(1), by="type")
    for table in (found.reliance, found.differences):
        assert {name: named(part) for name, part in table.groupby("class")} == {"one": PLANTED, "two": {"f7"}}
    by_class = {name: named(part, "value") for name, part in found.by.groupby("class")}
    assert by_class == {"one": {"planted 1"}, "two": {"planted 2"}}


def number(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(8, size=90)
    return bags_with({(2, 5): count}, seed, y=count + rng.normal(size=90) / 2, target_kind="number")


def survival(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(8, size=200)
    y = survival_array(rng.random(200) < 0.8, rng.exponential(np.exp(-0.6 * count)))
    return bags_with({(2, 5): count}, seed, y=y, target_kind="survival")


def test_a_number():
    found = milrun.explain(fitted(number(0), "mixture-mir"), number(1), by="type")
    assert named(found.reliance) == named(found.differences) == PLANTED
    top = found.by.iloc[0]
    assert top["value"] == "planted 1" and top["share_in_low"] < top["share_in_middle"] < top["share_in_high"]


@pytest.mark.parametrize("data", [two_classes, number, survival])
def test_a_method_that_scores_no_instances_says_what_is_left_out(data):
    model = fitted(data(0), "simple-mi")
    found = milrun.explain(model, data(1), by="type")
    assert named(found.reliance) and named(found.reliance) <= PLANTED
    assert found.differences is found.kinds is found.members is found.by is None
    assert "scores no instances, so differences, kinds and scores by column are left out" in found.notes[-1]
    assert not names_anything(milrun.explain(model, shuffled(data(1), 0)))


def test_without_targets_the_predictions_stand_in(model):
    found = milrun.explain(model, replace(two_classes(1), y=None))
    assert named(found.reliance) == PLANTED and "no targets" in found.notes[0]


def test_covariates_are_shuffled_between_bags():
    def data(seed):
        rng, count = np.random.default_rng(seed), np.arange(120) % 6
        known = pd.DataFrame({"age": rng.normal(size=120), "sex": rng.choice(["f", "m"], 120)})
        known["site"] = rng.choice(["north", "south", "west"], 120)
        y = count + 2 * known["age"] + 4 * (known["site"] == "west")
        return bags_with({(2,): count}, seed, y=y.to_numpy(), target_kind="number", covariates=known)

    model = fitted(data(0), "simple-mi")
    for found in (milrun.explain(model, data(1)), on_training_bags(model, data(0))):
        table = found.reliance[found.reliance["named"]]
        assert dict(zip(table["feature"], table["role"], strict=True)) == {
            "f2": "feature",
            "age": "covariate",
            "site": "covariate",
        }


def widths(table):
    return (table["high"] - table["low"])[table["feature"] == "f0"].item()


def test_uncertainty_is_over_groups_and_not_over_bags_or_instances(model):
    """Ten near copies of each bag, or of each instance, add nothing to what is known."""
    data, rng = two_classes(1, n_bags=30), np.random.default_rng(0)
    rows = np.repeat(np.arange(30), 10)
    repeated = data.subset(rows)
    repeated = replace(repeated, bags=[bag + rng.normal(size=bag.shape) / 1000 for bag in repeated.bags])
    larger = replace(data, bags=[np.tile(bag, (10, 1)) for bag in data.bags], annotations=None)
    plain, apart, grouped, tiled = (
        widths(milrun.explain(model, each).differences)
        for each in (data, repeated, replace(repeated, groups=rows), larger)
    )
    assert apart < plain / 2.5
    assert grouped == pytest.approx(plain, rel=0.15) and tiled == pytest.approx(plain, rel=0.01)


def test_sparse_bags_give_the_tables_of_dense_ones():
    def data(seed, form):
        dense = two_classes(seed)
        return replace(dense, bags=[form(bag * (bag > 1.5)) for bag in dense.bags])

    model = fitted(data(0, np.asarray))
    dense, thin = (milrun.explain(model, data(1, form)) for form in (np.asarray, sparse.csr_array))
    assert named(thin.reliance) == PLANTED
    pd.testing.assert_frame_equal(dense.reliance, thin.reliance, atol=1e-6)
    pd.testing.assert_frame_equal(dense.differences, thin.differences, atol=1e-6)


def test_many_features_are_shuffled_in_blocks():
    model = fitted(two_classes(0, n_features=200, n_bags=120), "instance-trees")
    found = milrun.explain(model, two_classes(1, n_features=200))
    assert named(found.reliance) == named(found.differences) == PLANTED
    assert found.reliance["role"].value_counts().to_dict() == {"feature": 40, "block": 2}


@pytest.mark.parametrize("n_bags", [1, 2, 3])
def test_too_few_bags_name_nothing(model, n_bags):
    found = milrun.explain(model, two_classes(1, n_bags=n_bags), by="type")
    assert not names_anything(found) and "Nothing is named" in str(found)


def test_an_unknown_column_is_refused_with_the_choices(model):
    with pytest.raises(MilrunError, match=r"no column 'typo' to explain by.*type"):
        milrun.explain(model, two_classes(1), by="typo")
