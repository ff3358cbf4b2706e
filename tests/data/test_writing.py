from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from milrun import BagSet, MilrunError, read_bags
from milrun.data.writing import write_bags
from milrun.errors import MilrunWarning

SUFFIXES = [".csv", ".tsv", ".parquet", ".npz", ".arff", ".csv.gz"]
BAGS = [np.random.default_rng(size).normal(size=(size, 3)) * [1e-9, 1, 1e20] for size in (2, 1, 3)]
PLAIN = BagSet(bags=BAGS, y=np.array([1, -1, 1]), bag_ids=np.array(["007", "7", "x"]))
FULL = replace(
    PLAIN,
    y=np.array(["a cat", "dog's", "a cat"]),
    pos_label="a cat",
    bag_ids=np.array(["=A1", 'é, "b"', "%\\n"]),
    instance_ids=[np.array(ids) for ids in (["01", "it's"], ["a,b"], ["1", "2", "@3"])],
    instance_labels=[np.array(keys) for keys in ([0, 1], [0], [1, 1, 0])],
    groups=np.array(["01", "1", "01"]),
    folds=np.array(["train", "train", "test"]),
    feature_names=["a b", "=c", "d,e"],
)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "data",
    [PLAIN, FULL, replace(PLAIN, y=None), replace(PLAIN, pos_label=-1, folds=np.array([2, 1, 2]))],
    ids=["plain", "full", "unlabelled", "folds"],
)
def test_what_is_written_reads_back_the_same(tmp_path, suffix, data):
    write_bags(data, tmp_path / f"out{suffix}")
    back = read_bags(tmp_path / f"out{suffix}", labelled=data.y is not None)
    assert back.digest() == data.digest()
    assert back.bag_ids.tolist() == data.bag_ids.tolist()
    if data is FULL:
        assert back.feature_names == data.feature_names
        assert np.concatenate(back.instance_ids).tolist() == np.concatenate(data.instance_ids).tolist()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_gaps_and_misleading_names_survive(tmp_path, suffix):
    data = replace(PLAIN, bags=[*BAGS[:2], np.array([[1, np.nan, 2]])], feature_names=["group", "b", "c_id"])
    with pytest.warns(MilrunWarning, match="_value") if suffix != ".npz" else nullcontext():
        write_bags(data, tmp_path / f"out{suffix}")
    back = read_bags(tmp_path / f"out{suffix}", missing="impute")
    np.testing.assert_array_equal(np.concatenate(back.bags.as_read), np.concatenate(data.bags))


def test_formulas_stay_text_in_a_spreadsheet(tmp_path):
    write_bags(FULL, tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv", skiprows=1)["bag_id"][0] == "'=A1"


def test_wide_sparse_data_is_written_only_sparse(tmp_path):
    data = replace(
        PLAIN, bags=[sparse.csr_array(([1.5], ([0], [n])), shape=(1, 10**6)) for n in (0, 5, 999_999)]
    )
    write_bags(data, tmp_path / "out.npz")
    assert read_bags(tmp_path / "out.npz").digest() == data.digest()
    with pytest.raises(MilrunError, match=r"Write \.npz"):
        write_bags(data, tmp_path / "out.csv")


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(MilrunError, match=r"Did you mean '\.parquet'"):
        write_bags(PLAIN, tmp_path / "out.parqet")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("truth", [[[1, -1], [0], [-1, 1, 0]], [[1, -1], [-1], [-1, 1, -1]]])
def test_unlabelled_instances_stay_so(tmp_path, suffix, truth):
    write_bags(replace(PLAIN, instance_labels=list(map(np.array, truth))), tmp_path / f"out{suffix}")
    assert [keys.tolist() for keys in read_bags(tmp_path / f"out{suffix}").instance_labels] == truth


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_text_is_written_without_features_that_were_learned_from_it(tmp_path, suffix):
    table = pd.DataFrame(
        {"bag": [*"aabc"], "label": [1, 1, 0, 0], "s": ["good, fine", "=it is", "bad", "sad"]}
    )
    data = read_bags(table, text_column="s")
    write_bags(data, tmp_path / f"out{suffix}")
    back = read_bags(tmp_path / f"out{suffix}")
    assert back.digest() == data.digest()
    assert "sad" not in back.split([0, 1], [2])[0].feature_names


SURVIVAL = np.array([(True, 0.1), (False, 1250), (True, 3)], [("event", bool), ("time", float)])
COVARIATES = pd.DataFrame(
    {"test.age": [61.5, np.nan, 70], "label, old": pd.Series([None, "it's II", "I"], dtype=object)}
)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("kind", "y"), [(None, PLAIN.y), ("number", np.array([2.0, -1e-7, 1.25])), ("survival", SURVIVAL)]
)
def test_measured_targets_and_covariates_read_back(tmp_path, suffix, kind, y):
    write_bags(replace(PLAIN, y=y, target_kind=kind, covariates=COVARIATES), tmp_path / f"out{suffix}")
    back = read_bags(tmp_path / f"out{suffix}")
    assert (back.target_kind, back.y.tolist(), back.n_features) == (kind, y.tolist(), 3)
    pd.testing.assert_frame_equal(back.covariates, COVARIATES)


def test_npz_keeps_the_encoder(tmp_path):
    write_bags(replace(PLAIN, encoder="uni_v2"), tmp_path / "out.npz")
    assert read_bags(tmp_path / "out.npz").encoder == "uni_v2"
