"""What the bags' scores rely on, by shuffling one feature or covariate at a time."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from milrun.data.bags import Bags
from milrun.data.progress import progress_bar
from milrun.explanation.intervals import slopes, standardised
from milrun.explanation.question import Question
from milrun.explanation.sampling import across_scores, most_per_bag, rows_of, stacked
from milrun.explanation.survey import Survey

MOST_ALONE = 40
LEAST_RELIANCE = 0.01
_GROWTH = 4  # of each block of the features that are shuffled together
_MOST_INSTANCES, _MOST_REPEATS = 30_000, 3


@dataclass(frozen=True)
class Part:
    """What is shuffled as one: columns of the instances, or else the covariate of this name."""

    name: str
    role: str
    columns: np.ndarray


class Shuffling:
    """The model's scores for the bags, with each part in turn dealt out anew."""

    def __init__(
        self, model: Any, bags: Bags, questions: list[Question], survey: Survey, sources: list[str]
    ) -> None:
        """`sources` has for each feature the column that it was made from."""
        self.model, self.survey, self.covariates, self.notes = model, survey, bags.covariates, list[str]()
        # The features were picked by their likeness to the scores, so all of them count as tested.
        self.n_tests = (len(set(sources)) + len(self._covariates())) * len(questions)
        self.parts = self._features(questions, sources) + self._covariates()
        self._cut(bags, questions)
        self.scores = self._scores(self.X, self.covariates)
        if self.X.shape[0] < sum(bag.shape[0] for bag in bags):
            kept = min(
                standardised(each.scores) @ standardised(self.scores[:, each.column]) for each in questions
            )
            self.notes.append(
                f"For shuffling, each bag was cut to at most {np.diff(self.offsets).max():,} instances. The "
                f"scores of those bags correlate {kept / len(bags):.2f} with the whole bags'."
            )
        n_repeats = int(
            np.clip(min(_MOST_INSTANCES / self.X.shape[0], 120 / len(self.parts)), 1, _MOST_REPEATS)
        )
        rng, shuffled = np.random.default_rng(0), []
        with progress_bar("Shuffling each feature in turn") as advance:
            for part in self.parts:
                shuffled.append([self._shuffled(part, rng) for _ in range(n_repeats)])
                advance(len(shuffled), len(self.parts))
        # An instance unlike any real one can get any score, which must not outweigh all other bags.
        self.losses = self.scores - np.clip(shuffled, self.scores.min(axis=0), self.scores.max(axis=0))

    def table(self, question: Question) -> pd.DataFrame:
        """`reliance` is what the scores' correlation with the target loses, in their deviation as it was."""
        losses = self.losses[..., question.column] / (self.scores[:, question.column].std() or np.inf)
        found = slopes(standardised(question.ideal), losses.mean(axis=1).T, question.groups, self.n_tests)
        is_named = (found.low > LEAST_RELIANCE) & self.borne_out(question) & question.is_answered
        table = pd.DataFrame(
            {"feature": [part.name for part in self.parts], "role": [part.role for part in self.parts]}
            | found.columns("reliance")
            | {"movement": np.abs(losses).mean(axis=(1, 2)), "named": is_named}
        )
        return table.iloc[np.lexsort((-found.value, ~is_named))]

    def borne_out(self, question: Question) -> np.ndarray:
        """As `Survey.borne_out`, for each part."""
        columns = self.survey.kept[self.survey.borne_out(question)]
        found = [np.isin(part.columns, columns).any() for part in self.parts if part.role != "covariate"]
        if coding := self.model.inputs_.covariates:
            goes_with = question.agreement(coding.transform(self.covariates)).least_size > 0
            ends = np.cumsum([len(each.feature_names) for each in coding.covariates])
            found += [each.any() for each in np.split(goes_with, ends[:-1])]
        return np.array(found) | (not question.may_be_memorised)

    def _features(self, questions: list[Question], sources: list[str]) -> list[Part]:
        """Beyond the limit, those whose summaries go least with the scores are shuffled in growing blocks."""
        scores = standardised(np.column_stack([question.scores for question in questions]))
        promise, summaries = np.zeros(len(sources)), standardised(self.survey.summaries)
        promise[self.survey.kept] = np.abs(np.tensordot(scores, summaries, (0, 0))).max(axis=(0, 1))
        ranked = np.argsort(-promise, kind="stable")
        rank_of, names = pd.factorize(np.array(sources, dtype=object)[ranked])
        parts = [
            Part(name, "feature", ranked[rank_of == rank]) for rank, name in enumerate(names[:MOST_ALONE])
        ]
        start = MOST_ALONE
        while start < len(names):
            stop = min(start * _GROWTH, len(names))
            columns = ranked[(rank_of >= start) & (rank_of < stop)]
            parts.append(Part(f"(the next {stop - start:,} features)", "block", columns))
            start = stop
        if len(names) > MOST_ALONE:
            self.notes.append(
                f"Of {len(names):,} features, the {MOST_ALONE} that go most with the bags' scores were "
                "shuffled one by one, and the others in blocks, in that order."
            )
        return parts

    def _covariates(self) -> list[Part]:
        coding = self.model.inputs_.covariates
        return [Part(name, "covariate", np.zeros(0, dtype=int)) for name in (coding.names if coding else ())]

    def _cut(self, bags: Bags, questions: list[Question]) -> None:
        most, starts = most_per_bag(bags, _MOST_INSTANCES), np.cumsum([0, *(bag.shape[0] for bag in bags)])
        evidence = [question.evidence for question in questions if question.evidence is not None]
        scores = np.max(evidence, axis=0) if evidence else np.random.default_rng(0).random(starts[-1])
        parts = [
            rows_of(bag, across_scores(scores[start:stop], most))
            for bag, (start, stop) in zip(bags, pairwise(starts), strict=True)
        ]
        self.X, self.offsets = stacked(parts), np.cumsum([0, *(part.shape[0] for part in parts)])

    def _shuffled(self, part: Part, rng: np.random.Generator) -> np.ndarray:
        if part.role == "covariate":
            name = next(own for own in self.covariates if str(own).casefold() == part.name.casefold())
            table = self.covariates.copy()
            table[name] = table[name].array[rng.permutation(len(table))]
            return self._scores(self.X, table)
        return self._scores(
            with_shuffled(self.X, part.columns, rng.permutation(self.X.shape[0])), self.covariates
        )

    def _scores(self, X: Any, covariates: Any) -> np.ndarray:
        bags = Bags((X[start:stop] for start, stop in pairwise(self.offsets)), covariates=covariates)
        target = self.model.target_
        scores = target.ask_scores(self.model, bags)
        if scores is None:
            return target.columns(target.ask_predictions(self.model, bags)).astype(float)
        return target.score_columns(scores)


def with_shuffled(X: Any, columns: np.ndarray, places: np.ndarray) -> Any:
    """A copy in which these columns of each row have moved to the row at its place."""
    if sparse.issparse(X):
        cells = X.tocoo()
        rows = np.where(np.isin(cells.col, columns), places[cells.row], cells.row)
        return sparse.csr_array((cells.data, (rows.astype(cells.col.dtype), cells.col)), shape=X.shape)
    shuffled = X.copy()
    shuffled[np.ix_(places, columns)] = X[:, columns]
    return shuffled
