"""The package's own model: an average over no split and every candidate split."""
