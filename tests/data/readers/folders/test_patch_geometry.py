from importlib.util import find_spec

import numpy as np
import pytest

from milrun import read_bags
from milrun.data.writing import write_bags
from tests.conftest import needs

needs(find_spec("h5py"), "needs the extra `hdf5`")


def save(path, of_coords=(), of_file=(), features=True):
    import h5py

    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file["coords"] = [[0, 0], [1024, 0], [0, 2048]]
        if features:
            file["features"] = np.random.default_rng(0).normal(size=(3, 8))
        file["coords"].attrs.update(of_coords)
        file.attrs.update(of_file)


def geometry(source):
    data = read_bags(source, labelled=False)
    return data.position_unit, None if data.patch_sizes is None else data.patch_sizes.tolist()


@pytest.mark.parametrize(
    ("of_coords", "of_file", "expected"),
    [
        ({"patch_size": 256, "patch_size_level0": 512}, {}, ("pixel", [512])),
        ({"patch_size": 256, "patch_level": 0}, {}, ("pixel", [256])),
        ({}, {"unit": "um", "tile_size_um": 256.0, "tile_size_px": 224}, ("micrometre", [256])),
        ({}, {"unit": "um", "tile_size": 128.0}, ("micrometre", [128])),
        ({}, {"tile_size": 128.0}, (None, None)),
        ({"patch_size": 256}, {}, (None, None)),
        ({"patch_size": 256, "patch_level": 1}, {}, (None, None)),
        ({"patch_size_level0": "large"}, {}, (None, None)),
    ],
)
def test_only_what_the_attributes_settle_is_known(of_coords, of_file, expected, tmp_path):
    save(tmp_path / "s1.h5", of_coords, of_file)
    assert geometry(tmp_path) == expected


def test_clams_sizes_come_from_its_patch_files_and_survive_an_npz(tmp_path):
    (job := tmp_path / "job").mkdir()
    for name, level in (("s1", 1), ("s2", 0)):
        save(job / "h5_files" / f"{name}.h5")
        attributes = {"patch_size": 256, "patch_level": level, "downsample": (4.0**level, 4.0**level)}
        save(job / "patches" / f"{name}.h5", attributes, features=False)
    assert geometry(job) == ("pixel", [1024, 256])
    assert geometry(job / "h5_files") == (None, None)
    write_bags(read_bags(job, labelled=False).subset([1, 0]), tmp_path / "bags.npz")
    assert geometry(tmp_path / "bags.npz") == ("pixel", [256, 1024])


def test_slides_in_different_units_have_none(tmp_path):
    save(tmp_path / "s1.h5", {"patch_size_level0": 512})
    save(tmp_path / "s2.h5", of_file={"tile_size_um": 256})
    assert geometry(tmp_path) == (None, None)
