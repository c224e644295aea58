"""How much two values differ, as a function of the distance between them.

The semivariance at a lag d is γ(d) = ½ E[(Z(t + d) − Z(t))²]. The variogram proper is 2γ; everything here is γ.
`empirical` measures it from scattered points, `along_axis` from a grid, and `fit_exponential` sums it up in a
plateau and a length. Applied to the difference of two maps with independent errors, it gives the sum of their
errors' semivariances, whatever the terrain.
"""

from ._exponential import Exponential, fit_exponential
from ._measure import Variogram, along_axis, empirical

__all__ = ["Exponential", "Variogram", "along_axis", "empirical", "fit_exponential"]
