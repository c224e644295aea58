"""From a user's table to a study: which columns are tests, and how many cases gave each pattern of results."""

import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..._arrays import Array
from ..._patterns import row_patterns
from .. import _cells
from .._columns import Kind, as_table, find, find_all, kind, numbers, set_aside
from .._names import GROUPS, words_in
from .._report import check_size, counted, listed

MAX_ROWS, MAX_TESTS, MAX_GROUPS, MAX_PATTERNS, MAX_CASES = 5_000_000, 20, 20, 5_000, 10**9

_POSITIVE = {"pos", "positive", "positiv", "positif", "reactive", "detected", "+ve"}
_NEGATIVE = {"neg", "negative", "negativ", "négatif", "non-reactive", "nonreactive", "not detected", "-ve"}
_YES, _NO = _cells.YES | _POSITIVE | {"present"}, _cells.NO | _NEGATIVE | {"absent"}
_GAPS = _cells.GAPS | {"not done", "not tested", "not checked", "not verified", "pending"}
_COUNTS = {"count", "counts", "freq", "frequency", "n", "number", "cases", "total", "anzahl"}
_COUNTS |= {"people", "patients", "subjects", "samples", "specimens"}
_TRAITS = {"male", "female", "smoker", "pregnant", "vaccinated", "treated", "verified", "consent"}
_TRUTHS = {"reference", "ref", "truth", "gold", "confirmed", "disease", "diseased", "actual", "biopsy", "histology"}
_FILLERS = {"of", "id", "no", "is", "was", "ever", "current", "given", "status", "patient", "yes", "y", "n"}


@dataclass(frozen=True)
class Study:
    """One row for each pattern of results in each group, with its cases, and those verified with and without."""

    names: list[Hashable]
    results: Array
    group: Array
    cases: Array
    ill: Array
    well: Array
    labels: list[Any]
    """The groups' names; empty if there are no groups."""
    reference: Hashable | None
    used: list[Hashable]
    n_rows: int
    notes: list[str]

    @property
    def n_groups(self) -> int:
        return max(len(self.labels), 1)

    @property
    def seen(self) -> Array:
        return ~np.isnan(self.results)

    @cached_property
    def selective(self) -> list[int]:
        """The tests that were given to some cases and not others according to another test's result."""
        return [j for j, seen in enumerate(self.seen.T) if self.follows_results(self.cases * seen, skip=j)]

    def follows_results(self, chosen: Array, skip: int = -1) -> bool:
        """Does the share of cases that were `chosen` differ between some test's positives and its negatives?"""
        for j, column in enumerate(self.results.T):
            table = np.array([[part @ (column == r) for r in (0, 1)] for part in (chosen, self.cases - chosen)])
            if j != skip and association(table) < 0.01 / len(self.names):
                return True
        return False


def association(table: Array) -> float:
    """The p-value of a 2 × 2 table: exact, unless every cell is expected to be large."""
    expected = stats.contingency.expected_freq(table) if table.any() else table
    if not expected.all():
        return 1.0
    test = stats.chi2_contingency if expected.min() > 20 else stats.fisher_exact
    return float(test(table.astype(np.int64)).pvalue)


def read_study(table: Any, *, columns: Any, counts: Any, reference: Any, groups: Any) -> Study:
    frame, notes = as_table(table)
    check_size(len(frame), MAX_ROWS, "rows", "give one row for each pattern, and name a column of counts")
    given = {"counts": counts, "reference": reference, "groups": groups}
    roles = {role: find(frame, name, role) for role, name in given.items() if name is not None}
    named = [] if columns is None else find_all(frame, columns, "columns")
    if len({*named, *roles.values()}) < len(named) + len(roles):
        raise ValueError("a column can have only one role among columns, counts, reference and groups")
    free = [name for name in frame.columns if name not in roles.values()]
    aside: dict[Hashable, Kind] = {name: kind(frame[name]) for name in free if columns is not None}
    tests = {name: _yes_or_no(frame[name], notes) for name in named} if columns is not None else {}
    for name in free if columns is None else []:
        if set(words_in(name)) & {"sex", "gender"} or _is_named(name, _TRAITS | GROUPS | {"cohort"}):
            aside[name] = "label"
        elif _is_named(name, _COUNTS - {"n"}) or not _looks_like_a_test(frame[name]):
            aside[name] = kind(frame[name])
        else:
            tests[name] = _yes_or_no(frame[name], notes)
    aside |= {name: "empty" for name, values in tests.items() if np.isnan(values).all()}
    tests = {name: values for name, values in tests.items() if not np.isnan(values).all()}
    aside = {name: what for name, what in aside.items() if name not in tests}
    if not tests:
        raise ValueError(
            "the table has no column of yes/no results: code them as 0/1, true/false, yes/no, pos/neg or +/-, with "
            "one column for each test and one row for each case. (Write a 2 × 2 table as four rows, with a column "
            f"of counts.) It has {listed(map(repr, frame.columns))}"
        )
    check_size(len(tests), MAX_TESTS, "tests", "choose some with columns=[...]")
    _find_roles(frame, tests, roles, aside, notes)
    notes += set_aside(aside)
    if "counts" not in roles:
        notes += _repeated_cases(frame, aside)

    weights = _counts(frame[roles["counts"]]) if "counts" in roles else np.ones(len(frame))
    truth = _yes_or_no(frame[roles["reference"]], notes) if "reference" in roles else np.full(len(frame), np.nan)
    group, labels = np.zeros(len(frame), int), []
    kept = np.asarray(~np.isnan(np.array(list(tests.values()))).all(axis=0))
    if "groups" in roles:
        kept &= frame[roles["groups"]].notna().to_numpy()
    if not kept.all():
        notes.append(
            f"Left out {counted(int((~kept).sum()), 'row')} with no result{' or no group' * ('groups' in roles)}."
        )
    n_rows = int(kept.sum())
    kept &= weights > 0
    if not kept.any():
        raise ValueError("the table has no case with a result")
    if "groups" in roles:
        group[kept], found = pd.factorize(frame[roles["groups"]][kept].map(_label), sort=True)
        labels = list(found)
        check_size(len(labels), MAX_GROUPS, "groups", "merge some")
    if "reference" in roles and np.isnan(truth[kept]).all():
        raise ValueError(f"the reference {roles['reference']!r} is empty: leave reference= out to do without one")

    tests = {name: values[kept] for name, values in tests.items()}
    if "reference" not in roles:
        tests = _informative(tests, notes)
    results, weights, truth = np.column_stack(list(tests.values())), weights[kept], truth[kept]
    digits = (results == 1).astype(np.int8) + 2 * (results == 0).astype(np.int8)
    example, row = row_patterns(digits, base=3, group=group[kept])
    check_size(len(example), MAX_PATTERNS, "different patterns of results", "choose fewer tests with columns=[...]")
    cases, ill, well = (np.bincount(row, weights * part) for part in (1, truth == 1, truth == 0))
    parts = results[example], group[kept][example], cases, ill, well
    return Study(list(tests), *parts, labels, roles.get("reference"), [*tests, *roles.values()], n_rows, notes)


def _label(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value).strip()


def _is_named(name: Hashable, words: set[str]) -> bool:
    return bool(set(words_in(name)) & words) and set(words_in(name)) <= words | _FILLERS


def _find_roles(
    frame: pd.DataFrame,
    tests: dict[Hashable, Array],
    roles: dict[str, Hashable],
    aside: dict[Hashable, Kind],
    notes: list[str],
) -> None:
    """To ignore a column of counts would spoil every figure, and two tests can do nothing without their groups."""
    tallies = [name for name in aside if _is_named(name, _COUNTS) and aside[name] == "number"]
    if "counts" not in roles:
        # A tally lists each pattern once. Otherwise 'Total' is more likely a score, and 'Number' a case's own.
        few = min(MAX_GROUPS, len(frame) / 2)
        strata = [name for name in aside if name not in tallies and frame[name].nunique() <= few]
        tally = not frame[[*tests, *roles.values(), *strata]].duplicated().any()
        if tally and len(tallies) == 1:
            roles["counts"] = tallies[0]
            notes.append(f"Took {tallies[0]} as the number of cases in each row. If it is not, remove that column.")
        elif sure := [name for name in tallies if _is_named(name, _COUNTS - {"n", "number", "total"})]:
            raise ValueError(
                f"cannot tell whether {sure[0]!r} says how many cases each row stands for. "
                f"Pass counts={sure[0]!r} if it does, and otherwise remove or rename that column"
            )
        elif tallies:
            notes.append(f"Took each row as one case. If {tallies[0]} counts cases, pass counts={tallies[0]!r}.")
        elif tally and len(frame) > 3:
            notes.append("No two rows are alike. Each was taken as one case; if a column counts cases, pass counts=.")
    places = [name for name in aside if _is_named(name, {"group", "population", "site", "cohort"})]
    places = [name for name in places if 2 <= frame[name].nunique() <= MAX_GROUPS]
    if len(tests) == 2 and not {"groups", "reference"} & set(roles) and places:
        roles["groups"] = places[0]
        notes.append(f"Took {places[0]} as groups that may differ in prevalence.")
    for name in roles.values():
        aside.pop(name, None)
    for name in tests:
        if "reference" not in roles and set(words_in(name)) & _TRUTHS:
            notes.append(f"Took {name} as one more fallible test. If it is the truth, pass reference={name!r}.")


def _repeated_cases(frame: pd.DataFrame, aside: dict[Hashable, Kind]) -> list[str]:
    """A case that is entered twice narrows every interval, and one with a row for each test is not compared."""
    repeats = {name: frame[name].dropna().duplicated().sum() for name in aside if aside[name] == "identifier"}
    return [
        f"{name} repeats in {counted(n, 'row')}, but every row was counted as a separate case. "
        "Give each case one row, and each test or repeat its own column."
        for name, n in repeats.items()
        if n
    ]


def _levels(column: pd.Series) -> tuple[Array, list[str], Array]:
    """Each row's level (−1 for a gap), the levels as text, and what each means: 1, 0, NaN, or −1 if unknown."""
    codes, levels = pd.factorize(column)
    words = [unicodedata.normalize("NFKC", _label(level)).lower() for level in levels]
    words = [word[:-1] if word in ("pos.", "neg.") else word for word in words]
    words = [{0: "0", 1: "1"}.get(_cells.to_number(word), word) for word in words]  # type: ignore[call-overload]
    meaning = [1 if word in _YES else 0 if word in _NO else np.nan if word in _GAPS else -1 for word in words]
    return codes, words, np.array(meaning, float)


def _looks_like_a_test(column: pd.Series) -> bool:
    """Mostly yes or no, or often pos or neg. A test with other entries is then refused, and not quietly left out."""
    if column.nunique() > 30:
        return False
    codes, words, meaning = _levels(column)
    sizes = np.bincount(codes[codes >= 0], minlength=len(words))
    clear, odd = sizes @ (meaning >= 0), sizes @ (meaning < 0)
    if set(words) in ({"1", "2"}, {"1", "-1"}):
        return True
    if ({"yes", "no"} <= set(words) or set(words) & (_POSITIVE | _NEGATIVE)) and 10 * clear > odd:
        return True
    if sum(not np.isnan(_cells.to_number(word)) for word, m in zip(words, meaning) if m < 0) > 1:
        return {"0", "1"} <= set(words) and bool(clear > 10 * odd)  # else a score or a count that is often 0 or 1
    return bool(clear > odd) and not {"m", "f"} <= set(words)


def _yes_or_no(column: pd.Series, notes: list[str]) -> Array:
    codes, words, meaning = _levels(column)
    if (meaning < 0).any():
        rows = np.flatnonzero(np.append(meaning, 0)[codes] < 0)
        odd = [_label(level) for level in column.iloc[rows].unique()[:4]]
        raise ValueError(
            f"column {column.name!r} has {listed(map(repr, odd))}, which is not clearly positive or negative "
            f"({counted(len(rows), 'cell')}, first in row {rows[0] + 1:,} of the data). Recode it as 1 or 0, use "
            f"read_table(..., missing={odd!r}) if it means no result, or choose the tests with columns=[...]"
        )
    dashes = set(words) & {"-", "−", "–"}
    if dashes and "+" not in words and set(words) & (_YES | _NO) - dashes:
        raise ValueError(
            f"column {column.name!r} has {min(dashes)!r} but no '+', so it could be a negative or a gap. "
            f"Write negatives as 0, or use read_table(..., missing=[{min(dashes)!r}]) if it is a gap"
        )
    gaps = {word: int((codes == i).sum()) for i, word in enumerate(words) if word and np.isnan(meaning[i])}
    notes += _cells.gap_notes({column.name: gaps})
    if (meaning == 1).any() and not (meaning == 0).any() and (codes < 0).any():
        notes.append(f"{column.name} has only positives and blanks. A blank is no result: write 0 for a negative.")
    return np.append(meaning, np.nan)[codes]


def _counts(column: pd.Series) -> Array:
    values = numbers(column)[0]
    wrong = ~np.isfinite(values) | (values < 0) | (values != values.round())
    if wrong.any():
        raise ValueError(f"counts: {column.name!r} must hold whole numbers, 0 or more, but has {values[wrong][0]:g}")
    check_size(int(values.sum()), MAX_CASES, "cases", "check the column of counts")
    return values


def _informative(tests: dict[Hashable, Array], notes: list[str]) -> dict[Hashable, Array]:
    """Without a reference, a constant test says nothing, and a copy would pass for a perfect witness."""
    varied = {name: values for name, values in tests.items() if (values == 0).any() and (values == 1).any()}
    if not varied:
        return tests
    for name in (name for name in tests if name not in varied):
        notes.append(
            f"Set aside {name}, whose result never changes. If cases were chosen by that result, "
            "every figure describes only such cases."
        )
    for a, b in combinations(list(varied), 2):
        if a in varied and b in varied and np.array_equal(varied[a], varied[b], equal_nan=True):
            notes.append(f"Set aside {b}, which equals {a} in every row: a copy is no second opinion.")
            del varied[b]
    return varied
