"""Which column of a labels file holds the ids, and which spellings are the same id."""

import pytest

from milrun import MilrunError


@pytest.fixture
def join(read, tmp_path):
    def join(bags, table, bag_name="bag", **options):
        (tmp_path / "labels").write_text("\n".join(table.split()) + "\n")
        data = f"{bag_name},u\n" + "".join(f"{bag},{n}.5\n" for n, bag in enumerate(bags.split()))
        return read(data, labels_file=tmp_path / "labels", **options).y.tolist()

    return join


@pytest.mark.parametrize("bag_name", ["bag", "slide_id"])
@pytest.mark.parametrize("other", ["rank", "case_id", "sample_id", "id"])
@pytest.mark.parametrize(
    ("ids", "words"), [(("1", "2", "9"), "bag '3' has no label"), (("01", "02", "03"), "has '01', but ids")]
)
def test_the_column_named_for_the_ids_wins_despite_gaps(join, bag_name, other, ids, words):
    with pytest.raises(MilrunError, match=words):
        join("1 2 3", f"{other},slide_id,label 3,{ids[0]},1 1,{ids[1]},0 2,{ids[2]},0", bag_name)


def test_file_names_and_words_do_not_match_by_chance(join):
    assert join("1 2", "slide_id,filename,label 2,1.svs,1 3,2.svs,0") == [1, 0]
    assert join("a b", "slide_id,case_id,label a,a,1 b2,b,0") == [1, 0]


def test_numbers_are_sought_only_in_a_column_that_is_named_for_them(join):
    table = "slide_id,rank,label x,2,0 y,1,1"
    with pytest.raises(MilrunError, match=r"column 'slide_id'.*--bag-column"):
        join("1 2", table)
    assert join("1 2", table, bag_name="rank", bag_column="rank") == [1, 0]


@pytest.mark.parametrize(
    ("bags", "rows"),
    [
        ("b a.left", "b,0 a.right,1"),
        ("b.left a.left", "b.right,0 a.right,1"),
        ("b a.left.h5", "b,0 a.right.svs,1"),
        ("b a.left", "b,0 a,1"),
        ("11/2020 12/2020", "11/2020,0 13/2020,1"),
    ],
)
def test_different_ids_do_not_match(join, bags, rows):
    with pytest.raises(MilrunError, match="has no label"):
        join(bags, f"slide,label {rows}")


@pytest.mark.parametrize(
    ("bags", "rows"),
    [
        ("a.left a.right", "a.right.svs,0 a.left.SVS,1"),
        ("a b", "scans/b.nii.gz,0 a.ome.tiff,1"),
        ("a b", "b.rare,0 a.rare,1"),
        ("a.vectors b.vectors", "b.svs,0 a.svs,1"),
        ("x/a y/a", "y/a.svs,0 x/a.svs,1"),
    ],
)
def test_extensions_and_shared_endings_may_differ(join, bags, rows):
    assert join(bags, f"slide,label {rows}") == [1, 0]


def test_without_ids_all_the_shared_columns_are_the_key(read, tmp_path):
    rows = [
        "Adams,Iowa,2015,50",
        "Adams,Iowa,2016,51",
        "Adams,Ohio,2015,44",
        "Lee,Ohio,2015,1",
        "Lee,Ohio,2015,2",
    ]
    (tmp_path / "yields").write_text("\n".join(["County,State,Year,Value", *rows]))
    data = "key,state,county,year,u\nao,OHIO,ADAMS,2015,1\nai,IOWA,ADAMS,2015,2\nai,IOWA,ADAMS,2015,3\n"
    options = {"labels_file": tmp_path / "yields", "value_column": "Value", "feature_columns": "u"}
    assert read(data, bag_column="key", **options).y.tolist() == [44, 50]
