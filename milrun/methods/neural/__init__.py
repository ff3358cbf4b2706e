"""Neural networks on bags. Fitting them needs the `torch` extra.

Only `segments`, `layers` and `training` import torch, and they are imported when a network is first run.
"""

METHODS = {
    "abmil": "abmil.ABMIL",
    "clam": "clam.CLAM",
    "dsmil": "dsmil.DSMIL",
    "minet-bag": "minet_bag.BagMINet",
    "minet-instance": "minet_instance.InstanceMINet",
}
HEADS = {"number": {"abmil": "abmil.ABMILRegressor"}, "survival": {"abmil": "abmil.ABMILSurvival"}}
