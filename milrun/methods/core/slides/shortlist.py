"""Shrinking a slide to a few columns and to the patches that may decide its class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import eigh
from sklearn.metrics import roc_auc_score
from sklearn.utils.extmath import randomized_svd

from milrun.data.disk_bags import sampled
from milrun.methods.core.hold_outs import fold_numbers
from milrun.methods.core.slides.directions import N_FOLDS, Sample, lesion_directions, mean_direction
from milrun.methods.core.slides.streamed import read_slide
from milrun.numerics.memory import blocks
from milrun.numerics.state import State

N_COMPONENTS = 32
SHORTLISTED_IN_ALL = 16_000
SHORTEST, LONGEST, _LONGEST_IF_WHOLE = 24, 64, 2000

_SAMPLE_VALUES, _SAMPLE_PATCHES, _SAMPLE_SLIDES = 5 * 10**7, 60_000, 1000
_WIDEST_EXACT, _WIDE_COMPONENTS = 2560, 1024
_LESION_COLUMNS = 3  # for one class; several share twice as many
_COMPONENTS_VARIANCE = 8.0  # in sum; every other column has about 1
_SCREENED_SHARE, _MOST_SCREENED = 0.75, 48  # of a shortlist; the rest are typical
_TELLING_AUC = 0.8
_BEST_DIRECTION_TURNS = 3  # it shortlists this many patches for each that another screen does
_BLOCK_VALUES = 2**18  # fits the processor's cache


@dataclass(eq=False)
class Shortlist(State):
    """A projection, and a rule for which patches to keep.

    The columns are principal components, a direction per class along which whole slides differ, the
    lesion directions, and novelty. The last two kinds are the screens. A shortlist has the `n_screened`
    patches that they rank highest, and typical ones.

    The screens are measured from their median in the slide, unless whole slides tell the classes apart: if
    most of a slide is key, the rest would then stand out.
    """

    centre: np.ndarray
    scale: np.ndarray
    components: np.ndarray  # (n_features, n_components), of unit length
    variances: np.ndarray  # of the components, and last the mean over all other directions
    directions: np.ndarray  # (N_FOLDS + 1, n_features, n); the last version is for new slides
    turns: np.ndarray  # each screen's weight
    size: int
    n_screened: int
    centres_screens: bool
    piece: int | None = None  # if set, a slide's patches are scored as bags of this many

    @classmethod
    def fit(
        cls, slides: Sequence[Any], in_class: np.ndarray, groups: np.ndarray, rng: np.random.Generator
    ) -> tuple[Self, np.ndarray]:
        """`in_class` is (n_slides, n_classes). Also gives, per slide, a version blind to its group."""
        fold_of = fold_numbers(in_class, groups, N_FOLDS, rng)
        _, kinds, counts = np.unique(in_class, axis=0, return_inverse=True, return_counts=True)
        drawn = np.sort(np.argsort(rng.exponential(counts[kinds.ravel()]))[:_SAMPLE_SLIDES])
        patches, slide_of = _draw([slides[number] for number in drawn], rng)
        centre, scale = _standardise(patches)
        sample = Sample(patches, slide_of, fold_of[drawn])
        variances, components = _principal_axes(patches, N_COMPONENTS)
        rest = (np.count_nonzero(scale) - variances.sum()) / max(1, len(centre) - len(variances))
        whitening, centres = _whiten(sample)

        classes = [column for column in in_class[drawn].T if column.min() < column.max()]
        most = min(_LESION_COLUMNS, max(1, 2 * _LESION_COLUMNS // len(classes)))
        means = [mean_direction(centres, column, sample.fold_of) for column in classes]
        lesions = [lesion_directions(sample, column, most) for column in classes]
        turns = [1 if rank else _BEST_DIRECTION_TURNS for each in lesions for rank in range(each.shape[2])]
        by_means = [
            roc_auc_score(column, np.einsum("ij,ij->i", centres, versions[sample.fold_of, :, 0]))
            for column, versions in zip(classes, means, strict=True)
        ]
        differ_as_wholes = np.mean(by_means) >= _TELLING_AUC
        # Many typical patches show what a whole slide is like, but would drown a few keys.
        longest = _LONGEST_IF_WHOLE if differ_as_wholes else LONGEST
        size = int(np.clip(SHORTLISTED_IN_ALL // len(slides), SHORTEST, longest))
        shortlist = cls(
            centre=centre,
            scale=scale,
            components=components,
            variances=np.maximum(np.append(variances, rest), 1e-3),
            directions=whitening @ np.concatenate([*means, *lesions], axis=2),
            turns=np.array([*turns, 1]),
            size=size,
            n_screened=min(round(_SCREENED_SHARE * size), _MOST_SCREENED),
            centres_screens=not differ_as_wholes,
        )
        return shortlist, fold_of

    @property
    def width(self) -> int:
        return self.components.shape[1] + self.directions.shape[2] + 1

    def project(self, patches: np.ndarray, version: int = N_FOLDS) -> np.ndarray:
        """(n_patches, width)."""
        axes, n_components = np.hstack([self.components, self.directions[version]]), self.components.shape[1]
        columns, step = np.empty((len(patches), self.width)), max(16, _BLOCK_VALUES // len(axes))
        for start in range(0, len(patches), step):
            block = (patches[start : start + step] - self.centre).astype(np.float32, copy=False)
            block *= self.scale
            columns[start : start + step, :-1] = block @ axes
            columns[start : start + step, -1] = np.einsum("ij,ij->i", block, block)
        # Novelty is the Mahalanobis distance of probabilistic PCA. Its log has about unit variance.
        squares = columns[:, :n_components] ** 2
        residual = np.maximum(columns[:, -1] - squares.sum(axis=1), 0) * (n_components < len(axes))
        distance = squares @ (1 / self.variances[:-1]) + residual / self.variances[-1]
        columns[:, -1] = 4 * np.log1p(distance)
        columns[:, :n_components] *= np.sqrt(_COMPONENTS_VARIANCE / self.variances[:-1].sum())
        screens = columns[:, -len(self.turns) :]
        if self.centres_screens:
            screens -= np.median(screens, axis=0)
        else:
            screens[:, -1] -= 4 * np.log1p(len(axes))
        return columns

    def order(self, columns: np.ndarray) -> np.ndarray:
        """A projected slide's patches: first the `size` that are shortlisted, then the next best."""
        ranks = np.argsort(np.argsort(-columns[:, -len(self.turns) :], axis=0, kind="stable"), axis=0)
        order = np.lexsort((columns[:, 0], ((ranks + 0.5) / self.turns).min(axis=1)))
        if len(order) <= self.size:
            return order
        n_typical = self.size - self.n_screened
        best, rest = np.split(order, [self.n_screened])
        evenly = ((np.arange(n_typical) + 0.5) * len(rest) / n_typical).astype(int)
        typical = np.argsort(columns[rest, 0], kind="stable")[evenly]
        return np.concatenate([best, rest[typical], np.delete(rest, typical)])

    def projected(self, bags: Sequence[Any], versions: Any = N_FOLDS) -> Iterator[np.ndarray]:
        for position, version in enumerate(np.broadcast_to(versions, len(bags))):
            yield self.project(read_slide(bags, position), version)

    def shorten(self, columns: np.ndarray) -> "Shortened":
        kept = self.order(columns)[: self.size]
        return Shortened(kept, columns[kept], columns.mean(axis=0))

    def shortened(self, bags: Sequence[Any], versions: Any = N_FOLDS) -> list["Shortened"]:
        return [self.shorten(columns) for columns in self.projected(bags, versions)]


class Shortened(NamedTuple):
    """The positions of a slide's shortlisted patches, their columns, and the mean of all its patches'."""

    kept: np.ndarray
    columns: np.ndarray
    mean: np.ndarray


def _draw(slides: Sequence[Any], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Patches of every slide, and the number of each one's slide."""
    count = min(_SAMPLE_PATCHES, _SAMPLE_VALUES // slides[0].shape[1])
    parts = [part.astype(np.float32, copy=False) for part in sampled(slides, count, rng)]
    return np.concatenate(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _standardise(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In place. Gives the means, and the factors that follow their subtraction."""
    centre = patches.mean(axis=0, dtype=np.float64).astype(np.float32)
    patches -= centre
    spread = np.sqrt(np.einsum("ij,ij->j", patches, patches, dtype=np.float64) / len(patches))
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-30).astype(np.float32)
    patches *= scale
    return centre, scale


def _principal_axes(centred: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The variances and the (n_features, n) axes, largest first."""
    n_patches, n_features = centred.shape
    if n_features > _WIDEST_EXACT:
        _, lengths, axes = randomized_svd(centred, min(most, _WIDE_COMPONENTS), n_iter=2, random_state=0)
        return lengths**2 / n_patches, axes.T.copy()
    largest = [n_features - most, n_features - 1] if most < n_features else None
    variances, axes = eigh(centred.T @ centred / n_patches, subset_by_index=largest)
    return np.maximum(variances[::-1], 0), axes[:, ::-1].copy()


def _whiten(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Centre the patches on their slides and whiten them. Gives the matrix, and the whitened centres."""
    patches = sample.patches
    centres = sample.slide_means(patches).astype(np.float32)
    for rows in blocks(*patches.shape):
        patches[rows] -= centres[sample.slide_of[rows]]
    variances, axes = _principal_axes(patches, patches.shape[1])
    # The fewer the patches, the less their smallest variances can be trusted.
    floor = (0.01 + 0.5 * len(variances) / len(patches)) * max(variances.mean(), 0.01)
    whitening = (axes / np.sqrt(variances + floor)).astype(np.float32)
    sample.patches = patches @ whitening
    # Whitening stretches rare outliers most. Draw them in, or they would decide every mean.
    squares = np.einsum("ij,ij->i", sample.patches, sample.patches) + 1e-30
    sample.patches *= np.minimum(1, np.quantile(squares, 0.9) / squares)[:, None]
    return whitening, centres @ whitening
