"""PPO's compiled acting and update. `reference.py` states the same maths in PyTorch.

The layers and the optimiser are those of `students.networks`. This file adds the derivatives of
PPO's loss by the outputs of the actor and the critic. Its inner loops run over the samples, which
do not wait for one another.
"""

from typing import NamedTuple

import numpy as np

from students.networks.adam import Adam, Rates, adam_step, gradient_norm
from students.networks.compiling import Array, compiled, inlined, internal
from students.networks.layers import Net, backward, forward, forward_read, read_frames
from students.ppo.rollout import Samples

NOT_FINITE = -1
HALF_LOG_TWO_PI = np.float32(np.log(2 * np.pi) / 2)


class Head(NamedTuple):
    """How the actor's outputs give a policy: normal if there is a `log_std`, else categorical."""

    edges: Array
    learned: Array
    """These two are as in `actions.Choices`."""
    log_std: Array
    """The end of the learner's parameters."""
    room: Array
    """[one of the tables below, output or part, sample]"""


TABLES = 5
_OUTPUTS, _PROBABILITIES, _OFFSETS, _ACTIONS, _SUMS = range(TABLES)
"""An offset is subtracted from a part's logits to get their log-probabilities."""


class Learner(NamedTuple):
    """Both networks, which lie in one flat array so that one step of Adam moves them both."""

    actor: Net
    critic: Net
    """It works in the actor's room, and so shares what that has read from the frames."""
    parameters: Array
    critic_start: int
    adam: Adam
    pulls: Array
    """The objective's derivative by each log π(action) of a minibatch."""
    head: Head


class Loss(NamedTuple):
    clip_range: float
    entropy_weight: float
    value_weight: float


@internal
def _read_policy(head: Head, actor: Net, masks: Array, rows: Array) -> None:
    """Fill the head's outputs from the actor, and a categorical policy's other tables."""
    room, first, size = head.room, actor.layers[-1].writes, len(rows)
    for value in range(len(head.learned)):
        outputs, column = room[_OUTPUTS, value], np.uint64(first + value)
        for i in range(size):
            outputs[i] = actor.activations[i, column]
    for part in range(len(head.edges) - 1):
        values = range(np.uint32(head.edges[part]), np.uint32(head.edges[part + 1]))
        highest, totals = room[_OFFSETS, part], room[_SUMS, 0]
        for i in range(size):
            highest[i], totals[i] = -np.inf, 0
        for value in values:
            logits, allowed = room[_OUTPUTS, value], room[_PROBABILITIES, value]
            for i in range(size):
                allowed[i] = logits[i] if masks[np.uint64(rows[i]), value] else -np.inf
            for i in range(size):
                highest[i] = allowed[i] if allowed[i] > highest[i] else highest[i]
        for value in values:
            probabilities = room[_PROBABILITIES, value]
            for i in range(size):
                probabilities[i] = np.exp(probabilities[i] - highest[i])
                totals[i] += probabilities[i]
        for value in values:
            probabilities = room[_PROBABILITIES, value]
            for i in range(size):
                probabilities[i] /= totals[i]
        for i in range(size):
            highest[i] += np.log(totals[i])


@internal
def _log_probabilities(head: Head, actions: Array, rows: Array) -> None:
    """After `_read_policy`, fill the head's actions from these rows, and its sums with log π."""
    room, totals = head.room, head.room[_SUMS, 0]
    totals[: len(rows)] = 0
    for part in range(actions.shape[1]):
        taken = room[_ACTIONS, part]
        for i in range(len(rows)):
            taken[i] = actions[np.uint64(rows[i]), part]
        if len(head.log_std):
            log_std, means = head.log_std[part], room[_OUTPUTS, part]
            precision = np.exp(-log_std)
            for i in range(len(rows)):
                z = (taken[i] - means[i]) * precision
                totals[i] -= np.float32(0.5) * z * z + log_std + HALF_LOG_TWO_PI
        else:
            logits, offsets = room[_OUTPUTS, head.edges[part] :], room[_OFFSETS, part]
            for i in range(len(rows)):
                totals[i] += logits[np.uint32(taken[i]), i] - offsets[i]


@compiled
def sample(
    actor: Net,
    parameters: Array,
    head: Head,
    frames: Array,
    masks: Array,
    draws: Array,
    actions: Array,
    log_probabilities: Array,
) -> bool:
    """Fill the last two arrays for each frame, and return whether the policy was finite."""
    forward(actor, parameters, frames)
    room, rows = head.room, actor.in_order[: len(frames)]
    _read_policy(head, actor, masks, rows)
    for part in range(actions.shape[1]):
        if len(head.log_std):
            deviation = np.exp(head.log_std[part])
            for i in range(len(rows)):
                actions[i, part] = room[_OUTPUTS, part, i] + deviation * draws[i, part]
            continue
        probabilities = room[_PROBABILITIES, head.edges[part] : head.edges[part + 1]]
        for i in range(len(rows)):
            left, chosen = draws[i, part], 0
            for value in range(len(probabilities)):
                chosen = value if (probabilities[value, i] > 0) & (left >= 0) else chosen
                left -= probabilities[value, i]
            actions[i, part] = chosen
    _log_probabilities(head, actions, rows)
    logs, finite = room[_SUMS, 0], True
    for i in range(len(rows)):
        log_probabilities[i] = logs[i]
        finite &= np.isfinite(logs[i])
    return finite


@inlined
def _mean_and_deviation(advantages: Array, batch: Array) -> tuple[float, float]:
    total = squares = 0.0
    for row in batch:
        total += advantages[row]
    mean = total / len(batch)
    for row in batch:
        squares += (advantages[row] - mean) ** 2
    return mean, np.sqrt(squares / (len(batch) - 1)) + 1e-8


@internal
def _categorical_errors(head: Head, pulls: Array, bonus: float) -> None:
    """Replace the head's outputs by the loss's derivatives. `bonus` weighs the entropy."""
    room, size = head.room, len(pulls)
    for part in range(len(head.edges) - 1):
        values = range(np.uint32(head.edges[part]), np.uint32(head.edges[part + 1]))
        offsets, taken, entropies = room[_OFFSETS, part], room[_ACTIONS, part], room[_SUMS, 0]
        entropies[:size] = 0
        for value in values:
            logs, probabilities = room[_OUTPUTS, value], room[_PROBABILITIES, value]
            for i in range(size):
                logs[i] -= offsets[i]
                entropies[i] -= probabilities[i] * logs[i]
        for value in values:
            logs, probabilities = room[_OUTPUTS, value], room[_PROBABILITIES, value]
            place, learned = np.float32(value - head.edges[part]), head.learned[value]
            for i in range(size):
                by_objective = pulls[i] * ((taken[i] == place) - probabilities[i])
                by_entropy = -probabilities[i] * (logs[i] + entropies[i])
                error = -(by_objective + bonus * by_entropy) / size * learned
                logs[i] = error if abs(error) > 1e-20 else 0  # or products become denormal


@internal
def _normal_errors(head: Head, pulls: Array, bonus: float, gradient: Array) -> None:
    """As `_categorical_errors`. It also adds the derivatives by `log_std`, which end `gradient`."""
    size, by_log_std = len(pulls), gradient[len(gradient) - len(head.log_std) :]
    for part in range(len(head.log_std)):
        means, taken = head.room[_OUTPUTS, part], head.room[_ACTIONS, part]
        precision = np.exp(-head.log_std[part])
        for i in range(size):
            z, pull = (taken[i] - means[i]) * precision, pulls[i] / size
            means[i] = -pull * z * precision
            by_log_std[part] -= pull * (z * z - 1) + bonus / size


@internal
def _actor_errors(
    learner: Learner, loss: Loss, normalize: bool, samples: Samples, batch: Array
) -> None:
    """The derivative by the outputs of the clipped objective and the entropy bonus, negated."""
    actor, head, pulls = learner.actor, learner.head, learner.pulls[: len(batch)]
    mean, deviation = 0.0, 1.0
    if normalize and len(batch) > 1:
        mean, deviation = _mean_and_deviation(samples.advantages, batch)
    _read_policy(head, actor, samples.masks, batch)
    _log_probabilities(head, samples.actions, batch)
    ratios = head.room[_SUMS, 0]
    for i in range(len(batch)):
        row = np.uint64(batch[i])
        ratios[i] = np.exp(ratios[i] - samples.log_probabilities[row])
        pulls[i] = samples.advantages[row]
    for i in range(len(batch)):
        ratio, advantage = ratios[i], (pulls[i] - mean) / deviation
        clipped = ratio > 1 + loss.clip_range if advantage > 0 else ratio < 1 - loss.clip_range
        pulls[i] = 0.0 if clipped else ratio * advantage
    if len(head.log_std):
        _normal_errors(head, pulls, loss.entropy_weight, learner.adam.gradient)
    else:
        _categorical_errors(head, pulls, loss.entropy_weight)
    for value in range(len(head.learned)):
        errors, column = head.room[_OUTPUTS, value], np.uint64(actor.layers[-1].writes + value)
        for i in range(len(batch)):
            actor.activations[i, column] = errors[i]


@internal
def _critic_errors(critic: Net, loss: Loss, returns: Array, batch: Array) -> None:
    """The derivative of the weighted mean squared error."""
    values = critic.activations[:, critic.layers[-1].writes]
    scale = 2 * loss.value_weight / len(batch)
    for i, row in enumerate(batch):
        values[i] = scale * (values[i] - returns[row])


@internal
def _gradient(
    learner: Learner, loss: Loss, normalize: bool, samples: Samples, batch: Array
) -> None:
    parameters, gradient, split = learner.parameters, learner.adam.gradient, learner.critic_start

    forward_read(learner.actor, parameters[:split], samples.frames, batch)
    _actor_errors(learner, loss, normalize, samples, batch)
    backward(learner.actor, parameters[:split], gradient[:split], len(batch))

    forward_read(learner.critic, parameters[split:], samples.frames, batch)
    _critic_errors(learner.critic, loss, samples.returns, batch)
    backward(learner.critic, parameters[split:], gradient[split:], len(batch))


@compiled
def train(
    learner: Learner,
    loss: Loss,
    rates: Rates,
    normalize: bool,
    samples: Samples,
    orders: Array,
    updates: int,
) -> int:
    """An epoch for each row of `orders`. Returns the new count of updates, or NOT_FINITE."""
    read_frames(learner.actor, samples.frames)
    size = len(learner.pulls)
    for epoch in range(len(orders)):
        for start in range(0, orders.shape[1], size):
            _gradient(learner, loss, normalize, samples, orders[epoch][start : start + size])
            norm = gradient_norm(learner.adam.gradient)
            if not np.isfinite(norm):
                return NOT_FINITE
            updates += 1
            adam_step(learner.parameters, learner.adam, rates, norm, updates)
    return updates
