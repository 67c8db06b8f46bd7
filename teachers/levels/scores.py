"""How much a student has left to learn on a level, estimated from its episodes there."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_LONGEST_RETURN = 256  # in steps. At λ = 0.95, longer returns have a weight of 2 × 10⁻⁶ in all


def td_errors(
    rewards: np.ndarray, values: np.ndarray, last_value: float, discount: float
) -> np.ndarray:
    """Each step's temporal-difference error.

    `last_value` is the value after the last step: 0 if the episode terminated, but not if a time
    limit cut it short.
    """
    return rewards + discount * np.append(values[1:], last_value) - values


def advantages(errors: np.ndarray, discount: float, gae_lambda: float) -> np.ndarray:
    """Each step's generalised advantage estimate (GAE), from the `td_errors`."""
    decay, ahead = discount * gae_lambda, 0.0
    backwards = [ahead := error + decay * ahead for error in errors[::-1].tolist()]
    return np.array(backwards[::-1])


def value_loss(advantages: np.ndarray) -> float:
    """The mean absolute advantage (Jiang et al., 2021)."""
    return float(np.abs(advantages).mean())


def positive_value_loss(advantages: np.ndarray) -> float:
    """The mean advantage, with the negative ones counted as 0 (Jiang et al., 2021b)."""
    return float(np.maximum(advantages, 0).mean())


def max_monte_carlo(best_return: float, values: np.ndarray) -> float:
    """The mean gap between the level's best return so far and the values (Jiang et al., 2021b)."""
    return float(best_return - values.mean())


def maximised_negative_advantage(errors: np.ndarray, discount: float, gae_lambda: float) -> float:
    """MNA (Mead et al., 2025, equations 10 and 11), from the `td_errors`.

    From each step, every n-step return falls short of the best among the value and the returns up
    to n. The shortfalls are mixed by λ as in GAE, and summed over the steps.
    """
    n = np.arange(min(len(errors), _LONGEST_RETURN))
    ahead = sliding_window_view(np.append(errors, np.zeros(n[-1])), len(n))
    gains = (ahead * discount**n).cumsum(axis=1)  # each n-step return, less the value
    shortfalls = np.maximum.accumulate(gains.clip(min=0), axis=1) - gains
    weights = -np.diff(gae_lambda**n, append=0)  # the longest return takes all that is left
    return float(shortfalls.sum(axis=0) @ weights)


def learnability(success_rate: np.ndarray) -> np.ndarray:
    """s (1 − s): highest where the student succeeds half the time (Rutherford et al., 2024)."""
    return success_rate * (1 - success_rate)
