"""Numbers and survival times as targets, covariates, and choosing bags."""

import re

import numpy as np
import pandas as pd
import pytest

from milrun import MilrunError, read_bags
from milrun.data.describe import describe
from tests.data.readers.arrays.test_containers import npz
from tests.data.readers.tables.test_tables import workbook

pytestmark = pytest.mark.filterwarnings("error::milrun.errors.MilrunWarning")
DAYS, DEAD = [120.5, 30, 1250, 0], [1, 0, 1, 0]
CLINICAL = pd.DataFrame(
    {
        "bag": [*"abcd"],
        "days": DAYS,
        "dead": DEAD,
        "age": [61, None, 48.5, 70],
        "stage": ["II", "I", None, "ii"],
    }
)
FEATURES = pd.DataFrame({"bag": [*"aabcdd"], "u": [1.5, 2, 3, 4, 5, 6], "v": [0, 1, 1, 0, 1, 0]})
TABLE = FEATURES.merge(CLINICAL)
SURVIVAL = {"time_column": "days", "event_column": "dead"}
FLAT_ARFF = (
    "@relation r\n@attribute bag {a,b,c,d}\n@attribute u real\n@attribute v real\n@attribute days real\n"
)
FLAT_ARFF += "@attribute dead {0,1}\n@attribute age real\n@attribute stage string\n@data\n"


def folder(place):
    for name, rows in FEATURES.groupby("bag"):
        np.save(place / name, rows[["u", "v"]].to_numpy())
    return place


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


GAPS = CLINICAL.astype(object).where(CLINICAL.notna(), "[Not Available]")
SOURCES = {
    "table": lambda place: (written(place / "t", TABLE.to_csv()), None),
    "decimal commas": lambda place: (written(place / "t", TABLE.to_csv(sep=";", decimal=",")), None),
    "Parquet": lambda place: (written(place / "t", TABLE.to_parquet()), None),
    "DataFrame": lambda place: (TABLE, None),
    "ARFF": lambda place: (
        written(place / "t", FLAT_ARFF + TABLE.to_csv(index=False, header=False, na_rep="?")),
        None,
    ),
    "npz": lambda place: (
        written(
            place / "t",
            npz(
                X=FEATURES[["u", "v"]].to_numpy(),
                bag_sizes=[2, 1, 1, 2],
                days=DAYS,
                dead=DEAD,
                age=CLINICAL["age"].to_numpy(),
                stage=["II", "I", "", "ii"],
            ),
        ),
        None,
    ),
    "DataFrame and labels file": lambda place: (FEATURES, written(place / "l", CLINICAL[::-1].to_csv())),
    "folder and workbook": lambda place: (
        folder(place),
        written(place / "l", workbook(notes=[["About"]], data=[list(GAPS), *GAPS.to_numpy().tolist()])),
    ),
    "folder and two tables": lambda place: (
        folder(place),
        [
            written(place / "l", CLINICAL[["bag", "age", "days", "dead"]].to_csv(sep=";", decimal=",")),
            written(place / "m", CLINICAL[["bag", "stage"]].to_csv()),
        ],
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_survival_with_covariates_from_every_source(tmp_path, values, source):
    data, labels = SOURCES[source](tmp_path)
    data = read_bags(data, labels_file=labels, covariates=["age", "stage"], **SURVIVAL)
    assert (data.target_kind, data.y["time"].tolist(), data.y["event"].tolist()) == ("survival", DAYS, DEAD)
    assert values(data) == [[[1.5, 0], [2, 1]], [[3, 1]], [[4, 0]], [[5, 1], [6, 0]]]
    np.testing.assert_array_equal(data.covariates["age"], [61, np.nan, 48.5, 70])
    assert data.covariates["stage"].tolist() == ["II", "I", None, "II"]


@pytest.mark.parametrize("source", SOURCES)
def test_a_number_from_every_source(tmp_path, source):
    data, labels = SOURCES[source](tmp_path)
    data = read_bags(data, labels_file=labels, value_column="days", covariates=["dead", "age", "stage"])
    assert (data.target_kind, data.y.dtype, data.y.tolist(), data.n_features) == ("number", float, DAYS, 2)


def test_the_description_counts_the_events():
    shown = describe(
        read_bags(TABLE.assign(dead=[1, 1, 0, 0, 0, 0]), covariates=["age", "stage"], **SURVIVAL)
    )
    assert "1 of 4 bags; the other 3 are censored" in shown
    assert "age (48.5 to 70, median 61; 1 missing), stage (I, II; 1 missing)" in shown


def with_event(name, cells):
    return FEATURES.merge(pd.DataFrame({"bag": [*"abcd"], "days": DAYS, name: cells}))


@pytest.mark.parametrize(
    ("name", "cells", "options"),
    [
        ("censorship", [0.0, 1.0, 0.0, 1.0], {"censored_column": "censorship"}),
        ("status", ["Dead", "Alive", "dead", "Alive"], {"event_column": "status"}),
        ("status", ["1:DECEASED", "0:LIVING"] * 2, {"censored_column": "status"}),
        ("status", [True, False] * 2, {"event_column": "status"}),
        ("status", [2, 1, 2, 1], {"event_column": "status", "positive": 2}),
        ("censor", DEAD, {"event_column": "censor", "positive": 1}),
    ],
)
def test_the_ways_to_say_what_happened(name, cells, options):
    assert read_bags(with_event(name, cells), time_column="days", **options).y["event"].tolist() == DEAD


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({"days": [5, 5, -3, 1, 2, 2]}, SURVIVAL, "line 4, column 'days': the time -3 is negative"),
        ({"days": [5, 5, None, 1, 2, 2]}, SURVIVAL, "line 4, column 'days': bag 'b' has no time.*--skip-unl"),
        ({"days": [5, 5, "'--", 1, 2, 2]}, SURVIVAL, "line 4, column 'days': bag 'b' has no time"),
        ({"days": [5, 5, ">9", 1, 2, 2]}, SURVIVAL, "line 4, column 'days': the time '>9' is not a finite"),
        ({"days": [5, 6, 3, 1, 2, 2]}, SURVIVAL, "line 3, column 'days': bag 'a' has the time '6' here"),
        ({"dead": [1, 1, 2, 0, 0, 0]}, SURVIVAL, "line 4, column 'dead': an event has two values"),
        ({"dead": [1, 1, 2, 2, 2, 2]}, SURVIVAL, r"line 4, column 'dead': cannot tell.*--positive 2\|1"),
        ({"dead": 0}, SURVIVAL, "column 'dead': no bag has an event"),
        ({"cens": 1}, {"time_column": "days", "censored_column": "cens"}, "no bag has an event"),
        ({"censorship": 1}, SURVIVAL | {"event_column": "censorship"}, "--censored-column censorship"),
        ({}, {"time_column": "days", "censored_column": "dead"}, "--event-column dead"),
        ({"days": 7}, {"value_column": "days"}, "column 'days': every bag has the value 7"),
        ({"days": np.inf}, {"value_column": "days"}, "line 2, column 'days'.* not a finite number"),
        ({}, SURVIVAL | {"covariates": "u"}, "line 3, column 'u': bag 'a' has the covariate '2' here"),
        ({}, SURVIVAL | {"covariates": "days"}, "cannot be both the covariate and the time"),
        ({}, SURVIVAL | {"covariates": "aeg"}, "no column 'aeg' for --covariates"),
    ],
)
def test_bad_input_is_named_with_its_place(refusal, changes, options, words):
    assert re.search(words, refusal(TABLE.assign(**changes).to_csv(), feature_columns="v", **options))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"time_column": "days"}, "needs --time-column.*--event-column.*--censored-column"),
        (SURVIVAL | {"value_column": "u"}, "either --value-column"),
        (SURVIVAL | {"label_column": "u"}, "There is one target"),
        ({"group_pattern": "(a"}, "no regular expression"),
    ],
)
def test_options_that_do_not_go_together(options, words):
    with pytest.raises(MilrunError, match=words):
        read_bags(TABLE, **options)


def test_a_fault_in_a_labels_file_is_placed_there(tmp_path):
    labels = written(tmp_path / "l.csv", CLINICAL.assign(days=[1, 2, -3, 4])[::-1].to_csv())
    with pytest.raises(MilrunError, match=r"l\.csv, line 3, column 'days': the time -3 is negative"):
        read_bags(FEATURES, labels_file=labels, **SURVIVAL)


def many(**of_bags):
    rows = pd.DataFrame({"bag": range(24), **of_bags}).loc[np.repeat(range(24), 2)]
    return rows.assign(u=np.random.default_rng(0).normal(size=48))


def test_what_is_part_of_the_target_is_never_a_feature():
    random = np.random.default_rng(1)
    days, dead = random.integers(1, 3000, 24), np.arange(24) % 2
    table = many(
        days=days,
        dead=dead,
        months=days // 30,
        rate=1 / days,
        alive=1 - dead,
        pfs_days=days - random.integers(0, 900, 24),
        weight=random.normal(size=24),
    )
    with pytest.warns(match="left out"):
        assert read_bags(table, **SURVIVAL).feature_names == ["weight", "u"]
    with pytest.raises(MilrunError, match="covariate 'months' follows from the target"):
        read_bags(table, covariates="months", feature_columns="u", **SURVIVAL)
    with pytest.raises(MilrunError, match="covariate 'status' follows from the target"):
        read_bags(
            table.assign(status=table["dead"].map({0: "A", 1: "D"})),
            covariates="status",
            feature_columns="u",
            **SURVIVAL,
        )


def test_one_word_among_many_ages_is_no_category():
    with pytest.raises(MilrunError, match=r"row 23, column 'age': the covariate '90\+'"):
        read_bags(many(label=[0, 1] * 12, age=[*map(str, range(50, 73)), "90+"]), covariates="age")


@pytest.mark.parametrize(
    "labels",
    [
        np.linspace(0, 1, 24),
        np.repeat(190 + 173 * np.arange(12), 2),
        np.repeat(np.arange(50, 62), 2),
        [f"{number} mg" for number in range(0, 240, 10)],
        [*map(str, np.linspace(0, 1, 23)), "<0.01"],
    ],
)
def test_labels_that_look_measured_point_to_the_value_column(labels):
    with pytest.raises(MilrunError, match="--value-column days"):
        read_bags(many(days=labels), label_column="days")
    assert read_bags(many(days=labels), label_column="days", classes="*").target_kind is None


def test_many_numbered_classes_need_no_flag():
    assert len(set(read_bags(many(label=np.arange(24) // 2)).y)) == 12


@pytest.mark.parametrize(
    "gap",
    ["[Not Available]", "'--", "--", "not reported", "Unknown", "[Discrepancy]", "#REF!", "n.a.", "", "-999"],
)
def test_a_placeholder_is_no_class(gap):
    table = many(label=["1", "0", gap] * 8)
    with pytest.raises(
        MilrunError, match=f"row 2, column 'label': bag '2' has no label.*{re.escape(gap)}.*--skip-unl"
    ):
        read_bags(table)
    for options in ({"skip_unlabelled": True}, {"classes": [0, 1]}):
        data = read_bags(table, **options)
        assert (data.y.tolist(), data.bag_ids[:3].tolist()) == ([1, 0] * 8, ["0", "1", "3"])
        assert data.bags[2].ravel().tolist() == table["u"].tolist()[6:8]


def test_classes_confirm_and_choose():
    table = many(label=["cat", "dog", "unknown"] * 8, size=np.random.default_rng(0).permutation(24))
    assert set(read_bags(table, classes=["CAT", "unknown"], positive="cat").y) == {"cat", "unknown"}
    data = read_bags(table, classes="dog", value_column="size")
    assert data.y.tolist() == table["size"].tolist()[2::6]
    with pytest.raises(MilrunError, match=r"no bag has the class 'cow'.*cat, dog"):
        read_bags(table, classes=["cat", "cow"])


@pytest.mark.parametrize(("labels", "slip"), [(["0", "1"], "about 1"), (["tumor", "normal"], "tumro")])
def test_a_slip_is_no_class(labels, slip):
    with pytest.raises(MilrunError, match=f"row 23, .*'{slip}'.*--classes"):
        read_bags(many(label=[*(labels * 12)[:23], slip]))


def test_targets_given_in_python():
    bags, survival = [[[1.0]], [[2.0]], [[4.0]]], np.array([(5, True), (2, False), (3, True)], "f8,?")
    data = read_bags(bags, survival, covariates=pd.DataFrame({"sex": ["f", None, "m"]}))
    assert (data.y.tolist(), data.covariates["sex"].tolist()) == (
        [(True, 5), (False, 2), (True, 3)],
        ["f", None, "m"],
    )
    assert read_bags(bags, [0.5, 1.5, 0.25]).target_kind == "number"
    assert read_bags(bags, [3, 1, 2], value_column="y").y.dtype == float
    assert read_bags(bags, [3.0, 1.0, 2.0]).target_kind is None


def test_a_model_s_hints_find_covariates_without_a_target(tmp_path):
    model = {"labelled": False, "expected_features": ["u", "v"], "hints": SURVIVAL | {"covariates": ["age"]}}
    for source, labels in (
        (TABLE.drop(columns=["days", "dead"]).assign(label=1), None),
        (FEATURES, written(tmp_path / "l", CLINICAL[["bag", "age", "stage"]].to_csv())),
    ):
        data = read_bags(source, labels_file=labels, **model)
        assert (data.y, data.covariates["age"].tolist()[2:]) == (None, [48.5, 70])
    assert read_bags(TABLE.assign(dead=0), **model).y["time"].tolist() == DAYS
