"""Results as text for a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from viref_jax.errors import printable

if TYPE_CHECKING:
    from viref_jax.search.results import Match, Results

_NEAR_MISSES = 3  # that the terminal shows


def summary(results: "Results") -> list[str]:
    """How the sentence was understood, and the verdict on the whole search."""
    from viref_jax.search.results import MATCH, POSSIBLE

    lines = [f"Understood as: {results.understood}"]
    lines += [f'Read "{typed}" as "{read}".' for typed, read in results.query.corrections]
    if results.query.unchecked:
        lines.append(f"Cannot be checked: {', '.join(results.query.unchecked)}")
    matches, possible = results.occurrences[MATCH], results.occurrences[POSSIBLE]
    if results.query.counts:
        more = results.how_many[POSSIBLE]
        lines.append(f"Count: {results.how_many[MATCH]}" + f", and possibly {more} more" * bool(more))
    counts = [_count(matches, MATCH) if matches else "No checked match", *[_count(possible, POSSIBLE)] * bool(possible)]
    shown = sum(match.good for match in results)
    rest = f". Showing {shown}; --all gives every occurrence" * (shown < matches + possible)
    return [*lines, f"{'; '.join(counts)}{rest}." if matches + possible else "No match."]


def print_results(results: "Results") -> None:
    from viref_jax.search.results import MATCH, NEAR_MISS, POSSIBLE

    print(*map(printable, summary(results)), sep="\n")
    for verdict, title in ((MATCH, "Matches"), (POSSIBLE, "Possible matches"), (NEAR_MISS, "Nearest misses")):
        ranked = [(rank, match) for rank, match in enumerate(results, 1) if match.verdict == verdict]
        if ranked := ranked[: _NEAR_MISSES if verdict == NEAR_MISS else None]:
            print(f"\n{title}")
            heads = ["rank", "video", "objects", "when", "confidence", "why not" if verdict == NEAR_MISS else "checks"]
            print_table(heads, [_row(rank, match) for rank, match in ranked])


def print_table(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [
        heads,
        *(["-" if cell is None else " ".join(printable(str(cell)).split()) for cell in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def clock(start: float, end: float) -> str:
    """Such as "1:02.5-1:10.5", as a video player shows time."""

    def moment(seconds: float) -> str:
        minutes, tenths = divmod(round(10 * max(seconds, 0)), 600)
        return (f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)) + f":{tenths / 10:04.1f}"

    return f"{moment(start)}-{moment(end)}"


def _row(rank: int, match: "Match") -> list[object]:
    from viref_jax.search.results import GIVEN, SEEN

    when = clock(match.start_s, match.end_s) + (f" ({match.time.replace('T', ' ')})" if match.time else "")
    if match.good:
        held = [check for check in match.checks if check.held and not check.measured.startswith(GIVEN)]
        seen = [check.part for check in held if check.measured.startswith(SEEN)]
        notes = [str(check) for check in held if check.part not in seen] + [f"seen: {', '.join(seen)}"] * bool(seen)
        notes += _unchecked(match)
    else:
        failed = [check for check in match.checks if check.held is False]
        notes = list(dict.fromkeys(map(str, failed or match.checks)))
    return [rank, match.video, ", ".join(map(str, match.objects)), when, f"{match.confidence:.2f}", "; ".join(notes)]


def _unchecked(match: "Match") -> list[str]:
    """The parts that could not be checked, grouped by the reason."""
    parts: dict[str, list[str]] = {}
    for check in match.checks:
        if check.held is None:
            parts.setdefault(check.measured, []).append(check.part)
    return [f"unchecked: {', '.join(dict.fromkeys(some))} ({reason})" for reason, some in parts.items()]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'es' * (number != 1)}"
