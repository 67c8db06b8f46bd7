import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from ecorl_ma import Context, Knob, LessonReport, LessonStats, Shaping
from ecorl_ma.options import Positive, Share, checked
from ecorl_ma.plugins import check_ordered
from teachers.earlier import passed_by_auto
from teachers.knobs import ARRIVAL, ControlsKnobs, KnobNames, route

Setting = tuple[Any, ...]
"""A value for each knob that is moved."""

DEADLINE = 0.875  # from ARRIVAL to this share of the budget, the student is led to the real task
FALL = 6  # after the first pass, the target falls for at most this many times as long
PRACTICE = 300  # solves without a pass, after which the target is set by the student's own success
MEMORY = 20  # about this many of a setting's latest solves and failures count
HOPE = 4  # solves that the real task is credited with, so that it gets tried
WAIT = 30  # failures to wait for solves, if they are the score, before trusting a dense reward
MOST_SETTINGS = 30  # of one knob


class Auto(ControlsKnobs):
    """The recommended teacher: trains one increment beyond the hardest setting that is passed.

    A setting is passed while its success in training is at the target, which falls with time. Each
    knob has a route to the real task on which it moves first, and the route that lags is taught.
    The time that the student took to its first pass limits the pace. The last eighth of the budget
    goes to the real task, and all of it if the reward is dense and solves are rare.

    Args:
        target: The success that passes a setting at first. Its odds fall to a tenth.
        pace: The most increments in the time that the first pass took.
        review: The share of lessons at an easier setting, until the real task is passed. In a life
            it is a fifth of this.
        knobs: The knobs to control; by default spawn_distance and any head_start, or else all. A
            knob with no easy end moves only if it is named here.
    """

    revision = 3

    @checked
    def __init__(
        self,
        *,
        target: Annotated[float, Field(gt=0, lt=1)] = 0.75,
        pace: Positive = 2.5,
        review: Share = 0.15,
        knobs: KnobNames = (),
    ) -> None:
        self.target, self.pace, self.review, self.knobs = target, pace, review, knobs
        self._orders: list[list[Setting]] = []
        self._record = Record()
        self._first_pass, self._solves, self._best = math.inf, 0, 0.0
        self._first_lessons: list[LessonStats] = []

    def decide(self, report: LessonReport) -> Shaping:
        if not (knobs := self._to_move(report.knobs)):
            report.note("no knob has an easy end")
            return {}
        names = [knob.name for knob in knobs]
        self._orders = self._orders or [_route_with(first, knobs) for first in knobs]
        self._record.update(report, names)
        setting, reason = self._choose(report)
        report.note(reason)
        return dict(zip(names, setting, strict=True))

    def _choose(self, report: LessonReport) -> tuple[Setting, str]:
        record, rng = self._record, report.rng
        done = report.step / report.budget if report.budget else 0
        target = self._target(report, done)
        way = min(self._orders, key=lambda way: record.passed(way, target))
        passed, end = record.passed(way, target), len(way) - 1
        if passed and self._first_pass == math.inf:  # if it passed many at once, it may keep them
            self._first_pass = max(report.step, 1) / max(passed / self.pace, 1)
        allowed = min(int(self.pace * report.step / self._first_pass + 1e-9), end)
        due = min(int(end * (done - ARRIVAL) / (DEADLINE - ARRIVAL)), end)
        place = max(min(passed, allowed), due)

        if self._is_dense(report):
            return way[end], "on the real task: the reward is dense, and solves are rare"
        if passed > place == end:
            return way[end], "on the real task, which is passed"
        # The way may be harder than its end. In a life, what easier lessons left would flatter it.
        may_jump = report.episodic and place < allowed == end
        if may_jump and rng.random() < record.success(way[end], HOPE):
            return way[end], "trying the real task"
        # In a life a review breaks off the attempts under way.
        if place and rng.random() < self.review * (1 if report.episodic else 0.2):
            return way[rng.integers(place)], "reviewing an easier setting"
        where = f"at {place} of {end} increments"
        if place > min(passed, allowed):
            return way[place], f"led on, {where}: the budget is running out"
        if place < passed:
            return way[place], f"paced {where}: the first pass took {self._first_pass:.0f} steps"
        success = record.success(way[place])
        return way[place], f"held {where}: success {success:.2f} is below {target:.2f}"

    def _target(self, report: LessonReport, done: float) -> float:
        if self._first_pass == math.inf and report.last:
            self._solves += report.last.solves
            if self._solves >= PRACTICE:  # it has had its chance: this is as good as it gets
                self._best = self._record.success(self._orders[0][0])
        fallen = min(max(done, (report.step / self._first_pass - 1) / FALL), 1)
        odds = self.target / (1 - self.target) * 0.1**fallen
        return min(odds / (1 + odds), 0.8 * self._best or 1)

    def _is_dense(self, report: LessonReport) -> bool:
        """Whether the first lessons were all paid differently, and had hardly a solve.

        Then success cannot guide it, and an easier world might teach the wrong policy.
        """
        first, probe = self._first_lessons, report.probe
        if len(first) < 4 or (probe.scores_success and report.step < WAIT * probe.steps_per_task):
            first += [report.last] if report.last else []
            return False
        rewards = {lesson.reward for lesson in first}
        return len(rewards) == len(first) and sum(lesson.solves for lesson in first) < 2

    def check(self, context: Context) -> None:
        check_ordered(self._to_move(context.knobs) or self.controlled(context.knobs))

    def ranges(self, context: Context) -> dict[str, Any]:
        return {"target": (0.3, 0.95), "pace": (1.0, 10.0), "review": (0.0, 0.4)}

    def _to_move(self, available: Mapping[str, Knob]) -> list[Knob]:
        return [knob for knob in self.controlled(available) if knob.easy or self.knobs]

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_routes" in state:  # saved by version 0.2; the teacher that resumes supplies the rest
            passed, state = passed_by_auto(state), {"_record": Record()}
            state["_record"].solves.update(dict.fromkeys(passed, MEMORY))
        vars(self).update(state)


class Record:
    """Each setting's recent solves and failures in training.

    A failure is as many steps as a validation level has, spent outside solved episodes.
    """

    def __init__(self) -> None:
        self.solves: dict[Setting, float] = defaultdict(float)
        self.failures: dict[Setting, float] = defaultdict(float)

    def update(self, report: LessonReport, names: Sequence[str]) -> None:
        if not (last := report.last):
            return
        # Steps count as they are played, since failed episodes end later than solved ones.
        steps: Counter[Setting] = Counter()
        solves: dict[Setting, float] = defaultdict(float)
        for shaping, played in last.played:
            steps[_setting(shaping, names)] += played
        for episode in (episode for episode in report.episodes if episode.solved):
            solves[_setting(episode.level.shaping, names)] += 1
            steps[_setting(episode.level.shaping, names)] -= episode.steps
        if not report.episodic:  # a life's solves go to the settings at which they were likeliest
            due = {s: n * (self.solves[s] + 1) / (self.failures[s] + 1) for s, n in steps.items()}
            solves |= {s: last.solves * due[s] / sum(due.values()) for s in steps}
        for setting in steps:
            failed = steps[setting] / report.probe.steps_per_task
            kept = math.exp(-(solves[setting] + max(failed, 0)) / MEMORY)
            self.solves[setting] = kept * self.solves[setting] + solves[setting]
            self.failures[setting] = max(kept * self.failures[setting] + failed, 0)

    def success(self, setting: Setting, hope: float = 0) -> float:
        solves = self.solves[setting] + hope
        return solves / (solves + self.failures[setting] + 1)

    def passed(self, way: Sequence[Setting], target: float) -> int:
        """The number of settings up to the hardest that is passed."""
        return max((n for n, each in enumerate(way, 1) if self.success(each) >= target), default=0)


def _setting(shaping: Mapping[str, Any], names: Sequence[str]) -> Setting:
    return tuple(shaping[name] for name in names)


def _route_with(first: Knob, knobs: Sequence[Knob]) -> list[Setting]:
    stages = [[first], [knob for knob in knobs if knob is not first]]
    return [_setting(each, [k.name for k in knobs]) for each in route(stages, MOST_SETTINGS)]
