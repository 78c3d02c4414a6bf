"""Files in, one checked Cohort out."""
