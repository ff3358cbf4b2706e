"""predictions.csv.gz: what each method said about each test bag, under the user's own ids."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from milrun.errors import MilrunError
from milrun.experiment.results.run_file import CellName, ProblemInfo
from milrun.text import escape_cell, unescape_cell

PREDICTIONS = "predictions.csv.gz"
_COLUMNS = ["dataset", "problem", "method", "repeat", "fold", "bag_id", "label", "predicted", "score"]

Line = dict[str, str]
FoldName = tuple[int, int]


def prediction_lines(
    name: CellName,
    fold: FoldName,
    raw: dict[str, Any],
    problem: ProblemInfo,
    bag_ids: Sequence[Any],
    truth: dict[str, Any],
) -> Iterator[Line]:
    """A line for each test bag, with the positive class's `score` or else a `score_<class>` for each.

    `truth` has every bag's target. It is the `label`, unless it takes several columns, as survival does.
    """

    def text(label: Any) -> str:
        if problem.label_names and isinstance(label, list):
            label = ";".join(name for name, given in zip(problem.label_names, label, strict=True) if given)
        return escape_cell(str(label))

    place = dict(zip(_COLUMNS, [*map(escape_cell, name), *map(str, fold)], strict=False))
    per_class = [f"score_{label}" for label in problem.classes]
    for at, position in enumerate(raw["test"]):
        line = place | {"bag_id": text(bag_ids[position]), "predicted": text(raw["bag_predictions"][at])}
        line |= {
            column if len(truth) > 1 else "label": text(values[position]) for column, values in truth.items()
        }
        if raw["bag_scores"] is not None:
            score = raw["bag_scores"][at]
            scores = zip(per_class, score, strict=True) if isinstance(score, list) else [("score", score)]
            # In full, since rounding would tie scores near 0 or 1, and change a ranking.
            line |= {column: repr(value) for column, value in scores}
        yield line


def packed_predictions(lines: Iterable[Line]) -> bytes:
    lines = list(lines)
    columns = dict.fromkeys(_COLUMNS) | {column: None for line in lines for column in line}
    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns), lineterminator="\n", extrasaction="ignore")
    writer.writeheader()
    writer.writerows(lines)
    return gzip.compress(text.getvalue().encode(), 6, mtime=0)


def read_predictions(path: Path) -> dict[CellName, dict[FoldName, list[Line]]]:
    found: dict[CellName, dict[FoldName, list[Line]]] = {}
    try:
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            reader = csv.DictReader(file, restval="")
            if list(reader.fieldnames or [])[: len(_COLUMNS)] != _COLUMNS:
                raise ValueError("it has other columns than milrun writes")
            for line in reader:
                dataset, problem, method = (unescape_cell(line[column]) for column in _COLUMNS[:3])
                folds = found.setdefault((dataset, problem, method), {})
                filled = {column: value for column, value in line.items() if value}
                folds.setdefault((int(line["repeat"]), int(line["fold"])), []).append(filled)
    except (OSError, EOFError, ValueError, zlib.error, csv.Error) as error:
        raise MilrunError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    return found
