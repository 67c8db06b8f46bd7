"""Playing a policy on a batch of levels, and computing its validation score."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space

from ecorl_ma.core.acting import Exploration, Move, checked_actions, sampled
from ecorl_ma.core.student import Policy
from ecorl_ma.core.task import Task, Validation, validation_fields
from ecorl_ma.core.world import Trials
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.isolation import OwnGenerators
from ecorl_ma.support.seeding import split_seed, validation_task_seeds

VALIDATION_SHARE = 0.25
_ENOUGH_TASKS = _ENOUGH_VALIDATIONS = 10
_FEWEST_VALIDATIONS = 4


def validation_for(task: Task, asked: Validation | Mapping[str, Any] | None) -> Validation:
    return task.validation_with(validation_fields(asked))


def usual_validation(
    tasks: Sequence[Task], asked: Mapping[str, Any], steps: int, lessons: Sequence[int]
) -> tuple[dict[str, Any], int]:
    """The changes to the tasks' protocols, and the steps between validations, if none are given.

    Where validation is as slow as training it gets `VALIDATION_SHARE` of the run's `steps`,
    reckoning that every level lasts to its limit. A curve first gives up levels, down to 10, then
    points, down to 4, and then the remaining levels. Too few levels make `auc` noisy, which its
    interval shows, but too few points make it wrong.
    """
    changes = dict(asked)
    every = whole_lessons(max(task.defaults.eval_every for task in tasks), lessons)
    slow = [task for task in tasks if task.fewest_validation_tasks]
    if not slow:
        return changes, every
    protocols = [task.validation_with(asked) for task in slow]
    longest = max(each.steps * len(_epsilons(each)) for each in protocols)
    plays = int(steps * VALIDATION_SHARE) // longest
    levels = max(each.tasks for each in protocols)
    if "tasks" not in asked and len(slow) == len(tasks):
        wanted = min(max(plays // _ENOUGH_VALIDATIONS, _ENOUGH_TASKS), plays // _FEWEST_VALIDATIONS)
        if (fewer := max(wanted, *(task.fewest_validation_tasks or 1 for task in slow))) < levels:
            changes["tasks"] = levels = fewer
    gaps, common = max(1, plays // levels - 1), math.lcm(*lessons)
    return changes, max(every, math.ceil(steps / gaps / common) * common)


def whole_lessons(steps: int, lessons: Sequence[int]) -> int:
    """The number nearest to `steps` at which lessons of all these lengths end."""
    common = math.lcm(*lessons)
    return max(1, round(steps / common)) * common


def check_eval_every(steps: int, lessons: Sequence[int]) -> None:
    """Validation happens between lessons, when the student has made all its updates."""
    for lesson in lessons:
        if steps % lesson:
            raise InputError(
                f"eval_every={steps} must be a whole number of lessons of {lesson} "
                f"steps; the nearest is {whole_lessons(steps, lessons)}"
            )


class CurvePoint(NamedTuple):
    step: int
    score: float
    greedy_score: float


class ValidationScores(NamedTuple):
    score: float
    greedy_score: float


def _epsilons(validation: Validation) -> list[float]:
    """Each level is played with the validation ε and, if that is not 0, once more without it."""
    return [validation.epsilon, 0.0] if validation.epsilon else [0.0]


def validate(task: Task, policy: Policy, validation: Validation, run_seed: int) -> ValidationScores:
    """Score `policy` with and without the validation ε. Every call draws the same numbers."""
    epsilons, steps = _epsilons(validation), validation.steps
    seeds = validation_task_seeds(run_seed, validation.tasks)
    own_seed = split_seed(run_seed).validation
    with OwnGenerators(own_seed):  # or an env that draws on the global ones would disturb training
        trials = task.trials(np.tile(seeds, len(epsilons)), {}, steps)
        epsilon = np.repeat(epsilons, len(trials.done) // len(epsilons))
        rng = np.random.default_rng(own_seed)
        for _ in play(trials, policy, task.action_space, steps, epsilon, rng, validation.sample):
            pass
        means = trials.scores().reshape(len(epsilons), -1).mean(axis=1)
    return ValidationScores(float(means[0]), float(means[-1]))


def play(
    trials: Trials,
    policy: Policy,
    action_space: Space,
    steps: int,
    epsilon: float | np.ndarray,
    rng: np.random.Generator,
    sample: bool = False,
) -> Iterator[Move]:
    """Step `trials` to their end; yield each step once it is taken."""
    if hasattr(trials, "play"):  # its rows have several agents
        yield from trials.play(policy, steps, epsilon, rng, sample)
        return
    policy = sampled(policy, rng) if sample else policy
    rows = len(trials.done)
    explore = Exploration(action_space, (steps, rows), epsilon, rng)
    plan = getattr(policy, "plan", None)  # the planner's privileged hook to the full state
    starts, later = np.ones(rows, bool), np.zeros(rows, bool)
    for step in range(steps):
        playing = ~trials.done
        if not np.count_nonzero(playing):
            return
        observations, masks = trials.observations(), trials.masks()
        chosen = plan(trials) if plan else policy.act(observations, masks=masks, starts=starts)
        actions = explore(step, checked_actions(chosen, action_space, rows), masks)
        trials.step(actions)
        starts = later
        yield Move(playing, observations, masks, actions)
