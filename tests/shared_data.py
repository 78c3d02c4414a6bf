"""Real cohorts and files, which are not part of the project."""

import os
from pathlib import Path

import pytest


def shared(relative):
    """A path under $PYCLASSIFIABILITY_DATA; skips the test where that is unset."""
    root = os.environ.get("PYCLASSIFIABILITY_DATA")
    if not root:
        pytest.skip("PYCLASSIFIABILITY_DATA does not name a folder of real cohorts")
    return Path(root) / relative
