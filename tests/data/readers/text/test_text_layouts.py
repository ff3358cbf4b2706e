import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

BAGS = [[[1.5, 0], [3, 4]], [[0, 6.5]], [[7, 8], [0, 0]]]
ROWS = [("5", 1, 1, 1.5, 0), ("5", 2, 1, 3, 4), ("2", 3, 0, 0, 6.5), ("9", 4, 1, 7, 8), ("9", 5, 1, 0, 0)]
FEATURES = "@attribute a numeric\n@attribute 'b c' REAL\n"
RELATIONAL = (
    f"% note\n@RELATION r\n @attribute id {{2,5,9,11}}\n@attribute bag relational\n{FEATURES}@end bag\n"
)


def rows(pattern, separator=","):
    def pairs(*cells):
        return separator.join(f"{index}:{value}" for index, value in enumerate(cells, 1) if value)

    return "".join(
        pattern.format(bag=b, n=n, y=y, a=a, b=c, pairs=pairs(a, c)) + "\n" for b, n, y, a, c in ROWS
    )


LABELLED = {
    "label-first": rows("{y},{bag},{a},{b}"),
    "label-first from numpy": rows("{y:e},{bag}.0,{a:e},{b:e}"),
    "label-first from pandas": pd.read_csv(io.StringIO(rows("{y},{bag},{a},{b}")), header=None).to_csv(),
    "label-first with a title": "My data\n\n" + rows("{y}, {bag}, {a}, {b},"),
    "bag-first": rows("{bag},{y},{a},{b}"),
    "c45": rows("{bag},c{n},{a},{b},{y}."),
    "c45 without the full stop": rows("{bag},c{n},{a},{b},{y}"),
    "mill": rows("i{n},{bag},{y},{a},{b}"),
    "mill with numbers": rows("{n},{bag},{y},{a},{b}"),
    "mill sparse": rows("i{n},{bag},{y},{pairs}"),
    "andrews": "# comment\n" + rows("{n}:{bag}:{y} {pairs} ", " "),
    "lamda": "% Column1: Bag ID\n% Column2: Bag class label\n" + rows("{bag} {y}  {n} {y}\t{a} {b} "),
    "flat arff": f"@relation r\n@attribute id {{5,2,9}}\n{FEATURES}@attribute c {{0,1}}\n@data\n% x\n"
    + rows("'{bag}',{a},{b},{y}"),
    "flat arff with names": f"@relation r\n@attribute id {{5,2,\n9}}\n@attribute n {{1,2,3,4,5}}\n{FEATURES}"
    + "@attribute c {0,1}\n@data\n"
    + rows("{bag},{n},{a},{b},{y}"),
    "sparse arff": f"@relation r\n@attribute id {{5,2,9}}\n{FEATURES}@attribute c {{0,1}}\n@data\n"
    + rows("{{0 {bag}, 1 {a}, 2 {b}, 3 {y}}}").replace(" 1 0,", "").replace(", 3 0", ""),
    "keel": "@relation r\n@attribute id{5,2,9}\n@attribute a real [-9.0, 130.0]\n@attribute b integer[0,8]\n"
    + "@attribute Class{0,1}\n@inputs id, a, b,\n@output Class\n@data\n"
    + rows("{bag}, {a}, {b}, {y}"),
    "relational": RELATIONAL
    + "@attribute class {0,1}\n@data\n"
    + "\n".join([r'5,"1.5,0\n3,4",1', "2, '0,6.5,' ,0", r'9,"7,8,\n0,0,\n",1']),
}
UNLABELLED = {
    "ids and features": rows("{bag},{a},{b}"),
    "label-first": rows("?,{bag},{a},{b}"),
    "c45": rows("{bag},c{n},{a},{b}"),
    "c45 with question marks": rows("{bag},c{n},{a},{b},?."),
    "mill": rows("i{n},{bag},{a},{b}"),
    "mill sparse": rows("i{n},{bag},{pairs}"),
    "andrews": rows("{n}:{bag} {pairs}", " "),
    "flat arff": f"@relation r\n@attribute id {{5,2,9}}\n{FEATURES}@data\n" + rows("{bag},{a},{b}"),
    "relational": LABELLED["relational"].replace('",1', '",?').replace(" ,0", ",?"),
    "relational without a class": RELATIONAL + '@data\n5,"1.5,0\\n3,4"\n2,"0,6.5"\n9,"7,8\\n0,0"',
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n\r\n"])
@pytest.mark.parametrize("layout", LABELLED)
def test_each_layout_is_detected(read, values, layout, line_end):
    data = read(LABELLED[layout].replace("\n", line_end))
    assert values(data) == BAGS
    assert [float(text) for text in data.bag_ids] == [5, 2, 9]
    assert (data.y.tolist(), data.instance_labels) == ([1, 0, 1], None)
    assert sparse.issparse(data.bags[0]) == (layout in ("mill sparse", "andrews"))


@pytest.mark.parametrize("layout", LABELLED)
def test_labels_are_no_obstacle_to_prediction(read, values, layout):
    assert values(read(LABELLED[layout], labelled=False, expected_features=2)) == BAGS


@pytest.mark.parametrize("expected", [2, None])
@pytest.mark.parametrize("layout", UNLABELLED)
def test_unlabelled_files(read, values, layout, expected):
    data = read(UNLABELLED[layout], labelled=False, expected_features=expected)
    assert (values(data), data.bag_ids.tolist(), data.y) == (BAGS, ["5", "2", "9"], None)


def test_a_label_is_not_taken_for_a_bag_id_to_suit_a_model(refusal):
    assert "has 2 features" in refusal(LABELLED["label-first"], labelled=False, expected_features=3)


def test_labels_that_vary_in_most_positive_bags_are_the_instances(read, refusal):
    text = "".join(f"i{n},b{n // 2},{int(n % 4 == 0)},{n % 3}.5,2\n" for n in range(24))
    assert np.concatenate(read(text).instance_labels).tolist() == [1, 0, 0, 0] * 6
    slip = "".join(f"i{n},b{n // 2},{int(n % 4 < 2 or n == 7)},{n % 3}.5,2\n" for n in range(24))
    assert "line 8, column 3: bag 'b3' has the label '1' here" in refusal(slip)


@pytest.mark.parametrize("layout", ["mill", "mill sparse"])
def test_a_label_that_varies_in_one_bag_is_a_slip_unless_declared(read, refusal, layout):
    text = LABELLED[layout].replace("i2,5,1", "i2,5,0")
    assert "--instance-label-column 3" in refusal(text)
    data = read(text, instance_label_column=3)
    assert data.y.tolist() == [1, 0, 1]
    assert [keys.tolist() for keys in data.instance_labels] == [[1, 0], [0], [1, 1]]


def test_columns_that_fit_two_layouts_need_the_option(read, refusal):
    text = "a,p,1,5,0\nb,q,0,6,1\nc,r,1,7,1\n"
    assert "--layout mill|c45" in refusal(text)
    assert read(text, layout="c45").y.tolist() == [0, 1, 1]
    assert read(text, bag_column=2, label_column=3, ignore_columns=[1]).y.tolist() == [1, 0, 1]


def test_a_matrix_of_measurements_is_no_data_set(refusal):
    np.savetxt(text := io.StringIO(), np.random.default_rng(0).normal(size=(20, 5)), delimiter=",")
    assert "--bag-column" in refusal(text.getvalue())


@pytest.mark.parametrize(
    ("layout", "old", "new", "words"),
    [
        ("label-first", "6.5", "x", "line 3, column 4: 'x' is not a number"),
        ("label-first", "1.5", "x", "line 1, column 3: 'x' is not a number"),
        ("label-first", "1.5,0", "1.5", "line 1: the row has 3 values"),
        ("c45", "6.5", "?", "line 3, column 4: a value is missing"),
        ("keel", ", 6.5", "", "line 11, column 'Class': the row has 3 values"),
        ("flat arff", "id {5,2,9}", "length numeric", "--bag-column"),
        ("flat arff", "@data", "", "expected @attribute or @data"),
        ("relational", "3,4", "3,?", "line 10, instance 2, column 'b c': a value is missing"),
        ("relational", "3,4", "3", "line 10, instance 2, column 'b c': the row has 1 value,"),
        ("relational", '3,4"', "3,4", "line 10, column 2: a quotation mark"),
        ("relational", "0,6.5,", "", "line 11: the bag has no instances"),
        ("mill sparse", "2:4", "2:four", "line 2, pair 2: '2:four'"),
        ("mill sparse", "2:4", "2:nan", "line 2, feature 2: a value is missing"),
        ("mill sparse", "2:4", "1:4", "line 2, pair 2: feature 1 is given twice"),
        ("mill sparse", "2:4", "0:4", "start at 1"),
        ("andrews", "2:4", "99999999999999999999999:4", "above the limit of 10,000,000"),
    ],
)
def test_a_fault_is_named(refusal, layout, old, new, words):
    assert words in refusal(LABELLED[layout].replace(old, new))


def test_a_sparse_file_takes_the_width_that_is_asked_for(read, refusal, values):
    assert read(LABELLED["andrews"], n_features=66_000).n_features == 66_000
    assert "above --n-features 1" in refusal(LABELLED["andrews"], n_features=1)
    assert values(read(LABELLED["andrews"], expected_features=1, warns="left out 3 values"))[0] == [
        [1.5],
        [3],
    ]


def test_a_nominal_feature_becomes_a_feature_per_value(read, values):
    header = "@relation r\n@attribute id {a,b}\n@attribute atom {c,h,o}\n@attribute class {0,1}\n@data\n"
    data = read(header + "a,h,1\na,h,1\nb,c,0\n")
    assert data.feature_names == ["atom=c", "atom=h", "atom=o"]
    assert values(data) == [[[0, 1, 0], [0, 1, 0]], [[1, 0, 0]]]


def test_the_leading_fields_of_a_sparse_file_can_be_numbered(read, refusal):
    content = "a:1:1 1:5\na:2:1 2:6\nb:3:0 1:7\n"
    data = read(content, bag_column=1, instance_column=2)
    assert data.bag_ids.tolist() == ["a", "b"]
    assert data.instance_ids[0].tolist() == ["1", "2"]
    assert "number from 1 to 3" in refusal(content, bag_column="molecule")
    assert "cannot be both" in refusal(content, label_column=2)


def test_features_are_chosen_from_the_full_width_of_a_sparse_file(read, values):
    content = "1:a:1 1:5 2:6\n2:b:0 1:7\n"
    expected = [[[6, 0, 0]], [[0, 0, 0]]]
    assert values(read(content, n_features=4, ignore_columns=[1])) == expected
    assert values(read(content, expected_features=3, ignore_columns=[1])) == expected
    assert values(read(content, expected_features=3, feature_columns=["2-4"])) == expected
