"""The interfaces of a student and its policy."""

from typing import Any, Protocol

import numpy as np
from gymnasium import Env


class Policy(Protocol):
    """A student's greedy policy, used for evaluation and probes.

    It keeps its own recurrent state, if any, and must not change the student's training.

    These members are optional:

    * `values(observations, *, masks, starts)` returns the value estimate of each observation, in
      the task's reward units, for teachers such as PLR. Its rows are the consecutive steps of
      episodes, and `starts` marks each episode's first. If it has a parameter `actions`, it also
      gets the action taken after each row but the last.
    * `discount` is the discount that those values assume.
    * `sampling(rng)` returns a policy that draws each action as the student does in training.
      Validation plays it where the protocol has `sample`.
    * `members`, on a `ParallelTask`, maps each agent to a policy of its own.
    """

    def act(self, observations: Any, *, masks: np.ndarray | None, starts: np.ndarray) -> np.ndarray:
        """Choose an action for each observation in a batch.

        Args:
            observations: A row for each environment; for a Dict space, a dict of such batches. Row
                i comes from the same environment on every call.
            masks: An int8 array with 1 where an action is allowed; None if all are.
            starts: For each row, whether this is the first step of its episode.

        Returns:
            One action for each row.
        """
        ...


class Student(Protocol):
    """A learning agent, which trains in a Gymnasium environment.

    These members are optional:

    * `weights() -> dict[str, ndarray]` and `load_weights(weights)` let a study store the final
      policy, so that it can be watched, evaluated or fine-tuned later.
    * `ranges(context)` returns what `tune` searches: by option, `(low, high)` or a list of choices.
    * `torch_policy()` lets `ecorl export` trace the policy. It returns a PyTorch module from the
      batches `observations, masks, noise, memory` to `actions, memory`. The last three inputs may
      be None. `noise` is added to logits to draw an action, and `memory` has the module's
      `memory_size` numbers, zeros at an episode's start.
    * `default_worlds` is the number of worlds that it trains on unless the user says, by default 1.
    * `per_agent = True` says that it has a learner for each agent of a `ParallelTask`. Each agent's
      environment is then in `env.of_agent`.
    """

    def learn(self, env: Env, steps: int) -> None:
        """Train, continuing from where the last call stopped.

        Args:
            env: The training environment.
            steps: The exact number of environment steps to take.
        """
        ...

    def policy(self) -> Policy:
        """Return a new `Policy` that acts as the student does now."""
        ...
