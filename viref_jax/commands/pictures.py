"""The options with which `search` and `describe` show their results."""

import argparse
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from viref_jax.runtime.locations import local_path
from viref_jax.runtime.outputs import save

if TYPE_CHECKING:
    from viref_jax.render.results import Result
    from viref_jax.sources import Videos

_AT_ONCE = 4  # results that are drawn side by side

_log = logging.getLogger(__name__)


def add_picture_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "showing the results", "Each writes one file per result; they may share a folder."
    )
    group.add_argument("--pictures", type=Path, metavar="DIR", help="a frame with the boxes and their paths marked")
    group.add_argument("--clips", type=Path, metavar="DIR", help="a short MP4 with the boxes marked")
    group.add_argument("--attention", type=Path, metavar="DIR", help="a plot of the streams' weights for each word")


def write_pictures(
    options: argparse.Namespace,
    sentence: str | None,
    results: Sequence["Result"],
    open_videos: Callable[[], "Videos"],
    places: Sequence[str] = (),
) -> None:
    """Without a `sentence`, the results are descriptions and bring their own. `places` are the zones to draw."""
    if not (options.pictures or options.clips or options.attention):
        return
    from viref_jax.render.clips import clip
    from viref_jax.render.moments import Moment
    from viref_jax.render.results import attention_plot, file_stem, picture
    from viref_jax.search.preference import model_of

    videos, plots = open_videos(), options.attention
    footage_of, model = lru_cache(4)(videos.footage), plots and model_of(videos.corpus(options.name))
    if plots and (kind := model.network.architecture.kind) != "viref":
        _log.warning("No attention plots: this model is a %s, and only the kind viref has attention.", kind)
        plots = None
    if plots and any(result.context is None for result in results):
        _log.warning("No attention plot for a result without a context object: the weights belong to a pair.")

    corpus = videos.corpus(options.name).with_zones(options.zones and local_path(options.zones)) if places else None

    def moment_of(result: "Result") -> Moment:
        moment = Moment.of(footage_of(result.video), result)
        if not corpus:
            return moment
        zones = {place: corpus.zones[result.video][place] for place in places}
        return moment._replace(zones=zones, camera=corpus.catalogue.camera(corpus.names.index(result.video)))

    written = []
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for first in range(0, len(results), _AT_ONCE):
            files: dict[Path, Callable[[], bytes]] = {}
            for rank, result in enumerate(results[first : first + _AT_ONCE], first + 1):
                stem, text = file_stem(rank, result), getattr(result, "text", sentence or "")
                if options.pictures:
                    drawing = pool.submit(picture, moment_of(result), result, text)
                    files[options.pictures / f"{stem}.png"] = drawing.result
                if options.clips:
                    files[options.clips / f"{stem}.mp4"] = pool.submit(clip, moment_of(result)).result
                if plots and result.context is not None:  # on this thread, as Matplotlib is not thread-safe
                    plot = partial(attention_plot, model, footage_of(result.video), result, text)
                    files[plots / f"{stem}-attention.png"] = plot
            written += [save(path, content()) for path, content in files.items()]
    if written:
        _log.info("Wrote %s%s", written[0], f" and {len(written) - 1} more" * (len(written) > 1))
