"""Late fusion: classify each source separately, and then combine the classifiers' outputs.

`combine` applies a fixed rule to class probabilities, `mistakes` scores the result, and `disagreement` looks
for a broken source without labels. `approximate_errors` compares late fusion with early fusion, which trains one
classifier on all the readings.

Probabilities have shape (cases, sources, classes). For fitted scikit-learn models that is
``numpy.stack([model.predict_proba(view) for model, view in zip(models, views)], axis=1)``.
"""

from ._early_or_late import EarlyAndLate, approximate_errors
from ._rules import RULES, combine, disagreement, mistakes

__all__ = ["RULES", "EarlyAndLate", "approximate_errors", "combine", "disagreement", "mistakes"]
