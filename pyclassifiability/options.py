"""Declaring an option once, with its bounds and its help, and checking what users give for it.

Options are the fields of a struct, annotated with `about`. The command line is made from them.
"""

import difflib
import os
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import inspect as types

from pyclassifiability.errors import InputError

Struct = TypeVar("Struct", bound=msgspec.Struct)

Probability = Annotated[float, msgspec.Meta(gt=0, lt=1)]
Time = Annotated[float, msgspec.Meta(gt=0, lt=1e15)]
Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
Seed = Annotated[int, msgspec.Meta(ge=0, le=2**32 - 1)]


def about(text: str, metavar: str | None = None, group: str | None = None) -> msgspec.Meta:
    """Return an option's help, the word that stands for its value, and its heading in --help."""
    return msgspec.Meta(description=text, extra={"metavar": metavar, "group": group})


class Option(msgspec.Struct, frozen=True):
    """One declared option. ``kind`` is msgspec's account of its type, leaving None aside."""

    name: str
    annotation: Any
    kind: types.Type
    default: Any
    help: str | None
    metavar: str | None
    group: str | None

    def checked(self, value: Any) -> Any:
        """Return the value as the declared type, or refuse it by the option's name."""
        try:
            return msgspec.convert(_as_builtin(value, self.kind), self.annotation)
        except msgspec.ValidationError:
            raise InputError(
                f"{flag(self.name)} must be {_requirement(self.kind)}; not {value!r}."
            ) from None


@cache
def declared(struct: type[msgspec.Struct]) -> dict[str, Option]:
    """Return a struct's options by name."""
    options = {}
    for field in msgspec.structs.fields(struct):
        kind, text, extra = types.type_info(field.type), None, dict[str, Any]()
        if isinstance(kind, types.Metadata):
            text, extra = (kind.extra_json_schema or {}).get("description"), kind.extra or {}
            kind = kind.type
        if isinstance(kind, types.UnionType):
            kind = kind.types[0]
        shown = text, extra.get("metavar"), extra.get("group")
        options[field.name] = Option(field.name, field.type, kind, field.default, *shown)
    return options


def checked(struct: type[Struct], given: Mapping[str, Any]) -> Struct:
    """Make the struct from options as people give them, where None stands for the default."""
    options = declared(struct)
    refuse_unknown(given, options)
    values = {name: options[name].checked(x) for name, x in given.items() if x is not None}
    return struct(**values)


def refuse_unknown(given: Iterable[str], known: Iterable[str]) -> None:
    """Refuse an option that does not exist, and suggest the nearest that does."""
    known = list(known)
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f" Did you mean {flag(close[0])}?" if close else ""
            raise InputError(f"There is no option {flag(name)} here.{hint}")


def flag(name: str) -> str:
    """Return an option's name as messages write it; see `pyclassifiability.errors`."""
    return "--" + name.replace("_", "-")


def _as_builtin(value: Any, kind: types.Type) -> Any:
    """NumPy's numbers and arrays, paths, and one value in place of a list."""
    if isinstance(kind, types.AnyType):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(kind, types.VarTupleType):
        several = isinstance(value, Iterable) and not isinstance(value, str)
        return [_as_builtin(item, kind.item_type) for item in (value if several else [value])]
    if isinstance(kind, types.StrType) and isinstance(value, int | float):
        return f"{value:.15g}" if isinstance(value, float) else str(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _requirement(kind: types.Type) -> str:
    match kind:
        case types.LiteralType(values=choices):
            return f"one of {', '.join(map(str, choices))}"
        case types.VarTupleType(item_type=item):
            return f"a list in which each is {_requirement(item)}"
        case types.IntType(ge=int(least), le=int(most)):
            return f"a whole number from {least} to {most:,}"
        case types.FloatType(gt=low, lt=high) if low is not None and high is not None:
            return f"a number above {low:g}" + (f" and below {high:g}" if high < 1e9 else "")
        case types.IntType() | types.FloatType():
            return "a number"
        case types.BoolType():
            return "True or False"
    return "text"
