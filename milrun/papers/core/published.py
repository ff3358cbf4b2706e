"""The numbers that the papers print. They are reference data and never fill a measured cell.

Each paper's published.csv holds them as printed. The problem `average` is a printed average over a data
set's problems.
"""

import csv
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

from milrun.papers.core.catalogue import papers

AVERAGE = "average"


@dataclass(frozen=True, eq=False)
class Published:
    """One printed number, with its standard deviation over folds where the paper gives one.

    Two are equal only if they are the same cell of the same table.
    """

    text: str
    sd_text: str = ""

    @property
    def is_lower_bound(self) -> bool:
        return self.text.startswith(">")

    @property
    def value(self) -> float:
        return float(self.text.lstrip(">"))

    @property
    def sd(self) -> float | None:
        return float(self.sd_text) if self.sd_text else None

    @property
    def rounding(self) -> float:
        """Half a unit of the last printed digit."""
        return 0.5 * 10.0 ** int(Decimal(self.text.lstrip(">")).as_tuple().exponent)

    @property
    def without_sd(self) -> str:
        return self.text.replace(">", "over ")

    def __str__(self) -> str:
        return f"{self.text} ± {self.sd_text}" if self.sd_text else self.without_sd


@cache
def published_numbers() -> dict[tuple[str, str, str, str, str], Published]:
    """Every number by (table, dataset, problem, method, measure), in the papers' order."""
    return {
        (row["table"], row["dataset"], row["problem"], row["method"], row["measure"]): Published(
            row["value"], row["sd"]
        )
        for paper in papers()
        for row in csv.DictReader((paper.folder / "published.csv").read_text(encoding="utf-8").splitlines())
    }


def published(table: str, dataset: str, problem: str, method: str, measure: str) -> Published | None:
    """The printed number, or None where the paper has none."""
    return published_numbers().get((table, dataset, problem, method, measure))


@cache
def published_problems(dataset: str) -> tuple[str, ...]:
    """The problems of a data set in the order of the papers' rows."""
    problems = (key[2] for key in published_numbers() if key[1] == dataset)
    return tuple(problem for problem in dict.fromkeys(problems) if problem not in ("", AVERAGE))
