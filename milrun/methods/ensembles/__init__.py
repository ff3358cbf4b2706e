"""Forests and boosting."""

METHODS = {
    "instance-trees": "instance_trees.InstanceTrees",
    "miforest": "miforest.MIForest",
    "milboost": "milboost.MILBoost",
    "pooled-trees": "pooled_trees.PooledTrees",
}
