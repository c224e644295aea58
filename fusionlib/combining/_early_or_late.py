"""The errors of early and late fusion, when both are learned by plug-in LDA."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .. import _checks, lda
from .._arrays import Values, plain
from .._result import Result


@dataclass(frozen=True, repr=False, eq=False)
class EarlyAndLate(Result):
    """The error probabilities of three ways to use two sources."""

    early: Values
    """One rule, trained on both sources' readings."""
    late: Values
    """A rule for each source, combined by the product rule."""
    first_alone: Values
    """The first source's rule, with the second source ignored."""


def approximate_errors(
    *,
    n_first: ArrayLike,
    n_second: ArrayLike,
    n_train: ArrayLike,
    first_mahalanobis_sq: ArrayLike,
    second_mahalanobis_sq: ArrayLike,
    correlation: ArrayLike,
) -> EarlyAndLate:
    """Roughly how often do early and late fusion err, when both are learned by plug-in LDA?

    Two equally likely Gaussian classes are seen by two sources, with n₁ = `n_first` and n₂ = `n_second` readings
    and squared separations δ₁² and δ₂². The noises of the sources' two ideal scores have `correlation` ρ, strictly
    between −1 and 1, and the sources share no other noise. There are m > n₁ + n₂ examples, half from each class.

    Early fusion is `lda.approximate_error` with δ² = δ₁² + (δ₂ − ρδ₁)²/(1 − ρ²). Late fusion errs with
    probability Φ(−gap/(2 sd)), where gap = Σ kᵢδᵢ², sd² = Σ kᵢ³(δᵢ² + 4nᵢ/m) + 2ρk₁k₂δ₁δ₂ and
    kᵢ = m/(m − nᵢ). Both are best when m, n₁ and n₂ are large, and become exact as m grows.
    The arguments broadcast.

    >>> approximate_errors(
    ...     n_first=20, n_second=20, n_train=60, first_mahalanobis_sq=4, second_mahalanobis_sq=4, correlation=0
    ... )
    EarlyAndLate
      early        0.2398
      late         0.1587
      first_alone  0.2398
    """
    n1, n2, m, first, second, rho = _checks.together(
        n_first=_checks.count("n_first", n_first),
        n_second=_checks.count("n_second", n_second),
        n_train=_checks.count("n_train", n_train),
        first_mahalanobis_sq=_checks.non_negative("first_mahalanobis_sq", first_mahalanobis_sq),
        second_mahalanobis_sq=_checks.non_negative("second_mahalanobis_sq", second_mahalanobis_sq),
        correlation=_checks.real("correlation", correlation),
    )
    _checks.require(abs(rho) < 1, "correlation", "lie strictly between -1 and 1", rho)
    _checks.require(m > n1 + n2, "n_train", "exceed n_first + n_second for early fusion by plug-in LDA", m)
    d1, d2, k1, k2 = np.sqrt(first), np.sqrt(second), m / (m - n1), m / (m - n2)
    joint = first + (d2 - rho * d1) ** 2 / ((1 - rho) * (1 + rho))
    gap = k1 * first + k2 * second
    variance = k1**3 * (first + 4 * n1 / m) + k2**3 * (second + 4 * n2 / m) + 2 * rho * k1 * k2 * d1 * d2
    return EarlyAndLate(
        early=lda.approximate_error(n_sensors=n1 + n2, n_train=m, mahalanobis_sq=joint),
        late=plain(special.ndtr(-gap / (2 * np.sqrt(variance)))),
        first_alone=lda.approximate_error(n_sensors=n1, n_train=m, mahalanobis_sq=first),
    )
