"""What keeps memory small changes no result."""

import tracemalloc

import pandas as pd
import pytest

from tests.added_value.cohorts import OUTCOMES, analyse, cohort


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_scoring_in_blocks_gives_the_same_tables(outcome, monkeypatch):
    patients = cohort(outcome)
    whole = analyse(patients)
    monkeypatch.setattr("pyclassifiability.arrays._BLOCK_CELLS", 2000)
    in_blocks = analyse(patients)
    for table in "measures", "calibration":
        pd.testing.assert_frame_equal(getattr(in_blocks, table), getattr(whole, table), rtol=1e-9)


def test_memory_does_not_grow_with_repeats(monkeypatch):
    # A faster machine would put more repeats in one batch.
    monkeypatch.setattr("pyclassifiability.resampling.workers._BATCH_SECONDS", 0)
    patients = cohort("two classes", patients=40)

    def peak_bytes(repeats):
        tracemalloc.start()
        try:
            analyse(patients, repeats=repeats, k=2)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    analyse(patients)
    # One repeat's scores take 130 kB. Of each, only the slopes are kept, for their median.
    assert (peak_bytes(30) - peak_bytes(10)) / 20 < 40_000
