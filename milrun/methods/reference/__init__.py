"""Rows that show how easy or hard a problem is."""

METHODS = {
    "covariates-only": "covariates_only.CovariatesOnly",
    "norm": "norm.Norm",
    "oracle-svm": "oracle_svm.OracleSVM",
}
HEADS = {
    "number": {"covariates-only": "covariates_only.CovariatesOnlyRegressor"},
    "survival": {"covariates-only": "covariates_only.CovariatesOnlySurvival"},
}
