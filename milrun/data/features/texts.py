"""Features of texts: TF-IDF, or a pretrained model's vectors."""

import hashlib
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
from milrun.errors import MilrunError


@dataclass
class TextFeatures(Step):
    """How texts become instances: by the words of `tfidf`, or else by `pretrained`.

    With `marks_empty`, a text that says nothing becomes a row of zeros, which methods pass over.
    """

    tfidf: Tfidf | None = None
    pretrained: Pretrained | None = None
    marks_empty: bool = True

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
        rows = self.pretrained.vectors([keys[text] for text in texts], loaders, text_encoder, "texts")
        rows[[self.marks_empty and not text.strip() for text in texts]] = 0
        return rows


def describe_texts(data: BagSet, embed: str | None = None) -> BagSet:
    """The bags with features for their `texts`. `embed` is tfidf, the default, or a pretrained model."""
    if not any(text.strip() for text in chain.from_iterable(data.texts or [])):
        raise MilrunError(f"{data.name}: every text is empty. Check the column that text_column names.")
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
