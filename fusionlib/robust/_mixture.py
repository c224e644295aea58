"""The search for the best mixture of some matrices, which both minimax and covariance intersection come down to."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from .. import _checks, _linear
from .._arrays import Array

TOLERANCE = 1e-13
"""A search stops once its cost is proved this close to the best, as a ratio. At a flat optimum the shares have only
half as many digits."""
USUAL_STEPS, TOLERANCE_IF_SINGULAR = 30, 1e-6
"""At a singular answer rounding can hide the last digits, so a search that has run this long settles for fewer."""
MOST_STEPS = 500
ROWS_AT_ONCE = 80
STEP_LENGTHS = np.r_[1, 0.999, 0.5 ** np.arange(1, 45)]


def list_of_covariances(name: str, value: ArrayLike) -> Array:
    covs = _checks.real(name, value)
    if covs.ndim != 3:
        raise ValueError(f"{name} must be a list of square matrices, but has shape {covs.shape}")
    return _checks.covariance(name, covs, stacked=True)


def standardised_axes(cov: Array) -> tuple[Array, Array, Array]:
    """Uncorrelated blends (columns), their variances, and which of those are more than rounding, in any units."""
    sd, correlation = _linear.standardise(cov)
    variances, blends, floor = _linear.independent_blends(correlation)
    return blends / np.where(sd > 0, sd, 1)[..., :, None], variances, variances > floor


def whitener(cov: Array) -> Array:
    """Columns B with BᵀΣB = Id, leaving out any blend that has no variance."""
    blends, variances, noisy = standardised_axes(cov)
    return blends[:, noisy] / np.sqrt(variances[noisy])


def best_mixture(roots: Array, target: Array | None) -> tuple[Array, Array]:
    """The shares λ whose mixture M = Σ λₖRₖRₖᵀ has the least trace(TᵀM⁻¹T), and M⁻¹T up to a factor.

    With no `target` T, they give the least det M⁻¹. This is Newton's method, and each step first changes the
    basis so that the current mixture is Id. Changing the basis of the `roots` R keeps more digits than
    changing that of their squares. The equal mixture must have an inverse.
    """
    n_matrices, size, _ = roots.shape
    shares, basis = np.full(n_matrices, 1 / n_matrices), np.eye(size)
    for n_steps in range(MOST_STEPS):
        basis = basis @ whitener(_mix(shares, roots, basis))
        aim = np.eye(basis.shape[1]) if target is None else basis.T @ (target / abs(target).max())
        aim /= np.linalg.norm(aim)
        images = basis.T @ (roots @ (roots.mT @ (basis @ aim)))
        # Both problems are convex, so the steepest slope towards any one matrix bounds what is left to gain.
        slopes = images.reshape(n_matrices, -1) @ aim.ravel()
        tolerance = TOLERANCE if n_steps < USUAL_STEPS else TOLERANCE_IF_SINGULAR
        if slopes.max() <= (1 + tolerance) * (shares @ slopes):
            return shares, basis @ aim

        # To second order, the cost is the squared distance of M·aim from 2·aim (determinant) or 1.5·aim (trace).
        proposal = _nearest_mixture((images - (2 if target is None else 1.5) * aim).reshape(n_matrices, -1), slopes)
        change, axes = np.linalg.eigh(_mix(proposal - shares, roots, basis))

        # Go as far as still pays, but never so near to a singular mixture that digits are lost.
        stretch = np.maximum(1 + STEP_LENGTHS[:, None] * change, _linear.EPSILON)
        importance = np.sum((axes.T @ aim) ** 2, axis=1)
        gain = (np.log(stretch) if target is None else 1 - 1 / stretch) @ importance
        pays = gain >= 0.1 * STEP_LENGTHS * (change @ importance) - 8 * _linear.EPSILON
        step = np.argmax(pays & (stretch[:, 0] > 1e-4))
        shares = (1 - STEP_LENGTHS[step]) * shares + STEP_LENGTHS[step] * proposal
    raise ValueError("the covariances are too near to singular for the search to settle: add a little to each variance")


def _mix(shares: Array, roots: Array, basis: Array) -> Array:
    """Σ λₖRₖRₖᵀ in this basis."""
    used = shares != 0
    rows = roots[used].mT.reshape(-1, len(basis)) @ basis
    return rows.T * np.repeat(shares[used], roots.shape[-1]) @ rows


def _nearest_mixture(points: Array, promise: Array) -> Array:
    """The shares of the mixture of these rows that is nearest to the origin.

    Few rows get a share, so start with those of most `promise`, and bring in others for as long as any would help.
    """
    # Asking only softly for a sum of 1 shrinks all the shares alike, which the last line undoes.
    system = np.hstack([points, np.ones((len(points), 1))])
    lengths = np.sqrt(np.vecdot(system, system))
    system /= lengths[:, None]
    wanted = np.append(np.zeros(points.shape[1]), 1)
    shares, tried = np.zeros(len(points)), np.zeros(len(points), bool)
    while promise.max() > 8 * _linear.EPSILON:
        tried[np.argsort(promise)[-ROWS_AT_ONCE:]] = True
        shares[tried] = optimize.nnls(system[tried].T, wanted, maxiter=30 * len(points))[0]
        promise = np.where(tried, -np.inf, system @ (wanted - shares @ system))
    shares /= lengths
    return shares / shares.sum()
