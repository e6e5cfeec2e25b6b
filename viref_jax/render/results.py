"""The contents of the files that show one result of a search or a description."""

import io
import re
from typing import TypeAlias

from viref_jax.index.footage import Footage
from viref_jax.models.folder import Model
from viref_jax.render.drawing import captioned, still
from viref_jax.render.moments import Moment
from viref_jax.search.description import Description
from viref_jax.search.engine import Match, catalogue_of
from viref_jax.search.query import read_query

Result: TypeAlias = Match | Description


def file_stem(rank: int, result: Result) -> str:
    """Such as 01-lobby-7-3. Names and ids come from users' files, so only their letters and digits are kept."""
    parts = (re.sub(r"\W+", "_", str(part)) for part in result[:3] if part is not None)
    return "-".join([f"{rank:02}", *(part.encode()[:60].decode(errors="ignore") for part in parts)])


def picture(footage: Footage, result: Result, text: str) -> bytes:
    """A PNG with `text` as its caption."""
    file = io.BytesIO()
    captioned(still(Moment.of(footage, result)), text, _summary(result)).save(file, "png")
    return file.getvalue()


def attention_plot(model: Model, footage: Footage, result: Result, text: str) -> bytes:
    """A PNG of the attention on the wording that a search for `text` scores, which has no colours or unknown words."""
    from viref_jax.render.attention import attention_of, draw_attention

    query = read_query(model, text, catalogue_of(model, footage))
    attention = attention_of(query.model, footage.features, Moment.of(footage, result), query.texts[0])
    file = io.BytesIO()
    draw_attention(attention, _summary(result)).savefig(file, format="png", dpi=120)
    return file.getvalue()


def _summary(result: Result) -> str:
    context = "" if result.context is None else f", context {result.context}"
    return f"{result.video}: main {result.main}{context}, from {result.start_s:.1f} to {result.end_s:.1f} s"
