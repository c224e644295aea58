"""Checks on a stream of readings."""

from numpy.typing import ArrayLike

from .. import _checks
from .._arrays import Array


def stream(name: str, value: ArrayLike) -> Array:
    """Values in time order along the first axis, with NaN for a missing one."""
    values = _checks.moderate(name, value)
    if values.ndim == 0:
        raise ValueError(f"{name} must be a sequence in time, but is a single number")
    return values
