"""Bags keep what is known of them on their way to a method."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.model_selection import train_test_split

import milrun
from milrun.data.bags import Bags
from milrun.data.features.covariates import CovariateCoding
from milrun.data.groups import fingerprints, with_copies
from milrun.errors import MilrunError

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")


def table(seed=0, n_bags=30):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_bags * 4, 3)), columns=["mass", "width", "hue"])
    frame.loc[::8, "mass"] += 5
    number = np.arange(n_bags).repeat(4)
    return frame.assign(bag=number, label=1 - number % 2, patient=number // 2)


def test_slices_and_scikit_learns_splits_keep_names_and_groups():
    data = milrun.read_bags(table())
    picked, _, groups, _ = train_test_split(data.bags, data.groups, random_state=0)
    for bags, expected in ((picked, groups), (data.bags[3:9], data.groups[3:9])):
        for kept in (bags, pickle.loads(pickle.dumps(bags))):
            assert Bags.of(kept).groups.tolist() == expected.tolist()
            assert Bags.of(kept).feature_names == ["mass", "width", "hue"]


def test_a_list_that_was_changed_no_longer_claims_to_know_its_bags():
    bags = milrun.read_bags(table()).bags
    bags.reverse()
    assert Bags.of(bags).groups is None
    assert bags[:2].groups is None


def test_a_model_matches_a_new_tables_columns_by_name():
    train, new = milrun.read_bags(table()), table(1)
    model = milrun.make_method("misvm-bag").fit(train.bags, train.y)
    expected = model.decision_function(milrun.read_bags(new).bags)
    reversed_columns = milrun.read_bags(new[new.columns[::-1]].rename(columns={"hue": "Hue"}))
    assert np.array_equal(model.decision_function(reversed_columns.bags), expected)
    with pytest.raises(MilrunError, match="lacks the columns 'hue' and has the unknown columns 'tint'"):
        model.predict(milrun.read_bags(new.rename(columns={"hue": "tint"})).bags)


def test_gaps_are_filled_on_reading_and_again_from_a_models_own_training_bags():
    frame = table()
    frame.loc[60:, "width"] += 100
    frame.loc[[1, 117], "width"] = np.nan
    data = milrun.read_bags(frame, missing="impute")
    assert data.bags[0][1, 1] == frame.width.median()
    model = milrun.make_method("misvm-bag").fit(data.bags[:14], data.y[:14])
    median = frame.width[:56].median()
    assert model.feature_medians_[1] == median
    by_hand = frame[116:].fillna(median)[["mass", "width", "hue"]].to_numpy()
    assert model.decision_function(data.bags[29:]) == pytest.approx(model.decision_function([by_hand]))


def test_another_files_text_is_described_by_the_training_words():
    def texts(*sentences):
        rows = {"bag": range(len(sentences)), "label": [0, 1] * (len(sentences) // 2), "said": sentences}
        return milrun.read_bags(pd.DataFrame(rows), text_column="said")

    train, new = (
        texts("fine lid", "broken lid", "fine box", "broken box"),
        texts("an all fine one", "a broken one"),
    )
    assert milrun.make_method("misvm-bag").fit(train.bags, train.y).predict(new.bags).tolist() == [0, 1]


def test_another_encoders_features_are_refused():
    data = milrun.read_bags(table())
    data.encoder = "uni"
    model = milrun.make_method("norm").fit(data.bags, data.y)
    data.encoder = "conch"
    with pytest.raises(MilrunError, match=r"encoder 'conch'.*those of 'uni'"):
        model.predict(data.bags)


@given(st.integers(0, 999))
def test_copies_share_a_fingerprint_in_any_form_and_others_do_not(seed):
    rng = np.random.default_rng(seed)
    bag = rng.integers(-2, 3, (5, 4)) * 0.1 + np.eye(5, 4) * 7
    copies = [bag, bag[::-1], bag.astype(np.float32), sparse.csr_array(bag), np.where(bag == 0, -0.0, bag)]
    assert len(set(fingerprints(copies))) == 1
    moved = bag.copy()
    moved[[0, 1], 0] = moved[[1, 0], 0]
    others = [
        bag,
        bag[:, ::-1],
        bag[1:],
        np.vstack([bag, bag[:1]]),
        np.vstack([bag, 0 * bag[:1]]),
        moved,
        -bag,
    ]
    assert len(set(fingerprints(others))) == len(others)


def test_groups_that_share_a_bag_become_one():
    prints = np.array([10, 11, 11, 12, 12, 13])
    assert with_copies(prints, np.array(list("aabbcd"))).tolist() == list("aaaaad")
    assert with_copies(prints).tolist() == [0, 1, 1, 3, 3, 5]
    assert with_copies(np.arange(6)) is None


def test_covariates_by_hand():
    known = pd.DataFrame({"age": [40, 60, np.nan], "stage": ["I", "II", None]})
    new = pd.DataFrame({"Stage": ["ii", "IV", None], "AGE": [70, np.nan, 40]})
    half = 0.5**0.5
    expected = [[2, -half, half], [0, 0, 0], [-1, 0, 0]]
    np.testing.assert_allclose(CovariateCoding.fit(known).transform(new), expected)
    with pytest.raises(MilrunError, match="lack 'stage'"):
        CovariateCoding.fit(known).transform(new[["AGE"]])


def test_the_digest_covers_covariates_and_the_kind_of_target():
    frame = table().assign(age=lambda rows: rows.bag * 7 % 11 + 0.5)
    options = [{}, {"covariates": ["age"]}, {"value_column": "label"}]
    digests = [milrun.read_bags(frame, feature_columns=["mass"], **each).digest() for each in options]
    digests.append(
        milrun.read_bags(frame.assign(age=-frame.age), feature_columns=["mass"], **options[1]).digest()
    )
    assert len(set(digests)) == 4
