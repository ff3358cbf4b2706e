"""Bags and groups that follow from ids: a patient's slides as one group, or as one bag."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import Column, position_ids
from milrun.data.readers.assembly.derived_bags import end_to_end
from milrun.data.readers.assembly.instances import Instances, KeptBags
from milrun.data.readers.request import Request, counted, quoted

# Brackets that list alternatives, or are repeated, mark no part.
_MARKED_PART = re.compile(r"\([^()|]*\)(?![{*+?])")


def apply_patterns(instances: Instances, request: Request) -> Instances:
    """Both patterns look at the ids as the source has them."""
    groups, bags = _matches("group_pattern", instances, request), _matches("bag_pattern", instances, request)
    if groups is not None:
        instances.columns["group"] = groups.taken(instances.columns["bag"].codes)
    return instances if bags is None else merge_bags(instances, bags, request)


def _matches(option: str, instances: Instances, request: Request) -> Column | None:
    if (text := request.use(option)) is None or text.lower() == "none":
        return None
    pattern, ids = re.compile(text), instances.columns["bag"].texts
    part = int(pattern.groups == 1 and _MARKED_PART.search(text) is not None)
    found = [match[part] if (match := pattern.search(id_)) else "" for id_ in ids]
    if all(found):
        return Column.of(f"the match of {text} in each id", found)
    if option == "group_pattern" and option in request.hints and not request.strict:
        return None
    message = (
        f"{remedy(option, text)} matches nothing in the id "
        f"{quoted(ids[list(map(bool, found)).index(False)])}."
    )
    raise request.error(f"{message} Give another pattern, or none.")


def merge_bags(instances: Instances, ids: Column, request: Request) -> Instances:
    """The bags that share one of `ids` become one. Each instance's name then starts with its former bag's."""
    parts, columns = instances.columns["bag"], instances.columns
    merged = replace(instances, columns=columns | {"bag": ids.taken(parts.codes)})
    if len(ids.texts) == len(ids):
        sides, new_ids = instances.patch_sizes, dict(zip(parts.texts, ids.array().tolist(), strict=True))
        merged.patch_sizes = sides and {new_ids[old]: side for old, side in sides.items() if old in new_ids}
        return merged
    request.note("Joined", f"{len(ids)} parts into {counted(len(ids.texts), 'bag')}")
    # The patches of two slides lie on no common map.
    merged.positions = merged.position_unit = merged.patch_sizes = None
    if isinstance(instances.features, KeptBags):
        return _merged_on_disk(instances, merged, ids)
    own = columns["instance"].array().tolist() if "instance" in columns else _running_numbers(parts)
    names = [f"{parts.texts[code]}/{name}" for code, name in zip(parts.codes.tolist(), own, strict=True)]
    merged.columns["instance"] = Column.of("each part's name", names)
    return merged


def _running_numbers(parts: Column) -> list[int]:
    order = np.argsort(parts.codes, kind="stable")
    ranks = np.arange(len(parts)) - np.searchsorted(parts.codes[order], parts.codes[order])
    return (ranks[np.argsort(order)] + 1).tolist()


def _merged_on_disk(instances: Instances, merged: Instances, ids: Column) -> Instances:
    """Kept bags hold their rows in order, so the rows are sorted by their new bags."""
    parts, files = instances.columns["bag"], instances.features.bags
    members = [np.flatnonzero(ids.codes == code).tolist() for code in range(len(ids.texts))]
    merged = merged.of_rows(np.argsort(ids.codes[parts.codes], kind="stable"))
    merged.columns.pop("instance", None)
    merged.features = replace(
        instances.features, bags=[end_to_end([files[at] for at in of]) for of in members]
    )
    places = instances.positions.bags if isinstance(instances.positions, KeptBags) else [None] * len(files)
    merged.instance_ids = [
        _Names([(parts.texts[at], files[at].shape[0], places[at]) for at in of]) for of in members
    ]
    return merged


@dataclass
class _Names:
    """The names of a large bag's instances, made when they are asked for.

    Each part is a slide's name, its number of patches, and their positions or None.
    """

    parts: list[tuple[str, int, Any]]

    def __len__(self) -> int:
        return sum(size for _, size, _ in self.parts)

    def __iter__(self) -> Iterator[str]:
        for slide, size, positions in self.parts:
            for name in range(1, size + 1) if positions is None else position_ids(positions):
                yield f"{slide}/{name}"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(list(self), dtype)

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def tolist(self) -> list[str]:
        return list(self)
