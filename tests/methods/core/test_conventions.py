"""scikit-learn's conventions, and what a fit makes of groups, doubtful labels and samples."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import has_fit_parameter

import milrun
from milrun.data import disk_bags
from milrun.errors import MilrunError
from milrun.methods import SIL, Calibrated
from milrun.methods.core.catalogue import method_classes, method_ids
from milrun.methods.core.hold_outs import fold_numbers, set_aside
from tests.methods.test_common import BAGS, NEW_BAGS, Y, make_bags, make_labelled_bags

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")


@pytest.mark.parametrize("model", [SIL(), Calibrated(SIL())], ids=["method", "calibrated"])
@pytest.mark.parametrize("bags", [(BAGS, Y), make_bags([1, 2, 3] * 6)[:2], make_labelled_bags(18)[:2]])
def test_a_model_shows_in_a_notebook_before_and_after_fitting(model, bags):
    model = sklearn.clone(model)
    assert "fit" in dir(model)
    assert "classes_" in dir(model.fit(*bags))
    assert type(model).__name__ in estimator_html_repr(model)
    assert "text/html" in model._repr_mimebundle_()


@pytest.mark.parametrize("kind", [kind for each in method_ids() for kind in method_classes(each)])
def test_routing_offers_what_a_method_can_use_and_never_the_bags(kind):
    routing = kind().get_metadata_routing()
    assert routing.fit.requests["groups"] is True
    for name in ("covariates", "sample_weight", "instance_labels"):
        assert (
            (name in routing.fit.requests)
            == has_fit_parameter(kind(), name)
            == getattr(kind, f"accepts_{name}")
        )
    assert "bags" not in str(routing)


def test_groups_are_routed_to_the_splitter_and_the_method(monkeypatch):
    seen, groups = [], np.arange(len(BAGS)) // 4
    monkeypatch.setattr(SIL, "_describe", lambda self, train, unscaled: seen.append(train.groups))
    with sklearn.config_context(enable_metadata_routing=True):
        cross_validate(SIL(), BAGS, Y, cv=GroupKFold(2), params={"groups": groups}, error_score="raise")
    assert [each.tolist() for each in seen] == [groups[:20].tolist()] * 2


def test_what_a_method_cannot_use_is_refused():
    with pytest.raises(MilrunError, match=r"cannot use covariates.*simple-mi"):
        SIL().fit(BAGS, Y, covariates={"age": range(len(BAGS))})
    with pytest.raises(MilrunError, match="cannot use sample_weight"):
        milrun.make_method("norm").fit(BAGS, Y, sample_weight=np.ones(len(BAGS)))
    with pytest.raises(MilrunError, match="a group for each of the 40 bags"):
        SIL().fit(BAGS, Y, groups=[1, 2])


@pytest.mark.parametrize("method_id", ["simple-mi", "mivlad", "miles", "milds", "mind"])
def test_an_embedding_names_its_columns_and_gives_data_frames(method_id):
    model = milrun.make_method(method_id, random_state=0)
    plain = sklearn.clone(model).fit(BAGS, Y).transform(NEW_BAGS)
    frame = model.set_output(transform="pandas").fit(BAGS, Y).transform(NEW_BAGS)
    assert frame.columns.tolist() == model.get_feature_names_out().tolist()
    assert np.array_equal(frame, plain)
    assert isinstance(model.fit_transform(BAGS, Y), pd.DataFrame)


def test_hold_outs_keep_groups_whole_and_share_out_the_classes():
    groups, rng = np.arange(60) // 3, np.random.default_rng(0)
    y = groups % 2
    folds, held_out = fold_numbers(y, groups, 5, rng), set_aside(y, groups, 0.2, rng)
    assert all(len(set(folds[groups == each])) == len(set(held_out[groups == each])) == 1 for each in groups)
    assert pd.crosstab(folds, y).to_numpy().tolist() == [[6, 6]] * 5
    assert np.bincount(y[held_out]).tolist() == [6, 6]


@pytest.mark.parametrize("names", [("sound", "cracked"), ("apple", "pear")])
def test_held_out_bags_tell_which_class_holds_the_keys_when_the_names_do_not(names):
    bags, y, truth = make_bags([0, 1] * 25, sizes=(6, 10))
    model = milrun.make_method("misvm-bag").fit(bags, np.array(names)[y])
    assert model.pos_label_ == names[1]
    assert "held-out bags" in model.target_.describe(y)["Positive"]
    found = np.concatenate(model.predict_instances(bags)) == names[1]
    assert np.mean(found == np.concatenate(truth)) > 0.9


def test_a_sample_keeps_a_rare_label_and_the_base_rate(monkeypatch):
    monkeypatch.setattr(disk_bags, "MOST_SMALL_INSTANCES", 0)
    monkeypatch.setattr(SIL, "_bags_to_fit", lambda self, n_bags, n_instances: n_bags // 10)
    bags, numbers = np.random.default_rng(0).normal(size=(5000, 1, 2)), np.arange(5000)
    train = SIL(random_state=0)._training_set(bags, numbers % 100 == 0)
    odds = np.bincount(train.y) * train.class_weights(None)
    assert train.y.mean() > 0.09
    assert odds[1] / odds.sum() == pytest.approx(0.01)
    several = SIL(random_state=0)._training_set(bags, np.column_stack([numbers % 2, numbers % 1000 == 1]))
    assert several.y[:, 1].sum() == 5
