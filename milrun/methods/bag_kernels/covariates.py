"""Covariates in an SVM on bags, whose one cost cannot weigh them apart from the bags."""

import numpy as np


def covariate_factor(covariates: np.ndarray, bags_variance: float) -> float:
    """What gives the covariates, together, as much variance as the descriptions of the bags have."""
    return float(np.sqrt((bags_variance or 1.0) / (covariates.var(axis=0).sum() or 1.0)))
