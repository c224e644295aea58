"""Recursions along a whole track, without a Python loop over its steps.

Covariances do not depend on the values read, only on which are missing, so many steps are alike. A `Sequence` keeps
each distinct matrix once. Two steps in turn act as one step of a coarser model (`_roots.join`), so `all_roots` finds
every second root from a problem of half the length, and then fills in all the others at once.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .._arrays import Array, blocks
from .._patterns import distinct
from . import _roots

MANY_TRACKS = 200
"""With this many tracks, one step of them all is enough work for a turn of a Python loop."""


class Sequence(NamedTuple):
    """A matrix for each track and step: ``stack[:, :, ids[track, step]]``.

    The stack should be contiguous, or numpy's `take` would copy all of it on every call.
    """

    stack: Array
    ids: Array

    def at(self, steps: slice) -> "Sequence":
        return Sequence(self.stack, self.ids[:, steps])

    def spread(self) -> Array:
        """Every matrix written out, as (tracks, steps, rows, columns)."""
        return np.moveaxis(self.stack, -1, 0).copy().take(self.ids, axis=0)


def end_to_end(parts: list[Sequence]) -> Sequence:
    """Sequences, one after another in time."""
    offsets = np.cumsum([0] + [part.stack.shape[-1] for part in parts[:-1]])
    ids = np.hstack([part.ids + offset for part, offset in zip(parts, offsets, strict=True)])
    return Sequence(np.concatenate([part.stack for part in parts], axis=-1), ids)


def pairwise(function: Callable[[Array, Array], Array], first: Sequence, second: Sequence) -> Sequence:
    """A function of two stacks, worked out once for each distinct pair, in blocks that fit the processor's cache."""
    n_second = second.stack.shape[-1]
    keys, ids = distinct(first.ids * n_second + second.ids, first.stack.shape[-1] * n_second)
    left, right = np.divmod(keys, n_second)
    parts = [
        function(first.stack.take(left[block], axis=-1), second.stack.take(right[block], axis=-1))
        for block in blocks(len(keys), 4 * second.stack[..., 0].size)
    ]
    return Sequence(np.concatenate(parts, axis=-1), ids)


def all_roots(start: Sequence, links: Sequence) -> Sequence:
    """The root of the state's covariance at the `start` (one step long), and after each of the links."""
    n, (n_tracks, n_steps) = len(start.stack), links.ids.shape

    def advance(before: Sequence, times: slice) -> Sequence:
        return _merged(pairwise(lambda root, link: _roots.step(root, link)[-n:, -n:], before, links.at(times)))

    if n_tracks >= MANY_TRACKS or n_steps < 4:
        parts = [start]
        for t in range(n_steps):
            parts.append(advance(parts[-1], np.s_[t : t + 1]))
        return end_to_end(parts)
    joined = pairwise(lambda a, b: _roots.join(a, b, n), links.at(np.s_[:-1:2]), links.at(np.s_[1::2]))
    even = all_roots(start, joined)
    odd = advance(even.at(np.s_[: (n_steps + 1) // 2]), np.s_[::2])
    ids = np.empty((n_tracks, n_steps + 1), int)
    ids[:, ::2], ids[:, 1::2] = even.ids, odd.ids + even.stack.shape[-1]
    return Sequence(np.concatenate([even.stack, odd.stack], axis=-1), ids)


def _merged(roots: Sequence) -> Sequence:
    """Equal neighbours in the stack kept once. They arise when the filter has forgotten where it started."""
    fresh = np.append(True, (roots.stack[..., 1:] != roots.stack[..., :-1]).any(axis=(0, 1)))
    return roots if fresh.all() else Sequence(roots.stack.compress(fresh, axis=-1), (fresh.cumsum() - 1)[roots.ids])


def times(matrices: Sequence, vectors: Array) -> Array:
    """Each matrix times its columns. `vectors` is (tracks, steps, length, columns)."""
    if vectors.shape[-1] > 1:
        return np.asarray(np.moveaxis(matrices.stack.take(matrices.ids, axis=-1), (0, 1), (2, 3)).copy() @ vectors)
    # With a single column, matmul would spend longer starting on each matrix than multiplying by it.
    result = np.empty((*matrices.ids.shape, len(matrices.stack), 1))
    for block in blocks(matrices.ids.shape[1], 4 * len(vectors) * matrices.stack[..., 0].size):
        factors = matrices.stack.take(matrices.ids[:, block].T, axis=-1)
        result[:, block, :, 0] = np.einsum("ijtk,jtk->itk", factors, vectors[:, block, :, 0].T.copy()).T
    return result


def accumulate(factors: Sequence, inputs: Array) -> Array:
    """Solve ``x[t] = factors[t - 1] @ x[t - 1] + inputs[t]`` from ``x[0] = inputs[0]``, shaped as for `times`."""
    n_tracks, n_steps, n, n_columns = inputs.shape
    if n_tracks * n_columns >= MANY_TRACKS:
        result = inputs.copy()
        for t in range(n_steps - 1):
            result[:, t + 1 : t + 2] += times(factors.at(np.s_[t : t + 1]), result[:, t : t + 1])
        return result
    # The recursion is forward substitution in a banded triangular system, which LAPACK does.
    band = np.zeros((n, 2 * n, factors.stack.shape[-1] + 1))  # the extra zeros part one track from the next
    for column in range(n):
        band[column, n - column : 2 * n - column, :-1] = -factors.stack[:, column]
    ids = np.pad(factors.ids, [(0, 0), (0, 1)], constant_values=-1)
    system = Sequence(band, ids).spread().reshape(-1, 2 * n).T
    solved, _ = lapack.dtbtrs(system, inputs.reshape(-1, n_columns), uplo="L", diag="U")
    return np.asarray(solved).reshape(n_tracks, n_steps, n, n_columns)
