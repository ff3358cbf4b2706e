import pandas as pd
import pytest


@pytest.fixture
def write_predictions(tmp_path):
    """Write the folder that `milrun predict` would, from instance columns. Scores above 0.5 are key."""

    def write(bag_columns=None, **columns):
        rows = pd.DataFrame(columns)
        by_bag = rows.groupby("bag_id", sort=False).score
        first = {
            "bag_id": rows.bag_id,
            "instance_id": by_bag.cumcount() + 1,
            "score": rows.score,
            "label": (rows.score > 0.5).map({True: "yes", False: "no"}),
            "rank": by_bag.rank(method="first", ascending=False).astype(int),
        }
        is_key = {} if bag_columns else {"is_key": (rows.score > 0.5).astype(int)}
        pd.DataFrame(first | is_key | columns).to_csv(tmp_path / "instances.csv", index=False)
        bags = {
            "score": by_bag.max() - 0.5,
            "label": (by_bag.max() > 0.5).map({True: "yes", False: "no"}),
            "n_instances": by_bag.size(),
            "top_instance": 1,
        }
        pd.DataFrame(bags | (bag_columns or {})).to_csv(tmp_path / "bags.csv")
        return tmp_path

    return write
