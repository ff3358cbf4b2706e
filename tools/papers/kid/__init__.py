"""KID: its figures, and the study of how often scene images recur."""
