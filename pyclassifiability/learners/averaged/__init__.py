"""The package's own model: a Bayesian average of shrunken regressions, for every outcome."""
