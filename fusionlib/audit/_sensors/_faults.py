"""Has a sensor changed during the record?

`integrity.check` scores each reading against the rest of its row. Its threshold assumes errors that are independent
of each other and from row to row, so it is not used. Instead the scores are averaged over windows, and a stretch
of windows must stand out from the scatter of the others.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ... import _resampling, integrity
from ..._arrays import Array, blocks
from ._blank import Change, Fault
from ._grade import FALSE_ALARM_RATE, Model
from ._screen import Readings

LEAST_WINDOWS, MOST_WINDOWS, ROWS_PER_WINDOW = 12, 40, 5
MOST_FAULTS, MISS_RATE = 3, 0.1
LEAST_STRETCHES, N_BINS = 50, 100
"""Errors that linger must fill this many independent stretches for the usual tests to keep their false-alarm rates."""
WANDERS = 10
"""A shift must also be this many times the sd with which healthy sensors slowly wander."""
GLARING = 30
"""With fewer, a fault must be this many times the scatter within a window, which slow errors do not reach."""
LEAST_SHIFT, LEAST_NOISE_RATIO = 0.25, 2
"""A smaller shift (in error sds) or rise in the sd is not called a fault, however many rows prove it."""


@dataclass(frozen=True, eq=False)
class Watch:
    """What the search for faults found."""

    faults: list[Fault]
    widespread: bool
    """Whether the disagreement changes in more sensors than can be told apart."""
    missable: Array
    """For each sensor, the size of a shift over a tenth of the record that is caught nine times in ten."""
    rows: Array
    departures: Array
    """Each window's mean score, (windows, sensors). The windows start at `rows`."""


def watch(
    data: Readings, model: Model, *, least_shift: float = LEAST_SHIFT, least_ratio: float = LEAST_NOISE_RATIO
) -> tuple[Watch | None, float]:
    """Find the clearest change, leave that sensor out, and look again. None if the rows are too few to look.

    Also returns how many independent rows the record is worth, judged without the sensors that changed.
    """
    n_rows, n = len(data.compared), len(data.names)
    names, sd = list(data.names), np.sqrt(np.diagonal(model.working[0]))
    if data.truth is not None:  # trusted most, but a fault in the reference must not be blamed on every sensor
        names, sd = [*names, data.reference], np.r_[sd, sd.min() / 10]
    active = list(range(len(names)))
    scores = calm = _scores(data, model, sd, active)
    if n_rows < LEAST_WINDOWS * ROWS_PER_WINDOW:
        return None, _memory(scores[:, :n])[0]
    lag = float(np.median([_resampling.lag_one(column[~np.isnan(column)]) for column in scores.T]))
    n_windows = int(np.clip(_resampling.stretches(n_rows, lag) / ROWS_PER_WINDOW, LEAST_WINDOWS, MOST_WINDOWS))
    edges = np.linspace(0, n_rows, n_windows + 1).astype(int)
    first = windows = _Windows(scores, edges, least_shift, least_ratio)

    faults: list[Fault] = []
    while (alarm := windows.clearest()) and len(faults) < min(MOST_FAULTS, max((len(names) - 1) // 2, 1)):
        suspects, kind, start, stop = alarm
        ends = data.compared[[edges[start], edges[stop] - 1]].tolist()
        faults.append(Fault(tuple(names[active[i]] for i in suspects), kind, *ends))
        del active[suspects[0]]
        if len(active) < 2:
            alarm = None
            break
        calm = _scores(data, model, sd, active)
        windows = _Windows(calm, edges, least_shift, least_ratio)

    # A bias b moves a sensor's own score by b √redundancy / sd.
    limits = integrity.limits(np.ones((len(sd), 1)), noise_sd=sd, false_alarm_rate=0.5, miss_rate=MISS_RATE)
    missable = (first.missable * sd / np.sqrt(limits.redundancy))[:n]
    if len(active) < 2:  # nothing is left to compare, so take the change out window by window
        calm = scores - np.repeat(first.mean, np.diff(edges), axis=0)
    elif alarm:
        calm = scores
    worth, wander = _memory(calm)
    if least_shift == LEAST_SHIFT < WANDERS * wander:
        return watch(data, model, least_shift=WANDERS * wander)
    found = Watch([] if alarm else faults, bool(alarm), missable, data.compared[edges[:-1]], first.mean[:, :n])
    return found, worth


def too_short(worth: float, data: Readings) -> bool:
    """Whether errors linger so long that chance could pass for a fault or a shared error."""
    return worth < min(LEAST_STRETCHES, len(data.compared) / 2)


def _memory(scores: Array) -> tuple[float, float]:
    """How many independent rows, or else stretches of a slow error, a typical sensor's record holds.

    Also the sd of its slow wander, in error sds. Averaging into bins uncovers a slow error under a fast one.
    """
    starts = np.linspace(0, len(scores), min(N_BINS, len(scores)), endpoint=False).astype(int)
    worths, wanders = [], []
    for column in scores.T:
        count = np.add.reduceat(~np.isnan(column), starts, dtype=int)
        means = np.add.reduceat(np.nan_to_num(column), starts)[count > 0] / count[count > 0]
        if len(means) > 2 and means.var() > 0:
            lag, share = _resampling.lag_one(means), means.var() / np.nanvar(column)
            # Fast noise adds no stretches to a slow error that is large enough to pass for a fault.
            slow = lag > 0.6 and share > LEAST_SHIFT**2
            worths.append(_resampling.stretches(len(means), lag) / (1 if slow else share))
            wanders.append(np.sqrt(max(lag - len(means) ** -0.5, 0) * share))  # less what chance would give
    return float(min(np.median(worths or np.inf), len(scores))), float(np.median(wanders or 0))


def _scores(data: Readings, model: Model, sd: Array, active: list[int]) -> Array:
    scores, observation = np.empty((len(data.compared), len(active)), order="F"), np.ones((len(active), 1))
    for part in blocks(*scores.shape):
        rows = data.compared[part]
        values = model.calibrate(data.values[rows])
        values = values if data.truth is None else np.c_[values, data.truth[rows]]
        check = integrity.check(observation, values[:, active], noise_sd=sd[active], false_alarm_rate=FALSE_ALARM_RATE)
        scores[part] = np.where(np.reshape(check.spare, (-1, 1)) > 0, check.scores, np.nan)
    return scores


class _Windows:
    """Each sensor's scores in windows of rows, and the shapes of change that best explain them."""

    def __init__(self, scores: Array, edges: Array, least_shift: float, least_ratio: float) -> None:
        self.least_shift, self.least_ratio = least_shift, least_ratio
        parts = np.split(scores, edges[1:-1])
        self.count = np.array([np.sum(~np.isnan(part), axis=0) for part in parts])
        rows = np.where(self.count > 0, self.count, np.nan)
        self.mean = np.array([np.nansum(part, axis=0) for part in parts]) / rows
        self.var = np.array([np.nansum((part - mean) ** 2, axis=0) for part, mean in zip(parts, self.mean)]) / rows
        n_windows, n = self.count.shape
        start, stop = np.triu_indices(n_windows + 1, 1)
        partial = stop - start < n_windows
        start, stop, time = start[partial], stop[partial], np.arange(n_windows)
        self.n_stretches, ramps = len(start), time[:-4]
        self.start, self.stop = np.r_[start, ramps], np.r_[stop, np.full(len(ramps), n_windows)]
        stretches = (start[:, None] <= time) & (time < stop[:, None])
        self.shapes = np.r_[stretches, np.maximum(time - ramps[:, None], 0) / (n_windows - 1 - ramps[:, None])]
        self.level = FALSE_ALARM_RATE / (2 * n * len(self.shapes))

        self.missable = np.full(n, np.inf)
        self.alarms: list[tuple[float, int, int, bool]] = []
        for i in range(n):
            self._scan(i)

    def _scan(self, i: int) -> None:
        seen = self.count[:, i] >= max(3, self.count[:, i].max() / 4)
        mean, var, count = self.mean[seen, i], self.var[seen, i], self.count[seen, i]
        if seen.sum() < 8 or not (usual := np.median(var) or var.mean()):
            return
        shapes, freedom = self.shapes[:, seen], len(mean) - 3
        needed = -special.stdtrit(freedom, self.level / 2)

        # A noisy window has a noisy mean, which is no evidence of a shift.
        shape, size, t, scatter = _best_shape(shapes, mean, count / np.maximum(var, 2 * usual))
        if t > needed and abs(size) > self.least_shift * np.sqrt(usual):
            self.alarms.append((t, i, shape, False))
        share = max(len(mean) // 10, 1)
        # Half as much again, since a stretch that straddles windows fills none of them.
        reach = (needed - special.ndtri(MISS_RATE)) * scatter * np.sqrt(1 / share + 1 / (len(mean) - share)) * 1.5
        self.missable[i] = max(reach, self.least_shift * np.sqrt(usual) * 1.5)

        logs = np.log(np.maximum(var, np.quantile(var, 0.1) or usual / 100))
        shape, size, t, _ = _best_shape(shapes[: self.n_stretches], logs, count, rising=True)
        if t > needed and size > 2 * np.log(self.least_ratio):
            self.alarms.append((t, i, shape, True))

    def clearest(self) -> tuple[list[int], Change, int, int] | None:
        """The suspects, the kind of change and its windows."""
        if not self.alarms:
            return None
        _, alarmed, shape, noisy = max(self.alarms)
        start, stop, n_windows = int(self.start[shape]), int(self.stop[shape]), len(self.mean)
        # A fault leaks into the other sensors' scores, but moves its own the most.
        x = np.ma.array(self.shapes[shape][:, None] + 0 * self.count, mask=self.count == 0)
        x = x - x.mean(axis=0)
        moved = abs((x * np.nan_to_num(self.var if noisy else self.mean)).sum(axis=0) / (x * x).sum(axis=0)).filled(0)
        suspects = [int(i) for i in np.argsort(-moved) if moved[i] >= 0.98 * moved.max()]
        if noisy or shape >= self.n_stretches:
            return suspects or [alarmed], "noise" if noisy else "drift", start, stop
        # Name the shorter side of a step, or the later if they are equal.
        if (start == 0 and 2 * stop >= n_windows) or (stop == n_windows and 2 * start < n_windows):
            start, stop = (stop, n_windows) if start == 0 else (0, start)
        return suspects, "shift", start, stop


def _best_shape(shapes: Array, y: Array, weight: Array, *, rising: bool = False) -> tuple[int, float, float, float]:
    """The shape that best fits y, its size and t statistic, and the scatter of one window, allowing for memory."""
    weight = weight / weight.mean()
    x = (shapes - (shapes @ weight / len(y))[:, None]) * np.sqrt(weight)
    y = (y - y @ weight / len(y)) * np.sqrt(weight)
    length = np.linalg.norm(x, axis=1)
    fit = np.divide(x @ y, length, out=np.zeros(len(x)), where=length > 1e-6)
    best = int(np.argmax(fit if rising else abs(fit)))
    if not fit[best]:
        return best, 0.0, 0.0, 0.0
    size = fit[best] / length[best]
    left = y - size * x[best]
    memory = min(
        float(_resampling.lag_one(left)) * (1 + 10 / len(y)), 0.95
    )  # fitting the best of many shapes hides some of it
    lags = abs(np.subtract.outer(range(len(y)), range(len(y))))
    inflation = max(x[best] @ memory**lags @ x[best] / length[best] ** 2, 1)
    scatter = max(np.sqrt(left @ left / (len(y) - 3)), 1e-12 * abs(size))
    lasting = np.sqrt(np.mean(memory ** lags[: max(len(y) // 10, 1), : max(len(y) // 10, 1)]) * max(len(y) // 10, 1))
    return best, float(size), float(abs(fit[best]) / scatter / np.sqrt(inflation)), float(scatter * lasting)
