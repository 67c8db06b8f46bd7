"""A PettingZoo env as a task, on a race that is small enough to work out on paper."""

import functools
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils import EzPickle
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo import ParallelEnv
from pettingzoo import test as suites
from plugin_helpers import TINY, Walker
from stable_baselines3 import PPO

import ecorl_ma
from ecorl_ma import InputError, Knob, Level, PluginError, Validation
from ecorl_ma.plugins import side_by_side
from ecorl_ma.support.batches import take
from students import Team

SPREAD = f"{Path(__file__).parents[2]}/examples/simple_spread.py:task"
DQN = "double-dqn:collect_steps=10,batch_size=8,replay_size=500"
SMALL = {"episodic": True, "lesson_steps": 20, "eval_every": 0}


class Race(ParallelEnv):
    """Each agent sees its distance to the exit, pays 1 a step, and leaves when it gets there.

    Action 1 walks. The hare starts at the track's length, and the tortoise two steps further.
    """

    metadata = {"name": "race"}  # noqa: RUF012
    max_cycles = 8

    def __init__(self, tortoise_actions=2, joins_late=False):
        self.possible_agents, self.joins_late = ["hare", "tortoise"], joins_late
        self.observation_spaces = dict.fromkeys(self.possible_agents, spaces.Discrete(7))
        self.action_spaces = {
            "hare": spaces.Discrete(2),
            "tortoise": spaces.Discrete(tortoise_actions),
        }

    def observation_space(self, agent):
        return self.observation_spaces[agent]

    def action_space(self, agent):
        return self.action_spaces[agent]

    def reset(self, seed=None, options=None):
        length = {"short": 1, "long": 3}[options["track"]]
        self.left, self.age = {"hare": length, "tortoise": length + 2}, 0
        self.agents = self.possible_agents[: 2 - self.joins_late]
        return self.seen(), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        for agent, action in actions.items():
            assert action in self.action_spaces[agent]
            self.left[agent] -= action == 1
        self.age += 1
        if self.joins_late and self.age == 1:
            self.agents = ["hare", "tortoise"]
        seen, ended = self.seen(), {agent: self.left[agent] == 0 for agent in self.agents}
        self.agents = [agent for agent in self.agents if not ended[agent]]
        return seen, dict.fromkeys(actions, -1), ended, dict.fromkeys(ended, False), {}

    def seen(self):
        return {agent: np.int64(self.left[agent]) for agent in self.agents}


def race(env=Race, **changes):
    declared = {
        "knobs": [Knob("track", choices=["short", "long"], ordered=True)],
        "apply": lambda env, shaping: shaping,
        "success": lambda seen, rewards, ended, cut, infos: ended.get("tortoise", False),
        "score": "return",
        "validation": Validation(tasks=2, steps=8, epsilon=0),
    }
    return ecorl_ma.ParallelTask(env, **declared | changes)


UNLIKE = functools.partial(Race, tortoise_actions=3)
LATE = functools.partial(Race, joins_late=True)


@pytest.mark.filterwarnings("ignore::UserWarning")  # PettingZoo's advice on unlike spaces
@pytest.mark.parametrize("task", [race(), race(UNLIKE), race(LATE), SPREAD])
def test_pettingzoos_suites_and_check_task_pass(task):
    make = functools.partial(ecorl_ma.parallel_env, task, episodic=True)
    suites.parallel_api_test(make(), 30)
    suites.parallel_api_test(make(flat=True), 3)
    if len(make().reset()[0]) > 2:  # this test seeds only the agents that are there at the start
        suites.parallel_seed_test(make, 30)
    suites.api_test(ecorl_ma.env(task, episodic=True), 30)
    suites.state_test(ecorl_ma.env(task, episodic=True), make(), 3)
    if task != SPREAD:
        assert ecorl_ma.check_task(task) == []


def test_in_the_game_the_teacher_is_beside_the_agents_and_outlasts_one_that_leaves():
    game = ecorl_ma.parallel_env(race(), episodic=True)
    observations, _ = game.reset(seed=0, options={"shaping": {"track": "short"}})
    assert game.agents == ["teacher", "hare", "tortoise"] == list(observations)
    _, rewards, ended, _, infos = game.step({"teacher": [0], "hare": 1, "tortoise": 1})
    assert ended == {"teacher": False, "hare": True, "tortoise": False}
    assert (rewards["teacher"], infos["hare"]["shaping"]) == (-1, {"track": "short"})
    assert game.step({"tortoise": 1})[1] == {"teacher": -0.5, "tortoise": -1}
    _, _, ended, cut, infos = game.step({"tortoise": 1})
    assert (ended["tortoise"], cut, game.agents) == (True, {"teacher": True, "tortoise": False}, [])
    assert infos["tortoise"]["solved"]


class Diarist(Walker):
    """Keeps its episodes, and values an observation at minus its distance."""

    def __init__(self):
        self.episodes, self.seen = [], None

    def learn(self, env, steps):
        for _ in range(steps):
            if self.seen is None:
                self.seen, _ = env.reset()
                self.episodes.append([])
            after, reward, terminated, truncated, _ = env.step(1)
            self.episodes[-1].append((self.seen, reward, after, terminated))
            self.seen = None if terminated or truncated else after

    def values(self, observations, *, masks, starts):
        return -observations


def walk(length):
    return tuple((left, -1, left - 1, left == 1) for left in range(length, 0, -1))


def test_the_student_gets_whole_true_episodes_of_each_agent_and_the_team_is_scored():
    run = ecorl_ma.Run(race(), "none", Diarist, steps=80, **SMALL | {"lesson_steps": 80})
    run.train()
    finished = [tuple(episode) for episode in run.student.episodes if episode[-1][-1]]
    assert set(finished) == {walk(3), walk(5)}
    lesson = run.curriculum.last_lesson
    assert lesson.solves == lesson.episodes == len(finished)  # the tortoise ends the hare's too
    assert -4 < lesson.reward + 4 * len(finished) <= 0
    assert (run.evaluate(), run.evaluate("easy:track=short")) == (-(3 + 5) / 2, -(1 + 3) / 2)


def test_an_agent_that_joins_late_is_played_but_never_seated():
    run = ecorl_ma.Run(race(LATE), "none", Diarist, steps=30, **SMALL)
    run.train()
    assert {tuple(episode) for episode in run.student.episodes} == {walk(3)}
    assert run.evaluate() == -(3 + 5) / 2
    with pytest.raises(PluginError, match="tortoise has a student of its own, but is absent"):
        ecorl_ma.Run(race(LATE), "none", "team:default=random", worlds=2, **SMALL)


def test_a_probed_level_is_the_episode_that_training_plays():
    class Compares:
        def __init__(self):
            self.pairs = []

        def next_level(self, report):
            for episode in report.episodes:
                self.pairs.append((episode, *report.probe_levels([episode.level])))
            return Level(len(self.pairs), {"track": "long"})

    run = ecorl_ma.Run(race(), Compares, Diarist, steps=40, **SMALL)
    run.train()
    for pair in run.teacher.pairs:
        trained, probed = ((list(e.rewards), list(e.values), e.solved, e.terminated) for e in pair)
        assert trained == probed
    assert {episode.steps for episode, _ in run.teacher.pairs} == {3, 5}
    assert run.curriculum.probes.spent == sum(episode.steps for episode, _ in run.teacher.pairs)


def test_each_agents_worlds_can_be_stepped_side_by_side():
    run = ecorl_ma.Run(race(UNLIKE), "none", "team:default=random", worlds=4, **SMALL)
    for agent, env in run.env.of_agent.items():
        worlds, before = side_by_side(env), run.step
        observations, _, starts = worlds.observe()
        assert worlds.count == 2 and starts.all()
        np.testing.assert_equal(take(observations, 1), env.worlds[1].reset()[0])
        worlds.step(np.zeros(2, int))
        assert run.step == before + 2
        assert [
            (view.world.seat, run.curriculum.classroom.ledger.age(view.row)) for view in env.worlds
        ] == [(agent, 1)] * 2


def test_teammates_keep_to_their_masks():
    class Masked(Race):
        def reset(self, **options):
            seen, _ = super().reset(**options)
            return seen, {agent: {"action_mask": np.int8([0, 1])} for agent in seen}

        def step(self, actions):
            assert set(actions.values()) == {1}
            return super().step(actions)

    run = ecorl_ma.Run(race(Masked), "none", DQN, steps=40, validation={"epsilon": 0.5}, **SMALL)
    run.train()
    assert run.evaluate() == -4


@pytest.mark.parametrize(
    ("env", "student"),
    [(Race, "tabular-q"), (UNLIKE, "team:default=tabular-q")],
)
def test_the_agents_learn_to_walk(env, student):
    run = ecorl_ma.Run(race(env), "uniform", student, steps=1000, worlds=2, **SMALL)
    assert run.evaluate() == -8
    run.train()
    assert run.evaluate() == -4


class Forgetful(Race, EzPickle):
    """Its pickle leaves out its state, as that of most multi-agent envs does."""

    def __init__(self):
        Race.__init__(self)
        EzPickle.__init__(self)


@pytest.mark.parametrize(
    ("task", "teacher", "student", "worlds"),
    [
        (race(Forgetful), "plr:size=4", DQN, 1),
        (race(), "uniform", "sb3-ppo", 2),
        (race(UNLIKE), "plr:size=4", functools.partial(Team, hare=DQN, tortoise="sb3-dqn"), 4),
        (SPREAD, "linear", DQN, 1),
    ],
)
def test_a_checkpoint_in_mid_episode_resumes_exactly(task, teacher, student, worlds):
    whole, first = (ecorl_ma.Run(task, teacher, student, 0, 80, worlds, **SMALL) for _ in range(2))
    whole.train()
    first.train(28)
    resumed = cloudpickle.loads(cloudpickle.dumps(first))
    resumed.train()
    assert data_equivalence(whole.student.weights(), resumed.student.weights(), exact=True)
    assert whole.lessons.csv() == resumed.lessons.csv()


def test_an_env_that_can_neither_be_pickled_nor_replayed_is_not_resumed():
    class Erratic(Forgetful):
        def step(self, actions):
            seen, _, *rest = super().step(actions)
            return seen, dict.fromkeys(seen, np.random.default_rng().random()), *rest

    run = ecorl_ma.Run(race(Erratic), "none", Walker, **SMALL)
    run.train(1)
    with pytest.raises(ecorl_ma.EcorlError, match="does not repeat its episode"):
        cloudpickle.loads(cloudpickle.dumps(run))


def test_a_study_of_a_team_has_a_floor_and_each_agents_weights(tmp_path, no_page):
    options = TINY | {"episodic": True, "worlds": 2, "out": tmp_path}
    found = ecorl_ma.compare(race(UNLIKE), "mastery:tasks=1", "team:default=tabular-q", **options)
    assert list(found.runs["status"]) == ["finished"]
    (weights,) = tmp_path.rglob("weights.safetensors")
    assert b"hare/q" in weights.read_bytes() and b"tortoise/q" in weights.read_bytes()
    loaded = ecorl_ma.load(found.directory, task=race(UNLIKE)).student()
    assert loaded.score() == pytest.approx(found.curves["score"].iloc[-1], abs=1e-9)


def test_in_a_view_the_attached_model_plays_the_teammates():
    env = ecorl_ma.sb3_vec_env(race(), "linear", 2, 32, episodic=True, lesson_steps=8)
    model = PPO("MlpPolicy", env, n_steps=8, batch_size=16, n_epochs=1, seed=0)
    with pytest.raises(ecorl_ma.EcorlError, match=r"call ecorl_ma\.attach_policy"):
        model.learn(16)
    ecorl_ma.attach_policy(env, model)
    model.learn(32, callback=(scores := ecorl_ma.ValidationCallback()))
    assert env.curriculum.clock == 32 and -8 <= scores.curve[-1]["score"] <= -4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: ecorl_ma.Run(race(UNLIKE), student="ppo", **SMALL),
            "spaces.*team:hare=…,tortoise",
        ),
        (lambda: ecorl_ma.student_env(race(UNLIKE), episodic=True).reset(), "different spaces"),
        (lambda: ecorl_ma.Run(race(), "none", "team", worlds=1, **SMALL), "add --worlds 2"),
        (lambda: ecorl_ma.Run(race(), "none", "team:hair=random", **SMALL), "no agent hair"),
        (lambda: ecorl_ma.Run("robot", "none", "team"), "needs a ParallelTask"),
        (lambda: ecorl_ma.validation_env(race()), "use ValidationCallback"),
        (lambda: race(lambda: ecorl_ma.env("robot")), "not a pettingzoo.ParallelEnv"),
        (lambda: race(lambda: ecorl_ma.parallel_env("robot")), "an agent named 'teacher'"),
    ],
)
def test_what_cannot_work_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_agents_whose_spaces_differ_get_a_student_and_a_world_each():
    run = ecorl_ma.Run(race(UNLIKE), steps=16, **SMALL)
    run.train()
    assert run.worlds == 2
    assert [type(member).__name__ for member in run.student.members.values()] == ["PPO", "PPO"]


def test_an_agent_that_a_team_does_not_name_gets_ppo():
    run = ecorl_ma.Run(race(), "none", "team:hare=tabular-q", steps=16, **SMALL)
    assert [type(member).__name__ for member in run.student.members.values()] == ["TabularQ", "PPO"]
