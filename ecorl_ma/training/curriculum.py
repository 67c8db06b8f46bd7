"""`Curriculum`: one teacher over any number of worlds, whoever owns the training loop."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ecorl_ma.core.knobs import Shaping, check_shaping, with_defaults
from ecorl_ma.core.levels import Level
from ecorl_ma.core.student import Policy
from ecorl_ma.core.suites import Suite
from ecorl_ma.core.task import Validation
from ecorl_ma.core.teacher import LessonReport, LessonStats
from ecorl_ma.core.world import Event
from ecorl_ma.registry import Plugin
from ecorl_ma.support.errors import EcorlError
from ecorl_ma.support.isolation import OwnGenerators
from ecorl_ma.support.seeding import split_seed, world_seed
from ecorl_ma.training import snapshots
from ecorl_ma.training.budget import Budget
from ecorl_ma.training.classroom import NO_EPISODE, Classroom, Step
from ecorl_ma.training.episodes import Recorder
from ecorl_ma.training.game import Game
from ecorl_ma.training.ledger import Ledger
from ecorl_ma.training.logs import LevelLog
from ecorl_ma.training.pool import Pool, open_pool
from ecorl_ma.training.probes import Probes
from ecorl_ma.training.stopwatch import Stopwatch
from ecorl_ma.training.suites import HeldOut
from ecorl_ma.training.teaching import Teaching


class _Life(NamedTuple):
    """What a seeded reset makes anew."""

    teaching: Teaching
    classroom: Classroom


class Curriculum:
    """Joins a teacher to a classroom. The views expose it as `env.curriculum`.

    The teacher decides as a lesson's first step begins, so it sees the student after all of the
    previous lesson's updates. It chooses a level when a world is reset.

    Args:
        game: The task and its options.
        teacher: Builds a new teacher for each life.
        budget: The steps in the whole of training.
        worlds: The number of worlds.
        validation: The protocol that probes follow; by default the task's.
        suites: Further levels that the teacher may not use.
        per_agent: Whether the student has a learner for each of the task's agents.
        open_pool: Makes the worlds, given each one's game and seed.
        student: What the student was built from, if known.

    Attributes:
        games: The game of each world.
        agents: By world, the agent that the student always plays there, if any.
        levels: A sample of the levels that were played.
    """

    _seeded_episodes = 0
    """How many in a row, up to the present one, began with a seed."""

    def __init__(
        self,
        game: Game,
        teacher: Plugin,
        budget: Budget,
        worlds: int = 1,
        validation: Validation | None = None,
        suites: Sequence[Suite] = (),
        per_agent: bool = False,
        open_pool: Callable[[Sequence[Game], Sequence[int]], Pool] = open_pool,
        student: Plugin | None = None,
    ) -> None:
        self.game, self.task, self.worlds, self.budget = game, game.task, worlds, budget
        self._plugin, self._suites, self._open_pool = teacher, suites, open_pool
        self._run_arguments = game.arguments | {"worlds": worlds, "render_mode": None}
        self._run_arguments |= {"student": student} if student else {}
        self.validation = validation or game.task.validation
        self._make_policy: Callable[[], Policy] = _no_policy
        tasks, self.agents = game.task.for_training(
            worlds, self._policy, self.validation, per_agent
        )
        self.games = [replace(game, task=task) for task in tasks]
        self._decided: Shaping = {}
        self._held: Shaping = {}
        self.levels = LevelLog(budget.steps)
        self._life: _Life | None = None
        self._saved: dict[str, Any] | None = None
        self._draw_level: Callable[[Shaping], Level] | None = None  # for tasks with layouts
        self._stepping, self._resetting = Stopwatch(), Stopwatch()
        self._checked_teacher()  # so that unsuitable options are refused now

    @property
    def classroom(self) -> Classroom:
        """The worlds of the present life, and their ledger."""
        return (self._life or _no_life()).classroom

    @property
    def clock(self) -> int:
        """The steps so far, in all the worlds together."""
        return self._life.classroom.ledger.clock if self._life else 0

    @property
    def last_lesson(self) -> LessonStats | None:
        """The latest finished lesson."""
        return self._life.classroom.ledger.last_lesson if self._life else None

    @property
    def first_solve(self) -> int | None:
        """The clock at the first solve."""
        return self._life.classroom.ledger.first_solve if self._life else None

    @property
    def shaping(self) -> Shaping:
        """What the teacher last decided, with the knobs that `set_shaping` holds."""
        return self._decided | self._held

    @property
    def teacher(self) -> Any:
        """The teacher itself; None before the first reset."""
        return self._life.teaching.teacher if self._life else None

    @property
    def probes(self) -> Probes:
        """The teacher's probes."""
        return self._teaching.probes

    @property
    def time_spent(self) -> dict[str, float]:
        """Processor seconds in the "env", and in the teacher's turns: see `Run.time_spent`."""
        return {"env": self._stepping.seconds + self._resetting.seconds, **self._teaching.seconds}

    def attach(self, make_policy: Callable[[], Policy]) -> None:
        """Set what gives the student's policy as it is now, for probes and values."""
        self._make_policy = make_policy

    def restart(self, seed: int | None, options: dict | None, rng: np.random.Generator) -> None:
        """A view's `reset`: start an episode in every world, and with a seed, a new life.

        A first life without a seed draws one from `rng`. A "shaping" in `options` lasts until the
        teacher's next decision. A loop that seeds each episode stays in one life, or its teacher
        would never leave step 0.
        """
        if (shaping := (options or {}).get("shaping")) is not None:
            shaping = check_shaping(shaping, self.task.knobs)
        played = self._life and any(map(self.classroom.ledger.age, range(self.worlds)))
        seeded = self._seeded_episodes if played else 0
        if self._life is None:
            self._begin_life(int(rng.integers(2**63)) if seed is None else seed)
        elif seed is not None and not self._is_seeded_loop(seeded):
            self._begin_life(seed)
        elif self.game.episodic:
            self.classroom.cut_episodes_short()
            if seed is not None:
                self._reseed(seed)
        if shaping is not None:
            self._decided = shaping
            self.classroom.reshape(self._asked())
        self.reset(range(self.worlds))
        self._seeded_episodes = 0 if seed is None else seeded + 1

    def reset(self, worlds: Collection[int]) -> None:
        """Start an episode in each of `worlds`, on the teacher's level if it chooses them."""
        teaching, classroom = self._life or _no_life()
        levels: dict[int, Level | None] = dict.fromkeys(worlds)
        if teaching.chooses_levels or self._draw_level:
            levels = dict(zip(worlds, self._next_levels(len(worlds)), strict=True))
        if self._resetting.skips():
            classroom.reset(levels)
        else:
            self._resetting.timed(classroom.reset, levels)
        self._seeded_episodes = 0

    def step(self, world: int, action: Any) -> Step:
        """Take the student's `action` in one world, which is in this process."""
        teaching, classroom = self._life or _no_life()
        if not classroom.in_lesson:
            classroom.begin_lesson(self._decide(teaching))
        if self._stepping.skips():
            return classroom.step(world, action)[:5]
        return self._stepping.timed(classroom.step, world, action)[:5]

    def step_all(self, actions: Any, resting: Collection[int] = ()) -> dict[int, Event]:
        """Take one of `actions` in every world but the `resting`, which have just been reset."""
        teaching, classroom = self._life or _no_life()
        if not classroom.in_lesson:
            classroom.begin_lesson(self._decide(teaching))
        if self._stepping.skips():
            return classroom.step_all(actions, resting)
        return self._stepping.timed(classroom.step_all, actions, resting)

    def report(self, method: str | None = None) -> LessonReport:
        """What the teacher would be told now. Given a `method`, it takes that one's episodes."""
        return self._teaching.report(self.shaping, method)

    def take_note(self) -> str:
        """What the teacher last gave to `report.note`, or "" if nothing since the last call."""
        return self._teaching.take_note()

    def set_shaping(self, shaping: Mapping[str, float]) -> None:
        """Hold the knobs in `shaping` at these values from now on, whatever `decide` returns.

        `set_shaping({})` returns them to the teacher. A level that the teacher replays keeps its
        own knobs.
        """
        self._held = check_shaping(shaping, self.task.knobs)
        if self._life:
            self.classroom.reshape(self._asked())

    def snapshot(self) -> bytes | None:
        """The teacher, its clock and its generators, for `resume`; None before the first reset."""
        state = self._saved
        if self._life:
            state = self._teaching.state() | {
                "clock": self.clock,
                "last_lesson": self.last_lesson,
                "first_solve": self.first_solve,
                "awaits_decision": not self.classroom.in_lesson,
                "decided": self._decided,
            }
        if state is None:
            return None
        shared = self._shared(state["teacher"])
        state = state | {"held": self._held, "statistics": self.task.statistics()}
        return snapshots.pack(state, self._setup(), shared)

    def resume(self, snapshot: bytes) -> None:
        """At the next reset, go on from `snapshot`. It is a pickle: load only one you trust."""
        saved = snapshots.unpack(snapshot, self._setup(), self._shared(self._checked_teacher()))
        self.task.take_statistics(saved.get("statistics", {}))
        self._saved, self._held, self._life = saved, saved["held"] | self._held, None

    def close(self) -> None:
        """Close the worlds' windows."""
        if self._life and self.game.render_mode == "human":
            self.classroom.pool.call("close")

    @property
    def _teaching(self) -> Teaching:
        return (self._life or _no_life()).teaching

    def _begin_life(self, seed: int) -> None:
        """Start at step 0 with a new teacher, or where the snapshot given to `resume` left off."""
        game, saved = self.game, self._saved or {}
        so_far = {key: saved[key] for key in ("clock", "last_lesson", "first_solve") if saved}
        ledger = Ledger(self.worlds, game.lesson_steps, game.time_limit, **so_far)
        context = game.context(self.budget.steps, split_seed(seed).teacher, self.worlds)
        make_probes = functools.partial(self._new_probes, seed)
        teaching = Teaching(self._plugin, context, self.budget, ledger, make_probes)
        if saved:
            teaching.restore(saved)
        self._decided = saved.get("decided", {})
        if saved.get("awaits_decision", True):
            self._decide(teaching)  # before anything is placed, so that the first layout is shaped

        policy_of = self._policy if teaching.needs_values else None
        records = game.episodic and teaching.needs_episodes
        recorder = Recorder(teaching.note_episode, policy_of) if records else None
        classroom = Classroom(self._new_pool(seed, ledger.clock), ledger, self._asked(), recorder)
        classroom.begin_lesson(classroom.asked)
        self._life, self._saved = _Life(teaching, classroom), None
        self.levels = LevelLog(self.budget.steps)
        if game.episodic and self.task.has_layouts and not teaching.chooses_levels:
            self._draw_level = teaching.probes.level_under

    def _is_seeded_loop(self, seeded: int) -> bool:
        """Whether so many `seeded` episodes in a row are a training loop's.

        A check of determinism also seeds an episode or two, but breaks them off.
        """
        all_ended = len(self.classroom.ledger.ended) == self.worlds
        return self.game.episodic and seeded >= (1 if all_ended else 3)

    def _reseed(self, seed: int) -> None:
        """Make the worlds and their layouts those of a life with this seed."""
        self.classroom.renew_pool(functools.partial(self._new_pool, seed))
        if self._draw_level:
            self._draw_level = self._new_probes(seed, with_values=False).level_under

    def _new_pool(self, seed: int, clock: int = 0) -> Pool:
        seeds = [split_seed(world_seed(seed, row, clock)).world for row in range(self.worlds)]
        return self._open_pool(self.games, seeds)

    def _new_probes(self, seed: int, with_values: bool) -> Probes:
        task, validation = self.games[0].task, self.validation
        held_out = HeldOut(task, validation, seed, self._suites)
        own_seed, reward = split_seed(seed).probes, self.game.reward
        like = self._run_arguments
        return Probes(task, validation, own_seed, self._policy, reward, with_values, held_out, like)

    def _next_levels(self, count: int) -> list[Level]:
        if self._draw_level:
            levels = [self._draw_level(self.classroom.asked.copy()) for _ in range(count)]
        else:
            levels = self._teaching.next_levels(count, self.shaping)
        self.levels.note(self.clock, levels[0])
        return levels

    def _decide(self, teaching: Teaching) -> Shaping:
        if teaching.decides:
            self._decided = teaching.decide(self.shaping)
        return self._asked()

    def _asked(self) -> Shaping:
        return with_defaults(self.shaping, self.task.knobs)

    def _checked_teacher(self) -> Any:
        with OwnGenerators(0):
            return self._plugin.check(self.game.context(self.budget.steps, 0, self.worlds))

    def _setup(self) -> str:
        return f"{self._plugin} on the knobs {', '.join(self.task.knobs)}"

    def _shared(self, teacher: Any) -> dict[str, object]:
        """What a teacher may refer to, and a snapshot must not copy."""
        task = self.games[0].task
        return {"curriculum": self, "task": task, "budget": self.budget, "class": type(teacher)}

    def _policy(self, world: int | None = None) -> Policy:
        """The student's policy; given a `world` in which it always plays one agent, that one's."""
        policy: Any = self._make_policy()
        return policy.members[self.agents[world]] if world in self.agents else policy


def _no_life() -> _Life:
    raise EcorlError(NO_EPISODE)


def _no_policy() -> Policy:
    raise EcorlError(
        "probes, values and the other agents of a ParallelTask need the student's policy: "
        "call ecorl_ma.attach_policy(env, model) before training"
    )
