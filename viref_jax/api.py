"""What `viref_jax.load()` returns. The commands and the server are thin over it."""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from viref_jax.errors import InputError
from viref_jax.index.footage import Footage
from viref_jax.index.manifest import Notes, update_notes
from viref_jax.language.query import Query
from viref_jax.language.words import normalise
from viref_jax.relations.wordings import parse_query
from viref_jax.runtime.locations import local_path
from viref_jax.search.corpus import Corpus
from viref_jax.search.description import Description, describe
from viref_jax.search.engine import Search
from viref_jax.search.inventory import Action, TrackedObject, actions_of, objects_in
from viref_jax.search.results import Results
from viref_jax.search.scores import scores_of, uses_likelihood
from viref_jax.search.times import Period, Time, parse_starts, parse_time, seconds_into
from viref_jax.sources import IndexedVideos, Location, Options, Sources, Tracks, source_of
from viref_jax.tracks.scene import TrackId, parse_track_id
from viref_jax.tracks.zones import normalise_zones, read_zones
from viref_jax.video.frames import stated_start

if TYPE_CHECKING:
    from viref_jax.index.writer import Changes
    from viref_jax.models.folder import Model


class Searcher:
    """Threads may share it."""

    def __init__(self, model: Location | None = None, appearance: Location | None = None) -> None:
        self._model: Model | None = None
        if model is not None:
            from viref_jax.models.folder import load_model

            self._model = load_model(model)
        self._appearance = appearance
        self.sources = Sources(self._model, appearance)

    def search(
        self,
        sentence: str | Query,
        tracks: Tracks,
        *,
        top: int | None = None,
        all: bool = False,
        exact: bool = False,
        name: str | None = None,
        start: Time | None = None,
        end: Time | None = None,
        zones: Location | None = None,
        started: Time | Mapping[str, Time] | None = None,
        **options: Unpack[Options],
    ) -> Results:
        """Matches, then possible matches, then near misses: ten in all, unless `top` says otherwise.

        `all` lists every occurrence. `name`, `start` and `end` narrow the search. `exact` is for an index with a model
        of one's own, which then takes no shortcut.
        """
        _check_request(sentence, top)
        period, videos = Period.of(start, end), self.sources.open(tracks, options)
        corpus = videos.corpus(None if name is None else videos.pick(name))
        if zones is not None:
            corpus = corpus.with_zones(local_path(zones))
        if started is not None:
            corpus = dataclasses.replace(corpus, started={**corpus.started, **parse_starts(started, corpus.names)})
        query = _query(sentence, corpus)
        if uses_likelihood(corpus, query) and not all and period == Period():
            from viref_jax.search.likelihood.ranked import rank

            return rank(corpus, query, sentence, top, exact=exact or not isinstance(videos, IndexedVideos))
        return Search(corpus, query, period).find(top, every=all)

    def describe(
        self,
        tracks: Tracks,
        main: TrackId,
        context: TrackId | None = None,
        *,
        name: str | None = None,
        top: int = 3,
        at: Time | None = None,
        alone: bool = False,
        **options: Unpack[Options],
    ) -> list[Description]:
        """True sentences that single out `main`, best first. `at` is the moment; `alone` names no other object."""
        _check_request(None, top)
        corpus = self._one_video(tracks, name, options)
        (name,) = corpus.names
        moment = None if at is None else seconds_into(name, corpus.started.get(name), parse_time(at))
        return describe(corpus, *_ids(main, context), at=moment, alone=alone, top=top)

    def objects(self, tracks: Tracks, *, name: str | None = None, **options: Unpack[Options]) -> list[TrackedObject]:
        """The objects of one video."""
        return objects_in(self._one_video(tracks, name, options).catalogue)

    def actions(
        self, tracks: Tracks, main: TrackId, *, name: str | None = None, **options: Unpack[Options]
    ) -> list[Action]:
        """All that one object did, alone and with others, in order of time."""
        corpus = self._one_video(tracks, name, options)
        return actions_of(corpus.catalogue, corpus.catalogue.trajectories.find(corpus.names[0], _ids(main, None)[0]))

    def score(
        self,
        sentence: str | Query,
        tracks: Tracks,
        main: TrackId,
        context: TrackId | None = None,
        *,
        name: str | None = None,
        **options: Unpack[Options],
    ) -> float:
        """The score that `search` gives these objects, in nats; minus infinity if they are never there together."""
        _check_request(sentence, None)
        corpus = self._one_video(tracks, name, options)
        query, ids = _query(sentence, corpus), [id_ for id_ in _ids(main, context) if id_ is not None]
        named = Search(corpus, query).leading
        if named > 1 and len(set(ids)) < 2:
            raise InputError("this sentence is about two objects; give another track's id as the context")
        if named < len(ids):
            raise InputError("this sentence is about one object; leave the context out")
        chosen = np.array([corpus.catalogue.trajectories.find(corpus.names[0], id_) for id_ in ids])
        return float(scores_of(corpus, query, sentence, chosen[None])[0])

    def index(
        self,
        tracks: Location,
        out: Location,
        *,
        prune: bool = False,
        same_recording: bool = False,
        name: str | None = None,
        zones: Location | None = None,
        started: Time | Mapping[str, Time] | None = None,
        **options: Unpack[Options],
    ) -> "Changes":
        """Makes the index `out`, or redoes what is new or changed. `prune` drops the videos that `tracks` lacks.

        `name` is for a single video, in place of its file's name.
        """
        from viref_jax.index.writer import Job, build_index
        from viref_jax.runtime import devices

        source, job = source_of(tracks, options), Job(*devices.share(), devices.gather)
        changes = build_index(
            source,
            local_path(out),
            model=self._model,
            appearance=self._appearance,
            prune=prune,
            same_recording=same_recording,
            name=name,
            job=job,
        )
        if devices.leads():
            origins, root = self.sources.index(local_path(out)).index.origins, str(source.tracks.resolve())
            self.annotate(out, [name for name in origins if origins[name].source == root], zones=zones, started=started)
        return changes

    def annotate(
        self,
        index: Location,
        names: list[str] | None = None,
        *,
        zones: Location | dict[str, Any] | None = None,
        started: Time | Mapping[str, Time] | None = None,
    ) -> None:
        """Gives an index's videos, or those named, their zones and start times. No video is read again.

        `zones` is a file, a folder of files, or the contents of a file for one camera.
        """
        videos = self.sources.index(local_path(index))
        names = list(videos.names) if names is None else [videos.pick(name) for name in names]
        notes: dict[str, Notes] = {name: {} for name in names}
        for name in names:
            path = videos.index.origins[name].started is None and videos.index.video_state(name).path
            if path and (stated := stated_start(path)):
                notes[name]["started"] = stated.isoformat()
        for name, time in parse_starts({} if started is None else started, names).items():
            notes[name]["started"] = time.isoformat()
        if zones is not None:
            facts = [video for video in videos.index.catalogue.trajectories.videos if video.name in notes]
            if isinstance(zones, dict):
                given = {video.name: normalise_zones(zones, video, video.name) for video in facts}
            else:
                given = read_zones(local_path(zones), facts)
            for name, content in given.items():
                notes[name]["zones"] = content
        if any(notes.values()):
            update_notes(local_path(index), notes)

    def footage(self, tracks: Tracks, name: str | None = None, **options: Unpack[Options]) -> Footage:
        """One video of the tracks, as it was read."""
        videos = self.sources.open(tracks, options)
        return videos.footage(videos.pick(name))

    def _one_video(self, tracks: Tracks, name: str | None, options: Options) -> Corpus:
        videos = self.sources.open(tracks, options)
        return videos.corpus(videos.pick(name))


def _query(sentence: str | Query, corpus: Corpus) -> Query:
    return parse_query(sentence, corpus.places) if isinstance(sentence, str) else sentence


def _check_request(sentence: str | Query | None, top: int | None) -> None:
    """Refuses a bad request before any footage is read."""
    if isinstance(sentence, str):
        normalise(sentence)
    if top is not None and top < 1:
        raise InputError(f"the number of results (--top) is {top}; ask for at least 1")


def _ids(main: TrackId, context: TrackId | None) -> tuple[TrackId, TrackId | None]:
    """Ids mean what they would in a file: 7, 7.0 and "7" are one track."""
    return parse_track_id(str(main)), None if context is None else parse_track_id(str(context))
