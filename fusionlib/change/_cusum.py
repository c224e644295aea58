"""Cumulative sums of evidence, and how long they take to reach a threshold."""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from .. import _checks
from .._arrays import Array, Values, plain
from .._checks import LARGEST
from ._inputs import stream

MAX_THRESHOLD = 400
"""In noise sds. The run length needs a linear system with about twice this many unknowns."""


def cusum(evidence: ArrayLike) -> Array:
    """How much evidence is there, at each step, that a change has already happened?

    S = max(0, previous S + evidence), from S = 0. If `evidence` is the log-likelihood ratio of each reading,
    changed against normal, S is that of the likeliest change time. For a rise of δ noise sds in Gaussian
    readings z, standardised by their normal mean and sd, pass z − k, with the allowance k = δ/2. For a fall,
    pass −z − k.

    Time runs down the first axis, and any others hold separate streams. NaN is a missing reading, which leaves
    S as it was. S is not reset by an alarm, so only its first crossing of a threshold has a `run_length`.

    >>> cusum([1, -3, 2, np.nan, -0.5]).tolist()
    [1.0, 0.0, 2.0, 2.0, 1.5]
    """
    return _accumulate(stream("evidence", evidence))


def page_hinkley(readings: ArrayLike, *, allowance: float) -> Array:
    """How much evidence is there of a rise, when the normal level is not known?

    This is the `cusum` of reading − mean so far − `allowance`, all in the units of the readings. The mean
    includes the latest reading, and slowly absorbs any change. `run_length` does not apply exactly, so set
    the threshold by simulation. Shapes and missing readings are as in `cusum`.

    >>> page_hinkley([5, 5, 8, 10], allowance=0.5).tolist()
    [0.0, 0.0, 1.5, 4.0]
    """
    values = stream("readings", readings)
    slack = _checks.single("allowance", _checks.non_negative("allowance", allowance))
    seen = ~np.isnan(values)
    values = values - np.take_along_axis(values, seen.argmax(axis=0)[None], axis=0)  # an offset costs no digits
    means = np.where(seen, values, 0).cumsum(axis=0) / np.maximum(seen.cumsum(axis=0), 1)
    return _accumulate(values - means - min(slack, 4 * LARGEST))


def _accumulate(evidence: Array) -> Array:
    """Run the recursion in √T stretches side by side, then join them.

    The shortcut cumsum − running minimum would lose every digit after one wildly negative value.
    """
    n_steps, streams = len(evidence), evidence.shape[1:]
    length = math.isqrt(n_steps)
    padded = np.zeros((-(-n_steps // length) * length, *streams))
    np.copyto(padded[:n_steps], evidence, where=~np.isnan(evidence))
    sums = padded.reshape(-1, length, *streams)
    totals = sums.cumsum(axis=1)
    level = np.zeros_like(sums[:, 0])
    for step in range(length):
        sums[:, step] = level = np.maximum(level + sums[:, step], 0)
    # What a stretch inherits either survives, along with all its evidence, or is lost at a reset.
    for stretch in range(1, len(sums)):
        np.maximum(sums[stretch], sums[stretch - 1, -1] + totals[stretch], out=sums[stretch])
    return padded[:n_steps]


def run_length(*, threshold: ArrayLike, allowance: ArrayLike, shift: ArrayLike) -> Values:
    """How many readings pass, on average, before a one-sided CUSUM raises its alarm?

    The `cusum` of z − k starts at 0, and alarms when it exceeds h, for an `allowance` k and a `threshold` h. The
    readings z are independent and Gaussian, with sd 1 and mean δ (`shift`). With ``shift=0`` the answer is the
    time L to a false alarm; otherwise it is the delay, counting the reading that raises the alarm.

    The arguments are in noise sds, and broadcast. `threshold` may be up to 400. An integral equation is solved
    to about nine digits, however rare the alarm; an answer beyond the range of floats is infinite.

    >>> run_length(threshold=4, allowance=0.5, shift=[0, 1]).round(2).tolist()
    [335.37, 8.38]
    """
    height, slack, mean = _checks.together(
        threshold=_checks.non_negative("threshold", threshold),
        allowance=_checks.non_negative("allowance", allowance),
        shift=_checks.real("shift", shift),
    )
    _checks.require(height <= MAX_THRESHOLD, "threshold", f"be at most {MAX_THRESHOLD} noise sds", height)
    with np.errstate(divide="ignore", over="ignore"):
        return plain(1 / np.vectorize(_alarm_rate, otypes=[float])(height, mean - slack))


def threshold_for(*, run_length: ArrayLike, allowance: ArrayLike) -> Values:
    """Which threshold gives one false alarm in `run_length` readings, on average?

    This inverts the function `run_length` at ``shift=0``, under the same assumptions. The arguments broadcast.
    To watch for both a rise and a fall, give each side twice the run length that you want overall.

    >>> round(threshold_for(run_length=335.37, allowance=0.5), 3)
    4.0
    """
    wanted, slack = _checks.together(
        run_length=_checks.positive("run_length", run_length), allowance=_checks.non_negative("allowance", allowance)
    )
    _checks.require(wanted <= LARGEST, "run_length", f"be at most {LARGEST:g}", wanted)
    reachable = wanted * special.ndtr(-slack) >= 1 - _checks.ROUNDING
    _checks.require(reachable, "run_length", "be at least that of a threshold of 0 (lower the allowance)", wanted)
    return plain(np.vectorize(_threshold, otypes=[float])(wanted, slack))


def _threshold(wanted: float, allowance: float) -> float:
    @cache
    def excess(threshold: float) -> float:
        return math.log(max(wanted * _alarm_rate(threshold, -allowance), 1 / LARGEST))

    low, high = 0.0, 4.0
    if excess(low) <= 0:
        return low
    while excess(high) > 0:
        if high == MAX_THRESHOLD:
            raise ValueError(f"run_length {wanted:g} needs a threshold above {high:g} noise sds; raise the allowance")
        low, high = high, min(2 * high, MAX_THRESHOLD)
    return float(optimize.brentq(excess, low, high, xtol=1e-11))


_legendre = cache(special.roots_legendre)


def _alarm_rate(threshold: float, drift: float) -> float:
    """The chance that an excursion from 0 ends in an alarm, over its mean length.

    Solving for the run length itself would need a matrix that is singular to rounding when alarms are rare.
    """
    nodes, weights = _legendre(16 + 2 * math.ceil(threshold))
    levels, weights = threshold * (nodes + 1) / 2, threshold * weights / 2
    starts = np.r_[0, levels]
    moves = weights * np.exp(-((levels - starts[:, None] - drift) ** 2) / 2) / math.sqrt(2 * math.pi)
    next_step = np.column_stack([special.ndtr(starts + drift - threshold), np.ones(len(starts))])
    later_steps = np.linalg.solve(np.eye(len(levels)) - moves[1:], next_step[1:])
    chance, length = next_step[0] + moves[0] @ later_steps
    return float(chance / length)
