"""What the package raises and warns with."""


class ClassifiabilityError(Exception):
    """The root of this package's exceptions."""


class InputError(ClassifiabilityError, ValueError):
    """The data or the options cannot be used. The message names the cause and the remedy."""


class WorkerError(ClassifiabilityError):
    """A worker process died."""


class DataWarning(UserWarning):
    """The analysis can go on, but something in the data deserves a look."""
