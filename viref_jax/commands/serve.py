"""`viref serve`: a search page and a JSON API for an index."""

import argparse
import ipaddress
import logging
import socket
import threading
from pathlib import Path

import viref_jax
from viref_jax.commands.shared import Commands, add_command
from viref_jax.errors import InputError

_DETAILS = """Type a sentence, play the moments that match, browse objects, draw zones and add videos.
Only this machine can reach the page, unless --host says otherwise; there is no login.

  viref index --tracks tracks/ --video videos/ --out INDEX
  viref serve --index INDEX"""

_log = logging.getLogger(__name__)


def declare(commands: Commands) -> None:
    parser = add_command(commands, "serve", "search an index from a browser", _DETAILS)
    parser.add_argument("--index", required=True, type=Path, metavar="DIR", help="a folder made by `viref index`")
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="0 takes any free one (default: 8000)")
    parser.add_argument("--host", default="127.0.0.1", help="the address or name to listen on (default: 127.0.0.1)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    import uvicorn
    from tqdm import tqdm

    from viref_jax.web.answers import Answers
    from viref_jax.web.app import make_app
    from viref_jax.web.served import ServedIndex

    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which Python reports as leaked after a SIGTERM
    served = ServedIndex(viref_jax.load(), options.index)
    served.current().model()  # a damaged index or model stops us here, and not every request
    with _listen(options.host, options.port) as listener:
        address, port = listener.getsockname()[:2]
        if not (is_local := ipaddress.ip_address(address).is_loopback):
            _log.warning("There is no login: whoever can reach %s can watch this footage.", options.host)
            _log.info("Adding videos and drawing zones are off beyond loopback.")
        _log.info("Warming up")
        Answers(served).warm_up()
        app = make_app(served, (options.host, socket.gethostname()), writable=is_local)
        shown = "localhost" if ipaddress.ip_address(address).is_unspecified else options.host
        print(f"Serving http://{f'[{shown}]' if ':' in shown else shown}:{port}/ until Ctrl-C", flush=True)
        # A request fails if we close its idle connection just then, so we outwait clients, which close their own.
        config = uvicorn.Config(app, log_level="warning", timeout_keep_alive=75, timeout_graceful_shutdown=3)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port < 1 << 16:
        raise InputError(f"--port is {port}; give a number from 0 to 65535")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}; try another --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small answer waits 40 ms for an ACK
    return listener
