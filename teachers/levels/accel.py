from typing import Any, Literal

from ecorl_ma import Context, LessonReport, Level
from ecorl_ma.options import Count, Positive, Share, checked
from teachers.levels.plr import Score
from teachers.levels.robust_plr import ReplayChance, RobustPLR


class ACCEL(RobustPLR):
    """ACCEL: robust PLR that evolves harder levels by mutating easy ones (Parker-Holder et al.).

    After each training episode, a mutated copy of its level is probed and offered to the buffer.

    Args:
        edits: The number of mutations applied to each copy. The task defines what a mutation is.
        start: The knob values of new random levels: "easy" for the easy ends, or "task" for the
            task's defaults.
        score: How a level is scored: "value-loss", "positive-value-loss", "max-mc" or "mna".
        size: The capacity of the level buffer, as in PLR.
        replay: The probability of going on to replay a level, rather than first queueing another
            random one for a probe.
        temperature: β. Lower values favour the highest-scoring levels more.
        staleness: ρ, the share of replays chosen by time since last played instead of by score.
        gae_lambda: The λ of the advantage estimates, in all scores but "max-mc".
        batch: How many new levels are queued before they are probed together, which is faster.
    """

    @checked
    def __init__(
        self,
        *,
        edits: Count = 5,
        start: Literal["easy", "task"] = "easy",
        score: Score = "mna",
        size: Count | None = None,
        replay: ReplayChance = 0.8,
        temperature: Positive = 0.3,
        staleness: Share = 0.3,
        gae_lambda: Share = 0.95,
        batch: Count = 64,
    ) -> None:
        super().__init__(
            score=score,
            size=size,
            replay=replay,
            temperature=temperature,
            staleness=staleness,
            gae_lambda=gae_lambda,
            batch=batch,
        )
        self.edits = edits
        self.start = start

    def next_level(self, report: LessonReport) -> Level:
        for episode in report.episodes:
            self.waiting.append(report.edit_level(episode.level, self.edits))
        return super().next_level(report)

    def ranges(self, context: Context) -> dict[str, Any]:
        return super().ranges(context) | {"edits": (1, 20)}

    def fresh_level(self, report: LessonReport) -> Level:
        easy = {name: k.nearest(getattr(k, k.easy)) for name, k in report.knobs.items() if k.easy}
        return report.draw_level(easy if self.start == "easy" else {})
