import numpy as np
import pandas as pd
import pytest
from PIL import Image

from milrun import read_bags
from milrun.errors import MilrunError


def save_cells(folder, names, side=8):
    """The picture of row n has the grey level 10 n."""
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (side, side), 10 * number).save(folder / name)


def write_table(folder, names):
    rows = {"patient": ["b", "a", "b", "a"], "cell": names, "kind": [3, 4, 5, 6], "label": [1, 0, 1, 0]}
    pd.DataFrame(rows).to_csv(folder / "cells.csv", index=False)
    return folder / "cells.csv"


@pytest.mark.parametrize("spelling", ["all/cells/0{}.png", "cells\\0{}.png", "0{}.png", "0{}"])
def test_each_row_gets_its_own_picture(spelling, tmp_path):
    save_cells(tmp_path, [f"all/cells/0{number}.png" for number in range(4)])
    table = write_table(tmp_path, [spelling.format(number) for number in range(4)])
    data = read_bags(table, image_column="cell")
    assert (data.bag_ids.tolist(), data.y.tolist(), data.texts) == (["b", "a"], [1, 0], None)
    lightness = np.concatenate(data.bags)[:, data.feature_names.index("lightness_mean_ring_1")]
    np.testing.assert_allclose(255 * lightness, [0, 20, 10, 30], atol=1e-9)
    assert data.image_paths[1][1] == str(tmp_path / "all/cells/03.png")
    assert "kind" not in data.feature_names


@pytest.mark.parametrize(
    ("name", "message"),
    [("9.png", r"line 4.*no image '9\.png'"), ("2.png", r"could be a/2\.png.*b/2\.png"), ("", "line 4")],
)
def test_an_absent_or_ambiguous_picture_is_named(name, message, tmp_path):
    save_cells(tmp_path, ["a/1.png", "a/2.png", "b/2.png"])
    with pytest.raises(MilrunError, match=message):
        read_bags(write_table(tmp_path, ["1.png", "a/2.png", name, "b/2.png"]), image_column="cell")


def test_a_model_describes_larger_pictures_as_it_did_the_small_ones(tmp_path, milrun_command):
    names = [f"{number}.png" for number in range(4)]
    for folder, side in (("small", 8), ("large", 80)):
        save_cells(tmp_path / folder, names, side)
        write_table(tmp_path / folder, names)
    for command in (
        "fit small/cells.csv --image-column cell --method norm",
        "predict model.milrun large/cells.csv",
    ):
        done = milrun_command(*command.split())
        assert done.returncode == 0, done.stderr
    instances = pd.read_csv(tmp_path / "predictions/instances.csv")
    assert set(instances.image) == {str(tmp_path / "large" / name) for name in names}
