import os
import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from milrun import load_dataset
from milrun.data.catalogue.entries import find_dataset
from milrun.data.catalogue.scene_images import scene_images
from milrun.data.catalogue.scenes import distinct_pools, draw_members
from milrun.data.features.centrist import describe, read_grey
from milrun.data.features.images import ImageFeatures
from milrun.errors import MilrunError

TRAIN, TEST = np.flatnonzero(np.arange(100) % 10), np.arange(0, 100, 10)


@pytest.fixture(scope="module")
def photographs(mirror, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MILRUN_DATA", str(mirror))
        patch.setenv("MILRUN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield scene_images(find_dataset("mit_scene"))


def drawn(construction, seed=0):
    y, folds = np.repeat([1, 0], 50), np.arange(100) % 10
    return draw_members(
        np.arange(260), np.arange(260, 2688), y, construction, folds, np.random.RandomState(seed)
    )


@pytest.mark.parametrize("construction", ["independent", "dealt", "disjoint"])
@pytest.mark.parametrize("seed", range(5))
def test_bags_have_the_papers_shape(construction, seed):
    members = drawn(construction, seed)
    assert [len(set(images)) for images in members] == [50] * 100
    assert [np.sum(images < 260) for images in members] == [5] * 50 + [0] * 50
    assert np.bincount(np.concatenate(members))[:260].max() == 1
    assert len({np.argmin(images) for images in members[:50]}) > 10


def test_dealing_uses_images_evenly_and_independent_draws_do_not():
    dealt, independent = (np.bincount(np.concatenate(drawn(kind)))[260:] for kind in ("dealt", "independent"))
    assert set(dealt) == {1, 2}
    assert independent.min() == 0 and independent.max() > 4


def test_a_picture_is_in_one_pool_once():
    keys, others = distinct_pools(np.array([0, 1, 1, 1, 0, 0], dtype=bool), np.array([0, 0, 2, 2, 4, 4]))
    assert (keys.tolist(), others.tolist()) == ([1, 2], [4])


def test_histograms_follow_the_content_of_the_files(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MILRUN_DATA", str(tmp_path))
    monkeypatch.setenv("MILRUN_CACHE", str(tmp_path / "cache"))
    entry = find_dataset("mit_scene")
    entry = replace(entry, files=(replace(entry.files[0], counts={"coast": 1}),))
    (tmp_path / "mit_scene").mkdir()
    with pytest.raises(MilrunError, match="0 images coast"):
        scene_images(entry)
    checksums = []
    for seed, top in ((0, 255), (1, 50), (0, 255)):
        pixels = np.random.default_rng(seed).integers(0, top, (256, 256), dtype=np.uint8)
        Image.fromarray(pixels).save(tmp_path / "mit_scene" / "coast_a.jpg")
        checksums.append(scene_images(entry).checksum)
    assert checksums[0] == checksums[2] != checksums[1]
    assert capsys.readouterr().err.count("Computing") == 2


def test_the_two_known_pairs_of_identical_pictures_are_found(photographs):
    copies = np.flatnonzero(photographs.first_copy != np.arange(2688))
    assert photographs.names[copies].tolist() == ["mountain_sharp59.jpg", "tallbuilding_urb992.jpg"]


@pytest.mark.parametrize("problem", find_dataset("mit_scene").problems)
def test_disjoint_folds_share_no_picture(photographs, problem):
    data = load_dataset("mit_scene", problem, construction="disjoint", features=254, folds=5)
    assert np.bincount(data.folds, weights=data.y).tolist() == [10] * 5
    fold_of_picture = {}
    for bag, fold in zip(data.bags, data.folds, strict=True):
        assert {fold_of_picture.setdefault(row.tobytes(), fold) for row in bag} == {fold}
    for names, labels in zip(data.instance_ids, data.instance_labels, strict=True):
        assert [name.startswith(problem) for name in names] == labels.tolist()
    assert np.array_equal(data.bags[3][7], describe(read_grey(data.image_paths[3][7])))


@pytest.mark.parametrize("pool", [8, 50])
def test_recurring_bags_share_a_pool_from_each_other_class(photographs, pool):
    data = load_dataset("mit_scene", "coast", construction="recurring", pool=pool, features=254)
    uses = Counter(np.concatenate(data.instance_ids).tolist())
    images_of = Counter(name.partition("_")[0] for name in uses)
    assert images_of == dict.fromkeys(find_dataset("mit_scene").problems, pool) | {"coast": 250}
    assert {count for name, count in uses.items() if name.startswith("coast")} == {1}
    assert [len(set(names)) for names in data.instance_ids] == [50] * 100


@pytest.mark.parametrize(("problem", "n_pairs"), [("highway", 25), ("opencountry", 23), ("mountain", 24)])
def test_distinct_bags_hold_no_picture_twice(photographs, problem, n_pairs):
    data = load_dataset("mit_scene", problem, construction="distinct", features=254)
    assert [labels.sum() for labels in data.instance_labels] == [5] * n_pairs + [0] * n_pairs
    assert len(np.unique(np.concatenate(data.bags), axis=0)) == 100 * n_pairs


def test_a_pretrained_model_describes_the_same_images(photographs, monkeypatch):
    class FileSizes(ImageFeatures):
        def transform(self, paths):
            return np.array([[path.stat().st_size] for path in paths])

    monkeypatch.setattr(ImageFeatures, "fit", lambda paths, embed: FileSizes())
    data = load_dataset("mit_scene", "coast", embed="some/model", features=254)
    assert np.array_equal(data.instance_ids, load_dataset("mit_scene", "coast", features=254).instance_ids)
    train, _ = data.split(TRAIN, TEST)
    assert train.bags[0].ravel().tolist() == [os.path.getsize(path) for path in train.image_paths[0]]


def test_1302_values_are_the_1240_and_two_more_per_block(photographs):
    short, full = (load_dataset("mit_scene", "coast", **options) for options in ({"features": 1240}, {}))
    assert (short.n_features, full.n_features, full.folds) == (1240, 1302, None)
    assert np.array_equal(full.bags[0].reshape(50, 31, 42)[:, :, :40].reshape(50, -1), short.bags[0])


def test_training_features_do_not_depend_on_test_images(photographs):
    data = load_dataset("mit_scene", "coast", construction="disjoint")
    counts = photographs.block_counts.copy()
    unseen = np.concatenate(data.subset(TEST).members)
    counts[unseen] = counts[unseen, :, ::-1]
    altered = replace(data, images=replace(photographs, block_counts=counts))
    (train, test), (same_train, other_test) = data.split(TRAIN, TEST), altered.split(TRAIN, TEST)
    assert train.digest() == same_train.digest()
    assert test.digest() != other_test.digest()
    assert not np.allclose(train.bags[0], data.bags[TRAIN[0]], atol=1e-3)


def test_an_image_has_the_same_bits_wherever_it_occurs(photographs):
    rows = {}
    for part in load_dataset("mit_scene", "forest").split(TRAIN, TEST):
        for name, row in zip(np.concatenate(part.instance_ids), np.concatenate(part.bags), strict=True):
            assert rows.setdefault(name, row.tobytes()) == row.tobytes()
    assert len(rows) < 2688


def test_subsets_and_pickles_split_like_the_original(photographs):
    data = load_dataset("mit_scene", "street")
    expected = [part.digest() for part in data.split(np.arange(30, 60), np.arange(60, 70))]
    stored = pickle.dumps(data.subset(np.arange(30, 70)))
    assert len(stored) < 1e6
    copy = pickle.loads(stored)
    assert np.array_equal(copy.bags[0], data.bags[30])
    assert np.array_equal(copy.image_paths[0], data.image_paths[30])
    assert [part.digest() for part in copy.split(np.arange(30), np.arange(30, 40))] == expected


def test_the_digest_follows_options_and_labels_but_not_rounding(photographs):
    data = load_dataset("mit_scene", "coast")
    assert replace(data, bags=[np.nextafter(bag, 1) for bag in data.bags]).digest() == data.digest()
    variants = [{"seed": 1}, {"features": 254}, {"construction": "dealt"}]
    others = [load_dataset("mit_scene", "coast", **options) for options in variants]
    assert len({each.digest() for each in [data, replace(data, y=1 - data.y), *others]}) == 5
