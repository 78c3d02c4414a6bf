"""Models of absolute risk: logistic, Cox and Fine-Gray."""
