import numpy as np
import pandas as pd
import pytest

from pyclassifiability.eortc import eortc_score
from pyclassifiability.errors import InputError

LOWEST = {
    "tumours": 1,
    "diameter_cm": 2.9,
    "recurrences_per_year": 0,
    "t1": 0,
    "cis": 0,
    "grade": 1,
}


@pytest.mark.parametrize(
    ("change", "recurrence", "progression"),
    [
        ({}, 0, 0),
        ({"tumours": 2}, 3, 3),
        ({"tumours": 7}, 3, 3),
        ({"tumours": 8}, 6, 3),
        ({"diameter_cm": 3}, 3, 3),
        ({"recurrences_per_year": 1}, 2, 2),
        ({"recurrences_per_year": 1.1}, 4, 2),
        ({"t1": True}, 1, 4),
        ({"cis": 1}, 1, 6),
        ({"grade": 2}, 1, 0),
        ({"grade": 3}, 2, 5),
    ],
)
def test_points(change, recurrence, progression):
    scores = eortc_score(**LOWEST | change).iloc[0]
    assert (scores.recurrence_score, scores.progression_score) == (recurrence, progression)


def test_groups_index_and_missing_values():
    grade = pd.Series([3, 1, np.nan], index=["worst", "middle", "unknown"])
    scores = eortc_score(
        tumours=[9, 2, 1],
        diameter_cm=[4, 1, 1],
        recurrences_per_year=[2, 0, 0],
        t1=[1, 1, 0],
        cis=[1, 0, 0],
        grade=grade,
    )
    assert scores.loc["worst"].tolist() == [17, "10 to 17", 23, "14 to 23"]
    assert scores.loc["middle"].tolist() == [4, "1 to 4", 7, "7 to 13"]
    assert scores.loc["unknown"].isna().all()


@pytest.mark.parametrize("change", [{"grade": 4}, {"grade": "G2"}, {"tumours": 0}, {"t1": 2}])
def test_impossible_values_are_refused(change):
    with pytest.raises(InputError):
        eortc_score(**LOWEST | change)
