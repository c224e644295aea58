"""Array types, safe units, and evaluation in blocks so that memory stays bounded."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Values: TypeAlias = float | Array
"""One number for scalar inputs, otherwise an array of their broadcast shape."""

NUMBERS_PER_BLOCK = 2**18


def plain(array: Any) -> Any:
    """A Python number in place of an array with no axes."""
    array = np.asarray(array)
    return array.item() if array.ndim == 0 else array


def unit_of(array: Array, axis: int | None = None) -> Array:
    """A power of two near the largest size. Dividing by it rounds nothing, and keeps squares within range."""
    return np.ldexp(0.5, np.frexp(abs(array).max(axis))[1])


def blocks(n_items: int, numbers_per_item: int) -> Iterator[slice]:
    """Slices of range(n_items), each small enough to work on at once."""
    step = max(1, NUMBERS_PER_BLOCK // numbers_per_item)
    return (slice(start, start + step) for start in range(0, n_items, step))


def sum_over_nodes(function: Callable[..., Array], *parameters: Array, n_nodes: int) -> Array:
    """Apply a function that takes parameters as columns and sums along each row, a block at a time."""
    columns = [parameter.reshape(-1, 1) for parameter in parameters]
    parts = [function(*(column[rows] for column in columns)) for rows in blocks(len(columns[0]), n_nodes)]
    return np.concatenate(parts).reshape(parameters[0].shape)
