"""Columns that are no features, and labels that are no classes."""

import numpy as np
import pandas as pd
import pytest

from milrun import MilrunError, read_bags

Y = np.repeat([1, 0, 1, 0, 0, 1], 3)
OTHER = np.repeat([1, 1, 0, 0, 1, 0], 3)
FEATURES = {"u": np.arange(18) % 5 + 0.5, "v": np.arange(18) % 2}


def table(**columns):
    return pd.DataFrame({"bag": np.repeat(list("abcdef"), 3), **columns, **FEATURES}).to_csv(index=False)


@pytest.mark.parametrize(
    ("chosen", "other"),
    [
        ("label_a", "label_b"),
        ("er_status", "pr_status"),
        ("y1", "y2"),
        ("sea", "desert"),
        ("pr", "her2"),
        ("label", "oldLabel"),
    ],
)
def test_labels_that_were_not_chosen_are_left_out(read, chosen, other):
    text = table(**{other: OTHER, chosen: Y})
    assert read(text, label_column=chosen, warns=f"left out column '{other}'").feature_names == ["u", "v"]
    assert read(text, label_column=chosen, feature_columns=[other, "u"]).feature_names == [other, "u"]


def test_measurements_of_a_whole_bag_stay(read):
    assert read(table(label=Y, sex=OTHER, target_weight=OTHER + 0.5)).n_features == 4
    assert read(table(active=Y, bit1=OTHER, bit2=1 - OTHER), label_column="active").n_features == 4


@pytest.mark.parametrize("copy", [Y, 1 - 2 * Y, Y.astype(bool)])
def test_a_copy_of_the_label_is_left_out(read, tmp_path, copy):
    assert read(table(label=Y, sick=copy), warns="left out column 'sick'.*copy").feature_names == ["u", "v"]
    (tmp_path / "labels").write_text("a,1\nb,0\nc,1\nd,0\ne,0\nf,1\n")
    assert read(table(sick=copy), labels_file=tmp_path / "labels", warns="'sick'").n_features == 2
    assert (
        read(table(label=Y, sick=copy), feature_columns=["sick", "u"], warns="gives the label").n_features
        == 2
    )


def test_a_nameless_copy_is_left_out_again_to_predict(read):
    text = "".join(f"{y},{row // 3},{row % 5}.5,{y}\n" for row, y in enumerate(Y))
    assert read(text, warns="left out column 4").n_features == 1
    assert read(text, labelled=False, expected_features=1, warns="left out column 4").n_features == 1


def test_coordinates_are_positions(read, refusal):
    data = read(table(label=Y, tile_x=range(18), tile_y=7))
    assert (data.feature_names, data.positions[1].tolist()) == (["u", "v"], [[3, 7], [4, 7], [5, 7]])
    embedding = {f"f{number}": 0.5 for number in range(16)}
    assert read(table(label=Y, x=range(18), y=7, **embedding)).n_features == 18
    assert "coordinates of patches, but no features" in refusal(
        "bag,label,coord_x,coord_y\na,1,0,0\nb,0,0,256\n"
    )


@pytest.mark.parametrize("names", [("x", "y"), ("row", "col"), ("tile_x", "tile_y")])
def test_a_grid_of_patches_is_no_features_by_any_name(read, refusal, names):
    grid = dict(zip(names, (1001 + 224 * np.arange(18), 224 * (np.arange(18) % 2)), strict=True))
    text = pd.DataFrame({"bag": np.repeat(list("abcdef"), 3), "label": Y, **grid, "size": 224}).to_csv()
    assert "coordinates of patches" in refusal(text)
    assert read(text, feature_columns=list(names)).n_features == 2
    assert read(text.replace(",1225,", ",1226,").replace("tile_", "")).n_features == 3


def test_files_of_bare_coordinates_are_refused(tmp_path):
    for number in range(4):
        (folder := tmp_path / ("yes", "no")[number % 2]).mkdir(exist_ok=True)
        np.save(folder / f"{number}.npy", [[0, 0], [256, 0], [256 * number, 512]])
    with pytest.raises(MilrunError, match="coordinates of patches"):
        read_bags(tmp_path)
    assert read_bags(tmp_path, feature_columns="1-2").n_features == 2


def test_one_hot_columns_are_copies_of_the_label(read):
    classes = pd.Series(np.repeat(list("pqrpqr"), 3))
    text = table(label=classes, **pd.get_dummies(classes, prefix="is", dtype=int))
    assert read(text, warns="'is_p', column 'is_q', column 'is_r'.*copy").feature_names == ["u", "v"]


def test_a_class_for_each_bag_called_y_is_a_label(read):
    assert read(table(label=Y, y=OTHER), warns="left out column 'y'").feature_names == ["u", "v"]
    assert read(table(label=Y, x=OTHER, y=OTHER)).n_features == 4


@pytest.mark.parametrize("name", ["X", "...1", "__null_dask_index__"])
def test_row_numbers_that_were_given_a_name_are_no_feature(name):
    frame = pd.DataFrame({name: np.arange(1, 36, 2), "bag": np.arange(18) // 3, "label": Y, **FEATURES})
    assert read_bags(frame).feature_names == ["u", "v"]


def test_a_measurement_called_x_stays():
    frame = pd.DataFrame({"X": np.arange(18, 0, -1), "bag": np.arange(18) // 3, "label": Y, **FEATURES})
    assert read_bags(frame).feature_names == ["X", "u", "v"]


@pytest.mark.parametrize("names", [("col", "row"), ("pos_x", "pos_y"), ("tile_col", "tile_row")])
def test_other_names_of_positions_beside_an_embedding(read, names):
    embedding = {f"f{number}": 0.5 for number in range(16)}
    data = read(table(label=Y, **{names[0]: range(18), names[1]: 7}, **embedding))
    assert (data.n_features, data.positions[1].tolist()) == (18, [[3, 7], [4, 7], [5, 7]])


@pytest.mark.parametrize("side", [256, 299, 500])
def test_boxes_of_any_side_are_no_features(refusal, side):
    x, y = 37 + side * np.arange(18), side * (np.arange(18) % 2)
    boxes = {"xmin": x, "ymin": y, "xmax": x + side, "ymax": y + side}
    text = pd.DataFrame({"bag": np.arange(18) // 3, "label": Y, **boxes}).to_csv()
    assert "coordinates of patches" in refusal(text)


def test_round_measurements_are_no_grid():
    amounts = 1000 * np.random.default_rng(0).integers(1, 30, (18, 2))
    frame = pd.DataFrame(amounts, columns=["pay", "debt"]).assign(bag=np.arange(18) // 3, label=Y)
    assert read_bags(frame).n_features == 2


def test_a_column_of_lists_is_chosen_by_its_name():
    lists = {"emb": [[row % 5, 0.5] for row in range(18)], "box": [[1, 2, 3, 4]] * 18}
    frame = pd.DataFrame({"bag": np.arange(18) // 3, "label": Y, **lists})
    assert read_bags(frame, ignore_columns="box").feature_names == ["emb_0", "emb_1"]
    assert read_bags(frame, feature_columns="emb").feature_names == ["emb_0", "emb_1"]


def sorted_by_label(**columns):
    noise = np.random.default_rng(0).normal(size=48)
    return pd.DataFrame({**columns, "bag": np.arange(48) // 2, "label": np.arange(48) // 12 % 2, "u": noise})


@pytest.mark.parametrize("counter", [np.arange(48), 9000 - 7 * np.arange(48), np.arange(48) // 2 + 100])
def test_a_counter_in_a_file_that_is_sorted_by_label_is_refused(counter):
    frame = sorted_by_label(seq=counter)
    with pytest.raises(MilrunError, match=r"column 'seq'.*counts along.*--ignore-columns seq"):
        read_bags(frame)
    with pytest.raises(MilrunError, match="counts along"):
        read_bags(frame.assign(label=frame["bag"] + np.sin(frame["bag"]) * 3), value_column="label")
    assert read_bags(frame.assign(label=frame["bag"] % 2)).n_features == 2


def test_a_number_for_each_bag_that_decides_its_class_is_refused():
    frame = sorted_by_label()
    with pytest.raises(MilrunError, match=r"column 'pic50'.*never overlap"):
        read_bags(frame.assign(pic50=3 * frame["label"] + np.sin(frame["bag"])))


@pytest.mark.parametrize("names", [("row", "col"), ("i", "j"), ("a", "b"), ("x", "y")])
@pytest.mark.parametrize("more", [{}, {"level": 0, "n": np.arange(36) % 6}])
def test_the_numbers_of_tiles_are_no_features(names, more):
    order = np.arange(36) * 5 % 6
    frame = pd.DataFrame({"bag": np.arange(36) // 6, names[0]: order // 3, names[1]: order % 3, **more})
    with pytest.raises(MilrunError, match="coordinates of patches"):
        read_bags(frame.assign(label=frame["bag"] % 2))


def test_small_counts_are_features():
    frame = pd.DataFrame(np.random.default_rng(0).poisson(1, (36, 2)), columns=["x", "y"])
    assert read_bags(frame.assign(bag=np.arange(36) // 6, label=np.arange(36) // 6 % 2)).n_features == 2
