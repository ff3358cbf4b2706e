"""`milrun review`: the page of `milrun view`, served on this computer, which learns from answers."""
