"""What other tools leave in a folder, and the forms of their label and split tables."""

import pickle

import h5py
import numpy as np
import pandas as pd
import pytest

from milrun import MilrunError, read_bags
from milrun.errors import MilrunWarning
from tests.data.readers.folders.test_slide_folders import (  # noqa: F401
    BAGS,
    POSITIONS,
    anywhere,
    fill,
    fill_positions,
    lists,
    on_disk,
    read,
    save_hdf5,
)
from tests.data.readers.tables.test_tables import workbook

pytestmark = [
    pytest.mark.filterwarnings("error::milrun.errors.MilrunWarning"),
    pytest.mark.usefixtures("anywhere"),
]
PARTS = ["train", "train", "val", "test"]


def written(folder, **tables):
    for name, content in tables.items():
        (folder / name).write_bytes(
            content if isinstance(content, bytes) else content.replace(" ", "\n").encode()
        )
    return [folder / name for name in tables]


def test_a_slide_without_tissue_blocks_no_other(tmp_path):
    save_hdf5(fill(tmp_path) / "s1.h5", features=np.empty((0, 5)), coords=np.empty((0, 2)))
    save_hdf5(tmp_path / "s8.h5", features=np.empty(0))
    save_hdf5(tmp_path / "s9.h5")
    with pytest.warns(MilrunWarning, match=r"left out s1\.h5, s8\.h5, s9\.h5, without any instances"):
        assert read(tmp_path).bag_ids.tolist() == ["s0", "s2", "s3"]


def test_features_that_were_cut_short_are_refused(tmp_path):
    fill_positions(tmp_path / "patches")
    save_hdf5(fill(tmp_path / "h5_files") / "s3.h5", features=BAGS["s3"][:4], coords=POSITIONS["s3"][:4])
    with pytest.raises(MilrunError, match=r"s3\.h5: has 6 positions.*cut short"):
        read(tmp_path)
    assert read(tmp_path / "h5_files").n_instances == 12
    save_hdf5(tmp_path / "h5_files" / "s3.h5", features=BAGS["s3"][:4], coords=POSITIONS["s3"])
    with pytest.raises(MilrunError, match=r"s3\.h5: has 4 instances but 6 positions"):
        read(tmp_path / "h5_files")


@pytest.mark.parametrize("place", ["{}.index.npz", "{}_grid.npy", "where/{}.npy"])
def test_a_narrow_array_beside_a_slide_holds_its_positions(tmp_path, place):
    (fill(tmp_path, ".npy") / "where").mkdir()
    (tmp_path / "where" / ".keep").touch()
    for name, xy in POSITIONS.items():
        (np.savez if place.endswith("z") else np.save)(tmp_path / place.format(name), xy)
    data = read(tmp_path)
    assert (data.bag_ids.tolist(), lists(data.positions)) == (list(BAGS), lists(POSITIONS.values()))


def test_regions_of_patches_and_a_vector_per_slide(tmp_path):
    stack = np.random.default_rng(0).normal(size=(2, 3, 16))
    np.save(tmp_path / "a.npy", stack)
    save_hdf5(tmp_path / "b.h5", features=stack[0, 0], coords=POSITIONS["s0"])
    bags = pickle.loads(pickle.dumps(list(read(tmp_path).bags)))
    assert lists(bags) == [stack.reshape(6, 16).tolist(), stack[0, :1].tolist()]
    np.save(tmp_path / "a.npy", np.ones((2, 3, 4, 4)))
    with pytest.raises(MilrunError, match=r"a\.npy, variable 'features': has the shape \(2, 3, 4, 4\)"):
        read(tmp_path)


def test_files_that_were_padded_to_one_length(tmp_path):
    for name, bag in BAGS.items():
        np.save(tmp_path / name, np.pad(bag, [(0, 6 - len(bag)), (0, 0)]))
    assert lists(read(tmp_path).bags) == lists(BAGS.values())


def test_the_encoder_is_read_and_must_be_one(tmp_path):
    for name, encoder in zip(BAGS, ["uni_v2", "uni_v2", "UNI_v2-0a1b2c3d", "uni_v2"], strict=True):
        with h5py.File(fill(tmp_path, bags={name: BAGS[name]}) / f"{name}.h5", "a") as file:
            (file.attrs if name == "s2" else file["features"].attrs)[
                "extractor" if name == "s2" else "encoder"
            ] = encoder
    assert read(tmp_path).encoder == read(tmp_path / "s0.h5", expected_features=5).encoder == "uni_v2"
    np.savez(tmp_path / "t.npz", features=BAGS["s0"], coords=POSITIONS["s0"], encoder="conch")
    with pytest.raises(
        MilrunError, match=r"t\.npz: .*encoder 'conch', but those of s0\.h5 are from 'uni_v2'"
    ):
        read(tmp_path)


@pytest.mark.parametrize(
    "tables",
    [
        {"f": ",train,train_label,val,val_label,test,test_label 0,s0,0,s2,0.0,s3,1.0 1,s1,1,,,,"},
        {
            "f": "train_slide_path,train_label,val_slide_path,val_label,test_slide_path,test_label "
            "x/s0.pt,0,x/s2.pt,0,x/s3.pt,1 x/s1.pt,1,,,,"
        },
        {
            "test.csv": "slide_id,label s3,1",
            "val.csv": "label,slide_id 0,s2",
            "train.csv": "slide_id,label s0,0 s1,1",
        },
        {"f": "slide_id,label,split_0 s0,0,train s1,1,train s2,0,val s3,1,test"},
    ],
)
def test_labels_that_are_listed_by_part(tmp_path, tables):
    data = read_bags(fill(tmp_path / "bags"), labels_file=written(tmp_path, **tables))
    assert (data.y.tolist(), data.folds.tolist()) == ([0, 1, 0, 1], PARTS)


def test_a_column_for_each_fold(tmp_path):
    folds = "slide_id,label,fold_0,fold_1 s0,0,test,train s1,1,train,test s2,0,train,test s3,1,test,train"
    [good, bad] = written(tmp_path, good=folds, bad=folds.replace("1,train,test", "1,test,test"))
    assert read_bags(fill(tmp_path / "bags"), labels_file=good).folds.tolist() == [
        "fold_0",
        "fold_1",
        "fold_1",
        "fold_0",
    ]
    with pytest.raises(MilrunError, match=r"bad, line 3: .*--split-column fold_0"):
        read_bags(tmp_path / "bags", labels_file=bad)


def test_only_the_slides_that_are_listed(tmp_path):
    [labels, split] = written(tmp_path, labels="slide,label s0,0 s2,1 s3,1", split="train,test s0,s3 s1,")
    options = {"labels_file": labels, "split_file": split}
    with pytest.raises(MilrunError, match=r"bag 's1' has no label.*--skip-unlabelled"):
        read_bags(fill(tmp_path / "bags"), **options)
    with pytest.warns(MilrunWarning, match="no instances for 1 of the ids"):
        data = read_bags(tmp_path / "bags", skip_unlabelled=True, **options)
    assert (lists(data.bags), data.folds.tolist()) == (lists([BAGS["s0"], BAGS["s3"]]), ["train", "test"])
    assert lists(data.positions) == lists([POSITIONS["s0"], POSITIONS["s3"]])


def test_lists_of_bags_beside_their_folders(tmp_path):
    for number, (name, bag) in enumerate(BAGS.items()):
        (tmp_path / f"kind{number % 2}").mkdir(exist_ok=True)
        pd.DataFrame(bag).to_csv(tmp_path / f"kind{number % 2}" / f"{name}.csv", index=False)
    everything, _ = written(
        tmp_path,
        **{
            "all.csv": "0,label x/s0.csv,0 x/s1.csv,1 x/s2.csv,0 x/s3.csv,1",
            "kind0.csv": "0,label x/s0.csv,0",
        },
    )
    assert read_bags(tmp_path, labels_file=everything).y.tolist() == [0, 0, 1, 1]


def of_patients(folder):
    folder.mkdir()
    for name, slide in zip(BAGS, ["A-01-x", "B-07-x", "B-07-y", "A-01-y"], strict=True):
        save_hdf5(folder / f"{slide}.h5", features=BAGS[name], coords=POSITIONS[name])
    return folder


def test_labels_for_the_patients_that_start_the_slides_names(tmp_path):
    rows = [["barcode", "label"], ["B-07", 1], ["A-01", 0]]
    [labels] = written(tmp_path, labels=workbook(others=[rows[0], ["C-01", 1]], ours=rows))
    with pytest.raises(MilrunError, match=r"--group-pattern '\^\.\{4\}'"):
        read_bags(of_patients(tmp_path / "bags"), labels_file=labels, sheet="ours")
    data = read_bags(tmp_path / "bags", labels_file=labels, group_pattern="^.{4}", label_column="label")
    assert (data.y.tolist(), data.groups.tolist()) == ([0, 0, 1, 1], ["A-01", "A-01", "B-07", "B-07"])


@pytest.mark.parametrize("options", [{"bag_pattern": "^.{4}"}, {"bag_column": "case_id"}])
def test_a_bag_may_be_a_patient_with_several_slides(tmp_path, options):
    rows = "".join(
        f" {slide},{slide[:4]},{int(slide < 'B')}" for slide in ("B-07-x", "A-01-x", "A-01-y", "B-07-y")
    )
    [labels] = written(tmp_path, labels="slide_id,case_id,label" + rows)
    data = read_bags(of_patients(tmp_path / "bags"), labels_file=labels, **options)
    assert (data.bag_ids.tolist(), data.y.tolist(), data.groups) == (["A-01", "B-07"], [1, 0], None)
    joined = [np.vstack([BAGS[first], BAGS[second]]) for first, second in (("s0", "s3"), ("s1", "s2"))]
    assert lists(pickle.loads(pickle.dumps(list(data.bags)))) == lists(joined)
    assert list(data.instance_ids[1][:3]) == ["B-07-x/0_256", "B-07-y/0_256", "B-07-y/512_768"]


def test_folders_of_patients_are_no_classes(tmp_path):
    for number in range(12):
        (folder := tmp_path / ("yes", "no")[number // 6] / f"p{number // 2}").mkdir(
            parents=True, exist_ok=True
        )
        np.save(folder / f"s{number}.npy", BAGS["s3"] + number % 5)
    with pytest.raises(MilrunError, match="--group-column folder"):
        read_bags(tmp_path)
    data = read_bags(tmp_path, group_column="folder")
    assert (data.y.tolist(), len(set(data.groups))) == (["no"] * 6 + ["yes"] * 6, 6)
