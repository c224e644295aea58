"""From a file's rows to each column's cells, leaving out whatever is not data."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from .._report import check_size, counted, listed
from . import _layout
from ._files import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, TOO_LARGE, Row

LOOK = 200
"""How many rows at each end of a file are searched for titles and footers."""


def gather(
    rows: Iterator[Row], header: int | None, names: Sequence[str] | None, separator: str | None, notes: list[str]
) -> dict[str, list[str]]:
    """Each column's cells, joined in chunks: ten million separate strings would take most of a gigabyte."""
    head = list(islice((row for row in map(_stripped, rows) if any(row[1])), LOOK))
    if not head:
        raise ValueError("the file is empty")
    check_size(max(len(cells) for _, cells in head), MAX_COLUMNS, "columns", TOO_LARGE)
    layout = _layout.find_layout(head, header, names, notes)
    width = len(layout.names)
    columns: list[list[str]] = [[] for _ in range(width)]
    short: list[Row] = []
    n_rows = n_short = 0
    for batch in _batches(chain(head[layout.start :], rows), layout, notes):
        for line, cells in [row for row in batch if len(row[1]) != width]:
            if any(map(str.strip, cells[width:])) or (separator == " " and len(cells) < width):
                raise ValueError(
                    f"{_layout.quoted([(line, cells)])} has {counted(len(cells), 'cell')}, but there "
                    f"{'is' if width == 1 else 'are'} {counted(width, 'name')} ({listed(layout.names, most=4)}). "
                    "Correct that line, or give read_table the right header=, names=[...] or separator= (for one "
                    "column with decimal commas, separator=';')"
                )
            if len(cells) < len(layout.header) and any(layout.header[len(cells) :]):
                short, n_short = short or [(line, cells[:])], n_short + 1
            cells[:] = (cells + [""] * width)[:width]
        for column, cells_below in zip(columns, zip(*[cells for _, cells in batch])):
            column.append("\0".join(map(str.strip, cells_below)))
        n_rows += len(batch)
        check_size(n_rows, MAX_ROWS, "rows or more", TOO_LARGE)
        check_size(n_rows * width, MAX_CELLS, "cells or more", TOO_LARGE)
    if not n_rows:
        raise ValueError("the file has a header but no rows of data")
    if short:
        notes.append(f"{counted(n_short, 'row')} ended early, first {_layout.quoted(short)}; the rest is missing.")
    # Separators at the ends of lines make columns with neither a name nor a value.
    return {
        name: chunks
        for j, (name, chunks) in enumerate(zip(layout.names, columns))
        if name != f"column {j + 1}" or any(chunk.strip("\0") for chunk in chunks)
    }


def unpack(chunks: list[str]) -> list[str]:
    return "\0".join(chunks).split("\0")


def _stripped(row: Row) -> Row:
    return row[0], list(map(str.strip, row[1]))


def _batches(rows: Iterator[Row], layout: _layout.Layout, notes: list[str]) -> Iterator[list[Row]]:
    """The rows of data. The last few are held back until it is plain that they are not the footer."""
    held: list[Row] = []
    skipped: list[Row] = []
    after_blank: list[Row] = []
    # Only a row that starts like one of these, or follows a blank, needs a closer look.
    suspects = {"", "#", "s", "S", "t", "T", "g", "G", "".join(layout.header[:1])[:1]}
    previous = n_blank = 0
    while batch := list(islice(rows, LOOK)):  # larger batches keep the garbage collector busy
        previous = previous or batch[0][0] - 1
        for row in batch:
            line, cells = row
            if cells and cells[0].lstrip()[:1] not in suspects and line == previous + 1:
                held.append(row)
                previous = line
            elif any(cells := _stripped(row)[1]):
                blank, previous = line - previous - 1, line
                n_blank += blank
                if _layout.is_interruption(cells, layout):
                    skipped.append(row)
                    continue
                if blank and not after_blank and _layout.starts_another_table(cells, layout):
                    after_blank.append((line, cells))
                held.append(row)
        yield held[:-LOOK]
        del held[:-LOOK]
    last = list(map(_stripped, held))
    end = len(last) - _layout.footer_length(last, layout)
    if after_blank and after_blank[0] not in last[end:]:
        raise ValueError(f"a second table seems to start at {_layout.quoted(after_blank)}: save each in its own file")
    if skipped:
        first = _layout.quoted(skipped[:1])
        notes.append(f"Set aside {counted(len(skipped), 'row')} of comments, totals or names, first {first}.")
    if last[end:]:
        notes.append(f"Set aside {_layout.quoted(last[end:])} below the table.")
    if n_blank:
        notes.append(f"Skipped {counted(n_blank, 'line')} with no readings.")
    yield last[:end]
