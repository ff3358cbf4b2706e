"""Features of texts: TF-IDF, or a pretrained model's vectors."""

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np

from milrun.data.bags import Bags
from milrun.data.bagset import BagSet
from milrun.data.features.embedding import Pretrained
from milrun.data.features.networks import text_encoder
from milrun.data.features.steps import Chain, Step
from milrun.data.features.tfidf import Tfidf
from milrun.errors import MilrunError, MilrunWarning


@dataclass
class TextFeatures(Step):
    """How texts become instances: by the words of `tfidf`, or else by `pretrained`."""

    tfidf: Tfidf | None = None
    pretrained: Pretrained | None = None

    takes = "texts"
    learns_columns = True

    def __str__(self) -> str:
        return f"text, described by {self.pretrained or 'TF-IDF'}"

    def fit(self, bags: Sequence[Any]) -> Self:
        return self if self.pretrained else type(self)(Tfidf.fit(list(chain.from_iterable(bags))))

    def feature_names(self, before: list[str] | None) -> list[str] | None:
        return None if self.tfidf is None else self.tfidf.words

    def sources(self, bags: Sequence[Any]) -> tuple[str, list[Any]]:
        hashes = [np.array([list(_hash(text)) for text in texts]) for texts in bags]
        return "tfidf" if self.pretrained is None else self.pretrained.checksum, hashes

    def transform(self, texts: Sequence[Sequence[str] | np.ndarray]) -> list[Any]:
        """A matrix for each bag of texts."""
        if any(isinstance(bag, str) for bag in texts):  # or its characters would pass as its instances
            raise MilrunError(
                'Expected a list of texts for each bag, such as [["One.", "Two."], ["Three."]].'
            )
        flat = list(chain.from_iterable(texts))
        rows = self._embedded(flat) if self.tfidf is None else self.tfidf.transform(flat)
        return [rows[start:stop] for start, stop in pairwise(np.cumsum([0, *map(len, texts)]))]

    def _embedded(self, texts: list[str]) -> np.ndarray:
        assert self.pretrained is not None
        keys = {text: _hash(text) for text in texts}
        # Texts of like length share a batch, which spares padding.
        loaders = {keys[text]: partial(str, text) for text in sorted(keys, key=len)}
        return self.pretrained.vectors([keys[text] for text in texts], loaders, text_encoder, "texts")


def describe_texts(data: BagSet, embed: str | None = None) -> BagSet:
    """The bags with features for their `texts`. `embed` is tfidf, the default, or a pretrained model."""
    _warn_of_empty_texts(data)
    if embed is None or embed.lower() == "tfidf":
        extractor = TextFeatures().fit(data.texts or [])
    elif embed.lower() == "centrist":
        raise MilrunError("centrist describes images. For text, embed is tfidf or a pretrained model.")
    else:
        extractor = TextFeatures(pretrained=Pretrained.find(embed))
    return with_features(data, extractor)


def with_features(data: BagSet, extractor: TextFeatures) -> BagSet:
    """The bags with their `texts` described by an extractor that is already fitted."""
    texts = data.texts or []
    return replace(
        data,
        bags=Bags(extractor.transform(texts), steps=Chain((extractor,)), raw=texts),
        extractor=extractor,
        feature_names=extractor.feature_names(None),
        details=data.details | {"Features": str(extractor)},
    )


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


def _warn_of_empty_texts(data: BagSet) -> None:
    empty = [
        (str(bag_id), number)
        for bag_id, texts in zip(data.bag_ids, data.texts or [], strict=True)
        for number, text in enumerate(texts, 1)
        if not text.strip()
    ]
    if len(empty) == sum(map(len, data.texts or [])):
        raise MilrunError(f"{data.name}: every text is empty. Check the column that text_column names.")
    if empty:
        bag_id, number = empty[0]
        warnings.warn(
            f"{data.name}: {len(empty)} of the texts {'is' if len(empty) == 1 else 'are'} empty, first "
            f"number {number} of bag {bag_id!r}. Each stays in its bag, as an instance with no words.",
            MilrunWarning,
            stacklevel=3,
        )
