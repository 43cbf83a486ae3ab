import warnings
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import latentome as lt
from latentome.cli import main
from latentome.training.runtime import one_thread

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _small_problems_need_one_thread():
    with one_thread():
        yield


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the real data is not in ../shared")
    return folder


@pytest.fixture(scope="session")
def cells():
    return lt.simulate_cells(n_cells=1200, n_genes=200)


@pytest.fixture(scope="session")
def new_cells():
    return lt.simulate_cells(n_cells=1500, n_genes=200, seed=1)


@pytest.fixture(scope="session")
def sisua(cells):
    return lt.SISUA().fit(cells, labels_key="cell_type").fit_states(cells)


@pytest.fixture(scope="session")
def patients():
    """The first 200 are the training cohort."""
    return lt.simulate_cohort(n_patients=300, n_genes=600, n_mirnas=60, shares=(0.5, 0.3, 0.2))


@pytest.fixture(scope="session")
def cohort(patients):
    return patients[:200].copy()


@pytest.fixture
def new_patients(patients):
    return patients[200:].copy()


@pytest.fixture(scope="session")
def vqrim(cohort):
    return lt.VQRIM().fit(cohort)


@pytest.fixture
def quiet():
    """For tests whose subject is not the warnings."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lt.DataWarning)
        yield


@pytest.fixture(scope="session")
def latentome():
    """Runs the command line in this process, and returns its exit status."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code

    return run
