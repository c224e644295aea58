"""Yes/no tests or raters with no gold standard: what their agreements say about the hidden truth.

Each case has a condition or does not, and we never learn which. The latent-class model gives the condition a
prevalence, and each test a sensitivity and a specificity. Tests err independently given the true state, except
for those named in `dependent`, which share a random effect: some cases look more positive to all of them.

`degrees_of_freedom` counts what a study could determine. `fit` estimates the rates, `intervals` says how well they
are known, and `check_independence` tests the main assumption. `probability` and `posterior` say how often a
pattern of results occurs and what it means, under a fitted `Model` or one of your own.
"""

from ._fit import Fit, fit
from ._identify import DegreesOfFreedom, degrees_of_freedom
from ._independence import Independence, check_independence
from ._intervals import Intervals, intervals
from ._model import Model, posterior, probability

__all__ = [
    "DegreesOfFreedom",
    "Fit",
    "Independence",
    "Intervals",
    "Model",
    "check_independence",
    "degrees_of_freedom",
    "fit",
    "intervals",
    "posterior",
    "probability",
]
