"""Which runs a search makes, and which candidate wins.

Each round follows from the scores of whole earlier rounds alone. So the number of workers cannot
change a search, and it resumes by going through its stored runs again.
"""

import itertools
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from statistics import fmean

import optuna

from ecorl_ma.apps.tune.space import Point, Space
from ecorl_ma.registry import Plugin
from ecorl_ma.support.errors import InputError

FIRST_STAGE = 12
FINALISTS = 4
_DRAWS_PER_CANDIDATE = 10


@dataclass(eq=False)
class Candidate:
    """A setting of the options. `point` is None for the plug-in as it was given."""

    plugin: Plugin
    identity: object
    point: Point | None = None
    scores: list[float] = field(default_factory=list)
    """By seed; NaN for a run that failed."""

    @property
    def mean(self) -> float:
        return fmean(self.scores)


class Search:
    def __init__(self, space: Space, seed: int) -> None:
        self._space, self._seed = space, seed
        self.candidates: list[Candidate] = []

    def rounds(self, runs: int) -> Iterator[list[Candidate]]:
        """Each round's candidates, once for each run. The caller adds the scores before the next.

        A stage tries new candidates on one seed, and spends its last third on more seeds of the
        best few. Each doubles the runs so far, so a search of 24 begins as one of 12 does.
        """
        done = 0
        while stage := min(max(FIRST_STAGE, done), runs - done):
            if new := self._new(stage * 2 // 3):
                yield new
            if finalists := self.ranked()[:FINALISTS]:
                yield list(itertools.islice(itertools.cycle(finalists), stage - len(new)))
            done += stage

    def ranked(self) -> list[Candidate]:
        """Those that have run and never failed, the best first. A tie goes to the earlier."""
        sound = [each for each in self.candidates if each.scores and math.isfinite(each.mean)]
        return sorted(sound, key=lambda each: -each.mean)

    def best(self) -> Candidate | None:
        """The best of one seed is mostly the luckiest, so it must wait for a second to win."""
        return min(self.ranked(), key=lambda each: len(each.scores) < 2, default=None)

    def _new(self, count: int) -> list[Candidate]:
        """Fewer than `count` if the ranges hold little that is new and that the plug-in takes."""
        space, known = self._space, self.candidates
        before, drawn = len(known), set[str]()
        if not known:
            known.append(Candidate(space.plugin, space.identity(space.plugin)))
        with _quietly():
            points = itertools.islice(self._points(known[:before]), count * _DRAWS_PER_CANDIDATE)
            while len(known) < before + count and (point := next(points, None)):
                with suppress(InputError):
                    if (plugin := space.at(point)).label not in drawn:
                        drawn.add(plugin.label)
                        identity = space.identity(plugin)
                        if all(identity != each.identity for each in known):
                            known.append(Candidate(plugin, identity, point))
        return known[before:]

    def _points(self, scored: list[Candidate]) -> Iterator[Point]:
        """Spread evenly at first, and later drawn by TPE, to which a failure is the worst score."""
        distributions = {name: each.distribution() for name, each in self._space.ranges.items()}
        worst = min((each.mean for each in self.ranked()), default=0.0) - 1
        trials = [
            optuna.create_trial(
                params=each.point,
                distributions=distributions,
                value=each.mean if math.isfinite(each.mean) else worst,
            )
            for each in scored
            if each.point
        ]
        seed = (self._seed + len(scored)) % 2**32
        study = optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(
                n_startup_trials=1, multivariate=True, constant_liar=True, seed=seed
            )
            if trials
            else optuna.samplers.QMCSampler(seed=seed),
        )
        study.add_trials(trials)
        points = (study.ask(distributions).params for _ in itertools.count())
        # QMCSampler begins with a random point and a corner.
        return points if trials else itertools.islice(points, 2, None)


@contextmanager
def _quietly() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(
            action="ignore", category=optuna.exceptions.ExperimentalWarning
        ):
            yield
    finally:
        optuna.logging.set_verbosity(level)
