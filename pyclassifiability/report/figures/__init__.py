"""One function for each figure. Importing them loads no matplotlib; drawing does."""
