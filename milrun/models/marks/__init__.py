"""A person's answers about single instances: their file, and the layer that learns from them."""
