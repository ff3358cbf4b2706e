"""Input that could pass for something else is read rightly, or stops with flags that work."""

import re

import numpy as np
import pandas as pd
import pytest

from milrun import MilrunError, read_bags
from tests.data.readers.test_ties import N, table

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")
IDS = [f"b{n}" for n in N]
PARTS = ["train"] * 18 + ["test"] * 6
MODEL = {"labelled": False, "expected_features": ["u"]}


def with_third(pair, third):
    return table().assign(label=2 * [third if n % 8 == 0 else pair[n % 2] for n in N])


@pytest.mark.parametrize(
    "mark", ["'--", "Not Reported", "[N/A]", "<missing>", "—", "NaT", "unlabeled", "na."]
)
def test_a_placeholder_is_no_class(mark):
    with pytest.raises(MilrunError, match="--skip-unlabelled"):
        read_bags(with_third("AB", mark))
    data = read_bags(with_third("AB", mark), skip_unlabelled=True)
    assert (len(data.bags), set(data.y)) == (21, {"A", "B"})


@pytest.mark.parametrize(
    ("pair", "third"),
    [
        (["yes", "no"], "see notes"),
        (["positive", "negative"], "Equivocal"),
        ("AB", "-"),
        ("AB", "None"),
        ("AB", "999"),
        ("AB", "cannot be assessed"),
        ("01", "9"),
        ("01", "-1"),
    ],
)
def test_what_may_be_no_answer_is_asked_about(pair, third):
    with pytest.raises(MilrunError, match=f"{third!r} may stand for") as caught:
        read_bags(with_third(pair, third))
    kept = re.search(r"--classes '(.*?)'", str(caught.value))[1].split(",")
    assert set(map(str, read_bags(with_third(pair, third), classes=kept).y)) == set(pair)
    assert len(set(read_bags(with_third(pair, third), classes="*").y)) == 3


@pytest.mark.parametrize(
    "classes", ["none mild severe", "- + ++", "negative neutral positive", "-1 0 1", "0 1 2", "n s e"]
)
def test_three_plain_classes_need_no_flag(classes):
    assert len(set(read_bags(table().assign(label=classes.split() * 16)).y)) == 3


@pytest.mark.parametrize(
    ("name", "is_shuffled"), [("mouse_id", False), ("mouse", True), ("origin", False), ("patient", False)]
)
def test_slides_that_restart_are_not_merged_whatever_their_owners_are_called(name, is_shuffled):
    rows = pd.DataFrame([(f"M{n // 2}", n % 2 + 1, n + 0.5) for n in N] * 3, columns=[name, "slide", "u"])
    rows = rows.sample(frac=1, random_state=0) if is_shuffled else rows.sort_values("u")
    with pytest.raises(MilrunError, match=f"--bag-column '{name},slide'"):
        read_bags(rows, hints={"bag_column": "slide", "group_column": "none"}, **MODEL)
    assert len(read_bags(rows, bag_column=f"{name},slide", **MODEL).bags) == 24
    assert len(read_bags(rows, group_column="none", **MODEL).bags) == 2


def test_speakers_inside_a_recording_do_not_divide_it():
    rows = [(n // 4, "ab"[n % 2], n + 0.5) for n in N]
    assert len(read_bags(pd.DataFrame(rows, columns=["recording", "speaker", "u"]), **MODEL).bags) == 6


@pytest.mark.parametrize("in_labels_file", [False, True])
@pytest.mark.parametrize(
    "column",
    [
        {"phase": PARTS},
        {"group": [f"{part.title()}ing" for part in PARTS]},
        {"is_test": [part == "test" for part in PARTS]},
        {"isTrain": [int(part == "train") for part in PARTS]},
    ],
)
def test_a_split_is_told_by_its_values(tmp_path, column, in_labels_file):
    source, options = table(**column), {}
    if in_labels_file:
        source.drop(columns="u").drop_duplicates().to_csv(tmp_path / "labels")
        source, options = source[["slide", "u"]], {"labels_file": tmp_path / "labels"}
    data = read_bags(source, **options)
    assert (data.folds.tolist(), data.groups, data.feature_names) == (PARTS, None, ["u"])


def part(n, fold):
    return "test" if n % 3 == fold else "train"


@pytest.mark.parametrize(
    ("listing", "expected"),
    [
        ({"slide": IDS} | {f"cv{k}": [part(n, k) for n in N] for k in range(3)}, ["cv0", "cv1", "cv2"] * 8),
        (
            [{"slide": IDS[n], "fold": k, "split": part(n, k)} for k in range(3) for n in N],
            [0, 1, 2] * 8,
        ),
        ({"train": pd.Series(IDS[:18]), "val": pd.Series(IDS[18:]), "test": pd.Series(IDS[18:])}, PARTS),
        ({"train": pd.Series(IDS[:18]), "test": pd.Series(IDS[18:]), "note": "checked"}, PARTS),
    ],
)
def test_further_forms_of_split_file(tmp_path, listing, expected):
    pd.DataFrame(listing).to_csv(tmp_path / "s", index=False)
    assert read_bags(table(), split_file=tmp_path / "s").folds.tolist() == expected


@pytest.mark.parametrize("option", [None, "labels_file", "split_file"])
def test_folds_beside_a_split_are_asked_about(tmp_path, option):
    source, options = table(fold=[n % 3 for n in N], split=PARTS), {}
    if option:
        source.drop(columns="u").drop_duplicates().to_csv(tmp_path / "s", index=False)
        source, options = source[["slide", "label", "u"]], {option: tmp_path / "s"}
    with pytest.raises(MilrunError, match=r"--fold-column none.*--split-column none"):
        read_bags(source, **options)
    assert read_bags(source, fold_column="none", **options).folds.tolist() == PARTS
    assert read_bags(source, split_column="none", **options).folds.tolist() == [0, 1, 2] * 8


def saved(folder, names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        bag = np.random.default_rng(number).normal(size=(2, 3))
        pd.DataFrame(bag).to_csv(folder / f"{name}.csv", index=False)
    return folder


def labels(path, ids, **options):
    pd.DataFrame({"name": ids, "label": np.arange(len(ids)) % 2}).to_csv(path, index=False, **options)
    return path


def test_folders_give_the_split_beside_a_labels_file(tmp_path):
    folder = saved(tmp_path / "bags", map("{}/{}".format, PARTS, IDS))
    data = read_bags(folder, labels_file=labels(tmp_path / "l", IDS))
    assert dict(zip(data.bag_ids, data.folds, strict=True)) == dict(zip(IDS, PARTS, strict=True))


def test_a_folder_for_each_slide_with_lists_that_have_no_header(tmp_path):
    lists = [labels(tmp_path / "train.csv", IDS[:18], header=False)]
    lists += [labels(tmp_path / "test.csv", IDS[18:], header=False)]
    data = read_bags(saved(tmp_path / "bags", [f"{id_}/vectors" for id_ in IDS]), labels_file=lists)
    assert (data.y.tolist(), data.folds.tolist()) == ([0, 1] * 12, PARTS)


@pytest.mark.parametrize("form", ["p{}/{}", "p{}-{}", "p_{}_{}", "p{}x{}"])
def test_the_pattern_that_is_advised_for_patients_labels_works(tmp_path, form):
    folder = saved(tmp_path / "bags", [form.format(n // 2, n % 2) for n in N])
    file = labels(tmp_path / "l", [form[:-3].format(n) for n in range(12)])
    with pytest.raises(MilrunError, match="--group-pattern") as caught:
        read_bags(folder, labels_file=file)
    pattern = re.search(r"--group-pattern '(.*?)'", str(caught.value))[1]
    assert read_bags(folder, labels_file=file, group_pattern=pattern).y.tolist() == [0, 0, 1, 1] * 6


@pytest.mark.parametrize("content", ["\n", '""\n', "0,1,2\n"])
def test_an_empty_table_blocks_no_other_slide(tmp_path, content):
    (saved(tmp_path, IDS) / "b3.csv").write_text(content)
    assert read_bags(tmp_path, labelled=False).n_instances == 46


@pytest.mark.parametrize(
    "columns",
    [
        lambda row, col: {"row": row, "col": col, "x": 256 * col, "y": 256 * row},
        lambda row, col: {"row": row, "col": col, "mpp": 0.5},
        lambda row, col: {"array_row": row * 7 + col, "array_col": col * 9},
        lambda row, col: {"n": 3 * row + col},
    ],
)
def test_numbers_of_tiles_are_no_features(columns):
    rows = [{"slide": n, "label": n % 2} | columns(*divmod(at, 3)) for n in range(6) for at in range(9)]
    with pytest.raises(MilrunError, match="coordinates of patches"):
        read_bags(pd.DataFrame(rows))


def test_alive_is_no_event():
    rows = table(days=[50 + n * 7 % 24 for n in N], alive=[n % 2 for n in N])
    with pytest.raises(MilrunError, match="--censored-column alive"):
        read_bags(rows, time_column="days", event_column="alive")
