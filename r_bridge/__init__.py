"""A thin bridge to R: numbers in, numbers out.

Importing it starts nothing. R starts at the first call, or is shared if it is already running.
"""


class RError(RuntimeError):
    """R could not give an answer."""


class RStoppedError(RError):
    """A function in R stopped with an error."""


class RUnavailableError(RError):
    """R, or an R package, is missing. The message gives the command that mends it."""
