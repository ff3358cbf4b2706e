"""Label tables that are joined through patients, and split files."""

import pytest

from milrun import MilrunError
from tests.data.readers.tables.test_tables import workbook

DATA = "slide,u\n" + "".join(f"{slide},{slide}.5\n{slide},0\n" for slide in range(1, 7))
PATIENTS, LABELS = ["4", "3", "4", "3", "2", "1"], [1, 0, 1, 0, 0, 1]
SLIDES = "patient,sex,filename\n" + "".join(
    f"{p},{'fm'[int(p) % 2]},{s}.svs\n" for s, p in enumerate(PATIENTS, 1)
)
# Patients and slides are both numbered, and there are more patients than have slides.
CLINICAL = "sex,patient,label\nm,1,1\nf,2,0\nm,3,0\nf,4,1\nm,5,1\nf,6,1\nm,7,0\n"
PARTS = ["train", "train", "train", "val", "test", "test"]


@pytest.fixture
def files(tmp_path):
    def files(*contents):
        for number, content in enumerate(contents):
            (tmp_path / f"table{number}").write_bytes(
                content.encode() if isinstance(content, str) else content
            )
        return [tmp_path / f"table{number}" for number in range(len(contents))]

    return files


@pytest.mark.parametrize(
    "tables",
    [
        (SLIDES, CLINICAL),
        (SLIDES, CLINICAL.replace("patient", "Case ID").replace(",", ";") + ";;\n\n"),
        (SLIDES.upper(), workbook(data=[["Cohort"], *(line.split(",") for line in CLINICAL.split())])),
        (SLIDES.replace("patient", "donor code"), CLINICAL.replace("patient", "DONOR_CODE")),
        (SLIDES, "patient,site\n1,a\n2,a\n3,b\n4,b\n", CLINICAL),
    ],
)
def test_slides_are_joined_to_patients_to_labels(read, files, tables):
    data = read(DATA, labels_file=files(*tables))
    assert (data.y.tolist(), data.groups.tolist()) == (LABELS, PATIENTS)


def test_the_tables_may_come_in_any_order(read, files):
    slides, clinical = "slide,patient\na,p\nb,q\nc,p\n", "patient,grade,age\np,1,50\nq,0,61\n"
    data = read("slide,u\na,1\nb,2\nc,3\n", labels_file=files(clinical, slides), label_column="grade")
    assert (data.y.tolist(), data.groups.tolist()) == ([1, 0, 1], ["p", "q", "p"])


@pytest.mark.parametrize(
    ("clinical", "words"),
    [
        (CLINICAL.replace("f,2,0\n", ""), r"bag '5' \('2'\) has no label in .*table1"),
        (
            CLINICAL + "f,2,1\n",
            "table1, line 9, column 'label': '2' has the bag label '1' here, but '0' at line 3",
        ),
        (CLINICAL.replace("f,2,0", "f,2,"), "table1, line 3, column 'label': bag '5' has no label"),
        (CLINICAL.replace("label", "grade"), "table1: found no column of bag labels"),
    ],
)
def test_faults_in_a_join_are_named(read, files, clinical, words):
    with pytest.raises(MilrunError, match=words):
        read(DATA, labels_file=files(SLIDES, clinical))


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("bag,grade,site\na,0,x\nb,1,x\n", "found no column of bag labels"),
        ("bag,patient,grade,site\na,p,0,x\nb,q,1,x\n", "found no column of bag labels"),
        ("bag,grade\na,0\nb,1\n", "has the label '1' here, but '0' in column 'grade'"),
        ("bag,label\nx,0\ny,1\n", "bag 'a' has no label"),
    ],
)
def test_the_own_labels_never_stand_in_for_a_named_file(read, files, table, words, labelled):
    with pytest.raises(MilrunError, match=words):
        read("bag,label,u\na,1,1\nb,0,2\n", labels_file=files(table), labelled=labelled)


def test_an_id_may_end_in_what_its_file_holds(read, files):
    data = read("slide,u\na_features,1\nB.feats.h5,2\n", labels_file=files("slide,label\nb.svs,1\na.svs,0\n"))
    assert data.y.tolist() == [0, 1]


def test_a_table_may_give_only_groups(read, files):
    data = read("bag,label,u\na,1,1\nb,0,2\n", labels_file=files("bag,patient\na,p\nb,q\n"))
    assert (data.y.tolist(), data.groups.tolist()) == ([1, 0], ["p", "q"])


@pytest.mark.parametrize(
    "split",
    [
        ",train,val,test\n0,1,4,5\n1,2,,6\n2,3,,\n",
        ",train,val,test\n0,1,4.0,5.0\n1,2,,6.0\n2,3,,\n",
        "Test;Training;Validation\n5.svs;1.svs;4.svs\n\n6.svs;2.svs\n;3.svs\n",
        ",train,val,test\n"
        + "".join(f"{n},{p == 'train'},{p == 'val'},{p == 'test'}\n" for n, p in enumerate(PARTS, 1)),
        "slide_id,Set\n"
        + "".join(f"{n},{part.replace('test', 'TEST')}\n" for n, part in enumerate(PARTS, 1)),
        "".join(f"{n}.h5\t{part}\n" for n, part in enumerate(PARTS, 1)),
        workbook(notes=[["About"]], split=[["train", "val", "test"], [1, 4, 5], [2, None, 6], [3]]),
    ],
)
def test_each_form_of_split_file(read, files, split):
    assert read(DATA, labelled=False, split_file=files(split)[0]).folds.tolist() == PARTS


def test_a_split_may_list_patients_or_folds(read, files):
    data = "slide,patient,label,u\na,p,1,1\nb,q,0,2\nc,p,1,3\nc,p,1,4\n"
    assert read(data, split_file=files("train,test\nq,p\n")[0]).folds.tolist() == ["test", "train", "test"]
    assert read(data, split_file=files("slide,k\nc,2\nb,1\na,2\n")[0], fold_column="k").folds.tolist() == [
        2,
        1,
        2,
    ]


@pytest.mark.parametrize(
    ("split", "words"),
    [
        ("train,test\n1,5\n2,6\n3,\n", "bag '4' has no row"),
        ("train,test\n1,5\n2,6\n3,1\n4,\n", "line 4.*'1' has the split 'test' here, but 'train' at line 2"),
        ("slide,a,b\n" + "".join(f"{n},x,y\n" for n in range(1, 7)), "found neither columns"),
    ],
)
def test_faults_in_a_split_file_are_named(read, files, split, words):
    with pytest.raises(MilrunError, match=words):
        read(DATA, labelled=False, split_file=files(split)[0])


BY_PATIENT = "1,1\n2,0\n3,0\n4,1\n5,1\n6,1\n7,0\n"


def slides_under(name):
    return f"slide,{name}\n" + "".join(f"{slide},{patient}\n" for slide, patient in enumerate(PATIENTS, 1))


@pytest.mark.parametrize(
    "tables",
    [
        (CLINICAL, SLIDES),
        (slides_under("bcr_patient_barcode"), "case_id,label\n" + BY_PATIENT),
        (SLIDES.replace("sex", "group"), CLINICAL),
        (
            "slide,sample\n" + "".join(f"{n},x{n}\n" for n in range(1, 7)),
            "sample,patient,label\n" + "".join(f"x{n + 1},{PATIENTS[n]},{LABELS[n]}\n" for n in range(6)),
        ),
    ],
)
def test_numbered_patients_are_not_taken_for_slides(read, files, tables):
    data = read(DATA, labels_file=files(*tables))
    assert (data.y.tolist(), data.groups.tolist()) == (LABELS, PATIENTS)


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ((slides_under("patient"), "id,label\n" + BY_PATIENT), "Give it the same name"),
        ((slides_under("pid"), "case_id,label\n" + BY_PATIENT), "--group-column"),
        ((slides_under("pid") + "1,2\n", "pid,label\n" + BY_PATIENT), "'1' has the group '2' here, but '4'"),
        (
            ("slide,patient\n" + "".join(f"{n},9{n}\n" for n in range(1, 7)), "patient,label\n" + BY_PATIENT),
            r"bag '1' \('91'\) has no label",
        ),
    ],
)
def test_a_doubtful_join_is_refused(read, files, tables, words):
    with pytest.raises(MilrunError, match=words):
        read(DATA, labels_file=files(*tables))


def test_the_named_group_leads_to_the_next_table(read, files):
    tables = files("slide,code,site\na,p,x\nb,q,x\n", "barcode,label\nq,0\np,1\n")
    assert read("slide,u\na,1\nb,2\n", labels_file=tables, group_column="code").y.tolist() == [1, 0]


def test_a_table_that_gives_nothing_is_named(read, files):
    tables = files("slide,patient,category\na,p,1\nb,q,0\n", "patient,msi\np,0\nq,1\n")
    with pytest.raises(MilrunError, match="table1: none of its columns is used"):
        read("slide,u\na,1\nb,2\n", labels_file=tables)


def test_a_table_may_list_the_data_s_own_patients(read, files):
    data = "slide,patient,u\n" + "".join(f"{n},{p},{n}\n{n},{p},0\n" for n, p in enumerate(PATIENTS, 1))
    split = "patient,split\n" + "".join(f"{n},{'test' if n == 4 else 'train'}\n" for n in range(1, 8))
    labels, split, gap = files(CLINICAL, split, "train,test\n1,4\n2,5\n3,\n")
    found = read(data, labels_file=labels, split_file=split)
    assert "3 ids went unused" in found.details["Joined"]
    assert found.y.tolist() == LABELS
    assert found.folds.tolist() == ["test", "train", "test", "train", "train", "train"]
    with pytest.raises(MilrunError, match="bag '6' has no row"):
        read(data, labelled=False, split_file=gap)


@pytest.mark.parametrize(
    "split",
    [
        "train,val,test\n1,4,5\n2,NA,6\n3,NA,NA\n",
        ",slide,train,val,test\n"
        + "".join(f"{6 - n},{n},{p == 'train'},{p == 'val'},{p == 'test'}\n" for n, p in enumerate(PARTS, 1)),
    ],
)
def test_padding_and_row_numbers_in_a_split_file_are_no_ids(read, files, split):
    assert read(DATA, labelled=False, split_file=files(split)[0]).folds.tolist() == PARTS


def test_a_row_that_says_train_and_test_is_no_header(read, files):
    rows = [f"{n + 1}\t{LABELS[n]}\t{PARTS[n]}\t{PARTS[-1 - n]}\n" for n in range(6)]
    [table] = files("slide_id\tlabel\tfold_0\tfold_1\n" + "".join(rows))
    data = read(DATA, labels_file=table, split_file=table, split_column="fold_1")
    assert (data.y.tolist(), data.folds.tolist()) == (LABELS, PARTS[::-1])
