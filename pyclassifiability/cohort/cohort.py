"""One checked cohort: the patients, their variables, expression and outcome."""

import copy
import warnings
from collections.abc import Collection
from typing import Any, Self

import pandas as pd

from pyclassifiability.arrays import Floats
from pyclassifiability.cohort import summary
from pyclassifiability.cohort.encoding import as_factor, describe_column, encode
from pyclassifiability.cohort.expression import prepare
from pyclassifiability.cohort.leaks import mirrors_outcome, missing_code_warnings
from pyclassifiability.cohort.matching import join
from pyclassifiability.cohort.options import CohortOptions
from pyclassifiability.cohort.outcomes import Outcome
from pyclassifiability.cohort.selection import select_patients
from pyclassifiability.cohort.table import Table, as_table
from pyclassifiability.cohort.variables import Variable
from pyclassifiability.cohort.wording import WARNING, counted
from pyclassifiability.errors import DataWarning, InputError

_FILE_OPTIONS = ("sample_table", "sheet", "expression_sheet", "decimal")


class Cohort:
    """Patients with their clinical variables, outcome and, optionally, gene expression.

    Parameters
    ----------
    expression : DataFrame or None
        Genes by samples or samples by genes, told apart by the sample ids; or None.
    clinical : DataFrame
        One row per sample, with the ids in the index or in a column. A patient's repeated rows
        are merged if they agree on every column used, and are otherwise refused.
    variables : list of str
        The clinical columns that models may use; it may be empty. Without it, the error lists
        the columns.
    outcome : str
        A column that holds the class.
    poor, good : value or list
        The values of ``outcome`` that mark each class. ``poor`` may be left out for a 0/1 or
        true/false column, and ``good`` if only one other value occurs.
    time, event : str
        Columns of follow-up time and of how it ended, in place of ``outcome``.
    last_follow_up : str
        A second column of times, for patients who have none in ``time``.
    start_date : str
        The column of dates when follow-up began. ``time`` and ``last_follow_up`` are then dates
        too, and times are the days between.
    date_order : {"dmy", "mdy", "ymd"}
        How to read dates such as 03/04/2015, where the others do not settle it.
    skip_negative_times : bool
        Leave out patients whose time is negative, who are otherwise refused.
    event_value, competing_value, censored_value : value or list
        The codes in ``event``. ``event_value`` may be left out for a 0/1 or true/false column
        whose name does not mean censoring, and ``censored_value`` if only one other code occurs.
    censor_at : float
        Follow-up beyond this time is censored at it.
    poor_before, good_after : float
        Poor is an event strictly before the first time, and good is follow-up strictly beyond
        the second; others are set aside. Without them the outcome is the time to the event.
    good_without_event : bool
        Good also needs no later event.
    where : str
        A condition on the clinical columns, such as ``"stage == 3 & sex != 'male'"``.
    factors : list of str
        Those of the variables and the marker that are categories although written as numbers.
    marker, risk_groups : str
        Columns that hold a biomarker, coded as any variable is, and an existing risk grouping.
    scale : {"log", "linear", "counts"}
        The scale of the expression values. Needed if they do not look logged.
    id_column, patient_column, gene_column : str
        The columns of sample, patient and gene ids, where these are not found unaided.
    samples_in : {"columns", "rows"}
        The orientation of ``expression``, where the ids do not settle it.

    Attributes
    ----------
    samples
        Ids of the analysed patients, in the clinical table's order and spelling.
    patients
        Whose sample each is; the sample's own id unless the table says otherwise.
    variables, clinical, codes
        The variables in use; their values, indexed by sample; and those as numbers.
    genes, expression
        Gene ids, and patients by genes on a log scale without gaps.
    outcome, marker, risk_groups
        For each analysed patient. A risk group may be missing.
    marker_variable
        The marker's name and levels. For a factor, ``marker`` holds positions in those levels.
    options
        The options as given.
    flow
        Each exclusion: ``step``, ``excluded``, ``remaining``.
    baseline
        Each named variable: ``variable``, ``type``, ``levels``, ``missing``, ``used``.
    notes
        What was done to the data. Those that start with "Warning: " are also a `DataWarning`.
    checksums
        SHA-256 of each input file.
    simulated
        Whether `simulate` made it, so that results can say so.

    Notes
    -----
    For two classes, a variable missing in more than max(5, n // 10) patients is dropped, and then
    so are patients with anything still missing. With a marker or a time to event, no variable is
    dropped. Genes missing in over 20% of the analysed patients are dropped, and other gaps take
    the gene's median.

    Examples
    --------
    >>> import pandas as pd
    >>> clinical = pd.DataFrame(
    ...     {"age": [61, 48, 70, 55], "months": [12, 80, 31, 64], "died": [1, 0, 1, 1]},
    ...     index=["a", "b", "c", "d"],
    ... )
    >>> cohort = Cohort(None, clinical, variables="age", time="months", event="died", censor_at=60)
    >>> cohort
    <Cohort: 4 patients (2 events, 2 censored), 1 variable, no expression>
    >>> cohort.outcome.time
    array([12., 60., 31., 60.])
    """

    samples: tuple[str, ...]
    patients: tuple[str, ...]
    variables: tuple[Variable, ...]
    clinical: pd.DataFrame
    codes: Floats
    genes: tuple[str, ...]
    expression: Floats | None
    outcome: Outcome
    marker: Floats | None
    marker_variable: Variable | None
    risk_groups: pd.Series | None
    flow: pd.DataFrame
    baseline: pd.DataFrame
    notes: tuple[str, ...] = ()
    simulated = False

    def __init__(
        self,
        expression: pd.DataFrame | Table | None,
        clinical: pd.DataFrame | Table,
        **options: Any,
    ) -> None:
        self.options = CohortOptions.of(**options)
        self.checksums: dict[str, str] = {}
        if not isinstance(clinical, Table):
            self.options.refuse(_FILE_OPTIONS, "on a data frame. Use read_cohort to read files")
        table = as_table(clinical)
        _check_stated(table, self.options)
        values = None if expression is None else as_table(expression, "the expression table")
        self._table, self._assays = join(table, values, self.options)
        self._assayed: Collection[str] | None = self._assays.positions if self._assays else None
        self._select(keep_variables=False)
        if self.baseline["used"].all():
            self._assays = None  # Only complete_cases needs the unprepared values again.

    @classmethod
    def of_complete_cases(
        cls, table: Table, options: CohortOptions, assayed: Collection[str] | None = None
    ) -> Self:
        """A cohort without genes, from a table indexed by sample; of ``assayed`` ones if given."""
        _check_stated(table, options)
        cohort = cls.__new__(cls)
        cohort.options, cohort.checksums = options, {}
        cohort._table, cohort._assays, cohort._assayed = table, None, assayed
        cohort._select(keep_variables=True)
        return cohort

    def complete_cases(self) -> Self:
        """The same cohort with every named variable kept, and patients with any gap excluded."""
        if self.baseline["used"].all():
            return self
        complete = copy.copy(self)
        complete._select(keep_variables=True)
        return complete

    def summary(self) -> str:
        """The patient flow, the outcome's counts, each variable, and what was done to the data."""
        sections = {
            "Patients": summary.flow_lines(self.flow),
            "Variables": summary.baseline_lines(self.baseline) or ["  none"],
            "Notes": [f"  {note}" for note in self.notes],
        }
        body = ("\n".join([title, *lines]) for title, lines in sections.items())
        return "\n\n".join([f"Cohort: {self._headline()}", *body])

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        return f"<Cohort: {self._headline()}>"

    def _headline(self) -> str:
        genes = "no expression" if self.expression is None else counted(len(self.genes), "gene")
        return (
            f"{counted(len(self), 'patient')} ({self.outcome!s}), "
            f"{counted(len(self.variables), 'variable')}, {genes}"
        )

    def _select(self, *, keep_variables: bool) -> None:
        """Set the attributes, and issue those notes that are new warnings."""
        options, assays = self.options, self._assays
        chosen = select_patients(self._table, self._assayed, options, keep_variables=keep_variables)
        table = chosen.table
        self.samples, self.patients = tuple(table.frame.index), chosen.patients
        self.clinical, self.outcome, self.flow = chosen.clinical, chosen.outcome, chosen.flow
        self.variables = tuple(describe_column(column) for _, column in self.clinical.items())
        self.codes = encode(self.clinical, self.variables)
        self.baseline = summary.baseline_table(chosen.eligible, self.clinical)
        inputs = list(zip(self.variables, self.codes.T, strict=True))
        self.marker_variable, self.marker = None, None
        if chosen.marker is not None:
            self.marker_variable = describe_column(chosen.marker)
            self.marker = encode(chosen.marker.to_frame(), [self.marker_variable])[:, 0]
            inputs.append((self.marker_variable, self.marker))
        groups = options.risk_groups
        self.risk_groups = as_factor(table.column(groups)) if groups else None

        notes = [*table.notes, *chosen.notes]
        self.genes, self.expression = (), None
        if assays is not None:
            prepared = prepare(assays, table, self.codes, options)
            self.genes, self.expression = prepared.genes, prepared.values
            notes += [*assays.table.notes, *prepared.notes]
        notes += [
            f"{WARNING}Column {variable.name!r} all but equals the outcome. If it was not known "
            "when the prediction would be made, leave it out."
            for variable, codes in inputs
            if any(mirrors_outcome(variable, codes, y) for y in {self.outcome, chosen.recorded})
        ]
        for variable, codes in inputs:
            if variable.levels is None:
                notes += missing_code_warnings(variable.name, codes)
        issued, self.notes = self.notes, tuple(dict.fromkeys(notes))
        for note in self.notes:
            if note.startswith(WARNING) and note not in issued:
                warnings.warn(note.removeprefix(WARNING), DataWarning, stacklevel=3)


def _check_stated(clinical: Table, options: CohortOptions) -> None:
    """Refuse options that leave the variables or the outcome open, or name unknown columns."""
    if options.variables is None:
        raise InputError(
            "Name the clinical variables with --variables: only what is known when the "
            f"prediction is made, or '' for none. {summary.list_columns(clinical)}"
        )
    options.check_outcome()
    if options.time and not clinical.matches(options.time) and "," in options.time:
        raise InputError(
            "--time takes one column. If the time is in two, give the event's in --time and the "
            "other in --last-follow-up; or for dates, the beginning in --start-date."
        )
    for name in options.columns():
        clinical.position(name)
