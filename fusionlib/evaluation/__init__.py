"""How far a measured error rate can be trusted, and detectors whose cost survives a change of prevalence.

`error_rate` puts an interval on a count of mistakes. `paired_test` asks whether a new system beat an old one on the
same cases, and `power` and `cases_needed` plan that trial. All four assume independent cases that played no part
in building or choosing the systems. `stable_detector` and `minimax_detector` give up some accuracy for an
expected cost that is the same at every prevalence.
"""

from ._detectors import MinimaxDetector, StableDetector, minimax_detector, stable_detector
from ._paired import PairedTest, cases_needed, paired_test, power
from ._rates import ErrorRate, error_rate

__all__ = [
    "ErrorRate",
    "MinimaxDetector",
    "PairedTest",
    "StableDetector",
    "cases_needed",
    "error_rate",
    "minimax_detector",
    "paired_test",
    "power",
    "stable_detector",
]
