"""What the bridge raises."""


class RError(RuntimeError):
    """R stopped with an error."""


class RUnavailableError(RError):
    """R, or an R package, is missing. The message gives the command that mends it."""
