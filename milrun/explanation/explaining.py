"""`milrun.explain`, which the command of that name runs too."""

import os
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from milrun.data.bags import Bags
from milrun.data.bagset import BagSet
from milrun.data.features.columns import ColumnCoding
from milrun.errors import MilrunWarning
from milrun.explanation.by_column import by_value, values_of
from milrun.explanation.differences import differences
from milrun.explanation.kinds import kinds
from milrun.explanation.question import Question, questions_of
from milrun.explanation.reliance import Shuffling
from milrun.explanation.sampling import Sample, most_per_bag, some_bags
from milrun.explanation.survey import Survey
from milrun.explanation.tables import Explanation
from milrun.models.in_memory import source_of
from milrun.models.model_file import load_model
from milrun.models.new_data import read_for_model
from milrun.models.prediction import predict_bags
from milrun.text import rounded

_MOST_INSTANCES = 200_000


def explain(model: Any, source: Any, by: str | None = None, **options: Any) -> Explanation:
    """What a model relies on in these bags, and what its key instances have in common.

    Parameters
    ----------
    model : a fitted model, or the path of a model file
    source : path, name of a data set, DataFrame, AnnData or BagSet. It needs no targets.
    by : a column, such as a cell type, for each of whose values the instances' scores are given
    **options : reading options, where they differ from the training data's

    Returns
    -------
    An object with the DataFrames `reliance`, `differences`, `kinds`, `members` and `by`, each None if it is
    left out, and the list `notes`. Printing it gives the command's text.
    """
    model = load_model(model) if isinstance(model, str | os.PathLike) else model
    return explain_bags(model, read_for_model(model, source_of(source, options)), by)


def explain_bags(model: Any, whole: BagSet, by: str | None = None) -> Explanation:
    data = some_bags(whole)
    values = None if by is None else values_of(data, by)
    prediction, bags = predict_bags(model, data), model.inputs_.transform(data.bags)
    questions = questions_of(prediction, bags, model.inputs_.seen is None or bool(prediction.is_seen.any()))
    notes = list(_notes_on_bags(questions[0], len(whole), prediction.is_seen))

    with_keys = [each for each in questions if each.is_key is not None and each.is_key.any()]
    sample = None
    if with_keys:
        is_key = np.any([each.is_key for each in with_keys], axis=0)  # type: ignore[arg-type]
        sample = Sample.drawn(prediction.sizes, is_key, most_per_bag(bags, _MOST_INSTANCES))
    names = _feature_names(model, bags)
    features = Survey.of(bags, names, sample)
    described = features if data.texts is None else Survey.of_words(data.texts, sample)
    shuffling = Shuffling(model, bags, questions, features, _sources(model, names))
    notes += [*shuffling.notes, *_notes_on_keys(model.title, questions, with_keys, sample)]
    if len(features.kept) < len(names):
        notes.append(
            f"Of {len(names):,} sparse features, the {len(features.kept):,} commonest were compared."
        )

    def is_credible(question: Question) -> bool:
        return question.is_answered and bool(
            shuffling.borne_out(question).any() or described.borne_out(question).any()
        )

    found: dict[str, dict[Question, pd.DataFrame]] = {name: {} for name in Explanation.TABLES}
    found["reliance"] = {question: shuffling.table(question) for question in questions}
    for question in with_keys:
        assert sample is not None and question.is_key is not None
        found["differences"][question] = differences(
            question, described, sample, question.is_key[sample.place]
        )
        found["kinds"][question], found["members"][question] = kinds(
            question, data, sample, features, described
        )
        if values is not None:
            found["by"][question] = by_value(question, values, prediction.sizes, is_credible(question))
    return Explanation(
        **{name: _joined(tables) for name, tables in found.items()},
        heading=_heading(model.title, data, questions),
        notes=[*_doubts(questions, is_credible), *notes],
        by_column=by,
        is_by_word=data.texts is not None,
    )


def _feature_names(model: Any, bags: Bags) -> list[str]:
    names = model.inputs_.steps.feature_names(model.inputs_.feature_names) or bags.feature_names
    return list(names or (f"feature {number + 1}" for number in range(model.n_features_in_)))


def _sources(model: Any, names: list[str]) -> list[str]:
    """For each feature, the table's column that it was made from."""
    if (coding := model.inputs_.steps.find(ColumnCoding)) is None:
        return names
    return [*coding.numbers, *(column.name for column in coding.coded for _ in column.feature_names)]


def _joined(tables: dict[Question, pd.DataFrame]) -> Any:
    for question, table in tables.items():
        if question.name is not None:
            table.insert(0, "class", question.name)
    return pd.concat(tables.values(), ignore_index=True) if tables else None


def _heading(title: str, data: BagSet, questions: list[Question]) -> str:
    n_groups = len(np.unique(questions[0].groups))
    heading = f"{title} on {len(data):,} bags" + (
        f" in {n_groups:,} groups." if n_groups < len(data) else "."
    )
    if not questions[0].has_targets:
        return heading
    if len(questions) > 1:
        fits = ", ".join(f"{each.name} {rounded(each.fit.value[0], 2)}" for each in questions)
        return f"{heading} Correlation of its scores with each class: {fits}."
    value, low, high = (rounded(each[0], 2) for each in questions[0].fit.columns("value").values())
    return f"{heading} Correlation of its scores with the target: {value} ({low} to {high})."


def _doubts(questions: list[Question], is_credible: Any) -> Iterator[str]:
    def of(chosen: list[Question]) -> str:
        return "" if chosen[0].name is None else f" for {', '.join(str(each.name) for each in chosen)}"

    if lost := [each for each in questions if not each.is_answered]:
        cause = (
            "do not follow the target better than chance" if lost[0].has_targets else "are too few or alike"
        )
        yield f"Nothing is named{of(lost)}: the scores of these bags {cause}."
    if unsupported := [each for each in questions if each.is_answered and not is_credible(each)]:
        yield (
            f"Nothing is named{of(unsupported)}: no feature goes with the target by itself, so the model may "
            "have memorised these bags. Explain it on others."
        )


def _notes_on_bags(question: Question, n_given: int, is_seen: np.ndarray) -> Iterator[str]:
    if is_seen.any():
        warnings.warn(
            f"The model was trained on {is_seen.sum():,} of these {len(is_seen):,} bags, or on their groups, "
            "which flatters it. Bags that it has not seen give a fairer explanation.",
            MilrunWarning,
            stacklevel=4,
        )
    if question.may_be_memorised:
        cause = "was trained on these bags" if is_seen.any() else "does not record its training bags"
        yield (
            f"As the model {cause}, a feature is named only if it also goes with the target by itself, "
            "without the model."
        )
    if not question.has_targets:
        yield (
            "The bags have no targets that differ, so the model's predictions stand in for them. That shows "
            "what it uses, and not whether it is right to."
        )
    if n_given > len(is_seen):
        yield f"{len(is_seen):,} of the {n_given:,} bags were drawn, with a bias to any rare class."


def _notes_on_keys(
    title: str, questions: list[Question], with_keys: list[Question], sample: Sample | None
) -> Iterator[str]:
    if sample is None:
        cause = "scores no instances" if questions[0].evidence is None else "gives all instances one score"
        yield f"{title} {cause}, so differences, kinds and scores by column are left out."
        return
    if top := [each for each in with_keys if each.keys_are_top]:
        which = "" if len(top) == len(with_keys) else f" for {', '.join(str(each.name) for each in top)}"
        yield f"Key instances{which} are the tenth with most evidence: the model calls few or none key."
    assert questions[0].is_key is not None
    if len(sample.place) < (n_instances := len(questions[0].is_key)):
        yield (
            f"Differences and kinds come from {len(sample.place):,} of the {n_instances:,} instances, "
            "drawn apart from each bag's key instances and its others."
        )
