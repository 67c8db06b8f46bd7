import math
from typing import Any

import numpy as np

from ecorl_ma import Context, InputError, LessonReport, Level
from ecorl_ma.options import Count, Share, checked
from teachers.knobs import Several
from teachers.levels.base import DrawsLevels, LevelKnobs
from teachers.levels.buffer import LevelBuffer
from teachers.levels.scores import learnability


class SFL(DrawsLevels):
    """Sampling For Learnability: trains on levels solved about half the time (Rutherford et al.).

    At intervals it probes many random levels, and keeps those with the highest s(1 − s), where s is
    the student's success rate on the level. It needs episodic training.

    Args:
        every: The training steps between two searches for such levels.
        candidates: The number of random levels that each search probes.
        repeats: How many times each candidate is played, to estimate its success rate.
        size: The number of candidates that are kept until the next search.
        replay: The probability that an episode is on a kept level, rather than on a new random one.
        knobs: The knobs to draw for each new level; by default spawn_distance and any head_start,
            or else all. With "none", levels differ only by their seed.
    """

    needs_values = False
    revision = 2

    @checked
    def __init__(
        self,
        *,
        every: Count = 25_000,
        candidates: Count = 400,
        repeats: Several = 4,
        size: Count = 50,
        replay: Share = 0.5,
        knobs: LevelKnobs = (),
    ) -> None:
        if size > candidates:
            raise InputError(f"size={size} levels cannot be kept of candidates={candidates}")
        self.every = every
        self.candidates = candidates
        self.repeats = repeats
        self.size = size
        self.replay = replay
        self.knobs = knobs
        self._next_search = 0
        self._found = ""

    def next_level(self, report: LessonReport) -> Level:
        if report.step >= self._next_search:
            self._search(report)
            self._next_search = (report.step // self.every + 1) * self.every
        report.note(self._found)
        if report.rng.random() < self.replay:
            return self.buffer.sample(report.rng)
        return self.fresh_level(report)

    def ranges(self, context: Context) -> dict[str, Any]:
        return {"every": (5_000, 100_000), "size": (10, 200), "replay": (0.2, 0.95)}

    def _search(self, report: LessonReport) -> None:
        levels = [self.fresh_level(report) for _ in range(self.candidates)]
        solved = [episode.solved for episode in report.probe_levels(levels, self.repeats)]
        success_rates = np.reshape(solved, (len(levels), self.repeats)).mean(axis=1)
        never, always = (success_rates == 0).sum(), (success_rates == 1).sum()
        self._found = f"of {len(levels)} levels tried, {never} never solved and {always} always"
        # With these settings the buffer keeps the highest scores, and draws them uniformly.
        self.buffer = LevelBuffer(self.size, temperature=math.inf, staleness=0)
        for level, score in zip(levels, learnability(success_rates), strict=True):
            self.buffer.offer(level, score)
