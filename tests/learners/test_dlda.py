from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyclassifiability.cohort.outcomes import Outcome
from pyclassifiability.learners.dlda import DldaTraining, GeneRanking
from pyclassifiability.learners.expression import _slope
from tests.learners.arrays import on_genes, study_of_arrays


def training(expression, poor, count, rows=None, **options):
    rows = np.arange(len(poor)) if rows is None else rows
    study = study_of_arrays(Outcome.two_classes(poor), expression)
    return DldaTraining(GeneRanking(study, count, **options), rows, poor[rows])


def exact_score(counts, poor, new, count):
    """The definition, in exact arithmetic, for whole numbers."""
    genes = []
    for values, value in zip(counts.T, new.tolist(), strict=True):
        classes = values[~poor].tolist(), values[poor].tolist()
        means = [Fraction(sum(members), len(members)) for members in classes]
        squares = sum((x - mean) ** 2 for xs, mean in zip(classes, means, strict=True) for x in xs)
        genes.append((means[1] - means[0], squares / (len(poor) - 2), value - sum(means) / 2))
    top = sorted(genes, key=lambda gene: -abs(gene[0]))[:count]
    floor = min((variance for _, variance, _ in top if variance), default=None)
    if floor is None:
        return 0.0
    return float(sum(d * offset / (variance or floor / 10**7) for d, variance, offset in top))


def test_a_case_worked_by_hand():
    # The first gene has means 1 and 5 and variance 2. The second differs by less.
    expression = np.array([[0.0, 0], [2, 1], [4, 1], [6, 2]])
    model = training(expression, np.array([False, False, True, True]), count=1).fit()
    assert model.genes.tolist() == [0]
    assert model.of(on_genes(np.array([[4.0, -9], [3, 9]]))).tolist() == [2, 0]


def test_a_tie_goes_to_the_earlier_gene_despite_rounding_noise():
    expression = np.array([[0, 0], [1, 1], [0.3, 0.3 + 1e-13], [1.3, 1.3 + 1e-13]])
    assert training(expression, np.arange(4) > 1, count=1).fit().genes.tolist() == [0]


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 2**32),
    patients=st.integers(4, 14),
    genes=st.integers(1, 24),
    count=st.integers(1, 30),
    spread=st.sampled_from([2, 3, 50]),
    copies=st.integers(0, 4),
    offset=st.sampled_from([0, 0.1, 12.7]),
)
def test_leave_one_out_equals_refitting(seed, patients, genes, count, spread, copies, offset):
    generator = np.random.default_rng(seed)
    poor = generator.permutation(patients) < generator.integers(2, patients - 1)
    counts = generator.integers(0, spread, (patients, genes))
    counts[:, generator.random(genes) < 0.3] = 1
    counts[generator.integers(patients), generator.integers(genes)] += 40
    rows = np.concatenate([np.arange(patients), generator.integers(0, patients, copies)])

    scores = training(counts / 10 + offset, poor, count, rows).leave_one_out()

    for score, row in zip(scores, rows, strict=True):
        others = rows[rows != row]
        expected = exact_score(counts[others], poor[others], counts[row], count)
        # A zero variance multiplies the rounding of the inputs themselves by ten million.
        assert score == pytest.approx(expected, rel=1e-9, abs=1e-5)
        assert (score > 0) == (expected > 0) or abs(expected) < 1e-5


@pytest.mark.parametrize("moderated", [False, True])
def test_leave_one_out_of_many_genes_equals_refitting_on_all_of_them(moderated):
    generator = np.random.default_rng(1)
    poor = np.arange(30) % 3 == 0
    expression = generator.standard_t(3, (30, 4000)) * generator.uniform(0.1, 2, 4000)
    expression[:, :1200] = 0
    scores = training(expression, poor, 200, moderated=moderated).leave_one_out()
    for row, score in enumerate(scores):
        others = np.delete(np.arange(30), row)
        model = training(expression, poor, 200, others, moderated=moderated).fit()
        assert score == pytest.approx(model.of(on_genes(expression[[row]]))[0], rel=1e-11)
        if not moderated:
            means = [expression[others[poor[others] == k]].mean(axis=0) for k in (0, 1)]
            assert set(model.genes) == set(np.argsort(-np.abs(means[1] - means[0]))[:200])


@pytest.mark.parametrize("scores", [[-9e9, -1, 1, 9e9], [5, 5, -5, -5], [0, 0, 0, 0]])
def test_the_slope_stays_finite_and_positive(scores):
    assert 0 < _slope(np.array(scores, dtype=float), np.arange(4) > 1) < 10


def test_genes_that_one_patient_kept_out_of_the_top_enter_without_that_patient():
    generator = np.random.default_rng(2)
    poor, counts = np.arange(20) < 10, generator.integers(0, 3, (20, 60))
    counts[0, :30] += 500
    scores = training(counts * 1.0, poor, 20).leave_one_out()
    assert scores[0] == pytest.approx(exact_score(counts[1:], poor[1:], counts[0], 20))
