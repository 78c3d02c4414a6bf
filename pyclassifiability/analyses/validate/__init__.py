"""A saved model in cohorts that it was not fitted to."""
