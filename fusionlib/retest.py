"""Testing the same subject again.

The subject has a condition with probability `prevalence`. `gaussian_tests` covers tests that return a
number, and `binary_tests` those that say yes or no. `decision_cost` and `winning_prevalences` ask
whether a second test changes what we do.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from . import _binary, _checks, information
from ._arrays import Array, Values, plain
from ._result import BITS, Result

__all__ = ["BinaryTests", "Tests", "binary_tests", "decision_cost", "gaussian_tests", "winning_prevalences"]

MAX_TESTS = 100_000


@dataclass(frozen=True, repr=False, eq=False)
class Tests(Result):
    """What repeated tests of one subject achieve."""

    information: Values = field(metadata=BITS)
    """What the results tell about the condition, in bits."""
    bayes_error: Values
    """The least probability of a wrong verdict."""


@dataclass(frozen=True, repr=False, eq=False)
class BinaryTests(Tests):
    """What repeated yes/no tests achieve, and what each number of positives means."""

    posterior: Array
    """P(condition | k positives) for k = 0, 1, ..., n along the last axis."""
    probability: Array
    """P(k positives). Where this is 0 the count cannot occur, and its posterior is left at the prevalence."""


def gaussian_tests(
    *, prevalence: ArrayLike, subject_sd: ArrayLike, test_sd: ArrayLike, n_tests: ArrayLike, shared: bool
) -> Tests:
    """What do n numerical tests tell, if part of the noise may be the same in all of them?

    The state is +1 (condition) or −1, and each test adds two Gaussian noises. The subject's noise is `shared` by
    all the tests or fresh for each. The test's noise is always fresh. The mean of the results holds all that they
    tell. Its variance is subject_sd² + test_sd²/n if shared, and (subject_sd² + test_sd²)/n if not.
    All arguments but `shared` broadcast.

    >>> gaussian_tests(prevalence=0.5, subject_sd=1, test_sd=1, n_tests=2, shared=False)
    Tests
      information  0.4859 bits
      bayes_error  0.1587
    """
    p, subject, test, n = _checks.together(
        prevalence=_checks.probability("prevalence", prevalence),
        subject_sd=_checks.non_negative("subject_sd", subject_sd),
        test_sd=_checks.non_negative("test_sd", test_sd),
        n_tests=_checks.count("n_tests", n_tests),
    )
    sd = np.hypot(subject if _checks.flag("shared", shared) else subject / np.sqrt(n), test / np.sqrt(n))
    with np.errstate(divide="ignore", invalid="ignore"):
        shift = special.logit(p) * sd / 2  # how far the prior moves the threshold, in sds
        error = p * special.ndtr(-1 / sd - shift) + (1 - p) * special.ndtr(-1 / sd + shift)
    certain = (p == 0) | (p == 1)
    return Tests(information.binary_in_gaussian_noise(prevalence=p, noise_sd=sd), plain(np.where(certain, 0, error)))


def binary_tests(
    *,
    prevalence: ArrayLike,
    sensitivity: ArrayLike,
    specificity: ArrayLike,
    n_tests: int,
    correlation: ArrayLike = 0,
) -> BinaryTests:
    """What do n yes/no tests of one subject tell?

    Given the true state, the number of positives is binomial, or beta-binomial if any two results have a
    `correlation` ρ above 0 (and at most 1). The posterior follows by Bayes's rule. `n_tests` is one number,
    from 0 to 100,000, and the other arguments broadcast.

    >>> binary_tests(prevalence=0.01, sensitivity=0.9, specificity=0.95, n_tests=2)
    BinaryTests
      information  0.05814 bits
      bayes_error  0.004375
      posterior    [0.0001119, 0.01878, 0.766]
      probability  [0.8936, 0.09585, 0.01058]
    """
    counts = _count_model(prevalence, sensitivity, specificity, correlation, n_tests)
    return BinaryTests(
        information=plain(information.about_binary_state(*counts)),
        bayes_error=plain(_binary.least_cost(*counts)),
        posterior=_binary.posterior(*counts, if_impossible=counts[0]),
        probability=np.exp(np.logaddexp(*_binary.log_joint(*counts))),
    )


def decision_cost(
    *,
    prevalence: ArrayLike,
    sensitivity: ArrayLike,
    specificity: ArrayLike,
    n_tests: int,
    cost_ratio: ArrayLike = 1,
    correlation: ArrayLike = 0,
) -> Values:
    """What does the best decision cost, on average, after n yes/no tests of one subject?

    A false alarm costs 1 and a miss costs c (`cost_ratio`). The answer is the sum, over the number of positives k,
    of min(c · P(condition, k), P(no condition, k)). The other arguments are as in `binary_tests`.

    >>> round(decision_cost(prevalence=0.01, sensitivity=0.9, specificity=0.95, n_tests=0, cost_ratio=20), 4)
    0.2
    """
    counts = _count_model(prevalence, sensitivity, specificity, correlation, n_tests)
    ratio, _ = _checks.together(cost_ratio=_checks.positive("cost_ratio", cost_ratio), prevalence=counts[0][..., 0])
    return plain(_binary.least_cost(*counts, ratio[..., None]))


def winning_prevalences(
    *, sensitivity: ArrayLike, specificity: ArrayLike, cost_ratio: ArrayLike = 1
) -> tuple[tuple[Values, Values], tuple[Values, Values]]:
    """With two kits and two people, at which prevalences is it best to test one of them twice?

    The kits are allotted in advance, and results are independent given the true state. Write s for the
    sensitivity, f = 1 − specificity < s, and t = cp/(1 − p), where c (`cost_ratio`) is the cost of a
    miss over that of a false alarm. Testing one person twice costs strictly less exactly when

    (f/s)² < t < f(2 − f)/(s(2 − s))  or  (1 − f²)/(1 − s²) < t < ((1 − f)/(1 − s))².

    Returns these two open intervals in terms of p. An empty one has equal ends. The arguments broadcast.

    >>> np.round(winning_prevalences(sensitivity=0.9, specificity=0.95), 4).tolist()
    [[0.0031, 0.0897], [0.84, 0.989]]
    """
    s, quiet, c = _checks.together(
        sensitivity=_checks.probability("sensitivity", sensitivity),
        specificity=_checks.probability("specificity", specificity),
        cost_ratio=_checks.positive("cost_ratio", cost_ratio),
    )
    _checks.require(
        s + quiet > 1, "sensitivity + specificity", "exceed 1, as in any test better than chance", s + quiet
    )
    f = 1 - quiet

    def prevalence(numerator: Array, denominator: Array) -> Values:
        return plain(numerator / (numerator + c * denominator))

    return (
        (prevalence(f**2, s**2), prevalence(f * (2 - f), s * (2 - s))),
        (prevalence(1 - f**2, 1 - s**2), prevalence(quiet**2, (1 - s) ** 2)),
    )


def _count_model(
    prevalence: ArrayLike,
    sensitivity: ArrayLike,
    specificity: ArrayLike,
    correlation: ArrayLike,
    n_tests: int,
) -> tuple[Array, Array, Array]:
    """The prevalence, and log P(k positives) with and without the condition, with k along the last axis."""
    n = _checks.single_count("n_tests", n_tests, least=0)
    _checks.require(n <= MAX_TESTS, "n_tests", f"be at most {MAX_TESTS:,}", n)
    rates = _checks.probabilities(
        prevalence=prevalence, sensitivity=sensitivity, specificity=specificity, correlation=correlation
    )
    p, s, quiet, rho = (rate[..., None] for rate in rates)
    return p, _binary.count_log_likelihood(s, 1 - s, rho, n), _binary.count_log_likelihood(1 - quiet, quiet, rho, n)
