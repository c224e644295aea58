"""The Gaussian-mixture probability hypothesis density (PHD) filter: an unknown number of targets, in clutter."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri, expit

from .. import _checks, _linear
from .._arrays import Array, blocks
from .._result import Result
from ._model import LinearModel
from ._ospa import points
from ._phd_mixture import Intensity, join, merge

MOST_GAUSSIANS = 20_000
"""Merging compares all pairs, so a longer mixture would take seconds for every scan."""
NEGLIGIBLE_WEIGHT = 1e-4
"""By default, a Gaussian this heavy is never pruned."""
NEWCOMERS_LOST = 1e-3
"""By default, pruning drops no more than this share of newcomers at their first report."""


@dataclass(frozen=True, repr=False, eq=False)
class Scans:
    """What one sensor reported at every step, and how far it can be trusted. `phd_filter` checks it.

    >>> camera = Scans([[[3.0], [41.0]], [], None], detection_prob=0.9, clutter_density=0.01)
    >>> len(camera.readings)  # two reports, then a blank scan, then no scan
    3
    """

    readings: Sequence[ArrayLike | None]
    """For each step, a table with a row of m numbers for each report. An empty one means that the sensor looked and
    saw nothing, which is evidence. None means that it did not look."""
    _: KW_ONLY
    detection_prob: float
    """The sensitivity s: the chance that a scan reports a given target."""
    clutter_density: float
    """c: the mean number of false reports in a scan, divided by the length, area or volume that they fall in."""
    observation: ArrayLike | None = None
    """What this sensor reads, (m, n), if it is not the model's."""
    noise_cov: ArrayLike | None = None
    """The covariance of its errors, (m, m), if it is not the model's."""


@dataclass(frozen=True, repr=False, eq=False)
class Census(Result):
    """How many targets there are at every step, and where."""

    counts: Array
    """The expected number of targets, (T,)."""
    pruned: Array
    """The weight that pruning threw away at each step, (T,)."""
    pairs: Array
    """The work done at each step, (T,): how many pairs of a Gaussian and a report were weighed."""
    intensities: tuple[Intensity, ...]
    """The `Intensity` after each step. Its `targets` are the estimated states."""

    def __repr__(self) -> str:
        """Without the intensities, which would fill pages."""
        return Result.__repr__(replace(self, intensities=())).rpartition("\n")[0]


@_checks.no_overflow("model, readings and the counts")
def phd_filter(
    model: LinearModel,
    *sensors: Scans,
    initial_count: float,
    birth_rate: float,
    survival_prob: float,
    prune_below: float | None = None,
    merge_within: float = 4,
) -> Census:
    """How many targets are there, and where, when reports are unlabelled and some are false?

    Targets move independently, as in `model`. At the first step `initial_count` are expected. At each later step
    each stays with `survival_prob`, and `birth_rate` new ones are expected. Both kinds start from the model's initial
    mean and covariance. A target gives at most one report a scan, and false reports are Poisson and evenly spread.

    A scan leaves a share 1 − s of every Gaussian where it was, where s is the sensitivity (`detection_prob`). Each
    report then shares out a weight of 1 between clutter and Kalman-updated copies of the Gaussians, in proportion to
    how well they explain it. This is the exact posterior mean if the targets were a Poisson process before the scan.
    After one scan they are not, so the filter is an approximation: its count overreacts to a miss, and does not
    settle however many scans there are.

    Several `sensors` are applied in turn, and **the answer depends on their order**. The last has the most say,
    so it is usually best to end with the one that misses least. Noise covariances must not be singular.

    After each scan, Gaussians lighter than `prune_below` are dropped, and those within about `merge_within` of one
    another, in squared sds, are merged. Zero turns either off. More than 20,000 Gaussians are refused.
    A new track starts from a small weight when newcomers are rare beside the clutter. So `prune_below` is by default
    low enough to keep 999 newcomers in 1,000 at their first report from any sensor, and is 0.0001 at most.

    >>> still = LinearModel(
    ...     transition=[[1]], process_cov=[[0]], observation=[[1]], noise_cov=[[1]],
    ...     initial_mean=[0], initial_cov=[[99]],
    ... )
    >>> camera = Scans([[[10], [10], [10]]], detection_prob=1, clutter_density=0)
    >>> census = phd_filter(still, camera, initial_count=1, birth_rate=0, survival_prob=1)
    >>> census.intensities[0].targets.round(2).tolist()
    [[9.9], [9.9], [9.9]]
    """
    if not isinstance(model, LinearModel):
        raise ValueError(f"model must be a LinearModel, but got a {type(model).__name__}")
    if not sensors or not all(isinstance(sensor, Scans) for sensor in sensors):
        raise ValueError("sensors must be one or more Scans, each as an argument of its own")
    initial_count, birth_rate = _amount("initial_count", initial_count), _amount("birth_rate", birth_rate)
    merge_within = _amount("merge_within", merge_within)
    survival_prob = _checks.single("survival_prob", _checks.probability("survival_prob", survival_prob))
    checked = [_check(sensor, model) for sensor in sensors]
    lengths = [len(sensor.scans) for sensor in checked]
    if len(set(lengths)) > 1:
        raise ValueError(f"sensors must cover the same steps, but have {lengths}: use None where one did not look")
    if prune_below is None:
        prune_below = min(_safe_to_prune(model, sensor, birth_rate or initial_count) for sensor in checked)
    prune_below = _amount("prune_below", prune_below)

    def newcomers(count: float) -> Intensity:
        size = int(count > 0)
        return Intensity(np.full(size, count), model.initial_mean[None][:size], model.initial_cov[None][:size])

    belief, history = newcomers(initial_count), []
    pruned, pairs = np.zeros(lengths[0]), np.zeros(lengths[0], int)
    for step in range(lengths[0]):
        if step:
            belief = join(_predict(belief, model, survival_prob), newcomers(birth_rate))
        for sensor in checked:
            if (reports := sensor.scans[step]) is not None:
                pairs[step] += len(belief.weights) * len(reports)
                belief, lost = _update(belief, reports, sensor, prune_below)
                belief = merge(belief, merge_within)
                pruned[step] += lost
        history.append(belief)
    return Census(np.array([belief.weights.sum() for belief in history]), pruned, pairs, tuple(history))


@dataclass(frozen=True)
class _Sensor:
    """`Scans`, checked and with the model's defaults filled in."""

    scans: list[Array | None]
    detection_prob: float
    clutter_density: float
    observation: Array
    noise_cov: Array


def _amount(name: str, value: float) -> float:
    return _checks.single(name, _checks.non_negative(name, value))


def _check(sensor: Scans, model: LinearModel) -> _Sensor:
    own: dict[str, Any] = {"observation": sensor.observation, "noise_cov": sensor.noise_cov}
    if changes := {name: value for name, value in own.items() if value is not None}:
        model = replace(model, **changes)
    variances, _, rounding = _linear.independent_blends(_linear.standardise(model.noise_cov)[1])
    if np.any(variances <= rounding):
        raise ValueError("noise_cov must not be singular, because a report's density is weighed against the clutter's")
    if not np.iterable(sensor.readings):
        raise ValueError(f"readings must list one table for each step, but got {sensor.readings!r}")
    scans = [
        None if scan is None else points(f"readings[{step}]", scan, n_columns=len(model.observation))
        for step, scan in enumerate(sensor.readings)
    ]
    if not scans:
        raise ValueError("readings is empty: it needs one table for each step")
    detection_prob = _checks.single("detection_prob", _checks.probability("detection_prob", sensor.detection_prob))
    clutter_density = _amount("clutter_density", sensor.clutter_density)
    return _Sensor(scans, detection_prob, clutter_density, model.observation, model.noise_cov)


def _safe_to_prune(model: LinearModel, sensor: _Sensor, n_newcomers: float) -> float:
    """A weight below which pruning spares nearly all newcomers, both before this sensor reports them and after."""
    safe = min(NEGLIGIBLE_WEIGHT, NEWCOMERS_LOST * n_newcomers)
    if sensor.detection_prob * n_newcomers == 0 or sensor.clutter_density == 0:
        return safe
    spread = sensor.observation @ model.initial_cov @ sensor.observation.T + sensor.noise_cov
    farthest = chdtri(len(spread), NEWCOMERS_LOST)  # in squared sds: few first reports lie further out
    log_density = -(farthest + np.linalg.slogdet(2 * np.pi * spread)[1]) / 2
    log_odds = np.log(sensor.detection_prob * n_newcomers) + log_density - np.log(sensor.clutter_density)
    return min(safe, float(expit(log_odds)))


def _predict(belief: Intensity, model: LinearModel, survival_prob: float) -> Intensity:
    covs = model.transition @ belief.covs @ model.transition.T + model.process_cov
    return Intensity(survival_prob * belief.weights, belief.means @ model.transition.T, covs)


def _update(belief: Intensity, reports: Array, sensor: _Sensor, prune_below: float) -> tuple[Intensity, float]:
    """The intensity after one scan, without its lightest Gaussians, and the weight that they had."""
    least = max(prune_below, np.finfo(float).tiny)
    missed = (1 - sensor.detection_prob) * belief.weights
    keep = missed >= least
    parts, lost = [Intensity(missed[keep], belief.means[keep], belief.covs[keep])], missed[~keep].sum()
    if len(reports) == 0:
        return parts[0], lost
    detected = sensor.detection_prob * belief.weights
    if not detected.any():
        if sensor.clutter_density == 0:
            raise ValueError(
                "readings has one that nothing can explain, with no clutter and no target that could be detected: "
                "raise clutter_density, birth_rate, initial_count or detection_prob"
            )
        return parts[0], lost

    expected = belief.means @ sensor.observation.T
    root = np.linalg.cholesky(sensor.observation @ belief.covs @ sensor.observation.T + sensor.noise_cov)
    whiten = np.linalg.inv(root)
    log_volume = np.log(np.sqrt(2 * np.pi) * np.diagonal(root, axis1=1, axis2=2)).sum(axis=1)
    with np.errstate(divide="ignore"):
        log_peak, log_clutter = np.log(detected) - log_volume, np.log(sensor.clutter_density)

    for block in blocks(len(reports), expected.size):
        innovations = reports[block].T - expected[:, :, None]  # Gaussian, axis, report
        log_support = log_peak[:, None] - np.sum((whiten @ innovations) ** 2, axis=1) / 2
        top = np.maximum(log_support.max(axis=0), log_clutter)  # so that a far report does not give 0/0
        support = np.exp(log_support - top)
        weights = support / (np.exp(log_clutter - top) + support.sum(axis=0))
        keep = weights >= least
        lost += weights.sum(where=~keep)
        i, j = np.nonzero(keep)
        if len(i):
            parts.append(_kalman_copies(belief, i, weights[i, j], innovations[i, :, j], sensor))
        if sum(len(part.weights) for part in parts) > MOST_GAUSSIANS:
            raise ValueError(f"the mixture has grown past {MOST_GAUSSIANS:,} Gaussians: raise prune_below")
    return join(*parts), lost


def _kalman_copies(belief: Intensity, parents: Array, weights: Array, innovations: Array, sensor: _Sensor) -> Intensity:
    """One updated copy of a Gaussian for each of `parents`, which index `belief` and may repeat."""
    # The gain and the covariance do not depend on the report, so each parent needs one Kalman update in all.
    distinct, which = np.unique(parents, return_inverse=True)
    covs, gains, _ = _linear.condition_vector(sensor.observation, sensor.noise_cov, belief.covs[distinct])
    return Intensity(weights, belief.means[parents] + np.einsum("pab,pb->pa", gains[which], innovations), covs[which])
