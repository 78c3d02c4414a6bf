import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, RepeatedStratifiedKFold, TimeSeriesSplit

from pyclassifiability import InputError
from pyclassifiability.resampling.fold_tables import fold_table, given_splits
from pyclassifiability.resampling.splits import Splits, generators, k_fold, leave_two_out

SAMPLES = ["007", "07", "a", "b", "c"]


def drawn(repeats, seed=1):
    return generators(seed, repeats, one_stream=True)


def read(folds):
    return given_splits(folds, SAMPLES, np.array([0, 1, 0, 1, 0]))


@pytest.mark.parametrize(("patients", "sizes"), [(6, [2, 2, 2]), (7, [2, 2, 3])])
def test_leave_two_out_makes_pairs_and_one_triple(patients, sizes):
    for assigned in leave_two_out(patients, drawn(5)).folds:
        assert sorted(np.bincount(assigned)[1:]) == sizes


def test_more_repeats_extend_fewer():
    longer, shorter = (leave_two_out(20, drawn(repeats, 3)).folds for repeats in (9, 4))
    np.testing.assert_array_equal(longer[:4], shorter)


def test_stratified_folds_share_each_class_evenly():
    poor = np.arange(103) < 27
    folds = k_fold(poor, 10, drawn(3))
    assert {int(poor[split.test].sum()) for split in folds} == {2, 3}
    assert {len(split.test) for split in folds} == {10, 11}
    assert folds.fewest_in_training(poor) == 24


def test_distinct_folds_are_sorted_by_row_number_and_know_their_repeats():
    assignment = np.zeros((3, 300), dtype=np.int64)
    assignment[[0, 0, 1, 2], [256, 3, 1, 256]] = 1, 2, 1, 5
    distinct = Splits(assignment, [1, 2, 3], "given folds").distinct
    assert distinct == [[(1, 1)], [(0, 2)], [(0, 1), (2, 5)]]


def test_a_table_keeps_its_own_numbers():
    table = pd.DataFrame({"repeat": [2, 2, 9], "fold": [4, 7, 1], "sample": ["07", "007", "c"]})
    back = fold_table(read(table), SAMPLES)
    assert back.to_numpy().tolist() == table.to_numpy().tolist()


def test_ids_may_be_spaced_or_changed_by_r():
    table = pd.DataFrame({"Repeat": 1, " fold": ["1", " 2"], "sample": [" a ", "X007"]})
    assert read(table).folds.tolist() == [[2, 0, 1, 0, 0]]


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
        read(pd.DataFrame(rows, columns=["repeat", "fold", "sample"]))


def test_a_splitter_s_repeats_are_told_apart():
    splitter = RepeatedStratifiedKFold(n_splits=2, n_repeats=3, random_state=1)
    splits = read(splitter)
    assert splits.folds.shape == (3, 5)
    theirs = splitter.split(np.zeros((5, 1)), [0, 1, 0, 1, 0])
    for ours, (train, test) in zip(splits, theirs, strict=True):
        assert (ours.train.tolist(), ours.test.tolist()) == (train.tolist(), test.tolist())


@pytest.mark.parametrize(
    ("folds", "message"),
    [(GroupKFold(2), "needs groups"), (TimeSeriesSplit(2), "just the patients"), (3, "must be")],
)
def test_bad_splitters(folds, message):
    with pytest.raises(InputError, match=message):
        read(folds)
