"""The EORTC scores for non-muscle-invasive bladder cancer (Eur Urol 2006;49:466)."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyclassifiability.arrays import Floats
from pyclassifiability.errors import InputError

# For each factor, the points of each of its categories.
_POINTS = {
    "recurrence": ((0, 3, 6), (0, 3), (0, 2, 4), (0, 1), (0, 1), (0, 1, 2)),
    "progression": ((0, 3, 3), (0, 3), (0, 2, 2), (0, 4), (0, 6), (0, 0, 5)),
}
_GROUPS = {
    "recurrence": {"0": 0, "1 to 4": 4, "5 to 9": 9, "10 to 17": 17},
    "progression": {"0": 0, "2 to 6": 6, "7 to 13": 13, "14 to 23": 23},
}


def eortc_score(
    *,
    tumours: ArrayLike,
    diameter_cm: ArrayLike,
    recurrences_per_year: ArrayLike,
    t1: ArrayLike,
    cis: ArrayLike,
    grade: ArrayLike,
) -> pd.DataFrame:
    """Each patient's EORTC 2006 recurrence and progression scores; higher means higher risk.

    The points are from secondary sources, which disagree on grade 2's for progression; it has 0
    here. A patient with any value missing gets missing scores.

    Parameters
    ----------
    tumours
        The number of tumours.
    diameter_cm
        The largest diameter, in centimetres.
    recurrences_per_year
        The prior recurrence rate; 0 for a primary tumour.
    t1, cis
        1 or True for stage T1 rather than Ta, and for concomitant carcinoma in situ.
    grade
        The WHO 1973 grade: 1, 2 or 3.

    Returns
    -------
    DataFrame
        ``recurrence_score, recurrence_group, progression_score, progression_group``, with the
        index of any Series given.

    Examples
    --------
    >>> scores = pc.eortc_score(
    ...     tumours=3, diameter_cm=3, recurrences_per_year=0, t1=1, cis=0, grade=2
    ... )
    >>> float(scores["recurrence_score"].iloc[0]), scores["recurrence_group"].iloc[0]
    (8.0, '5 to 9')
    """
    given = {
        "tumours": tumours,
        "diameter_cm": diameter_cm,
        "recurrences_per_year": recurrences_per_year,
        "t1": t1,
        "cis": cis,
        "grade": grade,
    }
    try:
        one_patient = all(np.ndim(values) == 0 for values in given.values())
        frame = pd.DataFrame(given, index=[0] if one_patient else None).astype("Float64")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Each EORTC factor needs one number for each patient ({error})."
        ) from error

    def checked(name: str, allowed: "pd.Series[bool]", rule: str) -> Floats:
        if len(wrong := frame[name][frame[name].notna() & ~allowed]):
            raise InputError(
                f"{name} must be {rule}; not {wrong.iloc[0]:g} (row {wrong.index[0]})."
            )
        return frame[name].to_numpy(dtype=np.float64, na_value=1)

    count = checked("tumours", frame["tumours"] >= 1, "1 or more")
    size = checked("diameter_cm", frame["diameter_cm"] > 0, "above 0")
    rate = checked("recurrences_per_year", frame["recurrences_per_year"] >= 0, "0 or more")
    categories = (
        np.digitize(count, [2, 8]),
        np.digitize(size, [3]),
        np.digitize(rate, [0, 1], right=True),
        checked("t1", frame["t1"].isin([0, 1]), "0 or 1"),
        checked("cis", frame["cis"].isin([0, 1]), "0 or 1"),
        checked("grade", frame["grade"].isin([1, 2, 3]), "1, 2 or 3") - 1,
    )
    scores = pd.DataFrame(index=frame.index)
    for outcome, table in _POINTS.items():
        points = [np.take(p, c.astype(int)) for p, c in zip(table, categories, strict=True)]
        total = pd.Series(np.sum(points, axis=0), index=frame.index).where(
            frame.notna().all(axis=1)
        )
        groups = _GROUPS[outcome]
        scores[f"{outcome}_score"] = total
        scores[f"{outcome}_group"] = pd.cut(total, [-1, *groups.values()], labels=list(groups))
    return scores
