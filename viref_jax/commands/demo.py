"""`viref demo`: a search and a description on a made-up scene, with no download."""

import argparse
import shlex
from pathlib import Path

import viref_jax
from viref_jax.commands.shared import Commands, add_command
from viref_jax.runtime.outputs import save

_DETAILS = """It paints a scene in which all people look alike, and so do all cars, so only motion tells them apart.
It finds a pair in the scene and describes another. Nothing is downloaded."""
_SECOND_SENTENCE = "a person passing by a parked car"


def declare(commands: Commands) -> None:
    parser = add_command(commands, "demo", "try it on a sample scene", _DETAILS)
    parser.add_argument(
        "--out", type=Path, default=Path("viref-demo"), metavar="DIR", help="where to write (default: ./viref-demo)"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from viref_jax.render.moments import Moment
    from viref_jax.render.results import picture
    from viref_jax.sample.dataset import DEMO_DESCRIBED, DEMO_SENTENCE, write_demo

    tracks, video = write_demo(options.out)
    viref = viref_jax.load(appearance="none")
    footage = viref.footage(tracks, video=video)
    print(
        f"Painted {video}: {len(footage.features.trajectories.ids)} people and cars that only their motion tells apart."
    )

    best = viref.search(DEMO_SENTENCE, tracks, video=video, top=1)[0]
    print(f'\nSearch for "{DEMO_SENTENCE}"')
    print(f"  main {best.main}, context {best.context}, from {best.start_s:.1f} to {best.end_s:.1f} s")
    print(f"  see {save(options.out / 'found.png', picture(Moment.of(footage, best), best, DEMO_SENTENCE))}")

    said = viref.describe(tracks, DEMO_DESCRIBED, video=video, top=1)[0]
    print(f"\nDescribe object {DEMO_DESCRIBED}")
    print(f'  "{said.text}" (context {said.context})')
    print(f"  see {save(options.out / 'described.png', picture(Moment.of(footage, said), said, said.text))}")

    index, shown = options.out / "index", options.out / "results"
    print("\nTry next:")
    for command in (
        ("index", "--tracks", tracks, "--video", video, "--appearance", "none", "--out", index),
        ("search", _SECOND_SENTENCE, "--index", index, "--top", 3, "--clips", shown, "--attention", shown),
        ("serve", "--index", index),
    ):
        print(f"  viref {shlex.join(map(str, command))}")
