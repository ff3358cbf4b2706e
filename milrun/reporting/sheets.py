"""A table as rows of plain text, which each format then escapes in its own way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from milrun.evaluation.measures import Measure
from milrun.reporting.measurements import Measurement
from milrun.text import rounded


@dataclass(frozen=True)
class Entry:
    """Text, with a word that a format may use to colour it. "best" is bold in every format."""

    text: str
    kind: str = ""


@dataclass(frozen=True)
class Sheet:
    """`groups` are the rows that belong together; the first `stubs` columns name them."""

    heading: str
    header: list[str]
    groups: list[list[list[Entry]]]
    stubs: int = 1

    @property
    def rows(self) -> list[list[Entry]]:
        return [row for group in self.groups for row in group]

    def only(self, columns: list[int]) -> "Sheet":
        """The stubs and the columns at these positions."""
        kept = [*range(self.stubs), *columns]
        groups = [[[row[column] for column in kept] for row in group] for group in self.groups]
        return replace(self, header=[self.header[column] for column in kept], groups=groups)


def measurement_text(value: Measurement, digits: int) -> str:
    if value.missing:
        return value.gap
    spread = "" if math.isnan(value.sd) else f" ± {rounded(value.sd, digits)}"
    return f"{rounded(value.mean, digits)}{spread}" + ("" if value.complete else f" ({value.gap})")


def score_entries(values: list[Measurement | None], measure: Measure, rivals: Sequence[bool]) -> list[Entry]:
    """The best complete one of the `rivals` is marked. None means that the measure does not apply."""
    digits = measure.digits_for([value.mean for value in values if value])
    shown = [
        float(rounded(value.mean, digits)) if value and value.complete and is_rival else None
        for value, is_rival in zip(values, rivals, strict=True)
    ]
    complete = [mean for mean in shown if mean is not None]
    best = (max if measure.higher_is_better else min)(complete) if len(complete) > 1 else math.nan

    def entry(value: Measurement | None, mean: float | None) -> Entry:
        if value is None:
            return Entry("n/a", "published")
        return Entry(
            measurement_text(value, digits),
            "open" if not value.complete else "best" if mean == best else "",
        )

    return list(map(entry, values, shown))


def p_text(p: float) -> str:
    return "under 0.001" if p < 0.001 else rounded(p, 3)
