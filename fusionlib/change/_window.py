"""A window that grows while the readings agree, and is cut when they do not."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._arrays import Array
from .._checks import LARGEST
from .._result import Result
from ._inputs import stream

SIZES_AT_ONCE = 512
"""Window sizes tested together: enough to be quick, and little wasted past an alarm."""


@dataclass(frozen=True, repr=False, eq=False)
class Window(Result):
    """What an adaptive window held after each reading."""

    mean: Array
    """The mean of the window: the current estimate of what is normal."""
    width: Array
    """The number of readings in the window."""
    alarms: Array
    """The positions, counted from 0, of the readings at which the window was cut."""


def adwin(readings: ArrayLike, *, noise_sd: float, false_alarm_rate: float) -> Window:
    """What is the current level, and when did the old readings stop describing it?

    This is the adaptive window (ADWIN) of Bifet and Gavaldà, with a test for noise of known sd. After each
    reading, the newest 1, 2, 4, ... readings of the window are set against the rest. Of c such splits, one into
    a and b readings raises an alarm if their means differ by more than
    noise_sd · √(2 (1/a + 1/b) ln(2c / false_alarm_rate)). The window then loses all that precedes the sharpest
    of all its splits. The original estimates the sd, and drops old readings until no split is significant.

    If the level is steady and the noise is independent and Gaussian, the chance of a first alarm at any one
    reading is at most `false_alarm_rate`. This also holds for independent readings confined to a range,
    if `noise_sd` is half that range. One wild reading can cut the window, so clip those that you distrust.

    `readings` is one stream, of shape (T,). NaN is a missing reading, which changes nothing; the first must be
    present. Time grows as T log T.

    >>> adwin([0, 1, -1, 9, 11], noise_sd=1, false_alarm_rate=0.001)
    Window
      mean    [0, 0.5, 0, 9, 10]
      width   [1, 2, 3, 1, 2]
      alarms  [3]
    """
    values = stream("readings", readings)
    sd = _checks.single("noise_sd", _checks.positive("noise_sd", noise_sd))
    risk = _checks.single("false_alarm_rate", _checks.probability("false_alarm_rate", false_alarm_rate))
    _checks.require(risk > 0, "false_alarm_rate", "be positive", risk)
    if values.ndim != 1:
        raise ValueError(f"readings must be one stream, but has shape {values.shape}")
    seen = ~np.isnan(values)
    if not seen[0]:
        raise ValueError("readings must start with a value, but the first is missing")
    values = values[seen]
    _checks.require(np.ptp(values) / LARGEST <= sd, "noise_sd", f"exceed {1 / LARGEST:g} of the readings' range", sd)

    mean, width, alarms = np.empty(len(values)), np.empty(len(values), int), []
    splits = lru_cache(maxsize=8)(partial(_splits, risk=risk))  # after each cut, the same small sizes come again
    start = done = 0
    while done < len(values):
        held = done - start
        reach = SIZES_AT_ONCE * (2 * held // SIZES_AT_ONCE + 1)  # looking ahead by doubling wastes little at a cut
        window = values[start : start + reach]
        sums = np.zeros(len(window) + 1)
        ((window - window[0]) / sd).cumsum(out=sums[1:])
        alarm = _first_alarm(sums, held, splits)
        sizes = np.arange(held + 1, (alarm or len(window)) + 1)
        steps = slice(done, done + len(sizes))
        mean[steps], width[steps], done = window[0] + sd * sums[held + 1 : sizes[-1] + 1] / sizes, sizes, steps.stop
        if alarm:
            start += _sharpest_split(sums[: alarm + 1])
            mean[done - 1], width[done - 1] = values[start:done].sum() / (done - start), done - start
            alarms.append(done - 1)
    latest = np.cumsum(seen) - 1
    return Window(mean[latest], width[latest], np.flatnonzero(seen)[alarms])


def _first_alarm(sums: Array, tested: int, splits: Callable[[int], tuple[Array, Array, Array]]) -> int | None:
    """The least window size above `tested` at which a split is significant. sums[n] adds the first n readings."""
    for first in range(tested // SIZES_AT_ONCE * SIZES_AT_ONCE + 1, len(sums), SIZES_AT_ONCE):
        totals = sums[first : first + SIZES_AT_ONCE]
        older, share, limit = (table[:, : len(totals)] for table in splits(first))
        significant = ((sums.take(older) - share * totals) ** 2 > limit).any(axis=0)
        significant[: max(tested + 1 - first, 0)] = False
        if significant.any():
            return first + int(significant.argmax())
    return None


def _splits(first: int, risk: float) -> tuple[Array, Array, Array]:
    """The splits to test, with a column for each window size from `first` on.

    Each has the size of its older part, that part's share of the window, and a limit on the square of how far the
    part's sum may stray from that share of the window's sum.
    """
    sizes = np.arange(first, first + SIZES_AT_ONCE)
    newer = 2 ** np.arange(int(sizes[-1] - 1).bit_length())[:, None]
    older = np.maximum(sizes - newer, 0)  # a split that does not fit has no older part, which cannot stray
    share = older / sizes
    n_splits = np.ceil(np.log2(np.maximum(sizes, 2)))
    return older, share, share * newer.astype(float) * (2 * (np.log(2 * n_splits) - np.log(risk)))


def _sharpest_split(sums: Array) -> int:
    """The size of the older part whose mean differs from the rest's by the most sds."""
    size = len(sums) - 1
    older = np.arange(1.0, size)
    return 1 + int(((sums[1:-1] - older * (sums[-1] / size)) ** 2 / (older * (size - older))).argmax())
