from typing import Any, Literal, get_args

from ecorl_ma import Context, Episode, LessonReport, Level
from ecorl_ma.options import Count, Positive, Share, checked
from teachers.levels import scores
from teachers.levels.base import DrawsLevels, LevelKnobs
from teachers.levels.buffer import LevelBuffer

Score = Literal["value-loss", "positive-value-loss", "max-mc", "mna"]
USUAL_DISCOUNT = 0.99
SMALLEST, USUAL_SIZE, LARGEST = 20, 500, 4000


class PLR(DrawsLevels):
    """Prioritized Level Replay: replays the levels with the most left to learn (Jiang et al.).

    Each finished episode gives its level a score, computed from the student's value estimates, and
    a buffer keeps high-scoring levels. Each episode is on a level from the buffer or on a new
    random one. It needs episodic training.

    Args:
        score: How a level is scored: "value-loss" (the mean absolute advantage),
            "positive-value-loss" (the same, with negative advantages as 0), "max-mc" (the level's
            best return so far, minus the mean value estimate) or "mna" (the maximised negative
            advantage, on levels that have been solved).
        size: The capacity of the level buffer. Replay begins when it is half full. By default it
            is a quarter of the full-length episodes that fit in the budget, from 20 to 4,000.
        replay: The probability that an episode replays a level from the buffer.
        temperature: β. Lower values favour the highest-scoring levels more.
        staleness: ρ, the share of replays chosen by time since last played instead of by score.
        gae_lambda: The λ of the advantage estimates, which use the student's own discount.
        knobs: The knobs to draw for each new level; by default spawn_distance and any head_start,
            or else all. With "none", levels differ only by their seed.
    """

    needs_values = True
    revision = 2

    @checked
    def __init__(
        self,
        *,
        score: Score = "value-loss",
        size: Count | None = None,
        replay: Share = 0.5,
        temperature: Positive = 0.3,
        staleness: Share = 0.3,
        gae_lambda: Share = 0.95,
        knobs: LevelKnobs = (),
    ) -> None:
        self.score = score
        self.size = size
        self.replay = replay
        self.gae_lambda = gae_lambda
        self.knobs = knobs
        self.buffer = LevelBuffer(size or USUAL_SIZE, temperature, staleness)
        self._any_solved = False  # until then, MNA cannot tell which levels are unsolvable

    def next_level(self, report: LessonReport) -> Level:
        self.learn_from(report)
        if not self.buffer.half_full:
            report.note(f"new levels only: {len(self.buffer)} of {self.buffer.size} are scored")
            return self.fresh_level(report)
        self.note_scores(report)
        if report.rng.random() < self.replay:
            return self.buffer.sample(report.rng)
        return self.fresh_level(report)

    def ranges(self, context: Context) -> dict[str, Any]:
        return {"score": list(get_args(Score)), "replay": (0.3, 0.95), "temperature": (0.1, 3)}

    def learn_from(self, report: LessonReport) -> None:
        if self.size is None and not self.buffer and report.budget:
            fitting = report.budget // (4 * report.probe.steps_per_task)
            size = min(max(fitting, SMALLEST), LARGEST)
            self.buffer = LevelBuffer(size, self.buffer.temperature, self.buffer.staleness)
        for episode in report.episodes:
            self.offer(episode)

    def offer(self, episode: Episode) -> None:
        """Score the level of `episode`, and offer it to the buffer."""
        self._any_solved |= episode.solved
        result = episode.solved if self.score == "mna" else episode.reward
        best = max(result, self.buffer.best_return(episode.level))
        self.buffer.offer(episode.level, self._score(episode, best), best)

    def note_scores(self, report: LessonReport) -> None:
        lowest, highest = self.buffer.score_range()
        report.note(f"replays by {self.score}: scores run from {lowest:.3f} to {highest:.3f}")

    def _score(self, episode: Episode, best: float) -> float:
        """`best` is the level's best return so far or, for MNA, whether it was ever solved."""
        if self.score == "max-mc":
            return scores.max_monte_carlo(best, episode.values)
        if self.score == "mna" and self._any_solved and not best:
            return 0.0
        discount = USUAL_DISCOUNT if episode.discount is None else episode.discount
        errors = scores.td_errors(episode.rewards, episode.values, episode.last_value, discount)
        if self.score == "mna":
            return scores.maximised_negative_advantage(errors, discount, self.gae_lambda)
        loss = scores.value_loss if self.score == "value-loss" else scores.positive_value_loss
        return loss(scores.advantages(errors, discount, self.gae_lambda))
