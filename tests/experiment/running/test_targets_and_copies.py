"""Experiments on numbers and survival times, and on data with copied bags."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn import metrics

import milrun
from milrun.errors import MilrunError

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")

OWN = """
import numpy as np

class Total:
    def __init__(self, slope=1.0):
        self.slope = slope

    def fit(self, bags, y, groups=None):
        assert len(set(groups)) * 2 == len(bags)
        return self

    def predict(self, bags):
        return self.slope * np.array([bag[:, 0].sum() for bag in bags])
"""


def cohort(n_bags=80):
    rng, number = np.random.default_rng(0), np.arange(n_bags).repeat(3)
    frame = pd.DataFrame(rng.normal(size=(len(number), 4)), columns=list("abcd")).assign(bag=number)
    return frame, frame.groupby("bag").a.sum().to_numpy(), rng


def run(folder, frame, methods, options, **config):
    frame.to_csv(folder / "bags.csv", index=False)
    datasets = [{"path": str(folder / "bags.csv"), **options}]
    config = {"datasets": datasets, "methods": methods, "protocol": {"folds": 4}} | config
    return milrun.run_experiment(config, out=folder / "out", jobs=1, progress=False)


def test_a_number_is_tuned_on_and_measured_as_scikit_learn_does(tmp_path, monkeypatch):
    frame, total, rng = cohort()
    values = 2 * total + rng.normal(size=len(total))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own_total.py").write_text(OWN)
    methods = [{"name": "own_total.Total", "label": "own", "grid": {"slope": [1, 2, 3]}}, "simple-mi"]
    frame = frame.assign(activity=values[frame.bag], patient=frame.bag // 2)
    folds = run(tmp_path, frame, methods, {"value_column": "activity"}, best_of_grid=True)
    own = folds[folds.method == "own"]
    assert set(own.params) == {'{"slope":2}'}
    assert folds[folds.method == "simple-mi"].r2.mean() > 0.8
    predictions = pd.read_csv(tmp_path / "out" / "predictions.csv.gz").query("method == 'own' and fold == 0")
    true, said = values[predictions.bag_id], 2 * total[predictions.bag_id]
    expected = [
        metrics.root_mean_squared_error(true, said),
        metrics.mean_absolute_error(true, said),
        metrics.r2_score(true, said),
        spearmanr(true, said).statistic,
    ]
    assert own[["rmse", "mae", "r2", "spearman"]].iloc[0].tolist() == pytest.approx(expected, abs=1e-4)
    assert own.best_of_grid_rmse.tolist() == pytest.approx(own.rmse.tolist())


def test_an_experiment_with_covariates_also_shows_them_alone(tmp_path):
    frame, total, rng = cohort(160)
    age = rng.normal(size=len(total))
    times = rng.exponential(np.exp(-total - age))
    frame = frame.assign(days=times[frame.bag], censorship=frame.bag % 3 == 0, age=age[frame.bag])
    options = {"time_column": "days", "censored_column": "censorship", "covariates": ["age"]}
    means = run(tmp_path, frame, ["simple-mi"], options).groupby("method").c_index.mean()
    assert means["simple-mi"] > means["covariates-only"] + 0.1 > 0.65
    with pytest.raises(MilrunError, match="milds cannot predict a survival time"):
        run(tmp_path, frame, ["simple-mi", "milds"], options)


def test_noise_with_each_bag_under_two_ids_scores_at_chance(tmp_path):
    frame, total, rng = cohort(150)
    frame = frame.assign(label=rng.integers(2, size=len(total))[frame.bag])
    twice = pd.concat([frame, frame[::-1].assign(bag=lambda rows: rows.bag + 1000)])
    method = {"name": "simple-mi", "params": {"C": 1000, "relative_gamma": 30}, "grid": {}}
    assert run(tmp_path, twice, [method], {}).bag_roc_auc.mean() < 0.62
