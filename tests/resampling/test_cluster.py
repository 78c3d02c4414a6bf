import threading

import pytest
from distributed import Client, LocalCluster

import pyclassifiability as pc

OPTIONS = {"repeats": 2, "n_genes": 30, "permutations": 2, "permutation_repeats": 1}
COHORT = pc.simulate(patients=24, genes=80)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def expected():
    return pc.compare(COHORT, jobs=1, **OPTIONS).tables()


def assert_identical(result, expected):
    assert result.tables().keys() == expected.keys()
    for name, table in result.tables().items():
        assert table.equals(expected[name]), name


def test_two_local_workers_equal_one(expected):
    assert_identical(pc.compare(COHORT, jobs=2, **OPTIONS), expected)


def test_a_cluster_equals_one_worker_and_keeps_no_data(client, expected):
    assert_identical(pc.compare(COHORT, client=client.scheduler.address, **OPTIONS), expected)
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not any("pyclassifiability" in name for names in plugins.values() for name in names)


def test_a_worker_killed_mid_run_changes_nothing(client, expected):
    victim = next(iter(client.cluster.workers.values()))
    first_pid, scheduler = victim.pid, client.cluster.scheduler
    before, finished = scheduler.n_tasks, threading.Event()

    def kill_once_work_is_out():
        while scheduler.n_tasks < before + 20 and not finished.wait(0.005):
            pass
        victim.process.process._process.kill()

    killer = threading.Thread(target=kill_once_work_is_out)
    killer.start()
    try:
        assert_identical(pc.compare(COHORT, client=client, **OPTIONS), expected)
    finally:
        finished.set()
        killer.join()
    client.wait_for_workers(2, timeout=60)
    assert victim.pid != first_pid


def test_added_value_is_the_same_on_a_cluster(client):
    cohort = pc.simulate("additive", patients=60, genes=80)
    expected = pc.added_value(cohort, repeats=2, jobs=1).tables()
    assert_identical(pc.added_value(cohort, repeats=2, client=client), expected)
