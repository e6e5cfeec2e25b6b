import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import threading

import av
import httpx
import numpy as np
import pytest
import uvicorn
from PIL import Image

import viref_jax
from tests.tracks.tracking.conftest import detector  # noqa: F401 (a fixture)
from tests.web.footage import WALKERS, write_rows
from viref_jax.web.app import make_app
from viref_jax.web.served import ServedIndex


@pytest.fixture(scope="session")
def hostile_name():
    return "<img src=x onerror=alert(1)> & #é"


@pytest.fixture(scope="session")
def index(tmp_path_factory, hostile_name):
    """The same tracks three times: with a video that no browser plays, with a folder of frames, and with neither."""
    root = tmp_path_factory.mktemp("footage")
    (root / "frames").mkdir()
    with av.open(root / "old.avi", "w") as container:
        stream = container.add_stream("msmpeg4", rate=10, width=320, height=180)
        for number in range(30):
            image = Image.fromarray(np.full((180, 320, 3), (40, 120, 40), np.uint8))
            image.save(root / "frames" / f"{number:03}.png")
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())
    viref = viref_jax.load(appearance="none")
    for name, options in {
        "old": {"video": root / "old.avi"},
        "frames": {"video": root / "frames", "fps": 10},
        hostile_name: {"fps": 10, "size": (320, 180)},
    }.items():
        viref.index(write_rows(root / f"{name}.csv", WALKERS), root / "index", **options)
    return root / "index"


@pytest.fixture(scope="session")
def address(index):
    """Of the real command. It must end on Ctrl-C, and have logged no traceback."""
    command = [sys.executable, "-m", "viref_jax.main", "serve", "--index", index, "--port", "0"]
    log, environment = index.parent / "server.log", os.environ | {"VIREF_PROCESS": ""}
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=environment, text=True) as server,
    ):
        try:
            printed = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())
            assert printed, log.read_text()
            yield printed[0]
            server.send_signal(signal.SIGINT)
            server.wait(30)
        finally:
            server.kill()
    assert "Traceback" not in log.read_text()


@pytest.fixture(scope="session")
def client(address):
    with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        yield client


class Site:
    """A server in this process, for an index that one test fills and changes."""

    def __init__(self, folder, listener):
        self.folder, self.index, self.viref = folder, folder / "index", viref_jax.load(appearance="none")
        self.address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.client = httpx.Client(base_url=self.address, headers={"Origin": self.address}, timeout=60, trust_env=False)

    def add(self, name, rows, video=None):
        options = {"video": video} if video else {"fps": 10, "size": (320, 180)}
        self.viref.index(write_rows(self.folder / f"{name}.csv", rows), self.index, **options)


@contextlib.contextmanager
def _serving(folder, writable):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        site = Site(folder, listener)
        app = make_app(ServedIndex(site.viref, site.index), writable=writable)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        with site.client:
            yield site
        server.should_exit = True
        thread.join()


@pytest.fixture
def site(tmp_path):
    with _serving(tmp_path, writable=True) as site:
        yield site


@pytest.fixture
def read_only_site(tmp_path):
    with _serving(tmp_path, writable=False) as site:
        yield site
