"""Results as a table for a spreadsheet."""

import csv
import io
from typing import TYPE_CHECKING

from viref_jax.runtime.files import as_text_cell

if TYPE_CHECKING:
    from viref_jax.search.results import Results

CSV_HEADER = "rank,verdict,video,objects,main,context,start_s,end_s,time,confidence,unchecked,checks,sentence"


def as_csv(results: "Results", sentence: str) -> bytes:
    """With a byte order mark, without which Excel misreads UTF-8."""
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(CSV_HEADER.split(","))
    for rank, match in enumerate(results, 1):
        objects, checks = " & ".join(map(str, match.objects)), "; ".join(map(str, match.checks))
        when = match.start_s, match.end_s, match.time
        cells = rank, match.verdict, match.video, objects, match.main, match.context, *when, match.confidence
        writer.writerow(map(as_text_cell, (*cells, "; ".join(match.unchecked), checks, sentence)))
    return file.getvalue().encode("utf-8-sig", errors="backslashreplace")
