"""From a table to its moments, and from named pairs to a graph."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _resampling
from .._arrays import Array

Pairs: TypeAlias = Iterable[tuple[Hashable, Hashable]]

MOST_SENSORS, LEAST_ROWS = 40, 10


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """All that the estimates need from a table."""

    names: list[Hashable]
    n_rows: int
    moments: _resampling.Moments
    bin_means: Array

    def __repr__(self) -> str:
        return f"Summary of {self.n_rows} rows from {len(self.names)} sensors"


def summarise(readings: ArrayLike) -> Summary:
    """Read a table once, so that any number of models can be fitted to it at no further cost in rows.

    `readings` is (rows, sensors), in time order, with 3 to 40 sensors. NaN is a gap, assumed to say nothing about
    the noise. Rows with under two readings are dropped. Noise below about a millionth of the signal's sd is lost to
    rounding, except in `from_differences` on the table itself.

    Intervals come from leaving out each of ten runs of rows, and widen if the errors outlast a run.
    In simulations of 365 rows, where each error has correlation 0.9 with the last, 95% intervals cover 95% of the
    time. At 0.98 they cover 93% (88% for the noisiest of sds 1, 2 and 3), and the variance is a quarter too low.
    At 0.995, when an error lasts for half the record and passes for an offset, they cover 85% (80%). A sensor that
    appears in only a few blocks widens the intervals of all.

    >>> summarise(np.arange(60).reshape(20, 3))
    Summary of 20 rows from 3 sensors
    """
    return summary_of(readings)


def summary_of(readings: ArrayLike | Summary, *, cancel_signal: bool = False) -> Summary:
    if isinstance(readings, Summary):
        return readings
    table = _checks.table("readings", readings, missing=True)
    n = table.shape[1]
    if n < 3:
        raise ValueError("readings needs three or more sensors: when two disagree, either could be at fault")
    _checks.require(n <= MOST_SENSORS, "readings", f"have at most {MOST_SENSORS} sensors (columns)", n)
    names = list(getattr(readings, "columns", range(n)))

    present = ~np.isnan(table)
    if not present.all():
        useful = present.sum(axis=1) >= 2
        table, present = table[useful], present[useful]
    if len(table) < LEAST_ROWS:
        raise ValueError(f"readings needs {LEAST_ROWS} or more rows with two readings, but has {len(table)}")
    if not present.any(axis=0).all():
        raise ValueError(f"readings has no row that compares sensor {names[present.any(axis=0).argmin()]} with another")
    if cancel_signal:  # differences are unchanged, and keep their digits however large the signal is
        table = table - np.take_along_axis(table, present.argmax(axis=1)[:, None], axis=1)
    try:
        with np.errstate(over="raise", invalid="raise"):
            moments = _resampling.moments(table)
    except FloatingPointError:
        raise ValueError("readings has a variance that overflows: change the units") from None
    tiny = table[:, np.einsum("iii->i", moments.cov[0]) < np.finfo(float).tiny]
    if np.any(np.nanmax(tiny, axis=0) > np.nanmin(tiny, axis=0)):
        raise ValueError("readings has a variance that underflows: change the units")
    return Summary(names, len(table), moments, _resampling.bin_means(table))


def identifiable(n_sensors: int, *, correlated: Pairs = ()) -> bool:
    """Do the differences fix the noise covariance, if only these pairs of sensors may be correlated?

    Join every other pair. The answer is yes exactly when each component of that graph has a cycle of odd length.

    >>> identifiable(3), identifiable(4, correlated=[(0, 1), (2, 3)])
    (True, False)
    """
    n = _checks.single("n_sensors", _checks.count("n_sensors", n_sensors))
    _checks.require(n <= MOST_SENSORS, "n_sensors", f"be {MOST_SENSORS} or fewer", n)
    return bool(reaches_odd_cycle(uncorrelated(list(range(int(n))), correlated)).all())


def uncorrelated(names: list[Hashable], correlated: Pairs) -> Array:
    """The adjacency matrix of the pairs that are not listed."""
    joined = ~np.eye(len(names), dtype=bool)
    by_position = not any(isinstance(name, int | np.integer) for name in names)
    places: dict[Hashable, int] = {k: k for k in range(len(names))} if by_position else {}
    places |= {name: k for k, name in enumerate(names) if names.count(name) == 1}
    rule = f"correlated must be a list of pairs of different sensors out of {names}, but got {correlated!r}"
    try:
        pairs = [(places[first], places[second]) for first, second in correlated]
    except (TypeError, ValueError, KeyError):
        raise ValueError(rule) from None
    for i, j in pairs:
        if i == j:
            raise ValueError(rule)
        joined[i, j] = joined[j, i] = False
    return joined


def reachable(joined: Array) -> Array:
    """Which nodes can be reached from which, in any number of steps."""
    return np.linalg.matrix_power(joined | np.eye(len(joined), dtype=bool), len(joined))


def reaches_odd_cycle(joined: Array) -> Array:
    """Which nodes can walk back to themselves in an odd number of steps."""
    return np.diagonal(reachable(joined @ joined) @ joined)
