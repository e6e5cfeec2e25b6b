"""The measures of relations as users meet them: a sentence goes through the parser and the search."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tools.accuracy.occurrences import PASSING_ONE_WHO_STANDS, Find, Occurrence
from viref_jax.data.expressions import read_expressions
from viref_jax.errors import InputError
from viref_jax.index.catalogue import Catalogue
from viref_jax.index.footage import read_footage
from viref_jax.language.conditions import affirmed
from viref_jax.language.query import Clause, Object, Query, clauses_of
from viref_jax.relations.table import RELATIONS
from viref_jax.relations.wordings import parse_query, say
from viref_jax.search.corpus import Corpus
from viref_jax.search.engine import Search
from viref_jax.search.verdicts import MATCH
from viref_jax.tracks.scene import Scene
from viref_jax.tracks.source import Source, find_recordings

_BEARING = ("riding", "carrying")
_SENTENCES = {
    "meeting": "a person meeting another person",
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

    A pair is accepted if the search for the whole sentence calls it good, classes included. The other shares are of
    the sentence's first relation alone: the reverse for one with a direction, the opposite for one that has one.
    """
    by_video, shares = defaultdict(list), defaultdict(list)
    for expression in read_expressions(root / "dataset_split" / "train_refexp.csv"):
        by_video[expression.video].append(expression)
    for recording in find_recordings(Source(root), by_video):
        corpus = corpus_of([recording.read()])
        for expression in by_video[recording.name]:
            ids = expression.main, expression.context
            pair = np.array([[corpus.catalogue.trajectories.find(recording.name, id_) for id_ in ids]])
            for name, holds in _judge(corpus, expression.text, pair):
                shares[name].append(holds)
    return {name: float(np.mean(outcomes)) for name, outcomes in shares.items()}


def _judge(corpus: Corpus, sentence: str, pair: np.ndarray) -> Iterator[tuple[str, bool]]:
    try:
        query = parse_query(sentence)
        search = Search(corpus, query)
    except InputError:
        yield "understood", False
        return
    of_both = [clause for clause in affirmed(query.condition) if clause.relation and set(clause.objects) >= {0, 1}]
    yield "understood", bool(of_both)
    if not of_both:
        return
    accepted = _accepts(search, pair)
    yield "accepted", accepted
    yield f"accepted in {'VIRAT' if corpus.names[0].startswith('VIRAT') else 'ILSVRC'}", accepted
    relation = RELATIONS.get(of_both[0].relation)
    if relation and relation.arity == 2 and relation.name not in _BEARING:
        alone = Search(corpus, Query([Object(), Object()], of_both[0]))
        yield "relation holds, with nothing unchecked", bool((alone.matches(pair).verdict == MATCH).any())
        if not relation.symmetric:
            yield "reverse refused", not _accepts(alone, pair[:, ::-1])
        if relation.opposite:
            opposite = Query([Object(), Object()], Clause(relation.opposite, of_both[0].objects))
            yield "opposite refused", not _accepts(Search(corpus, opposite), pair)


def _accepts(search: Search, pair: np.ndarray) -> bool:
    """In "a man on a bike passing a car", the context may be the bike or the car."""
    clauses = clauses_of(search.query.condition)
    if any(clause.relation in _BEARING and tuple(clause.objects) == (0, 1) for clause in clauses):
        return bool((search.matches(pair[:, :1]).occurrences.tracks[:, 1:3] == pair[0, 1]).any())
    return bool(len(search.matches(pair[:, : search.leading]).keys))
