"""The scripted teachers, against values worked out by hand."""

import copy
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import ecorl_ma
from ecorl_ma import InputError, Knob, LessonReport, ProbeResult
from teachers import Fixed, Linear, Mastery, NoShaping, Schedule, Uniform

GRID = {
    "spawn_distance": Knob("spawn_distance", 2, 10, 10, increment=1, easy="low", integer=True),
    "dynamics": Knob("dynamics", 0, 1, 0.05),
}
LIGHT = {"light": Knob("light", 0, 1, 0, increment=0.4, easy="high")}
CHAIN = GRID | {"head_start": Knob("head_start", 0, 3, 0, increment=1, easy="high", integer=True)}
HEAD_START_FIRST = [(3, 2), (2, 2), (1, 2), *((0, distance) for distance in range(2, 11))]


class ScriptedProbe:
    steps_per_task = 100

    def __init__(self, successes):
        self.successes, self.asked, self.spent = iter(successes), [], 0

    def __call__(self, shaping, tasks=10):
        self.asked.append(shaping)
        self.spent += tasks * self.steps_per_task
        return ProbeResult(-1, next(self.successes), tasks * self.steps_per_task)


def decisions(teacher, steps, knobs=GRID, budget=None, probe=None):
    fields = {"budget": budget, "knobs": knobs, "rng": np.random.default_rng(0), "last": None}
    return [teacher.decide(LessonReport(step=step, probe=probe, **fields)) for step in steps]


def values(*arguments, knob="spawn_distance", **options):
    return [shaping[knob] for shaping in decisions(*arguments, **options)]


def lived(teacher, lessons, **options):
    """The spawn distance that the world really has in each lesson of 10 steps."""
    env = ecorl_ma.student_env(teacher=teacher, steps=10 * lessons, lesson_steps=10, **options)
    env.reset(seed=0)
    return [env.step(0)[4]["shaping"]["spawn_distance"] for _ in range(10 * lessons)][::10]


@pytest.mark.parametrize(
    ("knob", "levels"),
    [
        (GRID["spawn_distance"], [2, 3, 4, 5, 6, 7, 8, 9, 10]),
        (GRID["dynamics"], [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]),
        (LIGHT["light"], [1, 0.6, 0.2, 0]),
        (Knob("few", 1, 3, 1, integer=True), [1, 2, 3]),
        (Knob("stuck", 2, 2, 2), [2]),
    ],
)
def test_levels_run_from_the_easy_end_to_the_other(knob, levels):
    assert knob.settings() == levels


def test_none_and_fixed():
    assert decisions(NoShaping(), [0, 500]) == [{}, {}]
    assert decisions(Fixed(dynamics=0.2), [0, 500]) == [{"dynamics": 0.2}] * 2
    assert decisions(Fixed(), [0], GRID | LIGHT) == [{"spawn_distance": 2, "light": 1}]


def test_uniform_gives_the_ends_of_an_integer_knob_their_full_share():
    counts = Counter(values(Uniform(), range(4500)))
    assert sorted(counts) == list(range(2, 11))
    assert all(430 < count < 570 for count in counts.values())  # rounding would give the ends 280
    drawn = values(Uniform(knobs=["dynamics"]), range(2000), knob="dynamics")
    assert np.quantile(drawn, [0, 0.25, 0.75, 1]) == pytest.approx([0, 0.25, 0.75, 1], abs=0.03)


def test_a_teacher_controls_spawn_distance_where_it_exists_and_else_every_knob():
    assert list(decisions(Uniform(), [0])[0]) == ["spawn_distance"]
    others = LIGHT | {"dynamics": GRID["dynamics"]}
    assert list(decisions(Uniform(), [0], others)[0]) == ["light", "dynamics"]


def test_linear_leaves_the_last_quarter_for_the_real_task():
    assert values(Linear(), [0, 1500, 6000, 11_500, 12_000], budget=16_000) == pytest.approx(
        [2, 3, 6, 29 / 3, 10]
    )
    assert lived("linear", 6) == [2, 4, 6, 8, 10, 10]
    assert lived("linear", 4) == [2, 5, 7, 10]  # 4⅔ and 7⅓, rounded
    assert lived("linear", 2) == [2, 10]


@pytest.mark.parametrize(
    ("knob", "expected"),
    [
        (Knob("k", 0, 130, 25, increment=10, easy="low", integer=True), [0, 10, 20, 25]),
        (Knob("k", 0, 1, 0.7, increment=0.1, easy="high"), [1, 0.9, 0.8, 0.7]),
        (Knob("k", 0, 9, 0, easy="low"), [0]),
        (Knob("k", 1, 4, 1, increment=1), [4, 3, 2, 1]),
        (Knob("k", 1, 9, 3, increment=1), [1, 2, 3]),
        (Knob("k", choices=["a", "b", "c"], ordered=True, default="b"), ["a", "b"]),
    ],
)
@pytest.mark.parametrize("teacher", [Linear(every=2000), Mastery()], ids=["linear", "mastery"])
def test_a_route_ends_at_the_tasks_own_setting(teacher, knob, expected):
    steps, probe = range(0, 12_000, 2000), ScriptedProbe([1] * 5)
    taught = values(copy.copy(teacher), steps, {"k": knob}, probe=probe, knob="k")
    assert taught == pytest.approx([*expected, *expected[-1:] * 5][:6])


def test_mastery_says_why_it_holds():
    probe, teacher = ScriptedProbe([0.45, 0.9, 0.1]), Mastery()
    fields = {"budget": None, "knobs": GRID, "rng": np.random.default_rng(0), "last": None}
    reports = [LessonReport(step=step, probe=probe, **fields) for step in range(0, 8000, 2000)]
    for report in reports:
        teacher.decide(report)
    assert [report.notes[0].partition(",")[0] for report in reports[1:]] == [
        "held: success 0.45",
        "moved on: success 0.90",
        "went back: success 0.10",
    ]


def test_linear_by_increments():
    steps = [0, 19_500, 20_000, 159_500, 160_000, 10**6]
    assert values(Linear(every=20_000), steps) == [2, 2, 3, 9, 10, 10]
    dimming = values(Linear(every=1), range(5), LIGHT, knob="light")
    assert dimming == pytest.approx([1, 0.6, 0.2, 0, 0])


def test_linear_ramps_several_knobs_each_its_own_way():
    teacher = Linear(knobs=["spawn_distance", "dynamics"], start=[3, 0.5], stop=[7, 0.1])
    ramp = [list(each.values()) for each in decisions(teacher, [0, 1000, 4000], budget=5500)]
    assert np.allclose(ramp, [[3, 0.5], [4, 0.4], [7, 0.1]])
    assert lived("linear:start=9,stop=3", 3) == [9, 6, 3]


def pairs(shapings):
    return [(shaping["head_start"], shaping["spawn_distance"]) for shaping in shapings]


def test_linear_takes_its_knobs_together_or_in_the_order_named():
    together = [(3, 2), (2, 3), (1, 4), (0, 5), (0, 6)]
    assert pairs(decisions(Linear(every=1), range(5), CHAIN)) == together
    in_order = decisions(Linear(every=1, in_order=True), range(13), CHAIN)
    assert pairs(in_order) == [*HEAD_START_FIRST, (0, 10)]
    over_budget = decisions(Linear(in_order=True), range(0, 6000, 500), CHAIN, budget=7500)
    assert pairs(over_budget) == HEAD_START_FIRST
    other_way = Linear(every=1, in_order=True, knobs=["spawn_distance", "head_start"], stop=[4, 1])
    assert pairs(decisions(other_way, range(6), CHAIN))[2:] == [(3, 4), (2, 4), (1, 4), (1, 4)]


def test_mastery_takes_its_knobs_together_or_in_order():
    def passing_everything(**options):
        steps = range(0, 24_000, 2000)
        return pairs(decisions(Mastery(**options), steps, CHAIN, probe=ScriptedProbe([1] * 11)))

    assert passing_everything()[:5] == [(3, 2), (2, 3), (1, 4), (0, 5), (0, 6)]
    assert passing_everything(in_order=True) == HEAD_START_FIRST


def test_mastery_reviews_the_settings_that_were_passed_and_probes_only_the_current_one():
    probe = ScriptedProbe([1, 1, 1] + [0.5] * 2000)
    taught = values(Mastery(review=0.3), range(2000, 4_000_000, 2000), probe=probe)
    shares = [np.mean(np.equal(taught, distance)) for distance in range(2, 7)]
    assert shares == pytest.approx([0.1, 0.1, 0.1, 0.7, 0], abs=0.025)
    assert {shaping["spawn_distance"] for shaping in probe.asked[3:]} == {5}


def test_mastery_widens_holds_and_narrows_and_probes_the_level_it_is_at():
    probe = ScriptedProbe([0, 0.7, 1, 0.69, 0.31, 0.3, 0.9])
    steps = range(0, 16_000, 2000)
    assert values(Mastery(), steps, probe=probe) == [2, 2, 3, 4, 4, 4, 3, 4]
    assert [shaping["spawn_distance"] for shaping in probe.asked] == [2, 2, 3, 4, 4, 4, 3]


def test_mastery_stops_at_the_far_end_and_comes_straight_back():
    probe, steps = ScriptedProbe([1] * 5 + [0]), range(2000, 14_000, 2000)
    assert values(Mastery(), steps, LIGHT, probe=probe, knob="light") == [0.6, 0.2, 0, 0, 0, 0.2]


def test_mastery_never_probes_more_steps_than_were_trained():
    probe = ScriptedProbe([1] * 9)
    assert values(Mastery(), range(0, 4500, 500), probe=probe) == [2, 2, 2, 2, 3, 3, 3, 3, 4]
    assert probe.spent == 4000


@pytest.fixture
def csv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text):
        Path("my plan.csv").write_text(text, encoding="utf-8")
        return "my plan.csv"

    return write


def test_a_schedules_row_holds_from_the_first_lesson_at_or_after_its_step(csv):
    file = csv("step,spawn_distance,note\n10,3,near\n25,5,\n41,4,too brief\n42,,the task's\n")
    assert lived(file, 6, spawn_distance=8) == [8, 3, 3, 5, 5, 8]


def test_a_schedule_as_a_spreadsheet_saves_it(csv):
    file = csv("\ufeffMy plan;;\r\nStep;Spawn distance;Dynamics\r\n0;2;0,5\r\n\r\n20 000;;5%\r\n")
    assert decisions(Schedule(file=file), [19_500, 20_000]) == [
        {"spawn_distance": 2, "dynamics": 0.5},
        {"dynamics": 0.05},
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("step,spawn_distance\n0,2\n9,11\n", "line 3: spawn_distance=11 is outside 2 to 10"),
        ("step,spawn_distanse\n0,2\n", "line 2: .*the nearest is 'spawn_distance'"),
        ("step,dynamics\n5,0\n5,1\n", "line 3: steps must rise"),
        ("step,dynamics\n-1,0\n", "line 2: .*at least 0"),
        ("step,dynamics\n0.5,0\n", "line 2: step '0.5' is not a whole number"),
        ("step,dynamics\n0,fast\n", "line 2: dynamics 'fast' is not a number"),
        ("step,dynamics,why\n0,1,checked\n", "line 2: why .* go in a column named note"),
        ("step,dynamics\n0,\n", "no row sets any of the knobs"),
        ("steps,dynamics\n0,1\n", "no header row with a column named step or until"),
    ],
)
def test_a_faulty_schedule_is_refused_with_its_line(csv, text, message):
    with pytest.raises(InputError, match=f"my plan.csv.*{message}"):
        ecorl_ma.student_env(teacher=csv(text))


@pytest.mark.parametrize(
    ("task", "teacher", "message"),
    [
        ("hunting", "fixed:spawn_distance=1", "the nearest valid value is 2"),
        ("hunting", "fixed:distance=3", "the nearest is 'spawn_distance'"),
        ("robot", "fixed", "no knob has an easy end, so set one of alpha, beta"),
        ("hunting", "uniform:knobs=dynamic", "the nearest is 'dynamics'"),
        ("hunting", "linear:stop=11", "the nearest valid value is 10"),
        ("robot", "linear:start=0.5", "one value for each of the knobs alpha, beta"),
        ("hunting", "mastery:widen_at=0.2", "narrow_at=0.3 must be below widen_at=0.2"),
        ("robot", "mastery:knobs=spawn_distance", "choices: alpha, beta"),
    ],
)
def test_options_that_do_not_fit_the_task_are_refused_before_any_step(task, teacher, message):
    with pytest.raises(InputError, match=message):
        ecorl_ma.student_env(task, teacher, steps=1000)
