"""Looking for one target that stays in one of many cells.

A belief is an array of any shape, such as a map, that gives each cell's probability and sums to 1. If the target
may be off the map, add a cell for "elsewhere" that cannot be searched. `posterior` fuses reports into a belief and
`region` sums it up. `allocate` plans a search, `success_prob` marks a plan, and `after_null` learns from its
failure. `look` values a single look. Searches may miss the target, but never raise a false alarm.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from . import _binary, _checks, information
from ._arrays import Array, Values, plain
from ._result import BITS, Result

__all__ = ["Look", "Plan", "after_null", "allocate", "look", "posterior", "region", "success_prob"]


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Result):
    """The best spread of a limited effort."""

    effort: Array
    """The effort to spend in each cell."""
    success_prob: Values
    """The chance of finding the target, if the prior is right. No other plan has a higher one."""


@dataclass(frozen=True, repr=False, eq=False)
class Look(Result):
    """Two ways to value a look."""

    success_prob: float
    """The chance that it detects the target."""
    information: float = field(metadata=BITS)
    """What its yes or no tells about the target's cell, on average, in bits."""


def posterior(prior: ArrayLike, *, log_likelihood: ArrayLike) -> Array:
    """Where is the target, given a report?

    The posterior is proportional to prior × likelihood. `log_likelihood` has the prior's shape and holds the
    natural logarithm of P(report, given that the target is in this cell), up to a constant; minus infinity rules
    a cell out. Add the log-likelihoods of reports that are independent given the cell.

    >>> posterior([0.5, 0.25, 0.25], log_likelihood=np.log([0.1, 0.2, 0.4])).round(3).tolist()
    [0.25, 0.25, 0.5]
    """
    belief = _checks.distribution("prior", prior)
    _same_cells(prior, log_likelihood=log_likelihood)
    evidence = _per_cell("log_likelihood", _checks.real("log_likelihood", log_likelihood, infinite=True), belief)
    _checks.require(evidence < np.inf, "log_likelihood", "be below infinity", evidence)
    evidence = np.where(belief > 0, evidence, -np.inf)
    if evidence.max() == -np.inf:
        raise ValueError("log_likelihood rules out every cell that the prior allows, so one of them is wrong")
    # Remove the constant first: a huge one would round the prior away.
    return np.asarray(special.softmax(_binary.log(belief) + (evidence - evidence.max())))


def region(probabilities: ArrayLike, *, confidence: float) -> Array:
    """Which cells should be reported, to hold the target with probability `confidence` or more?

    Takes the likeliest cells first, which needs the fewest, and returns True for those taken. Cells that are
    exactly as likely as the last one are taken too, so that their order does not matter. The region may be in
    several pieces. Such ties aside, it has the least area if the cells are all of one size.

    >>> region([0.45, 0.1, 0.45], confidence=0.9).tolist()
    [True, False, True]
    """
    chances = _checks.distribution("probabilities", probabilities)
    wanted = _checks.single("confidence", _checks.probability("confidence", confidence))
    if wanted == 0:
        return np.zeros(chances.shape, bool)
    rising = np.sort(chances, axis=None)
    # Count what can be left out, from the smallest up, so that a confidence of 1 keeps even the faintest cell.
    n_left_out = np.searchsorted(rising[:-1].cumsum(), (1 - wanted) * (1 + _checks.ROUNDING), side="right")
    return np.asarray(chances >= rising[n_left_out])


def after_null(prior: ArrayLike, *, detection_prob: ArrayLike) -> Array:
    """Where is the target, given that a search found nothing?

    The posterior is proportional to prior × (1 − `detection_prob`), where `detection_prob` is the chance that
    the search would have found a target in that cell: one number, or an array of the prior's shape.
    Applying this twice assumes that the two searches miss independently.

    >>> after_null([0.5, 0.3, 0.2], detection_prob=[0.8, 0, 0]).round(3).tolist()
    [0.167, 0.5, 0.333]
    """
    belief, detection = _belief_and_detection(prior, detection_prob)
    missed = belief * (1 - detection)
    if not missed.any():
        raise ValueError("detection_prob is 1 in every cell that the prior allows, so the search could not have failed")
    return np.asarray(missed / missed.sum())


def look(prior: ArrayLike, *, detection_prob: ArrayLike) -> Look:
    """What is the next look worth?

    With prior p and `detection_prob` q (as in `after_null`), it succeeds with probability S = Σ p q, and its
    answer carries H(S) − Σ p H(q) bits, where H is the entropy of a yes/no event. This counts only the yes or no.
    A look that covers several cells, and also says in which it found the target, tells more.

    >>> look([0.5, 0.3, 0.2], detection_prob=[1, 0, 0])
    Look
      success_prob  0.5
      information   1 bits
    """
    belief, detection = _belief_and_detection(prior, detection_prob)
    joint = np.stack([belief * detection, belief * (1 - detection)]).reshape(2, -1)
    return Look(min(float(joint[0].sum()), 1.0), float(information.mutual_information(joint, 0, 1)))


def allocate(prior: ArrayLike, *, total_effort: ArrayLike, sweep_rate: ArrayLike = 1.0) -> Plan:
    """How should a limited effort be spread, for the best chance of finding the target?

    Effort e in the target's cell finds it with probability 1 − exp(−r e), where r is the detection rate
    (`sweep_rate`): one number, or an array of the prior's shape. By default, effort is counted in sweeps of one cell.
    Koopman's plan gives a cell of prior p the effort e = max(0, ln(p r / λ) / r), with λ set so that the efforts sum
    to `total_effort`. It assumes that effort divides freely and that travel costs nothing. If no cell is both
    possible and searchable, nothing is spent.

    For an array of totals, its axes come first in the results. The solution is exact.

    >>> allocate([0.5, 0.3, 0.2], total_effort=1)
    Plan
      effort        [0.7554, 0.2446, 0]
      success_prob  0.3302
    """
    belief, rate = _belief_and_rate(prior, sweep_rate)
    total = _checks.non_negative("total_effort", total_effort)
    effort = _level_down(belief.ravel(), rate.ravel(), total[..., None])
    effort = effort.reshape(total.shape + belief.shape)
    return Plan(effort, _success(belief, effort, rate))


def success_prob(prior: ArrayLike, *, effort: ArrayLike, sweep_rate: ArrayLike = 1.0) -> Values:
    """How likely is this plan to find the target?

    S = Σ p (1 − exp(−r e)), in the terms of `allocate`. `effort` has the prior's shape, after any leading axes that
    hold several plans. Pass a plan that was made for another prior to see what that belief costs.

    >>> round(success_prob([0.5, 0.3, 0.2], effort=[1, 0, 0]), 4)
    0.3161
    """
    belief, rate = _belief_and_rate(prior, sweep_rate)
    _same_cells(prior, effort=effort)
    spent = _checks.non_negative("effort", effort)
    if spent.shape[spent.ndim - belief.ndim :] != belief.shape:
        raise ValueError(f"effort must end in the prior's shape {belief.shape}, but has shape {spent.shape}")
    return _success(belief, spent, rate)


def _level_down(belief: Array, rate: Array, total: Array) -> Array:
    """Spend the total on bringing the highest payoffs, p r, down to one level.

    The effort needed is a convex function of the level's logarithm, so Newton's method climbs to it from below.
    """
    log_payoff = _binary.log(belief) + _binary.log(rate)
    useful = log_payoff > -np.inf
    if not useful.any():
        return np.zeros(np.broadcast_shapes(total.shape, rate.shape))
    _checks.require(~useful | (rate > 1e-304 * rate.size), "sweep_rate", "be 0, or large enough to divide by", rate)
    cost = np.divide(1, rate, out=np.zeros(rate.shape), where=useful)  # the effort that lowers a cell's log payoff by 1
    with np.errstate(over="ignore"):  # start where one cell alone would take the whole total, or at the lowest cell
        height = log_payoff - total * rate
    level = np.maximum(height.max(axis=-1, keepdims=True), log_payoff.min(where=useful, initial=np.inf))
    while True:
        searched = np.subtract(log_payoff, level, out=height) >= 0
        joint_cost = (searched @ cost)[..., None]
        rest = total - (np.maximum(height, 0, out=height) @ cost)[..., None]
        if rest.min() >= 0:  # share out what is left separately, so that a tiny total keeps its digits
            return height * cost + searched * cost / joint_cost * rest
        # Stop just short, or rounding could carry the level past a cell that is costly enough to take all the rest.
        higher = level - (1 - _checks.ROUNDING) * np.minimum(rest, 0) / joint_cost
        level = np.where(rest < 0, np.maximum(higher, np.nextafter(level, np.inf)), level)


def _success(belief: Array, effort: Array, rate: Array) -> Values:
    with np.errstate(over="ignore"):
        detection = -np.expm1(-rate * effort)
    chance: Values = plain(np.minimum(np.tensordot(detection, belief, axes=belief.ndim), 1) + 0.0)
    return chance


def _belief_and_detection(prior: ArrayLike, detection_prob: ArrayLike) -> tuple[Array, Array]:
    belief = _checks.distribution("prior", prior)
    _same_cells(prior, detection_prob=detection_prob)
    return belief, _per_cell("detection_prob", _checks.probability("detection_prob", detection_prob), belief)


def _belief_and_rate(prior: ArrayLike, sweep_rate: ArrayLike) -> tuple[Array, Array]:
    belief = _checks.distribution("prior", prior)
    _same_cells(prior, sweep_rate=sweep_rate)
    return belief, _per_cell("sweep_rate", _checks.non_negative("sweep_rate", sweep_rate), belief)


def _same_cells(prior: ArrayLike, **other: ArrayLike) -> None:
    """Cells are matched by position, so refuse labelled columns or rows that come in another order."""
    ((name, table),) = other.items()
    if hasattr(prior, "keys") and hasattr(table, "keys"):
        _checks.same_order(prior=prior, **other)
        _checks.same_order(prior=getattr(prior, "T", None), **{name: getattr(table, "T", None)})


def _per_cell(name: str, values: Array, belief: Array) -> Array:
    """A value for each cell. A row is not spread over a map, since it might have been meant as a column."""
    if values.ndim and values.shape != belief.shape:
        raise ValueError(f"{name} must be one number or have the prior's shape {belief.shape}, but has {values.shape}")
    return np.broadcast_to(values, belief.shape)
