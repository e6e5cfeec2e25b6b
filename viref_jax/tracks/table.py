"""Text tables as tools and spreadsheets save them: any usual separator, titles, comments and empty rows."""

import csv
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, TextIO

import numpy as np
from jaxtyping import Float, Int

from viref_jax.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

MAX_FILE_BYTES = 1 << 30

_HEAD_BYTES = 1 << 14
_MOST_TITLE_LINES = 30
_BLANKS = " "  # as a separator: any run of white space
_NUMBER = re.compile(r"[+-]?([0-9][0-9.,]*|\.[0-9]+)(e[+-]?[0-9]+)?|[+-]?(nan|inf)", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+")
MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "none", "null"})


class Coded(NamedTuple):
    """A column of text, with each distinct value held once."""

    values: Sequence[str]
    codes: Int[np.ndarray, " row"]  # position in `values`

    @classmethod
    def of(cls, cells: Iterable[str]) -> Self:
        known = _code_book()
        codes = np.fromiter(map(known.__getitem__, cells), np.int64)
        return cls(list(known), codes)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def find_columns(header: Sequence[str], names: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Where each role's column is, by the first of its names that occurs. Case and punctuation do not count."""
    plain = [re.sub(r"\(.*\)|[\W_]", "", cell.casefold()) for cell in header]
    found = {role: [plain.index(name) for name in choices if name in plain] for role, choices in names.items()}
    return {role: places[0] for role, places in found.items() if places}


def check_size(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: {'this is a folder, not a file' if path.is_dir() else 'no such file'}")
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(f"{path}: {size:,} bytes is past the limit of {MAX_FILE_BYTES:,} for one file; split it")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    check_size(path)
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise _other_encoding(path) from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_head(path: Path) -> str:
    """The first lines, enough to tell what a file is."""
    try:
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES).decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


@dataclass(frozen=True)
class Table:
    path: Path
    separator: str
    titles: Sequence[str]  # the lines above the header, or above the first row where there is none
    header: Sequence[str] | None
    sample: Sequence[Sequence[str]]  # the first rows
    is_ragged: bool = False  # rows may go on after the columns that are read

    @classmethod
    def find(
        cls,
        path: Path,
        is_header: Callable[[list[str]], bool],
        is_row: Callable[[list[str]], bool] = lambda cells: False,
        blanks_separate: bool = True,
    ) -> Self | None:
        """The table that starts at the first line to pass either test, if a line near the top does."""
        if not path.is_file():
            check_size(path)
        head = read_head(path)
        if "\0" in head:
            raise _other_encoding(path)
        lines = re.split(r"\r\n?|\n", head)
        filled = (number for number, line in enumerate(lines) if line.strip())
        for number in itertools.islice(filled, _MOST_TITLE_LINES):
            line = lines[number]
            marks = sorted((mark for mark in ",;\t|" if mark in line), key=line.index)
            for separator in [*marks, *_BLANKS * blanks_separate]:
                cells = _split(line, separator)
                if commented := bool(cells) and _is_comment(cells):
                    cells = _split(line.lstrip("# "), separator)
                if (headed := is_header(cells)) or is_row(cells):
                    rows = (_split(row, separator) for row in lines[number + headed :][:200])
                    sample = [row for row in rows if row and not _is_comment(row)]
                    table = cls(path, separator, lines[:number], cells if headed else None, sample)
                    # NumPy writes a header as a comment; any other comment is a title.
                    if not commented or (headed and ":" not in line and table._usual_length == len(cells)):
                        return table
        return None

    @property
    def width(self) -> int:
        return len(self.header) if self.header else self._usual_length

    @cached_property
    def _usual_length(self) -> int:
        return Counter(map(len, self.sample)).most_common(1)[0][0] if self.sample else 0

    @property
    def _skipped(self) -> int:
        return len(self.titles) + (self.header is not None)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that holds something, with its line number. Cells keep the blanks around them."""
        self._check_titles()
        with open_text(self.path) as file:
            lines = itertools.islice(file, self._skipped, None)
            number = self._skipped + 1
            reader = _reader(lines, self.separator, strict=True)
            try:
                for raw in reader:
                    cells = _trimmed(raw)
                    if cells and not _is_comment(cells) and cells != self.header:
                        yield number, raw
                    number = self._skipped + reader.line_num + 1
            except csv.Error as error:
                raise InputError(f"{self.path}:{number}: {error}; check the quotes in this row") from error

    def place(self, row: int) -> str:
        """A row's "file:line". It reads the file again, so it is for error messages."""
        return f"{self.path}:{next(itertools.islice(self.rows(), row, None))[0]}"

    def columns(
        self, numbers: Collection[int], texts: Collection[int] = ()
    ) -> tuple[dict[int, Float[np.ndarray, " row"]], dict[int, Coded]]:
        """Whole columns by position. A missing number is NaN."""
        self._check_titles()
        needed = max([*numbers, *texts]) + 1
        if self.sample and needed <= self.width:
            with open_text(self.path) as file:
                try:
                    return self._clean_columns(file, numbers, texts)
                except ValueError:
                    pass  # The slower row-by-row reader either accepts it or reports the line.
        return self._untidy_columns(numbers, texts)

    def _clean_columns(
        self, file: TextIO, numbers: Collection[int], texts: Collection[int]
    ) -> tuple[dict[int, Float[np.ndarray, " row"]], dict[int, Coded]]:
        books = {column: _code_book() for column in texts}
        kinds = ["f8" if column in numbers else "i8" if column in texts else "U1" for column in range(self.width)]
        rows = np.loadtxt(
            file,
            dtype=[(str(column), kind) for column, kind in enumerate(kinds)],
            delimiter=None if self.separator == _BLANKS else self.separator,
            skiprows=self._skipped,
            comments=None,
            quotechar='"',
            converters={column: book.__getitem__ for column, book in books.items()},
            ndmin=1,
        )
        coded = {column: Coded([cell.strip() for cell in book], rows[str(column)]) for column, book in books.items()}
        if any("\n" in cell or cell.startswith("#") for book in books.values() for cell in book):
            raise ValueError("a stray quote or a comment")
        return {column: rows[str(column)] for column in numbers}, coded

    def _untidy_columns(
        self, numbers: Collection[int], texts: Collection[int]
    ) -> tuple[dict[int, Float[np.ndarray, " row"]], dict[int, Coded]]:
        books = {column: _code_book() for column in (*numbers, *texts)}
        codes: dict[int, list[int]] = {column: [] for column in books}
        needed = max(max(books) + 1, 0 if self.is_ragged else min(self._usual_length, self.width))
        for line, cells in self.rows():
            is_long = not self.is_ragged and len(cells) > self.width and len(_trimmed(cells)) > self.width
            if len(cells) < needed or is_long:
                raise InputError(
                    f"{self.path}:{line}: this row has {len(cells)} values, but the table has {self.width} columns; "
                    "mend or delete the row"
                )
            for column, book in books.items():
                codes[column].append(book[cells[column].strip()])
        coded = {column: Coded(list(book), np.array(codes[column], np.int64)) for column, book in books.items()}
        # "1,234" could be either; "1,5" or "0,125" elsewhere in the table shows that commas are decimal marks.
        decimal_comma = any(
            "," in cell and not _GROUPED.match(cell) for column in numbers for cell in coded[column].values
        )
        parsed = {column: self._numbers(coded[column], column, decimal_comma) for column in numbers}
        return parsed, {column: coded[column] for column in texts}

    def _numbers(self, cells: Coded, column: int, decimal_comma: bool) -> Float[np.ndarray, " row"]:
        values = np.empty(len(cells.values))
        for code, cell in enumerate(cells.values):
            try:
                if decimal_comma and _GROUPED.fullmatch(cell.replace(".", ",")) and "." in cell:
                    raise ValueError("a thousands mark or a decimal point")
                plain = cell.replace(",", ".") if decimal_comma else cell
                values[code] = math.nan if cell.casefold() in MISSING else float(plain)
            except ValueError:
                name = f"column {self.header[column]!r}" if self.header else f"column {column + 1}"
                raise InputError(
                    f"{self.place(int(np.argmax(cells.codes == code)))}: {cell[:40]!r} in {name} is no plain number; "
                    "write it like 1234.5, or delete the row"
                ) from None
        return values[cells.codes]

    def _check_titles(self) -> None:
        """A damaged first row must not pass for a title."""
        for number, line in enumerate(self.titles, 1):
            cells = [cell for cell in _split(line, self.separator) if cell]
            if not line.startswith("#") and sum(map(is_number, cells)) >= max(2, len(cells) / 2):
                raise InputError(f"{self.path}:{number}: this row is unlike those below it; mend or delete it")


def _other_encoding(path: Path) -> InputError:
    return InputError(
        f'{path}: this is not UTF-8 text, but perhaps UTF-16 ("Unicode text") or a Windows code page; '
        'save it as UTF-8, which Excel calls "CSV UTF-8"'
    )


def _is_comment(cells: Sequence[str]) -> bool:
    """A name such as "#3 gate" at the start of a row makes no comment."""
    return cells[0].startswith("#") and (len(cells) < 3 or not cells[0][1:2].isalnum())


def _code_book() -> defaultdict[str, int]:
    return defaultdict(itertools.count().__next__)


def _reader(lines: Iterable[str], separator: str, strict: bool) -> "Reader":
    if separator == _BLANKS:
        lines = (" ".join(line.split()) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator == _BLANKS, strict=strict)


def _split(line: str, separator: str) -> list[str]:
    return _trimmed(next(_reader([line], separator, strict=False), []))


def _trimmed(raw: Sequence[str]) -> list[str]:
    cells = [cell.strip() for cell in raw]
    while cells and not cells[-1]:
        cells.pop()
    return cells
