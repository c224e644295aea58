"""Draw one focal set from each source, independently. What is the distribution of their intersection?

Listing every pair of sets only adds and multiplies, so it is accurate, but it is slow. The commonality
Q(A) = Σ m(B), over B ⊇ A, gives a short cut, since commonalities just multiply. But the way back to masses
subtracts, which can invent focal sets and wipe out small ones. So each short cut here bounds its rounding error,
and keeps only the masses that it can vouch for.
"""

from typing import TypeAlias

import numpy as np

from .._arrays import Array, blocks
from .._linear import EPSILON
from . import _sets

Source: TypeAlias = tuple[Array, Array]
"""Distinct codes in ascending order, and the logarithms of their masses."""

ACCURACY = 1e-9  # the relative error that a short cut may leave in any mass
LOG_RANGE = 600  # floats keep all their digits down to exp(-708)
MOST_PAIRS = 2**24  # in one step, on a frame small enough for a table; fewer if they must be sorted
LARGEST_TABLE = 20  # labels, for a table of all subsets
LARGEST_TABLE_EACH = 13  # the same, when each of many sources needs one


def intersect(sources: list[Source], n_labels: int) -> Source:
    """The masses of the intersection, not normalised. The empty set, with code 0, holds the conflict."""
    if len(sources) >= 8 and n_labels <= LARGEST_TABLE_EACH and (answer := all_at_once(sources, n_labels)):
        return answer
    (codes, logs), log_conflict = sources[0], -np.inf
    for source in sources[1:]:
        if codes[0] == 0:  # empty stays empty: set it aside, or it would come to dwarf the rest
            codes, logs, log_conflict = codes[1:], logs[1:], np.logaddexp(log_conflict, logs[0])
        if not len(codes):
            break
        step = by_table if _suits_table((codes, logs), source, n_labels) else by_pairs
        codes, logs = step((codes, logs), source, n_labels)
    if log_conflict == -np.inf:
        return codes, logs
    return _sets.merge(np.append(codes, _sets.pack([0], n_labels)), np.append(logs, log_conflict))


def by_pairs(first: Source, second: Source, n_labels: int) -> Source:
    """Intersect every set of one source with every set of the other."""
    n_first, n_second = len(first[0]), len(second[0])
    effort = 1 if n_labels <= LARGEST_TABLE else 4 if n_labels <= _sets.WORD else 32 + n_labels // _sets.WORD
    most = MOST_PAIRS // effort
    if n_first * n_second > most:
        raise ValueError(
            f"masses have too many focal sets to combine exactly: one step needs {n_first:,} × {n_second:,} pairs, "
            f"and the limit is {most:,}. sample_combination estimates the masses of Dempster's rule"
        )
    codes, logs = (first[0][:, None] & second[0]).ravel(), (first[1][:, None] + second[1]).ravel()
    if n_labels > LARGEST_TABLE or 1 << n_labels > 4 * len(codes):
        return _sets.merge(codes, logs)
    return _listed(_sets.log_totals(codes.astype(np.intp), logs, 1 << n_labels))  # few codes exist: no need to sort


def _suits_table(first: Source, second: Source, n_labels: int) -> bool:
    if n_labels > LARGEST_TABLE or len(first[0]) * len(second[0]) <= max(4096, 8 << n_labels):
        return False
    return bool(np.ptp(first[1]) + np.ptp(second[1]) < LOG_RANGE)


def by_table(first: Source, second: Source, n_labels: int) -> Source:
    """Multiply two sources' commonalities, and work out afresh any mass that the way back leaves in doubt."""
    tables = np.zeros((2, 1 << n_labels))
    for table, (codes, logs) in zip(tables, (first, second)):
        table[codes.astype(np.intp)] = np.exp(logs - logs.max())
    commonality = np.multiply(*_sets.over_supersets(tables))
    masses = _sets.over_supersets(commonality, -1)
    # Each transform adds at most 15 terms for every four labels, and each addition errs by at most EPSILON / 2.
    doubtful = masses < _sets.over_supersets(commonality) * (6 * n_labels * EPSILON / ACCURACY)
    if doubtful.any():
        # Counting the pairs that give each set is exact, since the counts are whole numbers below 2⁵³.
        is_focal = _sets.over_supersets(np.multiply(*_sets.over_supersets(np.sign(tables))), -1) > 0
        masses[~is_focal] = 0
        redo = np.flatnonzero(doubtful & is_focal)
        # Redoing a set costs about as much as a thousand pairs, and one more for each of its supersets.
        effort = np.sum(1000 + 2.0 ** (n_labels - _sets.sizes(redo)))
        if effort > min(len(first[0]) * len(second[0]), 16 * MOST_PAIRS):
            return by_pairs(first, second, n_labels)
        masses[redo] = [_one_mass(tables, code, n_labels) for code in redo.tolist()]
    focal = np.flatnonzero(masses > 0)
    return focal.astype(np.uint64), np.log(masses[focal]) + (first[1].max() + second[1].max())


def _one_mass(tables: Array, code: int, n_labels: int) -> float:
    """The mass of one set, without subtraction: both sources must hold it, and share nothing else."""
    holding = (1 if code >> place & 1 else slice(None) for place in reversed(range(n_labels)))
    first, second = tables.reshape(2, *[2] * n_labels)[:, *holding].reshape(2, -1)
    # Reversing a table swaps each set with its complement, and C avoids B when C's complement holds B.
    return float(first @ _sets.over_supersets(second[::-1]))


def all_at_once(sources: list[Source], n_labels: int) -> Source | None:
    """Add many sources' log-commonalities. None if that leaves any mass in doubt."""
    log_q, in_use = np.zeros(1 << n_labels), np.zeros(1 << n_labels)
    parts = list(blocks(len(sources), 1 << n_labels))
    for part in parts:
        codes, logs = zip(*sources[part])
        rows = np.repeat(np.arange(len(codes)), list(map(len, codes)))
        columns, log_masses = np.concatenate(codes).astype(np.intp), np.concatenate(logs)
        if log_masses.min() < -LOG_RANGE:
            return None
        tables = np.zeros((len(codes), 1 << n_labels))
        tables[rows, columns], in_use[columns] = np.exp(log_masses), 1
        with np.errstate(divide="ignore"):  # numpy sums contiguous rows pairwise, which keeps the error small
            log_q += np.log(_sets.over_supersets(tables).T, order="C").sum(axis=1)
    possible = log_q > -np.inf
    log_q[~possible] = np.finfo(float).min

    # The way back, for m(A) / Q(A). No superset has a larger Q than A, so nothing here can overflow.
    share, size = possible.astype(float), possible.astype(float)
    n_holding = _sets.over_supersets(in_use)
    for place in range(n_labels):
        lacks, has = (np.arange(1 << n_labels).reshape(-1, 2, 1 << place)[:, bit].ravel() for bit in (0, 1))
        ratio = np.exp(np.minimum(log_q[has] - log_q[lacks], 0))
        share[lacks] -= ratio * share[has]
        size[lacks] += ratio * size[has]
        # If every focal set that holds A also holds this label, then no intersection is exactly A.
        possible[lacks] &= n_holding[lacks] > n_holding[has]

    share, size, log_q = share[possible], size[possible], log_q[possible]
    error = EPSILON * (2 * n_labels * len(sources) + (12 + len(parts)) * abs(log_q))  # of log Q
    # An error in A's own Q scales the answer. Only the supersets' part, size − 1, is made worse by cancelling.
    if np.any(share * ACCURACY <= 2 * error * (size - 1)):
        return None
    return np.flatnonzero(possible).astype(np.uint64), log_q + np.log(share)


def _listed(logs: Array) -> Source:
    focal = np.flatnonzero(logs > -np.inf)
    return focal.astype(np.uint64), logs[focal]
