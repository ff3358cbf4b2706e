"""Bags that belong together are never divided between folds unasked."""

import re
import uuid

import numpy as np
import pandas as pd
import pytest

from milrun import MilrunError, read_bags

pytestmark = pytest.mark.filterwarnings("ignore:.*left out column")
N = range(24)
NAMES = ["ada", "bo", "cy", "di", "ed", "flo", "gus", "hal", "ivy", "jo", "kit", "lu"]


def table(ids=None, **of_bags):
    ids = ids or [f"b{n}" for n in N]
    rows = pd.DataFrame({"slide": ids, "label": np.arange(len(ids)) // 2 % 2, **of_bags})
    return pd.concat([rows, rows]).assign(u=np.random.default_rng(0).normal(size=2 * len(ids)))


def advised(source, option, **options):
    with pytest.raises(MilrunError, match="--group-column none") as caught:
        read_bags(source, **options)
    assert read_bags(source, group_column="none", **options).groups is None
    value = re.search(rf"in a config, {option}: '?(.*?)'?\)\. If not", str(caught.value))[1]
    return read_bags(source, **{option: value}, **options)


@pytest.mark.parametrize(
    "name",
    [
        lambda n: f"TCGA-{'AB'[n // 12]}1-{4000 + n // 2}-01Z-00-DX{n % 2 + 1}.{uuid.UUID(int=n * 7919**9)}",
        lambda n: f"patient_{n // 2:03}_node_{n % 2}",
        lambda n: f"P{n // 2}_{'AB'[n % 2]}",
        lambda n: f"P{n // 2}{'AB'[n % 2]}",
        lambda n: f"m{n // 2}s{n % 2}",
        lambda n: f"S21-{500 + n // 2}-{1000 + n}",
        lambda n: f"{NAMES[n // 2]}_{n % 2}",
        lambda n: f"s{n}_P{n // 2}",
        lambda n: f"left and right {n} of Case {n // 2}",
        lambda n: f"{NAMES[n // 2]}_{('left', 'right')[n % 2]}",
        lambda n: f"S{n // 2}{'b' * (n % 2)}",
        lambda n: f"S{n // 2}{'_2' * (n % 2)}",
        lambda n: f"{('HE', 'IHC')[n % 2]}_P{n // 2}",
        lambda n: f"X{n // 2}#{n % 2}",
        lambda n: f"{n // 2}.{('left', 'right')[n % 2]}",
    ],
)
def test_a_patient_in_the_ids_is_asked_about_with_a_pattern_that_works(name):
    groups = advised(table(list(map(name, N))), "group_pattern").groups
    assert len(set(groups)) == 12 and (groups[::2] == groups[1::2]).all()


def test_one_patient_with_two_slides_is_enough():
    ids = [f"TCGA-{n % 5}A-{4000 + max(n, 1)}-01Z-00-DX{1 + (n == 0)}" for n in N]
    ids[0] = ids[1].replace("DX1", "DX2")
    assert len(set(advised(table(ids), "group_pattern").groups)) == 23


@pytest.mark.parametrize(
    "name",
    [
        lambda n: f"slide_{n}",
        lambda n: f"{('tumor', 'normal', 'test')[n % 3]}_{n // 3:03}",
        lambda n: f"cohort2_slide_{n}_HE",
        lambda n: f"TCGA-{n % 3}A-{4000 + n}-01Z-00-DX{1 + (n == 5)}",
        lambda n: f"patient_{n}_slide_1",
        lambda n: uuid.uuid5(uuid.NAMESPACE_OID, str(n)).hex,
        lambda n: str(uuid.uuid5(uuid.NAMESPACE_OID, str(n))),
        lambda n: f"{NAMES[n // 2]}-{('IOWA', 'OHIO')[n % 2]}",
        lambda n: f"{('MUSK', 'NON-MUSK')[n % 2]}-{n}",
        lambda n: f"CHEMBL{n}",
        lambda n: f"2020-{n // 4 + 1:02}-{n % 4 * 7 + 1:02}",
    ],
)
def test_ids_that_are_merely_numbered_need_no_flag(name):
    assert read_bags(table(list(map(name, N)))).groups is None


@pytest.mark.parametrize("in_labels_file", [False, True])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("mouse_id", lambda n: f"who{n // 2}"),
        ("cageID", lambda n: n // 8),
        ("animal", lambda n: n // 2),
        ("MRN", lambda n: 7000 + n // 2 * 31),
        ("source", lambda n: NAMES[n // 2]),
        ("lot", lambda n: f"L-{n // 4}"),
    ],
)
def test_a_column_that_ties_bags_is_asked_about(tmp_path, name, value, in_labels_file):
    source, options = table(**{name: list(map(value, N))}), {}
    if in_labels_file:
        source.drop(columns="u").drop_duplicates().to_csv(tmp_path / "labels")
        source, options = source[["slide", "u"]], {"labels_file": tmp_path / "labels"}
    assert advised(source, "group_column", **options).groups.tolist() == [str(value(n)) for n in N]


def test_categories_tie_nothing_and_predicting_needs_no_groups():
    facts = {
        "sex": ["f", "m"] * 12,
        "stage": ["I", "II", "III", "IV"] * 6,
        "taken": [f"2020-01-{n // 2 + 1}" for n in N],
    }
    assert read_bags(table(**facts)).groups is None
    assert read_bags(table(mouse_id=[n // 2 for n in N]), labelled=False).groups is None


def test_slides_whose_numbers_restart_are_not_merged():
    rows = pd.DataFrame({"patient": [*"ppqq"], "slide": [1, 2, 1, 2], "u": [0.5, 1, 2, 3]})
    model = {"labelled": False, "expected_features": ["u"]}
    with pytest.raises(MilrunError, match="--bag-column 'patient,slide'"):
        read_bags(rows, **model)
    data = read_bags(rows, bag_column="patient,slide", **model)
    assert (data.bag_ids.tolist(), data.groups.tolist()) == (["p/1", "p/2", "q/1", "q/2"], [*"ppqq"])


@pytest.mark.parametrize("pattern", [r"^P\d+", r"^(P\d+)_", r"^(P|Q)\d+", r"(.*)_\d"])
def test_a_pattern_s_match_or_marked_part_is_the_group(pattern):
    data = read_bags(table(["P1_1", "P1_2", "P10_1", "P2_1"]), group_pattern=pattern)
    assert data.groups.tolist() == ["P1", "P1", "P10", "P2"]
    with pytest.raises(MilrunError, match="matches nothing in the id 'x'"):
        read_bags(table(["P1_1", "x"]), group_pattern=pattern)
