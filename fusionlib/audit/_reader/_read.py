"""Read a table from a file, as people really save them."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ... import _checks
from .. import _cells
from .._names import is_identifier_name
from .._report import Progress, listed
from . import _files
from ._body import gather, unpack


def read_table(
    source: Any,
    *,
    sheet: str | int | None = None,
    header: int | None = None,
    names: Sequence[str] | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    missing: Iterable[str | float] | str | float = (),
    keep: Iterable[float] | float = (),
    text: Iterable[str] | str = (),
    totals: bool | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file into a DataFrame. `source` is a path, bytes or an open file; text may be gzipped.

    The separator, the encoding and the header are found for you. Titles, a row of units, blank rows, comments,
    footers and labelled totals are set aside. Numbers become floats, with a decimal point or comma, and without a
    unit that the whole column shares. Dates stay text. So does a column of yes/no words, or of 0 and 1 mixed with
    any words. A word such as ``mq`` among other numbers is a missing value, as are ``NA``, ``null`` and ``?``
    anywhere. All of this is reported: ``attrs["notes"]`` has the sentences, which an audit repeats, and
    ``attrs["missing"]`` counts each marker in each column.

    What would take a guess raises ValueError, naming the value and the argument that settles it:

    - `decimal`, ``"."`` or ``","``: whether ``1,234`` is about one or about a thousand, if the file does not show it.
    - `missing`: values that mean "no reading", such as a repeated ``-999``, or a ``<0.5`` that you choose to lose.
    - `keep`: values such as ``-999`` that look like such codes but are readings.
    - `text`: columns to leave as written.
    - `totals`: whether a last row that equals the sum of the others holds totals, to be left out, or is data.
    - `sheet`: the name, or position from 0, of one sheet among several tables.
    - `header`: the line, from 1, that has the names, or 0 if none has. `names` gives or replaces them.
    - `separator` and `encoding`, as in ``";"`` and ``"cp1250"``. Unicode and the Western, Cyrillic and Japanese
      Windows encodings need no help; in others the numbers are right but accented names may not be.

    An unlabelled row of means looks like any other, so remove it yourself. The limits are 250 MB, 2 million rows,
    1,000 columns and 20 million cells; the header must be within the first 100 lines.

    >>> table = read_table(b"Rig 3\\n\\nleft;right\\n20,5;mq\\n21,5;19,75\\n22;20\\n")
    >>> table["right"].tolist()
    [nan, 19.75, 20.0]
    >>> table.attrs["missing"]
    {'right': {'mq': 1}}
    """
    if not isinstance(decimal, str | None) or decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    if separator is not None and (not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n'):
        raise ValueError(f"separator must be one character, such as ';' or '\\t', not {separator!r}")
    if header is not None and (isinstance(header, bool) or not isinstance(header, Integral) or header < 0):
        raise ValueError(f"header must be a line number from 1, or 0 for none, not {header!r}")
    if names is not None:
        names = [str(name) for name in _several("names", names, str | Real, "names")]
        if not names or len(set(names)) < len(names):
            raise ValueError("names must be a list with a different name for each column")
    markers = {str(marker).strip() for marker in _several("missing", missing, str | Real, "words or numbers")}
    keep, text = _several("keep", keep, Real, "numbers"), _several("text", text, str, "column names")
    totals = None if totals is None else _checks.flag("totals", totals)
    data = _files.load(source)
    notes: list[str] = []
    with Progress("Reading the table") as progress:
        if _files.is_workbook(data):
            rows, separator = _files.sheet_rows(data, sheet, notes, lambda done: progress(done / 2)), None
        elif sheet is not None:
            raise ValueError(f"sheet={sheet!r} was given, but the file is not a workbook")
        else:
            rows, separator = _files.text_rows(data, encoding, separator, notes, lambda done: progress(done / 2))
        del data
        packed = gather(rows, header, names, separator, notes)
        if unknown := [name for name in text if name not in packed]:
            raise ValueError(f"text: the table has no column {unknown[0]!r}. It has {listed(map(repr, packed))}")

        likely = _likely_marks([unpack(chunks[:25]) for chunks in packed.values()], separator)
        rules = _cells.Rules(decimal, likely, markers)
        read: dict[str, _cells.Column] = {}
        for name, chunks in packed.items():
            read[name] = _cells.Column(None) if name in text else _read_column(name, chunks, rules)
            progress(0.5 + len(read) / len(packed) / 2)
        table = _assemble(packed, read, rules, keep, text, notes)
    if totals is False or not ((summed := _summed_in_last_row(table)) or totals):
        return table
    if not totals:
        raise ValueError(
            f"the last row equals the sum of the rows above it in {listed(map(repr, summed), most=4)}. Delete it or "
            "use read_table(..., totals=True) if it holds totals, or totals=False if it is data"
        )
    table.attrs["notes"].append("Set aside the last row, as totals.")
    return table.drop(index=table.index[-1])


def _summed_in_last_row(table: pd.DataFrame) -> list[Hashable]:
    """The columns that show the last row to be totals; none if it is more likely data."""
    summed, n_others, familiar = [], 0, False
    for name, column in table.items():
        above, last = column.iloc[:-1], column.iloc[-1]
        if len(above) < 3 or pd.isna(last):
            continue
        if column.dtype.kind != "f":
            familiar |= bool((above == last).any())
            continue
        values = above[np.isfinite(above)].to_numpy()
        # A spreadsheet adds up digits that it does not save.
        if not math.isclose(last, values.sum(), rel_tol=1e-3 * (values != values.round()).any()):
            n_others += 1
        elif np.count_nonzero(values) > 1 and abs(last) > abs(values).max():
            summed.append(name)
    # One column can add up by chance, so nothing else in the row may then look like data.
    return summed if len(summed) > max(n_others, 1) or not (n_others or familiar) else []


def _likely_marks(columns: list[list[str]], separator: str | None) -> set[str]:
    """The mark that the file as a whole uses for decimals, or none if it leaves room for doubt."""
    marks = set().union(*(_cells.decimal_marks("\n".join(cells)) for cells in columns))
    if len(marks) == 1:
        return marks
    if separator == ",":
        return {"."}
    # 987 beside 1.234 is how thousands are written in much of Europe.
    grouped = any({"ddd", "d.ddd"} <= {re.sub(r"\d", "d", cell) for cell in cells} for cells in columns)
    return set() if marks or grouped or separator == ";" else {"."}


def _several(argument: str, values: Any, allowed: Any, what: str) -> list[Any]:
    """A list, from one value or from several."""
    items = list(values) if isinstance(values, Iterable) and not isinstance(values, str | Mapping) else [values]
    if not all(isinstance(item, allowed) for item in items):
        raise ValueError(f"{argument} must be a list of {what}, but got {values!r}")
    return items


def _read_column(name: str, chunks: list[str], rules: _cells.Rules) -> _cells.Column:
    cells = unpack(chunks)
    sample = cells[:: max(len(cells) // 1000, 1)]
    dates = 2 * sum(_cells.sort_of(cell) == "date" for cell in sample) > len(sample)
    # A float would round a long serial number, and '3a' among identifiers is no mistake.
    long = any(
        re.fullmatch(r"[1-9]\d{15,}", cell) and int(float(cell)) != int(cell) for cell in sample if len(cell) < 40
    )
    if dates or long or (is_identifier_name(name) and not all(cell.isdigit() or not cell for cell in cells)):
        return _cells.Column(None)
    return _cells.convert(name, cells, rules)


def _assemble(
    packed: dict[str, list[str]],
    read: dict[str, _cells.Column],
    rules: _cells.Rules,
    keep: list[float],
    text: list[str],
    notes: list[str],
) -> pd.DataFrame:
    # A word that is a gap among the readings of one column is a gap in the rest, even where there is little else.
    markers = {word for column in read.values() if column.values is not None for word in column.gaps}
    markers = {word for word in markers if _cells.sort_of(word) == "word"} | set(rules.missing)
    columns: dict[str, Any] = {}
    gaps: dict[Hashable, dict[str, int]] = {}
    for name, column in read.items():
        if column.values is None and name not in text and markers != rules.missing:
            again = _read_column(name, packed[name], replace(rules, missing=markers))
            column = column if again.values is None else again
        if column.values is None:
            cells = unpack(packed[name])
            absent = {""} if name in text else {c for c in set(cells) if c.lower() in _cells.GAPS or c in rules.missing}
            shared: dict[str, str | None] = dict.fromkeys(absent)  # equal cells share one string, to save memory
            columns[name] = pd.Series(list(map(shared.setdefault, cells, cells)))
            counts = {cell: cells.count(cell) for cell in sorted(absent) if cell}
        else:
            columns[name], counts = column.values, column.gaps
            notes += _check_codes(name, column, keep)
        notes += column.notes
        if counts:
            gaps[name] = counts
    table = pd.DataFrame(columns, copy=False)
    table.attrs = {"notes": notes + _cells.gap_notes(gaps), "missing": gaps}
    return table


def _check_codes(name: str, column: _cells.Column, keep: list[float]) -> list[str]:
    assert column.values is not None
    codes = {code: n for code, n in _cells.suspected_codes(column.values).items() if code not in keep}
    for code, n in codes.items():
        if n > 1:
            raise ValueError(
                f"column {name!r} has {code:.10g} in {n:,} rows, which looks like a code for 'no reading'. Use "
                f"read_table(..., missing=[{code:.10g}]) if it is, or keep=[{code:.10g}] if it is a real reading"
            )
    return [_cells.code_note(name, code, 1) for code in codes]
