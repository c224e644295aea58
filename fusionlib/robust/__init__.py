"""Fusion when the correlation of the errors is not known.

`actual_mse` says what any weights really deliver. If the noise covariance lies in a known set, `minimax` finds
the weights with the best guarantee. If nothing is known about how several estimates of a vector are related,
`covariance_intersection` fuses them with a covariance that is never too small.
"""

from ._intersection import Intersection, covariance_intersection
from ._minimax import Minimax, actual_mse, minimax

__all__ = ["Intersection", "Minimax", "actual_mse", "covariance_intersection", "minimax"]
