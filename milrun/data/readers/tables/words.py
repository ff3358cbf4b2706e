"""Which columns of words describe the instances, and which only name or annotate them."""

import re

import numpy as np

from milrun.data.features.columns import GAP, MOST_WORDS
from milrun.data.readers.assembly.cells import Column, name_key, whole_number
from milrun.data.readers.assembly.labelling import per_bag
from milrun.data.readers.assembly.roles import either_flag
from milrun.data.readers.request import Request
from milrun.data.readers.tables.table import Table

FREE_TEXT, IDS = "free text", "ids"
_ANNOTATION = re.compile(
    r"annotat|label|celltype|tissue(type|class)|phenotype|truth|predict|cluster|leiden|louvain|diagnos|gleason"
    r"|verdict|outcome|^(gt|pred|grade|class|target)$"
)
_NOTES = re.compile(r"(note|comment|remark|memo)s?$|^(text|sentence)$")
_FILES = re.compile(r"(file(name)?|path|url|uuid|barcode)$")
_NUMBERED_THINGS = re.compile(
    r"(account|iban|card|phone|zip|zipcode|postcode|serial|invoice|barcode)(no|nr|number)?"
)
_NUMBERED_NAME = re.compile(r"(\D*)\d[\d_\W]*(\.\w+)?")
_LONGEST_CATEGORY = 6  # words
_SHORTEST_ID = 4  # digits


def as_words(column: Column) -> Column:
    """One spelling for each word, and one for a gap."""
    return (column := column.as_labels()).renamed([" ".join(text.split()) or GAP for text in column.texts])


def holds_numbered_things(table: Table, index: int) -> bool:
    """Whole numbers under a name such as `account` or `zip` are no quantities."""
    if not _NUMBERED_THINGS.fullmatch(name_key(table.reference(index))):
        return False
    texts = list(filter(None, table.text(index).without_placeholders().texts))
    are_long = 2 * sum(len(text) >= _SHORTEST_ID for text in texts) > len(texts) > 2
    return are_long and all(whole_number(text) is not None for text in texts)


def is_named_as_no_feature(name: str) -> str:
    """The reason, or an empty text."""
    key = name_key(name)
    if _ANNOTATION.search(key):
        return "annotations, going by the name"
    return FREE_TEXT if _NOTES.search(key) else IDS if _FILES.search(key) else ""


def is_no_category(column: Column, bags: Column) -> str:
    """Why these cells are ids or free text, or else an empty text."""
    is_word = np.array([text != "" for text in column.texts])
    counts = np.bincount(column.codes, minlength=len(is_word)) * is_word
    lengths = np.array([len(text.split()) for text in column.texts])
    n_bags = np.bincount(np.unique(column.codes * len(bags.texts) + bags.codes) // len(bags.texts)) * is_word
    # What occurs in one bag alone says nothing about the next.
    is_private = 2 * counts[n_bags == 1].sum() > counts.sum()
    if counts @ lengths > (2.5 if is_private else _LONGEST_CATEGORY) * counts.sum():
        return FREE_TEXT
    never_repeats = np.array_equal(n_bags, counts)
    stems = {(found := _NUMBERED_NAME.fullmatch(text)) and found[1] for text in column.texts if text}
    counts_along = never_repeats and len(stems) == 1 and None not in stems
    return IDS if is_private or counts_along else ""


def varies_inside_bags(column: Column, bags: Column) -> bool:
    """A gap is a change, unless the word is merely written once, in its bag's first row."""
    of_bags, conflict = per_bag(column, bags)
    is_gap = np.array([text == "" for text in column.texts])[column.codes]
    is_first = np.zeros(len(bags), dtype=bool)
    is_first[np.unique(bags.codes, return_index=True)[1]] = True
    return conflict is not None or bool((is_gap & is_first & (of_bags != "")[bags.codes]).any())


def refuse_many_words(column: Column, request: Request) -> None:
    if (count := len(set(column.texts) - {""})) > MOST_WORDS:
        raise request.error(
            f"its {count} different words may be ids or categories. {either_flag(column.name)} Only the "
            f"{MOST_WORDS} commonest then get a feature.",
            column.title,
        )


def kinds_of_instance(table: Table, bag: int) -> set[int]:
    """A `category` is a bag's label, unless it takes several words inside many bags, as purchases do."""
    found = set()
    for index, name in enumerate(table.names or []):
        if name_key(name) == "category":
            column, bags = table.text(index).as_labels(), table.text(bag)
            n_words = np.bincount(
                np.unique(bags.codes * len(column.texts) + column.codes) // len(column.texts)
            )
            if (n_words > 1 + ("" in column.texts)).mean() > 1 / 3 and len(column.texts) > 2:
                found.add(index)
    return found
