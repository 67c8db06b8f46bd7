"""Rows of a schedule that last until a condition holds."""

import pickle
from io import BytesIO
from pathlib import Path

import cloudpickle
import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

import ecorl_ma
from ecorl_ma import Episode, InputError, Knob, LessonReport, Level
from teachers import Schedule

KNOBS = {"size": Knob("size", 1, 9, 9, integer=True)}


@pytest.fixture
def csv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text):
        Path("plan.csv").write_text(text, encoding="utf-8")
        return "plan.csv"

    return write


def episode(size, solved=True, steps=5, reward=0.0, **info):
    rewards = np.append(np.zeros(steps - 1), reward)
    level = Level(None, {"size": size})
    return Episode(level=level, rewards=rewards, solved=solved, terminated=solved, info=info)


def taught(teacher, lessons, knobs=KNOBS, under_way=0):
    """The size and the note at step 0, and after each lesson, which is a list of episodes."""
    shaping, step, found = {}, 0, []
    for episodes in [[], *lessons]:
        step += sum(each.steps for each in episodes)
        report = LessonReport(
            **{"budget": None, "rng": None, "last": None, "probe": None},
            step=step + under_way * bool(step),
            knobs=knobs,
            episodes=episodes,
            shaping=shaping,
        )
        shaping = teacher.decide(report)
        found.append((shaping.get("size"), "; ".join(report.notes)))
    return found


def test_a_row_holds_until_its_own_latest_episodes_meet_the_condition(csv):
    teacher = Schedule(file=csv("size,until\n2,success >= 0.75\n4,return > 1\n"), episodes=4)
    lessons = [
        [episode(2), episode(2, False), episode(2, False)],
        [episode(2)],
        [episode(2), episode(2)],
        [episode(2, reward=99), *[episode(4, reward=1)] * 4],
        [episode(4, reward=2)],
        [episode(9)],
    ]
    assert taught(teacher, lessons) == [
        (2, ""),
        (2, "row 1 held: too few of its episodes have ended"),
        (2, "row 1 held: it lasts until success >= 0.75, and the mean is 0.5"),
        (4, "row 1 ended: it lasts until success >= 0.75, and the mean is 0.75"),
        (4, "row 2 held: it lasts until return > 1, and the mean is 1"),
        (None, "row 2 ended: it lasts until return > 1, and the mean is 1.25"),
        (None, ""),
    ]


def test_a_row_has_its_least_steps_and_a_later_rows_step_cuts_it_short(csv):
    text = "step,size,until,min_steps\n,1,,5\n,2,success>0,10\n,3,success<1,\n,4,,99\n30,5,,\n"
    lessons = [[episode(size)] for size in (1, 2, 2, 3, 3, 3, 5)]
    sizes, notes = zip(*taught(Schedule(file=csv(text), episodes=1), lessons), strict=True)
    assert sizes == (1, 2, 2, 3, 3, 3, 5, 5)
    assert notes[2] == "row 2 held: it has had 5 steps, and needs 10"
    assert notes[6] == "row 3 ended: the step of row 5 has come"


def test_quick_successes_do_not_end_a_row_while_the_failures_are_under_way(csv):
    file, lessons = csv("size,until\n2,success >= 0.8\n"), [[episode(2)] * 30]
    assert taught(Schedule(file=file), lessons, under_way=50)[1][0] is None
    assert taught(Schedule(file=file), lessons, under_way=51)[1][0] == 2


def test_a_condition_as_a_spreadsheet_saves_it(csv):
    text = "\ufeffSize;Until;Min steps\r\n2;Success ≥ 50%;\r\n3;info.Arm.gap<0,5;1 000\r\n"
    gaps = [[episode(3, steps=1000, Arm={"gap": np.array([gap])})] for gap in (0.5, 0.4)]
    lessons = [[episode(2, Arm={"gap": 0})], *gaps]
    assert [size for size, _ in taught(Schedule(file=csv(text), episodes=1), lessons)] == [
        *(2, 3, 3, None)
    ]


def test_a_knob_keeps_its_column_if_it_is_named_like_a_rows_end(csv):
    knobs = KNOBS | {name: Knob(name, 0, 9, 0) for name in ("until", "min_steps")}
    teacher = Schedule(file=csv("step,size,until,min_steps\n0,2,3,4\n"))
    assert taught(teacher, [[episode(2)]], knobs) == [(2, ""), (2, "")]


class Corridor(gymnasium.Env):
    """Any action takes a step, and the end is reached in time only if `size` is below 4."""

    observation_space, action_space, size = spaces.Discrete(2), spaces.Discrete(2), 9

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        return 0, {}

    def step(self, action):
        self.age += 1
        info = {"left": max(self.size - self.age, 0), "mood": "fine"}
        return self.age % 2, float(self.age == self.size), False, False, info


def corridor(**options):
    return ecorl_ma.GymTask(Corridor, knobs=[*KNOBS.values()], horizon=3, success=0, **options)


@pytest.mark.parametrize("episodic", [True, False])
@pytest.mark.parametrize("as_object", [True, False])
def test_stages_in_a_run_which_resumes_exactly(csv, episodic, as_object):
    file = csv("size,until\n2,success >= 1\n4,info.left <= 1\n5,return > 0\n6,\n")
    teacher = Schedule(file=file, episodes=3) if as_object else f"{file}:episodes=3"
    options = {"steps": 180, "lesson_steps": 12, "eval_every": 0, "episodic": episodic}
    run = ecorl_ma.Run(corridor(endless=True), teacher, "random", **options)
    run.train(12)
    resumed = pickle.loads(cloudpickle.dumps(run))
    run.train(), resumed.train()
    assert run.lessons.csv() == resumed.lessons.csv()
    lessons = pd.read_csv(BytesIO(run.lessons.csv()))
    assert lessons["set_size"].unique().tolist() == [2, 4, 5]
    assert "row 3 held: it lasts until return > 0, and the mean is 0" in {*lessons["note"]}
    assert (lessons["probe_steps"].max() == 0) == episodic
    assert lessons["probe_steps"].max() <= 180 / 2 + 9


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2,sucess > 0.5,", "line 2: unknown measure 'sucess'; the nearest is 'success'"),
        ("2,left < 1,", "line 2: unknown measure 'left'.*info.KEY"),
        ("2,success = 1,", "line 2: until 'success = 1' is not a condition"),
        ("2,0.8,", "line 2: until '0.8' is not a condition"),
        ("2,success > 0.5 and return > 1,", "line 2: .* is not a condition"),
        ("2,success > high,", "line 2: until 'high' is not a number"),
        ("2,success >= 80,", "line 2: success is a share from 0 to 1"),
        ("2,success >= 0,8,", "line 2: success is a share from 0 to 1"),
        ("2,success > 0,-5", "line 2: min_steps -5 is below 0"),
        ("2,,\n3,success > 0,", "line 3: it never begins"),
        ("2,success > 0,\n3,info.lef < 1,", "line 3: unknown key .* the nearest is 'left'"),
        ("2,info.mood > 0,", "line 2: info.mood is 'fine', which is not a number"),
    ],
)
def test_a_bad_condition_is_refused_before_training_with_its_line(csv, rows, message):
    file = csv(f"size,until,min_steps\n{rows}\n")
    with pytest.raises(InputError, match=f"plan.csv, {message}"):
        ecorl_ma.compare(corridor(), file, "random", episodic=True, out="study", progress=False)
    assert not Path("study").exists()


def test_outside_a_study_a_missing_key_stops_the_first_lesson(csv):
    file = csv("size,until\n9,success > 0\n3,info.lef < 1\n")
    run = ecorl_ma.Run(corridor(), file, "random", episodic=True, lesson_steps=10, eval_every=0)
    with pytest.raises(ecorl_ma.PluginError, match=r"at step 10: .*line 3: unknown key"):
        run.train(100)


def test_a_curriculum_that_was_saved_before_there_were_stages_goes_on(csv):
    file = csv("step,size\n0,2\n2,3\n4,4\n")
    before, after = (
        ecorl_ma.student_env(corridor(endless=True), file, lesson_steps=1) for _ in range(2)
    )
    before.reset(seed=0), before.step(0), before.step(0), before.step(0)
    state = vars(before.teacher)
    for name in state.keys() - {"_rows", "_steps", "report_notes"}:
        del state[name]
    after.curriculum.resume(before.curriculum.snapshot())
    after.reset()
    assert [after.step(0)[4]["shaping"]["size"] for _ in range(3)] == [3, 4, 4]
