"""The measures of relations as users meet them: a sentence goes through the parser and the search."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tools.accuracy.occurrences import PASSING_ONE_WHO_STANDS, Find, Occurrence
from viref_jax.data.expressions import read_expressions
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.footage import read_footage
from viref_jax.language.conditions import affirmed
from viref_jax.language.query import Clause, Object, Query
from viref_jax.relations.table import RELATIONS
from viref_jax.relations.wordings import parse_query, say
from viref_jax.search.corpus import Corpus
from viref_jax.search.engine import Search
from viref_jax.tracks.scene import Scene
from viref_jax.tracks.source import Source, find_recordings

_SENTENCES = {
    "getting in": "a person getting into a vehicle",
    "getting out": "a person getting out of a vehicle",
    "side by side": "something moving side by side with something",
    PASSING_ONE_WHO_STANDS: "something passing something that is standing",
}


def corpus_of(scenes: Sequence[Scene]) -> Corpus:
    return Corpus(Catalogue.join([Catalogue.of(read_footage(None, scene, None)) for scene in scenes]))


def by_search(scenes: Sequence[Scene]) -> Find:
    corpus = corpus_of(scenes)

    def find(name: str) -> list[Occurrence]:
        found = Search(corpus, parse_query(_SENTENCES.get(name) or _sentence_for(name))).find(every=True)
        return [Occurrence(one.video, one.objects, one.start_s, one.end_s, one.confidence) for one in found if one.good]

    return find


def _sentence_for(name: str) -> str:
    arity = RELATIONS[name].arity
    return say(Query([Object()] * arity, Clause(name, tuple(range(arity)))))


def crowd_shares(root: Path) -> dict[str, float]:
    """Of METU-VIREF's training sentences: how many have their relation understood, and of those their pair accepted.

    A pair is accepted if the search for the whole sentence calls it good, classes included. The reverse counts for
    relations with a direction, and the opposite for those that have one.
    """
    by_video, counts = defaultdict(list), Counter()
    for expression in read_expressions(root / "dataset_split" / "train_refexp.csv"):
        by_video[expression.video].append(expression)
    for recording in find_recordings(Source(root), by_video):
        corpus = corpus_of([recording.read()])
        for expression in by_video[recording.name]:
            query = parse_query(expression.text)
            of_both = [clause for clause in affirmed(query.condition) if set(clause.objects) >= {0, 1}]
            counts["all"] += 1
            if not any(clause.relation for clause in of_both):
                continue
            find = corpus.catalogue.trajectories.find
            pair = np.array([[find(recording.name, expression.main), find(recording.name, expression.context)]])
            counts["understood"] += 1
            counts["accepted"] += _is_good(corpus, query, pair)
            counts["relation accepted"] += _is_good(corpus, _classless(query), pair)
            clause = next(clause for clause in of_both if clause.relation)
            if (relation := RELATIONS.get(clause.relation)) and relation.arity == 2:
                bare = Query([Object(), Object()], clause)
                if not relation.symmetric:
                    counts["directed"] += 1
                    counts["reverse refused"] += not _is_good(corpus, bare, pair[:, ::-1])
                if relation.opposite:
                    counts["opposed"] += 1
                    opposite = Query(bare.objects, Clause(relation.opposite, clause.objects))
                    counts["opposite refused"] += not _is_good(corpus, opposite, pair)
    wholes = {"understood": "all", "reverse refused": "directed", "opposite refused": "opposed"}
    shares = ("understood", "accepted", "relation accepted", "reverse refused", "opposite refused")
    return {share: counts[share] / counts[wholes.get(share, "understood")] for share in shares}


def _classless(query: Query) -> Query:
    return Query([Object()] * len(query.objects), query.condition)


def _is_good(corpus: Corpus, query: Query, pair: np.ndarray) -> bool:
    search = Search(corpus, query)
    return bool(len(search.matches(pair[:, : search.leading]).keys))
