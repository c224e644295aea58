"""What the text in a cell means: a number, a date, a yes or no, a gap, or just a word."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._arrays import Array
from ._report import counted, listed

YES = frozenset({"1", "true", "t", "yes", "y", "pos", "positive", "p", "+", "+ve", "ja", "oui", "wahr", "vrai"})
NO = frozenset({"0", "false", "f", "no", "n", "neg", "negative", "-", "−", "–", "-ve", "nein", "non", "falsch", "faux"})
GAPS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "nat", "null", "missing", "?", ".", "--", "---", "\\n"}
    | {"#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
"""These mean 'no value' in any column. All three sets are in lower case."""

DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}(?!\d).*|\d{4}-\d\d|\d{1,2}:\d\d.*|\d{8}T\d{4}.*"
    r"|(\w{3,9},? )?(\d{1,2}\.?[- ])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?[- ]+\d.*",
    re.IGNORECASE,
)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d\d)*([,.'’ \xa0\u202f\u2009])\d{3}(?:\1\d{3})*(?:(?!\1)[.,](\d+))?")
_FORTRAN = re.compile(r"[+-]?\d*\.\d+[dD][+-]?\d+")
_WITH_UNIT = re.compile(r"([$€£]?) ?([+−-]?[\d.,]*\d)\s?((?:[^\W\d_]|[%°$€£‰])[^\s]{0,11})?")
_NEARLY_A_NUMBER = re.compile(r"[<>≤≥]|\W*\d")

# These search a whole column at once, written a cell to a line.
_EITHER = {mark: re.compile(rf"^[+−-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$", re.MULTILINE) for mark in ".,"}
_DECIMAL = {
    mark: re.compile(rf"^[+−-]?(?![1-9]\d{{0,2}}[{mark}]\d{{3}}$)\d*[{mark}]\d+(?:[eE][+-]?\d+)?$", re.MULTILINE)
    for mark in ".,"
}
_OTHER = {".": ",", ",": "."}
_NINES = [float("9" * n + tail) for n in range(2, 8) for tail in ("", ".9", ".99", ".999")]
_CODES = [-x for x in _NINES] + [x for x in _NINES if x >= 999] + [-32768, 32767, 65535, -8888, -7777, -6999]


@dataclass(frozen=True)
class Rules:
    """What the user has said about the cells, and which marks the rest of the file shows to be decimal."""

    decimal: str | None = None
    likely: Collection[str] = "."
    missing: Collection[str] = ()


@dataclass(frozen=True)
class Column:
    """A column's numbers (None if it is text), how often each marker became a gap, and anything else to report."""

    values: Array | None
    gaps: dict[str, int] = field(default_factory=dict)
    notes: Sequence[str] = ()


def to_number(cell: str) -> float:
    """A cell's number, or NaN. A lone point or comma is the decimal mark here; `convert` questions that."""
    try:
        return math.nan if not cell or "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        if "−" in cell or "–" in cell:
            return to_number(cell.replace("−", "-").replace("–", "-"))
        if _FORTRAN.fullmatch(cell):
            return float(cell.upper().replace("D", "E"))
        if grouped := _GROUPED.fullmatch(cell):
            return float(cell.replace(grouped[1], "").replace(",", "."))
        return math.nan


def sort_of(cell: str) -> str:
    """'gap', 'number', 'date', 'yes/no' or 'word'. A number with a unit or a bound counts as a number."""
    if cell.lower() in GAPS:
        return "gap"
    if not math.isnan(to_number(cell)):
        return "number"
    if DATE.fullmatch(cell):
        return "date"
    if cell.lower() in YES or cell.lower() in NO:
        return "yes/no"
    return "number" if _WITH_UNIT.fullmatch(cell.lstrip("<>≤≥ ")) else "word"


def decimal_marks(lines: str) -> set[str]:
    """The marks that these cells, one to a line, use in a way that cannot be a separator of thousands."""
    return {mark for mark in ".," if mark in lines and _DECIMAL[mark].search(lines)}


def convert(name: Hashable, cells: list[str], rules: Rules) -> Column:
    """Read a column of stripped text as numbers, leave it as text, or raise if that would take a guess."""
    lines = "\n".join(cells)
    values = _to_numbers(cells, lines)
    absent = np.isnan(values)
    if rules.missing:
        absent |= np.isin(values, [to_number(marker) for marker in rules.missing])
    others = Counter(cells[i] for i in np.flatnonzero(absent).tolist())
    words = {
        cell: n
        for cell, n in others.items()
        if cell.lower() not in GAPS and cell not in rules.missing and math.isnan(to_number(cell))
    }
    gaps = {cell: n for cell, n in others.items() if cell and cell not in words}
    values[absent] = np.nan
    numbers = values[~absent]

    if words and not numbers.size:
        return _without_unit(name, cells, words, gaps, rules)
    if words:
        distinct = np.unique(numbers)
        answers = [word for word in words if word.lower() in YES or word.lower() in NO]
        few_levels = len(distinct) <= 5 and (distinct == distinct.round()).all()
        if np.isin(distinct, [0, 1]).all() or (few_levels and any(len(word) > 1 or word == "+" for word in answers)):
            return Column(None, gaps)  # test results, whose words are data
        nearly = [word for word in words if _NEARLY_A_NUMBER.match(word) and not DATE.fullmatch(word)]
        plain = [word for word in words if not _NEARLY_A_NUMBER.match(word)]
        n_words = sum(words.values()) - sum(words[word] for word in nearly)
        if numbers.size < n_words and not (len(plain) <= 2 < len(distinct)):
            return Column(None, gaps)
        telling = (
            [word for word in words if word not in plain or any(map(str.isdigit, word))] if len(words) < 50 else []
        )
        if doubtful := nearly + [word for word in answers if len(word) > 1] + telling or list(words)[49:]:
            raise ValueError(
                f"column {name!r} holds numbers, but also {doubtful[0]!r}, which is neither a number nor clearly a "
                f"gap. Correct it, or use read_table(..., missing={list(dict.fromkeys(doubtful))[:5]!r}) to treat "
                f"it as a gap, or text=[{name!r}] to keep the column as text"
            )
    notes = _settle_marks(name, cells, lines, values, rules)
    return Column(values, gaps | words, notes)


def _to_numbers(cells: list[str], lines: str) -> Array:
    """`to_number` of every cell. Most need only `float`, which is several times faster."""
    if "_" in lines or lines.count("\n") >= len(cells):
        return np.fromiter(map(to_number, cells), float, len(cells))
    remaining = iter(lines.replace(",", ".").split("\n") if "," in lines else cells)
    values = array("d")
    while len(values) < len(cells):
        try:
            values.extend(map(float, remaining))
        except ValueError:
            values.append(to_number(cells[len(values)]))
    return np.frombuffer(values)


def _without_unit(
    name: Hashable, cells: list[str], words: dict[str, int], gaps: dict[str, int], rules: Rules
) -> Column:
    """Numbers, if every cell is a number with the same unit. Otherwise the column is text."""
    bare, units = {}, set()
    for word in words:
        match = _WITH_UNIT.fullmatch(word)
        if not match or math.isnan(to_number(match[2])):
            return Column(None, gaps)
        bare[word] = match[2]
        units.add(match[1] + (match[3] or ""))
    if len(units) > 1:
        return Column(None, gaps, [f"Kept {name} as text, since its numbers end differently: {listed(sorted(units))}."])
    column = convert(name, [bare.get(cell, cell) for cell in cells], rules)
    return Column(column.values, column.gaps, [*column.notes, f"Read {name} without its unit, {units.pop()}."])


def _settle_marks(name: Hashable, cells: list[str], lines: str, values: Array, rules: Rules) -> list[str]:
    """Decide whether 1,234 and 1.234 are about one or about a thousand, and correct `values` in place."""
    own = decimal_marks(lines)
    for mark in ".,":
        evident = mark in own or (mark in rules.likely and not own and _OTHER[mark] not in lines)
        is_decimal = rules.decimal == mark if rules.decimal else evident
        if is_decimal or mark not in lines or not (first := _EITHER[mark].search(lines)):
            continue
        # Only 1,234.5 or 1,234,567 proves that the column groups its thousands with this mark.
        if not rules.decimal and not re.search(rf"\d[{mark}]\d{{3}}[.,]\d", lines):
            raise ValueError(
                f"column {name!r} has {first[0]!r}, which could be {to_number(first[0]):g} or "
                f"{first[0].replace(mark, '')}. Say which with read_table(..., decimal={mark!r}) for the first, "
                f"or decimal={_OTHER[mark]!r} for the second"
            )
        for i, cell in enumerate(cells):
            if _EITHER[mark].match(cell):
                values[i] = round(values[i] * 1000, 0)
    return [f"{name} has both decimal points and decimal commas; each was read as such."] if len(own) > 1 else []


def suspected_codes(values: Array) -> dict[float, int]:
    """Values such as -999 that stand well apart from the other readings, with how often each occurs."""
    coded = np.isin(values, _CODES)
    if not coded.any():
        return {}
    rest = values[~coded & np.isfinite(values)]
    codes, counts = np.unique(values[coded], return_counts=True)
    if rest.size:
        low, high = np.quantile(rest, [0.1, 0.9])
        distance = np.array([np.abs(rest - code).min() for code in codes])
        # Among widely spread readings a code gives itself away by its sign, or by being the commonest extreme.
        extreme = (codes < rest.min()) | (codes > rest.max())
        popular = counts > max(4, 2 * int(np.unique(rest, return_counts=True)[1].max()))
        odd = (distance > high - low) | ((codes < 0) & (low >= 0) & extreme) | (extreme & popular)
        codes, counts = codes[odd], counts[odd]
    return dict(zip(codes.tolist(), counts.tolist()))


def code_note(name: Hashable, code: float, n: int) -> str:
    return f"{name} has {code:.10g} in {counted(n, 'row')}. If it means 'no reading', blank it."


def gap_notes(gaps: dict[Hashable, dict[str, int]]) -> list[str]:
    """One sentence for each marker that was treated as missing, from the counts in each column."""
    where: dict[str, dict[Hashable, int]] = {}
    for name, counts in gaps.items():
        for marker, n in counts.items():
            where.setdefault(marker, {})[name] = n
    notes = [
        f"Treated {marker[:40]!r} as missing in {counted(sum(counts.values()), 'cell')} of {listed(counts, most=6)}."
        for marker, counts in where.items()
    ]
    if len(notes) > 9:
        notes[8:] = [f"Also treated as missing: {listed(repr(marker[:20]) for marker in list(where)[8:])}."]
    return notes
