import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

import milrun
from milrun.cli.main import main
from milrun.errors import MilrunError, MilrunWarning
from milrun.methods.witness.witness import Witness


def keys_and_companions(seed):
    """Positive bags hold a key, and always a companion that only instance labels can tell from it."""
    y = np.arange(40) % 2
    bags = np.random.default_rng(seed).normal(size=(40, 8, 4))
    bags[y == 1, 0, 0] += 5
    bags[y == 1, 1, 1] += 5
    known = np.full((40, 8), -1)
    known[1:30:2, :2] = [1, 0]
    return bags, y, known


def keys_outrank_companions(model, column=None):
    bags, y, _ = keys_and_companions(1)
    scores = np.array(model.instance_scores(bags[y == 1]))[:, :2]
    return roc_auc_score(np.tile([1, 0], 20), (scores if column is None else scores[..., column]).ravel())


def test_labels_tell_keys_from_their_companions():
    bags, y, known = keys_and_companions(0)
    assert keys_outrank_companions(Witness().fit(bags, y, instance_labels=known)) > 0.95
    known[1:30:2, :2] = [0, 1]
    assert keys_outrank_companions(Witness().fit(bags, y, instance_labels=known)) < 0.05


def test_with_several_labels_an_instance_names_its_column():
    bags, y, known = keys_and_companions(0)
    model = Witness().fit(bags, np.column_stack([y, y]), instance_labels=known)
    assert keys_outrank_companions(model, column=1) > 0.95
    assert keys_outrank_companions(model, column=0) < 0.05


def test_unknown_labels_change_nothing_and_a_key_in_a_negative_bag_is_set_aside():
    bags, y, _ = keys_and_companions(0)
    known = np.full((40, 8), -1)
    known[0, 3] = 1
    with pytest.warns(MilrunWarning, match="1 instance label.* contradict"):
        model = Witness(random_state=0).fit(bags, y, instance_labels=known)
    assert np.array_equal(
        model.decision_function(bags), Witness(random_state=0).fit(bags, y).decision_function(bags)
    )


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.zeros((40, 7)), "one label per instance"),
        (1, "one array per bag"),
        (np.full((40, 8), np.nan), "whole numbers"),
        (np.full((40, 8), "yes"), "whole numbers"),
        (np.full((40, 8), 2), "holds 2"),
    ],
)
def test_refuses_labels_that_it_cannot_read(labels, message):
    with pytest.raises(MilrunError, match=message):
        Witness().fit(*keys_and_companions(0)[:2], instance_labels=labels)


def test_the_command_uses_them_on_request_only(tmp_path):

    bags, y, known = keys_and_companions(0)
    table = pd.DataFrame(bags.reshape(-1, 4), columns=list("abcd"))
    table["bag"], table["label"] = np.repeat(np.arange(40), 8), np.repeat(y, 8)
    table["instance_label"] = np.where(known < 0, "unlabelled", known).ravel()
    table.to_csv(tmp_path / "bags.csv", index=False)

    def fit(*flags):
        out = tmp_path / "model.milrun"
        result = CliRunner().invoke(main, ["fit", str(tmp_path / "bags.csv"), "--out", str(out), *flags])
        assert result.exit_code == 0, result.output
        return result.output, milrun.load_model(out)

    summary, model = fit("--use-instance-labels")
    assert "30 instance labels, 15 key" in summary
    assert keys_outrank_companions(model) > 0.95
    summary, model = fit()
    assert f"bag ROC-AUC {model.held_out_auc_:.2f}" in summary
    share = model.witness_.witness_rate_
    assert f"about {share:.0%}" in summary and 1 / 8 < share <= 2 / 8  # a key, and perhaps its companion
    blind = milrun.make_method("auto", random_state=0).fit(bags, y)
    assert model.decision_function(bags) == pytest.approx(blind.decision_function(bags), rel=1e-3)
