"""Folds, and running work over them."""
