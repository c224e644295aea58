"""The likelihood of patterns of results, and two ways to climb it.

Wherever there is an axis for the true state, present comes first. `rates` are chances of a yes, so they hold the
sensitivities and then the false-alarm rates.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize, special

from .._arrays import Array, blocks
from .._patterns import row_patterns
from ._table import Table

MAX_CORRELATION = 0.98
"""Beyond this, a test's response to the random effect is too sharp for the grid below."""
EFFECTS = np.linspace(-6, 6, 121)
LOG_WEIGHTS = special.log_softmax(-(EFFECTS**2) / 2)
EDGE = 1e-12
"""Fitted rates stay this far inside (0, 1), so that their logarithms are finite."""


def thresholds(rates: Array, loadings: Array) -> Array:
    """z such that P(yes | state, effect) = Φ(z), with axes (state, test, effect). Its average is still `rates`."""
    spread = np.sqrt(1 - loadings**2)
    return (special.ndtri(rates) / spread)[..., None] + (loadings / spread)[..., None] * EFFECTS


def log_chances(yes: Array, no: Array, log_yes: Array, log_no: Array) -> Array:
    """log P(pattern) for independent tests, with patterns on the last axis."""
    if np.isfinite(log_yes).all() and np.isfinite(log_no).all():
        return log_yes @ yes.T + log_no @ no.T
    never_yes, never_no = np.isinf(log_yes), np.isinf(log_no)  # a matrix product would make 0 × inf into NaN
    possible = log_chances(yes, no, np.where(never_yes, 0, log_yes), np.where(never_no, 0, log_no))
    return np.where(never_yes @ yes.T + never_no @ no.T > 0, -np.inf, possible)


def _factors(prevalence: Array, rates: Array) -> Array:
    """The chances that multiply to give P(state, pattern), in the order of the columns of `Table.design`."""
    shares = np.array([prevalence, 1 - prevalence]).swapaxes(0, -2)
    return np.concatenate([rates, 1 - rates, shares], axis=-1)


def em(table: Table, counts: Array, prevalence: Array, rates: Array, *, n_steps: int) -> tuple[Array, Array, Array]:
    """Expectation-maximisation for independent tests, on many problems at once along the first axis.

    Returns the prevalence, rates and log-likelihood of each, after `n_steps` or once it has stopped improving.
    """
    prevalence, rates = np.clip(prevalence, EDGE, 1 - EDGE), np.clip(rates, EDGE, 1 - EDGE)
    counts, m = np.broadcast_to(counts, (len(rates), len(table.yes))), rates.shape[-1]
    height, live = np.full(len(rates), -np.inf), np.arange(len(rates))
    for step in range(n_steps + 1):
        joint = np.log(_factors(prevalence[live], rates[live])).swapaxes(0, 1) @ table.design.T
        (total, shares), n = _sum_of_logs(joint, axis=0), counts[live]
        before, height[live] = height[live], np.vecdot(n, total)
        moving = height[live] - before > 1e-6
        if step == n_steps or not moving.any():
            break
        live, tallies = live[moving], ((n * shares) @ table.design)[:, moving]  # share each count between the states
        yes, no, cases = tallies[..., :m], tallies[..., m : 2 * m], tallies[..., 2 * m :]
        prevalence[live], rates[live] = _share(cases[0], cases.sum(axis=0)), _share(yes, yes + no).swapaxes(0, 1)
    return prevalence, rates, height


def _sum_of_logs(terms: Array, axis: int) -> tuple[Array, Array]:
    """The logarithm of a sum, and each term's share of it."""
    top = terms.max(axis=axis, keepdims=True)
    shares = np.exp(np.maximum(terms - top, -300))  # smaller numbers add nothing, and are slow to compute with
    total = shares.sum(axis=axis, keepdims=True)
    return (top + np.log(total)).squeeze(axis), shares / total


def _share(part: Array, whole: Array) -> Array:
    return np.clip(part / np.maximum(whole, 1e-300), EDGE, 1 - EDGE)


@dataclass(frozen=True)
class Surface:
    """The log-likelihood as a function of angles, whose squared sines are the parameters.

    They are the prevalences, the rates, and two correlations if any tests are `dependent`. In angles, a rate near 0
    or 1 is about as well determined as any other, and a maximum at 0 or 1 is an ordinary smooth peak.
    """

    table: Table
    dependent: Array

    def unpack(self, angles: Array) -> tuple[Array, Array, Array]:
        """Prevalence, rates and correlation."""
        values, start = np.sin(angles) ** 2, self.table.n_groups
        end = start + 2 * len(self.dependent)
        return values[:start], values[start:end].reshape(2, -1), values[end:]

    def pack(self, prevalence: Array, rates: Array, correlation: Array) -> Array:
        extra = correlation if self.dependent.any() else np.empty(0)
        return np.arcsin(np.sqrt(np.concatenate([prevalence, rates.ravel(), extra])))

    @cached_property
    def limits(self) -> Array:
        """The least and the greatest value of each angle."""
        n_rates = self.table.n_groups + 2 * len(self.dependent)
        most = np.array([1 - EDGE] * n_rates + [MAX_CORRELATION] * 2 * int(self.dependent.any()))
        return np.arcsin(np.sqrt([np.full(len(most), EDGE), most]))

    @cached_property
    def _design(self) -> Array:
        """The table's design without the dependent tests, whose chances do not simply multiply."""
        return self.table.design * np.concatenate([~self.dependent, ~self.dependent, np.ones(self.table.n_groups)])

    @cached_property
    def _shared(self) -> tuple[list[Array], Array]:
        """The different patterns of the dependent tests alone, in blocks of [yes, no], and which one each row has."""
        said = np.hstack([self.table.yes[:, self.dependent], self.table.no[:, self.dependent]])
        example, kind = row_patterns(said > 0)
        return [said[example[part]] for part in blocks(len(example), 2 * len(EFFECTS))], kind

    def chance(self, angles: Array) -> Array:
        """The chance of the condition, for each row."""
        prevalence, rates, correlation = self.unpack(angles)
        joint = np.log(_factors(prevalence, rates)) @ self._design.T
        if correlation.size:
            joint += self._with_effect(rates, correlation, slopes=False)[..., 0]
        return special.expit(joint[0] - joint[1])

    def slope(self, angles: Array, counts: Array) -> tuple[Array, Array]:
        """The log-likelihood of these counts, and its derivative by each angle. Several sets may be stacked."""
        prevalence, rates, correlation = self.unpack(angles)
        factors, m = _factors(prevalence, rates), len(self.dependent)
        joint = np.log(factors) @ self._design.T
        if correlation.size:
            effect = self._with_effect(rates, correlation)
            joint += effect[..., 0]
        total = np.logaddexp(joint[0], joint[1])
        cases = counts[..., None, :] * np.exp(joint - total)
        by_factor = cases @ self._design / factors
        by_rate = by_factor[..., :m] - by_factor[..., m : 2 * m]
        parts = [by_factor[..., 0, 2 * m :] - by_factor[..., 1, 2 * m :], by_rate[..., 0, :], by_rate[..., 1, :]]
        if correlation.size:
            by_effect = (cases[..., None, :] @ effect)[..., 0, :]
            by_rate[..., self.dependent] = by_effect[..., 1:-1]
            parts.append(by_effect[..., -1] / (2 * np.sqrt(correlation)))
        return counts @ total, np.concatenate(parts, axis=-1) * np.sin(2 * angles)

    def _with_effect(self, rates: Array, correlation: Array, slopes: bool = True) -> Array:
        """Axes (state, row, figure): log P(dependent results), and its derivatives by their rates and by √ρ."""
        rates, loading, (patterns, kind) = rates[:, self.dependent], np.sqrt(correlation)[:, None], self._shared
        z, n = thresholds(rates, loading), rates.shape[1]
        tail = np.maximum(special.ndtr(-abs(z)), 1e-200)  # the smaller of the two chances keeps its digits
        if_yes, if_no = np.where(z < 0, tail, 1 - tail), np.where(z < 0, 1 - tail, tail)
        logs = np.log(np.concatenate([if_yes, if_no], axis=1))
        spread = np.sqrt(1 - correlation)[:, None, None]
        density = np.exp(-(z**2) / 2) / (np.sqrt(2 * np.pi) * spread)
        by_shift = np.concatenate([density / if_yes, -density / if_no], axis=1)
        shift_by_rate = np.sqrt(2 * np.pi) * np.exp(special.ndtri(rates)[:, None] ** 2 / 2)
        shift_by_loading = EFFECTS + z * (loading[:, None] / spread)
        by_loading = by_shift * np.concatenate([shift_by_loading, shift_by_loading], axis=1)
        parts = []
        for said in patterns:
            total, weights = _sum_of_logs(said @ logs + LOG_WEIGHTS, axis=2)
            figures = [total[..., None]]
            if slopes:
                each = weights @ by_shift.mT * said
                by_rate = (each[..., :n] + each[..., n:]) * shift_by_rate
                figures += [by_rate, np.vecdot(weights @ by_loading.mT, said)[..., None]]
            parts.append(np.concatenate(figures, axis=2))
        return np.concatenate(parts, axis=1)[:, kind]

    def climb(self, start: Array, *, hold: int | None = None, rough: bool = False) -> tuple[Array, float]:
        """The peak above `start`, and its height. The angle numbered `hold` is not moved."""
        n_cases = self.table.counts.sum()
        downwards = -self.table.counts / n_cases
        low, high = self.limits.copy()
        inside = np.clip(start, low + 0.01, high - 0.01)  # the slope is 0 at an edge, even one that is no peak
        if hold is not None:
            inside[hold] = low[hold] = high[hold] = np.clip(start[hold], low[hold], high[hold])
        tolerance = 1e-6 if rough else 1e-15 if hold is None else min(1e-7 / n_cases, 1e-9)
        options = {"ftol": tolerance, "gtol": 1e-10, "maxcor": 30, "maxiter": 5000}
        bounds = optimize.Bounds(low, high)
        found = optimize.minimize(self.slope, inside, (downwards,), "L-BFGS-B", True, bounds=bounds, options=options)
        if found.status == 1:
            raise ValueError("the likelihood is too flat to find its peak; more tests or more cases are needed")
        return found.x, float(-found.fun * n_cases)
