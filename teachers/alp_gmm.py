import warnings
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ecorl_ma import Context, LessonReport, Shaping
from ecorl_ma.options import Count, Share, checked
from ecorl_ma.support.errors import import_extra
from teachers.knobs import ControlsKnobs, KnobNames

PARTS = range(2, 11)  # the numbers of mixture components that a fit tries


class ALPGMM(ControlsKnobs):
    """ALP-GMM: samples knob values where the reward is changing most (Portelas et al.).

    A lesson's absolute learning progress (ALP) is how far its reward per step differs from that of
    the recent lesson with the nearest knob values. A Gaussian mixture is fitted to knob values and
    ALP, and each component is sampled in proportion to its mean ALP.

    Args:
        window: The number of recent lessons to which the mixture is fitted.
        refit_every: The number of lessons between two fits.
        uniform: The share of lessons whose knob values are drawn uniformly, to explore.
        knobs: The knobs to control; by default spawn_distance and any head_start, or else all.
    """

    @checked
    def __init__(
        self,
        *,
        window: Annotated[int, Field(ge=PARTS[-1])] = 40,
        refit_every: Count = 20,
        uniform: Share = 0.2,
        knobs: KnobNames = (),
    ) -> None:
        self.window = window
        self.refit_every = refit_every
        self.uniform = uniform
        self.knobs = knobs
        self._settings: list[np.ndarray] = []  # each knob scaled to run from 0 to 1
        self._scores: list[float] = []
        self._progress: list[float] = []
        self._mixture: Any = None

    def decide(self, report: LessonReport) -> Shaping:
        knobs = self.controlled(report.knobs)
        if report.last:
            self._record(report.last.reward / report.last.steps)
            lessons = len(self._scores)
            if lessons >= PARTS[-1] and lessons % self.refit_every == 0:
                self._mixture = self._fit(report.rng)
        if self._mixture is None or report.rng.random() < self.uniform:
            setting = report.rng.random(len(knobs))
            report.note("at random: " + ("to explore" if self._mixture else "no progress is known"))
        else:
            setting = self._sample(report)
        self._settings.append(setting)
        return {
            knob.name: knob.nearest(knob.low + share * (knob.high - knob.low))
            for knob, share in zip(knobs, setting, strict=True)
        }

    def check(self, context: Context) -> None:
        super().check(context)
        import_extra("sklearn", "mixtures")

    def ranges(self, context: Context) -> dict[str, Any]:
        return {"window": (20, 200), "refit_every": (10, 50), "uniform": (0.05, 0.5)}

    def _record(self, score: float) -> None:
        # Compare within the window only, or a setting mastered long ago would still show progress.
        setting, *earlier = self._settings[: -self.window - 2 : -1]
        distances = np.linalg.norm(np.array(earlier or [setting]) - setting, axis=1)
        before = self._scores[-1 - distances.argmin()] if earlier else score
        self._scores.append(score)
        self._progress.append(abs(score - before))

    def _fit(self, rng: np.random.Generator) -> Any:
        """The mixture with the lowest AIC, or None while no score has changed."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        progress = np.array(self._progress[-self.window :])
        if not progress.any():
            return None
        points = np.column_stack([self._settings[-self.window :], progress / progress.max()])
        seed = int(rng.integers(2**32))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fits = [
                GaussianMixture(parts, init_params="k-means++", random_state=seed).fit(points)
                for parts in PARTS
            ]
        return min(fits, key=lambda mixture: mixture.aic(points))

    def _sample(self, report: LessonReport) -> np.ndarray:
        means, covariances = self._mixture.means_, self._mixture.covariances_
        shares, rng = means[:, -1] / means[:, -1].sum(), report.rng
        part = rng.choice(len(means), p=shares)
        report.note(f"from the one of {len(means)} regions with {shares[part]:.0%} of the progress")
        return rng.multivariate_normal(means[part, :-1], covariances[part, :-1, :-1]).clip(0, 1)
