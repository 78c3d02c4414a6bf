"""Gene classifiers: whom they serve, and what they add."""

__version__ = "0.1.0"
