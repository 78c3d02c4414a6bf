"""Pure functions of predictions and outcomes."""
