"""milrun's default method."""

METHODS = {
    "auto": "auto.Auto",
}
