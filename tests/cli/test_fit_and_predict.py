"""Most cases call the command in this process, which spares starting Python and numba each time."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import average_precision_score

from milrun import load_dataset, load_model, make_method
from milrun.cli.main import main
from milrun.experiment.running import fold
from milrun.text import rounded

QUICK = "--method misvm-instance --no-tune"


def milrun(arguments, status=0):
    result = CliRunner().invoke(main, shlex.split(arguments), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def toy_table(seed):
    data = load_dataset("gaussians", seed=seed)
    sizes = [len(bag) for bag in data.bags]
    table = pd.DataFrame(np.concatenate(data.bags), columns=["width", "height"])
    table.insert(0, "bag", np.repeat([f"{number:03}" for number in data.bag_ids], sizes))
    table.insert(1, "instance", [f"i{row}" for row in range(len(table))])
    table["label"] = np.repeat(np.where(data.y, "musk", "non-musk"), sizes)
    table["instance_label"] = np.concatenate(data.instance_labels)
    return table


def written(name, folder="predictions"):
    return pd.read_csv(f"{folder}/{name}.csv", dtype={"bag_id": str})


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy_table(0).to_csv("train.csv", index=False)
    toy_table(1).to_csv("test.csv", index=False)
    toy_table(1).drop(columns=["label", "instance_label"]).to_csv("new.csv", index=False)


def test_the_files_hold_what_the_library_predicts():
    assert "musk (positive), non-musk" in milrun(f"fit train.csv {QUICK}").stdout
    assert "accuracy" not in milrun("predict model.milrun new.csv").stdout
    train, new = load_dataset("gaussians"), load_dataset("gaussians", seed=1)
    model = make_method("misvm-instance").fit(train.bags, train.y)
    bags, instances = written("bags"), written("instances")
    assert bags.bag_id.tolist() == [f"{number:03}" for number in range(1, 17)]
    np.testing.assert_allclose(bags.score, model.decision_function(new.bags), atol=1e-6)
    assert (bags.label == "musk").tolist() == model.predict(new.bags).astype(bool).tolist()
    assert instances.instance_id.tolist() == toy_table(1).instance.tolist()
    np.testing.assert_allclose(instances.score, np.concatenate(model.instance_scores(new.bags)), atol=1e-6)
    assert instances.is_key.tolist() == np.concatenate(model.predict_instances(new.bags)).tolist()
    by_bag = instances.groupby("bag_id")
    assert instances["rank"].tolist() == by_bag.score.rank(ascending=False).tolist()
    assert bags.top_instance.tolist() == instances.instance_id[by_bag.score.idxmax()].tolist()
    assert bags.n_key_instances.tolist() == by_bag.is_key.sum().tolist()


def test_labels_in_the_data_give_measures_and_change_no_prediction():
    milrun(f"fit train.csv {QUICK}")
    table = toy_table(1)
    table.loc[table.bag.isin(["015", "016"]), "label"] = "musk"
    table.assign(label=table.label.str.upper()).to_csv("test.csv", index=False)
    shown = milrun("predict model.milrun test.csv").stdout
    bags, instances = written("bags"), written("instances")
    accuracy = np.mean(bags.label.to_numpy() == table.groupby("bag").label.first())
    assert f"labels: {rounded(accuracy, 3)}" in shown
    assert f"AUC-PR {average_precision_score(table.instance_label, instances.score):.3f}" in shown
    milrun("predict model.milrun new.csv")
    assert written("bags").equals(bags.drop(columns="true_label"))
    toy_table(1).replace({"non-musk": "unsure"}).to_csv("test.csv", index=False)
    assert "does not know (unsure)" in milrun("predict model.milrun test.csv --positive musk").stderr


def test_columns_are_matched_by_name():
    milrun(f"fit train.csv {QUICK}")
    milrun("predict model.milrun new.csv --out plain")
    table = toy_table(1)[["height", "instance", "width", "bag"]].assign(extra=7, note="text")
    table.rename(columns={"height": " HEIGHT"}).to_csv("shuffled.csv", index=False)
    milrun("predict model.milrun shuffled.csv")
    assert written("instances").equals(written("instances", "plain"))
    table.drop(columns="width").to_csv("short.csv", index=False)
    assert "width" in milrun("predict model.milrun short.csv", 2).stderr
    assert "166 features" in milrun("predict model.milrun musk1", 2).stderr


def test_column_names_given_at_training_are_remembered():
    names = {"bag": "thing", "label": "smell"}
    toy_table(0).rename(columns=names).to_csv("odd.csv", index=False)
    toy_table(1).rename(columns=names).drop(columns=["smell", "instance_label"]).to_csv(
        "odd2.csv", index=False
    )
    milrun(f"fit odd.csv {QUICK} --bag-column thing --label-column smell")
    toy_table(1).rename(columns=names).to_csv("odd1.csv", index=False)
    assert "accuracy" in milrun("predict model.milrun odd1.csv").stdout
    milrun("predict model.milrun odd2.csv --out odd")
    milrun("predict model.milrun new.csv")
    assert written("instances").equals(written("instances", "odd"))


def test_a_narrower_sparse_file_is_padded(tmp_path):
    rows = [f"{n}:{n}:{n % 2} 1:{n % 2 + n / 50} 9:{n % 3}" for n in range(1, 13)]
    (tmp_path / "wide.svm").write_text("\n".join(rows))
    (tmp_path / "narrow.svm").write_text("1:1:1 1:1.1\n2:2:0 1:0.1\n")
    milrun(f"fit wide.svm {QUICK}")
    milrun("predict model.milrun narrow.svm")
    assert written("bags").label.tolist() == [1, 0]


def test_ids_stay_text_in_a_spreadsheet():
    milrun(f"fit train.csv {QUICK}")
    table = toy_table(1).replace({"001": "=A1", "002": 'a,"b"', "i0": "@SUM(1)"})
    table.to_csv("test.csv", index=False)
    milrun("predict model.milrun test.csv")
    assert written("bags").bag_id[:3].tolist() == ["'=A1", 'a,"b"', "003"]
    assert written("instances").instance_id[0] == "'@SUM(1)"


def test_gaps_are_filled_with_the_training_medians():
    train, new = toy_table(0), toy_table(1)
    train.loc[::7, "width"] = new.loc[::3, "width"] = np.nan
    train.to_csv("train.csv", index=False)
    new.to_csv("gaps.csv", index=False)
    new.fillna(train.width.median()).to_csv("filled.csv", index=False)
    assert "impute" in milrun(f"fit train.csv {QUICK}", 2).stderr
    milrun("fit train.csv --method misvm-instance --grid C=1,8 --missing impute")
    milrun("predict model.milrun gaps.csv")
    milrun("predict model.milrun filled.csv --out filled")
    np.testing.assert_allclose(written("instances").score, written("instances", "filled").score, atol=1e-9)


def test_tuning_chooses_from_the_grid_and_keeps_groups_whole(monkeypatch):
    table = toy_table(0)
    table.assign(patient=table.bag.astype(int) % 4).to_csv("train.csv", index=False)
    seen, search = [], fold.search
    monkeypatch.setattr(fold, "search", lambda *given, **more: seen.append(given) or search(*given, **more))
    milrun("fit train.csv --method misvm-instance --grid gamma=1e6,0.5 --param scaling=none --seed 3")
    model = load_model("model.milrun")
    assert (model.best_params_, model.gamma, model.scaling, model.random_state) == (
        {"gamma": 0.5},
        0.5,
        "none",
        3,
    )
    assert model.feature_names_in_.tolist() == ["width", "height"]
    assert len(seen[0][4]) == 3
    for train, held_out in seen[0][4]:
        assert not set(train % 4) & set(held_out % 4)


@pytest.mark.parametrize(
    ("fixed", "tuned"),
    [
        ("C=3 --param kernel=rbf", {"relative_gamma"}),
        ("relative_gamma=8", {"C"}),
        ("gamma=0.5", {"C"}),
        ("kernel=linear", {"C"}),
    ],
)
def test_a_fixed_parameter_leaves_the_default_grid_with_those_that_it_settles(fixed, tuned):
    milrun(f"fit gaussians --method misvm-instance --param {fixed} --param max_instances=none")
    model = load_model("model.milrun")
    assert (model.max_instances, set(model.best_params_)) == (None, tuned)
    assert (model.kernel == "linear") == ("linear" in fixed)


@pytest.mark.parametrize("method", ["misvm-instance", "misvm-bag"])
def test_one_bags_table_is_predicted_alone_unless_a_column_could_name_bags(method):
    milrun(f"fit train.csv --method {method} --param kernel=linear --no-tune")
    milrun("predict model.milrun new.csv")
    among_others, table = written("bags").iloc[0], toy_table(1)
    one = table[table.bag == among_others.bag_id]
    one[["instance", "height", "width"]].to_csv("slide_7.csv", index=False)
    assert "read as one bag" in milrun("predict model.milrun slide_7.csv").stderr
    assert written("bags")[["bag_id", "score"]].values.tolist() == [["slide_7", among_others.score]]
    table[["bag", "height", "width"]].rename(columns={"bag": "jar"}).to_csv("jars.csv", index=False)
    assert "no column of bag ids" in milrun("predict model.milrun jars.csv", status=2).stderr


def test_fractions_under_the_name_of_a_part_are_not_taken_for_ids_in_silence():
    table = toy_table(0).drop(columns="instance")
    table.rename(columns={"width": "segment"}).to_csv("train.csv", index=False)
    assert "left out column 'segment'" in milrun("fit train.csv --method norm").stderr


@pytest.mark.parametrize(("flags", "scores_instances"), [("", True), ("--task bags", False)])
def test_the_default_is_auto_and_the_task_may_skip_the_instances(flags, scores_instances):
    milrun(f"fit train.csv {flags}")
    model = load_model("model.milrun")
    assert (model.id, model.scores_instances) == ("auto", scores_instances)


def test_a_method_for_whole_bags_says_so_and_leaves_no_stale_instances(tmp_path):
    milrun(f"fit train.csv {QUICK}")
    milrun("predict model.milrun new.csv")
    milrun("fit train.csv --method mi-kernel --no-tune")
    assert "no instance scores" in milrun("predict model.milrun new.csv").stderr
    assert {path.name for path in (tmp_path / "predictions").iterdir()} == {"bags.csv", "prediction.json"}


def test_many_classes_get_a_score_each():
    data = "corel1000 --option classes=Buses,Horses,Food"
    milrun(f"fit {data} --method milds --no-tune")
    milrun(f"predict model.milrun {data}")
    bags = written("bags")
    assert bags[["score_3", "score_7", "score_9"]].idxmax(axis=1).tolist() == [
        f"score_{n}" for n in bags.label
    ]
    assert (bags.label == bags.true_label).mean() > 0.8
    assert len(written("instances")) == bags.n_instances.sum()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--method mild", "Did you mean"),
        ("--method milds --param c=1", "Did you mean 'C'"),
        ("--method milds --grid C=1,-2", "above 0"),
        ("--method milds --grid C=1,2 --param C=1", "both"),
        ("--method mi-kernel --task instances", "cannot find key instances"),
        ("--method milds --out train.csv --force", "data itself"),
        ("--method milds --out test.csv", "--force"),
        ("--method milds --out test.csv/model", "not a folder"),
        ("--method milds --out .", "is a folder"),
    ],
)
def test_mistakes_are_refused_before_training(flags, message):
    (line,) = milrun(f"fit train.csv {flags}", 2).stderr.splitlines()
    assert message in line


def test_too_little_data_names_the_way_out():
    table = toy_table(0)
    table[table.bag >= "008"].to_csv("few.csv", index=False)
    assert "--no-tune" in milrun("fit few.csv --method milds", 2).stderr
    assert "label" in milrun(f"fit new.csv {QUICK}", 2).stderr


def test_predictions_never_replace_a_users_file(tmp_path):
    milrun(f"fit train.csv {QUICK}")
    (tmp_path / "bags.csv").write_text("mine")
    assert "--force" in milrun("predict model.milrun new.csv --out .", 2).stderr
    assert (tmp_path / "bags.csv").read_text() == "mine"
    assert "not a milrun model" in milrun("predict new.csv model.milrun", 2).stderr


def test_info_warns_of_a_copy_of_the_label():
    table = toy_table(0)
    table.assign(tell=(table.label == "musk").astype(int)).to_csv("leaky.csv", index=False)
    assert "left out column 'tell'" in milrun("datasets info leaky.csv").stderr


def test_features_left_out_by_number_never_shift_the_others():
    rows = enumerate(toy_table(0).itertuples())
    lines = [f"{n}:{row.bag}:{row.label} 1:{n % 3 + 1} 2:{row.width} 3:{row.height}" for n, row in rows]
    Path("sparse.txt").write_text("\n".join(lines))
    milrun(f"fit train.csv {QUICK} --param scaling=none")
    milrun("predict model.milrun train.csv --out dense")
    milrun(f"fit sparse.txt {QUICK} --param scaling=none --ignore-columns 1 --force")
    assert "trained with --ignore-columns 1" in milrun("predict model.milrun sparse.txt", 2).stderr
    milrun("predict model.milrun sparse.txt --ignore-columns 1")
    np.testing.assert_allclose(written("bags").score, written("bags", "dense").score, atol=1e-2)


def test_the_file_of_one_bag_can_be_predicted():
    milrun(f"fit train.csv {QUICK}")
    milrun("predict model.milrun new.csv --out all")
    bag = load_dataset("gaussians", seed=1).bags[0]
    np.savez("slide.1.npz", features=bag, coords=np.full((len(bag), 2), 256))
    assert "--feature-columns 1-2" in milrun("predict model.milrun slide.1.npz", 2).stderr
    milrun("predict model.milrun slide.1.npz --feature-columns 1-2")
    (row,) = written("bags").itertuples()
    assert (row.bag_id, row.top_instance) == ("slide.1", "256_256")
    assert row.score == pytest.approx(written("bags", "all").score[0])


def test_the_positive_class_is_remembered():
    table = toy_table(0).drop(columns="label")
    table.assign(instance_label=np.where(table.instance_label, "a", "b")).to_csv("marks.csv", index=False)
    milrun(f"fit marks.csv {QUICK} --positive a")
    milrun("predict model.milrun marks.csv")
    assert written("instances").true_is_key.tolist() == table.instance_label.tolist()


def test_another_bag_column_is_not_taken_in_silence():
    toy_table(0).rename(columns={"bag": "tube"}).to_csv("tubes.csv", index=False)
    milrun(f"fit tubes.csv {QUICK} --bag-column tube")
    toy_table(1).rename(columns={"bag": "sample"}).to_csv("samples.csv", index=False)
    assert "--bag-column sample" in milrun("predict model.milrun samples.csv", 2).stderr
    milrun("predict model.milrun new.csv")  # a column called bag leaves no doubt


def test_a_fixed_pos_label_names_the_positive_class_of_the_data():
    table = toy_table(0).drop(columns="instance_label")
    table.replace({"musk": "bad", "non-musk": "good"}).to_csv("train.csv", index=False)
    assert "the names do not tell" in milrun(f"fit train.csv {QUICK}").stdout
    result = milrun(f"fit train.csv {QUICK} --param pos_label=bad")
    assert "bad (positive), good" in result.stdout
    assert "names" not in result.stdout
    assert "not a bag label" in milrun(f"fit train.csv {QUICK} --param pos_label=bat", 2).stderr
