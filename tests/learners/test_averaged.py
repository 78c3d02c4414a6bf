import numpy as np
import pytest

import pyclassifiability as pc
from pyclassifiability.learners.averaged import Family, fit_family

VARIABLES = ["age", "sex", "grade", "size", "spread"]


def sample(setting, patients, seed):
    return pc.features_and_outcome(pc.simulate(setting, patients=patients, genes=200, seed=seed))


def test_the_mode_and_the_evidence_are_those_of_a_grid():
    generator = np.random.default_rng(0)
    features = np.c_[np.ones(60), generator.normal(size=(60, 2))]
    poor, weights = features[:, 2] + generator.normal(size=60) > 0, generator.uniform(0, 2, 60)
    family = Family(np.array([[0, 2]]), mean=np.zeros(2), sd=np.full(2, 1.5))
    fits = fit_family(family, features, poor, weights[None])

    a, b = np.meshgrid(*[np.arange(-4, 4, 0.02)] * 2)
    margins = (a[..., None] + b[..., None] * features[:, 2]) * np.where(poor, 1, -1)
    prior = np.exp(-(a**2 + b**2) / (2 * 1.5**2)) / (2 * np.pi * 1.5**2)
    density = np.exp(-np.logaddexp(0, -margins) @ weights) * prior
    peak = [a.flat[density.argmax()], 0, b.flat[density.argmax()]]
    np.testing.assert_allclose(fits.coefficients[0, 0], peak, atol=0.02)
    assert fits.log_evidence[0, 0] == pytest.approx(np.log(density.sum() * 0.02**2), abs=0.05)


def test_it_finds_a_planted_router():
    model = pc.AveragedClassifier(variables=VARIABLES, n_genes=60).fit(*sample("routing", 150, 1))
    assert model.router_weights_["spread"] > 0.9
    assert model.score(*sample("routing", 1000, 2)) > 0.85


@pytest.mark.parametrize("setting", ["genes", "clinical", "additive"])
def test_it_does_not_split_a_uniform_cohort(setting):
    model = pc.AveragedClassifier(variables=VARIABLES, n_genes=60).fit(*sample(setting, 200, 1))
    assert model.router_weights_.sum() < 0.2


def test_with_constant_variables_it_follows_the_genes():
    X, y = sample("genes", 60, 1)
    X = X.drop(columns=VARIABLES).assign(stage=3)
    model = pc.AveragedClassifier(variables=["stage"], n_genes=60).fit(X, y)
    assert model.router_weights_.tolist() == [0]
    assert model.score(X, y) > 0.8
