"""The report's figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._arrays import Array
from ..._style import FIRST, FUSED, GREY, MISTAKE
from .._report import figure, figure_text
from ._findings import Findings


def draw(found: Findings, axes: Sequence[Any] | None) -> Any:
    """Errors of the sensors, the rules and the subsets, if they are known; then disagreement over time."""
    if axes is not None:
        panels = list(np.array(axes, object).flat)
        if len(panels) != 4 or not all(hasattr(panel, "plot") for panel in panels):
            raise ValueError(f"axes must hold four matplotlib axes, but got {axes!r}")
        _panels(panels, found)
        return panels[0].figure
    with figure(1 if found.unsound else 4, height=max(2.6, 0.16 * len(found.data.names))) as (fig, panels):
        _panels(panels, found)
    alt = "Each sensor's disagreement with the rest over time."
    if not found.unsound:
        alt = (
            f"The error sd of each sensor, each way to fuse and the best few, as in answers 1 to 3. Last: {alt.lower()}"
        )
    fig._repr_mimebundle_ = lambda **_: (
        {"image/png": fig._repr_png_(), "text/plain": alt},
        {"image/png": {"alt": alt}},
    )
    return fig


def _panels(axes: list[Any], found: Findings) -> None:
    if not found.unsound:
        noise = np.sqrt(np.maximum([found.model.var, *found.model.var_interval], 0)).T
        _ranges(axes[0], "Each sensor", found.data.names, noise, None)
        rules = list(found.scores)
        errors = np.array([score.sd() for score in found.scores.values()])
        _ranges(axes[1], "Ways to fuse", rules, errors, rules.index(found.rule))
        errors = np.array([score.sd() for _, score in found.subsets])
        _ranges(axes[2], "The best few", [f"keep {len(keep)}" for keep, _ in found.subsets], errors, None)
        for ax in axes[:3]:
            ax.set_xlabel(f"Error sd, in units of {figure_text(found.scale, 14)}")
    _over_time(axes[-1], found)


def _ranges(ax: Any, title: str, labels: list[Any], values: Array, chosen: int | None) -> None:
    for row, (value, low, high) in enumerate(values):
        colour = (FUSED if row == chosen else FIRST)["color"]
        ax.plot([low, high], [row, row], color=colour)
        ax.plot(value, row, "o" if row == chosen else "s", color=colour, markersize=8 if row == chosen else 4)
    ax.set_yticks(range(len(labels)), [figure_text(label) for label in labels])
    ax.set(title=title, xlim=(0, 1.08 * values.max() or 1), ylim=(len(labels) - 0.5, -0.5))


def _over_time(ax: Any, found: Findings) -> None:
    ax.set(title="Disagreement over time", xlabel="Position in the table", ylabel="Mean departure (sds)")
    if found.watch is None:
        ax.text(0.5, 0.5, "Too few rows", ha="center", transform=ax.transAxes)
        return
    suspects = {name for fault in found.faults for name in fault.suspects}
    for name, series in zip(found.data.names, found.watch.departures.T):
        style = MISTAKE | {"label": figure_text(name)} if name in suspects else {"color": GREY, "linewidth": 0.7}
        ax.plot(found.watch.rows, series, **style)
    ax.locator_params(axis="x", nbins=4)
    if suspects & set(found.data.names):
        ax.legend()
