"""Blank the readings that cannot be right, before they spoil every gain. Each is judged by the rest of its row."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy import special

from ..._arrays import Array, blocks

Change: TypeAlias = Literal["shift", "drift", "noise", "stuck"]

WILD = 5
"""A wild reading is this many times further out than its column's 99th percentile: 13 sd, for Gaussian errors."""
FILL = 100
"""So is one that misses its row by this many times the range of its column's middle 80%."""
OFF = 4
"""A reading is off if it is this many sds from the line that its sensor follows when healthy."""
GROSS = 5
"""A gross fault multiplies its sensor's error sd by this much. A milder one is left for `_faults` to find."""
LEAST_RUN, MOST_RUNS, LEAST_HEALTHY_ROWS = 10, 3, 30
LEAST_HEALTHY_SHARE, LEAST_HEALTHY_CORRELATION = 0.4, 0.8
N_STARTS, N_REFITS, SAMPLE = 12, 4, 1000


@dataclass(frozen=True)
class Fault:
    """A change in one sensor. The ends are positions in the table, good to about a fortieth of its length."""

    suspects: tuple[Hashable, ...]
    """One column, or several if the evidence cannot choose between them."""
    kind: Change
    first_row: int
    last_row: int


def blank(values: Array, names: list[Hashable], graded: bool) -> tuple[dict[Hashable, Array], list[Fault]]:
    """Write NaN in place. Returns the rows of each column's scattered wild readings, and the lasting gross faults."""
    present = ~np.isnan(values)
    _blank_dropouts(values[:, graded:])
    scaled = _scaled(values)
    consensus = _consensus(scaled, least=2)
    faults = _blank_gross(values, consensus, names, graded)
    if np.any(np.isnan(values) != np.isnan(scaled)):
        scaled = _scaled(values)
        consensus = _consensus(scaled, least=2)
    for column, standard in zip(values.T, scaled.T):
        column[_wild(standard, consensus)] = np.nan
    wild = present & np.isnan(values)
    for fault in faults:
        wild[fault.first_row : fault.last_row + 1, names.index(fault.suspects[0])] = False
    return {name: np.flatnonzero(rows) for name, rows in zip(names, wild.T) if rows.any()}, faults


def _blank_dropouts(sensors: Array) -> None:
    """A logger that fails may write one value, such as 0, for every sensor. They agree, but far from all else."""
    low, high = np.fmin.reduce(sensors, axis=1), np.fmax.reduce(sensors, axis=1)
    same = (low == high) & (np.sum(~np.isnan(sensors), axis=1) >= 2)
    differ = low < high
    if differ.sum() > same.sum():
        least, most = low[differ].min(), high[differ].max()
        sensors[same & ((low < least - (most - least)) | (low > most + (most - least)))] = np.nan


def _scaled(values: Array) -> Array:
    """The columns on one rough scale: centred on their medians, in units of the range of their middle 80%."""
    scaled = np.full(values.shape, np.nan, order="F")
    for column, out in zip(values.T, scaled.T):
        if (seen := column[~np.isnan(column)]).size:
            low, middle, high = np.quantile(seen, [0.1, 0.5, 0.9], overwrite_input=True)
            out[:] = (column - middle) / (high - low or np.mean(abs(seen - middle)) or 1)
    sample = np.nan_to_num(scaled[:: max(len(scaled) // 5000, 1)]).clip(-1, 1)
    agreement = sample.T @ sample
    scaled *= np.where(agreement[abs(agreement).sum(axis=1).argmax()] < 0, -1, 1)  # a sensor may read backwards
    return scaled


def _consensus(scaled: Array, *, least: int) -> Array:
    """The median of each row that has `least` readings. Of two middle values, the less extreme is the safer."""
    consensus = np.empty(len(scaled))
    for rows in blocks(*scaled.shape):
        ordered = np.sort(scaled[rows], axis=1)
        n = np.sum(~np.isnan(ordered), axis=1)
        below, above = np.take_along_axis(ordered, np.c_[(n - 1) // 2, n // 2], axis=1).T
        consensus[rows] = np.where(n < least, np.nan, np.where(abs(below) < abs(above), below, above))
    return consensus


def _wild(scaled: Array, consensus: Array) -> Array:
    """Which of a column's readings are isolated, and far from the rest of their row."""
    distance = abs(scaled - consensus)
    apart = distance[distance > 0]
    if len(apart) < 5:
        return np.zeros(len(scaled), bool)
    usual = np.quantile(apart, min(0.99, 1 - 2 / len(apart)))
    # At a true peak, a slight difference of scale makes a large distance, but not one of the peak's own size.
    limit = np.maximum(WILD * (1 + 20 / len(apart)) * usual, abs(consensus) / 2)
    # A fill value may be too common to lie beyond that percentile, or may fill a whole row.
    limit = np.minimum(limit, FILL * np.maximum(abs(consensus), 1))
    return np.asarray((distance > limit) | (abs(scaled) > FILL**3))


def _blank_gross(values: Array, rough: Array, names: list[Hashable], graded: bool) -> list[Fault]:
    """Blank what is too common to count as wild: a stuck sensor, a huge shift, or frequent spikes."""
    if graded and values.shape[1] == 2:
        rough = _scaled(values[:, :1])[:, 0]
    calibrated, sds = np.full(values.shape, np.nan, order="F"), {}
    held = [_held(column) for column in values.T]
    for i, column in enumerate(values.T):
        usable = ~np.isnan(column + rough)
        for run in held[i]:
            usable[run] = False
        if line := _healthy_line(rough[usable], column[usable]):
            gain, offset, sds[i] = line
            calibrated[:, i] = (column - offset) / gain
    consensus = _consensus(calibrated, least=3)
    if graded:  # it takes two sensors to outvote the reference
        consensus = np.where(np.isnan(consensus), calibrated[:, 0], consensus)

    faults = []
    for i, sd in sds.items():
        error = calibrated[:, i] - consensus
        # Readings at a floor or a ceiling repeat too, but then the same thing happens again and again.
        stuck = [run for run in held[i] if np.mean(abs(error[run]) > OFF * sd) > 0.25]
        lasting: list[tuple[slice, Change]] = [(run, "stuck") for run in stuck if len(stuck) <= MOST_RUNS]
        for run, _ in lasting:
            error[run] = np.nan
        runs = _gross_runs(error, consensus, sd)
        long = [run for run in runs if run.stop - run.start >= max(LEAST_RUN, len(values) / 200)]
        lasting += [(run, _kind(error[run])) for run in long if len(long) <= MOST_RUNS]
        for run in runs + [run for run, _ in lasting]:
            values[run, i] = np.nan
        faults += [Fault((names[i],), kind, int(run.start), int(run.stop) - 1) for run, kind in lasting]
    return sorted(faults, key=lambda fault: fault.first_row)


def _held(column: Array) -> list[slice]:
    """The runs of one repeated value that are far longer than this column's usual ones."""
    rows = np.flatnonzero(~np.isnan(column))
    edges = np.r_[0, np.flatnonzero(np.diff(column[rows])) + 1, len(rows)]
    lengths = np.diff(edges)
    long = np.flatnonzero(lengths >= max(2 * LEAST_RUN * np.median(lengths), len(rows) / 200, 1))
    return [slice(rows[edges[k]], rows[edges[k + 1] - 1] + 1) for k in long]


def _healthy_line(x: Array, y: Array) -> tuple[float, float, float] | None:
    """The gain and offset that the healthy readings y follow, and their error sd in units of x. None if there are none.

    Least squares would bend towards a fault. So start from each part of the record in turn, refit to the readings
    closest to that line, and keep the line that they lie closest to.
    """
    if len(x) < LEAST_HEALTHY_ROWS or not np.ptp(y):
        return None
    sample = np.unique((np.arange(SAMPLE) * 0.618034 % 1 * len(x)).astype(int))  # out of step with any cycle
    x, y = x[sample], y[sample]
    least_sd = np.diff(np.unique(y)).min(initial=np.ptp(y)) / 2  # rounding can make most readings agree exactly

    def fit(chosen: Array) -> tuple[Array, Array, Array]:
        share = chosen / chosen.sum(axis=-1, keepdims=True)
        across, up = x - (share @ x)[..., None], y - (share @ y)[..., None]
        gain = np.sum(share * across * up, axis=-1) / np.maximum(np.sum(share * across**2, axis=-1), 1e-12)
        return gain, share @ y - gain * (share @ x), abs(up - gain[..., None] * across)

    chosen = np.arange(len(x)) * N_STARTS // len(x) == np.arange(N_STARTS)[:, None]
    for _ in range(N_REFITS):
        misses = fit(chosen)[2]
        reach = np.sort(misses, axis=1)[:, int(LEAST_HEALTHY_SHARE * len(x))]
        chosen = misses <= reach[:, None]
    best = np.argmax(reach <= 1.25 * reach.min())  # of two equal parts, trust the earlier
    miss, sd = misses[best], reach[best] / special.ndtri((1 + LEAST_HEALTHY_SHARE) / 2)
    for _ in range(N_REFITS):
        healthy = miss <= OFF * max(sd, least_sd)
        gain, offset, miss = fit(healthy)
        sd = np.sqrt(np.mean(miss[healthy] ** 2))
    follows = abs(gain) * x[healthy].std() > LEAST_HEALTHY_CORRELATION * y[healthy].std() and np.ptp(y[healthy])
    return (float(gain), float(offset), float(max(sd, least_sd) / abs(gain))) if follows else None


def _gross_runs(error: Array, consensus: Array, sd: float) -> list[slice]:
    """The runs of readings that are off, if they make up nearly all of the sensor's error."""
    rows = np.flatnonzero(~np.isnan(error))
    size, level = abs(error[rows]), consensus[rows]
    off = size > OFF * sd
    if off.all() or size @ size <= GROSS**2 * np.sum(size[~off] ** 2):
        return []
    starts, stops = np.flatnonzero(np.diff(off, prepend=False, append=False)).reshape(-1, 2).T
    # An error that grows with the quantity is no fault, nor is a miss far beyond where the line was seen to hold.
    low, high = np.quantile(level[~off], [0.05, 0.95])
    known = (2 * low - high <= level) & (level <= 2 * high - low)
    n_gross = np.r_[0, np.cumsum(known & (size > np.maximum(abs(level), max(2 * OFF * sd, 0.25))))]
    gross = n_gross[stops] - n_gross[starts] >= (stops - starts) / 2
    runs = [slice(rows[start], rows[stop - 1] + 1) for start, stop in zip(starts[gross], stops[gross])]
    rest = error.copy()
    for run in runs:
        rest[run] = 0
    return runs if size @ size > GROSS**2 * np.nansum(rest**2) else []


def _kind(error: Array) -> Change:
    seen = error[~np.isnan(error)]
    early, late = (part.mean() for part in np.array_split(seen, 2))
    if abs(seen.mean()) < seen.std():
        return "noise"
    return "drift" if abs(late) > 1.5 * abs(early) else "shift"
