"""`viref evaluate`: the paper's measures for a model on a file of expressions."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from viref_jax.commands.shared import Commands, add_command, add_json_option, add_model_option, print_json
from viref_jax.commands.source_options import add_source_options, source_from
from viref_jax.errors import InputError
from viref_jax.training.signals import Signals

_DETAILS = """Each expression ranks the pairs that the file names in its video, and each pair is described once.
Give the footage as --tracks, or as a feature store that `prepare` or `import` made.

  viref evaluate --expressions DATA/dataset_split/test_refexp.csv --tracks DATA"""


def declare(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", "measure a model's ranking and wording", _DETAILS)
    parser.add_argument(
        "--expressions", required=True, type=Path, metavar="CSV", help="rows of video,main,context,text"
    )
    parser.add_argument("--features", metavar="DIR", help="a feature store, instead of --tracks")
    add_model_option(parser)
    parser.add_argument("--scores", metavar="OUT.csv", help="also write every expression's score for every candidate")
    parser.add_argument(
        "--all-pairs",
        type=int,
        nargs="?",
        const=-1,
        default=0,
        metavar="N",
        help="also rank among all pairs that overlap in time; with N, for a seeded sample of N expressions a video",
    )
    parser.add_argument("--search", action="store_true", help="also rank the described pairs as `viref search` does")
    parser.add_argument("--round-trip", action="store_true", help="also rank by what `describe` says of each pair")
    parser.add_argument(
        "--precision",
        choices=("float32", "bfloat16"),
        default="float32",
        help="bfloat16 is faster for a large model, and moves a score by about 0.01",
    )
    add_json_option(parser)
    add_source_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    with Signals().listening():
        _evaluate(options)


def _evaluate(options: argparse.Namespace) -> None:
    from etils import epath

    from viref_jax.data.examples import Examples, listed_pairs, resolve, without_tracks
    from viref_jax.data.expressions import read_expressions
    from viref_jax.evaluation.driver import SCORES_HEADER, evaluate
    from viref_jax.evaluation.protocols import choose_protocols
    from viref_jax.evaluation.report import report
    from viref_jax.features.store import Store
    from viref_jax.features.streams import Features
    from viref_jax.index.model_features import read_features
    from viref_jax.models.folder import load_model
    from viref_jax.runtime import devices
    from viref_jax.runtime.files import check_not_input
    from viref_jax.tracks.source import find_recordings

    source = source_from(options)
    if bool(source) == bool(options.features) or (source and source.detector):
        raise InputError("give the footage as either --tracks or --features")
    scores_file = epath.Path(options.scores) if options.scores else None
    if scores_file and not scores_file.parent.exists():
        raise InputError(f"--scores: there is no folder {scores_file.parent}")
    inputs = [options.expressions, options.features, options.model, *(vars(source).values() if source else ())]
    if scores_file:
        check_not_input(scores_file, inputs, own_header=SCORES_HEADER)
    expressions = read_expressions(options.expressions)
    model, pairs = load_model(options.model), listed_pairs(expressions)
    if source:
        recordings = find_recordings(source, pairs)
        names = [recording.name for recording in recordings]
    else:
        store = Store(options.features)
        names = [name for name in store.names if name in pairs]
    if not names:
        raise InputError(f"{options.expressions}: none of its videos, such as {min(pairs)}, is in the footage given")

    def read(mine: Sequence[str]) -> tuple[Features, Examples]:
        if source:
            features = read_features(model, [recording for recording in recordings if recording.name in mine], pairs)
        else:
            features = Features(store.trajectories(mine), store)
        others = set(names) - set(mine)
        return features, resolve([row for row in expressions if row.video not in others], features.trajectories)

    protocols = choose_protocols(options.all_pairs, search=options.search, round_trip=options.round_trip)
    results = evaluate(model, names, read, protocols, scores_file, options.precision)
    results["without_tracks"] = without_tracks(expressions, names)
    if devices.leads():
        print_json(results) if options.json else print(report(results))
