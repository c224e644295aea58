"""The part of filtering that needs only to know which readings are missing: the triangle of every step."""

from typing import NamedTuple

import numpy as np

from .._arrays import Array, blocks
from .._patterns import distinct, row_patterns
from . import _roots
from ._model import LinearModel
from ._recursion import MANY_TRACKS, Sequence, all_roots, end_to_end

AGREEMENT = 1e-9
"""How closely, as a share of an sd, the roots found by halving must satisfy the plain recursion."""
HALVE_FROM = (1, 32)
"""The steps from which halving is tried. By the second, a vague prior has usually been forgotten."""
FINEST_NOISE = 1e-13
"""Noise that is a smaller share than this of a reading's predicted sd would be lost in rounding."""
FINEST_BESIDE_NOISELESS = 1e-10
"""The same when a noiseless reading is all but known, and a little noise must be told apart from none."""


class Links(NamedTuple):
    """The model's step for each pattern of missing readings."""

    matrices: Sequence
    """The links, as described in `_roots`."""
    own_sd: Array
    """The sd of each reading's noise, less what the noise of the readings above it explains."""
    exact: Array
    """Whether the old state and the readings above it fix the reading. Only then can it be redundant."""


class Steps(NamedTuple):
    """The distinct steps that a filter takes. All arrays but `ids` have them along the last axis."""

    update: Array
    """The triangle's first m columns: the readings and the new state as mixtures of the innovations."""
    root: Array
    """The root of the new state's covariance."""
    push: Array
    """The old causes as mixtures of the innovations. It has no rows unless the filter looks back."""
    back: Array
    """The rest of the old causes: a link that leads backwards from the new ones."""
    link_ids: Array
    """Which link it used."""
    size: Array
    """The predicted sd of each reading, if nothing in it cancelled."""
    ids: Array
    """Which of these steps each track takes at each time."""


def links_of(model: LinearModel, seen: Array) -> Links:
    """The links of tracks whose readings are `seen`, (tracks, T, m)."""
    m, n = model.observation.shape
    later = np.tile(np.minimum(np.arange(seen.shape[1]), 1), len(seen))
    example, ids = row_patterns(seen.reshape(-1, m), group=later)
    ids = ids.reshape(seen.shape[:2])
    present, moves = seen.reshape(-1, m)[example].T[:, None], example % seen.shape[1] > 0

    moving = np.hstack([model.transition, _roots.root_of(model.process_cov)])
    state = np.where(moves, moving[..., None], np.eye(n, 2 * n)[..., None])  # no move before the first reading
    noise = _roots.root_of(model.noise_cov)[..., None] * present
    stack = np.zeros((m + n, 2 * n + m, len(example)))
    signal = np.tensordot(model.observation, state, 1)
    rounding = np.tensordot(abs(model.observation), abs(state), 1)
    rounding[:, n:] = rounding[:, n:].sum(axis=1, keepdims=True)  # a root is only as exact as its whole row
    stack[:m, : 2 * n] = signal * present * (abs(signal) > _roots.RESOLUTION * rounding)
    stack[:m, 2 * n :], stack[m:, : 2 * n] = noise, state
    own_sd = _roots.unexplained(noise)
    return Links(Sequence(stack, ids), own_sd, (own_sd == 0) & (_roots.unexplained(stack[:m, n:]) == 0))


def forward(model: LinearModel, links: Links, *, look_back: bool) -> Steps:
    """Every step of the filter: by halving where that pays and proves accurate, and otherwise one at a time."""
    m, n = model.observation.shape
    n_tracks, n_steps = links.matrices.ids.shape
    initial = Sequence(_roots.root_of(model.initial_cov)[..., None], np.zeros((n_tracks, 1), int))
    # A vague prior leaves its rounding in the root long after the root itself has shrunk.
    inherited = _roots.RESOLUTION * _prior_size(model)
    height = m + n + n * look_back

    def advance(before: Sequence, times: slice) -> Steps:
        n_links = links.exact.shape[-1]
        keys, ids = distinct(before.ids * n_links + links.matrices.ids[:, times], before.stack.shape[-1] * n_links)
        root_ids, link_ids = np.divmod(keys, n_links)
        shapes = [(m + n, m), (n, n), (n * look_back, m), (n * look_back, height - m)]
        update, new_root, push, back = (np.empty((*shape, len(keys))) for shape in shapes)
        size = np.empty((m, len(keys)))
        for block in blocks(len(keys), 3 * height**2):
            root = before.stack.take(root_ids[block], axis=-1)
            link = links.matrices.stack.take(link_ids[block], axis=-1)
            size[:, block] = _roots.sizes(root, link[:m])
            floor = _roots.REDUNDANT * size[:, block] + inherited
            lower = _roots.step(root, link, floor * links.exact[:, link_ids[block]], look_back=look_back)
            update[..., block], new_root[..., block] = lower[: m + n, :m], lower[m : m + n, m : m + n]
            push[..., block], back[..., block] = lower[m + n :, :m], lower[m + n :, m:]
        return Steps(update, new_root, push, back, link_ids, size, ids)

    parts = [advance(initial, np.s_[:1])]
    for t in range(1, n_steps):
        if t in HALVE_FROM and n_tracks < MANY_TRACKS and t < n_steps - 1:
            # A joined link can overflow if the motion is unstable, and cannot hold an exact reading of the old state.
            *done, last = (Sequence(part.root, part.ids) for part in parts)
            roots = end_to_end([initial, *done, all_roots(last, links.matrices.at(np.s_[t:-1]))])
            steps = advance(roots, np.s_[:])
            if _agree(Sequence(steps.root, steps.ids[:, :-1]), roots.at(np.s_[1:])):
                return _checked(model, links, steps)
        parts.append(advance(Sequence(parts[-1].root, parts[-1].ids), np.s_[t : t + 1]))
    stacks = [np.concatenate(field, axis=-1) for field in list(zip(*parts, strict=True))[:-1]]
    ids = end_to_end([Sequence(part.link_ids, part.ids) for part in parts]).ids
    return _checked(model, links, Steps._make([*stacks, ids]))


def _agree(plain: Sequence, halved: Sequence) -> bool:
    """Whether two sequences of roots are the same but for rounding, even in their best-known directions."""
    n_halved = halved.stack.shape[-1]
    keys, _ = distinct(plain.ids * n_halved + halved.ids, plain.stack.shape[-1] * n_halved)
    # The smoother can shrink a vague sd to a small one, but the disagreement would stay as large as it was.
    sds = _roots.lengths(plain.stack)
    widest = 1000 * sds.min(axis=1, where=sds > 0, initial=np.inf, keepdims=True)
    for block in blocks(len(keys), 8 * len(plain.stack) ** 2):
        left, right = np.divmod(keys[block], n_halved)
        root, other = plain.stack.take(left, axis=-1), halved.stack.take(right, axis=-1)
        slack = AGREEMENT * np.minimum(np.einsum("iis->is", root), widest) + 10 * _roots.RESOLUTION * _roots.lengths(
            root
        )
        if not np.all(abs(root - other) <= AGREEMENT * abs(root) + slack[:, None]):
            return False
    return True


def _checked(model: LinearModel, links: Links, steps: Steps) -> Steps:
    if not np.isfinite(steps.size.sum() + np.einsum("ijs,ijs->s", steps.root, steps.root).max()):
        raise ValueError("the state's covariance overflows: transition makes it grow too far between readings")
    own_sd = links.own_sd[:, steps.link_ids]
    if np.any((own_sd > 0) & (own_sd < FINEST_NOISE * steps.size)):
        raise ValueError(
            f"noise_cov gives a reading an sd below {FINEST_NOISE:g} of the uncertainty before it, which rounding "
            "would hide; use a less vague initial_cov or shorter gaps, or a noise of exactly 0"
        )
    if _too_close_to_call(model, links, steps):
        raise ValueError(
            "noise_cov leaves a reading noiseless, and the model's sds differ so widely that rounding would hide what "
            "it adds; use a less vague initial_cov, or make the smallest variances larger or exactly 0"
        )
    return steps


def _too_close_to_call(model: LinearModel, links: Links, steps: Steps) -> bool:
    """Whether the tiny sd of some noiseless reading might be real, and might be only rounding."""
    m = len(model.observation)
    noiseless = (links.own_sd == 0) & links.matrices.stack[:m].any(axis=1)
    if not noiseless.any():
        return False
    least = FINEST_BESIDE_NOISELESS * np.hstack([_prior_size(model), steps.size]).max(axis=1, keepdims=True)
    sd = np.einsum("iis->is", steps.update[:m])
    # A reading that mostly cancelled passes its rounding on, magnified, to the readings below it.
    passed_on = np.einsum("ijs,js->is", abs(steps.update[:m]), steps.size / np.where(sd > 0, sd, np.inf))
    tiny = sd[noiseless[:, steps.link_ids] & (sd < least + _roots.RESOLUTION * passed_on)]
    # Even an sd that was taken as 0 is in doubt, if something in the model is small enough to hide in it.
    sources = np.hstack([links.own_sd, _reach(model, model.process_cov), _reach(model, model.initial_cov)])
    return bool(tiny.any() or (tiny.size and np.any((sources > 0) & (sources < least))))


def _prior_size(model: LinearModel) -> Array:
    """The prior's sd in each reading, before a move or after one, if nothing in it cancelled, (m, 1)."""
    sd = np.sqrt(np.diag(model.initial_cov))[:, None]
    return np.asarray(abs(model.observation) @ np.maximum(sd, abs(model.transition) @ sd))


def _reach(model: LinearModel, cov: Array) -> Array:
    """The most that each state's own part of `cov` moves each reading within n steps, (m, n)."""
    moved, reach = np.diag(np.diag(_roots.root_of(cov))), np.zeros(model.observation.shape)
    for _ in cov:
        reach, moved = np.maximum(reach, abs(model.observation) @ moved), abs(model.transition) @ moved
    return reach
