"""Folders as feature extractors write them, in memory and on disk."""

import json
import os
import pickle
import warnings
from importlib.util import find_spec

import h5py
import numpy as np
import pytest

from milrun import MilrunError, read_bags
from milrun.data import disk_bags
from milrun.data.describe import describe
from milrun.data.disk_bags import DiskBag
from milrun.errors import MilrunWarning
from tests.conftest import needs

pytestmark = pytest.mark.filterwarnings("error::milrun.errors.MilrunWarning")
RANDOM = np.random.default_rng(0)
BAGS = {f"s{n}": RANDOM.normal(size=(size, 5)).astype(np.float32) for n, size in enumerate((3, 1, 4, 6))}
POSITIONS = {name: 256 * np.arange(2 * len(bag)).reshape(-1, 2) for name, bag in BAGS.items()}


def torch():
    needs(find_spec("torch"), "needs the torch extra")
    return __import__("torch")


def save_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def save_tensors(path, **arrays):
    torch().save({name: torch().tensor(array) for name, array in arrays.items()}, path)


# Each saves features and positions; the first three kinds cannot hold positions.
SAVERS = {
    ".npy": lambda path, bag, _: np.save(path, bag),
    "fortran.npy": lambda path, bag, _: np.save(path, np.asfortranarray(bag.astype(">f4")[None])),
    "legacy.pt": lambda path, bag, _: torch().save(
        torch().tensor(bag, requires_grad=True), path, _use_new_zipfile_serialization=False
    ),
    ".npz": lambda path, bag, xy: np.savez_compressed(path, feats=bag, coords=xy),
    ".h5": lambda path, bag, xy: save_hdf5(path, features=bag, coords=xy, slide_name="text"),
    "batch.h5": lambda path, bag, xy: save_hdf5(path, features=bag[None], Coordinates=xy[None]),
    "grouped.H5": lambda path, bag, xy: save_hdf5(path, **{"uni/vectors": bag, "uni/coords": xy}),
    ".pt": lambda path, bag, xy: save_tensors(path, features=bag[None], coords=xy),
}


def fill(folder, kind=".h5", bags=BAGS, ending=""):
    folder.mkdir(parents=True, exist_ok=True)
    for name, bag in bags.items():
        SAVERS[kind](folder / f"{name}{ending}.{kind.partition('.')[2]}", bag, POSITIONS[name])
    return folder


def fill_positions(folder, ending="", positions=POSITIONS):
    folder.mkdir(parents=True, exist_ok=True)
    for name, xy in positions.items():
        save_hdf5(folder / f"{name}{ending}.h5", coords=xy)


def read(folder, **options):
    return read_bags(folder, labelled=False, **options)


def lists(arrays):
    return [np.asarray(array).tolist() for array in arrays]


@pytest.fixture
def on_disk(monkeypatch):
    monkeypatch.setattr(disk_bags, "MOST_SMALL_INSTANCES", 0)


@pytest.fixture(params=["in memory", "on disk"])
def anywhere(request):
    if request.param == "on disk":
        request.getfixturevalue("on_disk")
    return request.param


@pytest.mark.parametrize("kind", SAVERS)
def test_every_kind_of_file_gives_the_same_bags(tmp_path, anywhere, kind):
    data = read(fill(tmp_path, kind))
    assert lists(data.bags) == lists(BAGS.values())
    if kind not in list(SAVERS)[:3]:
        assert lists(data.positions) == lists(POSITIONS.values())
    last = data.bags[3]
    if anywhere == "on disk":
        assert isinstance(last, DiskBag) and np.asarray(last).dtype == np.float32
        assert last.read(np.array([1, 4])).tolist() == BAGS["s3"][[1, 4]].tolist()
    else:
        assert type(last) is np.ndarray and last.dtype == np.float64


def test_half_precision_is_kept_and_bfloat16_widened(tmp_path, on_disk):
    values = torch().tensor([[1.5, -2.0], [0.25, 3.0]])
    torch().save(values.half(), tmp_path / "a.pt")
    torch().save(values.bfloat16(), tmp_path / "b.pt")
    bags = [np.asarray(bag) for bag in read(tmp_path).bags]
    assert [bag.dtype for bag in bags] == [np.float16, np.float32]
    assert lists(bags) == [values.tolist()] * 2


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_pytorch_file_runs_no_code(tmp_path):
    torch().save({"features": Trap(tmp_path / "ran")}, tmp_path / "a.pt")
    for source in (tmp_path, tmp_path / "a.pt"):
        with pytest.raises(MilrunError, match=r"a\.pt: .*can run code"):
            read(source)
    assert not (tmp_path / "ran").exists()


def test_one_pytorch_file_may_hold_all_bags(tmp_path):
    tensors = [torch().tensor(bag) for bag in BAGS.values()]
    torch().save({"bags": tensors, "labels": [0, 1, 1, 0]}, tmp_path / "all.pt")
    data = read_bags(tmp_path / "all.pt")
    assert (lists(data.bags), data.y.tolist()) == (lists(BAGS.values()), [0, 1, 1, 0])


@pytest.mark.parametrize("kind", ["object", "region"])
def test_bags_that_are_hdf5_references(tmp_path, kind):
    with h5py.File(tmp_path / "bags.h5", "w") as file:
        file["labels"] = [0, 1, 1, 0]
        if kind == "object":
            targets = [
                file.create_dataset(f"store/{3 - n}", data=bag).ref for n, bag in enumerate(BAGS.values())
            ]
        else:
            rows = file.create_dataset("store/rows", data=np.vstack(list(BAGS.values()))).regionref
            targets = [rows[0:3], rows[3:4], rows[4:8], rows[8:14]]
        file.create_dataset(
            "bags", data=targets, dtype=h5py.ref_dtype if kind == "object" else h5py.regionref_dtype
        )
    data = read_bags(tmp_path / "bags.h5")
    assert (lists(data.bags), data.y.tolist()) == (lists(BAGS.values()), [0, 1, 1, 0])


def test_positions_alone_are_no_features(tmp_path):
    fill_positions(tmp_path)
    with pytest.raises(MilrunError, match=r"s0\.h5: holds the positions of patches, but no features"):
        read(tmp_path)
    assert lists(read(tmp_path, variable="coords").bags) == lists(POSITIONS.values())
    fill(tmp_path, bags={name: BAGS[name] for name in ("s0", "s1", "s3")})
    with pytest.raises(MilrunError, match=r"s2\.h5: holds the positions"):
        read(tmp_path)


def trident(job):
    fill_positions(job / "20x_256px" / "patches", "_patches")
    fill(job / "20x_256px" / "features_uni", ".npy")
    (job / "20x_256px" / "slide_features_titan").mkdir()
    save_hdf5(
        job / "20x_256px" / "slide_features_titan" / "s0.h5", features=np.ones(7), coords=POSITIONS["s0"]
    )
    (job / "_logs_segmentation.txt").write_text("done")


def clam(job):
    fill_positions(job / "patches")
    fill(job / "features" / "h5_files")
    (job / "features" / "pt_files").mkdir()
    (job / "features" / "pt_files" / "s0.pt").write_text("never opened")
    (job / "process_list_autogen.csv").write_text("slide_id,process\ns0.svs,0\n")


def bare_arrays(job):
    fill(job / "feats", ".npy")
    (job / "Coords").mkdir()
    for name, xy in POSITIONS.items():
        np.save(job / ("Coords" if name < "s2" else "feats") / f"{name}_coords.npy", xy)


@pytest.mark.parametrize("write", [trident, clam, bare_arrays])
def test_a_job_folder(tmp_path, anywhere, write):
    write(tmp_path)
    data = read(tmp_path)
    assert (data.bag_ids.tolist(), data.y) == (list(BAGS), None)
    assert (lists(data.bags), lists(data.positions)) == (lists(BAGS.values()), lists(POSITIONS.values()))


def test_faults_of_a_job_folder(tmp_path):
    trident(tmp_path)
    fill_positions(tmp_path / "20x_256px" / "patches", positions={"lost": POSITIONS["s0"]})
    with pytest.warns(MilrunWarning, match=r"no features were found .*lost\.h5"):
        assert len(read(tmp_path)) == 4
    fill_positions(tmp_path / "20x_256px" / "patches", "_patches", {"s2": POSITIONS["s0"]})
    with pytest.raises(MilrunError, match=r"s2_patches\.h5: has 3 positions, but .*s2\.npy has 4"):
        read(tmp_path)
    fill(tmp_path / "20x_256px" / "features_conch")
    with pytest.raises(MilrunError, match=r"features_conch' and .*features_uni' hold features of the same"):
        read(tmp_path)


def test_options_apply_wherever_the_bags_are(tmp_path, anywhere):
    fill(tmp_path, ".npy", {name: bag.T for name, bag in BAGS.items()})
    data = read(tmp_path, instances_in="columns", ignore_columns=["2"])
    assert lists(data.bags) == lists(np.delete(bag, 1, axis=1) for bag in BAGS.values())
    assert disk_bags.on_disk(data.bags) == (anywhere == "on disk")


def test_a_bag_on_disk_pickles_as_its_path_and_acts_as_an_array(tmp_path, on_disk):
    values = RANDOM.normal(size=(500, 40))
    np.save(tmp_path / "a.npy", values)
    sent = pickle.dumps(read(tmp_path).bags[0])
    bag = pickle.loads(sent)
    assert len(sent) < 1000
    assert np.array_equal(bag.mean(axis=0), values.mean(axis=0))
    assert np.array_equal(2 * bag - 1, 2 * values - 1) and np.array_equal(bag[3], values[3])


@pytest.mark.parametrize("kind", [".npy", ".npz", ".h5", ".pt"])
def test_a_faulty_slide_is_named(tmp_path, on_disk, kind):
    data = read(fill(tmp_path, kind))
    path = tmp_path / f"s2{kind}"
    content = path.read_bytes()
    path.write_bytes(content[:-20])
    with pytest.raises(MilrunError, match=rf"s2\{kind}: changed during the run"):
        np.asarray(data.bags[2])
    with pytest.raises(MilrunError, match=rf"s2\{kind}: .*damaged"):
        read(tmp_path)
    for bag, words in (
        (BAGS["s2"] * [[1], [1], [np.inf], [1]], "instance 3, feature 1: the value is infinite"),
        (BAGS["s2"] * [1, np.nan, 1, 1, 1], "instance 1, feature 2: a value is missing"),
    ):
        fill(tmp_path, kind, {"s2": bag})
        with pytest.raises(MilrunError, match=rf"s2\{kind}[:,] {words}"):
            describe(read(tmp_path))
    assert "4, to be imputed" in describe(read(tmp_path, missing="impute"))
    path.unlink()
    with pytest.raises(MilrunError, match=rf"s2\{kind}: can no longer be read"):
        np.asarray(data.bags[2])


@pytest.mark.parametrize("kind", [".npy", ".npz", ".h5", ".pt"])
@pytest.mark.filterwarnings("ignore")
def test_a_mutated_slide_gives_bags_or_a_message(tmp_path, on_disk, kind):
    path, rng = fill(tmp_path, kind) / f"s3{kind}", np.random.default_rng(1)
    content = path.read_bytes()
    warnings.filterwarnings("ignore", ".*(found no positions for|left out) s3")
    for _ in range(40):
        mutated = bytearray(content)
        mutated[rng.integers(len(content))] = rng.integers(256)
        path.write_bytes(mutated)
        try:
            assert all(np.isfinite(bag).all() for bag in read(tmp_path).bags)
        except MilrunError as error:
            assert path.name in str(error)


def test_the_digest_follows_the_values_and_not_the_files(tmp_path, on_disk):
    digests = [read(fill(tmp_path / kind[1:], kind)).digest() for kind in (".h5", ".npy")]
    changed = read(fill(tmp_path / "npy", ".npy", {"s3": BAGS["s3"][::-1]})).digest()
    assert digests[0] == digests[1] != changed


def test_the_description_is_the_same_on_disk(tmp_path, request):
    in_memory = describe(read(fill(tmp_path, ".npy"))).splitlines()
    request.getfixturevalue("on_disk")
    streamed = describe(read(tmp_path)).splitlines()
    assert [line for line in streamed if not line.startswith("Storage")] == in_memory != streamed


@pytest.mark.parametrize("name", ["leading-axis", "job-folder", "coords-only"])
def test_the_samples(samples, anywhere, name, monkeypatch):
    case = json.loads((samples / "failing" / "expected.json").read_text())[name]
    monkeypatch.chdir(samples / "failing" / name)
    if name == "coords-only":
        with pytest.raises(MilrunError, match="positions of patches, but no features"):
            read_bags(case["path"])
        return
    data, expected = read_bags(case["path"], **case["options"]), case["expected"]
    assert (data.n_instances, data.n_features, data.y.tolist()) == (16, 3, expected["labels"])
    assert sum(bag.sum() for bag in data.bags) == pytest.approx(expected["feature_sum"])
    assert [xy.shape for xy in data.positions] == [(len(bag), 2) for bag in data.bags]


def save_arrays(folder, place, make):
    for number in range(4):
        path = folder / place.format(number)
        path.parent.mkdir(exist_ok=True, parents=True)
        array = make(number)
        np.savez(path, **array) if isinstance(array, dict) else np.save(path, array)


def tile_numbers(number, width=2):
    return np.arange((3 + number) * width).reshape(-1, width)


@pytest.mark.parametrize(
    ("place", "make"),
    [
        ("coords/s{}.npy", tile_numbers),
        ("s{}_coords.npy", tile_numbers),
        ("s{}.npz", lambda number: {"coords": tile_numbers(number), "tissue_mask": np.eye(9)}),
    ],
)
def test_files_that_are_named_for_positions_are_no_features(tmp_path, place, make):
    save_arrays(tmp_path, place, make)
    with pytest.raises(MilrunError, match="positions of patches, but no features"):
        read_bags(tmp_path, labelled=False)


def test_a_folder_of_positions_may_have_more_columns(tmp_path):
    save_arrays(tmp_path, "patch_coords/s{}.npy", lambda number: tile_numbers(number, 3))
    save_arrays(tmp_path, "embeddings/s{}.npy", lambda number: tile_numbers(number, 8) / 3)
    data = read_bags(tmp_path, labelled=False)
    assert (len(data), data.n_features, data.positions[0].tolist()) == (4, 8, [[0, 1], [3, 4], [6, 7]])


@pytest.mark.parametrize("parts", [("testing", "training"), ("test_set", "train_set")])
def test_the_folders_of_a_split_are_no_classes(tmp_path, parts):
    for part in parts:
        save_arrays(tmp_path, f"{part}/{part}{{}}.npy", lambda number: tile_numbers(number, 8) / 3)
    data = read_bags(tmp_path, labelled=False)
    assert (data.y, data.folds.tolist()) == (None, ["test"] * 4 + ["train"] * 4)


@pytest.mark.parametrize("bare", ["s0", "s2"])
def test_a_slide_that_lacks_what_the_others_have_is_named(tmp_path, anywhere, bare):
    save_hdf5(fill(tmp_path) / f"{bare}.h5", features=BAGS[bare])
    with pytest.warns(MilrunWarning, match=f"no positions for {bare}.h5"):
        assert read(tmp_path).positions is None
    for name, bag in BAGS.items():
        marks = {} if name == bare else {"instance_labels": np.arange(len(bag)) % 2}
        save_hdf5(tmp_path / f"{name}.h5", features=bag, **marks)
    with pytest.warns(MilrunWarning, match=f"no instance labels for {bare}.h5"):
        read(tmp_path)


def test_a_subfolder_each_for_features_labels_and_positions(tmp_path, anywhere):
    marks = {name: (np.arange(len(bag)) == 1) * int(name > "s1") for name, bag in BAGS.items()}
    labels = {"s0": 0, "s1": [0], "s2": [1.0], "s3": [[1]]}
    for part, arrays in {
        "features": BAGS,
        "coords": POSITIONS,
        "labels": labels,
        "inst_labels": marks,
    }.items():
        (tmp_path / part).mkdir()
        for name, array in arrays.items():
            np.save(tmp_path / part / name, array)
    data = read_bags(tmp_path)
    assert (data.bag_ids.tolist(), data.y.tolist()) == (list(BAGS), [0, 0, 1, 1])
    assert (lists(data.bags), lists(data.positions)) == (lists(BAGS.values()), lists(POSITIONS.values()))
    assert lists(data.instance_labels) == lists(marks.values())
    np.save(tmp_path / "labels" / "s2", [0, 1])
    with pytest.raises(MilrunError, match=r"s2\.npy: should hold just 1 bag label"):
        read_bags(tmp_path)


@pytest.mark.parametrize("ending", ["features", "features.0"])
def test_features_beside_their_patches_bounds(tmp_path, ending):
    for number, name in enumerate(BAGS):
        np.save(tmp_path / f"{number}.{ending}.npy", BAGS[name])
        np.save(tmp_path / f"{number}.position.npy", np.hstack([POSITIONS[name], POSITIONS[name] + 256]))
    (tmp_path / "file_map.dat").write_bytes(pickle.dumps([]))
    (tmp_path / "slides.csv").write_text("slide,label\n3,1\n2,0\n1,0\n0,1\n")
    data = read_bags(tmp_path)
    assert (lists(data.bags), lists(data.positions)) == (lists(BAGS.values()), lists(POSITIONS.values()))
    assert data.y.tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize("label", ["label", "grade"])
def test_a_group_per_slide_with_its_own_label(tmp_path, label):
    path, options = tmp_path / "all.h5", {} if label == "label" else {"label_column": label}
    with h5py.File(path, "w") as file:
        for number, name in enumerate(BAGS):
            members = {"features": BAGS[name], "coords": POSITIONS[name], "patient_id": f"p{number // 2}"}
            file.create_group(name).update(members | {label: number % 2})
    data = read_bags(path, **options)
    assert (data.bag_ids.tolist(), data.y.tolist()) == (list(BAGS), [0, 1, 0, 1])
    assert (lists(data.bags), lists(data.positions)) == (lists(BAGS.values()), lists(POSITIONS.values()))
    assert data.groups.tolist() == ["p0", "p0", "p1", "p1"]
    with h5py.File(path, "a") as file:
        del file["s2"][label]
    with pytest.raises(MilrunError, match="bag 's2' has no label"):
        read_bags(path, **options)
    assert read_bags(path, skip_unlabelled=True, **options).bag_ids.tolist() == ["s0", "s1", "s3"]


def test_a_group_s_label_may_be_an_attribute(tmp_path):
    with h5py.File(tmp_path / "all.h5", "w") as file:
        for name, label in zip(BAGS, ["yes", "no", "no", "yes"], strict=True):
            file[f"{name}/vectors"] = BAGS[name]
            file[name].attrs["label"] = label
    data = read_bags(tmp_path / "all.h5")
    assert (data.bag_ids.tolist(), data.y.tolist()) == (list(BAGS), ["yes", "no", "no", "yes"])
    (tmp_path / "labels").write_text("slide,label\ns3,0\ns2,0\ns1,1\ns0,1\n")
    assert read_bags(tmp_path / "all.h5", labels_file=tmp_path / "labels").y.tolist() == [1, 1, 0, 0]


def test_no_group_is_lost_among_slides_to_predict(tmp_path):
    arrays = {f"{name}/features": bag for name, bag in BAGS.items()}
    save_hdf5(tmp_path / "all.h5", **arrays, **{f"{name}/coords": xy for name, xy in POSITIONS.items()})
    data = read(tmp_path / "all.h5", expected_features=5)
    assert (data.bag_ids.tolist(), lists(data.bags)) == (list(BAGS), lists(BAGS.values()))
    with pytest.raises(MilrunError, match="could each be this bag's features"):
        read(tmp_path)
