"""What the caller asked for, and how a reader answers back."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

from milrun.data.read_options import ReadOptions, remedy
from milrun.errors import MilrunError, MilrunWarning

# What these name is needed to train, but not to predict.
LABEL_OPTIONS = {"positive", "label_separator", "classes", "skip_unlabelled"} | {
    f"{role}_column"
    for role in (
        "label",
        "value",
        "time",
        "event",
        "censored",
        "instance",
        "instance_label",
        "group",
        "fold",
        "split",
    )
}


@dataclass(frozen=True)
class Request:
    """One source to read.

    Attributes
    ----------
    name : the source, as messages call it
    labelled : whether the source itself must hold the bags' target
    strict : whether the target, groups and folds that it holds must be sound, as for training
    expected_names, expected_count : the features that a fitted model needs
    is_label_table : whether the source is the second table, with a row per bag
    details : collects what `milrun datasets info` shows about how the source was understood
    hints : the options that were only remembered from other data, and apply where they fit
    used : collects the options that a reader has applied
    extractor : what described the training images, and so describes these
    """

    name: str
    options: ReadOptions = field(default_factory=lambda: ReadOptions.checked({}))
    labelled: bool = True
    strict: bool = True
    expected_names: list[str] | None = None
    expected_count: int | None = None
    is_label_table: bool = False
    details: dict[str, str] = field(default_factory=dict)
    hints: frozenset[str] = frozenset()
    used: set[str] = field(default_factory=set)
    extractor: Any = None

    @property
    def n_features(self) -> int | None:
        return self.options.n_features or self.expected_count

    @property
    def may_train(self) -> bool:
        """Whether the labels could be learned from, as those of bags read for a fitted model cannot."""
        return self.labelled or self.expected_count is None

    def with_options(self, **changes: Any) -> Self:
        return replace(self, options=self.options.model_copy(update=changes))

    def without_unused_hints(self) -> Self:
        """Once the columns named by options are found, the usual names may stand in for absent hints."""
        absent = [option for option in self.hints - self.used if option.endswith("_column")]
        return self.with_options(**dict.fromkeys(absent))

    def use(self, option: str) -> Any:
        """An option's value, for the reader that applies it. Options that none applies are refused."""
        if (value := getattr(self.options, option)) is not None:
            self.used.add(option)
        return value

    def use_covariate(self, wanted: str) -> None:
        """Covariates may come from several tables. The option is used once all are found."""
        self.used.add(f"covariate {wanted}")
        if not self.lacks_covariates():
            self.used.add("covariates")

    def lacks_covariates(self) -> list[str]:
        return [wanted for wanted in self.options.covariates or [] if f"covariate {wanted}" not in self.used]

    def insists(self, option: str) -> bool:
        """Whether the user gave the option for this very source."""
        return getattr(self.options, option) is not None and option not in self.hints

    def may_lack(self, option: str) -> bool:
        """Whether it may name what is not there. The flags for training may be repeated to predict."""
        return option in self.hints or (option in LABEL_OPTIONS and not self.may_train)

    def refuse_unused(self) -> None:
        for option, value in self.options.given().items():
            if option in self.used or option in self.hints:
                continue
            message = (
                f"{remedy(option, value)} applies to nothing in this data ({self.details.get('Layout')})."
            )
            if not self.may_lack(option):
                purpose = ReadOptions.model_fields[option].description
                raise self.error(f'{message} Leave it out. Its help says: "{purpose}"')
            self.warn(message)

    def error(self, message: str, *place: str) -> MilrunError:
        return MilrunError(self._located(message, place))

    def warn(self, message: str, *place: str) -> None:
        warnings.warn(self._located(message, place), MilrunWarning, stacklevel=2)

    def refuse_or_skip(self, noun: str, message: str, *place: str) -> None:
        """A flaw in labels, groups or folds. A caller that only predicts goes on without them."""
        if self.strict:
            raise self.error(message, *place)
        self.warn(f"{message} The {noun}s are not used.", *place)

    def note(self, heading: str, text: str) -> None:
        self.details[heading] = f"{self.details[heading]}; {text}" if heading in self.details else text

    @contextmanager
    def decoding(self, kind: str) -> Iterator[None]:
        """Libraries raise errors of every class for damaged files; the user gets one message."""
        try:
            yield
        except (MilrunError, MemoryError, MilrunWarning):
            raise
        except Exception as error:
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            raise self.error(f"this {kind} is damaged or cut short ({cause}).") from error

    def _located(self, message: str, place: tuple[str, ...]) -> str:
        text = f"{', '.join(part for part in (self.name, *place) if part)}: {message}"
        return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def quoted(text: object) -> str:
    """A user's text, short enough for a message."""
    shown = str(text)
    return f"'{shown if len(shown) <= 60 else shown[:57] + '...'}'"
