"""The contents of the files that show one result of a search or a description."""

import io
import re
from typing import TYPE_CHECKING

from viref_jax.index.footage import Footage
from viref_jax.render.drawing import captioned, still
from viref_jax.render.moments import Moment
from viref_jax.search.description import Description
from viref_jax.search.results import MATCH, Match

if TYPE_CHECKING:
    from viref_jax.models.folder import Model

type Result = Match | Description


def file_stem(rank: int, result: Result) -> str:
    """Such as 01-lobby-7-3. Names and ids come from users' files, so only their letters and digits are kept."""
    parts = (re.sub(r"\W+", "_", str(part)) for part in result[:3] if part is not None)
    return "-".join([f"{rank:02}", *(part.encode()[:60].decode(errors="ignore") for part in parts)])


def picture(moment: Moment, result: Result, text: str) -> bytes:
    """A PNG with `text` as its caption."""
    file = io.BytesIO()
    if isinstance(result, Match) and result.verdict != MATCH:  # or a shared picture would claim too much
        text = f"{result.verdict.capitalize()}: {text}"
    image = captioned(still(moment), text, _summary(result, [moment.name(track) for track in moment.marked]))
    image.save(file, "png", compress_level=3)  # a third of the default's time, for a tenth more bytes
    return file.getvalue()


def attention_plot(model: "Model", footage: Footage, result: Result, text: str) -> bytes:
    """A PNG of the attention on the wording that a search for `text` scores, which has no colours or unknown words."""
    from viref_jax.render.attention import attention_of, draw_attention
    from viref_jax.search.likelihood.query import known_words

    moment = Moment.of(footage, result)
    attention = attention_of(
        model, footage.features, moment._replace(marked=moment.marked[:2]), known_words(model, text)
    )
    file = io.BytesIO()
    roles = [f"main {result.main}", f"context {result.context}"]  # as the streams are named
    draw_attention(attention, _summary(result, roles)).savefig(file, format="png", dpi=120)
    return file.getvalue()


def _summary(result: Result, names: list[str]) -> str:
    objects = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
    return f"{result.video}: {objects}, from {result.start_s:.1f} to {result.end_s:.1f} s"
