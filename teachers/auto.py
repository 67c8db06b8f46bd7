from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ecorl_ma import Context, Episode, Knob, LessonReport, Shaping
from ecorl_ma.options import Count, Positive, Share, checked
from ecorl_ma.plugins import check_ordered
from teachers.knobs import ControlsKnobs, KnobNames, route

Values = tuple[float, ...]
"""A value for each controlled knob, as a number."""

MOST_REVIEW = 0.5  # failures raise the share of review lessons no further than this
TRAINING_PER_PROBE_STEP = 4  # a probe waits until training has this many times the probe steps


def _setting(knobs: Sequence[Knob], shaping: Mapping[str, Any]) -> Values:
    return tuple(knob.number(shaping[knob.name]) for knob in knobs)


class Route:
    """A sequence of settings from the easiest to the hardest, and the student's place on it.

    The knob `first` moves alone, and then the others move together. `position` is a real number, so
    one noisy result moves it only a little. Lessons mix the two settings on either side of it.
    """

    def __init__(self, knobs: Sequence[Knob], first: Knob) -> None:
        shapings = route([[first], [knob for knob in knobs if knob is not first]])
        self.settings = [_setting(knobs, shaping) for shaping in shapings]
        self.position = 0.0

    def current(self) -> list[Values]:
        return self.settings[int(self.position) : int(self.position) + 2]

    def passed(self) -> list[Values]:
        return self.settings[: int(self.position)]

    def draw(self, rng: np.random.Generator) -> Values:
        return self.settings[int(self.position + rng.random())]

    def move(self, increments: float) -> None:
        self.position = min(max(self.position + increments, 0), len(self.settings) - 1)

    def waits_for(self, other: "Route") -> bool:
        """Whether `other`'s next setting is easier in some knob, and harder in none."""
        mine, theirs = (abs(np.subtract(r.current()[-1], r.settings[0])) for r in (self, other))
        return bool((theirs <= mine).all() and (theirs < mine).any())


class Auto(ControlsKnobs):
    """The recommended teacher: keeps the difficulty where the student succeeds half the time.

    Every knob starts at its easy end. Success above the target rate makes the task harder, and
    success below it makes the task easier. Once a success has ended a training episode, the rate is
    measured on training episodes; until then, by probes.

    It cannot know which knob should get harder first, so it keeps one route from easy to hard for
    each knob, on which that knob moves first. Some lessons review an easier setting, more often if
    the student has begun to fail there.

    Args:
        target: The success rate to aim for.
        gain: The step size: a probe moves the difficulty by gain × (success − target) increments.
        every: The least number of training steps between two probes.
        tasks: The number of levels in each probe. This many training episodes count as one probe.
        knobs: The knobs to control; by default spawn_distance and any head_start, or else all. A
            knob with no easy end moves only if it is named here.
        review: The least share of lessons that review an easier setting.
    """

    revision = 2

    @checked
    def __init__(
        self,
        *,
        target: Share = 0.5,
        gain: Positive = 2.0,
        every: Count = 2500,
        tasks: Count = 10,
        knobs: KnobNames = (),
        review: Share = 0.15,
    ) -> None:
        self.target = target
        self.gain = gain
        self.every = every
        self.tasks = tasks
        self.knobs = knobs
        self.review = review
        self._routes: list[Route] = []
        self._failures: dict[Values, float] = defaultdict(float)  # each one's recent failure rate
        self._trusts_episodes = False
        self._probed_at = 0

    def decide(self, report: LessonReport) -> Shaping:
        self._moved = knobs = self._to_move(report.knobs)
        if not knobs:
            return {}
        self._routes = self._routes or [Route(knobs, first) for first in knobs]
        for episode in report.episodes:
            self._learn_from(episode, report.probe.steps_per_task)
        ready = [r for r in self._routes if not any(map(r.waits_for, self._routes))]
        chosen = ready[report.rng.integers(len(ready))]
        if not self._trusts_episodes:
            self._probe(chosen, report)
        return self._shaping(self._revisit(chosen, report.rng) or chosen.draw(report.rng))

    def check(self, context: Context) -> None:
        check_ordered(self._to_move(context.knobs) or self.controlled(context.knobs))

    def _to_move(self, available: Mapping[str, Knob]) -> list[Knob]:
        return [knob for knob in self.controlled(available) if knob.easy or self.knobs]

    def _learn_from(self, episode: Episode, probe_length: int) -> None:
        # If success ends the episode, training episodes measure what a probe would, at no cost.
        self._trusts_episodes |= episode.solved and episode.terminated
        if not self._trusts_episodes:
            return
        # An episode with a shorter time limit than a probe's counts as only part of a failure.
        cut_short = not (episode.solved or episode.terminated)
        weight = (min(1, episode.steps / probe_length) if cut_short else 1) / self.tasks
        setting = _setting(self._moved, episode.level.shaping)
        self._failures[setting] += weight * (1 - episode.solved - self._failures[setting])
        for each in self._routes:
            if setting in each.current():
                each.move(weight * self.gain * (episode.solved - self.target))

    def _probe(self, chosen: Route, report: LessonReport) -> None:
        waited = report.step - self._probed_at
        thrifty = report.probe.spent * TRAINING_PER_PROBE_STEP <= report.step
        if waited >= self.every and thrifty and report.can_afford_probe(self.tasks):
            success = report.probe(self._shaping(chosen.draw(report.rng)), self.tasks).success
            # A delayed probe counts for up to double, so that costly probes do not slow progress.
            chosen.move(min(waited / self.every, 2) * self.gain * (success - self.target))
            self._probed_at = report.step

    def _revisit(self, chosen: Route, rng: np.random.Generator) -> Values | None:
        """An easier setting to review, or None to train at the route's current position."""
        passed = chosen.passed()
        needs = np.array([self.review + self._failures[setting] for setting in passed])
        if not passed or rng.random() >= min(needs.mean(), max(MOST_REVIEW, self.review)):
            return None
        return passed[rng.choice(len(passed), p=needs / needs.sum())]

    def _shaping(self, setting: Values) -> Shaping:
        return {knob.name: knob.nearest(n) for knob, n in zip(self._moved, setting, strict=True)}
