"""milrun's default method."""

METHODS = {
    "auto": "auto.Auto",
}
HEADS = {
    "number": {"auto": "valued.AutoRegressor"},
    "survival": {"auto": "valued.AutoSurvival"},
}
