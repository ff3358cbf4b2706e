"""What a model relies on, and what its key instances have in common."""
