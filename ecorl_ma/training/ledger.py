"""`Ledger`: the one place that counts steps, enforces time limits and sums lessons up."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from ecorl_ma.core.knobs import Shaping
from ecorl_ma.core.teacher import LessonStats
from ecorl_ma.core.world import Event, Spawns

_Stretch = tuple[Shaping, int]
"""A shaping, and the steps that one world has played under it."""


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
        self._lesson_steps, self._time_limit = lesson_steps, time_limit
        self.lesson_end = self._next_lesson_end()
        self.shapings: list[Shaping] = [{}] * worlds
        self.ended = set(range(worlds))
        self._rounds = 0
        self._born = [0] * worlds
        self._counted_age = [0] * worlds  # up to which a world's steps are in a stretch or a lesson

        self._reward, self._solves, self._episodes = 0.0, 0, 0
        self._stretches: dict[int, list[_Stretch]] = defaultdict(list)
        self._spawns: list[Spawns] = []

    def age(self, world: int) -> int:
        """The world's steps since its last reset."""
        return self._rounds - self._born[world]

    def of_age(self, age: int) -> list[int]:
        """The worlds that have taken just so many steps since their last reset."""
        if (born := self._rounds - age) not in self._born:
            return []
        return [world for world, each in enumerate(self._born) if each == born]

    def set_time_limit(self, steps: int | None) -> None:
        self._time_limit = steps

    def begin_episode(self, world: int, shaping: Shaping) -> None:
        self.note_shaping(world, shaping)
        self._counted_age[world] -= self.age(world)
        self._born[world] = self._rounds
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

    def count_step(self, world: int, event: Event) -> Event | None:
        """Count a step of one world. Returns its event, with the time limit, if it had any."""
        self._born[world] -= 1
        self.clock += 1
        if self._rounds - self._born[world] == self._time_limit:
            event = _at_the_limit(event)
        elif not any(event):
            return None
        self._count_event(world, event, self.clock)
        return event

    def count_round(self, events: dict[int, Event], resting: Collection[int]) -> dict[int, Event]:
        """Count a step of all worlds but the `resting`. Returns the events, with time limits."""
        self._rounds += 1
        for world in resting:
            self._born[world] += 1
        if self._time_limit:
            for world in self.of_age(self._time_limit):
                events[world] = _at_the_limit(events.get(world, (0.0, False, False, False)))
        if events:
            events = dict(sorted(events.items()))
            for world, event in events.items():
                self._count_event(world, event, self.clock + world + 1)
        self.clock += len(self._born) - len(resting)
        return events

    def end_lesson(self) -> None:
        """Sum up all since the last call as `last_lesson`."""
        steps: dict[tuple[tuple[str, Any], ...], int] = defaultdict(int)
        ages = [self._rounds - born for born in self._born]
        for world, shaping in enumerate(self.shapings):
            for earlier, count in self._stretches.get(world, ()):
                steps[tuple(earlier.items())] += count
            if count := ages[world] - self._counted_age[world]:
                steps[tuple(shaping.items())] += count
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

    def _count_event(self, world: int, event: Event, step: int) -> None:
        reward, solved, terminated, truncated = event
        self._reward += reward
        if solved:
            self._solves += 1
            self.first_solve = self.first_solve or step
        if terminated or truncated:
            self._episodes += 1
            self.ended.add(world)

    def _next_lesson_end(self) -> int:
        return (self.clock // self._lesson_steps + 1) * self._lesson_steps


def _at_the_limit(event: Event) -> Event:
    reward, solved, terminated, _ = event
    return reward, solved, terminated, not terminated
