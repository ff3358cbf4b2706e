"""Signs that bags belong together, as a patient's slides do, although no group was named.

Folds that divide such bags flatter every score, so the user is asked.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import Column, is_number
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.labelling import per_bag
from milrun.data.readers.assembly.roles import has_labels
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.usual_names import id_kind, is_id, is_individual

_FEWEST_GROUPS = 3
# Individuals are many, and each has few bags. Categories, such as stages, are the other way round.
_MANY_GROUPS, _FEW_BAGS = 6, 5
_MOST = 0.8
_MOST_PARTS = 6
_MARKS = "-_./ #:+"
_PART, _MARK = f"[^{_MARKS}]+", f"[{_MARKS}]"
_NAMED_INDIVIDUAL = r"(?i)(?<![a-z])(p|pt|pat|patient|case|sub|subj|subject|donor|mouse|rat|animal)[-_ ]?\d+"
_SIDES = {"left", "right", "pre", "post", "before", "after", "front", "back"}
_CODE = re.compile(r"([^\W\d_]+)[-_ ]?\d+")
_DATE = re.compile(r"\d{1,4}[-./]\d\d?[-./]\d{1,4}\b.*")
_DAY = re.compile(r"(19|20)\d\d-[01]\d-[0-3]\d")


class _Tie(NamedTuple):
    """A text for each bag, which those that belong together share."""

    texts: list[str]

    @property
    def n_groups(self) -> int:
        return len(set(self.texts) - {""})

    @property
    def share_tied(self) -> float:
        return sum(n for text, n in Counter(self.texts).items() if text and n > 1) / len(self.texts)

    @property
    def has_small_groups(self) -> bool:
        return self.n_groups >= _MANY_GROUPS and sum(map(bool, self.texts)) <= _FEW_BAGS * self.n_groups

    def example(self, bags: list[str]) -> str:
        shared = next(text for text, n in Counter(self.texts).items() if text and n > 1)
        first, second, *_ = (bag for bag, text in zip(bags, self.texts, strict=True) if text == shared)
        return f"the bags {quoted(first)} and {quoted(second)} share {quoted(shared)}"


def refuse_unnamed_groups(instances: Instances, request: Request) -> None:
    options, bags = request.options, instances.columns["bag"]
    is_settled = "group" in instances.columns or options.group_column or options.group_pattern
    are_individuals = instances.are_individuals or options.bag_pattern or id_kind(bags.name) == "person"
    if is_settled or are_individuals or not (request.strict and has_labels(instances.columns)):
        return
    labels = instances.columns.get("label")
    classes = per_bag(labels.as_labels(), bags)[0].tolist() if labels else [""] * len(bags.texts)
    for tie, place, option in chain(_columns(instances.facts, bags), _parts_of_ids(bags.texts)):
        is_the_class = len(set(zip(tie.texts, classes, strict=True))) == len(set(classes)) > 1
        if tie.n_groups >= _FEWEST_GROUPS and tie.share_tied and not is_the_class:
            raise request.error(
                f"{tie.example(bags.texts)} in {place}. If bags that share it belong together, as a "
                f"patient's slides do, no fold may divide them: use {option}. If not, use "
                f"{remedy('group_column', 'none')}."
            )


def _columns(facts: dict[str, Column], bags: Column) -> Iterator[tuple[_Tie, str, str]]:
    for name, column in sorted(facts.items(), key=lambda fact: not is_individual(fact[0])):
        tie = _Tie(per_bag(column.without_placeholders(), bags)[0].tolist())
        values = set(tie.texts) - {""}
        are_words = not any(is_number(text) or _DATE.fullmatch(text) for text in values)
        stems = {code[1] if (code := _CODE.fullmatch(text)) else "" for text in values}
        are_codes = len(stems) == 1 and all(stems) and tie.n_groups >= _MANY_GROUPS
        is_like_ids = are_codes or (are_words and tie.has_small_groups and tie.share_tied > 0.5)
        if is_individual(name) or is_id(name) or is_like_ids:
            yield tie, column.title, remedy("group_column", name)


def _parts_of_ids(ids: list[str]) -> Iterator[tuple[_Tie, str, str]]:
    if all(map(_DAY.fullmatch, ids)):
        return
    for pattern, tie in _named_parts(ids) or _starts(ids) or _inner_parts(ids) or _extended(ids):
        yield tie, "their ids", remedy("group_pattern", pattern)


def _matches(pattern: str, ids: list[str]) -> list[re.Match[str]]:
    """Empty unless every id matches."""
    found = list(map(re.compile(pattern).search, ids))
    return list(filter(None, found)) if all(found) else []


def _tie_by(pattern: str, ids: list[str]) -> list[tuple[str, _Tie]]:
    tie = _Tie([match[0] for match in _matches(pattern, ids)])
    return [(pattern, tie)] if tie.n_groups >= _FEWEST_GROUPS else []


def _named_parts(ids: list[str]) -> list[tuple[str, _Tie]]:
    """A number after a word such as `patient` or `P`, anywhere in the ids."""
    for word in re.findall(_NAMED_INDIVIDUAL, ids[0]):
        if found := _tie_by(rf"(?i)(?<![a-z]){word}[-_ ]?\d+", ids):
            return found
    return []


def _extended(ids: list[str]) -> list[tuple[str, _Tie]]:
    """A first slide may lack the ending that the next ones have, as in `S7`, `S7b` and `S7_3`."""
    whole = set(ids)
    for pattern, tie in _tie_by(r"^\D*\d+", ids):
        if all(text in whole for text, count in Counter(tie.texts).items() if count > 1):
            return [(pattern, tie)]
    return []


def _starts(ids: list[str]) -> list[tuple[str, _Tie]]:
    """The finest way in which the ids start alike, if it looks like individuals'.

    In `P7_2`, the start is numbered and what follows comes again. In `slide_1` or `tumor_014`, it is not.
    """
    if _matches(r"^[A-Za-z]*\d+[A-Za-z]+\d*[A-Za-z]?$", ids):
        patterns, mark = [r"^\D*\d+"], "(?=\\D)"
    else:
        longer = (f"^(?:{_PART}{_MARK}){{{count}}}{_PART}" for count in range(1, _MOST_PARTS))
        patterns, mark = [f"^{_PART}", *longer], f"{_MARK}+"
    levels = [(pattern, _matches(f"({pattern}){mark}({_PART})", ids)) for pattern in patterns]
    tied = [(pattern, _Tie([match[1] for match in found]), found) for pattern, found in levels if found]
    if not (tied := [level for level in tied if level[1].share_tied]):
        return []
    finest = [level for level in tied if level[1].n_groups == tied[-1][1].n_groups]
    (pattern, tie, _), following = finest[0], {match[2] for match in finest[-1][2]}
    is_numbered = all(re.search(r"\d", text) for text in tie.texts)
    are_counters = all(
        len(text) <= 2 or re.search(r"\d", text) or text.lower() in _SIDES for text in following
    )
    counts_within = 2 * len(following) <= len(ids) and (
        is_numbered or (are_counters and tie.n_groups >= max(len(following), _MANY_GROUPS))
    )
    if not (
        counts_within or ((is_numbered or are_counters) and tie.has_small_groups and tie.share_tied > _MOST)
    ):
        return []
    lengths = set(map(len, tie.texts))
    return [(f"^.{{{lengths.pop()}}}" if len(lengths) == 1 else pattern, tie)]


def _inner_parts(ids: list[str]) -> list[tuple[str, _Tie]]:
    """A code further on in the ids, as in `s14_P7`."""
    patterns = [f"^(?:{_PART}{_MARK}){{{count}}}({_PART})" for count in range(1, _MOST_PARTS)]
    ties = [(pattern, _Tie([match[1] for match in _matches(pattern, ids)])) for pattern in patterns]
    return [
        (pattern, tie)
        for pattern, tie in ties
        if tie.has_small_groups
        and tie.share_tied > _MOST
        and all(map(_CODE.fullmatch, tie.texts))
        and len({match[0] for match in _matches(f"^{_PART}", ids)}) > tie.n_groups
    ]
