"""Regressors in which one hidden instance of each bag explains its value."""

HEADS = {
    "number": {
        "mixture-mir": "mixture_mir.MixtureMIR",
        "primary-instance": "primary_instance.PrimaryInstance",
    },
}
