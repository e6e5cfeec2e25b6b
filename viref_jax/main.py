"""The `viref` command, which is also `python -m viref_jax.main`."""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from viref_jax.commands import demo, describe, evaluate, import_, index, job, search, serve, track
from viref_jax.errors import InputError, printable
from viref_jax.runtime.devices import abandon_job
from viref_jax.runtime.locations import local_path
from viref_jax.runtime.settings import configure_process

_COMMANDS = (demo, search, describe, track, index, serve, job, evaluate, import_)
_ABOUT = """Find an object in video by how it relates to another, or describe it that way.

  viref demo
  viref search "a person walking behind a parked car" --video clip.mp4
  viref --config boxes --workdir RUN --config.data.root=DATA     (short for `viref run`)"""


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words and words[0].startswith(("--config", "--workdir")):
        words.insert(0, "run")
    parser = _parser()
    options, rest = parser.parse_known_args(words)
    if rest and "overrides" not in options:
        parser.error(printable(f"unrecognized arguments: {' '.join(rest)}"))
    options.overrides = rest
    _log_to_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for file names that are not UTF-8
    if argv is None and options.run in (search.run, describe.run):
        _collect_seldom()
    try:
        configure_process()
        # Options that may name a bucket are text; a `Path` is on a disk.
        vars(options).update({key: local_path(one) for key, one in vars(options).items() if isinstance(one, Path)})
        options.run(options)
        sys.stdout.flush()
    except Exception as error:
        abandon_job(error)
        if not isinstance(error, InputError | OSError):
            raise
        if isinstance(error, BrokenPipeError):  # as after `| head`; Python would flush, and fail, again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        print(printable(f"viref: {error}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("viref", description=_ABOUT, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        module.declare(commands)
    return parser


def _collect_seldom() -> None:
    """A short run is mostly imports, whose objects the garbage collector would scan repeatedly, and again at exit."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def _log_to_stderr() -> None:
    log = logging.getLogger("viref_jax")
    log.handlers = [logging.StreamHandler()]
    log.handlers[0].setFormatter(_PrintableFormatter())
    log.setLevel(logging.INFO)
    log.propagate = False


if __name__ == "__main__":
    sys.exit(main())
