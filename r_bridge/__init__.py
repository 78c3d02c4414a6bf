"""A thin bridge to R: numbers in, numbers out.

Importing it starts nothing. R starts at the first call, or is shared if it is already running.
"""

from r_bridge.errors import RError, RUnavailableError

__all__ = ["RError", "RUnavailableError"]
