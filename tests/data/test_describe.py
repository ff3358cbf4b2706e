import re

from milrun import read_bags
from milrun.data.describe import describe


def test_the_description_shows_how_the_file_was_understood(tmp_path):
    (tmp_path / "pets.csv").write_text(";Slide;Class;a;b\n0;x;cat;1,5;2\n1;x;cat;3;\n2;\x1by;dog;-5;6\n")
    text = describe(read_bags(tmp_path / "pets.csv", missing="impute"))
    facts = dict(re.split(r":\s+", line, maxsplit=1) for line in text.splitlines())
    assert facts["Layout"] == "table, semicolon-separated"
    assert (facts["Bag id from"], facts["Left out"]) == ("column 'Slide'", "column 1 (row numbers)")
    assert (facts["Bags"], facts["Instances"], facts["Features"]) == ("2", "3", "2 (a, b)")
    assert (facts["Bag sizes"], facts["Values"]) == ("1 to 2, median 1.5", "-5 to 6, sum 7.5")
    assert facts["Classes"] == "cat (1 bag), dog (1 bag)"
    assert re.search(r"held-out.*--positive cat\|dog", facts["Positive class"])
    assert "\x1b" not in text


def test_the_description_says_where_the_features_of_text_come_from(tmp_path):
    (tmp_path / "notes.csv").write_text("bag,label,said\na,1,red fox\nb,0,red hen\n")
    text = describe(read_bags(tmp_path / "notes.csv", text_column="said"))
    assert re.search(r"Instances are: +text, described by TF-IDF\n", text)
    assert re.search(r"Features: +3 \(fox, hen, red\)", text)
