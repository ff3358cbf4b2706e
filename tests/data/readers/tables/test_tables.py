import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from milrun import MilrunError, read_bags

CLEAN = """bag_id,label,weight,length
café 1,yes,1250.5,-3
café 1,yes,0.25,4
007,no,2.5,1
7,yes,7,2000
"""
BAGS = [[[1250.5, -3], [0.25, 4]], [[2.5, 1]], [[7, 2000]]]
LINES = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def frame():
    return pd.read_csv(io.StringIO(CLEAN), dtype={"bag_id": str})


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


ROWS = [list(frame()), *frame().to_numpy().tolist()]
SPELLINGS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": frame().to_csv(index=False, decimal=","),
    "thousands points": EUROPEAN.replace("1250", "1.250").replace("2000", "2.000"),
    "thousands spaces": EUROPEAN.replace("1250", "1\u00a0250"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"').replace("2000", '"2,000"'),
    "sep line": "sep=;\n" + EUROPEAN,
    "title": "Study 4, by bag\n\n" + CLEAN,
    "padded title": "Study,,,\n,,,\n" + CLEAN,
    "export details": "Patient:,Smith\nYear,2021\n" + CLEAN,
    "comments": '# a 5" disk\n' + CLEAN + "# the end\n",
    "blank rows": "\n\n".join(LINES) + "\n  \n,,,\n",
    "units row": "\n".join([LINES[0], ",,g,mm", *LINES[1:]]),
    "spaces": CLEAN.replace(",", " , "),
    "spaces and quotes": "\n".join(", ".join(f'"{cell}"' for cell in line.split(",")) for line in LINES),
    "aligned": "\n".join("   ".join(f'"{cell}"' for cell in line.split(",")) for line in LINES),
    "name case": CLEAN.replace("bag_id,label", " Bag ID ,LABEL"),
    "label case": CLEAN.replace("7,yes", "7, YES "),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "trailing commas below the header": LINES[0] + "\n" + ",\n".join(LINES[1:]),
    "pandas index": frame().to_csv(),
    "pandas index twice": pd.read_csv(io.StringIO(frame().to_csv()), dtype=str).to_csv(),
    "r row names": "\n".join([LINES[0], *(f"{n},{line}" for n, line in enumerate(LINES[1:], 1))]),
    "scattered rows": "\n".join(LINES[n] for n in (0, 1, 3, 4, 2)),
    "label on the first row only": CLEAN.replace("yes,0.25", ",0.25"),
    "odd numbers": CLEAN.replace("0.25", ".25").replace("-3", "−3").replace(",4", ",+4.0e+00"),
    "parquet": frame().to_parquet(),
    "parquet with an index": frame().set_axis([5, 9, 2, 4]).to_parquet(),
    "parquet with categories": frame().astype({"label": "category", "weight": "float32"}).to_parquet(),
    "xlsx": workbook(data=ROWS),
    "xlsx with notes": workbook(notes=[["About"], ["Made in", 2021]], data=[["Title"], [], *ROWS]),
    "xlsx with a typed comma": workbook(data=[*ROWS[:3], ["007", "no", "2,5", 1], ROWS[4]]),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_result(read, values, spelling):
    data = read(SPELLINGS[spelling])
    assert values(data) == BAGS
    assert data.bag_ids.tolist() == ["café 1", "007", "7"]
    assert data.y.tolist() == ["yes", "no", "yes"]
    assert data.positive_label == "yes"
    assert data.feature_names == ["weight", "length"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("2.5", "", ["line 4, column 'weight'", "missing", "--missing impute", "missing: impute"]),
        ("2.5", "N/A", ["line 4, column 'weight'", "missing"]),
        ("2.5", "-inf", ["line 4, column 'weight'", "infinite"]),
        ("2.5", "1e999", ["line 4, column 'weight'", "infinite"]),
        ("2.5", "about 2", ["line 4, column 'weight'", "'about 2' is not a number"]),
        ("1250.5", "#DIV/0!", ["line 2, column 'weight'", "not a number"]),
        ("2.5,1", "2.5", ["line 4", "3 values", "column 'length'"]),
        ("2.5", "2,5", ["line 4, column 5", "5 values"]),
        ("2.5", '"2,5"', ["line 4, column 'weight'", "decimal comma"]),
        ("2000", '"2,000"', ["line 5, column 'length'", "decimals or thousands", "--decimal"]),
        ("yes,0.25", "no,0.25", ["line 3, column 'label'", "line 2", "--instance-label-column label"]),
        ("007,no", "007,", ["line 4, column 'label'", "no label"]),
        ("007", "", ["line 4, column 'bag_id'", "bag id is missing"]),
        ("007", '"007', ["line 4", "quotation mark"]),
        ("7,yes", "7,1", ["line 4", "spelled in several ways"]),
        ("bag_id", "thing", ["--bag-column", "bag_column:", "'thing'"]),
        ("label", "verdict", ["--label-column", "--labels-file"]),
        ("length", "class", ["'label' and 'class'", "--label-column"]),
        ("length", "weight", ["two columns are called 'weight'"]),
    ],
)
def test_a_fault_is_named_by_line_and_column(refusal, old, new, words):
    message = refusal(CLEAN.replace(old, new))
    assert all(word in message for word in words), message


@pytest.mark.parametrize("blank", ["", ",,,", "   "])
def test_lines_are_counted_as_an_editor_does(refusal, blank):
    text = f'Title\r\n\r\n{LINES[0]}\r\n"two\r\nlines",no,1,1\r\n{blank}\r\na,no,1,x\r\n'
    assert "line 7, column 'length'" in refusal(text)


def test_a_fault_far_below_the_sampled_rows_is_found(refusal):
    assert "line 3006, column 'length'" in refusal(CLEAN + "7,yes,1.5,2\n" * 3000 + "7,yes,1.5,two\n")


def test_a_decimal_comma_far_below_the_sampled_rows_is_found(read):
    assert read("bag;label;x\n" + "a;1;2\n" * 500 + "b;0;2,5\n").bags[1].tolist() == [[2.5]]


def test_an_ambiguous_mark_is_settled_by_the_option(read, refusal):
    text = "bag\tlabel\tx\na\t1\t1,234\nb\t0\t5\n"
    assert "decimal: ','" in refusal(text)
    assert read(text, decimal=",").bags[0].item() == 1.234
    assert read(text, decimal=".").bags[0].item() == 1234
    assert read(text.replace("\t", ";")).bags[0].item() == 1.234
    assert "decimals or thousands" in refusal(text.replace("\t", ";").replace(",", "."))


@pytest.mark.parametrize(("delimiter", "mark"), [";.", ";,", "\t.", "|.", ",."])
def test_three_digits_beside_a_whole_number_may_be_thousands(read, refusal, delimiter, mark):
    text = "bag label x\na 1 1_250\nb 0 980\n".replace(" ", delimiter).replace("_", mark)
    assert "--decimal" in refusal(text) and "--decimal" in refusal(
        text, value_column="x", feature_columns="label"
    )
    assert read(text, decimal=".,".replace(mark, "")).bags[0].item() == 1250
    assert read(text.replace("980", f"0{mark}5")).bags[0].item() == 1.25


@pytest.mark.parametrize("gap", ["?", "[Not Available]"])
def test_imputation_fills_the_gaps_and_remembers_them(read, refusal, gap):
    bags = read(CLEAN.replace("2.5", gap), missing="impute").bags
    assert bags[1][0, 0] == 7 and np.isnan(bags.as_read[1][0, 0])
    assert "infinite" in refusal(CLEAN.replace("2.5", "inf"), missing="impute")


def test_columns_that_are_no_features_are_left_out_aloud(read, values):
    assert values(read(frame().assign(remarks="fine").to_csv(), warns="left out column 'remarks'")) == BAGS
    assert values(read(frame().assign(scanner_id=3).to_csv(), warns="'scanner_id'")) == BAGS
    assert values(read(CLEAN + "Total,,1260.25,2002\n", warns="line 6.*'Total'")) == BAGS
    summed = CLEAN.replace("yes", "1").replace("no", "0") + "Total,3,1260.25,2002\n"
    assert values(read(summed, warns="line 6.*'Total'")) == BAGS


def test_numbers_with_units_are_not_mistaken_for_remarks(refusal):
    assert "'12 kg' is not a number" in refusal(frame().assign(mass="12 kg").to_csv())


def test_all_roles_by_their_usual_names(read):
    data = read(
        "Slide,Patient,Tile,Tile label,Diagnosis,Split,x,y\n"
        "s1,01,a,0,Tumor,Training,1,2\ns2,1,a,0,Normal,TEST,3,4\ns1,01,b,1,Tumor,training,5,6\n"
    )
    assert data.feature_names == ["x", "y"]
    assert data.groups.tolist() == ["01", "1"]
    assert data.folds.tolist() == ["train", "test"]
    assert [ids.tolist() for ids in data.instance_ids] == [["a", "b"], ["a"]]
    assert [keys.tolist() for keys in data.instance_labels] == [[0, 1], [0]]


def test_all_roles_by_option(read, refusal):
    text = "a,b,c,d,e,f1,f2,g\n01,cat,1,h,2,1,2,9\n01,cat,2,h,2,3,4,9\n1,dog,1,k,1,5,6,9\n"
    options = {"bag_column": 1, "label_column": "B", "instance_column": "c", "group_column": "d"}
    data = read(text, **options, fold_column="e", feature_columns="f*", positive="CAT")
    assert (data.bag_ids.tolist(), data.folds.tolist(), data.pos_label) == (["01", "1"], [2, 1], "cat")
    assert data.feature_names == ["f1", "f2"]
    assert read(text, **options, ignore_columns=["e", "7-8"]).feature_names == ["f1"]
    assert "Did you mean 'f1'" in refusal(text, **options, ignore_columns="ff1")
    assert "Choices: cat, dog" in refusal(text, **options, positive="cow")


def test_a_group_must_not_change_inside_a_bag(read, refusal):
    text = "bag,group,label,x\na,1,1,0\na,2,1,1\nb,3,0,2\n"
    assert "line 3, column 'group'" in refusal(text)
    assert read(text, group_column="none", feature_columns=["group", "x"]).n_features == 2


def test_an_image_per_row_is_an_instance_of_its_patient(read):
    data = read("patient,image,label,x\np,1.png,1,0\np,2.png,1,1\nq,3.png,0,2\n")
    assert (data.bag_ids.tolist(), data.instance_ids[0].tolist()) == (["p", "q"], ["1.png", "2.png"])


def test_instance_labels_alone_give_the_bag_labels(read):
    text = "bag,label,x\na,no,0\na,yes,1\nb,no,2\n"
    for data in (read(text, instance_label_column="label"), read(text.replace("label", "instance_label"))):
        assert data.y.tolist() == ["yes", "no"]
        assert [keys.tolist() for keys in data.instance_labels] == [[0, 1], [0]]


def test_instance_labels_that_repeat_the_bag_label_are_no_truth(read):
    assert read("bag,label,instance_label,x\na,1,1,0\na,1,1,1\nb,0,0,2\n").instance_labels is None


def test_key_instances_tell_the_positive_class(read, refusal):
    text = "bag,label,instance_label,x\na,cat,0,0\na,cat,1,1\nb,dog,0,2\n"
    assert read(text).positive_label == "cat"
    assert "negative bag 'a'" in refusal(text, positive="dog")


def test_columns_are_matched_to_a_model_by_name(read, refusal, values):
    text = frame().drop(columns="label").assign(extra=1).rename(columns=str.upper).to_csv()
    data = read(text, labelled=False, expected_features=["length", "weight"])
    assert data.y is None
    assert values(data)[0] == [[-3, 1250.5], [4, 0.25]]
    assert "needs the feature column 'height'" in refusal(text, labelled=False, expected_features=["height"])


@pytest.mark.parametrize(
    "labels",
    [
        "bag_id,label\n7,yes\n007,no\ncafé 1,yes\n",
        "7,yes\n007,no\ncafé 1,yes\n",
        "name;verdict\n7.svs;YES\n007.svs;no\nCAFÉ 1.svs;yes\n",
        ",case_id,slide_id,label\n0,p,7,yes\n1,p,007,no\n2,q,café 1,yes\n",
    ],
)
def test_labels_in_a_second_file(read, tmp_path, labels):
    (tmp_path / "labels").write_text(labels, encoding="utf-8")
    data = read(frame().drop(columns="label").to_csv(), labels_file=tmp_path / "labels")
    assert np.char.lower(data.y).tolist() == ["yes", "no", "yes"]
    assert (data.groups is not None) == ("case_id" in labels)


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ("bag,label\n7,yes\ncafé 1,yes\n", r"line 4: bag '007' has no label.*has '7', but ids are text"),
        ("bag,label\n7,yes\n007,no\ncafé 1,yes\n7,no\n", r"labels, line 5, column 'label'.*line 2"),
        (
            "bag,label\n7,yes\n007,yes\ncafé 1,no\n",
            r"line 2, column 'label'.*'no' in column 'label' of labels",
        ),
    ],
)
def test_faults_in_the_second_file(read, tmp_path, labels, words):
    (tmp_path / "labels").write_text(labels, encoding="utf-8")
    with pytest.raises(MilrunError, match=words):
        read(CLEAN, labels_file=tmp_path / "labels")


def test_two_sheets_of_data_need_the_option(read, refusal):
    content = workbook(first=ROWS, second=ROWS[:4])
    assert "--sheet first" in refusal(content)
    assert len(read(content, sheet="Second")) == 2
    assert "row 3, column 'weight'" in refusal(workbook(data=[*ROWS[:2], ["a", "no", None, 1]]))


def test_numbers_stored_in_a_workbook_keep_their_value_under_any_decimal_mark(read):
    content = workbook(data=[ROWS[0], ["a", "no", -1.234, "1.234"]])
    assert read(content, decimal=",").bags[0].tolist() == [[-1.234, 1234]]


def test_a_column_of_embeddings(read, values):
    table = pd.DataFrame({"bag": [1.0, 2.0], "label": [True, False], "vector": [[1.0, 2.0], [3.0, 4.0]]})
    data = read(table.to_parquet())
    assert (values(data), data.bag_ids.tolist(), data.positive_label) == (
        [[[1, 2]], [[3, 4]]],
        ["1", "2"],
        "True",
    )


@pytest.mark.parametrize(("content", "words"), [("", "empty"), (" \n\n", "empty"), (LINES[0], "no rows")])
def test_files_without_data(refusal, content, words):
    assert words in refusal(content)


def test_mistakes_in_the_call(tmp_path):
    with pytest.raises(MilrunError, match="no such file"):
        read_bags(tmp_path / "absent.csv")
    with pytest.raises(MilrunError, match="Did you mean 'bag_column'"):
        read_bags(frame(), bag_col="bag_id")


@pytest.mark.parametrize(
    ("content", "field", "warning"),
    [
        ("bag,label,f\na,1,1\na,1,2\nb,?,3\n", "y", "line 4.*'b' has no label.* The labels are not used"),
        ("bag,label,class,f\na,1,1,1\na,1,1,2\n", "y", "could each be the bag label"),
        ("bag,label,is_key,f\na,1,1,1\na,1,,2\n", "instance_labels", "line 3.*instance label is missing"),
        ("bag,patient,f\na,p,1\nb,,2\n", "groups", "line 3.*'b' has no group"),
    ],
)
def test_flawed_labels_that_are_not_needed_are_never_dropped_in_silence(read, content, field, warning):
    assert getattr(read(content, warns=warning, labelled=False), field) is None


def test_a_confidence_is_no_conformation_id(read):
    assert read("bag,label,conf,f\na,1,0.9,1\na,1,0.5,2\nb,0,0.7,3\n").feature_names == ["conf", "f"]
    assert read("bag,label,conf,f\na,1,1,1\na,1,2,2\nb,0,1,3\n").feature_names == ["f"]


@pytest.mark.parametrize("delimiter", [" ", "\t"])
def test_the_row_names_that_r_writes(read, refusal, values, delimiter):
    text = '"bag" "label" "u"\n"p7" "a" 1 0.5\n"p2" "a" 1 2\n\n"p4" "b" 0 3\n'.replace(" ", delimiter)
    data = read(text)
    assert (data.bag_ids.tolist(), data.y.tolist(), values(data)) == (
        ["a", "b"],
        [1, 0],
        [[[0.5], [2]], [[3]]],
    )
    assert "name that column in the header" in refusal(text.replace('"', ""))
    assert "the row has 4 values" in refusal(text.replace("p2", "p7"))


@pytest.mark.parametrize(("header_end", "row_end"), [("", ""), (",", ","), ("", ",")])
def test_row_names_beside_a_trailing_separator(read, values, header_end, row_end):
    rows = "".join(f"{n},{bag},{n % 2},{n}.5{row_end}\n" for n, bag in enumerate("abab", 1))
    data = read(f"bag,label,u{header_end}\n{rows}")
    assert (data.y.tolist(), values(data)) == ([1, 0], [[[1.5], [3.5]], [[2.5], [4.5]]])


def test_values_under_no_name_may_be_a_shifted_header(refusal):
    assert "header may be shifted" in refusal("bag,label,u,\n7,3,1,0.5\n9,3,1,2\n4,5,0,3\n")


def test_doubtful_ids_are_settled_by_naming_their_column(read, refusal):
    for text, name in (
        ("bag,label,u\nA1,1,1\na1,1,2\nb,0,3\n", "bag"),
        ("id,label,u\n1,1,1\n2,1,2\n3,0,3\n4,0,1\n", "id"),
    ):
        assert f"--bag-column {name}" in refusal(text)
        assert read(text, bag_column=name).n_instances == text.count("\n") - 1


def test_a_table_in_a_zip_archive(read, values):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("../bags.csv.zip", CLEAN)
        archive.writestr("__MACOSX/._bags.csv", "")
    assert values(read(buffer.getvalue())) == BAGS


def test_features_without_names_need_their_order_confirmed(read, refusal):
    text, model = "a,1.5,2\na,3,4\nb,5,6\n", {"labelled": False, "expected_features": ["weight", "length"]}
    assert "--feature-columns 2-3" in refusal(text, **model)
    assert read(text, feature_columns="2-3", **model).n_features == 2
    assert read(text, labelled=False, expected_features=["f1", "f2"]).n_features == 2
