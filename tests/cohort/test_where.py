import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.where import select
from pyclassifiability.errors import InputError
from tests.live_r import live_r

COLUMNS = {
    "stage": ["1", "3", "3.0", "NA"],
    "size (mm)": ["5", "20", "", "-2"],
    "vasc.invasion": ["-", "a & b", "+", "+"],
    "class": ["TRUE", "FALSE", "", "TRUE"],
}
TABLE = Table(pd.DataFrame(COLUMNS))


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("stage == 3", [1, 2]),
        ("stage = '3'", [1, 2]),
        ("stage != 3", [0]),
        ("!(stage %in% c(3, 4))", [0]),
        ("stage not in [3]", [0]),
        ("stage == 3 & `size (mm)` >= 20 | stage < 2", [0, 1]),
        ("not stage == 1 or class", [0, 1, 2, 3]),
        ("-3 < `size (mm)` <= 5", [0, 3]),
        ("`size (mm)` > stage", [0, 1]),
        ("vasc.invasion in ('A & B', \"-\")", [0, 1]),
        ("class == TRUE && !is.na(stage)", [0]),
    ],
)
def test_conditions(condition, rows):
    assert np.flatnonzero(select(TABLE, condition, whole=True)).tolist() == rows


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("stag == 3", "no column 'stag'"),
        ("vasc.invasion != 'yes'", "has no value 'yes'"),
        ("vasc.invasion > 1", "not a number"),
        ("stage ==", "cannot be understood"),
        ("stage", "cannot be understood"),
        ("print('ran') == 1", "cannot be understood"),
        ("stage + 1 == 2", "cannot be understood"),
        ("(" * 5000, "cannot be understood"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(condition, message):
    with pytest.raises(InputError, match=message):
        select(TABLE, condition, whole=True)


def test_random_conditions_choose_the_rows_that_r_does():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.choice([1, 2, 3, np.nan], (30, 2)), columns=["a", "b"])

    def condition(depth):
        if depth == 0:
            return (
                f"{rng.choice(['a', 'b'])} {rng.choice(['==', '!=', '<', '>='])} {rng.integers(4)}"
            )
        form = rng.choice(["{} & {}", "{} | {}", "!({}) & {}", "!{} | ({})"])
        return form.format(condition(depth - 1), condition(rng.integers(depth)))

    conditions = [condition(3) for _ in range(40)]
    answers = ", ".join(f"({each}) %in% TRUE" for each in conditions)
    in_r = live_r(f"emit('kept', with(d, c({answers})))", [], d=frame)["kept"]
    ours = np.concatenate([select(Table(frame), each) for each in conditions])
    np.testing.assert_array_equal(ours, in_r)


TOKENS = [
    *"()[],!&|<=-'`\0é",
    "stage",
    "class",
    "==",
    "%in%",
    "c",
    "is.na",
    "3",
    "'+'",
    "not",
    "in",
]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from(TOKENS), max_size=7))
def test_any_text_gives_a_mask_or_a_message(tokens):
    with contextlib.suppress(InputError):
        assert select(TABLE, " ".join(tokens)).shape == (4,)
