"""The shape of a report, and how it prints. Every string here is plain text, and is escaped on its way to HTML."""

import io
import math
import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

from .._style import SETTINGS

WIDTH = 94
PATIENCE = 3.0
"""Seconds before a job starts to show its progress."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Answer:
    """One question, and what the table says about it. The index of `table` labels its rows."""

    question: str
    sentences: Sequence[str]
    table: pd.DataFrame | None = None
    assumptions: Sequence[str] = ()
    unknowable: Sequence[str] = ()
    chapters: Sequence[int] = ()

    def _small_print(self) -> list[tuple[str, str]]:
        chapters = f"chapter{'s' * (len(self.chapters) > 1)} {listed(self.chapters)}." if self.chapters else ""
        parts = [
            ("Assumes", " ".join(self.assumptions)),
            ("Cannot be known from this table", " ".join(self.unknowable)),
            ("Explained in", chapters),
        ]
        return [(label, text) for label, text in parts if text]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Report:
    """Base of every audit's result: prints as text in a terminal and as HTML in a notebook."""

    title: str
    """The report's heading."""
    columns: Sequence[Any]
    """The names of the columns that were used."""
    n_rows: int
    """How many rows were used."""
    notes: Sequence[str] = ()
    """Sentences on how the table was read, and on what was left out."""
    headline: str
    """The main finding."""
    answers: Sequence[Answer]
    """One entry for each numbered question, with its `question`, `sentences` and `table` (or None)."""

    def _used(self) -> str:
        return f"Used {counted(self.n_rows, 'row')} of {listed(self.columns, most=60)}."

    def __repr__(self) -> str:
        notes = dict.fromkeys(self.notes)
        blocks = [_wrap(self.title) + "\n" + "=" * min(len(self.title), WIDTH), _wrap(self.headline)]
        blocks.append("\n".join([_wrap(self._used()), *(_wrap(note, "- ") for note in notes)]))
        for i, answer in enumerate(self.answers, 1):
            lines = [_wrap(answer.question, f"{i}. "), _wrap(" ".join(answer.sentences), "   ")]
            if answer.table is not None:
                lines += ["", textwrap.indent(_text_table(answer.table, WIDTH - 3), "   "), ""]
            lines += [_wrap(f"{label}: {text}", "   ") for label, text in answer._small_print()]
            blocks.append("\n".join(lines).rstrip())
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        parts = [
            _tag("p", self.title, "font-size:1.25em;font-weight:600;margin:0 0 .5em"),
            _tag("p", self.headline, f"border-left:3px solid #2a9d78;background:{_TINT};padding:.5em .8em;{_GAP}"),
            _tag("p", self._used(), _SMALL),
        ]
        if notes := dict.fromkeys(self.notes):
            parts.append(f'<ul style="{_SMALL}">{"".join(_tag("li", note, "margin:0") for note in notes)}</ul>')
        for i, answer in enumerate(self.answers, 1):
            parts.append(_tag("p", f"{i}. {answer.question}", f"font-weight:600;margin:1em 0 .3em;{_QUESTION}"))
            parts.append(_tag("p", " ".join(answer.sentences), _GAP))
            if answer.table is not None:
                parts.append(_html_table(answer.table))
            parts += [
                f'<p style="{_SMALL}"><em>{label}:</em> {html_text(text)}</p>' for label, text in answer._small_print()
            ]
        style = "max-width:48rem;min-width:0;line-height:1.45;overflow-wrap:anywhere"
        return f'<div class="fusion-report tex2jax_ignore mathjax_ignore" style="{style}">{"".join(parts)}</div>'


# Text takes the page's colour, and greys are translucent, so one style suits light and dark pages.
_TINT = "rgba(128,128,128,.12)"
_RULE = "1px solid rgba(128,128,128,.35)"
_GAP = "margin:0 0 .5em"
_SMALL = "font-size:.9em;margin:0 0 .25em"
_QUESTION = f"border-top:{_RULE};padding-top:.7em"
_CELL = f"padding:.2em .7em;border-bottom:{_RULE};white-space:nowrap;max-width:none"


def _tag(name: str, text: str, style: str) -> str:
    return f'<{name} style="{style}">{html_text(text)}</{name}>'


def _wrap(text: str, lead: str = "") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False)


def _grid(table: pd.DataFrame) -> list[list[str]]:
    """The table as rows of text, headings first."""
    rows = [[table.index.name or "", *table.columns], *table.itertuples(name=None)]
    return [[one_line(number(cell) if isinstance(cell, float) else cell) for cell in row] for row in rows]


def _html_table(table: pd.DataFrame) -> str:
    rows = [
        "".join(
            _tag("td" if i and j else "th", cell, f"{_CELL};text-align:{'right' if j else 'left'}")
            for j, cell in enumerate(row)
        )
        for i, row in enumerate(_grid(table))
    ]
    head, *body = (f'<tr style="background:none">{row}</tr>' for row in rows)
    style = "border-collapse:collapse;table-layout:auto;width:auto;margin:0;font-size:.9em;color:inherit"
    return (
        f'<div style="overflow-x:auto;{_GAP}" tabindex="0"><table style="{style}">'
        f"<thead>{head}</thead><tbody>{''.join(body)}</tbody></table></div>"
    )


def _text_table(table: pd.DataFrame, width: int) -> str:
    """Columns that do not fit continue in a block below. Long cells wrap, so that no name is cut short."""
    rows = [[textwrap.wrap(cell, width // 2 - 1) or [""] for cell in row] for row in _grid(table)]
    sizes = [max(len(line) for cell in column for line in cell) for column in zip(*rows)]
    blocks = [[0]]
    for j in range(1, len(sizes)):
        if sum(sizes[k] + 2 for k in blocks[-1]) + sizes[j] > width:
            blocks.append([0])
        blocks[-1].append(j)
    lines = []
    for block in blocks:
        for row in rows:
            for depth in range(max(len(row[j]) for j in block)):
                cells = [(row[j][depth] if depth < len(row[j]) else "", j) for j in block]
                lines.append("  ".join(f"{cell:{'>' if j else '<'}{sizes[j]}}" for cell, j in cells).rstrip())
        lines.append("")
    return "\n".join(lines).rstrip()


def one_line(name: object) -> str:
    """A name without line breaks or control characters."""
    return " ".join("".join(c if c.isprintable() else " " for c in str(name)).split())


def html_text(text: object) -> str:
    """Text that neither a browser nor MathJax will interpret. MathJax pairs no delimiters across elements."""
    return escape(str(text)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def figure_text(name: object, most: int = 24) -> str:
    """A name for matplotlib, which reads $...$ as maths and leaves labels that start with _ out of legends."""
    text = one_line(name)
    if len(text) > most:
        text = text[: most // 2] + "…" + text[-(most - most // 2 - 1) :]
    return " " * text.startswith("_") + text.replace("$", r"\$")


@contextmanager
def figure(n_panels: int = 1, *, height: float = 3.1) -> Iterator[tuple[Any, list[Any]]]:
    """A figure and its axes, two to a row, in the book's style. Draw inside the block: the style ends with it."""
    import matplotlib as mpl
    from matplotlib.figure import Figure

    class Picture(Figure):
        def _repr_png_(self) -> bytes:
            """A notebook shows this without pyplot, whose global state is the user's."""
            stream = io.BytesIO()
            self.savefig(stream, format="png", dpi=100)
            return stream.getvalue()

    with mpl.rc_context(SETTINGS):
        across, down = min(n_panels, 2), math.ceil(n_panels / 2)
        picture = Picture(figsize=(4.4 * across, height * down), layout="constrained")
        yield picture, [picture.add_subplot(down, across, i + 1) for i in range(n_panels)]


def listed(items: Iterable[object], most: int = 12) -> str:
    """Names in a sentence.

    >>> listed("abc"), listed("abcde", most=2)
    ('a, b and c', 'a, b and 3 more')
    """
    names = [one_line(item) for item in items]
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most:,} more"]
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)


def counted(n: int, noun: str) -> str:
    """A count with its noun, as in '1 row' and '2,000 rows'."""
    return f"{n:,} {noun}{'s' * (int(n) != 1)}"


def number(value: float, digits: int = 3) -> str:
    """A number to `digits` significant figures, keeping all of its whole part."""
    return _fixed(value, _places(value, digits))


def interval(value: float, low: float, high: float, *, percent: bool = False) -> str:
    """'value (low to high)', with the digits that the interval's width supports.

    >>> interval(0.72213, 0.70118, 0.74391), interval(0.8, 0.7112, 0.8666, percent=True)
    ('0.722 (0.701 to 0.744)', '80% (71% to 87%)')
    """
    values = [100 * x if percent else x for x in (value, low, high)]
    width = abs(values[2] - values[1])
    places = _places(width, 2) if 0 < width < math.inf else _places(values[0], 3)
    if values[0] and math.isfinite(values[0]):
        places = min(places, _places(values[0], 12))
    texts = []
    for x in values:
        # A small positive value must not print as none, nor a large share as all.
        nearest = min(x, abs(100 - x)) if percent else x if min(values) >= 0 else 0
        extra = min(_places(nearest, 1), places + 3) if nearest > 0 and round(nearest, places) == 0 else places
        texts.append(_fixed(x, extra) + "%" * (percent and math.isfinite(x)))
    return "{} ({} to {})".format(*texts)


def _places(value: float, digits: int) -> int:
    return digits - 1 - int(f"{value:.{digits - 1}e}".split("e")[1]) if value and math.isfinite(value) else 0


def _fixed(value: float, places: int) -> str:
    if not math.isfinite(value):
        return "unknown" if math.isnan(value) else "infinity" if value > 0 else "-infinity"
    if places > 7 or places < -6:
        rounded = round(value, places)
        return f"{rounded:.{max(places - _places(rounded, 1), 0)}e}" if rounded else "0"
    return f"{value:z.{max(places, 0)}f}"


def check_size(n: int, limit: int, what: str, advice: str) -> None:
    """Refuse a job that is past a stated limit, before any work is done on it."""
    if n > limit:
        raise ValueError(f"the table has {n:,} {what}, and the limit is {limit:,}: {advice}")


class Progress:
    """Call it with the fraction done. It is silent for a quick job, and writes to stderr during a slow one."""

    def __init__(self, job: str) -> None:
        self._job, self._due, self._shown = job, time.monotonic() + PATIENCE, False

    def __enter__(self) -> "Progress":
        return self

    def __call__(self, done: float) -> None:
        if time.monotonic() >= self._due:
            print(f"\r{self._job}: {done:4.0%}", end="", file=sys.stderr, flush=True)
            self._due, self._shown = time.monotonic() + 0.5, True

    def __exit__(self, error: object, *_details: object) -> None:
        if self._shown:
            print("" if error else f"\r{self._job}: 100%", file=sys.stderr)
