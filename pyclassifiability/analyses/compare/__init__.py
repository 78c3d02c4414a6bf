"""The comparison of the two-class models by cross-validation."""
