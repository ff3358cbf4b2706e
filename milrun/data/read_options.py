"""The options that say how to read a user's file, shared by Python, configs and the command line."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from milrun.errors import MilrunError, choices_hint

MAX_FEATURES = 10_000_000
FILE_OPTIONS = ("labels_file", "split_file")
_EXCLUSIVE = [
    ("value_column", "time_column"),
    ("event_column", "censored_column"),
    ("group_column", "group_pattern"),
]

Layout = Literal["table", "label-first", "bag-first", "c45", "mill", "andrews", "lamda", "arff"]


def _as_text(value: Any) -> Any:
    """YAML turns `3` and `yes` into a number and a truth value; as names they are text."""
    return str(value) if isinstance(value, int | float | Path) else value


def as_list(value: Any) -> Any:
    """An option that may name one thing or several, as a list."""
    if value is None:
        return []
    return [value] if isinstance(value, str | int | Path) else value


def _one_or_several(value: Any) -> Any:
    """A list of one name is that name."""
    if not isinstance(value, list | tuple):
        return _as_text(value)
    names = [_as_text(name) for name in value]
    return names[0] if len(names) == 1 else names or None


def _with_commas(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else value


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"This is no regular expression ({error})") from None
    return pattern


Name = Annotated[str, BeforeValidator(_as_text)]
Pattern = Annotated[Name, AfterValidator(_compiles)]
Scale = Annotated[float, Field(ge=0.01, le=100)]
Names = Annotated[list[Name], BeforeValidator(as_list)]
NameOrNames = Annotated[str | list[str] | None, BeforeValidator(_one_or_several)]


class ReadOptions(BaseModel):
    """Everything is detected from the content unless it is given here.

    A column is given by its name, in any letter case, or by its number, counted from 1. `none` says
    that the file has no such column. In MATLAB and npz files the column options name variables.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    layout: Layout | None = Field(None, description="The layout of a text file.")
    bag_column: Name | None = Field(None, description="The column of bag ids.")
    label_column: NameOrNames = Field(
        None, description="The column of bag labels or, for several labels per bag, a 0/1 column for each."
    )
    label_separator: str | None = Field(
        None, min_length=1, description="The mark between a bag's several labels in one cell, such as ';'."
    )
    classes: Names | None = Field(
        None, description="Keep only the bags of these classes; * matches any text."
    )
    value_column: Name | None = Field(None, description="The column of a target that is a number.")
    time_column: Name | None = Field(None, description="The column of a target that is a survival time.")
    event_column: Name | None = Field(None, description="The column that has 1 where the event happened.")
    censored_column: Name | None = Field(
        None, description="The column that has 1 where the event did not happen."
    )
    covariates: Names | None = Field(None, description="Columns with one value for each bag, such as age.")
    skip_unlabelled: bool = Field(
        False, description="Leave out bags that have no target, or that a labels or split file does not list."
    )
    instance_column: Name | None = Field(None, description="The column of instance ids.")
    instance_label_column: Name | None = Field(None, description="The column of true instance labels.")
    group_column: Name | None = Field(
        None, description="The column of groups, such as patients, that no split may divide."
    )
    group_pattern: Pattern | None = Field(
        None, description="A regular expression whose match in a bag's id is its group, such as '^.{12}'."
    )
    bag_pattern: Pattern | None = Field(
        None,
        description="As the group pattern, but those with the same match, such as slides, become one bag.",
    )
    fold_column: Name | None = Field(None, description="The column that assigns each bag to a fold.")
    split_column: Name | None = Field(None, description="The column that marks each bag as train or test.")
    feature_columns: Names | None = Field(
        None, description="The only columns to use as features; * matches any text."
    )
    ignore_columns: Names | None = Field(None, description="Columns to leave out; * matches any text.")
    categorical_columns: Names | None = Field(
        None, description="Columns whose values are categories, such as numbers that are codes."
    )
    labels_file: NameOrNames = Field(
        None, description="A table with a label per bag, or several that join bags to patients to labels."
    )
    split_file: Name | None = Field(None, description="A table that lists the training and the test bags.")
    text_column: Name | None = Field(
        None, description="The column of text, with a sentence or paragraph in each row."
    )
    image_column: Name | None = Field(
        None, description="The column that names each row's image file, in the table's folder or below it."
    )
    embed: Name | None = Field(
        None,
        description="How text or images become features: tfidf for text; rings, centrist or colour-centrist "
        "for images; or a pretrained model's name or folder.",
    )
    tile: int | None = Field(
        None, ge=3, description="Cut each image or slide into a bag of square tiles, this many pixels wide."
    )
    mpp: Scale | None = Field(
        None, description="The micrometres per pixel at which slides are cut into tiles; by default 0.5."
    )
    scanned_mpp: Scale | None = Field(
        None, description="The micrometres per pixel of the slides whose files do not state it."
    )
    positive: Annotated[Name, BeforeValidator(_with_commas)] | None = Field(
        None,
        description="The class whose bags hold the key instances, or several such as B,D against the rest; "
        "or the value that marks an event.",
    )
    missing: Literal["refuse", "impute"] = Field(
        "refuse", description="Refuse missing feature values, or fill in the training bags' medians."
    )
    delimiter: str | None = Field(None, description="The character between columns, or 'tab' or 'space'.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    date_order: Literal["dmy", "mdy"] | None = Field(
        None, description="Whether the day or the month comes first in a date such as 03/04/2024."
    )
    encoding: str | None = Field(None, description="The text encoding, such as cp1250.")
    header_line: int | None = Field(None, ge=1, description="The number of the line with the column names.")
    sheet: Name | None = Field(None, description="The worksheet of an xlsx file.")
    variable: Name | None = Field(
        None,
        description="The variable with the bags or features in a MATLAB, npz or HDF5 file; in an AnnData, "
        "a layer, an entry of obsm, or raw.",
    )
    cofactor: float | None = Field(
        None,
        ge=0,
        allow_inf_nan=False,
        description="The markers in FCS files become arcsinh(x / cofactor); 0 leaves them as they are.",
    )
    instances_in: Literal["rows", "columns"] | None = Field(
        None, description="Whether a stored matrix has an instance per row or per column."
    )
    last_column: Literal["feature", "label"] | None = Field(
        None, description="What the last column of each bag in a MATLAB cell array is."
    )
    n_features: int | None = Field(
        None, ge=1, le=MAX_FEATURES, description="The number of features, where the file does not state it."
    )

    @property
    def has_measured_target(self) -> bool:
        return bool(self.value_column or self.time_column)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        for first, second in _EXCLUSIVE:
            if getattr(self, first) and getattr(self, second):
                raise ValueError(f"Use either {remedy(first)} or {remedy(second)}, not both")
        if bool(self.time_column) != bool(self.event_column or self.censored_column):
            raise ValueError(
                f"A survival target needs {remedy('time_column')} with either "
                f"{remedy('event_column')}, where 1 "
                f"says that the event happened, or {remedy('censored_column')}, where 1 says that it did not"
            )
        if self.has_measured_target and self.label_column not in (None, "none") and not self.classes:
            raise ValueError(
                f"There is one target. Beside a number or a time, {remedy('label_column')} only serves "
                f"{remedy('classes', 'A,B')}, to keep some of the bags"
            )
        return self

    @classmethod
    def checked(cls, options: dict[str, Any]) -> Self:
        """The options, or one clear message about the first that is wrong."""
        try:
            return cls(**options)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem.get("ctx", {}).get("error", problem["msg"])
            if not problem["loc"]:
                raise MilrunError(f"{cause}.") from None
            key = problem["loc"][0]
            if problem["type"] == "extra_forbidden":
                raise MilrunError(f"Unknown option '{key}'. {choices_hint(key, cls.model_fields)}") from None
            raise MilrunError(f"Option '{key}' cannot be {problem['input']!r}. {cause}.") from None

    @classmethod
    def with_hints(cls, options: dict[str, Any], hints: dict[str, Any]) -> tuple[Self, frozenset[str]]:
        """The options over the hints, and which hints are left. An option displaces its rivals."""
        rivals = {other for pair in _EXCLUSIVE if options.keys() & pair for other in pair}
        if "value_column" in options:
            rivals |= {"event_column", "censored_column"}
        kept = {name: value for name, value in hints.items() if name not in options.keys() | rivals}
        if "classes" not in kept | options and (kept | options).keys() & {"value_column", "time_column"}:
            kept.pop("label_column", None)
        return cls.checked(kept | options), frozenset(kept)

    def given(self) -> dict[str, Any]:
        """The reading options that differ from their defaults, as keywords for `read_bags`."""
        return self.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)

    def files(self) -> list[str]:
        return [name for option in FILE_OPTIONS for name in as_list(getattr(self, option))]


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def remedy(option: str, value: object = "NAME") -> str:
    """An option as it is written on the command line and in a config, for use in messages."""
    if value is True:
        return f"{flag(option)} (in a config, {option}: true)"
    if isinstance(value, list):
        return f"{flag(option)} '{','.join(value)}' (in a config, {option}: [{', '.join(value)}])"
    text = str(value)
    plain = text.replace("-", "").replace("_", "").isalnum() or "|" in text[1:-1]
    shown = text if plain else f"'{text}'"
    return f"{flag(option)} {shown} (in a config, {option}: {shown})"
