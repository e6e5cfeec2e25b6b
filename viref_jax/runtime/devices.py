"""The processes of a job. A process on its own never imports JAX here."""

import json
import os
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from viref_jax.errors import InputError

_HEARTBEAT_TIMEOUT = 100  # seconds of silence from one process after which JAX aborts the others


def start() -> None:
    """Joins the cluster that the environment describes, if any. For programs to call, before any computation."""
    if (cluster := cluster_of(os.environ)) is None:
        return
    import jax

    if not jax.distributed.is_initialized():
        # That service would take SIGTERM for itself, and it does nothing for Ctrl-C or for a single process.
        jax.config.update("jax_enable_preemption_service", False)
        jax.distributed.initialize(**cluster, heartbeat_timeout_seconds=_HEARTBEAT_TIMEOUT)
        # On CPUs the first collective has a short timeout, so run it while the processes are still in step.
        with _stdout_to_stderr():  # Gloo prints a greeting, which would corrupt --json output
            barrier("start")


def cluster_of(environment: Mapping[str, str]) -> dict[str, Any] | None:
    """The arguments of `jax.distributed.initialize`, or None for a process on its own.

    JAX's own detection may ask a metadata server, so it runs only on request or where the environment shows a cluster.
    """
    asked = environment.get("VIREF_PROCESS", "")
    if asked == "auto":
        return {}
    if asked:
        place = re.fullmatch(r"(\d+)/(\d+)", asked)
        if not place or int(place[1]) >= int(place[2]):
            raise InputError(f"VIREF_PROCESS is {asked!r}; give auto, or I/N for process I of N, counted from 0")
        if int(place[2]) == 1:
            return None
        if not re.fullmatch(r".+:\d+", environment.get("JAX_COORDINATOR_ADDRESS", "")):
            raise InputError(f"VIREF_PROCESS={asked} needs JAX_COORDINATOR_ADDRESS, the HOST:PORT of process 0")
        return {"process_id": int(place[1]), "num_processes": int(place[2]), "cluster_detection_method": "deactivate"}
    # Only srun sets this. SLURM_NTASKS is also set in a batch script, which is a single process.
    if int(environment.get("SLURM_STEP_NUM_TASKS", 1)) > 1:
        return {"cluster_detection_method": "slurm"}
    if "," in environment.get("TPU_WORKER_HOSTNAMES", ""):
        return {"cluster_detection_method": "gketpu"}
    return None


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def abandon_job(error: Exception) -> None:
    """In a job of several processes, reports the error and ends this one. An ordinary exit would wait for the rest."""
    if "jax" not in sys.modules or not sys.modules["jax"].distributed.is_initialized():
        return
    if isinstance(error, InputError | OSError):
        message = str(error)
    elif re.search(r"gloo|nccl|coordination service", str(error), re.IGNORECASE):
        message = (
            f"lost another process of this job; its output may say why ({str(error)[:200]}). "
            "Start all of them again to resume from the last checkpoint"
        )
    else:
        message = "".join(traceback.format_exception(error))
    print(f"viref: {message}", file=sys.stderr, flush=True)
    os._exit(1)


def share() -> tuple[int, int]:
    """This process's index, and the number of processes."""
    if "jax" not in sys.modules:
        return 0, 1
    import jax

    return jax.process_index(), jax.process_count()


def leads() -> bool:
    """Whether this is the one process that writes the job's shared files."""
    return share()[0] == 0


def barrier(name: str) -> None:
    """Waits until every process has reached the barrier of this name."""
    if set(names := gather(name)) != {name}:
        raise RuntimeError(f"the processes of this job are at different barriers: {names}")


def gather(value: Any) -> list[Any]:
    """Every process's value, in their order. Values travel as JSON, so tuples arrive as lists."""
    text = json.dumps(value).encode()
    if share()[1] == 1:
        return [json.loads(text)]
    import numpy as np
    from jax.experimental.multihost_utils import process_allgather

    longest = int(process_allgather(np.int32(len(text))).max())
    padded = text.ljust(max(64, 1 << longest.bit_length()))  # to a power of two, as each size is compiled
    return [json.loads(row.tobytes()) for row in process_allgather(np.frombuffer(padded, np.uint8))]
