"""What it costs to report a measurement in a few bits.

`mmse` and `central_mmse` are limits that no code can beat. A real quantiser rounds one reading at a time:
`gaussian_quantiser` designs one for a bell curve, `fit_quantiser` designs one for your own readings,
and `quantise` applies either.
"""

from ._limits import central_mmse, mmse
from ._quantisers import Quantiser, fit_quantiser, gaussian_quantiser, quantise

__all__ = ["Quantiser", "central_mmse", "fit_quantiser", "gaussian_quantiser", "mmse", "quantise"]
