"""LDA rules that are really trained, and their errors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from .. import _checks
from .._arrays import Array, Values, blocks, plain, unit_of
from .._result import Result
from ._theory import sizes

NEGLIGIBLE = 1e-12
"""A direction that holds less than this share of the variance is taken to hold none."""


@dataclass(frozen=True, repr=False, eq=False)
class Rule(Result):
    """Choose the second class when ``readings @ weights > threshold``."""

    weights: Array
    """One weight for each sensor, along the last axis."""
    threshold: Values
    """The score of the point midway between the two class means."""


def train(readings: ArrayLike, labels: ArrayLike, *, shrinkage: ArrayLike = 0) -> Rule:
    """Which linear rule do these examples suggest?

    weights = ((1 − λ)Σ̂ + λσ̄² Id)⁻¹ (mean₁ − mean₀), where Σ̂ is the pooled covariance, σ̄² its mean variance and λ
    the `shrinkage`. λ = 0 is plug-in LDA, by the pseudo-inverse where Σ̂ is singular, and λ = 1 picks the nearest
    class mean. Both the pseudo-inverse and shrinkage assume that the sensors share one unit; where their scales
    differ a millionfold, the pseudo-inverse is taken on standardised columns.

    `readings` is (examples, sensors) with no gaps. `labels` takes two values, and the larger is the second
    class. The classes count equally, whatever their sizes. An array of shrinkages gives a stack of rules.

    >>> train([[0], [2], [4], [6]], [0, 0, 1, 1])
    Rule
      weights    [2]
      threshold  6
    """
    table = _checks.table("readings", readings)
    blend = _checks.probability("shrinkage", shrinkage)[..., None]
    difference, midpoint, residuals = _summarise(table, _second_class("labels", labels, len(table)))
    unit = unit_of(residuals)
    difference, residuals = difference / unit, residuals / unit
    scale = np.hypot.reduce(residuals, initial=0)
    if not scale.any():
        raise ValueError("readings do not vary within the classes, so their noise cannot be estimated")

    # Plug-in LDA does not depend on units, so judge the rank of Σ̂ on standardised columns.
    _, singular, directions = np.linalg.svd(residuals, full_matrices=False)
    units = np.where(scale > 0, scale, np.inf)
    rank = np.linalg.matrix_rank(residuals / units, rtol=np.sqrt(NEGLIGIBLE))
    variances, directions = singular[:rank] ** 2, directions[:rank]
    floor = blend * np.mean(scale**2)
    seen = directions @ difference
    spread = (1 - blend) * variances + floor
    weights = (seen / np.where(spread > 0, spread, np.inf)) @ directions
    if rank < len(difference):
        weights += (difference - seen @ directions) / np.where(floor > 0, floor, np.inf)
    if variances[-1] < NEGLIGIBLE * variances[0]:  # the large columns have drowned the small ones' digits
        inverse = np.linalg.pinv(residuals / units, rtol=np.sqrt(NEGLIGIBLE)) / units[:, None]
        weights = np.where(blend == 0, inverse @ (difference @ inverse), weights)
    return Rule(weights / unit, plain(weights @ midpoint / unit))


def rule_error(rule: Rule, *, class_means: ArrayLike, noise_cov: ArrayLike) -> Values:
    """How often does a given rule err on Gaussian classes?

    Within a class the score wᵀZ is Gaussian with variance wᵀΣw, so the error is the mean of two normal tails,
    and no test set is needed. `class_means` is (2, sensors) and `noise_cov` is (sensors, sensors). A stack of rules
    gives an error for each.

    >>> round(rule_error(Rule(np.array([1.0]), 1.0), class_means=[[0], [2]], noise_cov=[[1]]), 4)
    0.1587
    """
    if not isinstance(rule, Rule):
        raise ValueError(f"rule must be an lda.Rule, such as the result of lda.train, but got {type(rule).__name__}")
    means, cov = _checks.table("class_means", class_means), _checks.covariance("noise_cov", noise_cov)
    weights = np.atleast_1d(_checks.real("rule.weights", rule.weights))
    if means.shape != (2, len(cov)) or weights.shape[-1] != len(cov):
        raise ValueError(
            f"for the {len(cov)} sensors of noise_cov, class_means must have shape (2, {len(cov)}) and the rule "
            f"{len(cov)} weights, but they have {means.shape} and {weights.shape[-1]}"
        )
    threshold, unit = _checks.together(
        threshold=_checks.real("rule.threshold", rule.threshold), weights=unit_of(weights * np.sqrt(np.diag(cov)), -1)
    )
    weights, threshold = weights / unit[..., None], threshold / unit  # the same rule, with a score of moderate size
    spread = np.sqrt(np.maximum(np.sum(weights @ cov * weights, axis=-1), 0))
    return plain(_two_tails(weights @ means[0] - threshold, weights @ means[1] - threshold, spread))


def simulated_errors(
    *, n_sensors: ArrayLike, n_train: int, mahalanobis_sq: ArrayLike, rng: np.random.Generator | int
) -> Values:
    """How often does plug-in LDA err after training on one random set of examples?

    Plug-in LDA is unchanged by any invertible linear map of the readings. So this draws its m examples (`n_train`),
    half from each class, in coordinates where the noise is white and the classes differ by δ along the first axis.
    It trains on the first n columns, and scores the rule exactly. `n_sensors` (n ≤ m − 2) and
    `mahalanobis_sq` broadcast, and all their values share the one training set.

    >>> errors = simulated_errors(n_sensors=[1, 50], n_train=100, mahalanobis_sq=4, rng=0)
    >>> bool(special.ndtr(-1) < errors[0] < errors[1])
    True
    """
    m = _checks.single_count("n_train", n_train)
    _checks.require(m % 2 == 0, "n_train", "be even, half from each class", m)
    n, _, separation = sizes(n_sensors, m, _checks.non_negative("mahalanobis_sq", mahalanobis_sq), spare=2)
    _checks.fits_in_memory("n_train and n_sensors", m * float(n.max()))
    noise = _checks.generator(rng).standard_normal((2, m // 2, int(n.max())))
    means = noise.mean(axis=1)
    noise -= means[:, None]
    difference, midpoint = means[1] - means[0], means.mean(axis=0)
    # The scatter is the pooled covariance times a number, which changes no decision. Only one triangle is formed.
    scatter = linalg.blas.dsyrk(1, noise.reshape(m, -1).T, lower=True)
    factor = linalg.cholesky(scatter, lower=True, overwrite_a=True, check_finite=False)

    delta = np.sqrt(separation).ravel()
    differences = np.tile(difference[:, None], len(delta))
    differences[0] += delta
    # The leading block of a Cholesky factor is the factor of the leading block.
    in_use = np.arange(len(difference))[:, None] < n.ravel()
    weights = _solve(factor, _solve(factor, differences) * in_use, trans="T")
    offset, half_gap = midpoint @ weights, weights[0] * delta / 2
    return plain(_two_tails(-half_gap - offset, half_gap - offset, np.linalg.norm(weights, axis=0)).reshape(n.shape))


def error_curve(
    train_readings: ArrayLike, train_labels: ArrayLike, *, test_readings: ArrayLike, test_labels: ArrayLike
) -> Array:
    """How does plug-in LDA's test error change as your table's columns are added, one by one?

    Entry n − 1 is the error with the first n columns: the mean of the two classes' error rates. One Cholesky factor
    serves every n. A column that, within the training classes, is constant or a linear function of earlier ones
    is passed over.

    Both tables are (examples, sensors) with no gaps, and the labels take the same two values in each. There
    must be at least two more training examples than columns.

    >>> examples = [[0, 1], [1, 0], [3, 1], [4, 2]]
    >>> error_curve(examples, [0, 0, 1, 1], test_readings=[[1, 1], [3, 1]], test_labels=[0, 1]).tolist()
    [0.0, 0.0]
    """
    training, test = (
        _checks.table("train_readings", train_readings),
        _checks.table("test_readings", test_readings),
    )
    m, n = training.shape
    if n > m - 2:
        raise ValueError(f"train_readings has {n} columns, so plug-in LDA needs {n + 2} rows, but it has {m}")
    if test.shape[1] != n:
        raise ValueError(f"test_readings has {test.shape[1]} columns, but train_readings has {n}")
    _checks.same_order(train_readings=train_readings, test_readings=test_readings)
    is_second = _second_class("test_labels", test_labels, len(test))
    difference, midpoint, residuals = _summarise(training, _second_class("train_labels", train_labels, m))
    if set(np.unique(train_labels)) != set(np.unique(test_labels)):
        raise ValueError("train_labels and test_labels must take the same two values")

    unit = unit_of(residuals, axis=0)
    residuals /= unit
    factor, useful = _cholesky_skipping(residuals.T @ residuals)
    # Each new column adds one term to the weights, so a running sum gives every rule at once, one to a column.
    terms = linalg.lapack.dtrtri(factor, lower=True)[0].T * (_solve(factor, difference / unit) * useful)
    weights = np.cumsum(terms, axis=1) / unit[:, None]
    share = np.where(is_second, 0.5 / is_second.sum(), 0.5 / (~is_second).sum())
    errors = np.zeros(n)
    for rows in blocks(len(test), n):
        errors += share[rows] @ (((test[rows] - midpoint) @ weights > 0) != is_second[rows, None])
    return errors


def _second_class(name: str, labels: ArrayLike, n_rows: int) -> Array:
    values = _checks.regular(name, labels)
    if values.shape != (n_rows,):
        raise ValueError(f"{name} must have one entry for each of the {n_rows} rows, but has shape {values.shape}")
    try:
        classes = np.unique(values)
        as_given = np.asarray(labels, object) if values.dtype.kind in "SU" else values  # or NaN would become "nan"
        missing = np.any(as_given != as_given)
    except TypeError:
        raise ValueError(f"{name} has missing values, or values of different kinds") from None
    if missing:
        raise ValueError(f"{name} has missing values")
    if len(classes) != 2:
        raise ValueError(f"{name} must take exactly two values, but takes {len(classes)}")
    return values == classes[1]


def _summarise(readings: Array, is_second: Array) -> tuple[Array, Array, Array]:
    """The difference and midpoint of the class means, and residuals R scaled so that RᵀR is the pooled covariance."""
    means, parts = [], []
    for group in (readings[~is_second], readings[is_second]):
        origin = group[0].copy()
        group -= origin  # first, so that a constant column becomes exactly zero
        shift = group.mean(axis=0)
        group -= shift
        means.append(origin + shift)
        parts.append(group)
    residuals = np.concatenate(parts)
    residuals /= np.sqrt(max(len(readings) - 2, 1))
    return means[1] - means[0], (means[0] + means[1]) / 2, residuals


def _cholesky_skipping(cov: Array) -> tuple[Array, Array]:
    """A Cholesky factor in which a column with no variance of its own affects no other, and which are not such."""
    factor, useful = np.eye(len(cov)), np.zeros(len(cov), dtype=bool)
    for j in range(len(cov)):
        unexplained = cov[j:, j] - factor[j:, :j] @ factor[j, :j]
        useful[j] = unexplained[0] > NEGLIGIBLE * cov[j, j]
        if useful[j]:
            factor[j:, j] = unexplained / np.sqrt(unexplained[0])
    return factor, useful


def _solve(factor: Array, right: Array, trans: str = "N") -> Array:
    return linalg.solve_triangular(factor, right, lower=True, trans=trans, check_finite=False)


def _two_tails(first_score: Array, second_score: Array, spread: Array) -> Array:
    """The error of "second class if the score is positive", from each class's mean score."""
    with np.errstate(divide="ignore", invalid="ignore"):
        tails = special.ndtr(first_score / spread) + special.ndtr(-second_score / spread)
    return np.where(spread > 0, tails, 1.0 * (first_score > 0) + (second_score <= 0)) / 2
