"""Placement, knobs, trials and learning in the Food Collector."""

import copy
import pickle

import numpy as np
import pytest
from scipy import stats

import ecorl_ma
from ecorl_ma import InputError
from ecorl_ma.plugins import resolve
from ecorl_ma.training.evaluation import validate
from ecorl_ma.worlds.food import FoodCollector

SEEDS = np.arange(100, dtype=np.uint64)
COAST = FoodCollector.action_names.index("coast")


def life(seed=0, reward="sparse", **options):
    world = FoodCollector(**options).world(seed, episodic=False, reward=reward)
    world.reset()
    return world


def offsets(world):
    return world.arenas.discs["position"][0] - world.arenas.records["position"]


def recalled_around(point, distance):
    world = life(food=500, recall=True)
    world.arenas.records["position"] = point
    world.arenas.discs["position"] = -200
    world.shape({"spawn_distance": distance, "dynamics": 0})
    return world.arenas.discs["position"][0]


def play(trials, choose):
    while not trials.done.all():
        trials.step(choose(trials))
    return trials


def at_random(seed=0):
    rng = np.random.default_rng(seed)
    return lambda trials: rng.integers(27, size=len(trials.done))


@pytest.mark.parametrize(("point", "distance"), [(0j, 5), (0j, 30), (49.5 + 40j, 12), (3j, 127)])
def test_placement_is_uniform_by_area(point, distance):
    placed = recalled_around(point, distance)
    square = np.random.default_rng(0).uniform(-45, 45, 800_000).view(complex)
    allowed = square[(abs(square - point) >= 2.5) & (abs(square - point) <= distance)]
    assert 2.5 <= abs(placed - point).min() < abs(placed - point).max() <= distance
    assert abs(placed.copy().view(float)).max() <= 45
    for measure in (np.abs, np.angle):
        assert stats.ks_2samp(measure(placed - point), measure(allowed - point)).pvalue > 0.001


def test_the_distance_widens_in_a_corner_and_128_means_anywhere():
    corner = 49.5 + 49.5j
    near = abs(recalled_around(corner, 5) - corner)
    assert 4.5 * np.sqrt(2) <= near.min() < near.max() <= 7

    world = life(food=500, recall=True)
    world.arenas.records["position"] = corner
    world.arenas.discs["position"] = -45 - 45j  # 133.6 away
    world.shape({"spawn_distance": 128, "dynamics": 0})
    assert (world.arenas.discs["position"] == -45 - 45j).all()


@pytest.mark.parametrize("recall", [False, True])
def test_recall_moves_only_what_is_too_far(recall):
    world = life(food=25, recall=recall)
    before = offsets(world)
    world.shape({"spawn_distance": 30, "dynamics": 0})
    assert ((offsets(world) != before) == (recall & (abs(before) > 30))).all()
    assert (abs(offsets(world)).max() <= 30) == recall


def test_a_shaping_governs_resets_and_respawns_and_every_placement_is_counted():
    world = life(food=3, spawn_distance=10, recall=True)
    distances = abs(offsets(world))
    assert world.take_spawns() == pytest.approx((6, distances.mean(), distances.max()))
    assert world.take_spawns() == (0, 0, 0)
    moved = 0
    for action in np.random.default_rng(0).integers(27, size=300):
        before = world.arenas.discs["position"].copy()
        world.step(action)
        moved += (before != world.arenas.discs["position"]).sum()
    world.reset()
    spawns = world.take_spawns()
    assert moved > 0
    assert spawns.placed == moved + 6
    assert spawns.max_distance <= 10


def test_dynamics_takes_hold_of_the_discs_already_placed():
    world = life()
    for speed in (0, 8, 0):
        world.shape({"spawn_distance": 128, "dynamics": speed})
        before = offsets(world)
        world.step(COAST)
        assert abs(offsets(world) - before) == pytest.approx([speed / 10] * 2)


def test_a_long_fast_life_stays_inside_its_spaces():
    task = FoodCollector(food=25, dynamics=16, spawn_distance=5)
    world = task.world(1, episodic=True, reward="distance")
    assert world.reset() in task.observation_space
    for action in np.random.default_rng(0).integers(27, size=150).repeat(20):
        observation, *_, terminated, truncated = world.step(action)
        assert observation in task.observation_space
        assert world.state() in task.state_space
        assert not (terminated or truncated)
    assert world.visits().sum() == 3000


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda world: pickle.loads(pickle.dumps(world))])
def test_a_copy_taken_mid_life_continues_identically(clone):
    def live(world):
        rewards = [
            world.step(action)[1] for action in np.random.default_rng(0).integers(9, size=300)
        ]
        return rewards, world.state().tolist(), world.take_spawns(), world.visits().tolist()

    world = life(food=25, dynamics=4, reward="distance")
    live(world)
    twin = clone(world)
    assert live(twin) == live(world)


def test_a_trial_and_a_life_follow_the_same_rules():
    shaping = {"spawn_distance": 10, "dynamics": 4}
    trials = FoodCollector(food=5).trials(SEEDS[:3], shaping, 200)
    world = life(food=5, **shaping)
    world.arenas.records[0], world.arenas.discs[0] = (
        trials.arenas.records[2],
        trials.arenas.discs[2],
    )
    total = 0
    while not trials.done.all():
        actions = trials.planned_actions()
        trials.step(actions)
        observation, reward, *_ = world.step(actions[2])
        total += reward
        for name, batch in trials.observations().items():
            assert (batch[2] == observation[name]).all()
    assert total == trials.scores()[2] != 0


def test_validation_ignores_the_training_condition_and_stands_still_when_done():
    shaped = FoodCollector(food=5, dynamics=8, spawn_distance=5, recall=True, horizon=10)
    trials = play(shaped.trials(SEEDS, {}, 50), at_random())
    plain = play(FoodCollector(food=5).trials(SEEDS, {}, 50), at_random())
    trials.step(np.zeros(100, int))
    assert (trials.observations()["rays"] == plain.observations()["rays"]).all()


@pytest.mark.parametrize("food", [1, 25])
@pytest.mark.parametrize("distance", [5, 128])
def test_success_tells_the_forager_from_a_random_policy(food, distance):
    def made():
        return FoodCollector(food=food).trials(SEEDS, {"spawn_distance": distance}, 200)

    forager = play(made(), lambda trials: trials.planned_actions())
    blind = play(made(), at_random())
    assert stats.ttest_rel(forager.scores(), blind.scores(), alternative="greater").pvalue < 0.05
    expected = (blind.scores() > 0) & (2 * blind.scores() >= forager.scores())
    assert (blind.successes() == expected).all()
    assert blind.successes().mean() < 0.5 < forager.successes().mean()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"food": 0}, "food=0 .* 1$"),
        ({"food": 501}, "food=501 .* 500$"),
        ({"dynamics": 17}, "dynamics=17 .* 16$"),
        ({"spawn_distance": 2}, "spawn_distance=2 .* 5$"),
        ({"horizon": 0}, "horizon=0"),
        ({"reward": "subgoal"}, "unknown reward 'subgoal'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        ecorl_ma.parallel_env("food-collector", **options)


def mastery_life(student, steps):
    """The score after a life under `mastery`, and each lesson's statistics."""
    env = ecorl_ma.student_env("food-collector:food=5,recall=true", "mastery", steps)
    learner = resolve("student", student).build(env.game.context(steps, seed=1000))
    env.attach(learner.policy)
    env.reset(seed=1000)
    lessons = []
    for _ in range(steps // 500):
        learner.learn(env, 500)
        lessons.append(env.curriculum.last_lesson)
    task = env.game.task
    return validate(task, learner.policy(), task.validation, 1000).score, lessons


def test_mastery_widens_the_distance_as_double_dqn_learns():
    score, lessons = mastery_life("double-dqn", 100_000)
    distances = [lesson.shaping["spawn_distance"] for lesson in lessons]
    assert distances[0] == 5
    assert distances[-1] >= 30
    assert max(lesson.spawns.max_distance for lesson in lessons) > 25
    assert score > 2


def test_mastery_keeps_a_random_student_near_the_easy_end():
    score, lessons = mastery_life("random", 40_000)
    assert max(lesson.shaping["spawn_distance"] for lesson in lessons) <= 10
    assert abs(score) < 0.5
