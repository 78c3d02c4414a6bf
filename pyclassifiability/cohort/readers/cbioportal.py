"""Joining cBioPortal's table of patients to its table of samples."""

import pandas as pd

from pyclassifiability.cohort.ids import INDEX, ids_at, indexed
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import listed
from pyclassifiability.errors import InputError


def join_samples(
    patients: Table, samples: Table, patient_column: str | None, id_column: str | None
) -> Table:
    """One row per sample, with its patient's columns beside its own."""
    patient_column, id_column = patient_column or "PATIENT_ID", id_column or "SAMPLE_ID"
    if patients.matches(id_column) and not samples.matches(id_column):
        patients, samples = samples, patients
    patients = indexed(patients, patients.position(patient_column))
    samples = indexed(samples, samples.position(id_column))
    owners = pd.Index(ids_at(samples, samples.position(patient_column)))
    known = owners.isin(patients.frame.index)
    if not known.any():
        raise InputError(
            f"{patients.source} and {samples.source} share no {patient_column}. "
            "Give the two tables of one study."
        )
    notes = [*patients.notes, *samples.notes]
    if not known.all():
        orphans = listed(samples.frame.index[~known])
        notes.append(f"Left out, as {patients.source} lacks their patients: {orphans}.")
    if unsampled := [patient for patient in ids_at(patients, INDEX) if patient not in owners]:
        notes.append(f"Left out, as {samples.source} has no sample of them: {listed(unsampled)}.")
    left = samples.frame[known]
    right = patients.frame.loc[owners[known]].set_axis(left.index)
    right = right.drop(columns=right.columns[patients.position(patient_column)])
    right = right.rename(columns={name: f"{name}_PATIENT" for name in left.columns})
    frame = pd.concat([left, right], axis="columns")
    decimal = patients.decimal if patients.decimal == samples.decimal else None
    return Table(frame, f"{patients.source} + {samples.source}", None, decimal, tuple(notes))
