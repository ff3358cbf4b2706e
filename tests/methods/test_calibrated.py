import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, StratifiedKFold

import milrun
from milrun.errors import MilrunError
from milrun.methods import SIL, Calibrated, SimpleMI
from tests.methods.test_common import BAGS, NEW_BAGS, Y, make_bags, make_labelled_bags

NAMES = np.array(["non-musk", "musk", "ant", "bee"])
MEMORISER = SimpleMI(C=1e4, relative_gamma=4.0)
NOISE, NEW_NOISE = make_bags([0] * 80)[0], make_bags([0] * 80, seed=1)[0]


def confidence(model):
    return model.predict_proba(NEW_NOISE).max(axis=1).mean()


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("classes", [[0, 1], [1, 2, 3]])
def test_equals_scikit_learns_calibration(method, classes):
    bags, y, _ = make_bags(classes * 15)
    y[:6] = np.roll(y[:6], 1)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    ours = Calibrated(SimpleMI(), method=method, cv=3).fit(bags, NAMES[y])
    theirs = CalibratedClassifierCV(SimpleMI(), method=method, cv=folds, ensemble=False).fit(bags, NAMES[y])
    assert ours.predict_proba(NEW_BAGS) == pytest.approx(theirs.predict_proba(NEW_BAGS), abs=1e-3)
    assert np.array_equal(ours.predict(NEW_BAGS), ours.classes_[ours.predict_proba(NEW_BAGS).argmax(axis=1)])


def test_a_method_that_memorises_noise_is_not_believed():
    model = Calibrated(MEMORISER).fit(NOISE, [0, 1] * 40)
    assert model.estimator_.score(NOISE, [0, 1] * 40) == 1
    assert confidence(model) < 0.65


def test_a_group_and_the_copies_of_a_bag_stay_in_one_fold():
    y, groups = [0, 1] * 80, list(range(80)) * 2
    alike = NOISE + [bag + 1e-3 for bag in NOISE]
    assert confidence(Calibrated(MEMORISER).fit(alike, y)) > 0.7
    assert confidence(Calibrated(MEMORISER).fit(alike, y, groups)) < 0.65
    assert confidence(Calibrated(MEMORISER, cv=GroupKFold(5)).fit(alike, y, groups)) < 0.65
    assert confidence(Calibrated(MEMORISER).fit(NOISE * 2, y)) < 0.65


def test_several_labels():
    (bags, labels, _), (new_bags, new_labels, _) = make_labelled_bags(36), make_labelled_bags(12, seed=1)
    model = Calibrated(SimpleMI(), cv=3).fit(bags, labels)
    assert np.array_equal(model.predict(new_bags), new_labels)
    assert np.array_equal(model.predict_proba(new_bags) > 0.5, new_labels)


@pytest.mark.filterwarnings("ignore:.*a label is the same")
@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_a_label_that_all_bags_have_or_none_is_predicted_so(method):
    labels = np.column_stack([Y, np.ones_like(Y), np.zeros_like(Y)])
    model = Calibrated(SimpleMI(), method=method, cv=2).fit(BAGS, labels)
    assert (model.predict_proba(NEW_BAGS)[:, 1:] == [1, 0]).all()
    assert (model.predict(NEW_BAGS)[:, 1:] == [1, 0]).all()


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_survives_a_model_file_and_a_pickle_with_its_instance_scores(method, tmp_path):
    model = Calibrated(SIL(), method=method, cv=GroupKFold(2)).fit(X=BAGS, y=Y, groups=np.arange(40) // 2)
    milrun.save_model(model, tmp_path / "model")
    expected = np.concatenate(SIL().fit(BAGS, Y).instance_scores(NEW_BAGS))
    for copy in (milrun.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict_proba(NEW_BAGS), model.predict_proba(NEW_BAGS))
        assert np.array_equal(np.concatenate(copy.instance_scores(NEW_BAGS)), expected)


def test_the_command_predicts_with_it(milrun_command, tmp_path):
    model = Calibrated(SIL(), cv=2).fit(BAGS, Y)
    milrun.save_model(model, tmp_path / "model")
    rows = [[number, *row] for number, bag in enumerate(NEW_BAGS) for row in bag]
    pd.DataFrame(rows, columns=["bag", *"abcd"]).to_csv(tmp_path / "new.csv", index=False)
    done = milrun_command("predict", "model", "new.csv", "--out", "found")
    assert done.returncode == 0, done.stderr
    found = pd.read_csv(tmp_path / "found" / "bags.csv")
    assert found["probability"].tolist() == pytest.approx(model.predict_proba(NEW_BAGS)[:, 1], abs=1e-4)


def test_is_tuned_by_log_loss():
    search = GridSearchCV(
        Calibrated(SimpleMI(), cv=2), {"estimator__C": [1.0, 8.0]}, cv=2, scoring="neg_log_loss"
    )
    assert search.fit(BAGS, Y).best_score_ > -0.5


@pytest.mark.parametrize(
    ("model", "y", "groups", "message"),
    [
        (Calibrated("milds"), Y, None, "such as make_method"),
        (Calibrated(SIL(), method="sigmod"), Y, None, "Did you mean 'sigmoid'"),
        (Calibrated(SIL(), cv=1), Y, None, "at least 2"),
        (Calibrated(SIL()), Y, Y, "needs two groups of each class"),
        (Calibrated(SIL(), cv=ShuffleSplit(2)), Y, None, "exactly once"),
        (Calibrated(SIL(), cv=GroupKFold(2)), Y, Y, "all the bags of a class"),
        (Calibrated(SIL()), [*Y[:-1], 7], None, "7 has one"),
    ],
)
def test_refuses_by_name(model, y, groups, message):
    with pytest.raises(MilrunError, match=message):
        model.fit(BAGS, y, groups)
    with pytest.raises(NotFittedError):
        model.predict(BAGS)
