"""From known rates to patterns of results, and back to the true state."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .. import _binary, _checks
from .._arrays import Array, Values, blocks, plain
from .._patterns import row_patterns
from .._result import Result
from ._likelihood import EFFECTS, LOG_WEIGHTS, MAX_CORRELATION, log_chances, thresholds
from ._table import which_tests


@dataclass(frozen=True, repr=False, eq=False)
class Model(Result):
    """A population and its tests."""

    prevalence: Values
    """p, the share of cases that have the condition: one number, or one for each group in sorted order."""
    sensitivity: Array
    """For each test, s: the share of cases with the condition that it calls positive."""
    specificity: Array
    """For each test, 1 − f: the share of cases without the condition that it calls negative."""
    dependent: tuple[int, ...] = ()
    """The columns that share a random effect."""
    correlation: tuple[float, float] = (0.0, 0.0)
    """With the condition and without it: the correlation, 0 to 0.98, of the hidden Gaussian scores that the
    dependent tests threshold. Their yes/no results are less correlated than this."""


def probability(results: ArrayLike, model: Model, *, prevalence: ArrayLike | None = None) -> Values:
    """How often does this pattern of results occur?

    P(z) = p P(z given present) + (1 − p) P(z given absent). The arguments are as for `posterior`.

    >>> model = Model(prevalence=0.5, sensitivity=[0.9, 0.8], specificity=[0.9, 0.8])
    >>> probability([[1, 1], [1, np.nan]], model).round(2).tolist()
    [0.37, 0.5]
    """
    return plain(np.exp(np.logaddexp(*_binary.log_joint(*_evidence(results, model, prevalence)))))


def posterior(results: ArrayLike, model: Model, *, prevalence: ArrayLike | None = None) -> Values:
    """What is the chance that a case with these results has the condition?

    `results` is (..., n_tests), of 1, 0 and NaN for a test not taken. `prevalence` replaces the model's, and
    broadcasts with the rows; a model of several groups needs it. The model's rates are taken as exact, so a fitted
    rate of 0 or 1 gives more certainty than the data warrant. A pattern that the model rules out is refused.

    >>> model = Model(prevalence=0.5, sensitivity=[0.9, 0.8], specificity=[0.9, 0.8])
    >>> posterior([[1, 1], [1, 0], [1, np.nan]], model).round(3).tolist()
    [0.973, 0.692, 0.9]
    """
    chance = _binary.posterior(*_evidence(results, model, prevalence), if_impossible=np.nan)
    if np.isnan(chance).any():
        raise ValueError("results has a pattern that is impossible under this model")
    return plain(chance)


def _evidence(results: ArrayLike, model: Model, prevalence: ArrayLike | None) -> tuple[Array, Array, Array]:
    """The prevalence, and the log-likelihood of each row with the condition and without."""
    if not isinstance(model, Model):
        raise ValueError(f"model must be a raters.Model or the result of raters.fit, but got {type(model).__name__}")
    values = _checks.yes_or_no("results", results)
    hit, reject = _checks.probabilities(sensitivity=model.sensitivity, specificity=model.specificity)
    if hit.ndim != 1 or values.shape[-1:] != hit.shape:
        raise ValueError(f"results needs a column for each test, but has shape {values.shape} for rates {hit.shape}")
    if prevalence is None and _checks.regular("prevalence", model.prevalence).size > 1:
        raise ValueError("the model has a prevalence for each group; say which applies with prevalence=")
    prior = _checks.probability("prevalence", model.prevalence if prevalence is None else prevalence)
    correlation = _checks.probability("correlation", model.correlation)
    if correlation.shape != (2,):
        raise ValueError("correlation must be two numbers: with the condition, and without it")
    _checks.require(correlation <= MAX_CORRELATION, "correlation", f"be at most {MAX_CORRELATION}", correlation)
    dependent = which_tests(model.dependent, len(hit))
    if correlation.any() and not dependent.any():
        raise ValueError("correlation applies to the columns listed in dependent, but there are none")

    rows = values.reshape(-1, len(hit))
    example, kind = row_patterns((rows == 1) + 2 * (rows == 0), base=3)
    yes, no, rates = 1.0 * (rows[example] == 1), 1.0 * (rows[example] == 0), np.array([hit, 1 - reject])
    if dependent.any():
        z = thresholds(rates, np.sqrt(correlation)[:, None] * dependent).mT
        logs = special.log_ndtr(z), special.log_ndtr(-z)
        parts = (log_chances(yes[part], no[part], *logs) for part in blocks(len(yes), 2 * len(EFFECTS)))
        chances = np.hstack([np.logaddexp.reduce(part + LOG_WEIGHTS[:, None], axis=1) for part in parts])
    else:
        chances = log_chances(yes, no, _binary.log(rates), _binary.log(np.array([1 - hit, reject])))
    present, absent = chances[:, kind].reshape(2, *values.shape[:-1])
    prior, present = _checks.together(prevalence=prior, results=present)
    return prior, present, absent
