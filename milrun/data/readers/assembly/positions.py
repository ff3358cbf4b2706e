"""Data that says where its patches lie, but not what they show."""

import re

import numpy as np
from scipy import sparse

from milrun.data.bagset import BagSet
from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import name_key
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.request import Request

_MOST_COLUMNS = 6  # x and y, then perhaps a level and sizes
_BAGS_LOOKED_AT = 20
_FEWEST_STEPS = 4
_FEWEST_TILES = 24
_FILLED = 0.4
_AXIS_NAME = re.compile(
    r"((tile|patch|grid|array|index|idx|[gitp])?[xy]|(tile|patch|grid)?[ijrc]|.*(row|col|column))"
    r"(idx|index|no|nr|num|pos|tile)?"
)
_SIDE_UNIT = 16  # of the usual patches, such as 112, 224 and 256 pixels
_SHORTEST_OTHER_SIDE = 128  # such as 299 or 500 pixels


def refuse_lone_positions(data: BagSet, instances: Instances, request: Request) -> None:
    """Positions that no name marks are told by their values: whole numbers on a grid of patches."""
    options = request.options
    is_chosen = options.feature_columns or options.variable or request.expected_count or instances.is_final
    if is_chosen or data.n_features > _MOST_COLUMNS or sparse.issparse(data.bags[0]):
        return
    bags = [np.asarray(bag) for bag in data.bags[:_BAGS_LOOKED_AT]]
    values, steps = np.concatenate(bags), np.concatenate([np.diff(bag, axis=0) for bag in bags])
    # A slide's scale, which is the same for all its patches, may be a fraction.
    varies = np.any([np.ptp(bag, axis=0) != 0 for bag in bags], axis=0)
    if (values[:, varies if varies.any() else slice(None)] % 1).any() or np.isnan(values).any():
        return
    if data.positions is not None:
        are_positions = len(values) > _FEWEST_STEPS and not np.ptp(values, axis=0).any()
    else:
        # The far corner of a patch's box moves like the near one.
        n_axes = np.unique(steps[:, steps.any(axis=0)], axis=1).shape[1] if steps.any() else 0
        is_on_a_plane = data.n_features > 1 and n_axes <= 2
        is_a_grid = int(np.count_nonzero(steps)) >= _FEWEST_STEPS and _is_patch_side(steps, bags)
        are_positions = (is_on_a_plane and is_a_grid) or _are_tile_numbers(bags, data.feature_names)
    if are_positions:
        raise request.error(
            "holds the coordinates of patches, going by their values, but no features. If these numbers are "
            f"the features, name them with {remedy('feature_columns')}; in a matrix they count from 1."
        )


def _is_patch_side(steps: np.ndarray, bags: list[np.ndarray]) -> bool:
    """Round measurements have a common step too, but they repeat, and seldom differ by just that step."""
    if not (steps % _SIDE_UNIT).any():
        return True
    lengths = np.abs(steps[steps != 0])
    side = lengths.min()
    is_regular = side >= _SHORTEST_OTHER_SIDE and not (lengths % side).any() and np.median(lengths) == side
    return bool(is_regular) and all(len(np.unique(bag, axis=0)) == len(bag) for bag in bags)


def _are_tile_numbers(bags: list[np.ndarray], names: list[str] | None) -> bool:
    """A row and a column, of which no pair comes twice in a bag. Other columns are level, or count.

    Without names that say so, the tiles must also fill much of the rectangle around them.
    """
    if sum(map(len, bags)) < _FEWEST_TILES:
        return False
    sizes, steps = np.array(list(map(len, bags))), np.concatenate([np.diff(bag, axis=0) for bag in bags])
    is_level, counts = ~steps.any(axis=0), (steps == 1).all(axis=0)
    if (is_level | counts).all():
        return len(steps) >= _FEWEST_TILES and bool(counts.all())
    # A position in pixels beside its tile's number rises and falls with that, and is the same axis.
    axes = np.flatnonzero(~(is_level | counts))
    axes = axes[np.argsort(np.abs(steps[:, axes]).sum(axis=0))]
    axes = axes[np.unique(np.sign(steps[:, axes]), axis=1, return_index=True)[1]]
    if len(axes) != 2 or any(len(np.unique(bag[:, axes], axis=0)) < len(bag) for bag in bags):
        return False
    if names and all(_AXIS_NAME.fullmatch(name_key(names[axis])) for axis in axes):
        return True
    areas = [np.prod(np.ptp(bag[:, axes], axis=0) + 1) for bag in bags]
    return bool(np.median(sizes) >= _FEWEST_STEPS and np.median(sizes / areas) > _FILLED)
