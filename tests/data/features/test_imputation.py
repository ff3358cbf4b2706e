import numpy as np
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer

from milrun.data.features.imputation import Imputer, has_missing


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_gaps_get_the_training_medians(form):
    random = np.random.default_rng(0)
    values = random.normal(2, size=(40, 30)) * (random.random((40, 30)) < np.linspace(0, 1, 30))
    values[random.random(values.shape) < 0.2] = np.nan
    values[:30, 0] = np.nan
    test = form(values[30:])
    (filled,) = Imputer().fit([form(values[:10]), form(values[10:30])]).transform([test])
    reference = SimpleImputer(strategy="median", keep_empty_features=True).fit(values[:30])
    np.testing.assert_allclose(sparse.csr_array(filled).toarray(), reference.transform(values[30:]))
    assert has_missing([test]) and not has_missing([filled])
