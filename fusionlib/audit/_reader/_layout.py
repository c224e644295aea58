"""Where the table is among a file's rows: below titles, a header and units, and above any footer."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .._cells import sort_of, to_number
from .._names import is_identifier_name, is_time_name
from ._files import Row

_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[%°µμ³²/].*|[-=_ :]+|units?|[kmnuchdMG]?(m|g|s|l|V|A|W|Pa|Hz|bar|N|B|T)|[CKF]|deg ?\w*|pp[mbt]"
    r"|mmHg|sec|min|h|rad|lux|lx|rpm|psi|counts?|[yY]{2,4}.*|hh:mm.*|UTC|TS|RN|Avg|Smp|Tot"
)
_ENDING = re.compile(r"end|eof|notes?|\W{3,}", re.IGNORECASE)
_SUMMARY = re.compile(
    r"(grand |sub-?)?totals?|sum(me)?|mean|average|avg|median|min(imum)?|max(imum)?|sd|std\.? ?(dev)?|stdev|count"
    r"|gesamt|mittelwert|moyenne",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: list[str]
    sorts: dict[int, str]
    """The usual sort of cell in each column that holds values, not words."""
    start: int
    """How many of the rows come before the data."""


def quoted(rows: Sequence[Row]) -> str:
    """Rows as the user would recognise them."""
    text = " ".join(" ".join(filter(None, rows[0][1])).split())
    where = f"line {rows[0][0]}" if len(rows) == 1 else f"lines {rows[0][0]} to {rows[-1][0]}"
    return f"{where} ({text[:40] + '...' * (len(text) > 40 or len(rows) > 1)!r})"


def find_layout(rows: list[Row], header: int | None, names: Sequence[str] | None, notes: list[str]) -> Layout:
    """Read the first rows that are not blank. Titles are told from data by what the columns below them hold."""
    sorts = _usual_sorts(rows)
    if header is None:
        top = _find_header(rows, sorts, named=names is not None)
    elif header == 0:
        top = None
    else:
        top = next((i for i, (line, _) in enumerate(rows) if line == header), None)
        if top is None:
            raise ValueError(f"header: line {header} is blank, or is not among the first {len(rows)} lines with text")
        sorts = _usual_sorts(rows[top + 1 :])

    if top is None:
        above = start = 0 if header == 0 else next((i for i, row in enumerate(rows) if _is_data(row[1], sorts)), 0)
        headings = []
    else:
        above, start, headings = top, top + 1, rows[top][1]
        while start < len(rows) and _is_under_header(rows[start][1], sorts):
            start += 1
        if start > top + 1:
            notes.append(f"Set aside {quoted(rows[top + 1 : start])} below the header, as units or remarks.")
    if above:
        notes.append(f"Set aside {quoted(rows[:above])} above the table.")
    body = rows[start:]
    if not body:
        raise ValueError(f"the file has no rows of data below {quoted(rows[above:])}")
    if names is not None:
        return Layout(list(map(str, names)), headings, sorts, start)
    if top is None:
        notes.append("Found no header, so the columns are numbered.")
        return Layout(_distinct([""] * max(len(cells) for _, cells in body), notes), [], sorts, start)
    return Layout(_distinct(_fitted(headings, body, sorts, notes), notes), headings, sorts, start)


def _usual_sorts(rows: list[Row]) -> dict[int, str]:
    tallies: dict[int, Counter[str]] = {}
    for _, cells in rows[len(rows) // 3 :]:
        for j, cell in enumerate(cells):
            tallies.setdefault(j, Counter())[sort_of(cell)] += 1
    usual = {j: max(("number", "date", "yes/no"), key=tally.__getitem__) for j, tally in tallies.items()}
    return {j: sort for j, sort in usual.items() if tallies[j][sort] >= max(tallies[j]["word"], 1)}


def _tally(cells: list[str], sorts: dict[int, str]) -> tuple[int, int]:
    """How many values, and how many words, a row has in the columns that hold values."""
    values = words = 0
    for j, cell in enumerate(cells):
        if j in sorts and (sort := sort_of(cell)) != "gap":
            letter = sort == "yes/no" and sorts[j] != sort and cell.isalpha() and len(cell) == 1  # y or T as a name
            word = sort == "word" or letter
            values, words = values + (not word), words + word
    return values, words


def _is_data(cells: list[str], sorts: dict[int, str]) -> bool:
    values, words = _tally(cells, sorts)
    return values > words and 2 * values >= len(sorts)


def _is_under_header(cells: list[str], sorts: dict[int, str]) -> bool:
    values, words = _tally(cells, sorts)
    filled = [cell for cell in cells if cell]
    if not words:  # dashes stand for "no unit", unless they could all be negative results
        dashes = all(not cell.strip("-–—") for cell in filled)
        return dashes and any(cell and sorts.get(j) in ("number", "date") for j, cell in enumerate(cells))
    units = all(_UNIT.fullmatch(cell) for j, cell in enumerate(cells) if cell and j in sorts and cell != "1")
    return units or (not values and (len(set(filled)) > 1 or (len(filled) == 1 and len(filled[0].split()) > 2)))


def _find_header(rows: list[Row], sorts: dict[int, str], *, named: bool) -> int | None:
    filled = [sum(map(bool, cells)) for _, cells in rows]
    if not sorts:
        usual = Counter(filled).most_common(1)[0][0]
        return next(i for i, n in enumerate(filled) if n >= usual)
    best, most = None, 0
    width = max(len(cells) for _, cells in rows[len(rows) // 3 :])
    for i, (_, cells) in enumerate(rows[:100]):
        values, words = _tally(cells, sorts)
        wide = 2 * most > len(sorts)
        if wide and (_is_data(cells, sorts) or (values and not words)):
            break
        # Sensors are often named by numbers, as in "time,101,102".
        numbered = words and sort_of(cells[0]) == "word" and _could_be_names(cells[1:])
        unlike = values > 0 and _is_unlike(cells, rows[i + 1 :], sorts)
        if words > values or (words == values > 0 and sort_of(cells[0]) == "word") or numbered or unlike:
            if best is not None and filled[best] >= filled[i] > 0 and _all_units(cells, sorts) and wide:
                continue
            score = len(set(filter(None, cells[:width])))  # a logger's title may be wider than its table
            if best is not None and score == most > 1 and wide and rows[best][0] + 1 == rows[i][0] and not values:
                # Either row could be the header, unless one starts as headers do.
                upper, lower = (is_time_name(c[0]) or is_identifier_name(c[0]) for c in (rows[best][1], cells))
                if upper == lower:
                    raise ValueError(
                        f"cannot tell whether {quoted([rows[best]])} or {quoted([rows[i]])} has the column names. "
                        f"Use read_table(..., header={rows[best][0]}) or header={rows[i][0]}"
                    )
                best = i if lower else best
            elif score >= most:
                best, most = i, score
    first = next((i for i, (_, cells) in enumerate(rows) if _is_data(cells, sorts)), 0)
    if best is not None and 2 * filled[best] > len(sorts):
        return best
    if not named and (best is not None or _could_be_names(rows[first][1])):
        raise ValueError(
            f"cannot tell whether {quoted([rows[first]])} holds names or readings. Use read_table(..., header="
            f"{rows[first][0]}) if that line, or the one that you give, has the names; header=0 if there are none"
            + "; separator=';' if this is one column with decimal commas"
            * (len(rows[first][1]) == 2)
        )
    return None


def _is_unlike(cells: list[str], below: list[Row], sorts: dict[int, str]) -> bool:
    """Whether names that could pass for values, such as P and N or 2m and 10m, are unlike every row below."""
    own = [cell.lower() for j, cell in enumerate(cells) if j in sorts]
    if len(set(own)) < len(own) or not all(re.fullmatch(r"[a-z]|\d[\d.]* ?[a-z]+", cell) for cell in own):
        return False
    rest = {cell.lower() for _, row in below for j, cell in enumerate(row) if j in sorts}
    return not any(re.fullmatch(r"[a-z]|\d[\d.,]* ?[a-z]+", cell) for cell in rest)


def _all_units(cells: list[str], sorts: dict[int, str]) -> bool:
    chosen = [cell for j, cell in enumerate(cells) if cell and j in sorts]
    return 2 * sum(bool(_UNIT.fullmatch(cell)) and len(cell.split()) < 3 for cell in chosen) > len(chosen) and not any(
        re.search(r"\w{2,} ?[(\[]|\w\w[ _]", cell) for cell in chosen
    )


def _could_be_names(cells: list[str]) -> bool:
    """Whether numbers could be names: whole, and all different."""
    numbers = [cell for cell in cells if cell and sort_of(cell) != "word"]
    if not numbers or len(set(numbers)) < len(numbers) or any(sort_of(cell) != "number" for cell in numbers):
        return False
    return all(map(str.isdigit, numbers))


def _fitted(headings: list[str], body: list[Row], sorts: dict[int, str], notes: list[str]) -> list[str]:
    """The header, without the # that numpy writes, and with a name for the row names that R writes without one."""
    if headings[0] == "#" and all(len(cells) < len(headings) for _, cells in body):
        return headings[1:]
    if re.match(r"# (?!of )", headings[0]):
        return [headings[0][2:], *headings[1:]]
    longer = [cells for _, cells in body if len(cells) == len(headings) + 1]
    if len(headings) > 1 and len(longer) > len(body) / 2 and any(cells[-1] for cells in longer):
        first = [cells[0] for cells in longer]
        counting = all(map(str.isdigit, first)) and sorted(set(first), key=to_number) == first
        row_names = counting or (0 not in sorts and len(set(first)) == len(first))
        taken = is_identifier_name(headings[0]) or (is_time_name(headings[0]) and sorts.get(1) != "date")
        if row_names and not taken and len(first) > 2:
            notes.append("The header is one name short, so the first column was taken as row names and called 'row'.")
            return ["row", *headings]
    return headings


def _distinct(headings: list[str], notes: list[str]) -> list[str]:
    names: list[str] = []
    for j, heading in enumerate(headings):
        base = unicodedata.normalize("NFC", " ".join(heading.split())) or f"column {j + 1}"
        name, copy = base, 1
        while name in names:
            copy += 1
            name = f"{base} ({copy})"
        if copy > 1:
            notes.append(f"More than one column is named {base}, so column {j + 1} is called {name}.")
        names.append(name)
    return names


def footer_length(rows: list[Row], layout: Layout) -> int:
    """How many of these last rows are remarks or totals."""
    labels = Counter(next(filter(None, cells)) for _, cells in rows)
    for n, (_, cells) in enumerate(reversed(rows)):
        j, label = next((j, cell) for j, cell in enumerate(cells) if cell)
        values, _ = _tally(cells, layout.sorts)
        alone = sum(map(bool, cells)) == 1
        # Two words may be a result, such as "not done".
        prose = len(label.split()) > (
            2 if layout.sorts.get(j) == "yes/no" or len(cells) >= len(layout.names) > cells.count("") + 1 else 1
        )
        summary = _SUMMARY.fullmatch(label.rstrip(":")) and labels[label] == 1
        if label == "Max" and j not in layout.sorts and "Min" not in labels:
            return n  # a person, perhaps
        word = sort_of(label) == "word"
        misplaced = j in layout.sorts or (alone and len(layout.names) > 1)
        remark = word and not values and ((prose and misplaced) or _ENDING.fullmatch(label))
        keyed = word and j == 0 and (label.endswith(":") or layout.sorts.get(0) == "date" or label.startswith("#"))
        if not (summary or remark or keyed):
            return n
    return 0


def is_interruption(cells: list[str], layout: Layout) -> bool:
    """Whether a row among the data is a comment, a subtotal or the header again."""
    first = cells[0]
    comment = first.startswith("#") and sort_of(first) == "word" and (0 in layout.sorts or not any(cells[1:]))
    again = bool(layout.sorts) and list(filter(None, cells)) == list(filter(None, layout.header))
    return comment or again or first.lower() in ("subtotal", "sub-total", "total", "grand total")


def starts_another_table(cells: list[str], layout: Layout) -> bool:
    values, words = _tally(cells, layout.sorts)
    return not values and words > 1 and len(set(filter(None, cells))) >= words
