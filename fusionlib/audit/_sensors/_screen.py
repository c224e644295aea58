"""From a user's table to readings that can be audited, with a note for everything that was left out."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from scipy.sparse import csgraph

from ... import _resampling
from ..._arrays import Array
from .._columns import as_table, find, find_all, kind, numbers, set_aside
from .._report import check_size, counted, listed, one_line
from ._blank import Fault, blank

MOST_ROWS, MOST_COLUMNS, MOST_READINGS = 5_000_000, 40, 20_000_000
LEAST_ROWS, LEAST_BLOCKS = 10, 4
LARGEST = 1e50
"""Products of variances must stay within the range of a float."""
LEAST_CORRELATION = 0.3
"""A column that the user did not name must follow the others at least this well to count as a sensor."""


@dataclass(frozen=True, eq=False)
class Readings:
    """The sensors' columns, with NaN for a gap."""

    names: list[Hashable]
    values: Array
    reference: Hashable | None
    truth: Array | None
    compared: Array
    """The positions of the rows on which a sensor can be compared with something."""
    index: pd.Index
    clock: pd.Series | None
    notes: list[str]
    wild: dict[Hashable, Array]
    gross: list[Fault]
    """Faults so large that their readings were blanked, like the wild ones."""
    strangers: list[Hashable]
    """Columns left out for not following the rest, which a gross fault can cause."""
    most_freedom: int = _resampling.N_BLOCKS - 1
    """The degrees of freedom of an interval. They are lowered if errors last too long for blocks to be independent."""

    def when(self, row: int) -> str:
        """A row, as its owner would look it up."""
        if self.clock is not None and pd.notna(time := self.clock.iloc[row]):
            label = f"{time:.15g}" if isinstance(time, float) else one_line(time)
            return label if isinstance(time, str | pd.Timestamp) else f"{self.clock.name} {label}"
        return one_line(self.index[row]) if self.index.dtype.kind == "M" else f"row {one_line(self.index[row])}"


def screen(table: Any, reference: Any, columns: Any, *, fit_gain: bool, keep_wild: bool) -> Readings:
    """Choose the sensors, and blank the readings that cannot be right."""
    frame, notes = as_table(table)
    check_size(len(frame), MOST_ROWS, "rows", "audit a part of it, or average over longer intervals")
    reference = None if reference is None else find(frame, reference, "reference")
    clock = None
    if columns is None:
        check_size(frame.shape[1], 10 * MOST_COLUMNS, "columns", "name the sensors in columns=[...]")
        kinds = {name: kind(frame[name]) for name in frame.columns if name != reference}
        names = [name for name in kinds if kinds[name] == "number"]
        notes += set_aside({name: what for name, what in kinds.items() if what != "number"})
        clock = next((frame[name] for name in kinds if kinds[name] == "time"), None)
    else:
        names = [name for name in find_all(frame, columns, "columns") if name != reference]
    graded = reference is not None
    names = [reference] * graded + names  # while screening, the reference is column 0
    check_size(len(names), MOST_COLUMNS, "columns of readings", "name fewer sensors in columns=[...]")
    check_size(len(names) * len(frame), MOST_READINGS, "readings", "use fewer rows or columns")

    values = np.empty((len(frame), len(names)), order="F")
    for name, column in zip(names, values.T):
        column[:], remarks = numbers(frame[name])
        notes += remarks
        if n := int(np.isinf(column).sum()):
            column[np.isinf(column)] = np.nan
            notes.append(f"{name} has {counted(n, 'infinite value')}, treated as missing.")
        if 0 < (size := np.nanmax(abs(column), initial=0)) < 1 / LARGEST or size > LARGEST:
            raise ValueError(
                f"column {name!r} reaches {size:.3g}, and an audit needs sizes from {1 / LARGEST:g} to {LARGEST:g}: "
                "change the units, or blank that value if it marks a gap"
            )

    def drop(reasons: dict[int, str]) -> None:
        nonlocal names, values
        if graded and 0 in reasons:
            raise ValueError(f"the reference {reference!r} cannot be used: {reasons[0]}")
        for reason in dict.fromkeys(reasons.values()):
            notes.append(f"Left out {listed(names[i] for i in reasons if reasons[i] == reason)}: {reason}.")
        if reasons:
            kept = [i for i in range(len(names)) if i not in reasons]
            names, values = [names[i] for i in kept], values[:, kept]
        _require_enough(names[graded:], graded, notes)

    drop({})
    if (n := len(_compared(values, graded))) < LEAST_ROWS:
        needed = "the reference and a sensor" if graded else "two sensors"
        raise ValueError(
            f"too few rows: an audit needs {LEAST_ROWS} with readings from {needed}, and there are {n}"
            + ". If the sensors report at different moments, average each over common intervals first"
            * (len(values) >= LEAST_ROWS)
        )
    drop(_lifeless(values, graded))
    wild, gross = ({}, []) if keep_wild else blank(values, names, graded)
    while reasons := _rare(values, graded):
        drop(reasons)
    moments = _resampling.moments(values[_compared(values, graded)])
    fit_gain = fit_gain and not (graded and np.nanmin(values[:, 0]) == np.nanmax(values[:, 0]))
    strangers = _strangers(moments, graded, LEAST_CORRELATION * (columns is None)) if fit_gain else {}
    if not (fit_gain or graded):
        strangers = _overwhelming(values)
    left_out = [names[i] for i in strangers]
    rounded = {} if graded else _rounded_copies(values, moments, names)
    drop(rounded | _copies(moments, names) | strangers)
    while reasons := _rare(values, graded):
        drop(reasons)

    wild = {name: rows for name, rows in wild.items() if name in names}
    truth = values[:, 0] if graded else None
    rows = _compared(values, graded)
    names, values = names[graded:], values[:, graded:]
    return Readings(names, values, reference, truth, rows, frame.index, clock, notes, wild, gross, left_out)


def correlations(moments: _resampling.Moments) -> Array:
    """Each pair's resampled correlation, on the rows that it shares; 0 if it shares too few."""
    count, _, var, cov = moments.pairs()
    sd = np.sqrt(np.maximum(var, 0))
    known = (count.min(axis=0) > _resampling.LEAST_ROWS) & (sd * sd.mT > 0)
    return np.clip(np.divide(cov, sd * sd.mT, out=np.zeros(cov.shape), where=known), -1, 1)


def fisher(correlation: Array) -> Array:
    """The scale on which a sample correlation is nearly Gaussian."""
    return np.asarray(np.arctanh(np.clip(correlation, -1 + 1e-12, 1 - 1e-12)))


def blocks_seen(moments: _resampling.Moments) -> Array:
    """The number of blocks in which each pair has a row in common."""
    count = moments.pairs()[0]
    return (count[1:] < count[0]).sum(axis=0)


def p_values(resampled: Array, moments: _resampling.Moments) -> Array:
    """For each pair, the two-sided chance of so large an estimate if the truth is 0. It is 1 if untestable."""
    n_blocks = blocks_seen(moments)
    error = _resampling.standard_error(resampled)
    t = np.divide(abs(resampled[0]), error, out=np.where(resampled[0] == 0, 0, np.inf), where=error > 0)
    return np.where(n_blocks >= LEAST_BLOCKS, 2 * special.stdtr(np.maximum(n_blocks - 1, 1), -t), 1)


def _compared(values: Array, graded: bool) -> Array:
    present = ~np.isnan(values)
    return np.flatnonzero((present.sum(axis=1) >= 2) & (present[:, 0] | (not graded)))


def _require_enough(names: list[Hashable], graded: bool, notes: list[str]) -> None:
    if len(names) >= (1 if graded else 3):
        return
    reason = f"the table has {counted(len(names), 'usable sensor')}" + f" ({listed(names)})" * bool(names)
    if not graded:
        reason += (
            ", and without a reference it takes three: when two disagree, either could be at fault. "
            "Add a sensor, or name a trusted column with reference="
        )
        reason += ". If the sensors are listed one below another, give each its own column" * (len(names) == 1)
    raise ValueError(" ".join([reason + ".", *notes]))


def _lifeless(values: Array, graded: bool) -> dict[int, str]:
    reasons = {}
    for i, column in enumerate(values.T):
        seen = column[~np.isnan(column)]
        if not seen.size:
            reasons[i] = "no readings"
        elif seen.min() == seen.max() and not (graded and i == 0):  # a reference may be a fixed standard
            reasons[i] = "the same value throughout, so stuck or not a sensor"
    return reasons


def _rare(values: Array, graded: bool) -> dict[int, str]:
    """Columns that cannot be given an interval."""
    present = ~np.isnan(values)[_compared(values, graded)]
    counts = np.array([part.sum(axis=0) for part in np.array_split(present, _resampling.N_BLOCKS)])
    rare = (counts.sum(axis=0) < LEAST_ROWS) | (np.count_nonzero(counts, axis=0) < LEAST_BLOCKS)
    reason = "too few readings to compare, or all in a small part of the record (audit that part alone)"
    return {int(i): reason for i in np.flatnonzero(rare) if i or not graded} | _lifeless(values, graded)


def _copies(moments: _resampling.Moments, names: list[Hashable]) -> dict[int, str]:
    count = moments.pairs()[0][0]
    same = np.triu((abs(correlations(moments)[0]) > 1 - 1e-13) & (count >= LEAST_ROWS), 1)
    reason = "a copy of {} to six digits or more, perhaps rescaled, so no new evidence"
    return {int(j): reason.format(names[same[:, j].argmax()]) for j in np.flatnonzero(same.any(axis=0))}


def _rounded_copies(values: Array, moments: _resampling.Moments, names: list[Hashable]) -> dict[int, str]:
    """Columns that differ by rounding alone, and ten times less than other pairs do. Both would seem perfect."""
    apart = 1 - correlations(moments)[0] ** 2
    _, _, var, _ = (part[0] for part in moments.pairs())
    reasons = {}
    for i, j in np.argwhere(np.triu(apart < np.median(apart[np.triu_indices(len(names), 1)]) / 100, 1)).tolist():
        rounding = (_step(values[:, i]) ** 2 / var[i, j] + _step(values[:, j]) ** 2 / var[j, i]) / 12
        if apart[i, j] < 1.5 * rounding:
            reasons[j] = f"matches {names[i]} to within rounding, so probably a copy in other units"
    return reasons


def _step(column: Array) -> float:
    """The last decimal place that a column was written to, or 0 if it was not rounded."""
    seen = column[~np.isnan(column)][:1000]
    return next((10.0**-k for k in range(9) if np.allclose(seen, seen.round(k), rtol=1e-13, atol=0)), 0.0)


def _strangers(moments: _resampling.Moments, graded: bool, least: float) -> dict[int, str]:
    """Columns that do not rise and fall with the quantity. Their gains would mean nothing."""
    correlation = correlations(moments)
    linked = (abs(correlation[0]) >= least) & (p_values(fisher(correlation), moments) < (0.05 if graded else 0.01))
    if graded:
        follows = linked[0] | (np.arange(len(linked)) == 0)
    else:
        group = csgraph.connected_components(linked)[1]
        follows = group == np.bincount(group).argmax()
    if follows.sum() < 2:
        raise ValueError(
            "no two columns clearly rise and fall together, so they cannot be put on one scale. They may measure "
            "different things, one may have a gross fault (plot them), or the rows may be too few. If they share a "
            "unit and the quantity was nearly steady, pass fit_gain=False"
        )
    reason = (
        f"no clear link with {'the reference' if graded else 'the others'}, so dead, faulty or measuring something else"
    )
    return dict.fromkeys(map(int, np.flatnonzero(~follows)), reason)


def _overwhelming(values: Array) -> dict[int, str]:
    """Columns so noisy that comparing the others with them would blur every grade."""
    sd = np.array([np.nanstd(column) for column in values.T])
    reason = "varies over 1,000 times as much as the others, so faulty or in other units"
    return dict.fromkeys(map(int, np.flatnonzero(sd > 1000 * np.median(sd))), reason)
