"""Words and dates as features: what becomes of each column, in training and afterwards."""

import numpy as np
import pandas as pd
import pytest

import milrun
from milrun import MilrunError, read_bags
from milrun.data.source import DataSource
from milrun.data.writing import write_bags

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")
SMALL = """bag,label,amount,kind,when
a,1,5,Cash,2020-01-03
b,0,7,card,2031-06-01
a,1,6,,2020-01-01
a,1,8,cash ,2020-01-10
b,0,9,cash,2031-06-02
"""
SMALL_NAMES = ["amount", "kind=(missing)", "kind=card", "kind=Cash"]
SMALL_NAMES += ["when: days before the last", "when: days since the one before"]
SMALL_BAGS = [
    [[5, 0, 0, 1, 7, 2], [6, 1, 0, 0, 9, 0], [8, 0, 0, 1, 0, 7]],
    [[7, 0, 1, 0, 1, 0], [9, 0, 0, 1, 0, 1]],
]
QUICK = {"method": "instance-trees", "no_tune": True, "params": {"n_trees": 20}}


def purchases(seed=0, n_bags=30):
    """A bad customer pays much at a casino. Others go there too."""
    rng, n = np.random.default_rng(seed), n_bags * 8
    frame = pd.DataFrame(
        {
            "bag": np.repeat([f"{seed}x{number}" for number in range(n_bags)], 8),
            "label": np.repeat(np.arange(n_bags) % 2, 8),
            "amount": rng.normal(size=n).round(2),
            "shop": rng.choice(["food", "fuel", "casino", None], n),
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(10**7, size=n), "s"),
            "mcc": rng.choice([5411, 5541, 7995], n),
        }
    )
    is_key = (frame.label == 1) & (frame.index % 8 == 0)
    frame.loc[is_key, ["amount", "shop"]] = 6.0, "casino"
    return frame


@pytest.fixture(scope="module")
def model():
    return milrun.fit(purchases(), categorical_columns=["mcc"], **QUICK)


def scores(model, source, **options):
    return milrun.predict(model, source, **options).instances.score.tolist()


def test_features_worked_by_hand(read, values):
    data = read(SMALL)
    assert [name.lower() for name in data.feature_names] == [name.lower() for name in SMALL_NAMES]
    assert values(data) == SMALL_BAGS
    assert data.details["Numbers"] == "amount"
    assert data.details["Categories"].startswith("kind (") and data.details["Dates"].startswith("when")


@pytest.mark.parametrize(
    ("spelling", "options"),
    [
        *((each, {}) for each in ("%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", '"%B %d, %Y"', "%Y%m%d", "%y%m%d")),
        ("%Y-%m-%dT00:00:00Z", {}),
        ("%d/%m/%Y", {"date_order": "dmy"}),
        ("%m/%d/%y", {"date_order": "mdy"}),
    ],
)
def test_spellings_of_dates(read, values, spelling, options):
    header, *rows = SMALL.replace("when", "date").splitlines()
    rows = [row[:-10] + pd.Timestamp(row[-10:]).strftime(spelling) for row in rows]
    assert values(read("\n".join([header, *rows]), **options)) == SMALL_BAGS


def test_dates_in_doubt_or_flawed_are_refused(refusal):
    assert "--date-order" in refusal("bag,label,u,d\na,1,1,01/02/2020\na,1,2,03/04/2020\nb,0,1,01/01/2020\n")
    assert "line 4, column 'when': '2020-02-30' is not a date" in refusal(SMALL.replace("01-01", "02-30"))


@pytest.mark.parametrize(
    ("cells", "names", "first"),
    [
        (["0", "3+", "2", "1"], ["c"], [[0], [3]]),
        (["0", "1-2", ">2", "0"], ["c=0", "c=1-2", "c=>2"], [[1, 0, 0], [0, 1, 0]]),
        (["33", "A1", "B2", "A1"], ["c=33", "c=A1", "c=B2"], [[1, 0, 0], [0, 1, 0]]),
    ],
)
def test_columns_between_numbers_and_words(read, values, cells, names, first):
    rows = [f"{bag},{bag % 2},{cell}" for bag in range(4) for cell in cells[bag // 2 * 2 :][:2]]
    data = read("\n".join(["bag,label,c", *rows]))
    assert (data.feature_names, values(data)[0]) == (names, first)


def test_a_slip_among_numbers_is_no_category(refusal):
    message = refusal("bag,label,c\na,1,1\na,1,2\nb,0,l\nb,0,3\n")
    assert "line 4" in message and "--categorical-columns c" in message


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("ref", lambda f: [f"T{n:x}z" for n in f.index], "ids"),
        ("spot", lambda f: [f"spot_{n % 8}" for n in f.index], "ids"),
        ("account", lambda f: 70000 + f.index % 50, "ids"),
        ("about", lambda f: [f"paid for item {n} today" for n in f.index], "free text"),
        ("cell_type", lambda f: ["T", "B"] * (len(f) // 2), "annotations"),
        ("town", lambda f: np.repeat(["Rome", "Oslo", "Bern"], len(f) // 3), "--covariates"),
    ],
)
def test_what_is_no_feature_is_left_out_and_kept_to_explain_by(name, cells, reason):
    frame = purchases()[["bag", "label", "amount"]].assign(**{name: cells}).sample(frac=1, random_state=0)
    data = read_bags(frame)
    assert data.feature_names == ["amount"] and reason in data.details["Left out"]
    in_order = pd.concat([rows for _, rows in frame.groupby("bag", sort=False)])
    assert data.annotations[name].tolist() == in_order[name].tolist()


def test_an_annotation_under_any_name_is_asked_about():
    frame = purchases().assign(seen=lambda f: np.where(f.amount == 6, "odd", "plain"))
    with pytest.raises(MilrunError, match=r"--ignore-columns seen .* --categorical-columns seen"):
        read_bags(frame)
    assert "seen=odd" in read_bags(frame, categorical_columns=["seen"]).feature_names


def test_a_category_that_varies_is_not_the_label():
    frame = purchases().rename(columns={"shop": "category"})
    data = read_bags(frame.drop(columns="label"), np.arange(30) % 2)
    assert "category=casino" in data.feature_names and data.instance_labels is None


def test_a_fold_learns_its_words_from_its_training_bags():
    frame = purchases()
    frame.loc[0, "shop"] = "zoo"
    data = read_bags(frame)
    training, test = data.split(np.arange(1, 30), np.array([0]))
    assert "shop=zoo" in data.feature_names and "shop=zoo" not in training.feature_names
    is_shop = np.char.startswith(test.feature_names, "shop=")
    assert test.bags[0][:, is_shop].sum(axis=1).tolist() == [0, *[1] * 7]


def test_a_stored_model_copes_with_new_data(model, tmp_path):
    new = purchases(1).drop(columns="label")
    expected = scores(model, new)
    assert np.reshape(expected, (15, 16)).mean(axis=0).argmax() == 8
    milrun.save_model(model, path := tmp_path / "model")
    later = new.assign(when=new.when + pd.Timedelta(days=3653), shop=new.shop.str.upper(), more="x")
    later.iloc[:, ::-1].to_csv(tmp_path / "later.csv", index=False)
    assert scores(path, tmp_path / "later.csv") == expected
    new.loc[:7, ["shop", "when", "mcc"]] = "zoo", pd.NaT, 1
    assert np.isfinite(changed := scores(path, new)).all() and changed[8:] == expected[8:]
    with pytest.raises(MilrunError, match="needs the feature column 'shop'"):
        scores(path, new.drop(columns="shop"))


def test_bags_that_were_read_apart_are_matched_by_name(model):
    new = purchases(1).query("shop != 'fuel'")
    apart = read_bags(new.iloc[:, ::-1], categorical_columns=["mcc"])
    assert scores(model, apart) == scores(model, new)
    with pytest.raises(MilrunError, match="lack the columns mcc"):
        scores(model, read_bags(new))


def test_a_model_without_words_takes_the_columns_that_it_took():
    model, new = milrun.fit(purchases(), feature_columns=["amount", "mcc"], **QUICK), purchases(1)
    assert scores(model, new) == scores(model, new[["bag", "amount", "mcc"]])


def test_the_order_of_day_and_month_is_remembered():
    frame, new = (
        purchases(),
        purchases(1).assign(when=lambda f: f.when.map(lambda t: t.replace(day=t.day % 12 + 1))),
    )
    model = milrun.fit(frame.assign(when=frame.when.dt.strftime("%d/%m/%Y %H:%M:%S")), **QUICK)
    assert scores(model, new.assign(when=new.when.dt.strftime("%d/%m/%Y %H:%M:%S"))) == scores(model, new)


def test_the_commands_give_what_python_gives(model, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    purchases().assign(row_id=range(240)).to_csv("train.csv", index=False)
    purchases(1).to_csv("new.csv", index=False)
    flags = "--categorical-columns mcc --method instance-trees --no-tune --param n_trees=20"
    said = run("fit", "train.csv", *flags.split()).stdout
    assert all(part in said for part in ("Numbers:    amount", "mcc (5411, 5541, 7995)", "when", "row_id"))
    run("predict", "model.milrun", "new.csv")
    tables = milrun.predict(model, purchases(1))
    for name in ("bags", "instances"):
        pd.testing.assert_frame_equal(
            pd.read_csv(f"predictions/{name}.csv"), getattr(tables, name), check_dtype=False
        )


def test_the_digest_covers_words_and_dates():
    frame = purchases()
    changed = [frame.assign(**{name: frame[name].shift(-1).ffill()}) for name in ("shop", "when")]
    digests = [read_bags(each).digest() for each in (frame, *changed)]
    assert len({*digests, read_bags(frame, categorical_columns=["mcc"]).digest()}) == 4


@pytest.mark.parametrize("suffix", ["npz", "csv", "parquet"])
@pytest.mark.parametrize("ignored", [["cell_type"], ["cell_type", "amount"]])
def test_written_bags_read_back_the_same(model, tmp_path, suffix, ignored):
    frame = purchases().assign(site=np.repeat([11, 12, 13], 80), cell_type=["T", None] * 120)
    frame.loc[3, "when"] = pd.NaT
    data = read_bags(frame, categorical_columns=["mcc", "site"], covariates=["site"], ignore_columns=ignored)
    write_bags(data, path := tmp_path / f"bags.{suffix}")
    again = read_bags(path)
    assert (again.digest(), again.feature_names) == (data.digest(), data.feature_names)
    assert again.covariates.site.tolist() == ["11"] * 10 + ["12"] * 10 + ["13"] * 10
    if suffix == "npz":
        assert again.annotations.cell_type.isna().tolist() == [False, True] * 120
    if "amount" not in ignored:
        assert scores(model, path) == scores(model, frame)


def test_a_test_file_gets_the_training_files_words(tmp_path):
    purchases().to_csv(tmp_path / "train.csv", index=False)
    purchases(1).replace("fuel", "zoo").iloc[:, ::-1].to_csv(tmp_path / "test.csv", index=False)
    data = DataSource(str(tmp_path / "train.csv"), test_path=str(tmp_path / "test.csv")).load()
    training, test = data.split(np.arange(30), np.arange(30, 60))
    assert test.feature_names == training.feature_names == read_bags(purchases()).feature_names
    assert test.annotations.shop.tolist().count("zoo") == (purchases(1).shop == "fuel").sum()


def test_several_classes_can_be_the_positive_one():
    frame = purchases().assign(label=np.repeat(list("ABCD" * 8)[:30], 8))
    model = milrun.fit(frame, positive=["B", "D"], **QUICK)
    assert (model.pos_label_, sorted(model.classes_)) == ("B or D", ["B or D", "other"])
    assert milrun.predict(model, frame[:24]).bags.true_label.tolist() == ["other", "B or D", "other"]
    with pytest.raises(MilrunError, match="no bag has the class 'E'"):
        read_bags(frame, positive="B,E")


def test_the_loans_from_their_two_files(mirror):
    folder = mirror / "real" / "loans"
    options = {"bag_column": "account_id", "label_column": "status", "positive": "B,D"}
    data = read_bags(folder / "trans_test.csv.gz", labels_file=folder / "loan.asc", **options)
    by_hand = pd.read_csv(folder / "trans_test.csv.gz", sep=";")
    assert (len(data), (data.y == data.positive_label).sum()) == (354, 30)
    columns = {name.partition("=")[0].partition(":")[0] for name in data.feature_names}
    assert columns == set(by_hand) - {"trans_id", "account_id", "account"}
    totals = dict(zip(data.feature_names, np.concatenate(data.bags).sum(axis=0), strict=True))
    assert all(totals[f"type={word}"] == count for word, count in by_hand.type.value_counts().items())
