"""Which environments start a job of several processes. Running one is in tests/training."""

import pytest

from viref_jax.errors import InputError
from viref_jax.runtime.devices import cluster_of

COORDINATOR = {"JAX_COORDINATOR_ADDRESS": "127.0.0.1:1234"}


@pytest.mark.parametrize(
    "environment",
    [
        {},
        {"VIREF_PROCESS": "0/1"},
        {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "8"},  # a batch script, outside srun
        {"SLURM_NTASKS": "8", "SLURM_STEP_NUM_TASKS": "1"},
        {"SLURM_STEP_NUM_TASKS": "8", "VIREF_PROCESS": "0/1"},  # tasks that are jobs of their own
        {"TPU_WORKER_HOSTNAMES": "localhost"},
    ],
)
def test_a_process_on_its_own_looks_for_no_cluster(environment):
    assert cluster_of(environment) is None


@pytest.mark.parametrize(
    ("environment", "method"),
    [({"SLURM_STEP_NUM_TASKS": "2"}, "slurm"), ({"TPU_WORKER_HOSTNAMES": "a,b"}, "gketpu")],
)
def test_a_cluster_is_asked_for_by_a_name_that_jax_knows(environment, method):
    from jax._src.clusters import ClusterEnv

    assert cluster_of(environment) == {"cluster_detection_method": method}
    assert method in {cluster.name for cluster in ClusterEnv._cluster_types}


def test_detection_is_left_to_jax_only_on_request():
    assert cluster_of({"VIREF_PROCESS": "auto"}) == {}
    assert cluster_of({"VIREF_PROCESS": "1/3", "SLURM_STEP_NUM_TASKS": "2", **COORDINATOR}) == {
        "process_id": 1,
        "num_processes": 3,
        "cluster_detection_method": "deactivate",
    }


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"VIREF_PROCESS": "2/2", **COORDINATOR}, "counted from 0"),
        ({"VIREF_PROCESS": "yes", **COORDINATOR}, "give auto, or I/N"),
        ({"VIREF_PROCESS": "0/2"}, "needs JAX_COORDINATOR_ADDRESS"),
        ({"VIREF_PROCESS": "0/2", "JAX_COORDINATOR_ADDRESS": "host"}, "HOST:PORT"),
    ],
)
def test_a_place_that_makes_no_sense_is_refused(environment, message):
    with pytest.raises(InputError, match=message):
        cluster_of(environment)
