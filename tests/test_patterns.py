"""Grouping rows by pattern, against numpy's slower way."""

import numpy as np
import pytest

from fusionlib._patterns import row_patterns


@pytest.mark.parametrize("base", [2, 3])
@pytest.mark.parametrize(("n_rows", "n_columns"), [(1, 1), (500, 3), (500, 12), (300, 200), (30_000, 70)])
def test_rows_share_a_pattern_exactly_when_they_and_their_groups_are_equal(n_rows, n_columns, base):
    rng = np.random.default_rng(0)
    # Rows that differ in at most one digit expose any digit that is lost to overflow.
    digits = np.full((n_rows, n_columns), base - 1, np.int8)
    digits[np.arange(n_rows), rng.integers(n_columns, size=n_rows)] = rng.integers(base, size=n_rows)
    group = rng.integers(3, size=n_rows)
    example, pattern = row_patterns(digits, base=base, group=group)

    rows = np.column_stack([group, digits])
    np.testing.assert_array_equal(rows[example][pattern], rows)
    assert len(example) == len(np.unique(rows, axis=0))
