"""An empty text changes nothing else that a method says, in training or afterwards."""

import numpy as np
import pandas as pd
import pytest

import milrun
from tests.conftest import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")
COLUMNS = {"bag_column": "review", "label_column": "complaint", "text_column": "sentence"}
REVIEWS = pd.read_csv(ROOT / "examples" / "reviews.csv")
TRAIN, NEW = REVIEWS[:160], REVIEWS[300:]


def with_text(reviews, text):
    return pd.concat([reviews, reviews.drop_duplicates("review").assign(sentence=text)])


@pytest.mark.parametrize("method", ["milds", "citation-knn", "milr", "simple-mi"])
@pytest.mark.parametrize("text", [" ", "?!", "qzxv wvvk"])
def test_it_moves_no_score_and_is_never_key(method, text):
    model = milrun.fit(TRAIN, method, no_tune=True, **COLUMNS)
    plain, padded = milrun.predict(model, NEW), milrun.predict(model, with_text(NEW, text))
    np.testing.assert_array_equal(plain.bags["score"], padded.bags["score"])
    if plain.instances is not None:
        is_added = ~padded.instances["text"].isin(NEW["sentence"])
        assert is_added.sum() == len(plain.bags) and not padded.instances["is_key"][is_added].any()
        for column in ("score", "rank", "is_key"):
            np.testing.assert_array_equal(plain.instances[column], padded.instances[column][~is_added])


def test_a_search_passes_over_it_too():
    """An empty text still counts among the documents of TF-IDF, so the scores move a little."""
    plain, padded = (
        milrun.predict(milrun.fit(each, "mild-b", **COLUMNS), NEW).bags
        for each in (TRAIN, with_text(TRAIN, ""))
    )
    assert np.corrcoef(plain["score"], padded["score"])[0, 1] > 0.99
