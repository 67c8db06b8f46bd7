"""The interface of a teacher, and the report that it bases its decisions on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from ecorl_ma.core.knobs import Knob, Shaping
from ecorl_ma.core.levels import Episode, Level
from ecorl_ma.core.world import Spawns

PROBE_TASKS = 10


@dataclass(frozen=True, kw_only=True)
class LessonStats:
    """What happened in one lesson, which is the steps between two decisions of the teacher.

    With several worlds, the counts are totals over all of them.

    Args:
        shaping: The value of every knob during the lesson. If the values changed within it, those
            that were in force for the most steps.
        steps: The student's steps.
        reward: The sum of the task's reward, without reward-shaping terms.
        solves: The number of steps that solved the task.
        episodes: The number of episodes that ended.
        spawns: Statistics of the objects that were placed.
        played: Each shaping that was in force, with its number of steps.
    """

    shaping: Shaping
    steps: int
    reward: float
    solves: int
    episodes: int
    spawns: Spawns = field(default_factory=Spawns)
    played: Sequence[tuple[Shaping, int]] = ()


class ProbeResult(NamedTuple):
    """The result of a probe, in which a teacher tests the student without training it.

    Attributes:
        score: The mean score over the probe's levels.
        success: The share of those levels on which the student succeeded.
        steps: The environment steps that the probe took.
    """

    score: float
    success: float
    steps: int


class Prober(Protocol):
    """Makes levels and tests the student on them. Teachers reach it through their report."""

    spent: int
    steps_per_task: int
    scores_success: bool
    run_arguments: Mapping[str, Any]

    def __call__(self, shaping: Shaping, tasks: int = PROBE_TASKS) -> ProbeResult: ...

    def draw_level(self, shaping: Mapping[str, Any]) -> Level: ...

    def edit_level(self, level: Level, edits: int) -> Level: ...

    def play_levels(self, levels: Iterable[Level], repeats: int) -> list[Episode]: ...


@dataclass(frozen=True, kw_only=True)
class LessonReport:
    """Everything that a teacher is told when it makes a decision.

    Args:
        step: The student's training steps so far, over all episodes.
        budget: The total training steps of the run; None if not known.
        knobs: The task's knobs, by name.
        rng: The teacher's own random generator. Use it to keep runs reproducible.
        last: Statistics of the latest finished lesson; None during the first.
        probe: `probe(shaping, tasks=10)` tests the student, without training it, on `tasks` new
            levels and returns a `ProbeResult`. Knobs that `shaping` leaves out are as in
            validation. `probe.spent` counts the steps of all probes so far. `probe.scores_success`
            is whether the task's score is the share of levels solved.
        lesson_steps: The steps between two calls of `decide`.
        episodic: Whether training has episodes, or is one life with no resets.
        episodes: The training episodes that have ended since the previous call of the same method,
            `decide` or `next_level`.
        shaping: The current shaping, which is what `decide` last returned.
        notes: What `note` has been given.
    """

    step: int
    budget: int | None
    knobs: Mapping[str, Knob]
    rng: np.random.Generator
    last: LessonStats | None
    probe: Prober
    lesson_steps: int = 500
    episodic: bool = True
    episodes: Sequence[Episode] = ()
    shaping: Shaping = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        """Give the reason for this decision. It is stored with the lesson, and shown in the report.

        The notes of one call are joined. They replace those of an earlier call in the same lesson,
        as of `next_level`. The report groups notes that differ only in their numbers.

        Args:
            text: Such as "held: success 0.42 is below 0.5". The first 300 characters are kept.
        """
        self.notes.append(str(text))

    def can_afford_probe(self, tasks: int = PROBE_TASKS) -> bool:
        """Whether one more probe is sure to keep the total probe steps within the training steps.

        Args:
            tasks: The number of levels in that probe.
        """
        return self.probe.spent + tasks * self.probe.steps_per_task <= self.step

    def draw_level(self, shaping: Mapping[str, Any] | None = None) -> Level:
        """Draw a new random level. It is never a validation level or one of a test suite.

        Args:
            shaping: The level's knob values; by default the current shaping.
        """
        return self.probe.draw_level(self.shaping if shaping is None else shaping)

    def edit_level(self, level: Level, edits: int = 1) -> Level:
        """Return a mutated copy of a level.

        The task defines the mutation. By default it moves one knob a little.

        Args:
            level: The level to start from.
            edits: The number of mutations to apply.
        """
        return self.probe.edit_level(level, edits)

    def probe_levels(self, levels: Iterable[Level], repeats: int = 1) -> list[Episode]:
        """Have the student play levels without learning. The steps count as probe steps.

        Args:
            levels: The levels to play.
            repeats: How many times to play each.

        Returns:
            `repeats` episodes of the first level, then of the second, and so on.
        """
        return self.probe.play_levels(levels, repeats)


class Teacher(Protocol):
    """A curriculum: chooses what the student trains on, with `decide`, `next_level` or both.

    Besides `decide`, it may have these members:

    * `next_level(report)` is called before each episode. It returns a `Level`, or None for a new
      random level under the current shaping.
    * `check(context)` is called before training, and raises `InputError` if the teacher's options
      do not fit the task.
    * `check_info(info)` does so if the env's `info` lacks what the teacher reads. A study calls it
      before training, with the last `info` of a random episode.
    * `ranges(context)` returns what `tune` searches: by option, `(low, high)` or a list of choices.
    * `needs_values = True` declares that the teacher reads `Episode.values`.
    * `ignores_episodes = True` leaves `report.episodes` empty, which saves recording them. A
      subclass does not inherit it.
    """

    def decide(self, report: LessonReport) -> Shaping:
        """Choose the knob values for the next lesson.

        Args:
            report: The training so far, and the means to test the student.

        Returns:
            A dict from knob names to values. A knob that is left out has the task's default.
        """
        ...
