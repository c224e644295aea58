"""The error of given weights, and the weights whose worst error over a set of noise models is least."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _linear
from .._arrays import Array, Values, plain
from .._result import Result
from ._mixture import best_mixture, list_of_covariances, whitener

RIDGE = 1e-9
"""The share of the average candidate that is added to each, so that every mixture has an inverse."""


@dataclass(frozen=True, repr=False, eq=False)
class Minimax(Result):
    """The weights with the best guarantee, and the model that holds them to it."""

    weights: Array
    """The weight of each reading. The prior mean gets the rest, 1 − sum(weights)."""
    worst_mse: Values
    """The largest mean squared error of these weights under any candidate, or any mixture of candidates."""
    least_favourable: Array
    """The noise covariance, among those mixtures, whose MMSE is largest."""
    mixture: Array
    """The share of each candidate in `least_favourable`."""


def actual_mse(weights: ArrayLike, noise_cov: ArrayLike, *, prior_var: ArrayLike) -> Values:
    """What error do these weights really deliver, whatever model they were designed for?

    MSE = wᵀΣw + v(1 − 1ᵀw)², where Σ (`noise_cov`) and v (`prior_var`) are the true ones, and the prior mean
    gets the weight that is left over. The noise has mean zero and is uncorrelated with the truth, but need not
    be Gaussian. With ``prior_var=numpy.inf`` the weights must sum to 1.

    `weights` is (..., n) and `noise_cov` is (..., n, n). Their leading axes broadcast with `prior_var`.

    >>> round(actual_mse([0.8, 0.2], [[1, 1.8], [1.8, 4]], prior_var=np.inf), 4)
    1.376
    """
    w = _checks.real("weights", weights)
    cov = _checks.covariance("noise_cov", noise_cov, stacked=True)
    if w.shape[-1:] != cov.shape[-1:]:
        raise ValueError(
            f"weights must have an entry for each of the {cov.shape[-1]} sensors in noise_cov, but has shape {w.shape}"
        )
    _checks.same_order(weights=weights, noise_cov=noise_cov)
    total, _, prior = _checks.together(
        weights=w.sum(axis=-1),
        noise_cov=cov[..., 0, 0],
        prior_var=_checks.non_negative("prior_var", prior_var, infinite=True),
    )
    unbiased = abs(total - 1) <= _checks.ROUNDING * abs(w).sum(axis=-1)
    _checks.require(unbiased | np.isfinite(prior), "weights", "sum to 1 when prior_var is infinite", total)
    with _checks.no_overflow("weights, noise_cov and prior_var"):
        return plain(_noise_left(w, cov) + np.where(np.isinf(prior), 0, prior) * (1 - total) ** 2)


def minimax(noise_covs: ArrayLike, *, prior_var: ArrayLike) -> Minimax:
    """Which weights have the smallest worst-case error, if the noise covariance is one of these or a mixture?

    They are the best weights for the least favourable model: the mixture λ₁Σ₁ + λ₂Σ₂ + ... with the largest MMSE.
    For a range of one correlation, pass its two ends; for ranges of several, pass every corner.

    `worst_mse` is measured from the weights returned, and is within one part in a million of the best possible.
    Use those weights: if `least_favourable` is singular, it has other best weights that carry no guarantee.

    `noise_covs` is (candidates, n, n), and any of them may be singular. `prior_var` may be ``numpy.inf``, or an
    array, whose axes then lead those of `weights` and `worst_mse`.

    >>> minimax([[[1, 0], [0, 4]], [[1, 0.6], [0.6, 4]]], prior_var=np.inf)
    Minimax
      weights           [0.8947, 0.1053]
      worst_mse         0.9579
      least_favourable  [[1, 0.6],
                         [0.6, 4]]
      mixture           [0, 1]
    """
    covs = list_of_covariances("noise_covs", noise_covs)
    prior = _checks.non_negative("prior_var", prior_var, infinite=True)
    average = covs.mean(axis=0)
    weights, noise_var = _linear.best_unbiased(average)
    mixture = np.full(len(covs), 1 / len(covs))

    if noise_var > 0:  # otherwise these weights cancel the noise of every candidate
        basis = whitener(average)
        roots = _root_with_ridge(basis.T @ covs @ basis)
        mixture, solved = best_mixture(roots, basis.sum(axis=0)[:, None])  # the least J = 1ᵀΣ⁻¹1
        weights = basis @ solved[:, 0]
        weights /= weights.sum()
        noise_var = _noise_left(weights, covs).max()

    # A prior only shrinks the weights, by the same factor for all: it does not change which model is worst.
    share, worst_mse = _linear.condition(prior, noise_var)
    return Minimax(share[..., None] * weights, plain(worst_mse), np.tensordot(mixture, covs, 1), mixture)


def _noise_left(weights: Array, noise_cov: Array) -> Array:
    """wᵀΣw, which rounding must not make negative."""
    return np.maximum(np.vecdot(weights, (noise_cov @ weights[..., None])[..., 0]), 0)


def _root_with_ridge(covs: Array) -> Array:
    """R with RRᵀ = Σ + RIDGE·Id, for each Σ."""
    try:
        return np.linalg.cholesky(covs + RIDGE * np.eye(covs.shape[-1]))
    except np.linalg.LinAlgError:  # rounding has left some variance below zero
        variances, axes = np.linalg.eigh(covs)
        return axes * np.sqrt(np.maximum(variances, 0) + RIDGE)[:, None, :]
