"""A reading option either changes what is read, or is refused."""

import io

import numpy as np
import pandas as pd
import pytest

from milrun import MilrunError, read_bags
from milrun.data.read_options import ReadOptions, flag
from tests.data.readers.arrays import test_containers
from tests.data.readers.tables import test_tables
from tests.data.readers.text import test_text_layouts

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")
# No source can honour these values, so reading must fail for one reason or the other.
IMPOSSIBLE = {
    **{name: "nowhere" for name in ReadOptions.model_fields if "_column" in name or "_file" in name},
    **dict.fromkeys(("positive", "encoding", "sheet", "variable", "embed", "image_column"), "nowhere"),
    **{"delimiter": "~", "header_line": 900, "n_features": 1, "tile": 8, "mpp": 1, "scanned_mpp": 1},
}
del IMPOSSIBLE["last_column"]
FILES = {
    **{name: test_tables.SPELLINGS[name] for name in ("clean", "parquet", "xlsx")},
    **{name: test_text_layouts.LABELLED[name] for name in ("c45", "mill sparse", "flat arff", "relational")},
    **{name: test_containers.LAYOUTS[name] for name in ("flat", "prtools", "bag and label", "npz")},
    "array per bag": test_containers.LAYOUTS["npz with an array per bag"],
}


@pytest.fixture(params=[*FILES, "folder of arrays", "folder of tables", "DataFrame", "matrices"])
def arguments(request, tmp_path):
    if request.param in FILES:
        content = FILES[request.param]
        (tmp_path / "bags").write_bytes(content.encode() if isinstance(content, str) else content)
        return (tmp_path / "bags",)
    if not request.param.startswith("folder"):
        return (test_tables.frame(),) if request.param == "DataFrame" else (test_tables.BAGS, [1, 0, 1])
    for name, bag in zip(("yes/a", "no/b", "yes/c"), test_tables.BAGS, strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        if request.param.endswith("arrays"):
            np.save(tmp_path / name, bag)
        else:
            pd.DataFrame(bag, columns=["u", "v"]).to_csv(tmp_path / f"{name}.csv", index=False)
    return (tmp_path,)


@pytest.mark.parametrize("labelled", [True, False])
def test_no_option_is_ignored(arguments, labelled):
    assert read_bags(*arguments).n_features == 2
    ignored = []
    for option, value in IMPOSSIBLE.items():
        try:
            read_bags(*arguments, labelled=labelled, **{option: value})
            ignored.append(option)
        except MilrunError:
            pass
    assert ignored == []


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("clean", "instances_in", "columns"),
        ("clean", "last_column", "label"),
        ("parquet", "layout", "arff"),
        ("npz", "decimal", ","),
        ("npz", "layout", "table"),
        ("prtools", "instances_in", "columns"),
    ],
)
def test_the_refusal_names_the_option(refusal, name, option, value):
    assert f"{flag(option)} " in refusal(FILES[name], **{option: value})


def test_a_layout_orders_the_columns_under_any_header(read):
    data = read("verdict,thing,u\n1,a,0.5\n1,a,2\n0,b,3\n", layout="label-first")
    assert (data.bag_ids.tolist(), data.y.tolist(), data.feature_names) == (["a", "b"], [1, 0], ["u"])


def test_an_option_that_the_data_has_no_use_for_goes_to_the_label_table(tmp_path):
    rows = [["bag", "label"], ["0", 1], ["1", 0]]
    (tmp_path / "labels").write_bytes(test_tables.workbook(old=rows, new=[rows[0], ["0", 0], ["1", 1]]))
    assert read_bags([[[1]], [[2]]], labels_file=tmp_path / "labels", sheet="new").y.tolist() == [0, 1]


def test_hints_apply_where_they_fit(read, refusal):
    hints = {"bag_column": "thing", "label_column": "verdict", "positive": "cat", "sheet": "first"}
    model = {"labelled": False, "expected_features": ["u"], "hints": hints}
    data = read("thing,verdict,bag,u\na,cat,x,1\nb,dog,x,2\n", **model)
    assert (data.bag_ids.tolist(), data.positive_label) == (["a", "b"], "cat")
    assert "--bag-column id" in refusal("id,label,u\na,1,1\nb,0,2\n", **model)
    data = read("bag,label,u\na,1,1\nb,0,2\n", **model)
    assert (data.y.tolist(), data.positive_label) == ([1, 0], 1)
    assert read("u\n1\n2\n", warns="read as one bag", **model).bags[0].tolist() == [[1], [2]]


def test_a_label_column_that_bags_to_predict_lack_is_named(read):
    options = {"labelled": False, "expected_features": ["u"], "label_column": "verdict"}
    assert read("bag,u\na,1\n", warns="--label-column verdict", **options).y is None


def test_one_bag_is_parsed_once(read, monkeypatch):
    from milrun.data.readers import content

    opened, original = [], content.Path.open
    frame = pd.read_csv(io.StringIO("u,v\n1,2\n3,4\n"))
    monkeypatch.setattr(
        content.Path,
        "open",
        lambda path, *a, **k: opened.append((*a, *k.values())) or original(path, *a, **k),
    )
    read(frame.to_csv(index=False), warns="one bag", labelled=False, expected_features=["u", "v"])
    assert [mode for mode in opened if "rb" in mode] == [("rb",)]


@pytest.mark.parametrize("kind", ["DataFrame", "parquet", "xlsx"])
def test_the_decimal_mark_is_for_numbers_stored_as_text(tmp_path, kind):
    def source(cells):
        frame = pd.DataFrame({"bag": ["a", "b"], "label": [0, 1], "u": cells})
        if kind == "DataFrame":
            return frame
        rows = [list(frame), *frame.to_numpy().tolist()]
        (tmp_path / "bags").write_bytes(
            test_tables.workbook(data=rows) if kind == "xlsx" else frame.to_parquet()
        )
        return tmp_path / "bags"

    assert read_bags(source(["1,250", "2"]), decimal=",").bags[0].tolist() == [[1.25]]
    with pytest.raises(MilrunError, match=r"--decimal .* applies to nothing"):
        read_bags(source([1.25, 2.0]), decimal=",")
