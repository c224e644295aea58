"""Linear discriminant analysis (LDA): what it costs to learn a decision rule from examples.

Two equally likely classes are Gaussian, with one covariance Σ and means that differ by Δ. The best rule
errs with probability Φ(−δ/2), where δ² = ΔᵀΣ⁻¹Δ is `mahalanobis_sq`. Plug-in LDA does not know Δ or Σ. It
estimates them from m examples (`n_train`) of n readings each (`n_sensors`), and so does worse.

`approximate_error` and `expected_error` say how much worse. `train` fits a rule, `rule_error` and
`simulated_errors` score it on the model, and `error_curve` scores it on your own table.
"""

from ._theory import approximate_error, expected_error
from ._training import Rule, error_curve, rule_error, simulated_errors, train

__all__ = [
    "Rule",
    "approximate_error",
    "error_curve",
    "expected_error",
    "rule_error",
    "simulated_errors",
    "train",
]
