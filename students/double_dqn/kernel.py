"""The compiled double DQN update. `reference.py` states the same maths in PyTorch."""

from typing import NamedTuple

import numpy as np

from students.double_dqn.replay import Scaling
from students.networks.adam import Adam, Rates, adam_step, gradient_norm
from students.networks.compiling import Array, compiled, inlined, internal
from students.networks.lanes import LANES, load, prefetch, store, zeros
from students.networks.layers import Net, backward, best_action, forward_read, read_frames
from students.networks.normalization import normalize_features

NOT_FINITE = -1
FETCH_AHEAD = 16


class Learner(NamedTuple):
    """Parameters and Adam's moments, all in one flat layout, then room for one update."""

    online: Array
    target: Array
    tau: float
    n_steps: int
    adam: Adam
    frames: Array
    """A batch's frames, then the frames that followed them."""
    features: Array
    """The same memory, read as floats."""
    steps: Array
    """Each with the rewards and discounts of the later steps that its target covers."""
    following: Array
    """The slots of the frames that followed."""
    target_values: Array


@inlined
def _following(slot: int, slots: int) -> int:
    return slot + 1 if slot + 1 < slots else 0


@internal
def _fetch(frames: Array, steps: Array, slots: Array, learner: Learner) -> None:
    """Copy a batch out of the replay, which is larger than the caches: so ask ahead for it."""
    batch, batch_size = learner.frames, len(slots)
    for i in range(-FETCH_AHEAD, batch_size):
        if i + FETCH_AHEAD < batch_size:
            coming = slots[i + FETCH_AHEAD]
            prefetch(frames, coming)
            prefetch(frames, coming + 2)  # where the following frame ends
            prefetch(steps, coming)
        if i >= 0:
            learner.steps[i] = steps[slots[i]]
            step, slot = learner.steps[i], _following(slots[i], len(frames))
            for _ in range(learner.n_steps - 1):
                if steps[slot].greedy:
                    step.reward += step.discount * steps[slot].reward
                    step.discount *= steps[slot].discount
                    slot = _following(slot, len(frames))
            first, following, learner.following[i] = frames[slots[i]], frames[slot], slot
            for word in range(len(first)):
                batch[i, word], batch[batch_size + i, word] = first[word], following[word]


@internal
def _scale(learner: Learner, scaling: Scaling) -> None:
    if len(scaling.shift):
        normalize_features(learner.features, scaling.shift, scaling.scale)
    if scaling.reward != 1:
        for step in learner.steps:
            step.reward *= scaling.reward


@internal
def _evaluate_target(net: Net, learner: Learner, batch_size: int) -> None:
    forward_read(net, learner.target, learner.frames, net.in_order[batch_size : 2 * batch_size])
    last = net.layers[-1]
    for column in range(0, last.outputs, LANES):
        for i in range(batch_size):
            store(learner.target_values, i, column, load(net.activations, i, last.writes + column))


@internal
def _output_errors(net: Net, learner: Learner, masks: Array) -> None:
    """The derivative of the mean squared error from the double Q-learning targets."""
    last, batch_size = net.layers[-1], len(learner.steps)
    values = net.activations[:, last.writes :]
    for i, step in enumerate(learner.steps):
        chosen = best_action(values[batch_size + i], masks, learner.following[i])
        target = step.reward + step.discount * learner.target_values[i, chosen]
        error = (values[i, step.action] - target) * np.float32(2 / batch_size)
        for column in range(0, last.outputs, LANES):
            store(values, i, column, zeros())
        values[i, step.action] = error


@compiled
def train(
    net: Net,
    learner: Learner,
    rates: Rates,
    scaling: Scaling,
    frames: Array,
    steps: Array,
    masks: Array,
    batches: Array,
    updates: int,
) -> int:
    """One update for each row of replay slots. Returns the new count of updates, or NOT_FINITE."""
    for slots in batches:
        _fetch(frames, steps, slots, learner)
        _scale(learner, scaling)
        read_frames(net, learner.frames)
        _evaluate_target(net, learner, len(slots))
        forward_read(net, learner.online, learner.frames, net.in_order[: 2 * len(slots)])
        _output_errors(net, learner, masks)
        backward(net, learner.online, learner.adam.gradient, len(slots))
        norm = gradient_norm(learner.adam.gradient)
        if not np.isfinite(norm):
            return NOT_FINITE
        updates += 1
        adam_step(learner.online, learner.adam, rates, norm, updates, learner.target, learner.tau)
    return updates
