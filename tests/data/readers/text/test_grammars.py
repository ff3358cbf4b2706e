"""The rules of Weka's ARFF reader and of C4.5."""

import pytest

from milrun import MilrunError

HEADER = "@relation r\n@attribute id {a,'b %'}\n@attribute u real\n@attribute v real\n"
HEADER += "@attribute class {no,yes}\n@data\n"
FLAT = HEADER + "a,1,2,yes\na,3,4,yes\n'b %',5,0,no\n"
RELATIONAL = HEADER.replace("@attribute u", "@attribute bag relational\n@attribute u").replace(
    "@attribute c", "@end bag\n@attribute c"
)
RELATIONAL += "a,\"1,2\\n3,4\",yes\n'b %','5,0',no\n"
C45 = "a,i,1,2,yes.\na,j,3,4,yes.\nb %,k,5,0,no.\n"
NAMES = "| notes: none\nno,\n yes.\n\nbag: a, b %.\nname: ignore. u: continuous.\nv: continuous | cm\n"
SPELLINGS = {
    "comments": FLAT.replace("\n", " % it's {1,2}\n"),
    "comments without a space": FLAT.replace("\n", "%x\n"),
    "comments after a bag": RELATIONAL.replace("\n", '\t% "sure", no\n'),
    "spaces for commas": FLAT.replace(",", " "),
    "tabs between a bag's values": RELATIONAL.replace(",", "\t"),
    "commas and spaces": FLAT.replace("1,2", "1 2").replace("5,0", "5 0"),
    "weights of one": RELATIONAL.replace("yes\n", "yes,{1}\n").replace("no\n", "no {1.0}\n"),
    "sparse with a weight": FLAT.replace("'b %',5,0,no", "{0 'b %', 1 5}, {1} % c"),
    "escapes": FLAT.replace("'b %',", "'\\u0062\\040\\%',"),
    "a row beside @data": FLAT.replace("@data\n", "@DATA "),
    "a list of values over lines": FLAT.replace("{no,yes}", "{no, % first\n yes\n}"),
    "c45 comments": "| about, this, file\n" + C45.replace("\n", " | seen, twice.\n"),
    "c45 spaces": C45.replace("b %", "b   %").replace(",", " , "),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_result(read, values, spelling):
    data = read(SPELLINGS[spelling])
    assert values(data) == [[[1, 2], [3, 4]], [[5, 0]]]
    assert (data.bag_ids.tolist(), data.y.tolist()) == (["a", "b %"], ["yes", "no"])


@pytest.mark.parametrize("content", [FLAT, RELATIONAL])
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (",no\n", ",maybe\n", "column 'class': 'maybe' is not among the values that the header declares"),
        ("\n'b %'", "\nc", "column 'id': 'c' is not among"),
        ("v real", "v {0,2}", "column 'v': '4' is not among"),
        ("{no,yes}", "{no,yes,Yes}", "differ only in spelling"),
    ],
)
def test_undeclared_values_are_refused(refusal, content, old, new, words):
    assert words in refusal(content.replace(old, new))


def test_weights_are_not_dropped_in_silence(read):
    assert read(FLAT.replace("no\n", "no,{0.5}\n"), warns="line 9.*weights").y.tolist() == ["yes", "no"]


def test_c45_escapes(read):
    assert read(C45.replace("b %", r"b\, \|2\?")).bag_ids.tolist() == ["a", "b, |2?"]


def test_c45_measurements_in_the_second_column_are_features(read):
    assert read("a,0.5,1,yes.\na,1.5,2,yes.\nb,2.5,3,no.\n").n_features == 2


def test_the_names_file_is_followed(read, values, tmp_path):
    (tmp_path / "bags.names").write_text(NAMES.replace("u: continuous", "u: ignore"))
    assert values(read(C45)) == [[[2], [4]], [[0]]]
    with pytest.raises(MilrunError, match=r"line 3, column 5: the class 'maybe.' is not among.*bags.names"):
        read(C45.replace("no.", "maybe."))
    (tmp_path / "bags.names").write_text("1. Title: Our molecules\n2. Sources: many, and various.\n")
    assert read(C45).n_features == 2


def test_instances_inside_a_bag_may_have_weights(read, values):
    text = (
        "@relation r\n@attribute id {a,b}\n@attribute bag relational\n@attribute u numeric\n"
        "@attribute v numeric\n@end bag\n@attribute class {0,1}\n@data\n"
        "a,'1,2,{0.5}\\n3,4,{2}',1\nb,'5,6',0\n"
    )
    assert values(read(text, warns="line 9: rows have weights")) == [[[1, 2], [3, 4]], [[5, 6]]]


def test_a_numeric_id_is_no_feature(read):
    text = (
        "@relation r\n@attribute bag {a,b}\n@attribute ID numeric\n@attribute u numeric\n"
        "@attribute class {0,1}\n@data\na,1,0.5,1\na,2,0.1,1\nb,3,0.2,0\n"
    )
    assert read(text, warns="left out column 'ID'").feature_names == ["u"]
    assert read(text, feature_columns=["ID", "u"]).feature_names == ["ID", "u"]


def test_c45_values_other_than_the_class_are_checked(read, tmp_path):
    (tmp_path / "bags.names").write_text(NAMES.replace("v: continuous", "v: 0, 2.0, 4, 0.50."))
    assert read(C45.replace("5,0", "5,0.5").replace("3,4", "3,?"), missing="impute").n_features == 2
    with pytest.raises(MilrunError, match=r"line 2, column 4: '7' is not among the values that bags.names"):
        read(C45.replace("3,4", "3,7"))
    assert read(C45.replace("3,4", "3,7"), ignore_columns=[4]).n_features == 1
    read(C45.replace("b %", "c"), warns="line 3, column 1: 'c' is not among")


def class_before(last, cells, classes=("yes", "yes", "no", "no")):
    header = "@relation r\n@attribute id {a,b}\n@attribute Class {no,yes}\n@attribute u real\n"
    rows = [f"{'aabb'[n]},{classes[n]},{n}.5,{cells[n]}\n" for n in range(4)]
    return f"{header}@attribute {last}\n@data\n" + "".join(rows)


@pytest.mark.parametrize("options", [{}, {"labelled": False}, {"label_column": "class"}])
@pytest.mark.parametrize("last", ["v real", "v {0,1}"])
def test_the_attribute_called_class_need_not_be_last(read, last, options):
    data = read(class_before(last, "0100"), **options)
    assert (data.y.tolist(), data.feature_names) == (["yes", "no"], ["u", "v"])


def test_a_last_attribute_that_may_be_the_class_too(read, refusal):
    text = class_before("active {0,1}", "0011")
    assert "--label-column Class|active" in refusal(text)
    data = read(text, label_column="Class")
    assert (data.y.tolist(), data.feature_names) == (["yes", "no"], ["u"])
    assert read(text, label_column="active", ignore_columns=["Class"]).y.tolist() == [0, 1]
    assert read(class_before("active {0,1}", "0011", ["yes", "no"] * 2)).y.tolist() == [0, 1]
    assert read(text, ignore_columns=["Class"]).y.tolist() == [0, 1]


def test_the_class_may_come_before_the_bag(read):
    text = (
        "@relation r\n@attribute id {a,b}\n@attribute class {no,yes}\n@attribute bag relational\n"
        "@attribute u real\n@end bag\n@attribute size real\n@data\na,yes,'1\\n2',2\nb,no,'3',1\n"
    )
    assert read(text).y.tolist() == ["yes", "no"]
