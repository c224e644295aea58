"""How each sensor errs, and which share errors. Resampled arrays have the leading axis of `_resampling`."""

import warnings
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, TypeAlias

import numpy as np
from scipy import special

from ... import _resampling, collocation, robust
from ..._arrays import Array
from ._screen import Readings, blocks_seen, correlations, fisher, p_values

Pair: TypeAlias = tuple[int, int]
Verdict: TypeAlias = Literal["tested", "three", "four", "either", "many", "contradicted"]

CONFIDENCE, FALSE_ALARM_RATE = 0.95, 0.05
SUSPICION = 0.3
"""The false-alarm rate for allowing for a pair. That costs little, and ignoring a real one flatters the result."""
LEAST_SHARED = 0.05
"""Many rows can make a weaker correlation pass the test. The weights allow for it, but it is not worth naming."""
LEAST_EIGENVALUE = 0.002


@dataclass(frozen=True, eq=False)
class Model:
    """Reading ≈ offset + gain × (quantity + error). Errors are on the quantity's scale."""

    gain: Array
    offset: Array
    covs: list[Array]
    """The errors' covariance as estimated: one for each reading of the evidence that stays open."""
    working: Array
    """A valid covariance near to those, from which to make weights."""
    var_interval: Array
    degrees_of_freedom: Array
    """For each sensor's intervals, so that one that is seldom there does not widen the rest."""
    verdict: Verdict
    shared: list[Pair]
    """The pairs shown to share errors or, for the verdict "either", the two that may."""
    suspected: list[Pair]
    declared: list[Pair]
    unseen: float
    """About how large a correlation of one typical pair would escape the test half the time."""
    hinted: Array | None = None
    """The covariance from `collocation.sparsest`, which takes every hint of a shared error at face value."""

    def calibrate(self, values: Array, resample: int = 0) -> Array:
        return np.asarray((values - self.offset[resample]) / self.gain[resample])

    @property
    def var(self) -> Array:
        """Each sensor's error variance, on the least flattering open reading."""
        return np.asarray(np.max([np.diagonal(cov[0]) for cov in self.covs], axis=0))


def grade(data: Readings, fit_gain: bool, declared: list[Pair]) -> Model:
    return against_each_other(data, fit_gain, declared) if data.truth is None else against_reference(data, fit_gain)


def against_reference(data: Readings, fit_gain: bool) -> Model:
    """Fit a straight line from the reference to each sensor, and study what is left."""
    assert data.truth is not None
    truth, n = data.truth[data.compared], len(data.names)
    errors, line = np.empty((len(truth), n + 1), order="F"), np.ones((2, n))
    errors[:, n] = truth
    for i in range(n):  # a first fit takes out the signal, so that the moments keep the errors' digits
        column = data.values[data.compared, i]
        x, y = truth[~np.isnan(column)], column[~np.isnan(column)]
        gain = (x - x.mean()) @ (y - y.mean()) / (x.var() * len(x)) if fit_gain else 1
        line[:, i] = gain, y.mean() - gain * x.mean()
        errors[:, i] = (column - line[1, i]) / gain - truth

    moments = _resampling.moments(errors)
    count, mean, var, cov = moments.pairs()
    spread = var[:, n, :n]
    slope = np.divide(cov[:, n, :n], spread, out=np.zeros(spread.shape), where=fit_gain & (spread > 0))
    gain = line[0] * (1 + slope)
    offset = line[1] + line[0] * (mean[:, :n, n] - slope * mean[:, n, :n])
    rows = count[:, n, :n]
    left = (var[:, :n, n] - slope**2 * spread) * (rows - 1) / np.maximum(rows - 1 - fit_gain, 1)
    sd = np.sqrt(np.maximum(left, 1e-12 * left[0])) / abs(1 + slope)

    correlation = correlations(moments)
    with_truth = correlation[:, :n, n:] * fit_gain
    free = np.sqrt(np.maximum(1 - with_truth**2, 1e-12))
    correlation = np.clip((correlation[:, :n, :n] - with_truth * with_truth.mT) / (free * free.mT), -1, 1)
    correlation[:, range(n), range(n)] = 1
    z = np.pad(fisher(correlation), [(0, 0), (0, 1), (0, 1)])
    p, pairs = p_values(z, moments), list(combinations(range(n), 2))
    shared: list[Pair] = []
    for pair in sorted(pairs, key=lambda pair: p[pair]):  # Holm's method
        if p[pair] * (len(pairs) - len(shared)) >= FALSE_ALARM_RATE:
            break
        shared.append(pair)
    shared = [pair for pair in shared if abs(correlation[0][pair]) >= LEAST_SHARED]

    noise_cov = correlation * sd[:, :, None] * sd[:, None, :]
    freedom = np.minimum(np.diagonal(blocks_seen(moments))[:n] - 1, data.most_freedom)
    ends = np.exp(_resampling.interval(2 * np.log(sd), freedom, CONFIDENCE))
    unseen = max(float(np.tanh(_reach(z[:, :n, :n], freedom))), LEAST_SHARED)
    return Model(gain, offset, [noise_cov], _valid(noise_cov), ends, freedom, "tested", sorted(shared), [], [], unseen)


def confirm(model: Model, worth: float) -> Model:
    """Keep the pairs whose errors against a reference would also pass Fisher's test on `worth` independent rows."""
    cov = model.covs[0][0]
    n_pairs = max(len(cov) * (len(cov) - 1) // 2, 1)
    least = float(np.tanh(-special.ndtri(FALSE_ALARM_RATE / 2 / n_pairs) / np.sqrt(max(worth - 3, 0.01))))
    shared = [(i, j) for i, j in model.shared if abs(cov[i, j]) > least * np.sqrt(cov[i, i] * cov[j, j])]
    return replace(model, shared=shared, unseen=max(model.unseen, least))


def against_each_other(data: Readings, fit_gain: bool, declared: list[Pair]) -> Model:
    """Collocation, with as few correlated pairs as the differences allow."""
    n = len(data.names)
    if not collocation.identifiable(n, correlated=declared):
        raise ValueError(
            "correlated lists too many pairs: without a reference, it takes three groups of sensors whose errors are "
            "unrelated. Add an independent sensor, or name a reference"
        )
    summary = collocation.summarise(data.values)
    with warnings.catch_warnings(action="ignore", category=collocation.NegativeVarianceWarning):
        try:  # its refusals cover the patterns of gaps that leave a sensor ungraded
            first = _Fit(summary, declared, fit_gain, data.most_freedom)
        except ValueError as error:
            raise ValueError(f"{error}. Counting from 0, the sensors are {data.names}") from None
        if n == 3:
            model = first.model("three")
        elif n == 4:
            model = _four(first)
        else:
            model = _search(first)
    model = replace(model, declared=declared)
    impossible = (model.var_interval[1] < 0).any()
    return replace(model, verdict="contradicted") if impossible else model


class _Fit:
    """A collocation fit, and the misfit of the pairs that it takes as unrelated."""

    def __init__(self, summary: collocation.Summary, free: list[Pair], fit_gain: bool, most_freedom: int) -> None:
        self.summary, self.free, self.fit_gain, self.most_freedom = summary, free, fit_gain, most_freedom
        moments, n = summary.moments, len(summary.names)
        self.solved = collocation.jackknife(summary, correlated=free, fit_gain=fit_gain)
        self.cov, self.spread, self.joined = self.solved.cov, self.solved.spread, self.solved.joined
        # Where an equation is needed to solve for the rest, its misfit is only rounding.
        testable = abs(self.cov[0]) > 1e-7 * self.spread[0]
        self.p = np.where(testable, np.minimum(p_values(self.cov, moments) * n * (n - 1) / 2, 1), 1)
        self.misfit = float(self.p[self.joined].min())

    def freeing(self, pairs: list[Pair]) -> "_Fit | None":
        try:
            return _Fit(self.summary, self.free + pairs, self.fit_gain, self.most_freedom)
        except ValueError:  # the sensors could no longer be graded
            return None

    def model(self, verdict: Verdict) -> Model:
        seen = np.diagonal(blocks_seen(self.summary.moments))
        # Every grade needs three sensors, and the first one's scale.
        most_blocks = min(np.sort(seen)[-3], seen[0], self.most_freedom + 1)
        freedom = np.minimum(seen, most_blocks) - 1
        cov = np.where(self.solved.unrelated, 0, self.cov)
        var = np.einsum("bii->bi", cov)
        typical = np.sum(self.spread[0] * self.joined, axis=1) / self.joined.sum(axis=1)
        ends = _resampling.interval(var, freedom, CONFIDENCE, scale=typical)
        # A variance that cannot be told from zero must not win all the weight.
        floor = np.maximum(_resampling.standard_error(var), 1e-9 * typical.max())
        working = _valid(cov + np.eye(len(floor)) * np.maximum(floor - var, 0)[:, None])
        sd = np.sqrt(np.diagonal(working[0]))
        unseen = 2 * _reach(self.cov / np.outer(sd, sd), freedom)  # the variances absorb about half of a misfit
        return Model(self.solved.gain, self.solved.offset, [cov], working, ends, freedom, verdict, [], [], [], unseen)


def _four(first: _Fit) -> Model:
    """Four sensors can show a misfit, but a correlated pair looks exactly like the opposite pair."""
    if first.misfit >= 2 * FALSE_ALARM_RATE:  # the six pairs make only three tests
        return first.model("four")
    splits = [[(0, 1), (2, 3)], [(0, 2), (1, 3)], [(0, 3), (1, 2)]]
    options = [(split, [first.freeing([pair]) for pair in split]) for split in splits]
    solved = [(split, one, other) for split, (one, other) in options if one and other]
    if first.free or not solved:
        return first.model("contradicted")
    split, one, other = min(solved, key=lambda option: _size_of_misfit(option[1]))
    if one.misfit < FALSE_ALARM_RATE:
        return first.model("contradicted")
    a, b = one.model("either"), other.model("either")
    safest = [robust.minimax(covs, prior_var=np.inf).least_favourable for covs in zip(a.working, b.working)]
    low = np.minimum(a.var_interval[0], b.var_interval[0])
    high = np.maximum(a.var_interval[1], b.var_interval[1])
    return replace(a, covs=a.covs + b.covs, working=np.array(safest), var_interval=np.array([low, high]), shared=split)


def _size_of_misfit(fit: _Fit) -> float:
    return float(np.sum((fit.cov[0][fit.joined] / fit.spread[0][fit.joined]) ** 2))


def _search(first: _Fit) -> Model:
    """Free the pairs that `sparsest` suspects most until the rest fit, then test each of them."""
    n, fit = len(first.joined), first
    try:
        found = collocation.sparsest(first.summary, fit_gain=first.fit_gain)
        guess = found.noise_cov / np.outer(found.gain, found.gain)
    except ValueError:  # some pair shares too few rows
        guess = first.cov[0]
    size = abs(guess) / np.where(first.spread[0] > 0, first.spread[0], np.inf)
    queue = [pair for pair in combinations(range(n), 2) if first.joined[pair]]
    queue.sort(key=lambda pair: -size[pair])
    while fit.misfit < SUSPICION and len(fit.free) < n * (n - 1) / 3:
        step = 1 + len(fit.free) // 5
        if not (wider := fit.freeing(queue[:step])):
            break
        fit, queue = wider, queue[step:]

    added = fit.free[len(first.free) :]
    shown = [pair for pair in added if fit.p[pair] < FALSE_ALARM_RATE and first.misfit < FALSE_ALARM_RATE]
    # If the pairs that passed explain everything, the others were only on the way to them.
    plainer = fit if shown == added else first.freeing(shown) or first
    if plainer.misfit >= SUSPICION:
        fit, added = plainer, shown
    needed = shown if plainer.misfit >= FALSE_ALARM_RATE else added
    verdict: Verdict = "many" if len(needed) > (n - 2) // 2 else "tested"
    model = fit.model("contradicted" if fit.misfit < FALSE_ALARM_RATE else verdict)
    return replace(model, hinted=guess, shared=sorted(shown), suspected=sorted(set(added) - set(shown)))


def _reach(resampled: Array, freedom: Array) -> float:
    """How far from 0 a typical pair's estimate must be to pass the test."""
    i, j = np.triu_indices(resampled.shape[1], 1)
    if not len(i):
        return 0.0
    low, high = _resampling.interval(resampled[:, i, j], int(np.median(freedom)), 1 - FALSE_ALARM_RATE / len(i))
    return float(np.median(high - low) / 2)


def _valid(cov: Array) -> Array:
    """Covariances with the same variances, made positive definite. A negative eigenvalue shows how rough they are."""
    sd = np.sqrt(np.einsum("bii->bi", cov))
    scale = sd[:, :, None] * sd[:, None, :]
    sizes, axes = np.linalg.eigh(cov / scale)
    least = np.maximum(-sizes[:, :1], LEAST_EIGENVALUE)
    repaired = axes * np.maximum(sizes, least)[:, None] @ axes.mT
    root = np.sqrt(np.einsum("bii->bi", repaired))
    return np.asarray((repaired + repaired.mT) / 2 / (root[:, :, None] * root[:, None, :]) * scale)
