"""Finding the rows that are alike, so that work is done once for each pattern of gaps or results."""

import math

import numpy as np

from ._arrays import Array, blocks


def distinct(keys: Array, n_possible: int) -> tuple[Array, Array]:
    """The whole numbers that occur in `keys`, and the place of each key among them."""
    if n_possible > 16 * keys.size:
        values, places = np.unique(keys, return_inverse=True)
        return values, places.reshape(keys.shape)
    occurs = np.zeros(n_possible, bool)  # ticking them off is quicker than sorting
    occurs[keys] = True
    values, places = np.flatnonzero(occurs), np.empty(n_possible, int)
    places[values] = np.arange(len(values))
    return values, places[keys]


def row_patterns(digits: Array, *, base: int = 2, group: Array | None = None) -> tuple[Array, Array]:
    """The index of one row with each pattern, and each row's pattern. Rows of different groups never share one.

    Each row is read as a number in this base, since numbers sort far more quickly than rows.
    """
    pattern = np.zeros(len(digits), int) if group is None else group
    n_patterns = int(pattern.max()) + 1
    width = int(math.log(2**62 / max(len(digits), n_patterns), base))  # this many digits at a time cannot overflow
    for start in range(0, digits.shape[1], width):
        part = digits[:, start : start + width]
        place_values, span = base ** np.arange(part.shape[1]), base ** part.shape[1]
        numbers = np.concatenate([part[rows] @ place_values for rows in blocks(*part.shape)])
        found, pattern = distinct(pattern * span + numbers, n_patterns * span)
        n_patterns = len(found)
    example = np.empty(n_patterns, int)
    example[pattern] = np.arange(len(pattern))
    return example, pattern
