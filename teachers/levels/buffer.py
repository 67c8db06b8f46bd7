"""The level buffer of Prioritized Level Replay (Jiang et al., 2021), and its sampling weights."""

from functools import lru_cache

import numpy as np

from ecorl_ma import Level


@lru_cache(4)
def rank_weights(count: int, temperature: float) -> np.ndarray:
    """P_score of `count` levels, best first: in proportion to (1 / rank)^(1 / β)."""
    weights = (1 / np.arange(1, count + 1)) ** (1 / temperature)
    return weights / weights.sum()


def staleness_weights(ages: np.ndarray) -> np.ndarray:
    """P_stale: in proportion to the episodes since each level was last played."""
    total = ages.sum()
    return ages / total if total else np.full(len(ages), 1 / len(ages))


def replay_weights(ages: np.ndarray, temperature: float, staleness: float) -> np.ndarray:
    """P = (1 − ρ) P_score + ρ P_stale, for levels with these `ages`, the highest score first."""
    by_score = rank_weights(len(ages), temperature)
    return (1 - staleness) * by_score + staleness * staleness_weights(ages)


class LevelBuffer:
    """The levels worth replaying, each with its latest score.

    Its clock counts episodes: one for each level sampled, and one for each new level offered.

    Args:
        size: Its capacity.
        temperature: β. Lower values favour the highest scores more; infinity favours none.
        staleness: ρ, the share of replays chosen by time since last played instead of by score.
    """

    def __init__(self, size: int, temperature: float, staleness: float) -> None:
        self.size, self.temperature, self.staleness = size, temperature, staleness
        self._clock = 0
        self._slots: dict[Level, int] = {}
        self._levels: list[Level] = []
        self._scores = np.zeros(size)
        self._played_at = np.zeros(size)
        self._best_returns = np.zeros(size)
        self._order = np.zeros(0, np.int64)  # slots, the highest score first

    def __len__(self) -> int:
        return len(self._levels)

    @property
    def half_full(self) -> bool:
        """Whether it holds enough levels for replay to begin."""
        return 2 * len(self) >= self.size

    def sample(self, rng: np.random.Generator) -> Level:
        """Draw a level to replay."""
        cumulative = self._weights().cumsum()
        slot = self._order[cumulative.searchsorted(rng.random() * cumulative[-1])]
        self._clock += 1
        self._played_at[slot] = self._clock
        return self._levels[slot]

    def offer(self, level: Level, score: float, best_return: float = 0.0) -> None:
        """Update the score of a level in the buffer, or add a new level if `_admit` accepts it."""
        slot = self._slots.get(level)
        if slot is None:
            slot = self._admit(level, score)
        if slot is not None:
            self._scores[slot], self._best_returns[slot] = score, best_return

    def best_return(self, level: Level) -> float:
        """The best return that was offered with `level`; minus infinity if it is not held."""
        slot = self._slots.get(level)
        return -np.inf if slot is None else self._best_returns[slot]

    def score_range(self) -> tuple[float, float]:
        """The lowest and the highest score."""
        held = self._scores[: len(self)]
        return held.min(), held.max()

    def distribution(self) -> dict[Level, float]:
        """Each level's chance of being the next one sampled, the highest score first."""
        weights = self._weights().tolist()
        return {self._levels[slot]: p for slot, p in zip(self._order, weights, strict=True)}

    def _admit(self, level: Level, score: float) -> int | None:
        """Find a new level's slot. In a full buffer it must outscore the least likely level."""
        slot = len(self) if len(self) < self.size else self._least_likely()
        self._clock += 1
        if slot == len(self):
            self._levels.append(level)
            self._order = np.append(self._order, slot)
        elif score > self._scores[slot]:
            del self._slots[self._levels[slot]]
            self._levels[slot] = level
        else:
            return None
        self._slots[level], self._played_at[slot] = slot, self._clock
        return slot

    def _least_likely(self) -> int:
        """The slot of the least weight; of several, the one with the lowest score."""
        from_the_end = self._weights()[::-1].argmin()
        return int(self._order[-1 - from_the_end])

    def _weights(self) -> np.ndarray:
        """Sort the slots by score, and return their weights in that order."""
        # The previous order is nearly sorted, so a stable sort takes about linear time.
        self._order = self._order[np.argsort(-self._scores[self._order], kind="stable")]
        ages = self._clock - self._played_at[self._order]
        return replay_weights(ages, self.temperature, self.staleness)
