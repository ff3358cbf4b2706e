"""Reading the bags to predict as the model's training data was read."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from milrun.data.bagset import BagSet
from milrun.data.features.columns import date_hint
from milrun.data.features.images import ImageFeatures
from milrun.data.features.texts import TextFeatures, with_features
from milrun.data.read_options import FILE_OPTIONS, as_list, flag
from milrun.data.source import DataSource
from milrun.errors import MilrunError, MilrunWarning
from milrun.models.prediction_files import Origin, patch_facts

_FEATURE_CHOICES = ("feature_columns", "ignore_columns")
_ROLES = ("bag", "instance", "label", "instance_label", "text", "image", "value", "time", "event", "censored")
_COLUMNS = [f"{role}_column" for role in (*_ROLES, "group")]
_AS_GIVEN = ("missing", "label_separator", "bag_pattern", "group_pattern", "positive", "variable", "cofactor")


def remembered_options(model: Any) -> dict[str, Any]:
    """The reading options of the training data that may hold for other data too."""
    trained_with = getattr(model, "read_options_", {})
    options = {key: trained_with[key] for key in _AS_GIVEN if key in trained_with}
    for key in _COLUMNS:
        # A column's number says nothing about another file.
        if key in trained_with and not any(name.isdecimal() for name in as_list(trained_with[key])):
            options[key] = trained_with[key]
    options |= date_hint(model.inputs_.steps)
    if coding := model.inputs_.covariates:
        options["covariates"] = coding.names
    return options if model.pos_label_ is None else options | {"positive": str(model.pos_label_)}


def expected_features(model: Any) -> list[str] | int:
    return list(model.feature_names_in_) if hasattr(model, "feature_names_in_") else int(model.n_features_in_)


def read_for_model(model: Any, source: DataSource) -> BagSet:
    """The bags, with the model's features in its order."""
    match getattr(model, "extractor_", None):
        case TextFeatures() as extractor:
            return _read_texts(model, source, _located(extractor, source))
        case ImageFeatures() as extractor:
            extractor = extractor.located(source.options.get("embed"))
            if (tile := source.options.get("tile", extractor.tile)) != extractor.tile:
                message = (
                    f"The model was trained on {extractor}. Its scores for tiles of {tile} pixels hold only "
                    f"if those show things at the same scale. Otherwise leave {flag('tile')} out."
                )
                warnings.warn(message, MilrunWarning, stacklevel=2)
            return _read(model, _without_embed(source), extractor, tile=extractor.tile)
    data = _read_features(model, source)
    if isinstance(data.extractor, TextFeatures) and data.extractor.tfidf:
        raise MilrunError(f"{data.name} is text, but the model does not record the words of its features.")
    return data


def origin_of(model: Any, source: DataSource, data: BagSet) -> Origin:
    """How to read the same bags again, without their labels and without embedding them."""
    options = source.options
    tile, scale, levels = (getattr(data.extractor, name, None) for name in ("tile", "scale", "levels"))
    background = getattr(model, "background_", None)
    if source.entry is None:
        options = remembered_options(model) | options
        options = {key: value for key, value in options.items() if key not in ("embed", *FILE_OPTIONS)}
    return Origin(
        method=model.title,
        data=source.name,
        in_catalogue=source.entry is not None,
        problem=source.problem,
        options=options
        | ({"tile": tile} if tile else {})
        | ({"mpp": scale.mpp} if scale and scale.mpp else {}),
        levels=levels,
        features=None if data.extractor else expected_features(model),
        positive=None if model.pos_label_ is None else str(model.pos_label_),
        background=None if background is None else str(background),
        thresholds=_instance_thresholds(model),
        **patch_facts(data),
    )


def _instance_thresholds(model: Any) -> dict[str, float]:
    if (cuts := getattr(model, "instance_threshold_", None)) is None:
        return {}
    names = model.target_.names if model.pos_label_ is None else [model.pos_label_]
    pairs = zip(names, np.broadcast_to(cuts, len(names)).tolist(), strict=True)
    return {str(name): cut for name, cut in pairs if name != model.background_ and np.isfinite(cut)}


def _read(model: Any, source: DataSource, extractor: Any = None, **hints: Any) -> BagSet:
    hints = remembered_options(model) | {key: value for key, value in hints.items() if value is not None}
    features = expected_features(model)
    return source.load(labelled=False, expected_features=features, hints=hints, extractor=extractor)


def _without_embed(source: DataSource) -> DataSource:
    if source.entry:
        return source
    return replace(source, options={key: value for key, value in source.options.items() if key != "embed"})


def _located(extractor: Any, source: DataSource) -> Any:
    """The extractor with its pretrained model as found on this machine, or where --embed says."""
    embed = source.options.get("embed")
    if extractor.pretrained is not None:
        return replace(extractor, pretrained=extractor.pretrained.located(embed))
    if embed and embed.lower() != "tfidf":
        raise MilrunError(f"The model was trained on {extractor}, so embed cannot be {embed}.")
    return extractor


def _read_texts(model: Any, source: DataSource, extractor: TextFeatures) -> BagSet:
    advice = f"The model was trained on text. Name the column that holds it with {flag('text_column')}."
    try:
        data = _without_embed(source).load(labelled=False, hints=remembered_options(model))
    except MilrunError as error:
        raise MilrunError(str(error) if "text_column" in source.options else f"{error} {advice}") from None
    if data.texts is None:
        is_table = data.feature_names and not (source.entry or data.extractor)
        name_it = f" Name its column with {flag('text_column')}." if is_table else ""
        raise MilrunError(f"{data.name} has no text, but the model was trained on text.{name_it}")
    data = with_features(data, extractor)
    return replace(data, bags=list(data.bags))  # as they are, since the model's own steps may lie elsewhere


def _read_features(model: Any, source: DataSource) -> BagSet:
    trained_with = getattr(model, "read_options_", {})
    by_number = [key for key in _FEATURE_CHOICES if key in trained_with]
    if hasattr(model, "feature_names_in_") or not by_number or source.options.keys() & _FEATURE_CHOICES:
        return _read(model, source)
    # A number may mean another column in this file, so the choice is not repeated unasked.
    flags = " ".join(f"{flag(key)} {','.join(trained_with[key])}" for key in by_number)
    advice = (
        f"The model was trained with {flags}. Give that again, as this file numbers its features; or, if it "
        f"holds just the model's, --feature-columns 1-{model.n_features_in_}."
    )
    try:
        data = _read(model, source)
    except MilrunError as error:
        raise MilrunError(f"{error} {advice}") from None
    if sparse.issparse(data.bags[0]):
        raise MilrunError(f"{source.name}: a sparse file does not tell which features it holds. {advice}")
    return data
