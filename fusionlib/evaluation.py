"""How far a measured error rate can be trusted, and detectors whose cost survives a change of prevalence.

`error_rate` puts an interval on a count of mistakes. `paired_test` asks whether a new system beat an old one on the
same cases, and `power` and `cases_needed` plan that trial. All four assume independent cases that played no part
in building or choosing the systems. `stable_detector` and `minimax_detector` give up some accuracy for an
expected cost that is the same at every prevalence.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from . import _checks
from ._arrays import Array, Values, plain
from ._result import Result

__all__ = [
    "ErrorRate",
    "MinimaxDetector",
    "PairedTest",
    "StableDetector",
    "cases_needed",
    "error_rate",
    "minimax_detector",
    "paired_test",
    "power",
    "stable_detector",
]

_MOST_CASES = 10**12
_MOST_DISAGREEMENTS = 10**6


@dataclass(frozen=True, repr=False, eq=False)
class ErrorRate(Result):
    """A measured error rate, and an interval for the error probability behind it."""

    rate: Values
    """The share of cases that were wrong."""
    low: Values
    """The interval's lower end."""
    high: Values
    """The interval's upper end."""


@dataclass(frozen=True, repr=False, eq=False)
class PairedTest(Result):
    """Two systems compared on the same cases."""

    n_fixed: int
    """Cases that only the old system got wrong."""
    n_broken: int
    """Cases that only the new system got wrong."""
    p_value: float
    """The chance of so uneven a split, in either direction, if the two are equally good."""


@dataclass(frozen=True, repr=False, eq=False)
class StableDetector(Result):
    """A detector that ignores its input, and costs the same at every prevalence."""

    rate_a: Values
    """How often it says A."""
    expected_cost: Values
    """Its expected cost per case."""


@dataclass(frozen=True, repr=False, eq=False)
class MinimaxDetector(Result):
    """The way of running a detector whose worst expected cost, over all prevalences, is least."""

    sensitivity: float
    """P(says A, given A)."""
    specificity: float
    """P(says B, given B)."""
    expected_cost: float
    """Its expected cost per case, at every prevalence."""
    worst_prevalence: float
    """A prevalence of A at which no setting costs less than that."""
    weights: Array
    """The chance of using each setting on a case. At most two are above zero."""
    always_a: float
    """The chance of saying A without looking."""
    always_b: float
    """The chance of saying B without looking."""


def error_rate(
    n_errors: ArrayLike, *, n_cases: ArrayLike, confidence: ArrayLike = 0.95, method: str = "exact"
) -> ErrorRate:
    """Which error probabilities are consistent with `n_errors` mistakes in `n_cases` independent cases?

    The ``"exact"`` (Clopper–Pearson) interval covers the truth at least as often as `confidence` says, whatever the
    truth is. ``"wilson"`` is usually shorter, and is about right on average, but at 95% its coverage can dip below 85%
    when far less than one error is expected. The numbers broadcast, and `n_cases` may be 10¹² at most.

    >>> error_rate(1, n_cases=100)
    ErrorRate
      rate  0.01
      low   0.0002531
      high  0.05446
    """
    if method not in ("exact", "wilson"):
        raise ValueError(f"method must be 'exact' or 'wilson', but got {method!r}")
    k, n, level = _checks.together(
        n_errors=_checks.count("n_errors", n_errors, least=0),
        n_cases=_cases(n_cases),
        confidence=_level("confidence", confidence),
    )
    _checks.require(k <= n, "n_errors", "not exceed n_cases", k)
    tail = (1 - level) / 2
    if method == "exact":
        low, high = _exact_interval(k, n, tail)
    else:
        z = -special.ndtri(tail)
        centre, half_width = k + z**2 / 2, z * np.sqrt(k * (n - k) / n + z**2 / 4)
        low, high = (centre - half_width) / (n + z**2), (centre + half_width) / (n + z**2)
    return ErrorRate(plain(k / n), plain(np.where(k == 0, 0.0, low)), plain(np.where(k == n, 1.0, high)))


def paired_test(*, wrong_before: ArrayLike, wrong_after: ArrayLike) -> PairedTest:
    """Do two systems, run on the same cases, differ in their error probabilities?

    This is McNemar's exact, two-sided test. If they do not differ, each case on which just one is wrong is a toss
    of a fair coin. Each argument has one entry for each case: 1 or True for a mistake. A case with NaN in either is
    left out, which assumes that being missing says nothing about being wrong.

    >>> paired_test(wrong_before=[1, 1, 1, 1, 0], wrong_after=[0, 0, 0, 1, 0])
    PairedTest
      n_fixed   3
      n_broken  0
      p_value   0.25
    """
    before, after = _mistakes("wrong_before", wrong_before), _mistakes("wrong_after", wrong_after)
    if before.shape != after.shape:
        raise ValueError(f"wrong_before has {len(before)} cases, but wrong_after has {len(after)}")
    if np.isnan(before + after).all():
        raise ValueError("no case has both wrong_before and wrong_after; run the two systems on the same cases")
    fixed, broken = int(np.sum(before > after)), int(np.sum(before < after))
    return PairedTest(fixed, broken, min(1.0, 2 * float(stats.binom.cdf(min(fixed, broken), fixed + broken, 0.5))))


def power(
    n_cases: ArrayLike, *, fix_prob: ArrayLike, break_prob: ArrayLike, false_alarm_rate: ArrayLike = 0.05
) -> Values:
    """What is the chance that `paired_test` finds the new system better, with a p-value up to `false_alarm_rate`?

    On a random case, `fix_prob` is the chance that only the old system is wrong, and `break_prob` that only the new
    one is. The answer is a sum over the number of such disagreements, of which a million may be expected at most.
    The numbers broadcast.

    >>> round(power(100, fix_prob=0.03, break_prob=0.01), 3)
    0.035
    """
    n, fix, brk, level = _checks.together(
        n_cases=_cases(n_cases),
        fix_prob=_checks.probability("fix_prob", fix_prob),
        break_prob=_checks.probability("break_prob", break_prob),
        false_alarm_rate=_level("false_alarm_rate", false_alarm_rate),
    )
    _checks.require(fix + brk <= 1 + _checks.ROUNDING, "fix_prob + break_prob", "not exceed 1", fix + brk)
    expected = n * (fix + brk)
    _checks.require(expected <= _MOST_DISAGREEMENTS, "n_cases × (fix_prob + break_prob)", "not exceed 1e6", expected)
    result: Values = plain(np.vectorize(_power, otypes=[float])(n, fix, brk, level))
    return result


def cases_needed(
    *, fix_prob: float, break_prob: float, wanted_power: float = 0.8, false_alarm_rate: float = 0.05
) -> int:
    """How many cases give `paired_test` enough power to show that the new system is better?

    The arguments and the size limit are those of `power`, which reaches `wanted_power` at the answer and not at one
    case fewer. When the systems disagree on a large share of cases, power rises in a sawtooth and may cross that level
    more than once; the answer is then one of those crossings.

    >>> cases_needed(fix_prob=1, break_prob=0)  # six heads in a row
    6
    """
    fix = _checks.single("fix_prob", _checks.probability("fix_prob", fix_prob))
    brk = _checks.single("break_prob", _checks.probability("break_prob", break_prob))
    wanted = _checks.single("wanted_power", _level("wanted_power", wanted_power))
    level = _checks.single("false_alarm_rate", _level("false_alarm_rate", false_alarm_rate))
    _checks.require(fix > brk, "fix_prob", "exceed break_prob, or there is no improvement to show", fix)

    def enough(n: int) -> bool:
        return bool(power(n, fix_prob=fix, break_prob=brk, false_alarm_rate=level) >= wanted)

    most = int(min(_MOST_CASES, (_MOST_DISAGREEMENTS - 1) / (fix + brk)))
    too_few, n = 0, 1
    while not enough(n):
        if n == most:
            raise ValueError(f"fix_prob is so close to break_prob that more than {most:,} cases are needed")
        too_few, n = n, min(2 * n, most)
    return bisect_left(range(n), True, lo=too_few + 1, key=enough)


def stable_detector(*, cost_a_as_b: ArrayLike, cost_b_as_a: ArrayLike) -> StableDetector:
    """How often should a blind detector say A, so that its cost does not depend on the prevalence p of A?

    Saying A at rate d costs C_AB·p(1 − d) + C_BA·(1 − p)d, where C_AB (`cost_a_as_b`) is the cost of calling an A
    a B. That is the same for every p at d = C_AB / (C_AB + C_BA). Right answers are free. The costs broadcast.

    >>> stable_detector(cost_a_as_b=3, cost_b_as_a=1)
    StableDetector
      rate_a         0.75
      expected_cost  0.75
    """
    miss, alarm = _checks.together(
        cost_a_as_b=_checks.non_negative("cost_a_as_b", cost_a_as_b),
        cost_b_as_a=_checks.non_negative("cost_b_as_a", cost_b_as_a),
    )
    larger, smaller = np.maximum(miss, alarm), np.minimum(miss, alarm)
    _checks.require(larger > 0, "one of cost_a_as_b and cost_b_as_a", "be positive", larger)
    total = 1 + smaller / larger  # in units of the larger cost, so that nothing overflows
    return StableDetector(plain(miss / larger / total), plain(smaller / total))


def minimax_detector(
    *, sensitivity: ArrayLike, specificity: ArrayLike, cost_a_as_b: float, cost_b_as_a: float
) -> MinimaxDetector:
    """Where on its ROC curve should a detector run, if an adversary chooses the prevalence of A?

    `sensitivity` and `specificity` have one entry for each setting, in any order, with A as the positive class.
    We may choose at random among the settings and the two fixed answers. The best choice is where the convex hull
    of the curve meets C_AB·(1 − sensitivity) = C_BA·(1 − specificity). Both costs must be positive.

    The rates are taken as true. If they were measured, the cost is optimistic: check it on fresh cases.

    >>> best = minimax_detector(sensitivity=0.5, specificity=1, cost_a_as_b=2, cost_b_as_a=1)
    >>> best.weights.tolist(), best.always_a, best.expected_cost
    ([0.5], 0.5, 0.5)
    """
    hit, quiet = _checks.probabilities(sensitivity=sensitivity, specificity=specificity)
    if hit.ndim > 1:
        raise ValueError(f"sensitivity and specificity must have one entry for each setting, not shape {hit.shape}")
    miss_cost = _checks.single("cost_a_as_b", _checks.positive("cost_a_as_b", cost_a_as_b))
    alarm_cost = _checks.single("cost_b_as_a", _checks.positive("cost_b_as_a", cost_b_as_a))
    ratio = miss_cost / alarm_cost
    _checks.require(1e-100 <= ratio <= 1e100, "cost_a_as_b / cost_b_as_a", "lie in [1e-100, 1e100]", ratio)

    miss, alarm = np.append(1 - hit, [0, 1]), np.append(1 - quiet, [1, 0])  # the last two always say A, and B
    slope = ratio * miss - alarm  # of each setting's cost against prevalence
    falling, rising = len(miss) - 2, len(miss) - 1
    while True:
        # At the prevalence where our two settings tie, swap in any setting that costs less than they do.
        on_miss, on_alarm = alarm[falling] - alarm[rising], miss[rising] - miss[falling]
        cost = on_miss * miss + on_alarm * alarm
        best = int(cost.argmin())
        if cost[best] >= (1 - 1e-14) * min(cost[falling], cost[rising]):
            break
        falling, rising = (falling, best) if slope[best] > 0 else (best, rising)

    weights = np.zeros(len(miss))
    weights[[falling, rising]] = np.array([slope[rising], abs(slope[falling])]) / (slope[rising] - slope[falling])
    return MinimaxDetector(
        sensitivity=float(weights @ (1 - miss)),
        specificity=float(weights @ (1 - alarm)),
        expected_cost=alarm_cost * float(weights @ alarm),
        worst_prevalence=float(on_miss / (on_miss + ratio * on_alarm)),
        weights=weights[:-2],
        always_a=float(weights[-2]),
        always_b=float(weights[-1]),
    )


def _exact_interval(k: Array, n: Array, tail: Array) -> tuple[Array, Array]:
    """The error probabilities at which k or more errors, and k or fewer, have the chance `tail`."""
    low, high = np.array(special.betaincinv(k, n - k + 1, tail)), np.array(special.betainccinv(k + 1, n - k, tail))
    huge = n > 1e6
    if huge.any():  # scipy's inverses can be far out here, as at 1,000 errors in 1e9, so solve for the tails directly
        k, n, tail = k[huge], n[huge], tail[huge]
        low[huge] = _crossing(lambda q: special.betainc(k, n - k + 1, q) >= tail)
        high[huge] = _crossing(lambda q: special.betaincc(k + 1, n - k, q) <= tail)
    return low, high


def _crossing(is_past: Callable[[Array], ArrayLike]) -> Array:
    """The probabilities at which a condition turns true, by bisection on a logarithmic scale."""
    below, above = np.array(1e-30), np.array(1.0)
    for _ in range(60):
        middle = np.sqrt(below * above)
        past = is_past(middle)
        below, above = np.where(past, below, middle), np.where(past, middle, above)
    return above


def _power(n: float, fix: float, brk: float, level: float) -> float:
    differ = min(fix + brk, 1.0)
    if differ == 0:
        return 0.0
    reach = 8 * np.sqrt(n * differ * (1 - differ)) + 20  # leaves out less than 1e-12 of the probability
    m = np.arange(max(0, int(n * differ - reach)), min(n, int(n * differ + reach)) + 1)
    most_broken = stats.binom.ppf(level / 2, m, 0.5)
    most_broken -= stats.binom.cdf(most_broken, m, 0.5) > level / 2
    return min(1.0, float(stats.binom.pmf(m, n, differ) @ stats.binom.cdf(most_broken, m, brk / (fix + brk))))


def _cases(n_cases: ArrayLike) -> Array:
    n = _checks.count("n_cases", n_cases)
    _checks.require(n <= _MOST_CASES, "n_cases", "not exceed 1e12", n)
    return n


def _level(name: str, value: ArrayLike) -> Array:
    level = _checks.real(name, value)
    _checks.require((level > 0) & (level < 1), name, "lie strictly between 0 and 1", level)
    return level


def _mistakes(name: str, value: ArrayLike) -> Array:
    wrong = _checks.real(name, value, missing=True)
    if wrong.ndim != 1:
        raise ValueError(f"{name} must have one entry for each case, but has shape {wrong.shape}")
    _checks.require((wrong == 0) | (wrong == 1) | np.isnan(wrong), name, "be 0, 1 or NaN", wrong)
    return wrong
