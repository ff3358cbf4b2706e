"""Labels that may not be the classes that they seem: measurements, lists, slips, or marks for no answer."""

import re
from itertools import product

import numpy as np

from milrun.data.describe import abridged
from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import NUMBER, Column, is_number, whole_number
from milrun.data.readers.request import Request, quoted

_YES, _NO = {"yes", "y", "true", "1", "pos", "positive"}, {"no", "n", "false", "0", "-1", "neg", "negative"}
_FEW_CLASSES = 10
_MOSTLY = 0.8
_QUANTITY = re.compile(rf"[<>=~≤≥$€£ ]{{0,3}}{NUMBER.pattern}( ?[%+]| [^\W\d]{{1,6}})?")
_LIST = re.compile(r"""c?[\[{(]['"].*['"]\s*,?\s*['"]|\[\d+, \d+(, \d+)*\]$""")
# Unlike the placeholders, each of these is a class in some study.
_NO_ANSWER = re.compile(
    r"None|(?i:nd|nr|nil|void|indeterminate|undetermined|inconclusive|equivocal|uncertain|unsure|unclear"
    r"|unclassified|excluded|(not|cannot|unable)[ _].*|.*unknown.*)|[\[(<].*[\])>]|\.[a-z]"
)


def class_doubt(
    classes: list[str], of_bags: np.ndarray, column: Column, request: Request
) -> tuple[str, str] | None:
    """The doubt in words, and the label that shows it, if one does."""
    if len(classes) <= 2:
        return None
    confirm = f"If they are all classes, say so with {remedy('classes', '*')}."
    counts = {text: int((of_bags == text).sum()) for text in classes}
    rarest = min(classes, key=lambda text: (counts[text], len(column.rows_with(text))))
    words = {text.lower() for text in classes}
    if _looks_measured(classes, len(of_bags), request):
        return (
            f"the labels look like measurements ({abridged(classes, most=5)}). For a target that is a "
            f"number, use {remedy('value_column', column.name or 'label')}; for a survival time, "
            f"{remedy('time_column')} with {remedy('event_column')}. {confirm}"
        ), ""
    if words <= _YES | _NO and not words <= {"0", "1", "-1"}:
        message = f"the labels {abridged(list(map(quoted, classes)))} look like two classes spelled in"
        advice = f"Use one spelling for each, or name the classes to keep with {remedy('classes', 'A,B')}."
        return f"{message} several ways. {advice}", rarest
    if not request.strict:
        return None
    if any(map(_LIST.match, classes)):
        return f"the labels are lists. For several labels per bag, use {remedy('label_separator', ',')}.", ""
    for mark, text in product(";,|", classes):
        if mark in text and words & {part.strip() for part in text.lower().split(mark)}:
            advice = f"For several labels per bag, use {remedy('label_separator', mark)}."
            return f"{quoted(text)} lists other labels. {advice} {confirm}", text
    if odd := _no_answers(counts):
        keep = remedy("classes", [text for text in classes if text not in odd][:_FEW_CLASSES])
        message = f"{quoted(odd[0])} may stand for a label that is not known. Name the classes to keep,"
        return f"{message} as in {keep}. {confirm}", odd[0]
    keep = f"Correct it, or name the classes to keep with {remedy('classes', 'A,B')}. {confirm}"
    if len(odd := [text for text in classes if not is_number(text)]) == 1:
        return f"only the label {quoted(odd[0])} is no number. {keep}", odd[0]
    if counts[rarest] == 1 and sum(count > 2 for count in counts.values()) >= 2:
        return f"only one bag has the label {quoted(rarest)}, which may be a slip. {keep}", rarest
    return None


def _no_answers(counts: dict[str, int]) -> list[str]:
    """The labels that do not fit the others, in the way that marks for a gap do not."""
    words, numbers = {text.lower() for text in counts}, [text for text in counts if is_number(text)]
    if words & _YES and words & _NO and not numbers:
        return [text for text in counts if text.lower() not in _YES | _NO | {"neutral", "mixed"}]
    if len(numbers) == 1 and re.fullmatch(r"-\d+|9+", numbers[0]):
        return numbers
    if words in ({"0", "1", "9"}, {"1", "2", "9"}):
        return ["9"]
    if "-1" in words and all(2 * counts["-1"] < n for text, n in counts.items() if text != "-1"):
        return ["-1"]
    has_signs = any("+" in text for text in counts)
    odd = [text for text in counts if _NO_ANSWER.fullmatch(text) or (text == "-" and not has_signs)]
    return odd if len(odd) < len(counts) - 1 else []


def _looks_measured(classes: list[str], n_bags: int, request: Request) -> bool:
    """Many numbers that do not just count the classes, or a few that hardly repeat. Most may have a unit."""
    numbers = [found[0] for text in classes if (found := _QUANTITY.fullmatch(text) and NUMBER.search(text))]
    if len(numbers) < _MOSTLY * len(classes):
        return False
    hardly_repeat = 2 * len(classes) > n_bags and request.may_train
    whole = [number for text in numbers if (number := whole_number(text)) is not None]
    if len(whole) < len(numbers):
        return len(classes) > _FEW_CLASSES or hardly_repeat
    span = max(whole) - min(whole) + 1
    if len(classes) <= _FEW_CLASSES:
        return hardly_repeat and len(classes) > _FEW_CLASSES / 2 and span >= 2 * len(whole)
    are_counted = min(whole) in (0, 1) and _MOSTLY * span <= len(whole)
    return request.may_train and (hardly_repeat or not are_counted)
