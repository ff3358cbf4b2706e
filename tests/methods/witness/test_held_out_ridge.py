import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from milrun.methods.witness.held_out_ridge import _JITTER, ExactRidge, LandmarkRidge

RNG = np.random.default_rng(0)
KERNEL = rbf_kernel(RNG.normal(size=(40, 3)), gamma=0.3) + 1
TARGETS, PENALTIES = RNG.random((40, 2)), RNG.uniform(0.1, 1, 40)
BOUNDS = np.array([0, 1, 6, 6, 14, 40])  # an empty block, one as large as the landmarks, and a larger one
BLOCK_OF = RNG.permutation(np.repeat(np.arange(5), np.diff(BOUNDS)))
LANDMARKS = RNG.permutation(40)[:8]


def test_exact_ridge_equals_refitting_without_each_block():
    def refit(kept):
        model = KernelRidge(alpha=1, kernel="precomputed")
        model.fit(KERNEL[kept][:, kept], TARGETS[kept], sample_weight=1 / PENALTIES[kept])
        return model.predict(KERNEL[:, kept])

    ridge = ExactRidge(KERNEL.astype(np.float32), PENALTIES, BLOCK_OF)
    expected = [refit(block != BLOCK_OF)[row] for row, block in enumerate(BLOCK_OF)]
    assert ridge.held_out(TARGETS) == pytest.approx(np.array(expected), abs=1e-3)
    assert KERNEL @ ridge.coefficients(TARGETS) == pytest.approx(refit(BLOCK_OF >= 0), abs=1e-3)


def test_landmark_ridge_equals_refitting_without_each_block():
    columns = KERNEL[:, LANDMARKS]

    def refit(kept):
        weighted = columns[kept].T / PENALTIES[kept]
        normal = weighted @ columns[kept] + columns[LANDMARKS] + _JITTER * np.eye(8)
        return columns @ np.linalg.solve(normal, weighted @ TARGETS[kept])

    ridge = LandmarkRidge(columns.astype(np.float32), PENALTIES, BLOCK_OF, LANDMARKS)
    expected = [refit(block != BLOCK_OF)[row] for row, block in enumerate(BLOCK_OF)]
    assert ridge.held_out(TARGETS) == pytest.approx(np.array(expected), abs=1e-3)
    assert columns @ ridge.coefficients(TARGETS) == pytest.approx(refit(BLOCK_OF >= 0), abs=1e-3)
