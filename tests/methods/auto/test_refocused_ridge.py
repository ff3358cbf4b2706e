import numpy as np
import pytest
from sklearn.linear_model import Ridge

from milrun.methods.auto import refocused_ridge as module
from milrun.methods.auto.refocused_ridge import refocused_ridge

OFFSETS = np.arange(0, 1201, 30)
TARGETS = (np.arange(40) % 2.0)[:, None]
FOLDS = np.arange(40) % 5
FEATURES = np.random.default_rng(0).normal(size=(1200, 10))
FEATURES[OFFSETS[1::2], 0] += 6  # one key instance in each positive bag


def test_the_first_round_is_plain_ridge_regression(monkeypatch):
    monkeypatch.setattr(module, "_ROUNDS", 1)
    coefficients, intercept, _ = refocused_ridge(FEATURES, 2 * np.eye(10), TARGETS, OFFSETS, FOLDS)
    plain = Ridge(alpha=2).fit(FEATURES, np.repeat(TARGETS, 30)).predict(FEATURES)
    assert (FEATURES @ coefficients + intercept)[:, 0] == pytest.approx((plain - plain.mean()) / plain.std())


def test_refocusing_finds_the_direction_of_the_key_instances(monkeypatch):
    def alignment():
        coefficients = refocused_ridge(FEATURES, np.eye(10), TARGETS, OFFSETS, FOLDS)[0]
        return coefficients[0, 0] / np.linalg.norm(coefficients)

    refocused = alignment()
    monkeypatch.setattr(module, "_ROUNDS", 1)
    assert refocused > 0.9 > alignment()


def test_a_held_out_score_ignores_the_labels_of_its_fold():
    flipped = np.where(FOLDS[:, None] == 0, 1 - TARGETS, TARGETS)
    before, after = (
        refocused_ridge(FEATURES, np.eye(10), each, OFFSETS, FOLDS)[2] for each in (TARGETS, flipped)
    )
    assert after[FOLDS == 0] == pytest.approx(before[FOLDS == 0])
    assert after[FOLDS == 1] != pytest.approx(before[FOLDS == 1])
