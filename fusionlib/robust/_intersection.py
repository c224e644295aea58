"""Covariance intersection: fusing estimates of a vector whose errors may be related in any way."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _linear
from .._arrays import Array
from .._result import Result
from ._mixture import best_mixture, list_of_covariances, standardised_axes

SAME = 1e-6
"""Exact claims are the same if they differ by less than this, in standard deviations or in radians."""


@dataclass(frozen=True, repr=False, eq=False)
class Intersection(Result):
    """A fused estimate whose covariance is safe at any correlation."""

    mean: Array
    """The estimate."""
    cov: Array
    """A bound on the covariance of its error, in every direction."""
    weights: Array
    """The share of each estimate's precision that was used. They sum to 1."""


def covariance_intersection(
    means: ArrayLike, covs: ArrayLike, *, minimise: Literal["determinant", "trace"] = "determinant"
) -> Intersection:
    """How can estimates of one vector be fused, with nothing known about how their errors are related?

    Estimate X̂ᵢ has covariance Pᵢ and precision Jᵢ = Pᵢ⁻¹. The result has P⁻¹ = Σ ωᵢJᵢ and X̂ = P Σ ωᵢJᵢX̂ᵢ, with
    weights ω that are not negative and sum to 1. If no estimate understates its own mean squared error in any
    direction, then nor does the result, at any correlation.

    The weights `minimise` the "determinant" of P (the ellipse's area, a choice that does not depend on units)
    or its "trace" (the bound on squared distance, for axes that share a unit). Estimates with identical
    covariances get equal weights. With three or more estimates, other methods can give a tighter bound.

    `means` is (estimates, d) and `covs` is (estimates, d, d). A singular covariance claims no error in some
    direction. That claim is used in full and costs no weight, and the weights minimise what is left in the other
    directions. Exact claims that contradict one another are refused.

    >>> covariance_intersection([[0, 0], [1, 1]], [np.diag([1, 4]), np.diag([4, 1])])
    Intersection
      mean     [0.2, 0.8]
      cov      [[1.6, 0],
                [0, 1.6]]
      weights  [0.5, 0.5]
    """
    centres, claimed = _checks.table("means", means), list_of_covariances("covs", covs)
    if centres.shape != claimed.shape[:2]:
        raise ValueError(f"means must have shape {claimed.shape[:2]} to match covs, but has shape {centres.shape}")
    _checks.choice("minimise", minimise, ("determinant", "trace"))

    # Measure each axis in its smallest sd, so that units cannot matter.
    sd = np.sqrt(np.diagonal(claimed, axis1=1, axis2=2))
    unit = np.min(sd, axis=0, where=sd > 0, initial=np.inf)
    unit = np.where(np.isfinite(unit), unit, np.where(centres.any(axis=0), abs(centres).max(axis=0), 1))
    centres = centres / unit
    blends, variances, noisy = standardised_axes(claimed / unit[:, None] / unit)
    roots = blends / np.sqrt(np.where(noisy, variances, np.inf))[:, None, :]  # RRᵀ is an estimate's precision

    anchor, free = _meet_exact_claims(centres, blends, variances, noisy)
    if not free.size:
        return Intersection(anchor * unit, np.zeros_like(claimed[0]), np.full(len(claimed), 1 / len(claimed)))
    free_roots = free.T @ roots
    weights = _intersection_weights(free_roots, free.T * unit if minimise == "trace" else None)

    # Least squares in the free directions, with each estimate's blends as readings.
    origin = anchor + free @ free.T @ (centres[weights.argmax()] - anchor)  # keeps the digits of large coordinates
    scale = np.sqrt(weights)[:, None, None]
    readings = scale * roots.mT @ (centres - origin)[:, :, None]
    orthonormal, triangle = np.linalg.qr(np.concatenate(scale * free_roots.mT))
    root = unit[:, None] * free @ np.linalg.inv(triangle)
    return Intersection(origin * unit + root @ (readings.ravel() @ orthonormal), root @ root.T, weights)


def _meet_exact_claims(centres: Array, blends: Array, variances: Array, noisy: Array) -> tuple[Array, Array]:
    """A point that agrees with every blend that has no noise, and orthonormal columns along which it may move."""
    if noisy.all():
        return np.zeros(centres.shape[1]), np.eye(centres.shape[1])
    owner = np.nonzero(~noisy)[0]
    claims, start = blends.mT[~noisy], centres[owner[0]]
    # Rounding turns a claim, and more so beside a blend that is nearly silent. Two turned copies must not cross.
    quietest = np.min(variances, axis=1, where=noisy, initial=1)[owner]
    blur = np.linalg.norm(claims, axis=1) * np.clip(16 * _linear.EPSILON / quietest, SAME, 0.1)
    wanted = np.vecdot(claims, centres[owner] - start)
    # Rows of zeros make sure that the SVD lists every direction.
    zeros = np.zeros((len(start), len(start)))
    padded = np.vstack([claims / blur[:, None], zeros])
    outputs, strength, directions = np.linalg.svd(padded, full_matrices=False)
    known = strength > 1
    point = start + (wanted / blur) @ outputs[: len(claims), known] / strength[known] @ directions[known]

    gaps = centres[owner] - point
    rounding = 64 * _linear.EPSILON * np.vecdot(abs(claims), abs(centres[owner]))
    if np.any(abs(np.vecdot(claims, gaps)) > SAME + blur * np.linalg.norm(gaps, axis=1) + rounding):
        raise ValueError("means disagree in a direction in which covs claim no error: give those claims some variance")
    return point, directions[~known].T


def _intersection_weights(roots: Array, target: Array | None) -> Array:
    """`best_mixture`, searching only among the distinct roots, so that the order of equals cannot matter."""
    rows = np.ascontiguousarray(roots + 0.0).reshape(len(roots), -1)  # adding 0.0 turns -0 into 0
    as_bytes = rows.view(f"V{rows[0].nbytes}").ravel()
    _, distinct, kind, copies = np.unique(as_bytes, return_index=True, return_inverse=True, return_counts=True)
    return (best_mixture(roots[distinct], target)[0] / copies)[kind]
