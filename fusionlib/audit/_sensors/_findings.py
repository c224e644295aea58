"""Everything that an audit measured, and the phrases that its answers share."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._report import interval, listed, number
from . import _fusion
from ._blank import Fault
from ._faults import Watch, too_short
from ._fusion import Score
from ._grade import Model, Pair
from ._screen import Readings

FEW_ROWS = 50
CLOSE = 1.1
"""An error within this factor of the best counts as nearly as good."""


@dataclass(frozen=True, eq=False)
class Findings:
    """Everything that was measured."""

    data: Readings
    model: Model
    fit_gain: bool
    scores: dict[str, Score]
    rule: str
    subsets: list[tuple[list[int], Score]]
    """The best few sensors of each number, ending with all of them."""
    bits: dict[int, tuple[Score, Score | None]]
    watch: Watch | None
    worth: float
    """The number of independent rows that the record is worth."""
    by_level: list[float] | None

    @property
    def graded(self) -> bool:
        return self.data.truth is not None

    @property
    def short(self) -> bool:
        return too_short(self.worth, self.data)

    @property
    def pairs_unknown(self) -> bool:
        return self.short and len(self.data.names) > 1 and not (self.graded and self.model.shared)

    @property
    def faults(self) -> list[Fault]:
        return self.data.gross + (self.watch.faults if self.watch else [])

    @property
    def faults_unknown(self) -> bool:
        return self.short and not self.faults

    @property
    def stretches(self) -> str:
        return f"{float(f'{self.worth:.{1 + self.short}g}'):,.0f}"

    @property
    def unsound(self) -> bool:
        return self.model.verdict == "contradicted"

    @property
    def scale(self) -> Hashable:
        return self.data.reference if self.graded else self.data.names[0]

    def pairs(self, pairs: list[Pair]) -> str:
        return listed((f"{self.data.names[i]} with {self.data.names[j]}" for i, j in pairs), most=6)

    def feared(self) -> float | None:
        """The fused error sd if every hint of a shared error is real, where that lies beyond its interval."""
        if self.model.hinted is None or self.unsound:
            return None
        weights = _fusion.weights(self.rule, self.model.working[0])
        sd = float(np.sqrt(max(weights @ self.model.hinted @ weights, 0)))
        return sd if sd > self.scores[self.rule].sd()[2] else None

    def enough(self) -> list[int]:
        """The fewest sensors that clearly do nearly as well as all, and are there as often."""
        whole = self.subsets[-1][1]
        for keep, score in self.subsets:
            if score.beats(whole, CLOSE) and score.count.sum() >= 0.95 * whole.count.sum():
                return keep
        return self.subsets[-1][0]


def sd_text(value: float, low: float, high: float) -> str:
    return "unknown" if high <= 0 else interval(value, low, high) if value > 0 else f"under {number(high, 2)}"


def table_of(heading: str, rows: dict[Hashable, dict[str, str]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name=heading, tupleize_cols=False))


def faults_text(data: Readings, faults: list[Fault]) -> str:
    verbs = {"shift": "shifted", "drift": "drifted", "noise": "was noisier", "stuck": "was stuck"}
    return "; ".join(
        f"{' or '.join(map(str, fault.suspects))} {verbs[fault.kind]} "
        f"from about {data.when(fault.first_row)} to {data.when(fault.last_row)}"
        for fault in faults
    )
