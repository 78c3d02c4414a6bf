"""The analyses as users call them: with results that can be saved and drawn."""

from pyclassifiability.analyses.added_value.analysis import added_value
from pyclassifiability.analyses.compare.analysis import compare
from pyclassifiability.analyses.saved.validate import validate

__all__ = ["added_value", "compare", "validate"]
