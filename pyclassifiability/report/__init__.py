"""Results in; files, figures and HTML out."""
