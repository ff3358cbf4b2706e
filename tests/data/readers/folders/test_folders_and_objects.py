import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse

from milrun import MilrunError, read_bags
from milrun.data.features.centrist import describe, read_grey

pytestmark = pytest.mark.filterwarnings("error::milrun.errors.MilrunWarning")
BAGS = {"s.2": [[1.5, 2], [3, 4]], "s.10": [[5, 6]], "t": [[7, 8], [9, 0]]}
LABELS = "case_id,slide_id,label\np,t.svs,tumor\nq,s.2.svs,tumor\np,s.10.svs,normal\n"


def save_hdf5(path, bag):
    with h5py.File(path, "w") as file:
        file.update(features=bag, coords=256 * np.arange(2 * len(bag)).reshape(-1, 2))


SAVERS = {
    ".npy": np.save,
    ".npz": lambda path, bag: np.savez(path, feats=bag, coords=np.zeros((len(bag), 2))),
    ".h5": save_hdf5,
    ".txt": np.savetxt,
    ".tsv": lambda path, bag: pd.DataFrame(bag).to_csv(path, sep="\t"),
    ".dat": lambda path, bag: pd.DataFrame(bag).to_csv(path, index=False),
    ".csv": lambda path, bag: pd.DataFrame(bag, columns=["a", "b"]).rename_axis("tile").to_csv(path),
    ".parquet": lambda path, bag: pd.DataFrame(bag, columns=["a", "b"]).to_parquet(path),
}


def fill(folder, suffix, bags=BAGS):
    folder.mkdir(exist_ok=True, parents=True)
    for name, bag in bags.items():
        SAVERS[suffix](folder / f"{name}{suffix}", np.array(bag))


@pytest.mark.parametrize("inner", [".", "features"])
@pytest.mark.parametrize("suffix", SAVERS)
def test_a_file_per_bag_with_a_label_table(tmp_path, values, suffix, inner):
    fill(tmp_path / inner, suffix)
    (tmp_path / "labels.csv").write_text(LABELS)
    (tmp_path / "README.txt").write_text("About these slides")
    data = read_bags(tmp_path)
    assert dict(zip(data.bag_ids, values(data), strict=True)) == BAGS
    assert (data.y.tolist(), data.groups.tolist()) == (["tumor", "normal", "tumor"], ["q", "p", "p"])


def test_files_that_each_hold_several_bags_are_parts_of_one_table(tmp_path, values):
    (tmp_path / "a.csv").write_text("slide_id,label,f,g\ns,1,1,2\nt,0,3,4\n")
    (tmp_path / "b.csv").write_text("slide_id,label,f,g\nt,0,5,6\n")
    data = read_bags(tmp_path)
    assert (data.bag_ids.tolist(), data.y.tolist()) == (["s", "t"], [1, 0])
    assert values(data) == [[[1, 2]], [[3, 4], [5, 6]]]


def test_patch_coordinates_name_the_instances(tmp_path):
    fill(tmp_path, ".h5")
    assert read_bags(tmp_path, labelled=False).instance_ids[0].tolist() == ["0_256", "512_768"]


def test_folders_name_classes_and_splits(tmp_path):
    for place, name in (("train/tumor", "a"), ("train/normal", "a"), ("test/tumor", "b")):
        fill(tmp_path / place, ".npy", {name: [[1, 2]]})
    data = read_bags(tmp_path)
    assert data.bag_ids.tolist() == ["test/tumor/b", "train/normal/a", "train/tumor/a"]
    assert (data.y.tolist(), data.folds.tolist()) == (
        ["tumor", "normal", "tumor"],
        ["test", "train", "train"],
    )


@pytest.mark.parametrize(
    ("suffix", "bag", "words"),
    [
        (".npy", [[1, 2, 3]], r"t.npy: has 3 features, but s.2.npy has 2"),
        (".npy", [[1, 2], [3, np.nan]], r"t.npy, instance 2, feature 2: a value is missing"),
        (".csv", [[1, 2], [3, "x"]], r"t.csv, line 3, column 'b': 'x' is not a number"),
    ],
)
def test_a_fault_names_its_file(tmp_path, suffix, bag, words):
    fill(tmp_path, suffix, BAGS | {"t": bag})
    with pytest.raises(MilrunError, match=words):
        read_bags(tmp_path, labelled=False)


def test_folders_that_cannot_be_read(tmp_path):
    with pytest.raises(MilrunError, match="no feature files"):
        read_bags(tmp_path)
    (tmp_path / "slide.pkl").write_bytes(b"PK")
    with pytest.raises(MilrunError, match="can run code"):
        read_bags(tmp_path)
    fill(tmp_path, ".npy")
    with pytest.raises(MilrunError, match="--labels-file"):
        read_bags(tmp_path)


def test_images_come_back_as_file_names(tmp_path):
    random = np.random.default_rng(0)
    for name in ("a/10.png", "a/2.JPG", "b/1.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(random.integers(0, 255, (80, 80), dtype=np.uint8)).save(tmp_path / name)
    (tmp_path / "bags.csv").write_text("folder,label\na,1\nb,0\n")
    data = read_bags(tmp_path)
    assert [ids.tolist() for ids in data.instance_ids] == [["2.JPG", "10.png"], ["1.png"]]
    assert (data.y.tolist(), data.image_paths[1][0]) == ([1, 0], str(tmp_path / "b/1.png"))
    assert np.array_equal(data.bags[0][1], describe(read_grey(tmp_path / "a/10.png")))
    (tmp_path / "b/1.png").write_text("no image")
    with pytest.raises(MilrunError, match=r"1\.png"):
        read_bags(tmp_path)


def test_a_data_frame(values):
    frame = pd.DataFrame({"Bag": [7, "007", 7], "label": [1, 0, 1], 0: [1, 2, 3], "b": [True, False, True]})
    for source in (frame, frame.set_index("Bag")):
        data = read_bags(source)
        assert (values(data), data.bag_ids.tolist()) == ([[[1, 1], [3, 1]], [[2, 0]]], ["7", "007"])
    assert read_bags(frame.drop(columns="label"), {"007": "no", 7: "yes"}).y.tolist() == ["yes", "no"]
    with pytest.raises(MilrunError, match="row 1, column 'b': a value is missing"):
        read_bags(frame.assign(b=pd.array([1, None, 2], dtype="Int64")))


def test_lists_and_arrays(values):
    bags = list(BAGS.values())
    data = read_bags(bags, [1, -1, 1], groups=["p", "q", "p"], instance_labels=[[0, 1], [0], [1, 1]])
    assert (values(data), data.y.tolist(), data.groups.tolist()) == (bags, [1, -1, 1], ["p", "q", "p"])
    assert data.instance_labels[0].tolist() == [0, 1]
    data = read_bags([sparse.coo_matrix(bag) for bag in bags])
    assert (values(data), data.y, data.bags[0].format) == (bags, None, "csr")
    assert read_bags(BAGS).bag_ids.tolist() == list(BAGS)
    assert values(read_bags(np.arange(4).reshape(2, 1, 2), [0, 1])) == [[[0, 1]], [[2, 3]]]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((np.ones((3, 2)),), r"not ndarray of shape \(3, 2\)"),
        (([],), "no bags"),
        ((np.ma.masked_equal([[[1, 2]]], 2),), "feature 2: a value is missing"),
        (([np.ones((0, 2))],), "no instances"),
        (([[["a"]]],), "not a matrix of real numbers"),
        (([np.ones((1, 2))], [0, 1]), "there are 1 bags"),
        (([[[1, 2]], [[3, np.inf]]],), "bag '1', instance 1, feature 2: the value is infinite"),
    ],
)
def test_objects_that_are_no_bags(arguments, words):
    with pytest.raises(MilrunError, match=words):
        read_bags(*arguments)


def test_a_bag_named_like_a_note_is_kept(tmp_path):
    for name in ("license-plate", "notes"):
        np.save(tmp_path / f"{name}.npy", np.ones((2, 3)))
    (tmp_path / "notes.txt").write_text("Taken in May.")
    assert read_bags(tmp_path, labelled=False).bag_ids.tolist() == ["license-plate", "notes"]


def test_a_label_table_that_cannot_be_used_is_not_dropped_in_silence(tmp_path):
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", np.ones((2, 3)))
    (tmp_path / "first.csv").write_text("bag,label\na,1\n")
    with pytest.warns(match="'b' has no label in .* The labels are not used"):
        assert read_bags(tmp_path, labelled=False).y is None
    (tmp_path / "second.csv").write_text("bag,label\nb,0\n")
    with pytest.warns(match="could each hold the labels"):
        assert read_bags(tmp_path, labelled=False).y is None
