"""The one exception that users are meant to see, and the text of messages."""

import re
from collections.abc import Sequence

# Control characters other than tab and newline, marks that reorder text, and the bytes of a name that is not UTF-8.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class InputError(ValueError):
    """A fault in a user's file, option or folder. The message names the place and the fix; commands print it alone."""


def some_of(names: Sequence[str], most: int = 10) -> str:
    """A list that is short enough for a message."""
    return ", ".join(names[:most]) + ", ..." * (len(names) > most)


def printable(text: str) -> str:
    """Spells out what a terminal would obey or could not encode, as ids and file names may hold it."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
