"""What the package raises and warns with."""

import re

# Messages name an option by its flag. Quoted text is the user's own, and is passed over.
_FLAG = re.compile(
    r"""(?<!\w)'[^'\n]*'|(?<![\w-])--(?P<name>[a-z][a-z0-9]*(?:-[a-z0-9]+)*)"""
    r"(?: (?P<word>log|linear|counts|point|comma|columns|rows|half|dmy|mdy|ymd)\b)?"
)


def _as_argument(found: re.Match[str]) -> str:
    if found["name"] is None:
        return found[0]
    value = f"={found['word']!r}" if found["word"] else ""
    return f"`{found['name'].replace('-', '_')}{value}`"


class _NamesOptions(BaseException):
    """A message that names an option as ``--poor-before``, and in Python as ``poor_before``."""

    @property
    def with_flags(self) -> str:
        """The message for the command line."""
        return super().__str__()

    def __str__(self) -> str:
        return _FLAG.sub(_as_argument, self.with_flags)


class ClassifiabilityError(_NamesOptions, Exception):
    """The root of this package's exceptions.

    Examples
    --------
    >>> issubclass(pc.InputError, pc.ClassifiabilityError)
    True
    """


class InputError(ClassifiabilityError, ValueError):
    """The data or the options cannot be used. The message names the cause and the remedy.

    Examples
    --------
    >>> try:
    ...     pc.simulate(seed=-1)
    ... except pc.InputError as error:
    ...     print(error)
    `seed` must be a whole number from 0 to 4,294,967,295; not -1.
    """


class WorkerError(ClassifiabilityError):
    """A worker process died."""


class DataWarning(_NamesOptions, UserWarning):
    """The analysis can go on, but something in the data deserves a look.

    Examples
    --------
    To stop a script at any such warning:

    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=pc.DataWarning):
    ...     cohort = pc.simulate(genes=60)
    """
