"""A teacher's tools: making levels, and testing the student without training it."""

import functools
import numbers
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ecorl_ma.core.acting import Move, can_sample
from ecorl_ma.core.knobs import Shaping, check_shaping, with_defaults
from ecorl_ma.core.levels import Episode, Level
from ecorl_ma.core.student import Policy
from ecorl_ma.core.task import Task, Validation, check_level
from ecorl_ma.core.teacher import PROBE_TASKS, ProbeResult
from ecorl_ma.core.world import Trials
from ecorl_ma.support.batches import stack, take
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.seeding import fresh_level_seed, probe_task_seeds
from ecorl_ma.training.episodes import Steps, Values
from ecorl_ma.training.evaluation import play

_MOST_DRAWS = 10_000


class Probes:
    """The `probe` of a teacher's report. `spent` counts every step that the student takes here.

    `run_arguments` are those of a `Run` like this one, for a teacher's `Rival`.
    """

    def __init__(
        self,
        task: Task,
        validation: Validation,
        seed: int,
        make_policy: Callable[[], Policy],
        reward: str = "sparse",
        with_values: bool = False,
        held_out: Container[Level] = (),
        run_arguments: Mapping[str, Any] | None = None,
    ) -> None:
        self.run_arguments = run_arguments or {}
        self._held_out = held_out
        self.spent = 0
        self.steps_per_task, self.scores_success = validation.steps, task.scores_success
        self._task, self._reward, self._with_values = task, reward, with_values
        self._epsilon, self._sample = validation.epsilon, validation.sample
        self._rng = np.random.default_rng(seed)
        # A stream of its own, so that the levels drawn do not depend on how much was probed.
        self._level_rng = np.random.default_rng([seed, 1])
        self._make_policy = make_policy

    @property
    def progress(self) -> tuple[int, np.random.Generator, np.random.Generator]:
        """What a saved curriculum keeps of its probes."""
        return self.spent, self._rng, self._level_rng

    def resume(self, progress: tuple[int, np.random.Generator, np.random.Generator]) -> None:
        self.spent, self._rng, self._level_rng = progress

    def __call__(self, shaping: Shaping, tasks: int = PROBE_TASKS) -> ProbeResult:
        _check_count("a probe needs at least 1 task", tasks, least=1)
        task, limit = self._task, self.steps_per_task
        shaping = check_shaping(shaping, task.knobs)
        trials = task.trials(probe_task_seeds(self._rng, tasks), shaping, limit)
        moves = self._play(trials, limit, varied=False)
        row_steps = sum(int(np.count_nonzero(move.playing)) for move in moves)
        steps = row_steps * tasks // len(trials.done)
        self.spent += steps
        return ProbeResult(float(trials.scores().mean()), float(trials.successes().mean()), steps)

    def _play(self, trials: Trials, limit: int, varied: bool) -> Iterator[Move]:
        """As validation does. A `varied` play explores if the policy would else repeat itself."""
        policy, epsilon = self._make_policy(), self._epsilon
        if varied and not (epsilon or (self._sample and can_sample(policy))):
            epsilon = self._task.exploration
        actions = self._task.action_space
        return play(trials, policy, actions, limit, epsilon, self._rng, self._sample)

    def draw_level(self, shaping: Mapping[str, float]) -> Level:
        knobs = self._task.knobs
        return self.level_under(with_defaults(check_shaping(shaping, knobs), knobs))

    def level_under(self, values: Shaping) -> Level:
        """As `draw_level`, given a valid value for every knob."""

        def draw() -> Level:
            seed = fresh_level_seed(self._level_rng)
            return Level(seed, values, self._task.draw_layout(seed, values))

        return self._outside_suites(draw)

    def edit_level(self, level: Level, edits: int) -> Level:
        _check_count("edit_level needs 0 or more edits", edits, least=0)
        self.allowed(level)

        def edit() -> Level:
            child = level
            for _ in range(edits):
                child = self._task.edit(child, self._level_rng)
            return child

        return self._outside_suites(edit)

    def allowed(self, level: object) -> Level:
        """`level`, or an error that says why a teacher may not use it."""
        if (checked := check_level(self._task, level)) in self._held_out:
            raise InputError("this level is in a suite, so no teacher may use it")
        return checked

    def _outside_suites(self, make: Callable[[], Level]) -> Level:
        for _ in range(_MOST_DRAWS):
            if (level := make()) not in self._held_out:
                return level
        raise InputError("every level that the task makes is in a suite: none is left to train on")

    def play_levels(self, levels: Iterable[Level], repeats: int) -> list[Episode]:
        _check_count("probe_levels needs at least 1 repeat", repeats, least=1)
        task = self._task
        rows = [row for level in levels for row in [self.allowed(level)] * repeats]
        if not rows:
            return []
        trials = task.level_trials(rows, self._reward)
        limit = task.horizon or self.steps_per_task
        lengths, rewards, seen, actions = np.zeros(len(rows), int), [], [], []
        for move in self._play(trials, limit, varied=repeats > 1):
            lengths += move.playing
            rewards.append(trials.rewards.copy())
            if self._with_values:
                seen.append((move.observations, move.masks))
                actions.append(move.actions)
        self.spent += int(lengths.sum())
        history = _History([*seen, (trials.observations(), trials.masks())], actions)
        by_step, solved = np.array(rewards, float), trials.successes()
        return [
            Episode(
                level=level,
                rewards=by_step[:steps, row].copy(),
                solved=bool(solved[row]),
                terminated=bool(trials.terminated[row]),
                info=trials.own_info(row),
                estimate=Values(self._make_policy, functools.partial(history.of, row, steps))
                if self._with_values
                else None,
            )
            for row, (level, steps) in enumerate(zip(rows, lengths.tolist(), strict=True))
        ]


class _History:
    """What a batch of trials saw and did, as arrays by step and then by row."""

    def __init__(self, seen: list[tuple[Any, np.ndarray | None]], actions: list[Any]) -> None:
        observations, masks = zip(*seen, strict=True)
        self._observations, self._actions = stack(observations), np.array(actions)
        self._masks = None if masks[0] is None else np.array(masks)

    def of(self, row: int, steps: int) -> Steps:
        seen = np.s_[: steps + 1, row]
        masks = None if self._masks is None else self._masks[seen]
        return take(self._observations, seen), masks, self._actions[:steps, row]


def _check_count(rule: str, count: object, least: int) -> None:
    if not isinstance(count, numbers.Integral) or int(count) < least:
        raise InputError(f"{rule} and a whole number, not {count}")
