"""`Ledger`: the one place that counts steps, enforces time limits and sums lessons up."""

from collections import defaultdict
from collections.abc import Collection
from itertools import groupby
from operator import itemgetter, sub
from typing import Any

from ecorl_ma.core.knobs import Shaping
from ecorl_ma.core.teacher import LessonStats
from ecorl_ma.core.world import Event, Spawns

_Stretch = tuple[Shaping, int]
"""A shaping, and the steps that one world has played under it."""
_SHAPING, _STEPS = itemgetter(0), itemgetter(1)


class Ledger:
    """What has been played in a pool's worlds. It is told of each step, and calls nothing.

    A *round* is a step of all the worlds at once. It costs nothing for a world in which nothing
    happens, because a world's age is kept as the difference from the number of rounds.

    Args:
        worlds: The number of worlds.
        lesson_steps: A lesson is over when the clock reaches a multiple of this.
        time_limit: The age at which an episode is truncated, if any.
        clock: The steps so far, in all the worlds together.
        last_lesson: The latest finished lesson.
        first_solve: The clock at the first solve.

    Attributes:
        lesson_end: The clock at which the present lesson is over.
        shapings: The knob values in effect in each world.
        ended: The worlds that have no episode under way.
    """

    def __init__(
        self,
        worlds: int,
        lesson_steps: int,
        time_limit: int | None,
        clock: int = 0,
        last_lesson: LessonStats | None = None,
        first_solve: int | None = None,
    ) -> None:
        self.clock, self.last_lesson, self.first_solve = clock, last_lesson, first_solve
        self._lesson_steps, self._time_limit = lesson_steps, time_limit or 0
        self.lesson_end = self._next_lesson_end()
        self.shapings: list[Shaping] = [{}] * worlds
        self.ended = set(range(worlds))
        self._rounds = 0
        self._born = [0] * worlds
        self._counted_age = [0] * worlds  # up to which a world's steps are in a stretch or a lesson
        self._limits: dict[int, list[int]] = defaultdict(list)  # by round, who may run out of time
        self._unfiled: set[int] = set()  # whose entry there is missing or out of date

        self._reward, self._solves, self._episodes = 0.0, 0, 0
        self._stretches: dict[int, list[_Stretch]] = defaultdict(list)
        self._spawns: list[Spawns] = []

    def age(self, world: int) -> int:
        """The world's steps since its last reset."""
        return self._rounds - self._born[world]

    def newborn(self) -> list[int]:
        """The worlds that have not stepped since their reset."""
        if not self._unfiled:
            return []
        return [world for world in self._unfiled if self._born[world] == self._rounds]

    def set_time_limit(self, steps: int | None) -> None:
        self._time_limit = steps or 0
        self._unfiled.update(range(len(self._born)))

    def begin_episode(self, world: int, shaping: Shaping) -> None:
        if shaping is not self.shapings[world]:
            self.note_shaping(world, shaping)
        self._counted_age[world] -= self._rounds - self._born[world]
        self._born[world] = self._rounds
        self._unfiled.add(world)
        self.ended.discard(world)

    def note_shaping(self, world: int, shaping: Shaping) -> None:
        """From now on, these are the values in effect in `world`."""
        if shaping != self.shapings[world]:
            age = self._rounds - self._born[world]
            if steps := age - self._counted_age[world]:
                self._stretches[world].append((self.shapings[world], steps))
            self.shapings[world], self._counted_age[world] = shaping, age

    def note_spawns(self, spawns: Spawns) -> None:
        self._spawns.append(spawns)

    def count_step(
        self, world: int, reward: float, solved: bool, terminated: bool, truncated: bool
    ) -> Event | None:
        """Count a step of one world. Returns its event if it was a solve or an end."""
        self.clock += 1
        self._born[world] = born = self._born[world] - 1
        self._unfiled.add(world)
        if self._rounds - born == self._time_limit:
            truncated = not terminated
        elif not (reward or solved or terminated or truncated):
            return None
        event = reward, solved, terminated, truncated
        return event if self._count_event(world, event, self.clock) else None

    def count_round(self, events: dict[int, Event], resting: Collection[int]) -> dict[int, Event]:
        """Count a step of all worlds but the `resting`. Returns events as `count_step` does."""
        self._rounds += 1
        if self._unfiled:
            self._file(resting)
        for world in self._limits.pop(self._rounds, ()):
            if self._rounds - self._born[world] == self._time_limit:
                reward, solved, terminated, _ = events.get(world, (0.0, False, False, False))
                events[world] = reward, solved, terminated, not terminated
        notable = {}
        for world in sorted(events) if len(events) > 1 else events:
            if self._count_event(world, events[world], self.clock + world + 1):
                notable[world] = events[world]
        self.clock += len(self._born) - len(resting)
        return notable

    def truncate(self, world: int) -> Event | None:
        """End the world's episode between two steps. Returns the event, unless it has no steps."""
        if world in self.ended or not self.age(world):
            return None
        self._count_event(world, event := (0.0, False, False, True), self.clock)
        return event

    def end_lesson(self) -> None:
        """Sum up all since the last call as `last_lesson`."""
        ages = [self._rounds - born for born in self._born]
        stretches = list(zip(self.shapings, map(sub, ages, self._counted_age), strict=True))
        for world in sorted(self._stretches, reverse=True):
            stretches[world:world] = self._stretches[world]
        steps: dict[tuple[tuple[str, Any], ...], int] = defaultdict(int)
        for shaping, alike in groupby(filter(_STEPS, stretches), _SHAPING):
            steps[tuple(shaping.items())] += sum(map(_STEPS, alike))
        longest = max(reversed(steps), key=steps.__getitem__)  # a tie goes to the later
        self.last_lesson = LessonStats(
            shaping=dict(longest),
            steps=sum(steps.values()),
            reward=self._reward,
            solves=self._solves,
            episodes=self._episodes,
            spawns=Spawns.merged(self._spawns),
            played=[(dict(shaping), count) for shaping, count in steps.items()],
        )
        self.lesson_end, self._counted_age = self._next_lesson_end(), ages
        self._reward, self._solves, self._episodes = 0.0, 0, 0
        self._stretches.clear()
        self._spawns.clear()

    def _file(self, resting: Collection[int]) -> None:
        for world in resting:
            self._born[world] += 1
        if self._time_limit:
            for world in self._unfiled:
                self._limits[self._born[world] + self._time_limit].append(world)
        self._unfiled = set(resting)

    def _count_event(self, world: int, event: Event, step: int) -> bool:
        """Returns whether the step solved the task or ended the episode."""
        reward, solved, terminated, truncated = event
        self._reward += reward
        if solved:
            self._solves += 1
            self.first_solve = self.first_solve or step
        if terminated or truncated:
            self._episodes += 1
            self.ended.add(world)
        return solved or terminated or truncated

    def _next_lesson_end(self) -> int:
        return (self.clock // self._lesson_steps + 1) * self._lesson_steps
