"""A table of results, reduced to its distinct patterns. After this, the number of cases costs nothing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._arrays import Array
from .._patterns import row_patterns

MAX_TESTS = 50
MAX_GROUPS = 50


@dataclass(frozen=True)
class Table:
    """One row for each pattern in each group. A missing result is 0 in both `yes` and `no`."""

    yes: Array
    no: Array
    group: Array
    counts: Array
    n_groups: int

    @property
    def seen(self) -> Array:
        return self.yes + self.no > 0

    @property
    def results(self) -> Array:
        return np.where(self.seen, self.yes, np.nan)

    @property
    def membership(self) -> Array:
        return np.eye(self.n_groups)[self.group]

    @cached_property
    def design(self) -> Array:
        """Side by side, so that one matrix product adds up the logarithms of a row's chances."""
        return np.hstack([self.yes, self.no, self.membership])

    def layouts(self) -> tuple[Array, Array]:
        """Number the distinct pairs of group and tests taken: a row that has each, and each row's number."""
        return row_patterns(self.seen, group=self.group)


def which_tests(dependent: ArrayLike, n_tests: int) -> Array:
    """A mask from a list of column numbers."""
    mask = np.zeros(n_tests, bool)
    if _checks.regular("dependent", dependent).size:
        if np.asarray(dependent).dtype.kind in "OUS":
            raise ValueError(f"dependent must be a list of column numbers, counting from 0, but got {dependent!r}")
        columns = _checks.count("dependent", dependent, least=0)
        _checks.require(columns < n_tests, "dependent", f"be column numbers below {n_tests}", columns)
        mask[columns.astype(int)] = True
        if np.asarray(dependent).dtype == bool or columns.ndim != 1 or not 2 <= mask.sum() == columns.size:
            raise ValueError(f"dependent must list two or more different column numbers, but got {dependent!r}")
    return mask


def tally(results: ArrayLike, counts: ArrayLike | None, groups: ArrayLike | None) -> Table:
    values = _checks.yes_or_no("results", results)
    if values.ndim != 2:
        raise ValueError(f"results must have a row for each case and a column for each test, not shape {values.shape}")
    n_rows, n_tests = values.shape
    _checks.require(n_tests <= MAX_TESTS, "results", f"have at most {MAX_TESTS} columns (tests)", n_tests)
    weights = np.ones(n_rows) if counts is None else _checks.non_negative("counts", counts)
    group = np.zeros(n_rows, int) if groups is None else _number_groups(groups)
    for name, column in [("counts", weights), ("groups", group)]:
        if column.shape != (n_rows,):
            raise ValueError(f"{name} must have an entry for each of {n_rows} rows, but has shape {column.shape}")

    digits = (values == 1).astype(np.int8) + 2 * (values == 0).astype(np.int8)
    example, kind = row_patterns(digits, base=3, group=group)
    totals = np.bincount(kind, weights)
    used = (totals > 0) & digits[example].any(axis=1)
    rows = example[used]
    table = Table(1.0 * (digits[rows] == 1), 1.0 * (digits[rows] == 2), group[rows], totals[used], int(group.max()) + 1)
    for what, present in [("column", table.seen), ("group", table.membership)]:
        if not present.any(axis=0).all():
            raise ValueError(f"{what} {present.any(axis=0).argmin()} (counting from 0) has no results; leave it out")
    return table


def _number_groups(groups: ArrayLike) -> Array:
    try:
        labels, group = np.unique(_checks.regular("groups", groups), return_inverse=True)
        # NaN differs from itself, but among words numpy turns it into one.
        complete = all(label is not None and label == label and str(label) != "nan" for label in labels)
    except TypeError:
        complete = False
    if not complete:
        raise ValueError("groups must be labels of one kind, with none missing")
    _checks.require(len(labels) <= MAX_GROUPS, "groups", f"have at most {MAX_GROUPS} different labels", len(labels))
    return group
