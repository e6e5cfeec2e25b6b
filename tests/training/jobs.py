"""Runs `viref` in processes of its own, forked from one that has done the importing, and brings mishaps on them."""

import atexit
import gc
import json
import multiprocessing
import os
import resource
import signal
import socket
import sys
import tempfile
import threading
import time
import warnings
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import jax
import numpy as np

from tests.training import bucket
from viref_jax.main import main
from viref_jax.runtime import accelerator, devices
from viref_jax.tracks.source import Recording
from viref_jax.training.batches import Batches
from viref_jax.training.progress import Progress
from viref_jax.training.saving import Saver
from viref_jax.training.signals import Signals

TINY = Path(__file__).with_name("tiny.py")
_CONTEXT = multiprocessing.get_context("forkserver")
_IMPORTS = ["viref_jax.training.job", "viref_jax.training.loop", "orbax.checkpoint", "tensorflow_datasets"]
_CONTEXT.set_forkserver_preload([*_IMPORTS, "viref_jax.evaluation.driver", "viref_jax.render.curves"])


class Ended(NamedTuple):
    status: int
    output: str  # both streams
    stdout: str


class Launcher:
    def __init__(self, data, scratch):
        self.data, self._scratch, self.bucket = data, scratch, scratch / "bucket"

    def words(self, workdir, *settings, command="train"):
        settings = [f"--config.{setting}" for setting in (f"data.root={self.data}", *settings)]
        return [*command.split(), f"--config={TINY}", f"--workdir={workdir}", *settings]

    def _start(self, words, mishap=None, cpus=1, environment=()):
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        arguments = (words, mishap, cpus, dict(environment), folder, self._scratch / "compiled", self.bucket)
        process = _CONTEXT.Process(target=_run, args=arguments, daemon=True)
        process.start()
        process.folder = folder
        return process

    def run(self, words, mishap=None, cpus=1, expect=0):
        ended = _wait(self._start(words, mishap, cpus))
        assert ended.status == expect, ended.output
        return ended.output

    def run_for_json(self, words):
        ended = _wait(self._start(words))
        assert ended.status == 0, ended.output
        return json.loads(ended.stdout)

    def run_two(self, words, mishaps=(None, None), second_hangs=False):
        """Two processes of two devices."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        shared = {"JAX_COORDINATOR_ADDRESS": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
        processes = [self._start(words, mishaps[n], 2, shared | {"VIREF_PROCESS": f"{n}/2"}) for n in (0, 1)]
        return [_wait(processes[0]), _wait(processes[1], 0 if second_hangs else 600)]


def outcome(workdir):
    """The log, and the manifests with digests of the model's and the last checkpoint's arrays."""
    last = workdir / f"checkpoints/{checkpoints(workdir)[-1]}/record/metadata"
    return [path.read_bytes() for path in (workdir / "model.json", workdir / "log.jsonl", last)]


def rows(workdir):
    return [json.loads(line) for line in (workdir / "log.jsonl").read_text().splitlines()]


def checkpoints(workdir):
    return sorted(int(path.name) for path in (workdir / "checkpoints").iterdir() if path.name.isdigit())


def _wait(process, seconds=600):
    process.join(seconds)
    process.kill()
    process.join()
    stdout, stderr = ((process.folder / name).read_text() for name in ("1", "2"))
    return Ended(process.exitcode, stderr + stdout, stdout)


def _run(words, mishap, cpus, environment, folder, compiled, objects):
    gc.disable()  # each pass would copy the pages of all that was imported before the fork
    for stream in (1, 2):
        os.dup2(os.open(folder / str(stream), os.O_WRONLY | os.O_CREAT), stream)
    os.environ.update({"VIREF_PROCESS": "", **environment})
    os.chdir(folder)
    sys.addaudithook(_forbid_network)
    bucket.stand_in(objects)
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", cpus)
    jax.config.update("jax_disable_most_optimizations", True)
    jax.config.update("jax_compilation_cache_dir", os.environ.get("JAX_COMPILATION_CACHE_DIR", str(compiled)))
    warnings.filterwarnings("ignore", "Error reading persistent compilation cache")  # another worker is writing it
    # JAX lets only process 0 write to the cache, so the other would compile at every start.
    jax._src.compiler.distributed = SimpleNamespace(global_state=SimpleNamespace(process_id=0, client=None))
    # Gloo would listen on the address of the machine's name, and JAX has no setting for that.
    xla = jax._src.lib._jax
    xla.make_gloo_tcp_collectives = partial(xla.make_gloo_tcp_collectives, hostname="127.0.0.1")
    if mishap:
        mishap()
    try:
        sys.exit(main([str(word) for word in words]))
    finally:
        atexit._run_exitfuncs()  # a forked process would skip them


def _forbid_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        print(f"the job reached for the network: {event} {arguments}", flush=True)
        os._exit(99)


def signal_at(step, number):
    """Signals once the step is counted, and waits until the job has heard it."""
    count, hold, holding = Progress.count, Signals.hold, set()

    def count_then_signal(progress, losses):
        count(progress, losses)
        if progress.step == step:
            os.kill(os.getpid(), number)
            while not any(signals.received for signals in holding):
                time.sleep(0.001)

    Progress.count, Signals.hold = count_then_signal, lambda signals: (holding.add(signals), hold(signals))


def kill_between_saves(step):
    """Dies at this step, with every earlier save complete."""
    save = Saver.save
    Saver.save = lambda saver, *rest: (save(saver, *rest), saver.wait())
    signal_at(step, signal.SIGKILL)


def as_accelerator():
    accelerator.present = lambda: True


def impatient(mishap=None):
    """For every process of a job, as the timeout also sets how often each sends a heartbeat."""
    devices._HEARTBEAT_TIMEOUT = 10
    if mishap:
        mishap()


def signal_in(module, function, number):
    """Signals from within a function that then never returns."""

    def stuck(*_, **__):
        os.kill(os.getpid(), number)
        threading.Event().wait()

    setattr(sys.modules[module], function, stuck)


def kill_at_change(folder, count):
    """Dies just before its `count`-th change to a path with this start, however loaded the machine is."""
    changes = []

    def hook(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.rename", "os.mkdir", "os.remove")) and str(arguments[0]).startswith(str(folder)):
            changes.append(event)
            if len(changes) == count:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def tell_videos():
    """Prints "read NAME" for each video whose tracks this process reads."""
    read = Recording.read
    Recording.read = lambda recording: print(f"read {recording.name}", file=sys.stderr) or read(recording)


def limit_files(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def poison_from(first):
    read = Batches.__call__

    def poisoned(batches, step, *share):
        batch = read(batches, step, *share)
        return batch._replace(streams=tuple(x * np.nan for x in batch.streams)) if step >= first else batch

    Batches.__call__ = poisoned
