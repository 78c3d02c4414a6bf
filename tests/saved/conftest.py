import pytest

from pyclassifiability.analyses.fit import fit
from tests.saved.tables import cohort_of, tables


@pytest.fixture(scope="session")
def multistep():
    return fit(cohort_of(*tables(seed=1)), n_genes=300)
