"""Starts JAX, alone or as one process of a job, and spreads work over the job's processes and devices."""

import atexit
import itertools
import json
import os
import re
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, TypeVar

import jax
import numpy as np
import platformdirs
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from viref_jax.errors import InputError

Tree = TypeVar("Tree")

_PULSE = 2.0  # seconds between a process's signs of life
_MISSED = 30  # signs that it may miss


def start() -> None:
    """Call before the first computation. Calling it again does nothing."""
    # Where TensorFlow is installed, etils would spend seconds importing it to open a file.
    os.environ.setdefault("EPATH_USE_TF", "0")
    _keep_compilations()
    cluster = cluster_of(os.environ)
    if cluster is not None and not jax.distributed.is_initialized():
        # That service would take SIGTERM for itself, and it does nothing for Ctrl-C or for a single process.
        jax.config.update("jax_enable_preemption_service", False)
        # JAX's own watch, which aborts with a C++ stack, may act after half of its timeout. Ours is to come first.
        jax.distributed.initialize(**cluster, heartbeat_timeout_seconds=200)
        _watch_the_others()
        # On CPUs the first collective waits only briefly for the others, so it comes before their work can differ.
        with _printing_to_stderr():  # Gloo greets on standard output, where --json is to stand alone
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


def _keep_compilations() -> None:
    if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if jax.config.values["jax_compilation_cache_dir"] is None:
        with suppress(OSError):  # a read-only home costs only speed
            folder = platformdirs.user_cache_path("viref-jax") / "compiled"
            folder.mkdir(parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(folder))


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def _watch_the_others() -> None:
    """Ends this process if another falls silent, since a collective may wait for that one for ever."""
    from jax._src.distributed import global_state  # the job's key-value store has no public name

    board: Any = global_state.client
    mine, leaving = f"viref/alive/{global_state.process_id}", threading.Event()

    def watch() -> None:
        before: set[tuple[str, str]] = set()
        missed: Counter[str] = Counter()  # counted in our own pulses, so that a pause of the whole job is none
        for pulse in itertools.count():
            board.key_value_set(mine, str(pulse), allow_overwrite=True)
            now = set(board.key_value_dir_get("viref/alive/"))
            missed, before = Counter({key: missed[key] + 1 for key, _ in now & before}), now
            for key, count in missed.items():
                if count >= _MISSED:
                    _end(_lost(f"process {key.rpartition('/')[2]} has fallen silent"))
            if leaving.wait(_PULSE):
                return board.key_value_delete(mine)

    def run() -> None:
        try:
            watch()
        except jax.errors.JaxRuntimeError as error:  # the store lives in process 0
            _end(_lost(str(error)))

    thread = threading.Thread(target=run, name="watch", daemon=True)
    thread.start()
    # These run in reverse, and before JAX's own handler, which closes the store.
    atexit.register(thread.join)
    atexit.register(leaving.set)


def abandon_job(error: Exception) -> None:
    """In a job of several processes, reports the error and ends this one. An ordinary exit would wait for the rest."""
    if not jax.distributed.is_initialized():
        return
    if isinstance(error, InputError | OSError):
        _end(str(error))
    if re.search(r"gloo|nccl|coordination service", str(error), re.IGNORECASE):
        _end(_lost(str(error)))
    _end("".join(traceback.format_exception(error)))


def _lost(sign: str) -> str:
    return (
        f"lost another process of this job; its output may say why ({sign[:200]}). "
        "Start all of them again to go on from the last checkpoint"
    )


def _end(message: str) -> NoReturn:
    print(f"viref: {message}", file=sys.stderr, flush=True)
    os._exit(1)


def share() -> tuple[int, int]:
    """This is process i of n."""
    return jax.process_index(), jax.process_count()


def leads() -> bool:
    """Whether this is the one process that writes what the whole job shares."""
    return jax.process_index() == 0


def barrier(name: str) -> None:
    """Waits until every process has come to the point of this name."""
    if set(names := gather(name)) != {name}:
        raise RuntimeError(f"the processes of this job are at different points: {names}")


def gather(value: Any) -> list[Any]:
    """Every process's value, in their order. Values travel as JSON, so tuples arrive as lists."""
    if jax.process_count() == 1:
        return [json.loads(json.dumps(value))]
    from jax.experimental.multihost_utils import process_allgather

    text = json.dumps(value).encode()
    longest = int(process_allgather(np.int32(len(text))).max())
    room = max(64, 1 << longest.bit_length())  # each size is compiled
    return [json.loads(row.tobytes()) for row in process_allgather(np.frombuffer(text.ljust(room), np.uint8))]


def mesh() -> Mesh:
    """All of the job's devices along one axis, "data", process by process."""
    return Mesh(np.array(sorted(jax.devices(), key=lambda device: (device.process_index, device.id))), ("data",))


def everywhere() -> NamedSharding:
    return NamedSharding(mesh(), PartitionSpec())


def replicate(tree: Tree) -> Tree:
    """Puts arrays that every process holds alike on every device."""
    return jax.make_array_from_process_local_data(everywhere(), jax.device_get(tree))


def spread(part: Tree) -> Tree:
    """Joins each process's part of a batch into one whose examples are divided among all devices."""
    return jax.make_array_from_process_local_data(NamedSharding(mesh(), PartitionSpec("data")), part)
