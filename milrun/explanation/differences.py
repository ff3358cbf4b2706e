"""How some instances differ from the others, by feature or by word."""

import numpy as np
import pandas as pd
from scipy import sparse

from milrun.explanation.intervals import slopes
from milrun.explanation.question import Question
from milrun.explanation.sampling import Sample
from milrun.explanation.survey import Survey

# In deviations. Key instances are chosen by their features, so among many, any feature differs a little.
LEAST_DIFFERENCE = 0.2


def differences(
    question: Question, survey: Survey, sample: Sample, chosen: np.ndarray, n_sets: int = 1
) -> pd.DataFrame:
    """The `chosen` of the sample against the instances that are not key, with bags counting alike."""
    assert question.is_key is not None
    summing = sparse.vstack([sample.summing(chosen), sample.summing(~question.is_key[sample.place])]).tocsr()
    weights = summing.sum(axis=1)
    present = np.flatnonzero(weights)
    side, bag = np.divmod(present, len(question.groups))
    sums, weights = summing[present] @ survey.instances, weights[present]
    means = (sums.toarray() if sparse.issparse(sums) else sums) / weights[:, None]

    n_tests = len(survey.names) * n_sets * question.n_asked
    found = slopes(1.0 - side, means / survey.spread, question.groups[bag], n_tests, weights)
    is_named = (found.least_size > LEAST_DIFFERENCE) & survey.borne_out(question) & question.is_answered
    key_mean, other_mean = (np.average(means, axis=0, weights=weights * (side == each)) for each in (0, 1))
    table = pd.DataFrame(
        {"feature": survey.names, "key_mean": key_mean, "other_mean": other_mean}
        | found.columns("difference")
        | {"named": is_named}
    )
    return table.iloc[np.lexsort((-np.abs(found.value), ~is_named))]
