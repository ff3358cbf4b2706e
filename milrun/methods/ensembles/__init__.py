"""Forests and boosting."""

METHODS = {
    "instance-trees": "instance_trees.InstanceTrees",
    "miforest": "miforest.MIForest",
    "milboost": "milboost.MILBoost",
    "pooled-trees": "pooled_trees.PooledTrees",
}
HEADS = {
    "number": {
        "instance-trees": "tree_regressors.InstanceTreesRegressor",
        "pooled-trees": "tree_regressors.PooledTreesRegressor",
    },
}
