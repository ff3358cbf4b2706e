"""The eight MIT scene problems of Liu, Wu and Zhou (2012, Section 6).

A problem has 50 positive bags of 5 key images and 45 others, and 50 negative bags of 50 others. The
authors' own bags are not public, and 5000 instances need some of the 2688 images to repeat, so there
are several constructions. Key images never repeat in any of them, and no bag holds an image twice.
They differ in where the other images come from:

- `independent`: each bag draws from all of them.
- `dealt`: from a shuffled deck, so each is used about twice.
- `disjoint`: each fold has its own share, so no test image is seen in training.
- `recurring`: each bag draws from the same `pool` images a class, so each has many copies.
- `distinct`: none is used twice, which leaves 23 to 25 bags of each label.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from milrun.data.bagset import BagSet
from milrun.data.catalogue.entries import DatasetEntry, find_dataset
from milrun.data.catalogue.scene_images import SceneImages, scene_images
from milrun.data.features.images import ImageFeatures
from milrun.errors import MilrunError

BAGS_PER_CLASS = 50
BAG_SIZE = 50
KEYS_PER_BAG = 5


@dataclass(kw_only=True, eq=False, repr=False)
class SceneBags(BagSet):
    """Bags of photographs, whose features `split` learns anew from the training images.

    `bags` is derived from `members`, each bag's positions in `images`, by a PCA on all images. Splitting
    and unpickling derive it again, so put features of your own in a plain BagSet.
    """

    images: SceneImages
    members: list[np.ndarray]

    def subset(self, rows: Sequence[int] | np.ndarray) -> Self:
        members = [self.members[row] for row in np.asarray(rows, dtype=np.intp)]
        return replace(super().subset(rows), members=members)

    def split(self, train: np.ndarray, test: np.ndarray) -> tuple[BagSet, BagSet]:
        training, testing = self.subset(train), self.subset(test)
        seen = np.concatenate(training.members)
        bags = self.images.features(self.n_features, training.members + testing.members, seen)
        return training._plain(bags[: len(training)]), testing._plain(bags[len(training) :])

    def digest(self) -> str:
        """SHA-256 of what the features are made from, as their last bits differ between machines."""
        choice = self._plain([images[:, None] for images in self.members]).digest()
        return hashlib.sha256(f"{self.images.checksum} {self.n_features} {choice}".encode()).hexdigest()

    def described_by(self, embed: str) -> BagSet:
        """The same bags with other features than CENTRIST, which no split needs to learn again."""
        members = [self.images.first_copy[images] for images in self.members]
        used = np.unique(np.concatenate(members))
        paths = [self.images.folder / name for name in self.images.names[used]]
        extractor = ImageFeatures.fit(paths, embed)
        table = extractor.transform(paths)
        data = self._plain([table[np.searchsorted(used, images)].astype(np.float64) for images in members])
        return replace(data, extractor=extractor, details=self.details | {"Features": str(extractor)})

    def _plain(self, bags: list[np.ndarray]) -> BagSet:
        shared = {field.name: getattr(self, field.name) for field in fields(BagSet)}
        return replace(BagSet(**shared), bags=bags)

    def __getstate__(self) -> dict[str, Any]:
        # A worker reads the histograms from its own cache once, instead of receiving them with each fold.
        state = {
            name: value for name, value in vars(self).items() if name not in ("bags", "images", "image_paths")
        }
        return state | {"checksum": self.images.checksum, "n_features": self.n_features}

    def __setstate__(self, state: dict[str, Any]) -> None:
        checksum, n_features = state.pop("checksum"), state.pop("n_features")
        vars(self).update(state)
        self.images = scene_images(find_dataset("mit_scene"))
        if self.images.checksum != checksum:
            raise MilrunError(
                f"The images in {self.images.folder} differ from those these bags were made of."
            )
        self.bags = self.images.features(n_features, self.members, None) if self.members else []
        self.image_paths = _paths(self.images, self.members)


def _paths(images: SceneImages, members: list[np.ndarray]) -> list[np.ndarray]:
    paths = np.char.add(str(images.folder / "_")[:-1], images.names)
    return [paths[positions] for positions in members]


def scene_bags(
    entry: DatasetEntry,
    problem: str,
    construction: str,
    features: int,
    seed: int,
    folds: int,
    pool: int,
    embed: str = "centrist",
) -> BagSet:
    """One scene problem. `folds` is for `disjoint`, `pool` for `recurring`, and `features` for CENTRIST."""
    images = scene_images(entry)
    is_key = images.classes == problem
    # numpy has frozen RandomState's stream, so a seed gives the same bags for good.
    random = np.random.RandomState([seed, entry.problems.index(problem)])
    keys, others = distinct_pools(is_key, images.first_copy)
    if construction == "recurring":
        others = some_of_each_class(others, images.classes[others], pool, random)
    n_pairs = len(others) // (2 * BAG_SIZE - KEYS_PER_BAG) if construction == "distinct" else BAGS_PER_CLASS
    y = np.repeat([1, 0], n_pairs)
    fold_of_bag = np.arange(len(y)) % folds
    members = draw_members(keys, others, y, construction, fold_of_bag, random)
    described = f"recurring, pool {pool}" if construction == "recurring" else construction
    data = SceneBags(
        bags=images.features(features, members, None),
        y=y,
        bag_ids=np.arange(1, len(y) + 1),
        instance_labels=[is_key[positions].astype(int) for positions in members],
        instance_ids=[images.names[positions] for positions in members],
        image_paths=_paths(images, members),
        folds=fold_of_bag if construction == "disjoint" else None,
        details={"Folder": str(images.folder), "Construction": f"{described}, seed {seed}"},
        images=images,
        members=members,
    )
    return data if embed.lower() == "centrist" else data.described_by(embed)


def distinct_pools(is_key: np.ndarray, first_copy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Key images and other images, each picture once. One filed under two classes is a key of both."""
    keys_first = np.argsort(~is_key, kind="stable")
    kept = np.sort(keys_first[np.unique(first_copy[keys_first], return_index=True)[1]])
    return kept[is_key[kept]], kept[~is_key[kept]]


def some_of_each_class(
    images: np.ndarray, classes: np.ndarray, count: int, random: np.random.RandomState
) -> np.ndarray:
    return np.concatenate(
        [random.permutation(images[classes == name])[:count] for name in np.unique(classes)]
    )


def draw_members(
    keys: np.ndarray,
    others: np.ndarray,
    y: np.ndarray,
    construction: str,
    fold_of_bag: np.ndarray,
    random: np.random.RandomState,
) -> list[np.ndarray]:
    """Each bag's images, in random order."""
    n_keys = KEYS_PER_BAG * y
    n_others = BAG_SIZE - n_keys
    chosen_keys = np.split(random.permutation(keys), np.cumsum(n_keys))[:-1]
    if construction in ("dealt", "distinct"):  # for `distinct`, one deck is enough
        chosen_others = _deal(others, n_others, random)
    else:
        pools = [others] * len(y)
        if construction == "disjoint":
            shares = np.array_split(random.permutation(others), fold_of_bag.max() + 1)
            pools = [shares[fold] for fold in fold_of_bag]
        chosen_others = [
            random.choice(pool, n, replace=False) for pool, n in zip(pools, n_others, strict=True)
        ]
    return [
        random.permutation(np.concatenate(parts)) for parts in zip(chosen_keys, chosen_others, strict=True)
    ]


def _deal(cards: np.ndarray, hand_sizes: np.ndarray, random: np.random.RandomState) -> list[np.ndarray]:
    """Deal hands in turn from a deck that is reshuffled only when it has run out."""
    hands, deck = [], cards[:0]
    for size in hand_sizes:
        if len(deck) < size:
            fresh = random.permutation(cards)
            # The old deck's last cards go to the bottom of the new one, or this hand could hold one twice.
            deck = np.concatenate([deck, fresh[np.argsort(np.isin(fresh, deck), kind="stable")]])
        hands.append(deck[:size])
        deck = deck[size:]
    return hands
