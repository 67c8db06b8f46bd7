from typing import Any

import numpy as np

from ecorl_ma import Context, LessonReport, Shaping
from ecorl_ma.options import Count, Positive, Share, checked
from teachers.attempts import Competence, Settings
from teachers.knobs import ControlsKnobs, KnobNames

PARTICLES, CANDIDATES = 20, 16
BATCHES_KEPT = 5
WIDTH_PER_EPSILON = 0.3  # of the kernel


def transported(candidates: np.ndarray, successes: np.ndarray, delta: float) -> np.ndarray:
    """Of each particle's candidates with a success of δ or more, the nearest to the real task.

    If none has, it is the one with the highest success, and of several the first.
    """
    distances = np.where(successes >= delta, np.linalg.norm(1 - candidates, axis=-1), np.inf)
    feasible = np.isfinite(distances).any(axis=1)
    chosen = np.where(feasible, distances.argmin(axis=1), successes.argmax(axis=1))
    return candidates[np.arange(len(candidates)), chosen]


class CURROT(ControlsKnobs):
    """CURROT: moves a set of settings to the real task, as fast as success allows (Klink et al.).

    Each lesson is at one of the settings, which are called particles. After each batch of attempts,
    a particle at which success is estimated below δ goes back to where the student has succeeded.
    Then each moves towards the real task by at most ε, as far as the estimate stays at δ or above.

    Args:
        delta: δ, the least success rate at which a particle may stay.
        epsilon: ε, the longest move of a knob, as a share of its way to the real task.
        batch: The training episodes between two moves. In a life, a stretch as long as a validation
            episode counts as one.
        knobs: The knobs to control; by default spawn_distance and any head_start, or else all.
    """

    @checked
    def __init__(
        self,
        *,
        delta: Share = 0.3,
        epsilon: Positive = 0.2,
        batch: Count = 20,
        knobs: KnobNames = (),
    ) -> None:
        self.delta = delta
        self.epsilon = epsilon
        self.batch = batch
        self.knobs = knobs
        self._competence: Competence | None = None
        self._unused = 0  # attempts since the last move

    def decide(self, report: LessonReport) -> Shaping:
        rng = report.rng
        if not self._competence:
            settings = Settings(self.controlled(report.knobs))
            width = WIDTH_PER_EPSILON * self.epsilon
            self._competence = Competence(settings, BATCHES_KEPT * self.batch, width)
            self.particles = _first_particles(settings, rng)
        competence, settings = self._competence, self._competence.settings
        self._unused += competence.update(report)
        if self._unused >= self.batch:
            self.particles, self._unused = self._moved(competence, rng), 0
        success = competence.at(self.particles).mean()
        report.note(
            f"{self.particles.mean() if settings.knobs else 1:.0%} of the way: success "
            f"{success:.2f} is {'below' if success < self.delta else 'at least'} {self.delta:g}"
        )
        # A particle between two values of a knob mixes them.
        places = rng.choice(self.particles) * settings.last + rng.random(len(settings.last))
        return settings.shaping(places.astype(int))

    def ranges(self, context: Context) -> dict[str, Any]:
        return {"delta": (0.1, 0.9), "epsilon": (0.05, 0.5), "batch": (5, 100)}

    def _moved(self, competence: Competence, rng: np.random.Generator) -> np.ndarray:
        if not (total := competence.successes.sum()):
            return _first_particles(competence.settings, rng)
        succeeded = rng.choice(competence.points, PARTICLES, p=competence.successes / total)
        failing = competence.at(self.particles) < self.delta
        particles = np.where(failing[:, None], succeeded, self.particles)
        moves = rng.uniform(-1, 1, (PARTICLES, CANDIDATES, particles.shape[1]))
        moves[:, 0], moves[:, 1] = 0, 1  # to stay, and to go as far as it may
        candidates = (particles[:, None] + self.epsilon * moves).clip(0, 1)
        return transported(candidates, competence.at(candidates), self.delta)


def _first_particles(settings: Settings, rng: np.random.Generator) -> np.ndarray:
    """At each knob's easy end, or spread over its values if it has none."""
    spread = [not knob.easy for knob in settings.knobs]
    return rng.random((PARTICLES, len(spread))) * spread
