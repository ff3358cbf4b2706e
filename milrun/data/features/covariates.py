"""Facts about whole bags, such as age or stage, as columns of numbers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from milrun.errors import MilrunError
from milrun.numerics.state import State


def as_table(covariates: Any, n_bags: int) -> Any:
    """A DataFrame with a row per bag, from a DataFrame, a Series, an array or a mapping of columns."""
    import pandas as pd

    table = pd.DataFrame(covariates).infer_objects().reset_index(drop=True).rename(columns=str)
    if len(table) != n_bags:
        raise MilrunError(
            f"Expected a row of covariates for each of the {n_bags} bags, but got {len(table)}."
        )
    return table


@dataclass(eq=False)
class Covariate(State):
    """A number is standardised, and a gap in it gets the median. A word gets a column for each of `words`.

    Those columns are centred, so a gap or an unseen word counts as the average.
    """

    name: str
    words: list[str] | None
    centre: np.ndarray
    spread: float = 1.0
    median: float = 0.0

    @classmethod
    def fit(cls, name: str, column: Any) -> Self:
        known = column.dropna()
        if column.dtype.kind not in "biuf":
            shares = _words(known).value_counts(normalize=True).sort_index()
            # Two words are then as far apart as the two values of a standardised coin toss.
            return cls(name, shares.index.tolist(), shares.to_numpy(float), spread=0.5**0.5)
        values = known.to_numpy(float) if len(known) else np.zeros(1)
        return cls(
            name, None, values.mean(keepdims=True), float(values.std()) or np.inf, float(np.median(values))
        )

    @property
    def feature_names(self) -> list[str]:
        return [self.name] if self.words is None else [f"{self.name}={word}" for word in self.words]

    def __call__(self, column: Any) -> np.ndarray:
        if self.words is not None:
            has = (_words(column).to_numpy(object)[:, None] == np.array(self.words, dtype=object)).astype(
                float
            )
            has[column.isna().to_numpy()] = 0
            return (has - self.centre) * has.any(axis=1, keepdims=True) / self.spread
        try:
            values = column.to_numpy(float, na_value=np.nan)
        except ValueError as error:
            raise MilrunError(f"The covariate {self.name!r} was a number in training: {error}.") from None
        if np.isinf(values).any():
            raise MilrunError(f"The covariate {self.name!r} of bag {np.isinf(values).argmax()} is infinite.")
        return (np.where(np.isnan(values), self.median, values)[:, None] - self.centre) / self.spread


def _words(column: Any) -> Any:
    def plain(value: Any) -> str:
        return f"{value:.15g}" if isinstance(value, float) else str(value).strip().casefold()

    return column.astype(object).map(plain)


@dataclass(eq=False)
class CovariateCoding(State):
    covariates: list[Covariate]

    @classmethod
    def fit(cls, table: Any) -> Self:
        return cls([Covariate.fit(str(name), column) for name, column in table.items()])

    @property
    def names(self) -> list[str]:
        return [covariate.name for covariate in self.covariates]

    def transform(self, table: Any) -> np.ndarray:
        """(n_bags, n). Columns are matched by name, in any letter case."""
        columns = {} if table is None else {str(name).casefold(): column for name, column in table.items()}
        if absent := [name for name in self.names if name.casefold() not in columns]:
            raise MilrunError(
                f"The model needs the covariates {', '.join(self.names)}, and these bags lack {absent[0]!r}. "
                "Read them with the bags, or pass covariates=."
            )
        return np.hstack([each(columns[each.name.casefold()]) for each in self.covariates])
