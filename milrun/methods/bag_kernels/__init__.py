"""Models of whole bags, through a kernel between bags or one vector per bag."""

METHODS = {
    "mi-kernel": "mi_kernel.MIKernel",
    "mifv": "mifv.MIFV",
    "migraph": "migraph.MIGraph",
    "mind": "mind.MInD",
    "mivlad": "mivlad.MIVLAD",
    "simple-mi": "simple_mi.SimpleMI",
}
HEADS = {
    "number": {
        "mi-kernel": "mi_kernel.MIKernelRegressor",
        "mifv": "mifv.MIFVRegressor",
        "mivlad": "mivlad.MIVLADRegressor",
        "simple-mi": "simple_mi.SimpleMIRegressor",
    },
    "survival": {
        "mi-kernel": "mi_kernel.MIKernelSurvival",
        "mifv": "mifv.MIFVSurvival",
        "mivlad": "mivlad.MIVLADSurvival",
        "simple-mi": "simple_mi.SimpleMISurvival",
    },
}
