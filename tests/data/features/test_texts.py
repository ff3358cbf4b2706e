import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from milrun import read_bags
from milrun.data.features.tfidf import words_of
from milrun.errors import MilrunError

TEXTS = [
    "The lid broke, broke again",
    "Nice colour",
    "The lid is nice",
    "Arrived early",
    "zebra lid",
    "okapi",
]


def reviews(texts=TEXTS, **options):
    table = pd.DataFrame({"bag": list("aabbcc"), "label": [1, 1, 0, 0, 1, 1], "sentence": texts})
    return read_bags(table, text_column="sentence", **options)


def dense(data):
    return sparse.vstack(data.bags).toarray()


def test_tfidf_is_learned_from_the_training_bags_alone():
    training, test = pickle.loads(pickle.dumps(reviews())).split(np.array([0, 1]), np.array([2]))
    peer = TfidfVectorizer(sublinear_tf=True).fit(TEXTS[:4])
    assert training.feature_names == test.feature_names == peer.get_feature_names_out().tolist()
    np.testing.assert_allclose(dense(training), peer.transform(TEXTS[:4]).toarray())
    np.testing.assert_allclose(dense(test), peer.transform(TEXTS[4:]).toarray())
    assert "zebra" in reviews().feature_names


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("STRASSE Straße ｆｕｌｌ", ["strasse", "strasse", "full"]),
        ("cafe\u0301, café!", ["café", "café"]),
        ("Очень плохо", ["очень", "плохо"]),
        ("बहुत ख़राब है।", ["बहुत", "ख़राब", "है"]),
        ("سيء جدًا", ["سيء", "جدًا"]),
        ("wifi很差。", ["wifi", "很", "差", "很差"]),
        ("แย่", ["แ", "ย", "่", "แย", "ย่"]),
        ("1 star👎", ["1", "star", "👎"]),
    ],
)
def test_words_of_other_scripts(text, words):
    assert words_of(text) == words


def test_an_empty_text_keeps_its_place():
    data = reviews([*TEXTS[:3], None, *TEXTS[4:]])
    assert (dense(data).sum(axis=1) > 0).tolist() == [True, True, True, False, True, True]
    with pytest.raises(MilrunError, match="every text is empty"):
        reviews([" "] * 6)
    assert not dense(reviews(["?!"] * 6)).any()


def test_the_digest_follows_the_texts():
    assert reviews().digest() == reviews(embed="TFIDF").digest()
    assert reviews().digest() != reviews([*TEXTS[:5], "Okapi"]).digest()


@pytest.mark.parametrize(("embed", "message"), [("centrist", "describes images"), ("tf-idf", "It is tfidf")])
def test_a_wrong_embed_is_explained(embed, message):
    with pytest.raises(MilrunError, match=message):
        reviews(embed=embed)
