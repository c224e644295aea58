"""Tracks drawn from a linear model."""

from dataclasses import dataclass

import numpy as np

from .. import _checks
from .._arrays import Array
from .._result import Result
from ._model import LinearModel
from ._recursion import Sequence, accumulate
from ._roots import root_of

MOST_DRAWS = 10**8


@dataclass(frozen=True, repr=False, eq=False)
class SimulatedTracks(Result):
    """What happened, and what the sensors said. For many tracks, each field has one more axis in front."""

    states: Array
    """The true state at each step, (T, n)."""
    readings: Array
    """Every sensor's reading at each step, (T, m). Write NaN over those that should be missing."""


def simulate_tracks(
    model: LinearModel, *, n_steps: int, n_tracks: int | None = None, rng: np.random.Generator | int
) -> SimulatedTracks:
    """What might the target do, and the sensors say, if the model is true?

    Draws one track, or `n_tracks` independent ones, with up to 100 million states and readings in all.

    >>> decay = LinearModel(
    ...     transition=[[0.5]], process_cov=[[0]], observation=[[1]], noise_cov=[[1]],
    ...     initial_mean=[8], initial_cov=[[0]],
    ... )  # fmt: skip
    >>> simulate_tracks(decay, n_steps=4, rng=0).states[:, 0]
    array([8., 4., 2., 1.])
    """
    if not isinstance(model, LinearModel):
        raise ValueError(f"model must be a LinearModel, but got {type(model).__name__}")
    m, n = model.observation.shape
    length = _checks.single_count("n_steps", n_steps)
    width = 1 if n_tracks is None else _checks.single_count("n_tracks", n_tracks)
    draws = width * length * (n + m)
    if draws > MOST_DRAWS:
        raise ValueError(f"n_steps and n_tracks ask for {draws:,} numbers, and the limit is {MOST_DRAWS:,}")
    causes = _checks.generator(rng).standard_normal((width, length, n + m))
    pushes = causes[..., :n] @ root_of(model.process_cov).T
    pushes[:, 0] = model.initial_mean + causes[:, 0, :n] @ root_of(model.initial_cov).T
    moves = Sequence(model.transition[..., None], np.zeros((1, length - 1), int))
    with np.errstate(over="ignore", invalid="ignore"):
        states = np.moveaxis(accumulate(moves, np.moveaxis(pushes, 0, -1)[None])[0], -1, 0)
        readings = states @ model.observation.T + causes[..., n:] @ root_of(model.noise_cov).T
    if not (np.isfinite(states).all() and np.isfinite(readings).all()):
        raise ValueError("the state overflows: transition makes it grow too far in n_steps")
    return SimulatedTracks(states[0], readings[0]) if n_tracks is None else SimulatedTracks(states, readings)
