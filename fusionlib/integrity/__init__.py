"""Find a faulty sensor from its disagreement with the others, and bound the harm of one that is not found.

The model is Z = GX + N: n readings, k unknowns, a known matrix G (`observation`), and independent Gaussian errors of
known sd (`noise_sd`). A fault adds a bias to one reading. For sensors of one quantity, G is a column of ones.

`check` tests the readings and names a suspect, and `exclude` drops it. Before any readings, `dilution` says how
accurate the fit will be, and `limits` how large a fault could hide. For satellite navigation, `position` solves
the pseudoranges, and it or `geometry` gives G.

Every function takes one epoch (a set of simultaneous readings) or many, with NaN for a missing reading. There may
be 50 unknowns at most. Time and memory grow in proportion to the number of readings.
"""

from ._limits import Limits, dilution, limits
from ._ranging import Fix, geometry, position
from ._residuals import Check, Exclusion, check, exclude

__all__ = ["Check", "Exclusion", "Fix", "Limits", "check", "dilution", "exclude", "geometry", "limits", "position"]
