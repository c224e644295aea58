"""Several cues to a hidden state.

`posterior` and `posterior_bounds` say what it means when yes/no detectors all fire: the first assumes
that they are independent given the state, and the second shows how much hangs on that.
`joint_posterior` reads related yes/no states through noisy sensors, one sensor for each state.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from . import _binary, _checks
from ._arrays import Array, Values, plain
from ._linear import EPSILON

__all__ = ["joint_posterior", "posterior", "posterior_bounds"]


def posterior(*, prevalence: ArrayLike, sensitivity: ArrayLike, specificity: ArrayLike) -> Values:
    """How probable is the target when every cue fires, if the cues are independent given the state?

    Posterior odds = p/(1 − p) × Π sᵢ/fᵢ, for prevalence p, sensitivities sᵢ and false-alarm rates
    fᵢ = 1 − specificity. This needs independence both when the target is present and when it is absent.

    `sensitivity` and `specificity` have one entry for each cue along their last axis; a lone number is one
    cue. Their other axes broadcast with `prevalence`.

    >>> round(posterior(prevalence=0.1, sensitivity=[0.9, 0.8], specificity=[0.9, 0.8]), 4)
    0.8
    """
    return posterior_bounds(
        prevalence=prevalence,
        sensitivity=sensitivity,
        specificity=specificity,
        independent_if_present=True,
        independent_if_absent=True,
    )[0]


def posterior_bounds(
    *,
    prevalence: ArrayLike,
    sensitivity: ArrayLike,
    specificity: ArrayLike,
    independent_if_present: bool = False,
    independent_if_absent: bool = False,
) -> tuple[Values, Values]:
    """How low and how high can the target's probability be when every cue fires?

    With the target present, cues of sensitivities sᵢ all fire together at a rate from max(0, 1 − Σ(1 − sᵢ)) to
    min sᵢ (Fréchet's bounds). With it absent, the same holds for the false-alarm rates fᵢ. By default that is all
    that is assumed; either flag replaces one range by the product of the rates. Returns (low, high), and no
    narrower interval holds. Shapes are as in `posterior`.

    >>> bounds = posterior_bounds(prevalence=0.1, sensitivity=[0.9, 0.8], specificity=[0.9, 0.8])
    >>> np.round(bounds, 4).tolist()
    [0.4375, 1.0]
    """
    hit = np.atleast_1d(_checks.probability("sensitivity", sensitivity))
    quiet = np.atleast_1d(_checks.probability("specificity", specificity))
    if hit.shape[-1] != quiet.shape[-1]:
        raise ValueError(
            f"sensitivity and specificity need one entry for each cue, but have {hit.shape[-1]} and {quiet.shape[-1]}"
        )
    p, *_ = _checks.together(
        prevalence=_checks.probability("prevalence", prevalence),
        sensitivity=hit[..., 0],
        specificity=quiet[..., 0],
    )
    fewest_hits, most_hits = _all_fire(hit, _checks.flag("independent_if_present", independent_if_present))
    fewest_false, most_false = _all_fire(1 - quiet, _checks.flag("independent_if_absent", independent_if_absent))
    if np.isneginf(np.maximum(*_binary.log_joint(p, most_hits, most_false))).any():
        raise ValueError("with this prevalence, sensitivity and specificity the cues can never all fire")
    # If an extreme makes the event impossible, only the other state can ever produce it.
    low = _binary.posterior(p, fewest_hits, most_false, if_impossible=1)
    high = _binary.posterior(p, most_hits, fewest_false, if_impossible=0)
    return plain(low), plain(high)


def joint_posterior(readings: ArrayLike, prior: ArrayLike, *, noise_sd: ArrayLike) -> Array:
    """How probable is each combination of n yes/no states, given a noisy reading of each?

    Each state is 0 or 1, and its sensor adds independent Gaussian noise. The posterior is proportional to
    the prior times Π exp(−(reading − state)² / (2 noise_sd²)).

    `prior` is a table of shape (2,) * n, with index 1 for "yes". `readings` is (..., n), where NaN is a missing
    reading, and `noise_sd` is positive: one number, or one for each sensor. The result is (..., 2, ..., 2).

    >>> joint_posterior([0.5, np.nan], [[0.41, 0.49], [0.09, 0.01]], noise_sd=0.4).round(2).tolist()
    [[0.41, 0.49], [0.09, 0.01]]
    """
    table = _checks.distribution("prior", prior)
    n = table.ndim
    if n == 0 or table.shape != (2,) * n:
        raise ValueError(f"prior must have one axis of length 2 for each state, but has shape {table.shape}")
    values = np.atleast_1d(_checks.real("readings", readings, missing=True))
    if values.shape[-1] != n:
        raise ValueError(f"readings must have a column for each of the {n} states, but has shape {values.shape}")
    sd = _checks.positive("noise_sd", noise_sd)
    if sd.shape not in ((), (n,)):
        raise ValueError(f"noise_sd must be one number or one for each of the {n} sensors, but has shape {sd.shape}")

    with np.errstate(over="ignore"):
        log_ratio = np.clip(np.where(np.isnan(values), 0, values - 0.5) / sd / sd, -1e300, 1e300)
    # Score against the likeliest combination, so that one sharp sensor does not drown the others' digits.
    states = np.indices(table.shape).reshape(n, -1)
    best = log_ratio > 0
    for _ in range(2):  # the second pass matters if the prior rules out what a sharp sensor reads
        log_likelihood = (log_ratio * ~best) @ states - (log_ratio * best) @ (1 - states)
        scores = _binary.log(table.ravel()) + log_likelihood
        best = states.T[scores.argmax(axis=-1)] == 1
    flat = special.softmax(scores, axis=-1)
    return flat.reshape(values.shape[:-1] + table.shape)


def _all_fire(rates: Array, independent: bool) -> tuple[Array, Array]:
    """The least and the greatest log-probability that all the cues fire."""
    if independent:
        product = _binary.log(rates).sum(axis=-1)
        return product, product
    ordered = np.sort(rates, axis=-1)
    rarest, others_silent = ordered[..., 0], np.sum(1 - ordered[..., 1:], axis=-1)
    # Rates such as 0.1 and 0.9 leave a speck of rounding where the overlap is 0.
    speck = EPSILON * np.sum(ordered[..., 1:] < 1, axis=-1)
    overlap = np.where(rarest - others_silent > speck, rarest - others_silent, 0)
    return _binary.log(overlap), _binary.log(rarest)
