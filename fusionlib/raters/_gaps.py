"""Were cases picked for a further test at random, or according to their results so far?"""

import numpy as np
from scipy import special

from .._arrays import Array

FALSE_ALARMS = 0.01
"""Cases picked at random are said to follow the results in at most about this share of tables."""


def follows_results(results: Array, counts: Array, chosen: Array) -> Array:
    """Does the share of cases chosen depend on some test's result, or on whether some two tests agree?

    `chosen` says how many of each row's `counts` were picked. It has a column for each choice, such as each test,
    and there is an answer for each. Agreement matters because a tie-breaker can leave no trace in any one test.
    """
    signs, sides = np.nan_to_num(2 * results - 1), np.array([chosen.T, counts - chosen.T])
    parts = []
    for i, own in enumerate(signs.T):
        splits = np.column_stack([own, own[:, None] * signs[:, :i]])  # a product of ±1 is 1 for an agreement
        parts.append([sides @ (splits == sign) for sign in (1, -1)])
    tables = np.concatenate(parts, axis=-1)  # axes (side of the split, chosen or not, choice, split)
    expected = tables.sum(axis=0) * tables.sum(axis=1, keepdims=True) / np.maximum(tables.sum(axis=(0, 1)), 1e-300)
    tables = tables + np.clip(expected - tables, -0.5, 0.5)  # Yates's correction, for small counts
    deviance = np.maximum(2 * special.rel_entr(tables, expected).sum(axis=(0, 1)), 0)
    n_comparisons = max(expected.all(axis=(0, 1)).sum(), 1)
    return (special.chdtrc(1, deviance) < FALSE_ALARMS / n_comparisons).any(axis=1)
