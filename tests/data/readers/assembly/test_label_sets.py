"""Several labels per bag."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from milrun import MilrunError, read_bags
from tests.data.readers.arrays.test_containers import BAGS, IDS, SIZES, X, cells, mat, npz
from tests.data.readers.tables.test_tables import workbook

NAMES = ["desert", "sea", "sun set"]
Y = np.array([[1, 0, 1], [0, 1, 0], [1, 1, 0], [0, 0, 0]])
TABLE = pd.DataFrame({"bag": IDS, "u": X[:, 0], "v": X[:, 1]})
FLAGS = TABLE.assign(**dict(zip(NAMES, Y[IDS - 1].T, strict=True)))
LISTS = TABLE.assign(tags=["desert;sun set", " Sun Set ; desert;", "", "sea", "sea;desert", "desert;sea", ""])
ARFF = (
    "@relation r\n@attribute id {1,2,3,4}\n@attribute bag relational\n@attribute u real\n@attribute v real\n"
    "@end bag\n@attribute desert {0,1}\n@attribute sea {0,1}\n@attribute 'sun set' {0,1}\n@data\n"
    '1,"1,200\\n3,4\\n0,2",1,0,1\n2,"5,6",0,1,0\n3,"7,8\\n9,0",1,1,0\n4,"2,2",0,0,0\n'
)
MEKA = "@relation 'r: -C -3'\n@attribute id {1,2,3,4}\n@attribute u real\n@attribute v real\n"
MEKA += (
    ARFF[ARFF.index("@attribute desert") : ARFF.index("@data")]
    + "@data\n"
    + FLAGS.to_csv(index=False, header=False)
)
SOURCES = {
    "columns": (FLAGS.to_csv(index=False), {"label_column": NAMES}),
    "columns with commas": (FLAGS.to_csv(sep=";"), {"label_column": "DESERT, sea,sun set"}),
    "a range of columns": (FLAGS.to_csv(index=False), {"label_column": "4-6"}),
    "truth values": (FLAGS.astype(dict.fromkeys(NAMES, bool)).to_parquet(), {"label_column": NAMES}),
    "yes and no": (
        workbook(
            data=[list(FLAGS), *FLAGS.replace({name: {0: "No", 1: "yes"} for name in NAMES}).values.tolist()]
        ),
        {"label_column": NAMES},
    ),
    "a separator": (LISTS.to_csv(), {"label_column": "tags", "label_separator": ";"}),
    "lists in Parquet": (
        TABLE.assign(labels=[np.compress(row, NAMES).tolist() for row in Y[IDS - 1]]).to_parquet(),
        {"label_separator": ";"},
    ),
    "relational ARFF": (ARFF, {}),
    "MEKA": (MEKA, {}),
    "MIML": (mat(bags=cells(BAGS), targets=2 * Y.T - 1, class_name=cells(NAMES)), {}),
    "npz": (npz(X=X, bag_sizes=SIZES, Y=Y, label_names=NAMES), {}),
    "a variable each": (npz(X=X, bag_ids=IDS, **dict(zip(NAMES, Y.T, strict=True))), {"label_column": NAMES}),
}


@pytest.mark.parametrize("source", SOURCES)
def test_each_source_gives_the_matrix(read, values, source):
    data = read(SOURCES[source][0], **SOURCES[source][1])
    assert (values(data), data.y.tolist(), data.label_names) == (BAGS, Y.tolist(), NAMES)


@pytest.mark.parametrize("source", ["relational ARFF", "MEKA", "MIML", "npz"])
def test_one_label_or_some_can_be_chosen(read, values, source):
    data = read(SOURCES[source][0], label_column="sea")
    assert (values(data), (data.y > 0).tolist(), data.label_names) == (BAGS, [0, 1, 1, 0], None)
    assert read(SOURCES[source][0], label_column=["sea", "desert"]).y.tolist() == Y[:, [1, 0]].tolist()


@pytest.mark.parametrize("table", [FLAGS, LISTS], ids=["columns", "a separator"])
def test_in_a_second_file(read, tmp_path, table):
    table.drop(columns=["u", "v"]).drop_duplicates("bag")[::-1].to_csv(tmp_path / "labels", index=False)
    options = {"label_column": NAMES} if table is FLAGS else {"label_separator": ";"}
    assert read(TABLE.to_csv(), labels_file=tmp_path / "labels", **options).y.tolist() == Y.tolist()


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, sparse.csr_array, lambda y: y.astype(bool)])
def test_a_matrix_from_python(form):
    data = read_bags(BAGS, form(Y))
    assert (data.y.tolist(), data.label_names) == (Y.tolist(), ["0", "1", "2"])


def test_a_data_frame_names_the_labels_and_may_be_keyed_by_bag():
    truth = [[2, -1, 0], [1], [0, 1], [-1]]
    data = read_bags(TABLE, pd.DataFrame(Y, [1, 2, 3, 4], NAMES)[::-1], instance_labels=truth)
    assert (data.y.tolist(), data.label_names) == (Y.tolist(), NAMES)
    assert [codes.tolist() for codes in data.instance_labels] == truth
    with pytest.raises(MilrunError, match="0/1 matrix"):
        read_bags(BAGS, [{"a"}, {"a", "b"}, {"b"}, set()])


def test_instance_labels_name_a_label_each(read, refusal):
    table = FLAGS.assign(instance_label=["Sun set", "", "desert", "sea", "-1", "sea", "?"])
    assert np.concatenate(read(table.to_csv(), label_column=NAMES).instance_labels).tolist() == [
        2,
        -1,
        0,
        1,
        -1,
        1,
        -1,
    ]
    assert "'moon' is none of" in refusal(table.replace("?", "moon").to_csv(), label_column=NAMES)


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (FLAGS.replace({"sea": {1: 2}}), {"label_column": NAMES}, "line 5, column 'sea': one of several"),
        (FLAGS.replace({"sea": {1: None}}), {"label_column": NAMES}, "column 'sea': bag '2' has no label"),
        (FLAGS.assign(sea=[0, 1, 0, 1, 1, 1, 0]), {"label_column": NAMES}, "All rows of a bag"),
        (FLAGS, {"label_column": NAMES, "positive": 1}, "--positive 1"),
        (FLAGS, {"label_column": NAMES, "label_separator": ";"}, "--label-separator"),
        (LISTS.replace({"tags": {"sea": "?"}}), {"label_column": "tags", "label_separator": ";"}, "missing"),
    ],
)
def test_faults_are_named(refusal, table, options, words):
    assert words in refusal(table.to_csv(), **options)


def test_a_forgotten_or_wrong_separator_is_refused(read, refusal):
    text = "bag,label,u\na,x;y,1\nb,x,2\nc,y,3\n"
    assert "--label-separator ';'" in refusal(text) and "--label-separator ';'" in refusal(
        text, label_separator="|"
    )
    assert read(text, classes="*").y.tolist() == ["x;y", "x", "y"]


@pytest.mark.parametrize(
    "cells",
    [
        ["['a, b', 'c']", "['c']", "[]"],
        ['["a, b","c"]', '["c"]', "[]"],
        ["['a, b' 'c']", "['c']", "[]"],
        ["('a, b', 'c')", "('c',)", "()"],
        ["{'c', 'a, b'}", "{'c'}", "set()"],
        ['c("a, b", "c")', "c", "c()"],
    ],
)
def test_a_list_as_a_program_prints_it(read, refusal, cells):
    text = pd.DataFrame({"bag": [*"xyz"], "label": cells, "u": 1.5}).to_csv()
    data = read(text, label_separator=",")
    assert (data.label_names, data.y.tolist()) == (["a, b", "c"], [[1, 1], [0, 1], [0, 0]])
    assert "--label-separator" in refusal(text)
