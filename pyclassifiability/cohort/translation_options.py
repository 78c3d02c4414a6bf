"""The options that put another cohort in a saved model's terms. Declaring them loads no NumPy."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import msgspec

from pyclassifiability.options import about, checked, declared

GROUP = "from another cohort's terms to the model's"


class Translation(msgspec.Struct, frozen=True, omit_defaults=True):
    """How to read new tables. Columns are renamed first, and other options use the new names."""

    rename: Annotated[
        tuple[str, ...], about("columns' names, e.g. AgeAtDx=age", "THEIRS=MODEL", GROUP)
    ] = ()
    recode: Annotated[
        tuple[str, ...],
        about("a column's codes, e.g. er:pos=1,er:neg=0", "COLUMN:THEIRS=MODEL", GROUP),
    ] = ()
    multiply: Annotated[
        tuple[str, ...], about("units, e.g. size=10 from cm to mm", "COLUMN=FACTOR", GROUP)
    ] = ()
    gene_map: Annotated[
        str | None,
        about("two columns of ids, theirs and the model's, or GEO's annotation", "FILE", GROUP),
    ] = None
    other_platform: Annotated[
        bool,
        about("standardise genes within these patients, and do without absent ones", None, GROUP),
    ] = False

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Take its own from among these options. A dictionary will do for a list of pairs."""
        own = {name: value for name, value in options.items() if name in declared(cls)}
        return checked(cls, {name: _spelt(value) for name, value in own.items()})

    def given(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    def notes(self) -> tuple[str, ...]:
        done = {"Renamed": self.rename, "Recoded": self.recode, "Multiplied": self.multiply}
        return tuple(f"{verb} {', '.join(x)}." for verb, x in done.items() if x)


def _spelt(value: Any) -> Any:
    """A dictionary as the command line spells it."""
    if not isinstance(value, Mapping):
        return value
    from pyclassifiability.cohort.cells import as_text

    pairs = []
    for key, each in value.items():
        if isinstance(each, Mapping):
            pairs += [f"{key}:{pair}" for pair in _spelt(each)]
        else:
            pairs.append(f"{as_text(key)}={as_text(each)}")
    return pairs
