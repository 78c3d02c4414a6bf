import numpy as np
import pandas as pd
import pytest

from pyclassifiability import InputError
from pyclassifiability.resampling.fold_tables import folds_from_table, folds_to_table
from pyclassifiability.resampling.folds import Folds, leave_two_out, stratified

SAMPLES = ["007", "07", "a", "b", "c"]


@pytest.mark.parametrize(("patients", "sizes"), [(6, [2, 2, 2]), (7, [2, 2, 3])])
def test_leave_two_out_makes_pairs_and_one_triple(patients, sizes):
    for assigned in leave_two_out(patients, repeats=5, seed=1).assignment:
        assert sorted(np.bincount(assigned)[1:]) == sizes


def test_more_repeats_extend_fewer():
    longer, shorter = (leave_two_out(20, repeats, seed=3).assignment for repeats in (9, 4))
    np.testing.assert_array_equal(longer[:4], shorter)


def test_stratified_folds_share_each_class_evenly():
    poor = np.arange(103) < 27
    folds = stratified(poor, 10, repeats=3, seed=1)
    assert {int(poor[rows].sum()) for _, _, rows in folds} == {2, 3}
    assert {len(rows) for _, _, rows in folds} == {10, 11}
    assert folds.fewest_in_training(poor) == 24


def test_distinct_folds_are_sorted_by_row_number_and_know_their_repeats():
    assignment = np.zeros((3, 300), dtype=np.int64)
    assignment[[0, 0, 1, 2], [256, 3, 1, 256]] = 1, 2, 1, 5
    distinct = Folds(assignment, [1, 2, 3], "given folds").distinct
    assert [(rows.tolist(), repeats) for rows, repeats in distinct] == [
        ([1], [1]),
        ([3], [0]),
        ([256], [0, 2]),
    ]


def test_a_table_keeps_its_own_numbers():
    table = pd.DataFrame({"repeat": [2, 2, 9], "fold": [4, 7, 1], "sample": ["07", "007", "c"]})
    back = folds_to_table(folds_from_table(table, SAMPLES, "folds"), SAMPLES)
    assert back.to_numpy().tolist() == table.to_numpy().tolist()


def test_ids_may_be_spaced_or_changed_by_r():
    table = pd.DataFrame({"Repeat": 1, " fold": ["1", " 2"], "sample": [" a ", "X007"]})
    assert folds_from_table(table, SAMPLES, "folds").assignment.tolist() == [[2, 0, 1, 0, 0]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(1, 1, "7")], "not among the analysed patients: '7'"),
        ([(1, 1, "a"), (1, 2, "a")], "'a' twice in repeat 1"),
        ([(1, 0, "a")], "counted from 1"),
        ([("one", 1, "a")], "repeat is 'one'"),
        ([], "needs rows"),
    ],
)
def test_bad_tables(rows, message):
    with pytest.raises(InputError, match=message):
        folds_from_table(pd.DataFrame(rows, columns=["repeat", "fold", "sample"]), SAMPLES, "folds")
