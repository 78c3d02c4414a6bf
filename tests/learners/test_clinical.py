import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from pyclassifiability.cohort.outcomes import Outcome
from pyclassifiability.cohort.variables import Variable
from pyclassifiability.learners.clinical import Clinical
from pyclassifiability.learners.design import Patients
from pyclassifiability.learners.forest import Forest
from pyclassifiability.learners.regression import regress
from pyclassifiability.learners.routing import fit_router
from r_bridge.fits import forest_votes, grow_forest
from tests.learners.arrays import design_of, study_of_arrays
from tests.live_r import live_r


def table(*columns):
    return np.array(columns, dtype=float).T


def patients(clinical):
    return Patients.of(clinical, None)


def logistic(clinical, is_factor, poor):
    return regress(design_of(clinical, is_factor), Outcome.two_classes(poor))


def router(clinical, is_factor, wrong, cut=None):
    return fit_router(design_of(clinical, is_factor), np.array(wrong) == 1, cut)


def test_an_unseen_level_is_read_as_the_first_commonest_one():
    clinical = table([0, 0, 0, 2, 2, 2, 2, 3, 3, 3, 3], [7] * 11)
    poor = np.array([1, 1, 0, 1, 0, 0, 0, 1, 1, 1, 0]) == 1
    model = logistic(clinical, [True, False], poor)
    prediction = model.predict(patients(table([0, 1, 2, 3, -1], [9] * 5)))
    np.testing.assert_allclose(prediction.risk, [2 / 3, 1 / 4, 1 / 4, 3 / 4, 1 / 4])
    assert prediction.unseen_level
    assert not model.predict(patients(clinical)).unseen_level


def test_an_even_chance_is_good():
    clinical = table([0] * 8 + [1] * 12)
    outcome = Outcome.two_classes(np.r_[np.arange(8) < 4, np.ones(11), 0] == 1)
    model = Clinical(cut="half").fit(study_of_arrays(outcome, clinical=clinical).whole())
    assert model.predict(patients(table([0, 1]))).poor.tolist() == [False, True]


@pytest.mark.parametrize("seed", range(40))
def test_separation_is_flagged_when_linear_programming_finds_it(seed):
    generator = np.random.default_rng(seed)
    clinical = table(generator.normal(size=22), generator.integers(0, 3, 22))
    poor = clinical[:, 0] + generator.normal(size=22) > 0
    contrasts = design_of(clinical, [False, True]).matrix()
    signed = np.c_[np.ones(22), contrasts] * np.where(poor, 1, -1)[:, None]
    separable = linprog(-signed.sum(axis=0), -signed, np.zeros(22), bounds=(-1, 1)).fun < -1e-6
    assert ("infinite coefficient" in logistic(clinical, [False, True], poor).problems) == separable


def test_a_forest_of_constants_predicts_the_prevalence():
    clinical = table([1] * 5, [2] * 5)
    study = study_of_arrays(Outcome.two_classes(np.arange(5) < 3), np.ones((5, 2)), clinical)
    forest = Forest().fit(study.whole())
    assert forest.predict(study.patients).risk.tolist() == [0.6] * 5
    assert forest.problems == ("nothing varies",)


@pytest.mark.parametrize("regrown", [False, True])
def test_a_large_forest_is_rs_default_one_whether_or_not_its_trees_fit_the_room(regrown):
    clinical = table(np.arange(700))
    # Classes that alternate along the only variable make the largest trees.
    poor = np.arange(700) % (2 if regrown else 10) == 0
    votes = forest_votes(grow_forest(clinical, [0], poor, seed=3), clinical + 0.4, [0])
    r = live_r(
        """set.seed(3)
        forest <- randomForest(d["x"], factor(d$y))
        emit("leaves", max(treesize(forest)))
        emit("votes", predict(forest, d["x"] + 0.4, type = "prob")[, 2])""",
        ["randomForest"],
        d=pd.DataFrame({"x": clinical[:, 0], "y": poor * 1}),
    )
    assert (r["leaves"][0] >= 700 // 4 + 100) == regrown
    assert votes.tolist() == r["votes"].tolist()


def test_the_level_with_more_errors_is_hard_though_under_one_half():
    clinical = table([1, 2, 3, 1, 2] * 2, [0] * 5 + [1] * 5, [1] * 5 + [0] * 5)
    found = router(clinical, [False, True, True], [0, 0, 0, 0, 0, 1, 0, 1, 0, 0])
    variables = [Variable("grade"), Variable("spread", ("no", "yes")), Variable("twin", ("a", "b"))]
    assert found.in_words(variables, clinical) == "hard when spread is yes"
    assert found.hard(patients(clinical)).tolist() == [False] * 5 + [True] * 5


@pytest.mark.parametrize(
    ("wrong", "cut", "words"),
    [
        ([0, 0, 0, 1, 0, 1, 1, 1], None, "hard when grade > 2.5"),
        ([1, 1, 1, 0, 1, 0, 0, 0], None, "hard when grade < 2.5"),
        ([0, 0, 0, 1, 0, 1, 1, 1], 0.01, "every patient is hard"),
        ([1, 0, 1, 0, 1, 0, 1, 0], None, "no patient is hard"),
        ([0] * 8, None, "no patient is hard"),
    ],
)
def test_the_rule_in_words(wrong, cut, words):
    clinical = table([1, 1, 2, 2, 3, 3, 4, 4])
    found = router(clinical, [False], wrong, cut)
    assert found.in_words([Variable("grade")], clinical) == words


def test_an_imputed_value_is_no_third_level_of_a_router():
    found = router(table([0, 0, 0, 0.7, 1, 1, 1, 1]), [False], [1, 1, 0, 0, 0, 0, 0, 1])
    recorded = table([0, 0, 0, np.nan, 1, 1, 1, 1])
    assert found.in_words([Variable("er")], recorded) == "hard when er is 0"
