"""Advancing a model by an exact number of steps, as one long `learn` call would have.

SB3's `learn` rounds up to whole rollouts and measures its schedules against the call, so a few of
the model's attributes are replaced while it runs.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.type_aliases import TrainFreq, TrainFrequencyUnit
from stable_baselines3.common.utils import ConstantSchedule

from ecorl_ma import InputError
from students.sb3.acting import acting_policy

_SCHEDULES = ("lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule")


def rollout_of(model: BaseAlgorithm) -> tuple[str, int]:
    """The option that sets each world's steps between two rounds of updates, and its value."""
    if isinstance(model, OnPolicyAlgorithm):
        return "n_steps", model.n_steps
    if not isinstance(model, OffPolicyAlgorithm):
        raise InputError(f"{type(model).__name__} is not an on-policy or off-policy SB3 algorithm")
    assert isinstance(model.train_freq, TrainFreq)
    if model.train_freq.unit is not TrainFrequencyUnit.STEP:
        raise InputError("train_freq must count steps: training may have no episodes")
    return "train_freq", model.train_freq.frequency


def has_schedule(model: BaseAlgorithm) -> bool:
    """Whether anything in the model may follow the progress of training."""
    if not type(model).__module__.startswith(("stable_baselines3.", "sb3_contrib.")):
        return True  # a subclass may read the progress itself
    schedules = (getattr(model, name, None) for name in _SCHEDULES)
    values = (getattr(schedule, "value_schedule", schedule) for schedule in schedules)
    return any(callable(value) and not isinstance(value, ConstantSchedule) for value in values)


def advance(model: Any, steps: int, budget: int) -> None:
    def measure_progress(step: int, _end_of_call: int) -> None:
        model._current_progress_remaining = max(0.0, 1 - step / budget)

    # Like SB3's rollout lengths, `rollout`, `left` and `done` count the steps of one world.
    (_, rollout), worlds = rollout_of(model), model.n_envs
    end = model.num_timesteps + steps
    with _replaced(
        model,
        policy=acting_policy(model),
        _update_current_progress_remaining=measure_progress,
        _setup_learn=functools.partial(_set_up, model),
        train=functools.partial(_train, model, model.train),
    ):
        while (left := (end - model.num_timesteps) // worlds) > 0:
            done = model.num_timesteps // worlds % rollout
            if done or left < rollout:
                _learn_part(model, min(left, rollout - done), done, rollout)
            else:
                _learn(model, left - left % rollout)


def _set_up(model: BaseAlgorithm, *arguments: Any, **keywords: Any) -> Any:
    """Call SB3's `_setup_learn` without letting it reset the action noise at every lesson."""
    noise = model.action_noise if model.num_timesteps else None
    with _replaced(noise, reset=_nothing) if noise else nullcontext():
        return type(model)._setup_learn(model, *arguments, **keywords)


def _train(model: Any, train: Callable[..., None], **keywords: Any) -> None:
    """Hindsight replay samples only from whole episodes, so it waits for the first."""
    replay = getattr(model, "replay_buffer", None)
    if not isinstance(replay, HerReplayBuffer) or replay.ep_length.any():
        train(**keywords)


def _learn(model: BaseAlgorithm, steps: int) -> None:
    total = steps * model.n_envs
    model.learn(total, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]


def _learn_part(model: Any, steps: int, done: int, rollout: int) -> None:
    """Add `steps` steps to a rollout that has `done`; train only if that completes it."""
    changes: dict[str, Any] = {} if done + steps == rollout else {"train": _nothing}
    if isinstance(model, OnPolicyAlgorithm):
        keep_buffer = {"reset": _nothing} if done else {}
        with (
            _replaced(model, n_steps=steps, **changes),
            _replaced(model.rollout_buffer, **keep_buffer),
        ):
            _learn(model, steps)
        return
    if model.gradient_steps < 0:  # "as many as the rollout had steps"
        changes["gradient_steps"] = rollout * model.n_envs
    with _replaced(model, train_freq=TrainFreq(steps, TrainFrequencyUnit.STEP), **changes):
        _learn(model, steps)


def _nothing(*args: Any, **kwargs: Any) -> None:
    pass


@contextmanager
def _replaced(owner: object, **attributes: Any) -> Iterator[None]:
    own = vars(owner)
    before = {name: own[name] for name in attributes if name in own}
    own.update(attributes)
    try:
        yield
    finally:
        for name in attributes:
            del own[name]
        own.update(before)
