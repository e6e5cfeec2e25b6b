"""How well PETS09 is tracked and searched from its video alone.

    python -m tools.accuracy.tracking PETS09 [--no-sentences]

PETS09 holds vtest.avi, its MOTChallenge gt.txt, and queries.csv with the columns expression and accepted_pairs.
"""

import argparse
import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import viref_jax
from tools.accuracy.identities import Identities, score_identities
from viref_jax.tracks.scene import Track
from viref_jax.tracks.source import Source, find_recordings


def true_tracks(pets: Path) -> Sequence[Track]:
    return find_recordings(Source(pets / "gt.txt", pets / "vtest.avi", label="person"))[0].read().tracks


def score_people(truth: Sequence[Track], found: Sequence[Track]) -> Identities:
    return score_identities(truth, [track for track in found if track.label == "person"])


def true_id(truth: Sequence[Track], track: Track, frames: np.ndarray) -> object:
    """Of the true track that this one covers in most of these frames; None if it covers none in half of them."""
    rows = np.isin(track.frames, frames)
    part = Track(track.id, track.label, track.frames[rows], track.boxes[rows])
    shares = [score_identities([one], [part]).precision for one in truth]
    return truth[int(np.argmax(shares))].id if max(shares) >= 0.5 else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pets", type=Path)
    parser.add_argument("--no-sentences", action="store_true", help="leave out the search, which needs looks")
    options = parser.parse_args()
    video, truth = options.pets / "vtest.avi", true_tracks(options.pets)
    scene = find_recordings(Source(video))[0].read()
    print("people: IDF1 {:.3f}, precision {:.3f}, recall {:.3f}".format(*score_people(truth, scene.tracks)), flush=True)
    if options.no_sentences:
        return

    viref, by_id = viref_jax.load(), {track.id: track for track in scene.tracks}
    with (options.pets / "queries.csv").open(newline="") as file:
        queries = list(csv.DictReader(file))
    right = np.zeros(2, int)
    for query in queries:
        pairs = ["nothing"] * 2
        for best in viref.search(query["expression"], video, top=1):
            tracks = [by_id[id_] for id_ in best.objects[:2]]
            moment = np.arange(round(best.start_s * scene.fps), round(best.end_s * scene.fps) + 1)
            pairs[0] = ":".join(str(true_id(truth, track, track.frames)) for track in tracks)
            pairs[1] = ":".join(str(true_id(truth, track, moment)) for track in tracks)
        right += (is_right := np.isin(pairs, query["accepted_pairs"].split()))
        if not is_right.all():
            print(f"  {query['expression']}: {pairs[0]} ({pairs[1]} at the time), not {query['accepted_pairs']}")
    print(
        f"sentences: of {len(queries)}, the first result is right for {right[0]} by whom its tracks mostly follow, "
        f"and for {right[1]} by whom they follow during the result"
    )


if __name__ == "__main__":
    main()
