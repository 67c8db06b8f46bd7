"""PPO's compiled acting and update. `reference.py` states the same maths in PyTorch.

The layers and the optimiser are those of `students.networks`. This file adds the derivatives of
PPO's loss by the outputs of the actor and the critic.
"""

from typing import NamedTuple

import numpy as np

from students.networks.adam import Adam, Rates, adam_step, gradient_norm
from students.networks.layers import Net, backward, compiled, forward, inlined
from students.ppo.rollout import Samples

Array = np.ndarray

NOT_FINITE = -1
HALF_LOG_TWO_PI = np.float32(np.log(2 * np.pi) / 2)


class Head(NamedTuple):
    """How the actor's outputs give a policy: normal if there is a `log_std`, else categorical."""

    edges: Array
    learned: Array
    """These two are as in `actions.Choices`."""
    log_std: Array
    """The end of the learner's parameters."""
    probabilities: Array
    """Room for one row of the policy."""
    offsets: Array
    """Room for what is subtracted from each part's logits to get their log-probabilities."""


class Learner(NamedTuple):
    """Both networks, which lie in one flat array so that one step of Adam moves them both."""

    actor: Net
    critic: Net
    parameters: Array
    critic_start: int
    adam: Adam
    frames: Array
    """Room for a minibatch."""
    head: Head


class Loss(NamedTuple):
    clip_range: float
    entropy_weight: float
    value_weight: float


@inlined
def _softmax(head: Head, logits: Array, mask: Array) -> None:
    """Fill the head's `probabilities` and `offsets`."""
    probabilities = head.probabilities
    for part in range(len(head.offsets)):
        values = range(np.uint32(head.edges[part]), np.uint32(head.edges[part + 1]))
        highest, total = np.float32(-np.inf), np.float32(0)
        for value in values:
            if mask[value]:
                highest = max(highest, logits[value])
        for value in values:
            probabilities[value] = np.exp(logits[value] - highest) if mask[value] else 0
            total += probabilities[value]
        for value in values:
            probabilities[value] /= total
        head.offsets[part] = highest + np.log(total)


@inlined
def _log_probability(head: Head, outputs: Array, action: Array) -> float:
    """Of the whole action. A categorical policy needs `_softmax` first."""
    total = np.float32(0)
    for part in range(len(action)):
        if len(head.log_std):
            z = (action[part] - outputs[part]) * np.exp(-head.log_std[part])
            total -= np.float32(0.5) * z * z + head.log_std[part] + HALF_LOG_TWO_PI
        else:
            total += outputs[head.edges[part] + int(action[part])] - head.offsets[part]
    return total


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
    outputs = actor.activations[:, actor.layers[-1].writes :]
    for i in range(len(frames)):
        if len(head.log_std):
            for part in range(len(head.log_std)):
                actions[i, part] = outputs[i, part] + np.exp(head.log_std[part]) * draws[i, part]
        else:
            _softmax(head, outputs[i], masks[i])
            for part in range(len(head.offsets)):
                left, first = draws[i, part], head.edges[part]
                for value in range(first, head.edges[part + 1]):
                    if head.probabilities[value] > 0 and left >= 0:
                        actions[i, part] = value - first
                        left -= head.probabilities[value]
        log_probabilities[i] = _log_probability(head, outputs[i], actions[i])
        if not np.isfinite(log_probabilities[i]):
            return False
    return True


@inlined
def _mean_and_deviation(advantages: Array, batch: Array) -> tuple[float, float]:
    total = squares = 0.0
    for row in batch:
        total += advantages[row]
    mean = total / len(batch)
    for row in batch:
        squares += (advantages[row] - mean) ** 2
    return mean, np.sqrt(squares / (len(batch) - 1)) + 1e-8


@inlined
def _categorical_errors(
    head: Head, logits: Array, action: Array, pull: float, bonus: float, size: int, errors: Array
) -> None:
    """One sample's share of `size`. `pull` and `bonus` weigh its log π and its entropy."""
    probabilities = head.probabilities
    for part in range(len(action)):
        values = range(np.uint32(head.edges[part]), np.uint32(head.edges[part + 1]))
        offset, taken = head.offsets[part], head.edges[part] + int(action[part])
        entropy = np.float32(0)
        for value in values:
            entropy -= probabilities[value] * (logits[value] - offset)
        for value in values:
            by_objective = pull * ((value == taken) - probabilities[value])
            by_entropy = -probabilities[value] * (logits[value] - offset + entropy)
            error = -(by_objective + bonus * by_entropy) / size * head.learned[value]
            errors[value] = error if abs(error) > 1e-20 else 0  # or products become denormal


@inlined
def _normal_errors(
    learner: Learner, means: Array, action: Array, pull: float, bonus: float, errors: Array
) -> None:
    """As `_categorical_errors`, with both weights divided already. It adds `log_std`'s gradient."""
    log_std, gradient = learner.head.log_std, learner.adam.gradient
    for part in range(len(action)):
        precision = np.exp(-log_std[part])
        z = (action[part] - means[part]) * precision
        errors[part] = -pull * z * precision
        gradient[len(gradient) - len(log_std) + part] -= pull * (z * z - 1) + bonus


@compiled
def _actor_errors(
    learner: Learner, loss: Loss, normalize: bool, samples: Samples, batch: Array
) -> None:
    """The derivative by the outputs of the clipped objective and the entropy bonus, negated."""
    actor, head, size, bonus = learner.actor, learner.head, len(batch), loss.entropy_weight
    first = actor.layers[-1].writes
    mean, deviation = 0.0, 1.0
    if normalize and size > 1:
        mean, deviation = _mean_and_deviation(samples.advantages, batch)
    for i, row in enumerate(batch):
        outputs, errors = actor.activations[i, first:], actor.errors[i, first:]
        action = samples.actions[row]
        if not len(head.log_std):
            _softmax(head, outputs, samples.masks[row])
        ratio = np.exp(_log_probability(head, outputs, action) - samples.log_probabilities[row])
        advantage = (samples.advantages[row] - mean) / deviation
        clipped = ratio > 1 + loss.clip_range if advantage > 0 else ratio < 1 - loss.clip_range
        pull = 0.0 if clipped else ratio * advantage  # the objective's derivative by log π(action)
        if len(head.log_std):
            _normal_errors(learner, outputs, action, pull / size, bonus / size, errors)
        else:
            _categorical_errors(head, outputs, action, pull, bonus, size, errors)


@compiled
def _critic_errors(critic: Net, loss: Loss, returns: Array, batch: Array) -> None:
    """The derivative of the weighted mean squared error."""
    column, scale = critic.layers[-1].writes, 2 * loss.value_weight / len(batch)
    for i, row in enumerate(batch):
        critic.errors[i, column] = scale * (critic.activations[i, column] - returns[row])


@compiled
def _gradient(
    learner: Learner, loss: Loss, normalize: bool, samples: Samples, batch: Array
) -> None:
    frames = learner.frames[: len(batch)]
    for i, row in enumerate(batch):
        for word in range(frames.shape[1]):
            frames[i, word] = samples.frames[row, word]
    parameters, gradient, split = learner.parameters, learner.adam.gradient, learner.critic_start

    forward(learner.actor, parameters[:split], frames)
    _actor_errors(learner, loss, normalize, samples, batch)
    backward(learner.actor, parameters[:split], gradient[:split], len(batch))

    forward(learner.critic, parameters[split:], frames)
    _critic_errors(learner.critic, loss, samples.returns, batch)
    backward(learner.critic, parameters[split:], gradient[split:], len(batch))


@compiled
def train(
    learner: Learner,
    loss: Loss,
    rates: Rates,
    normalize: bool,
    samples: Samples,
    order: Array,
    updates: int,
) -> int:
    """One update for each minibatch of `order`. Returns the new count of updates, or NOT_FINITE."""
    size = len(learner.frames)
    for start in range(0, len(order), size):
        _gradient(learner, loss, normalize, samples, order[start : start + size])
        norm = gradient_norm(learner.adam.gradient)
        if not np.isfinite(norm):
            return NOT_FINITE
        updates += 1
        adam_step(learner.parameters, learner.adam, rates, norm, updates)
    return updates
