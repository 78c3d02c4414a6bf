"""Applying a frozen model to new patients' tables."""

import warnings
from collections.abc import Mapping

import msgspec
import numpy as np
import pandas as pd

from pyclassifiability.analyses.saved.panel import Panel
from pyclassifiability.analyses.saved.parts import FittedModel, variables_used
from pyclassifiability.analyses.saved.units import Range
from pyclassifiability.arrays import Bools, Floats
from pyclassifiability.cohort.assays import Assays
from pyclassifiability.cohort.encoding import encode_with_gaps, refuse_gaps
from pyclassifiability.cohort.matching import join
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.read import Data, read_inputs
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.variables import Variable
from pyclassifiability.cohort.where import select
from pyclassifiability.errors import DataWarning, InputError
from pyclassifiability.models.combined import MultiStep
from pyclassifiability.models.patients import Patients
from pyclassifiability.models.risk.model import RiskModel

UNSEEN_LEVEL = (
    "Some patients have a level that no training patient on their route had. "
    "It was read as the most frequent level there."
)
_CLASS_COLUMNS = (
    "sample",
    "prediction",
    "probability",
    "route",
    "needs_expression",
    "outside_training",
)
_RISK_COLUMNS = ("sample", "risk", "horizon", "needs_expression", "outside_training")


class Frozen(msgspec.Struct, frozen=True, eq=False):
    """A fitted model, with the names of its variables and genes."""

    name: str
    variables: tuple[Variable, ...]
    model: FittedModel
    panel: Panel | None

    @property
    def genes(self) -> tuple[str, ...]:
        return () if self.panel is None else self.panel.genes

    @property
    def variables_used(self) -> list[Variable]:
        return [self.variables[j] for j in variables_used(self.model, len(self.variables))]

    @property
    def identifying(self) -> list[int]:
        """The variables that tell numbered patients apart: all of them, unless genes do too."""
        count = len(self.variables)
        return list(range(count)) if self.panel is None else variables_used(self.model, count)

    def encode(self, table: Table, variables: list[Variable]) -> Floats:
        """Codes for all the model's variables, of which only these are read; the rest are NaN."""
        codes = np.full((len(table), len(self.variables)), np.nan)
        codes[:, [self.variables.index(v) for v in variables]] = encode_with_gaps(table, variables)
        return codes

    def needs_genes(self, codes: Floats) -> Bools:
        if isinstance(self.model, MultiStep):
            return ~self.model.router.hard(codes)
        return np.full(len(codes), self.panel is not None)

    def routes(self, codes: Floats) -> list[str | None]:
        if isinstance(self.model, MultiStep):
            return ["easy" if easy else "hard" for easy in self.needs_genes(codes)]
        return [None] * len(codes)

    def expression(
        self, assays: Assays | None, samples: pd.Index, wanted: Bools, options: CohortOptions
    ) -> tuple[Floats, list[str]]:
        """Patients by the model's genes, NaN for those who are not wanted; and notes."""
        values, notes = np.full((len(samples), len(self.genes)), np.nan), list[str]()
        if self.panel is not None and assays is not None and wanted.any():
            values[wanted], notes = self.panel.line_up(assays, samples[wanted].tolist(), options)
        return values, notes


def outside_training(
    frozen: Frozen, ranges: Mapping[str, Range], codes: Floats, source: str
) -> pd.DataFrame:
    """Mark, in patients by numeric variables, values beyond the range that training had.

    A variable in another unit or with other codes is refused.
    """
    outside = {}
    for variable in frozen.variables_used:
        if (known := ranges.get(variable.name)) is not None:
            values = codes[:, frozen.variables.index(variable)]
            known.check(values, variable.name, source)
            outside[variable.name] = known.outside(values)
    return pd.DataFrame(outside, index=range(len(codes)), dtype=bool)


def predict(
    frozen: Frozen,
    ranges: Mapping[str, Range],
    clinical: Data,
    expression: Data | None,
    horizon: float | None,
    options: CohortOptions,
) -> pd.DataFrame:
    model = frozen.model
    if horizon is not None and not isinstance(model, RiskModel):
        raise InputError("This model predicts one of two classes, so it takes no horizon.")
    if frozen.panel is not None and expression is None and not isinstance(model, MultiStep):
        raise InputError(
            f"The '{frozen.name}' model reads every patient's genes. Give --expression."
        )
    table, assays = _read(frozen, clinical, expression, options)
    samples, codes = table.frame.index, _checked_codes(frozen, table)
    outside = outside_training(frozen, ranges, codes, table.source)
    needs_genes = frozen.needs_genes(codes)
    lacking = needs_genes & ~samples.isin(list(assays.positions if assays else ()))
    values, notes = frozen.expression(assays, samples, needs_genes & ~lacking, options)
    patients = Patients(codes, values).take(~lacking)
    answers = np.full((2, len(samples)), np.nan)
    if isinstance(model, RiskModel):
        answers[0, ~lacking] = model.risk(patients, horizon)
        columns = [samples, answers[0], model.checked_horizon(horizon), lacking]
    else:
        prediction = model.predict(patients)
        answers[:, ~lacking] = prediction.poor, prediction.probability
        classes = pd.array(answers[0], dtype="Int64")
        columns = [samples, classes, answers[1], frozen.routes(codes), lacking]
        if prediction.unseen_level:
            notes.append(UNSEEN_LEVEL)
    columns.append([", ".join(outside.columns[row]) for row in outside.to_numpy()])
    for note in (*table.notes, *notes):
        warnings.warn(note, DataWarning, stacklevel=3)
    names = _RISK_COLUMNS if isinstance(model, RiskModel) else _CLASS_COLUMNS
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


def _read(
    frozen: Frozen, clinical: Data, expression: Data | None, options: CohortOptions
) -> tuple[Table, Assays | None]:
    names = tuple(variable.name for variable in frozen.variables)
    options = msgspec.structs.replace(options, variables=names)
    inputs = read_inputs(expression, clinical, options)
    table, assays = join(inputs.clinical, inputs.expression, options)
    if options.where is not None:
        table = table.take(select(table, options.where))
        if not len(table):
            raise InputError(f"No patient in {table.source} meets --where {options.where!r}.")
    return table, assays


def _checked_codes(frozen: Frozen, table: Table) -> Floats:
    """A patient must have the values that their own prediction reads, and may lack others."""
    used, count = frozen.variables_used, len(frozen.variables)
    codes = frozen.encode(
        table, [v for v in frozen.variables if v in used or table.matches(v.name)]
    )

    def require(part: object, patients: Bools) -> None:
        needed = patients[:, None] & np.isin(np.arange(count), variables_used(part, count))
        refuse_gaps(table, frozen.variables, needed & np.isnan(codes))

    everyone = np.ones(len(table), dtype=bool)
    if isinstance(frozen.model, MultiStep):
        require(frozen.model.router, everyone)
        require(frozen.model.clinical, ~frozen.needs_genes(codes))
    else:
        require(frozen.model, everyone)
    return codes
