"""From a file to rows of text. The libraries decode it, find its dialect and open its workbook."""

import codecs
import csv
import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, count, islice
from typing import Any, TypeAlias, cast

import chardet
import clevercsv
import python_calamine

from .._cells import sort_of
from .._report import check_size, listed

MAX_BYTES = 250_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 20_000_000
TOO_LARGE = "save the part that you need as a file of its own"

Row: TypeAlias = tuple[int, list[str]]
"""A line number, as a spreadsheet would count it, and the cells on that line."""

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251", "cp932"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def load(source: Any) -> bytes:
    if isinstance(source, str | os.PathLike):
        path = os.path.expanduser(source)
        if "\n" in str(path):
            raise ValueError("source looks like a table's text, not its path: pass io.StringIO(source)")
        check_size(os.path.getsize(path), MAX_BYTES, "bytes", TOO_LARGE)
        with open(path, "rb") as stream:
            return load(stream)
    data = source.read(MAX_BYTES + 1) if hasattr(source, "read") else source
    if isinstance(data, str):
        data = data.encode()
    if not isinstance(data, bytes | bytearray | memoryview):
        raise ValueError(f"source must be a path, bytes or an open file, not a {type(source).__name__}")
    if data[:2] == b"\x1f\x8b":
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"the compressed file is damaged ({error})") from None
    check_size(len(data), MAX_BYTES, "bytes or more", TOO_LARGE)
    return bytes(data)


def is_workbook(data: bytes) -> bool:
    return data.startswith(_WORKBOOKS)


def text_rows(
    data: bytes, encoding: str | None, separator: str | None, notes: list[str], progress: Callable[[float], None]
) -> tuple[Iterator[Row], str]:
    """The rows of a text file, and its separator."""
    check_size(max(data.count(b"\n"), data.count(b"\r")), MAX_ROWS, "lines", TOO_LARGE)
    if data.endswith(b"\0" * 4):  # as a logger leaves it when it loses power
        data = data.rstrip(b"\0")
    found = encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if not found:
        raise ValueError("this is not a CSV, TSV or xlsx file. If it is text, give read_table(..., encoding=...)")
    raw = io.BytesIO(data)
    try:
        codec = codecs.lookup(found).name
        stream = io.TextIOWrapper(raw, codec)
    except (LookupError, TypeError):
        raise ValueError(f"encoding {found!r} is not one that Python knows; try 'utf-8' or 'cp1252'") from None
    if not encoding and not codec.startswith("utf") and not data.isascii():
        notes.append(f"Read the text as {codec}. If a name looks wrong, give read_table an encoding.")

    def blocks() -> Iterator[io.StringIO]:
        try:
            while block := stream.read(1 << 20) + stream.readline():
                progress(raw.tell() / len(data))
                yield io.StringIO(block.replace("\0", "").replace("\x1a", "").replace("\ufeff", ""))
        except UnicodeError:
            raise ValueError(
                f"the file is not {codec} text: say what it is with read_table(..., encoding=...)"
            ) from None

    if separator is None:
        sample = "".join(line for line in islice(chain.from_iterable(blocks()), 200) if line.strip())[:30_000]
        dialect = clevercsv.Sniffer().sniff(sample, delimiters=list(",;\t| ")) if sample else None
        if sample and dialect is None:
            raise ValueError("cannot tell what separates the columns: say so, as in read_table(..., separator=';')")
        separator = (dialect and dialect.delimiter) or ","
        stream.seek(0)

    def rows() -> Iterator[Row]:
        lines: Iterator[str] = chain.from_iterable(blocks())
        if separator == " ":  # aligned columns start with padding
            lines = (line.strip(" \n") + "\n" for line in lines)
        numbers = count(1)
        try:  # being strict stops an unclosed quote from swallowing the rows after it
            yield from zip(numbers, csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise ValueError(f'line {next(numbers) - 1} cannot be read ({error}): look there for a stray "') from None

    return rows(), separator


def sheet_rows(
    data: bytes, sheet: str | int | None, notes: list[str], progress: Callable[[float], None]
) -> Iterator[Row]:
    """The rows of the named sheet, or of the only one that holds a table."""
    try:
        _check_workbook_size(data)
        workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = workbook.sheet_names
        open_sheet = partial(workbook.get_sheet_by_name, load_merged_cells=False)
        if sheet is None:
            tables = [name for name in names if len(names) == 1 or _holds_a_table(open_sheet(name))]
            if len(tables) != 1:
                choices = tables or names
                raise ValueError(
                    f"the workbook has the sheets {listed(map(repr, choices))}: choose one, as in "
                    f"read_table(..., sheet={choices[0]!r})"
                )
            sheet = tables[0]
            if len(names) > 1:
                notes.append(f"Read the sheet {sheet}, and not {listed(name for name in names if name != sheet)}.")
        if sheet not in names and sheet not in range(len(names)):
            raise ValueError(f"sheet: the workbook has no sheet {sheet!r}. It has {listed(map(repr, names))}")
        page = open_sheet(sheet if isinstance(sheet, str) else names[sheet])
    except (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"the file is not a workbook that can be opened ({error}): save it as xlsx or CSV") from None
    if not page.height:
        return
    for line, cells in enumerate(page.iter_rows(preserve_errors=True), 1):
        if line % 10_000 == 0:
            progress(line / (page.total_height + 1))
        yield line, list(map(_as_text, cast(list[object], cells)))


def _check_workbook_size(data: bytes) -> None:
    """A sheet is loaded as one full rectangle, so look at its stated size first."""
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_size(sum(part.file_size for part in archive.infolist()), 3 * MAX_BYTES, "bytes unpacked", TOO_LARGE)
            for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
                with archive.open(name) as part:
                    if corner := re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4000)):
                        width = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(corner[1])))
                        check_size(width * int(corner[2]), MAX_CELLS, "cells", TOO_LARGE)


def _holds_a_table(page: Any) -> bool:
    """A sheet of remarks is short or narrow, and has values in one row at most."""
    rows = islice(page.iter_rows(), 200) if page.height else ()
    counts = [sum(sort_of(_as_text(cell).strip()) not in ("gap", "word") for cell in row) for row in rows]
    return sum(n > 0 for n in counts) > 1 or (page.height > 20 and page.width > 1)


def _as_text(cell: Any) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text + "0" if text[-4:-3] == "." and "e" not in text else text  # a stored 1.234 is not in doubt
    return str(getattr(cell, "value", cell)).replace("\0", "")
