"""`side_by_side`, whose compiled batch must equal the worlds one by one, step for step."""

import pickle
from dataclasses import asdict

import gymnasium
import numpy as np
import pytest

from ecorl_ma import EcorlError, InputError, Level, Run, student_env
from ecorl_ma.plugins import side_by_side
from ecorl_ma.support.batches import copied, stack, take
from ecorl_ma.training.pool import CompiledPool
from ecorl_ma.worlds.maze.task import Maze
from ecorl_ma.worlds.maze.world import MazeWorld

GRID = "tool-making:size=5,dynamics=0.1,horizon=45"
CRAFTING = "crafting:depth=1,size=5,horizon=30"
FOOD = "food-collector:food=20,dynamics=4,horizon=25"
MAZE = "maze:horizon=40"
STEPS = 277  # in each world, so that the last lesson is cut short


class Knobs:
    """Keeps each shaping for three lessons, and notes all that it is told."""

    needs_values = True

    def __init__(self):
        self.told, self.shaping = [], {}

    def decide(self, report):
        self.note(report)
        if report.step // report.lesson_steps % 3 == 0:
            self.shaping = self.drawn(report)
        return self.shaping

    def drawn(self, report):
        knobs = report.knobs.values()
        return {k.name: k.nearest(report.rng.uniform(k.low, k.high)) for k in knobs}

    def note(self, report):
        episodes = [
            (e.level, e.rewards, e.solved, e.terminated, e.values, e.last_value)
            for e in report.episodes
        ]
        last = report.last and asdict(report.last)
        self.told.append((report.step, report.shaping, last, episodes, np.random.random()))


class Levels(Knobs):
    def next_level(self, report):
        self.note(report)
        if "walls" in report.knobs:  # mazes of several sizes, some larger than any before
            width = report.rng.integers(1 + report.step // 40)
            return Level(0, layout="S." + "G".ljust(1 + width, "."))
        return report.draw_level(self.drawn(report)) if report.rng.random() < 0.7 else None


class Batched:
    """Acts mostly at random, and notes all that it sees. Its values depend on each observation."""

    def __init__(self, context):
        self.rng, self.actions = np.random.default_rng(context.seed), context.action_space.n
        self.seen = []

    def learn(self, env, steps):
        count = len(env.worlds)
        for _ in range(steps // count):
            self.seen.append(observed := copied(tuple(self.observe(env))))
            actions = self.rng.integers(self.actions, size=count)
            if isinstance(seen := observed[0], dict) and "inventory" in seen:  # to solve often
                on_an_object, holding = seen["view"][:, 2, 2].any(1), seen["inventory"].any(1)
                actions = np.where(on_an_object & (actions % 2 == 0), 4 + holding, actions % 4)
            self.seen.append(copied(tuple(self.step(env, actions))))

    def observe(self, env):
        side_by_side(env).observe()
        return side_by_side(env).observe()

    def step(self, env, actions):
        return side_by_side(env).step(actions)

    def policy(self):
        return self

    def values(self, observations, *, masks, starts, actions):
        parts = observations.values() if isinstance(observations, dict) else [observations]
        rows = np.hstack([part.reshape(len(starts), -1) for part in parts]).astype(float)
        return (rows * np.arange(1, 1 + rows.shape[1])).sum(axis=1) + np.append(actions, 0) / 32


class OneByOne(Batched):
    """The same student on each world's own Gymnasium env."""

    starts = None

    def observe(self, env):
        observations, infos = zip(*[world.reset() for world in env.worlds], strict=True)
        masks = stack([info["action_mask"] for info in infos]) if len(infos[0]) > 2 else None
        starts = np.ones(len(infos), bool) if self.starts is None else self.starts
        return stack(observations), masks, starts

    def step(self, env, actions):
        steps = [world.step(action) for world, action in zip(env.worlds, actions, strict=True)]
        observations, rewards, terminated, truncated, _ = zip(*steps, strict=True)
        self.starts = np.logical_or(terminated, truncated)
        return stack(observations), np.array(rewards), np.array(terminated), np.array(truncated)


class Fickle(Batched):
    """Goes back and forth between the two ways, in mid-lesson and between lessons."""

    def step(self, env, actions):
        way = OneByOne if len(self.seen) // 2 % 25 in (5, 6, 10) else Batched
        return way.step(self, env, actions)


def new_run(task, student=Batched, teacher=Knobs, worlds=4, lesson=20, **options):
    options |= {"eval_every": 0, "lesson_steps": lesson * worlds}
    return Run(task, teacher, student, 3, STEPS * worlds, worlds, **options)


def outcome(run, pickled=False):
    """Train with a knob held for a while and perhaps checkpoints; return all that came of it."""
    knob = next(iter(run.game.task.knobs.values()))
    for steps, held in [(47, {knob.name: knob.low}), (33, {}), (61, {})]:
        run.train(steps * run.worlds)
        run = pickle.loads(pickle.dumps(run)) if pickled else run
        run.curriculum.set_shaping(held)
    run.train()
    curriculum = run.curriculum
    pool, ledger = curriculum.classroom.pool, curriculum.classroom.ledger
    run.env.reset()
    return {
        "seen": run.student.seen,
        "told": run.teacher.told,
        "lessons": (run.lessons.csv(), asdict(curriculum.last_lesson)),
        "solve": curriculum.first_solve,
        "visits": run.visits.quarters(),
        "levels": curriculum.levels.sample,
        "worlds": [
            (ledger.age(row), ledger.shapings[row], pool.world(row).text())
            for row in range(run.worlds)
        ],
    }


def plain(value):
    """Nested lists, which `==` compares exactly and far sooner than NumPy's assertions."""
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    return [plain(part) for part in value] if isinstance(value, list | tuple) else value


def differences(one, other):
    return [name for name in one if plain(one[name]) != plain(other[name])]


CASES = [
    (GRID, {}),
    (GRID, {"worlds": 1}),
    (GRID, {"max_cycles": 17, "reward": "distance"}),
    (GRID, {"episodic": True, "reward": "subgoal"}),
    (GRID, {"episodic": True, "teacher": Levels}),
    ("hunting:size=6,recall=true,horizon=150", {"episodic": True}),
    ("hunting:size=6,recall=true,horizon=50", {"episodic": True, "teacher": Levels}),
    (CRAFTING, {"worlds": 6, "episodic": False}),
    (CRAFTING, {"episodic": True}),
    (CRAFTING, {"episodic": True, "teacher": Levels}),
    (MAZE, {"episodic": True, "worlds": 8}),
    (MAZE, {"episodic": True, "teacher": Levels}),
    (MAZE, {"episodic": True, "teacher": Levels, "worlds": 1}),
    (f"{FOOD},recall=true", {"reward": "distance"}),
    (FOOD, {"episodic": True}),
    (FOOD, {"episodic": True, "teacher": Levels}),
]


@pytest.mark.parametrize(("task", "options"), CASES)
def test_the_compiled_batch_equals_the_worlds_one_by_one(task, options, monkeypatch):
    monkeypatch.setattr("ecorl_ma.training.episodes._TAPE_ROUNDS", (13, 13))
    games = outcome(new_run(task, OneByOne, **options))
    assert sum(last["solves"] > 0 for _, _, last, *_ in games["told"] if last) >= 2
    assert differences(outcome(new_run(task, Fickle, **options)), games) == []
    monkeypatch.delattr("ecorl_ma.training.classroom.Classroom.step")  # no world may step by itself
    assert differences(outcome(new_run(task, **options), pickled=True), games) == []


def test_the_comparison_notices_a_world_that_misses_its_lessons(monkeypatch):
    games = outcome(new_run(GRID, OneByOne))
    monkeypatch.setattr(CompiledPool, "shape", lambda *_: {})
    assert {"seen", "told", "lessons"} <= {*differences(outcome(new_run(GRID)), games)}


@pytest.mark.parametrize("episodic", [False, True])
def test_other_worlds_step_one_by_one_with_their_masks(episodic):
    batched, games = (outcome(new_run("robot", s, episodic=episodic)) for s in (Batched, OneByOne))
    assert differences(batched, games) == []
    assert batched["seen"][0][1].dtype == np.int8


def test_worlds_that_are_out_of_step_still_step_together():
    def play(student):
        run = new_run("hunting:size=6,recall=true", student)
        for _ in range(run.worlds):
            run.env.worlds[1].step(0)
        run.student.starts = np.arange(run.worlds) != 1
        return outcome(run)

    assert differences(play(Batched), play(OneByOne)) == []


@pytest.mark.parametrize("task", [CRAFTING, MAZE])
def test_worlds_that_are_idle_for_whole_lessons_are_counted(task):
    """Lessons of two steps, in most of which nothing happens to most of the worlds."""
    runs = [new_run(task, student, episodic=True, lesson=2) for student in (Batched, OneByOne)]
    assert differences(*map(outcome, runs)) == []


def test_a_subclass_of_a_world_keeps_its_own_step():
    class Generous(MazeWorld):
        def step(self, action):
            observation, _, *rest = super().step(action)
            return observation, 7.0, *rest

    class GenerousMaze(Maze):
        def world(self, seed, **options):
            world = super().world(seed, **options)
            world.__class__ = Generous
            return world

    worlds = side_by_side(new_run(GenerousMaze(), episodic=True).env)
    worlds.observe()
    assert worlds.step(np.zeros(4, int)).rewards.tolist() == [7] * 4


@pytest.mark.parametrize("task", [GRID, MAZE, FOOD])
def test_bad_actions_are_refused_before_any_world_steps(task):
    run = new_run(task, episodic=True, max_cycles=1)
    worlds, most = side_by_side(run.env), run.env.action_space.n
    before = plain([worlds.observe(), run.world.state()])
    for actions in ([0, 0, 0, most], [0, 0, 0, -1], [0], 0):
        with pytest.raises(InputError, match="action"):
            worlds.step(np.array(actions))
    assert plain([worlds.observe(), run.world.state()]) == before and run.step == 0
    assert worlds.step([0] * 4).truncated.any()
    with pytest.raises(EcorlError, match="call observe"):
        worlds.step(np.zeros(4, int))


@pytest.mark.parametrize(
    "make", [lambda: gymnasium.make("CartPole-v1"), lambda: student_env("robot", max_cycles=9)]
)
def test_any_other_env_is_a_batch_of_one(make):
    worlds, twin = side_by_side(make(), seed=5), make()
    (observation, info), start, ends = twin.reset(seed=5), True, 0
    for _ in range(30):
        observations, masks, starts = worlds.observe()
        np.testing.assert_equal((take(observations, 0), starts), (observation, [start]))
        np.testing.assert_equal(masks if masks is None else masks[0], info.get("action_mask"))
        observation, *expected, info = twin.step(0)
        np.testing.assert_equal(take(tuple(worlds.step([0])), 0), (observation, *expected))
        if start := expected[1] or expected[2]:
            (observation, info), ends = twin.reset(), ends + 1
    assert worlds.count == 1 and ends >= 2
