"""A user's env behaves as it does outside: masks, statistics, time limits, and its faults."""

import cloudpickle
import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from plugin_helpers import TINY, Walker

import ecorl_ma
from ecorl_ma import GymTask, InputError, Knob, Level, PluginError
from ecorl_ma.core.masks import allows
from ecorl_ma.worlds.gym.observations import Observations

RUN = {"episodic": True, "lesson_steps": 20, "eval_every": 0}


class Gauge(gymnasium.Env):
    """Shows 100 or 104 at random, and pays 5 a step. It reuses its info."""

    observation_space, action_space = spaces.Box(100, 104, (1,)), spaces.Discrete(2)
    dial = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.info = {"ages": [0]}
        return self.shown(), self.info

    def step(self, action):
        self.info["ages"][0] += 1
        return self.shown(), 5.0 + self.dial, False, False, self.info

    def shown(self):
        return np.float32([self.np_random.choice([100, 104])])


def gauge(env=Gauge, **options):
    return GymTask(env, **{"knobs": [Knob("dial", 0, 1, 0)], "success": 0, "horizon": 4} | options)


def started(task, episodic=True, **shaping):
    world = task.world(0, episodic=episodic, reward="sparse")
    world.shape({"dial": 0} | shaping)
    world.reset()
    return world


def episode(world):
    steps = [world.step(0)]
    while not any(steps[-1][-2:]):
        steps.append(world.step(0))
    return steps


def test_an_info_is_not_changed_by_later_steps_and_reaches_probed_episodes():
    world = started(gauge())
    first = world.own_info()
    world.step(0)
    assert (first, world.own_info()) == ({"ages": [0]}, {"ages": [1]})
    run = ecorl_ma.Run(gauge(), "none", Walker, **RUN)
    assert run.curriculum.probes.play_levels([Level(1)], 1)[0].info == {"ages": [4]}


def masked(space, given, flat, how):
    """An env that gives its mask in one of three ways, and fails on a masked action."""

    class Masked(Gauge):
        action_space = space
        if how == "method":
            action_masks = staticmethod(lambda: given)
        if how == "observation":
            observation_space = spaces.Dict(action_mask=spaces.MultiBinary(len(given)))
            shown = staticmethod(lambda: {"action_mask": np.int8(given)})

        def reset(self, **options):
            shown, self.info = super().reset(**options)
            self.info |= {"action_mask": given} if how == "info" else {}
            return shown, self.info

        def step(self, action):
            assert allows(space, np.int8(flat), action)
            return super().step(action)

    return gauge(lambda: gymnasium.Wrapper(Masked()))


@pytest.mark.parametrize(
    ("space", "given", "flat", "how", "student"),
    [
        (spaces.Discrete(3, start=-1), [0, 1, 1], [0, 1, 1], "info", "ppo"),
        (spaces.Discrete(3), [1, 0, 1], [1, 0, 1], "observation", "double-dqn"),
        (spaces.Discrete(3), [True, False, True], [1, 0, 1], "method", "sb3-maskable-ppo"),
        (spaces.MultiDiscrete([2, 2]), ([0, 1], [1, 0]), [0, 1, 1, 0], "info", "sb3-maskable-ppo"),
        (spaces.MultiBinary(2), [1, 0, 1, 1], [1, 0, 1, 1], "method", "sb3-maskable-ppo"),
        (spaces.MultiBinary(3), np.int8([0, 1, 2]), [1, 0, 0, 1, 1, 1], "info", "random"),
    ],
)
def test_masks_are_kept_in_training_validation_and_the_check(space, given, flat, how, student):
    task = masked(space, given, flat, how)
    assert list(started(task).action_mask()) == flat
    run = ecorl_ma.Run(task, "none", student, steps=20, validation={"epsilon": 0.5}, **RUN)
    run.train()
    assert run.evaluate() == 1


def test_a_mask_of_the_wrong_length_is_named():
    with pytest.raises(PluginError, match=r"Masked's reset.*mask is \[1 0\].* needs 3"):
        started(masked(spaces.Discrete(3), [1, 0], None, "info"))


def test_a_mask_ends_with_its_episode():
    class MaskedLater(Gauge):
        def step(self, action):
            return *super().step(action)[:4], {"action_mask": [0, 1]}

    world = started(gauge(MaskedLater))
    world.step(0)
    assert list(world.action_mask()) == [0, 1]
    world.reset()
    assert list(world.action_mask()) == [1, 1]


class Namer(gymnasium.Wrapper):
    """Pays only for saying whether the gauge is high."""

    def reset(self, **options):
        self.last, info = super().reset(**options)
        return self.last, info

    def step(self, action):
        right = action == (self.last[0] > 102)
        self.last, _, *rest = super().step(action)
        return self.last, 5.0 * right, *rest


class Signs(Walker):
    """Takes action 1 on a positive observation."""

    def act(self, observations, *, masks, starts):
        return (observations[:, 0] > 0).astype(int)

    def weights(self):
        return {"none": np.zeros(1)}

    def load_weights(self, weights):
        assert list(weights) == ["none"]


def normalised():
    return wrappers.NormalizeReward(wrappers.NormalizeObservation(Namer(Gauge())))


def test_normalising_wrappers_keep_their_statistics_with_the_student(tmp_path, no_page):
    task = gauge(normalised, score="return")
    options = TINY | {"episodic": True, "validation": {"tasks": 5}}
    with pytest.warns(UserWarning, match="no difference"):
        found = ecorl_ma.compare(task, "none", Signs, out=tmp_path / "a", **options)
    assert found.curves["score"].iloc[-1] == 4 * 5  # always right, in the env's own units
    assert found.student().score() == found.student().score(task=task) == 20
    tuned = ecorl_ma.compare(task, "none", Signs, start_from=found, out=tmp_path / "b", **options)
    assert tuned.curves["score"].iloc[0] == 20
    with pytest.raises(InputError, match="NormalizeObservation"):
        ecorl_ma.validation_env(task)
    with pytest.raises(InputError, match="NormalizeObservation wrapper that the env lacks"):
        found.student().score(task=gauge())


def test_a_saved_curriculum_brings_the_statistics_back():
    saved, resumed = (ecorl_ma.student_env(gauge(normalised), episodic=True) for _ in range(2))
    for episode_seed in range(20):
        saved.reset(seed=episode_seed)
    resumed.curriculum.resume(saved.curriculum.snapshot())
    statistics = resumed.task.statistics()
    assert round(float(statistics["normalize_observation.0.count"])) == 20
    assert 100 < statistics["normalize_observation.0.mean"] < 104


class Configured(Gauge):
    def __init__(self, config):
        self.config = config

    def step(self, action):
        return self.shown(), float(self.config["pay"]), False, False, {}


def test_a_knob_that_sets_a_part_of_an_argument_does_so_in_one_world_only():
    knobs, config = [Knob("dial", 0, 1, 0, sets="config.pay")], {"pay": 0}
    task = gauge(Configured, knobs=knobs, arguments={"config": config})
    worlds = [started(task, dial=1), started(task, dial=0)]
    assert [world.step(0)[1] for world in worlds] == [1, 0]
    with pytest.raises(InputError, match="all copies of the env share it"):
        gauge(lambda: Configured(config), knobs=knobs)


def test_an_episode_that_is_cut_short_does_not_beat_a_negative_return():
    def score(task, steps):
        return ecorl_ma.Run(task, "none", "random", validation={"steps": steps}, **RUN).evaluate()

    def costly():
        return wrappers.TransformReward(Gauge(), lambda reward: -1)

    assert score(gauge(costly, success=-3), steps=2) == 0
    assert score(gauge(costly, success=-5), steps=4) == 1
    assert score(gauge(success=7), steps=2) == 1
    team = ecorl_ma.ParallelTask(
        "mpe2.simple_spread_v4:parallel_env",
        knobs=[Knob("ratio", 0, 1, 0, argument="local_ratio")],
        success=-1000,
        horizon=3,
        validation={"tasks": 2},
    )
    assert (score(team, steps=2), score(team, steps=3)) == (0, 1)
    with pytest.raises(InputError, match="threshold is for episodes of 200 steps"):
        GymTask("MountainCar-v0", knobs=[Knob("force", 0, 1, 0)], horizon=100)


def test_asking_for_sampled_actions_ends_the_random_ones():
    task = gauge(validation={"epsilon": 0.1})
    asked = ecorl_ma.Run(task, "none", "random", validation={"sample": True}, **RUN).validation
    assert (asked.epsilon, asked.sample) == (0, True)


def test_one_world_is_normalised_as_outside_whatever_validation_and_checkpoints_come_between():
    task, bare = gauge(normalised, horizon=50), normalised()
    world = started(task)
    bare.reset(seed=0)
    for _ in range(5):
        task.trials(np.arange(2, dtype=np.uint64), {}, 3).step(np.zeros(2, int))
        task, world = cloudpickle.loads(cloudpickle.dumps((task, world)))
        assert world.step(1)[:2] == bare.step(1)[:2]
    assert round(float(task.statistics()["normalize_observation.0.count"])) == 6


def test_a_wrapper_with_statistics_of_its_own_is_told_of_before_training_and_recorded(
    tmp_path, no_page
):
    class Centred(gymnasium.ObservationWrapper):
        mean = 0

        def observation(self, observation):
            self.mean += (observation - self.mean) / 10
            return observation - self.mean

    task = gauge(lambda: Centred(Gauge()))
    with pytest.warns(UserWarning, match="If a wrapper keeps statistics"):
        found = ecorl_ma.compare(task, "none", "random", episodic=True, out=tmp_path, **TINY)
    assert "validation does not see what training sees" in found.student().run.arm.notes[0]
    assert ecorl_ma.check_task(gauge(lambda: wrappers.NormalizeReward(Gauge()))) == []


def skipping():
    return wrappers.RepeatAction(wrappers.TimeLimit(Gauge(), 6), 3)


def test_a_time_limit_under_repeated_actions_holds_unless_it_is_replaced():
    def rewards(**options):
        return [step[1] for step in episode(started(gauge(skipping, **options)))]

    assert rewards(horizon=None) == [15] * 2
    assert rewards(horizon=6) == [15] * 6
    life = started(gauge(skipping, endless=True), episodic=False)
    assert [life.step(0)[1] for _ in range(4)] == [15] * 4


def test_a_wrapper_learns_of_the_end_that_the_horizon_makes():
    world = started(gauge(lambda: wrappers.RecordEpisodeStatistics(skipping()), horizon=5))
    episode(world)
    assert world.own_info()["episode"]["r"] == 5 * 15


@pytest.mark.parametrize("target", [{"sets": "_max_episode_steps"}, {"argument": "steps"}])
def test_a_knob_moves_the_time_limit_and_the_horizon_makes_room(target):
    def limited(steps=5):
        return wrappers.TimeLimit(Gauge(), steps)

    knobs = [Knob("limit", 2, 9, 5, integer=True, **target)]
    for horizon in (None, 9):
        task = gauge(limited, knobs=knobs, horizon=horizon)
        assert [len(episode(started(task, limit=n))) for n in (2, 5, 9)] == [2, 5, 9]
    with pytest.raises(InputError, match="limit raises the time limit to 9, beyond horizon=6"):
        gauge(limited, knobs=knobs, horizon=6)


def test_observations_get_their_spaces_dtype():
    class Doubles(Gauge):
        def shown(self):
            return np.array([101.0])

    assert started(gauge(Doubles)).step(0)[0].dtype == np.float32


def closed_pipe():
    raise BrokenPipeError("the simulator has gone")


@pytest.mark.parametrize(
    ("show", "cause"),
    [
        (closed_pipe, "BrokenPipeError: the simulator has gone"),
        (lambda: np.float32([np.nan]), "its observation holds NaN"),
        (lambda: np.float32([1e6]), r"holds 1e\+06, so it is not in Box"),
        (lambda: np.zeros(2), r"has shape \(2,\), and its space \(1,\)"),
        (lambda: None, "None is not an array of numbers"),
    ],
)
def test_a_late_fault_names_the_env_and_fails_only_its_run(show, cause, tmp_path, no_page):
    class Frail(Gauge):
        def shown(self):
            return show() if self.dial == 0.5 else super().shown()

    teachers = ["none", "fixed:dial=0.5"]
    with pytest.warns(UserWarning, match=f"runs? failed.*in Frail's reset.*{cause}"):
        found = ecorl_ma.compare(
            gauge(Frail), teachers, Walker, episodic=True, out=tmp_path, **TINY
        )
    assert list(found.runs["status"]) == ["finished", "failed"]


def test_a_picture_is_copied_and_is_checked_against_its_shape_and_bounds():
    whole, codes = (
        Observations(gymnasium.spaces.Box(0, top, (8, 8), np.uint8)) for top in (255, 10)
    )
    picture = np.full((8, 8), 11, np.uint8)
    assert np.array_equal(read := whole.read(picture), picture) and read is not picture
    for reader, wrong, cause in [
        (whole, picture[1:], "has shape"),
        (whole, picture * 100.0, "holds 1100"),
        (codes, picture, "holds 11"),
    ]:
        with pytest.raises(ecorl_ma.EcorlError, match=cause):
            reader.read(wrong)


def test_a_knob_that_resizes_the_observation_stops_a_study_before_it_starts(tmp_path):
    class Growing(Gauge):
        def shown(self):
            return np.full(1 + int(self.dial), 100.0)

    with pytest.raises(PluginError, match=r"with dial=1: in Growing's reset.*shape \(2,\)"):
        ecorl_ma.compare(gauge(Growing), "none", Walker, episodic=True, out=tmp_path, **TINY)
    assert not list(tmp_path.iterdir())


def test_a_knob_with_no_effect_is_told_before_training_and_recorded(tmp_path, no_page):
    knobs = [Knob("dial", 0, 1, 0), Knob("paint", 0, 1, 0)]
    task = gauge(knobs=knobs, apply=lambda env, shaping: setattr(env, "dial", shaping["dial"]))
    with pytest.warns(UserWarning, match="paint=0 and paint=1 made no difference"):
        found = ecorl_ma.compare(task, "none", "random", episodic=True, out=tmp_path, **TINY)
    assert found.student().run.arm.idle_knobs == ["paint"]


def test_a_game_of_turns_trains_though_the_waiting_agent_is_allowed_nothing():
    from pettingzoo.classic.tictactoe import tictactoe
    from pettingzoo.utils.conversions import turn_based_aec_to_parallel

    task = ecorl_ma.ParallelTask(
        lambda: turn_based_aec_to_parallel(tictactoe.env()),
        knobs=[Knob("unused", 0, 1, 0)],
        apply=lambda env, shaping: None,
        success=lambda seen, rewards, ended, *_: all(ended.values()) and sum(rewards.values()) == 0,
        horizon=9,
    )
    run = ecorl_ma.Run(task, "none", "ppo", steps=40, **RUN)
    run.train()
    assert run.evaluate() == 1  # an illegal move would end a game with rewards of -1 and 0
