"""What happens after the horizon has no say in a measure at the horizon."""

from dataclasses import astuple
from functools import partial

import numpy as np
import pytest

from pyclassifiability import measures
from pyclassifiability.errors import InputError

HORIZON = 5
AT_A_HORIZON = {
    name: getattr(measures, name)
    for name in (
        *("auc", "roc_curve", "c_index", "uno_c", "brier"),
        *("calibration_slope", "calibration_curve", "observed_expected"),
        *("sensitivity", "specificity", "error_rate"),
    )
} | {
    "net_benefit": partial(measures.net_benefit, threshold=0.3),
    "nri": lambda event, risk, **at: measures.nri(event, risk.round(1), risk, **at),
    "idi": lambda event, risk, **at: measures.idi(event, risk.round(1), risk, **at),
    "integrated_auc": lambda event, risk, time, horizon: measures.integrated_auc(
        event, risk, time=time, times=[2, horizon]
    ),
}


def patients(competing, count=200):
    """Events tie with each other and with the horizon. Patients are lost between those times."""
    rng = np.random.default_rng(1)
    score = rng.normal(size=count)
    ends = rng.exponential([12 + 0 * score, 10 * np.exp(-score), 25 + 0 * score])
    event = ends[: 2 + competing].argmin(axis=0)
    time = np.ceil(ends[: 2 + competing].min(axis=0)) - (event == 0) / 2
    return event, 1 / (1 + np.exp(0.5 - score)), time


@pytest.mark.parametrize("competing", [False, True])
@pytest.mark.parametrize("name", AT_A_HORIZON)
@pytest.mark.parametrize("end", [HORIZON, HORIZON - 1e-12])
def test_follow_up_may_end_at_the_horizon(name, competing, end):
    measure, (event, risk, time) = AT_A_HORIZON[name], patients(competing)
    whole = measure(event, risk, time=time, horizon=HORIZON)
    ended = measure(event * (time <= HORIZON), risk, time=np.minimum(time, end), horizon=HORIZON)
    assert np.array(astuple(ended)) == pytest.approx(np.array(astuple(whole)), abs=1e-9)


def test_the_end_of_follow_up_gives_an_event_there_no_extra_weight():
    event, risk, time = patients(competing=False)
    times = np.arange(1, HORIZON + 1)
    curves = 1 - (1 - risk[:, None]) ** (times / HORIZON)
    at, after = (
        measures.inaccuracy(
            event * (time <= HORIZON),
            curves,
            time=np.where(time > HORIZON, end, time),
            times=times,
        )
        for end in (HORIZON, HORIZON + 0.1)
    )
    assert astuple(at) == pytest.approx(astuple(after))


def test_a_horizon_needs_a_patient_without_the_event():
    with pytest.raises(InputError, match=r"last patient's event.* from 1 to below 3"):
        measures.auc([1, 0, 1], [3, 2, 1], time=[1, 2, 3], horizon=3)


@pytest.mark.parametrize("measure", [measures.c_index, measures.uno_c, measures.calibration_slope])
def test_times_that_differ_by_rounding_error_are_tied(measure):
    event, risk, time = patients(competing=False)
    blurred = time + np.random.default_rng(2).uniform(-1e-12, 1e-12, len(time))
    assert measure(event, risk, time=blurred) == measure(event, risk, time=time)
