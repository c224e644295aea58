# peers:
"""The whole audit, intervals included, and reading its file. No peer goes from a table to a decision."""

import io
import tracemalloc

import numpy as np
import pandas as pd

from fusionlib import audit

from ._race import alone, race


def table(n_rows, missing, rng):
    """The truth in column 0, and ten sensors."""
    readings = rng.normal(20, 10, (n_rows, 1)) + rng.normal(size=(n_rows, 11)) * np.linspace(0, 3, 11)
    readings[rng.random(readings.shape) < missing] = np.nan
    return readings


def run():
    rng = np.random.default_rng(0)
    small, large = table(100_000, 0.05, rng), table(1_000_000, 0, rng)
    name = "`audit.sensors`, 100,000 rows × 10, 5% missing"
    yield alone(f"{name}, with a reference", lambda: audit.sensors(small, reference=0))
    yield alone(f"{name}, without", lambda: audit.sensors(small[:, 1:]))
    yield alone("`audit.sensors`, 200 rows × 10, 5% missing, without", lambda: audit.sensors(small[:200, 1:]))
    file = pd.DataFrame(large[:, 1:].round(3), columns=list("abcdefghij")).to_csv(index=False).encode()
    yield race(
        "`audit.read_table`, 1,000,000 rows × 10",
        lambda: audit.read_table(file),
        "`pandas.read_csv`",
        lambda: pd.read_csv(io.BytesIO(file)),
    )
    tracemalloc.start()
    job, *rest = alone("`audit.sensors`, 1,000,000 rows × 10", lambda: audit.sensors(large, reference=0))
    peak = tracemalloc.get_traced_memory()[1] + large.nbytes
    tracemalloc.stop()
    yield f"{job}, with a reference (peak {peak / 1e6:.0f} MB, table included)", *rest
