"""The index that is served, as it is on disk at each request."""

from pathlib import Path

from viref_jax.api import Searcher
from viref_jax.errors import InputError
from viref_jax.index.reader import Index
from viref_jax.render.moments import Moment
from viref_jax.tracks.trajectories import Trajectories
from viref_jax.web.parameters import Span


class ServedIndex:
    def __init__(self, searcher: Searcher, directory: Path) -> None:
        self.searcher, self.directory = searcher, directory

    def current(self, video: str | None = None) -> Index:
        """Refuses a `video` that the index lacks."""
        index = self.searcher.sources.index(self.directory).index
        if video is not None:
            index.manifest.origin(video)
        return index

    def trajectories(self, video: str) -> Trajectories:
        self.current(video)
        return self.searcher.sources.index(self.directory).corpus(video).catalogue.trajectories

    def file(self, video: str) -> Path:
        """Refuses a video that cannot be shown now, and says how to mend that."""
        state = self.current().video_state(video)
        if state.path is None:
            raise InputError(state.message or f"{video} was indexed without a video")
        return state.path

    def moment(self, span: Span) -> Moment:
        trajectories = self.trajectories(span.video)
        marked = tuple(trajectories.find(span.video, id_) for id_ in span.marked)
        if span.start > (last := trajectories.spans.max(initial=0)):
            raise InputError(f"start is {span.start:g}, but the tracks of {span.video} end at {last:.1f} seconds")
        return Moment(trajectories, self.current().video_state(span.video).path, marked, span.start, span.end)
