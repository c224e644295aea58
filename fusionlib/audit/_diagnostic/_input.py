"""From a user's table to a study: which columns are tests, and how many cases gave each pattern of results."""

import os
from collections.abc import Hashable
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ..._arrays import Array
from ..._patterns import row_patterns
from .._columns import Kind, as_table, find, find_all, kind, numbers, set_aside
from .._names import GROUPS, words_in
from .._reader import read_table
from .._report import check_size, counted, listed
from ._bystanders import bystanders
from ._coding import coding, group_names, looks_like_a_test, yes_or_no
from ._controls import control_rows
from ._study import Study, digits

MAX_ROWS, MAX_TESTS, MAX_GROUPS, MAX_PATTERNS, MAX_CASES = 5_000_000, 20, 20, 5_000, 10**9

_COUNTS = {"count", "counts", "freq", "frequency", "n", "number", "cases", "total", "anzahl"}
_COUNTS |= {"people", "patients", "subjects", "samples", "specimens"}
_TRAITS = {"male", "female", "smoker", "pregnant", "vaccinated", "treated", "verified", "consent"}
_TRUTHS = {"reference", "ref", "truth", "gold", "confirmed", "disease", "diseased", "actual", "biopsy", "histology"}
_PLACES = {"group", "population", "site", "cohort"}
_METHODS = {"test", "assay", "method", "kit", "rater", "reader", "observer", "repeat", "replicate"}
_FILLERS = {"of", "id", "no", "is", "was", "ever", "current", "given", "status", "patient", "yes", "y", "n"}


def read_study(table: Any, *, columns: Any, counts: Any, reference: Any, groups: Any, controls: Any) -> Study:
    frame, notes = _rows_of_cases(table, controls)
    given = {"counts": counts, "reference": reference, "groups": groups}
    roles = {role: find(frame, name, role) for role, name in given.items() if name is not None}
    tests, aside = _find_tests(frame, columns, roles, notes)
    if "counts" not in roles and (name := _find_counts(frame, [*tests, *roles.values()], aside, notes)) is not None:
        roles["counts"] = name
    weights = _counts(frame[roles["counts"]]) if "counts" in roles else 1.0 - _entered_twice(frame, aside, notes)
    truth = yes_or_no(frame[roles["reference"]], notes) if "reference" in roles else np.full(len(frame), np.nan)

    if columns is None:
        for name in bystanders(tests, [coding(frame[name]) for name in tests], truth, weights, notes):
            del tests[name]
    places = [name for name in aside if _is_named(name, _PLACES) and 2 <= frame[name].nunique() <= MAX_GROUPS]
    if len(tests) == 2 and not {"groups", "reference"} & set(roles) and places:  # two tests need their groups
        roles["groups"] = places[0]
        notes.append(f"Took {places[0]} as groups that may differ in prevalence.")
    for name in tests:
        if "reference" not in roles and set(words_in(name)) & _TRUTHS:
            notes.append(f"Took {name} as one more fallible test. If it is the truth, pass reference={name!r}.")
    notes += set_aside({name: what for name, what in aside.items() if name not in roles.values()})
    return _by_pattern(frame, tests, roles, weights, truth, notes)


def _rows_of_cases(table: Any, controls: Any) -> tuple[pd.DataFrame, list[str]]:
    """The table without its controls. Its index keeps each row's place, for messages."""
    if isinstance(table, str | os.PathLike | bytes | bytearray | memoryview) or hasattr(table, "read"):
        table = read_table(table)
    frame, notes = as_table(table)
    check_size(len(frame), MAX_ROWS, "rows", "give one row for each pattern, and name a column of counts")
    lost = table.attrs.get("missing", {}) if isinstance(table, pd.DataFrame) else {}
    left_out = control_rows(frame, lost, controls, notes)
    if left_out.all():
        raise ValueError("every row is labelled as a control: pass controls=[] to count them as cases")
    frame = frame.reset_index(drop=True)
    return frame[~left_out] if left_out.any() else frame, notes


def _find_tests(
    frame: pd.DataFrame, columns: Any, roles: dict[str, Hashable], notes: list[str]
) -> tuple[dict[Hashable, Array], dict[Hashable, Kind]]:
    """The results of each test, and what the columns without a role hold."""
    free = [name for name in frame.columns if name not in roles.values()]
    traits = [
        name for name in free if set(words_in(name)) & {"sex", "gender"} or _is_named(name, _TRAITS | GROUPS | _PLACES)
    ]
    if columns is None:
        named = [name for name in free if name not in traits and not _is_named(name, _COUNTS - {"n"})]
        named = [name for name in named if looks_like_a_test(frame[name])]
    elif not (named := find_all(frame, columns, "columns")):
        raise ValueError("columns is empty: name at least one test, or leave columns= out")
    if len({*named, *roles.values()}) < len(named) + len(roles):
        raise ValueError("a column can have only one role among columns, counts, reference and groups")
    read = {name: yes_or_no(frame[name], notes) for name in named}
    tests = {name: values for name, values in read.items() if not np.isnan(values).all()}
    if not tests:
        raise ValueError(
            "the table has no column of yes/no results: code them as 0/1, true/false, yes/no, pos/neg or +/-, with "
            "one column for each test and one row for each case. (Write a 2 × 2 table as four rows, with a column "
            f"of counts.) It has {listed(map(repr, frame.columns))}"
        )
    check_size(len(tests), MAX_TESTS, "tests", "choose some with columns=[...]")
    others = [name for name in free if name not in tests]
    return tests, {n: "empty" if n in read else "label" if n in traits else kind(frame[n]) for n in others}


def _by_pattern(
    frame: pd.DataFrame,
    tests: dict[Hashable, Array],
    roles: dict[str, Hashable],
    weights: Array,
    truth: Array,
    notes: list[str],
) -> Study:
    group, labels = np.zeros(len(frame), int), []
    kept = np.asarray(~np.isnan(np.array(list(tests.values()))).all(axis=0))
    if "groups" in roles:
        places = group_names(frame[roles["groups"]])
        kept &= places.notna().to_numpy()
    if not kept.all():
        notes.append(
            f"Left out {counted(int((~kept).sum()), 'row')} with no result{' or no group' * ('groups' in roles)}."
        )
    n_rows = int(np.sum(kept if "counts" in roles else kept * weights))
    kept &= weights > 0
    if not kept.any():
        raise ValueError("the table has no case with a result")
    if "groups" in roles:
        group[kept], found = pd.factorize(places[kept], sort=True)
        labels = list(found)
        check_size(len(labels), MAX_GROUPS, "groups", "merge some")
    if "reference" in roles and np.isnan(truth[kept]).all():
        raise ValueError(f"the reference {roles['reference']!r} is empty: leave reference= out to do without one")

    tests = {name: values[kept] for name, values in tests.items()}
    if "reference" not in roles:
        tests = _informative(tests, notes)
    results, weights, truth = np.column_stack(list(tests.values())), weights[kept], truth[kept]
    example, row = row_patterns(digits(results), base=3, group=group[kept])
    check_size(len(example), MAX_PATTERNS, "different patterns of results", "choose fewer tests with columns=[...]")
    cases, ill, well = (np.bincount(row, weights * part) for part in (1, truth == 1, truth == 0))
    parts = results[example], group[kept][example], cases, ill, well
    return Study(list(tests), *parts, labels, roles.get("reference"), [*tests, *roles.values()], n_rows, notes)


def _is_named(name: Hashable, words: set[str]) -> bool:
    return bool(set(words_in(name)) & words) and set(words_in(name)) <= words | _FILLERS


def _find_counts(
    frame: pd.DataFrame, used: list[Hashable], aside: dict[Hashable, Kind], notes: list[str]
) -> Hashable | None:
    """To ignore a column of counts would spoil every figure."""
    numeric = [name for name in aside if aside[name] == "number"]
    tallies = [name for name in numeric if _is_named(name, _COUNTS)]
    # A tally lists each pattern once. Otherwise 'Total' is more likely a score, and 'Number' a case's own.
    few = min(MAX_GROUPS, len(frame) / 2)
    strata = [name for name in aside if name not in tallies and frame[name].nunique() <= few]
    tally = not frame[[*used, *strata]].duplicated().any()
    if tally and len(tallies) == 1:
        notes.append(f"Took {tallies[0]} as the number of cases in each row. If it is not, remove that column.")
        return tallies[0]
    likely = [name for name in tallies if _is_named(name, _COUNTS - {"n", "number", "total"})]
    if tally and len(frame) > max(2, 2 ** (len(used) - 1)):  # single cases seldom show most patterns, once each
        whole = [name for name in numeric if name not in strata and (numbers(frame[name])[0] % 1 == 0).all()]
        likely += whole
    if likely:
        raise ValueError(
            f"cannot tell whether {likely[0]!r} says how many cases each row stands for. "
            f"Pass counts={likely[0]!r} if it does, and otherwise remove that column"
        )
    if tallies:
        notes.append(f"Took each row as one case. If {tallies[0]} counts cases, pass counts={tallies[0]!r}.")
    elif tally and len(frame) > 3:
        notes.append("No two rows are alike. Each was taken as one case; if a column counts cases, pass counts=.")
    return None


def _entered_twice(frame: pd.DataFrame, aside: dict[Hashable, Kind], notes: list[str]) -> Array:
    """A mask of rows that only repeat an earlier one. They would narrow every interval."""
    identifiers = [name for name in aside if aside[name] == "identifier"]
    repeats = [frame[name].duplicated() & frame[name].notna() for name in identifiers]
    if identifiers and (again := np.all(repeats, axis=0)).any():
        name, n = identifiers[0], int(again.sum())
        for method in (other for other in aside if set(words_in(other)) & _METHODS and frame[other].nunique() > 1):
            if 3 * n >= len(frame) and not frame.duplicated([name, method]).any():
                raise ValueError(
                    f"each {name!r} has a row for each {method!r}, so the tests would be mixed together. Give each "
                    f"case one row and each test a column, as table.pivot(index={name!r}, columns={method!r}) does"
                )
        if frame.duplicated()[again].all():  # otherwise a case may rightly have several rows, and some are alike
            notes.append(f"Left out {counted(n, 'row')} entered twice: the same {name}, and the same in every column.")
            return again
        notes.append(
            f"{name} repeats in {counted(n, 'row')}, but every row was counted as a separate case. "
            "Give each case one row, and each test or repeat its own column."
        )
    return np.zeros(len(frame), bool)


def _counts(column: pd.Series) -> Array:
    values = numbers(column)[0]
    wrong = ~np.isfinite(values) | (values < 0) | (values != values.round())
    if wrong.any():
        raise ValueError(f"counts: {column.name!r} must hold whole numbers, 0 or more, but has {values[wrong][0]:g}")
    if values.max() > MAX_CASES:
        raise ValueError(f"counts: {column.name!r} has {values.max():g}, and the limit is {MAX_CASES:,} cases")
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
