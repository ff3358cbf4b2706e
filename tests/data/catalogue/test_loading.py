import gzip
import hashlib

import numpy as np
import pytest
from scipy.io import loadmat
from sklearn.datasets import load_digits

from milrun import load_dataset
from milrun.data.catalogue.entries import find_dataset
from milrun.errors import MilrunError
from milrun.resources import packaged


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MILRUN_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize(
    ("name", "classes", "instances", "features"),
    [
        ("musk1", [45, 47], 476, 166),
        ("musk2", [63, 39], 6598, 166),
        ("elephant", [100, 100], 1391, 230),
        ("corel1000", [100] * 10, 4306, 9),
        ("corel2000", [100] * 20, 7947, 9),
    ],
)
def test_shipped_sets_have_their_published_counts(name, classes, instances, features):
    data = load_dataset(name)
    assert (np.bincount(data.y).tolist(), data.n_instances, data.n_features) == (classes, instances, features)
    assert len(set(data.bag_ids)) == len(data)
    assert data.instance_labels is None
    assert load_dataset(name).digest() == data.digest()
    file = find_dataset(name).files[0]
    content = gzip.decompress((packaged("datasets") / f"{file.path}.gz").read_bytes())
    assert hashlib.sha256(content).hexdigest() == file.sha256 == data.details["SHA-256"]


def test_changing_loaded_bags_does_not_change_the_next_load():
    load_dataset("musk1").bags[0][:] = 0
    assert load_dataset("musk1").bags[0][0, :3].tolist() == [42, -198, -109]


def test_corel_agrees_with_its_makers_file(samples):
    original = loadmat(next(samples.rglob("imagefeatures.mat")))
    data = load_dataset("corel2000")
    assert data.y.tolist() == original["L"].ravel().tolist()
    for bag, theirs in zip(data.bags, original["D"].ravel(), strict=True):
        np.testing.assert_allclose(bag, theirs.T, atol=1e-6)


def test_the_first_of_two_corel_classes_is_positive():
    whole = load_dataset("corel1000")
    pair = load_dataset("corel1000", classes=["historical buildings", "Horses"])
    assert pair.positive_label == 1
    assert set(pair.bag_ids[pair.y == 1]) == set(whole.bag_ids[whole.y == 2])
    assert set(pair.bag_ids[pair.y == 0]) == set(whole.bag_ids[whole.y == 7])
    assert set(load_dataset("corel2000", classes=["Dogs", 3, "Desert"]).y) == {3, 10, 19}


@pytest.mark.parametrize(("name", "instances"), [("fox", 1320), ("tiger", 1220)])
def test_animals_from_the_mirror(name, instances, mirror, monkeypatch):
    monkeypatch.setenv("MILRUN_DATA", str(mirror))
    data = load_dataset(name)
    assert (np.bincount(data.y).tolist(), data.n_instances, data.n_features) == ([100, 100], instances, 230)


def test_all_newsgroups_from_the_mirror(mirror, monkeypatch):
    monkeypatch.setenv("MILRUN_DATA", str(mirror))
    positives = []
    for problem in find_dataset("reuters").problems:
        data = load_dataset("newsgroups", problem)
        assert (data.name, data.problem, len(data), data.n_features) == ("reuters", problem, 100, 200)
        assert [labels.max() for labels in data.instance_labels] == data.y.tolist()
        positives.append(data.y.sum())
    assert sum(count != 50 for count in positives) == 5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"1 1 1 1 0.5 0.5\n", "it has 1 bags, not 100"),
        (b"1 1 1 1 nan 0.5\n", "missing or infinite"),
        (b"1 1\n", "damaged"),
        (b"<html>Not found</html>", "damaged"),
        (b"", "empty"),
        (gzip.compress(b"1 1 1 1 0.5 0.5\n", mtime=0)[:-9], "cannot be read"),
    ],
)
def test_a_wrong_file_in_the_mirror_is_refused_and_left_alone(content, cause, tmp_path, monkeypatch):
    path = tmp_path / "mirror" / "newsgroups" / "sci_med.txt"
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    monkeypatch.setenv("MILRUN_DATA", str(tmp_path / "mirror"))
    with pytest.raises(MilrunError, match=f"sci_med.txt is not the expected file: .*{cause}"):
        load_dataset("reuters", "sci.med")
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == content


@pytest.mark.parametrize("digit", range(10))
def test_digit_bags_hold_each_image_once_with_its_true_label(digit):
    images, data = load_digits(), load_dataset("digits", digit, seed=digit)
    rows = np.concatenate(data.instance_ids)
    assert len(set(rows)) == len(rows) == 1396
    assert np.array_equal(np.concatenate(data.bags), images.data[rows])
    assert np.array_equal(np.concatenate(data.instance_labels), images.target[rows] == digit)
    assert [labels.max() for labels in data.instance_labels] == data.y.tolist() == [1] * 50 + [0] * 50


@pytest.mark.parametrize("name", ["digits", "gaussians"])
def test_built_sets_follow_their_seed(name):
    assert load_dataset(name).digest() == load_dataset(name, seed=0).digest()
    assert load_dataset(name).digest() != load_dataset(name, seed=1).digest()


def test_gaussians_are_those_of_the_paper():
    assert load_dataset("gaussians").y.tolist() == [1] * 8 + [0] * 8
    data = load_dataset("gaussians", bags_per_class=300)
    assert {len(bag) for bag in data.bags} == {8, 9, 10}
    assert [labels.max() for labels in data.instance_labels] == data.y.tolist()
    points, keys = np.concatenate(data.bags), np.concatenate(data.instance_labels)
    means = np.array([[4, 8], [0, 4], [-1, 12], [-4, -2], [6, 2]])
    nearest = np.linalg.norm(points[:, None] - means, axis=2).argmin(axis=1)
    assert np.mean((nearest < 2) == keys) > 0.995
    for source, mean in enumerate(means):
        np.testing.assert_allclose(points[nearest == source].mean(axis=0), mean, atol=0.15)
        np.testing.assert_allclose(points[nearest == source].std(axis=0), 1, atol=0.15)
