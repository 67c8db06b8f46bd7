from typing import Annotated

from pydantic import Field

from ecorl_ma import LessonReport, Level
from ecorl_ma.options import Count, Positive, Share, checked
from teachers.levels.base import LevelKnobs
from teachers.levels.plr import PLR, Score

ReplayChance = Annotated[float, Field(gt=0, le=1)]  # at 0 the student would never train


class RobustPLR(PLR):
    """Robust PLR: the student trains only on replayed levels, never on new ones (Jiang et al.).

    New random levels are scored by probes, in which the student plays without learning.

    Args:
        score: How a level is scored: "value-loss", "positive-value-loss", "max-mc" or "mna".
        size: The capacity of the level buffer, as in PLR. Probes fill half of it before training.
        replay: The probability of going on to replay a level, rather than first queueing another
            random one for a probe.
        temperature: β. Lower values favour the highest-scoring levels more.
        staleness: ρ, the share of replays chosen by time since last played instead of by score.
        gae_lambda: The λ of the advantage estimates, in all scores but "max-mc".
        batch: How many new levels are queued before they are probed together, which is faster.
        knobs: The knobs to draw for each new level; by default spawn_distance and any head_start,
            or else all. With "none", levels differ only by their seed.
    """

    @checked
    def __init__(
        self,
        *,
        score: Score = "mna",
        size: Count | None = None,
        replay: ReplayChance = 0.5,
        temperature: Positive = 0.3,
        staleness: Share = 0.3,
        gae_lambda: Share = 0.95,
        batch: Count = 64,
        knobs: LevelKnobs = (),
    ) -> None:
        super().__init__(
            score=score,
            size=size,
            replay=replay,
            temperature=temperature,
            staleness=staleness,
            gae_lambda=gae_lambda,
            knobs=knobs,
        )
        self.batch = batch
        self.waiting: list[Level] = []

    def next_level(self, report: LessonReport) -> Level:
        self.learn_from(report)
        while not self.buffer.half_full:
            self.waiting += [self.fresh_level(report) for _ in range(self.batch)]
            self.probe_waiting(report)
        while report.rng.random() >= self.replay:
            self.waiting.append(self.fresh_level(report))
        if len(self.waiting) >= self.batch:
            self.probe_waiting(report)
        self.note_scores(report)
        return self.buffer.sample(report.rng)

    def probe_waiting(self, report: LessonReport) -> None:
        for episode in report.probe_levels(self.waiting):
            self.offer(episode)
        self.waiting = []
