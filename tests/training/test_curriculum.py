"""What a teacher is told of lessons and episodes, and what it may do with levels."""

import math

import gymnasium
import numpy as np
import pytest
from plugin_helpers import TINY, Corridor, Walker, corridor, logged

import ecorl_ma
from ecorl_ma import InputError, Level, PluginError, Run

SHORT = {"episodic": True, "lesson_steps": 20, "eval_every": 0}


class Valuing(Walker):
    """Values an observation at 10 times the distance, and counts how often it is asked."""

    asked = 0

    def values(self, observations, *, masks, starts):
        assert list(starts) == [True] + [False] * (len(starts) - 1)
        self.asked += 1
        return 10.0 * observations


class Cycles:
    """Plays the lengths 2, 3 and 6 in turn."""

    def __init__(self):
        self.chosen, self.told, self.told_by_lesson = [], [], []

    def decide(self, report):
        self.told_by_lesson += report.episodes
        self.last = report.last
        return {"length": 1}

    def next_level(self, report):
        self.told += report.episodes
        self.chosen.append(Level(len(self.chosen), {"length": (2, 3, 6)[len(self.chosen) % 3]}))
        return self.chosen[-1]


def trained(teacher, student=Valuing, steps=45, task=None, **options):
    run = Run(task or corridor(horizon=4), teacher, student, steps=steps, **SHORT | options)
    run.train()
    return run


def test_each_episode_plays_the_level_chosen_and_is_reported_once_to_each_method():
    run = trained(Cycles)
    teacher = run.teacher
    assert [episode.level for episode in teacher.told] == teacher.chosen[:-1]
    outcomes = [(e.steps, e.reward, e.solved, e.terminated) for e in teacher.told]
    assert outcomes == [(2, -2, True, True), (3, -3, True, True), (4, -4, False, False)] * 5
    assert teacher.told_by_lesson == teacher.told[:13]  # those that ended within 40 steps
    assert run.curriculum.first_solve == 2
    # Steps 20 to 39: lengths 3, 6, 2, 3, 6, 2, and two steps of 3.
    assert sorted((s["length"], n) for s, n in teacher.last.played) == [(2, 4), (3, 8), (6, 8)]


def test_values_are_computed_only_when_read_and_only_once():
    run = trained(Cycles)
    assert run.student.asked == 0
    short, _, cut = run.teacher.told[:3]
    assert (list(short.values), short.last_value) == ([20, 10], 0)
    assert (list(cut.values), cut.last_value) == ([60, 50, 40, 30], 20)
    assert run.student.asked == 2


def test_none_is_a_fresh_level_under_the_shaping_in_force():
    class Fresh(Cycles):
        def next_level(self, report):
            self.told += report.episodes

    told = trained(Fresh).teacher.told
    assert {(episode.level.shaping["length"], episode.steps) for episode in told} == {(1, 1)}
    assert len({episode.level.seed for episode in told}) == len(told) == 45


def test_a_teacher_without_next_level_sees_outcomes_and_gets_values_if_it_asks():
    class Watches:
        def decide(self, report):
            self.episodes = report.episodes
            return {"length": 4}

    class Needs(Watches):
        needs_values = True

    (episode, *_) = trained(Watches).teacher.episodes
    assert (episode.level, episode.steps, episode.solved) == (Level(None, {"length": 4}), 4, True)
    with pytest.raises(ecorl_ma.EcorlError, match="needs_values = True"):
        _ = episode.values
    assert list(trained(Needs).teacher.episodes[0].values) == [40, 30, 20, 10]


def test_probed_levels_are_played_as_in_training_counted_and_not_learned_from():
    run = trained(Cycles)
    levels = [Level(0, {"length": 2}), Level(1, {"length": 6})]
    episodes = run.curriculum.report().probe_levels(levels, repeats=2)
    assert [episode.level for episode in episodes] == [levels[0]] * 2 + [levels[1]] * 2
    assert [(e.steps, e.solved, e.terminated) for e in episodes[1:3]] == [
        (2, True, True),
        (4, False, False),
    ]
    assert (list(episodes[1].values), list(episodes[1].rewards)) == ([20, 10], [-1, -1])
    assert (list(episodes[3].values), episodes[3].last_value) == ([60, 50, 40, 30], 20)
    assert (run.curriculum.probes.spent, run.step) == (12, 45)
    assert run.curriculum.report().probe_levels([]) == []


def test_an_edit_moves_a_knob_one_step_and_never_out_of_range():
    report = trained("none").curriculum.report()

    def lengths(start, edits):
        level = Level(9, {"length": start})
        children = [report.edit_level(level, edits) for _ in range(60)]
        assert {child.seed for child in children} == {9}
        return {child.shaping["length"] for child in children}

    assert [lengths(3, 1), lengths(6, 1), lengths(3, 2), lengths(3, 0)] == [
        {2, 4},
        {5},
        {1, 3, 5},
        {3},
    ]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"length": 2}, "is not an ecorl_ma.Level"),
        (Level(0, {"length": 7}), "length=7 is outside"),
        (Level(0, {}, "#.#"), "this task has no layouts"),
        (Level(None), "this level has no seed"),
    ],
)
def test_a_level_that_cannot_be_played_is_the_teachers_fault(answer, message):
    class Wrong:
        def next_level(self, report):
            return answer

    with pytest.raises(PluginError, match=f"teacher Wrong failed at step 0: .*{message}"):
        trained(Wrong)


class Regret:
    def next_level(self, report):
        for episode in report.episodes:
            self.score = episode.values.mean()


class DeclaredRegret(Regret):
    needs_values = True


@pytest.mark.parametrize(
    ("task", "teacher", "episodic", "message"),
    [
        ("robot", Regret, False, "training without resets has no episodes: add --episodic"),
        (corridor(), DeclaredRegret, True, "cannot teach student Walker: .* no values"),
        (corridor(), Regret, True, "cannot teach student Walker: .* no values"),
    ],
)
def test_what_a_level_teacher_lacks_is_refused_before_a_study(
    tmp_path, task, teacher, episodic, message
):
    with pytest.raises(InputError, match=message):
        ecorl_ma.compare(task, teacher, Walker, episodic=episodic, out=tmp_path / "out", **TINY)
    assert not (tmp_path / "out").exists()


class PaysItsLength(Corridor):
    def step(self, action):
        return self.distance, float(self.distance), False, False, {}


@pytest.mark.usefixtures("no_page")
@pytest.mark.parametrize(
    ("horizon", "most_played"),
    # With resets at steps 25, 50 and 75 the third lesson is a tie, which the later shaping wins.
    [(20, [1, 1, 2, 3]), (40, [1, 1, 2, 2]), (25, [1, 2, 3, 3])],
)
def test_a_shaping_that_waits_for_a_reset_is_not_credited(tmp_path, horizon, most_played):
    def rising(report):
        if last := report.last:
            assert sum(shaping["length"] * steps for shaping, steps in last.played) == last.reward
            assert last.shaping == {"length": most_played[report.step // 20 - 1]}
        return {"length": 1 + report.step // 20}

    task, sizes = corridor(PaysItsLength, horizon=horizon), TINY | {"steps": 80}
    ecorl_ma.compare(task, rising, Walker, episodic=True, out=tmp_path, **sizes)
    assert logged(tmp_path, "length") == [most_played]


def test_a_world_without_reset_to_plays_levels_too():
    class Die(ecorl_ma.World):
        def __init__(self, seed):
            self.rng = np.random.default_rng(seed)

        def shape(self, values): ...
        def state(self): ...
        def reset(self):
            return 0

        def step(self, action):
            reward = self.rng.random()
            return 0, reward, reward, False, False, False

    class Dice(ecorl_ma.Task):
        knobs, horizon = {}, 3
        observation_space = action_space = state_space = gymnasium.spaces.Discrete(2)

        def world(self, seed, *, episodic, reward):
            return Die(seed)

        def trials(self, seeds, shaping, steps): ...

    class Again:
        def next_level(self, report):
            self.told = [*getattr(self, "told", []), *report.episodes]
            return Level(5)

    told = trained(Again, task=Dice, steps=9).teacher.told
    expected = np.random.default_rng(5).random(3).sum()
    assert len(told) == 3
    assert all(math.isclose(episode.reward, expected) for episode in told)


def test_a_subclass_of_a_teacher_that_ignores_episodes_is_told_of_them():
    class Deaf:
        ignores_episodes, told = True, 0

        def decide(self, report):
            self.told += len(report.episodes)
            return {}

    class Listens(Deaf):
        pass

    assert (trained(Deaf).teacher.told, trained(Listens).teacher.told) == (0, 10)
