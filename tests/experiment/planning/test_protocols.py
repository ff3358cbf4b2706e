import numpy as np
import pytest
from sklearn.metrics import average_precision_score, precision_score

from milrun.errors import MilrunError, MilrunWarning
from milrun.experiment.results.folder import read_results


def test_repeats_are_stratified_partitions_that_differ(study):
    study.run([study.spy()], protocol={"folds": 4, "repeats": 2})
    tests = [call["test"] for call in study.calls()]
    assert all(sum(n % 2 for n in test) == 3 and len(test) == 6 for test in tests)
    assert sorted(np.ravel(tests[:4])) == sorted(np.ravel(tests[4:])) == list(range(24))
    assert sorted(tests[:4]) != sorted(tests[4:])


@pytest.mark.parametrize(("protocol", "folds"), [({"folds": 4}, 4), ({"kind": "leave-one-out"}, 8)])
def test_no_group_straddles_an_outer_or_inner_split(study, protocol, folds):
    study.save(study.table.assign(patient=study.number // 3))
    assert len(study.run([study.spy(grid={"shift": [0, 1]})], protocol=protocol)) == folds
    calls = study.calls()
    assert len(calls) == 7 * folds
    assert not any({n // 3 for n in call["train"]} & {n // 3 for n in call["test"]} for call in calls)


def test_given_folds_are_used_unless_a_number_is_asked_for(study):
    study.save(study.table.assign(fold=study.number // 2 + 1))
    study.run([study.spy()], protocol={})
    assert [call["test"] for call in study.calls()] == [[n, n + 1] for n in range(0, 24, 2)]
    with pytest.warns(MilrunWarning, match="asks for new ones"):
        assert len(study.run([study.spy()])) == 4


def test_a_split_column_and_a_second_file_give_the_same_split(study):
    study.save(study.table.assign(split=np.where(study.number < 16, "train", "test")))
    study.run([study.spy()], protocol={})
    by_column = study.calls()
    study.save(study.table[study.number < 16])
    study.save(study.table[study.number >= 16].iloc[:, ::-1], "test.csv")
    study.run([study.spy()], {"force": True}, datasets=[{"path": "bags.csv", "test_path": "test.csv"}])
    assert study.calls() == by_column
    assert [call["test"] for call in by_column] == [list(range(16, 24))]


def test_leave_one_out_pools_what_one_bag_cannot_show(study):
    folds = study.run(["probes.Scoring"], protocol={"kind": "leave-one-out"})
    assert len(folds) == 24
    assert folds.bag_precision.isna().all()
    assert folds.recall.isna().tolist() == [True, False] * 12
    predicted = np.concatenate([record.instance_predictions for record in read_results(study.out).records()])
    summary = study.summary().iloc[0]
    assert summary.precision_mean == pytest.approx(
        precision_score(study.table.instance_label, predicted), abs=1e-5
    )
    assert summary.auc_pr_mean == pytest.approx(
        average_precision_score(study.table.instance_label, study.table.x), abs=1e-5
    )


@pytest.mark.parametrize(
    ("columns", "protocol", "message"),
    [
        ({}, {"folds": 13}, "only 12 bag.*13 folds"),
        ({}, {"kind": "given-folds"}, "fold_column"),
        ({}, {"kind": "train-test"}, "test_path"),
        ({}, {"groups": True}, "no groups"),
        ({"patient": lambda n: n // 8}, {"folds": 4}, "only 3 group"),
        ({"fold": lambda n: n % 2}, {}, "no training bag of class"),
        ({"fold": lambda n: n // 6, "patient": lambda n: n % 5}, {}, "in both the training and the test"),
        ({"split": lambda n: np.where(n < 3, "train", "test")}, {}, "cannot be tuned"),
    ],
)
def test_impossible_splits_are_refused_before_any_work(study, columns, protocol, message):
    study.save(study.table.assign(**{name: values(study.number) for name, values in columns.items()}))
    with pytest.raises(MilrunError, match=message):
        study.run([study.spy(grid={"shift": [0, 1]})], protocol=protocol)
    assert not study.calls()


def test_a_validation_part_joins_the_training_bags(study):
    part = study.number // 8
    study.save(study.table.assign(split=np.array(["train", "Val", "test"])[part]))
    with pytest.warns(MilrunWarning, match="marked Val join the training bags"):
        study.run([study.spy()], protocol={})
    assert [(call["train"], call["test"]) for call in study.calls()] == [([*range(16)], [*range(16, 24)])]
    study.save(study.table.assign(split=np.array(["train", "train", "val"])[part]))
    study.run([study.spy()], protocol={})
    assert [call["test"] for call in study.calls()] == [[*range(16, 24)]]
    study.save(study.table.assign(split=np.array(["train", "excluded", "test"])[part]))
    with pytest.raises(MilrunError, match="marked train, excluded, test"):
        study.run([study.spy()], protocol={})


def test_a_test_file_shares_the_positive_class_and_should_share_no_bag(study):
    table = study.table.drop(columns="label")
    table["instance_label"] = np.where(table.instance_label, "a", "b")
    study.save(table[study.number < 16])
    study.save(table[study.number >= 14], "test.csv")
    with pytest.warns(MilrunWarning, match=r"2 test bag.* are not scored: b14, b15"):
        study.run([study.spy()], datasets=[{"path": "bags.csv", "test_path": "test.csv", "positive": "a"}])
    (described,) = study.run_json()["datasets"]
    assert (described["positive_label"], described["test_path"]) == ("a", "../test.csv")
    assert described["test_to_train"] == 8 / 16
