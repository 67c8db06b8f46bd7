"""What a study and a run take for the options that are left out."""

import dataclasses

import pytest
from plugin_helpers import corridor
from study.helpers import results

import ecorl_ma
from ecorl_ma import Defaults, InputError, Knob, Validation
from ecorl_ma.registry.loading import registered
from ecorl_ma.report.setup import setup
from ecorl_ma.results.significance import least_p
from ecorl_ma.results.stored import read_study_record
from ecorl_ma.study.preflight import preflight
from ecorl_ma.study.spec import declare
from ecorl_ma.worlds.robot import Robot
from teachers import Linear

GRAVITY = Knob("gravity", 5, 9.8, default=9.8)
QUICK = {"workers": 1, "progress": False, "validation": {"tasks": 2, "steps": 5}}
pytestmark = pytest.mark.usefixtures("no_page")


def pole(**options):
    return ecorl_ma.GymTask("CartPole-v1", knobs=[GRAVITY], **options)


def test_the_bare_command_runs_four_teachers_on_ten_seeds(ecorl):
    *arms, total = ecorl("compare", "--dry-run").out.splitlines()
    assert arms == ["none", "uniform", "linear", "auto"]
    assert total.startswith("4 arms × 10 seeds")


@pytest.mark.parametrize("task", sorted(registered("task").keys() - {"grid"}))
def test_each_shipped_task_starts_with_no_option_as_a_run_does(task):
    study = declare(task, None)
    teachers = ["none", "uniform", "linear", "auto"][: 3 if task == "robot" else 4]  # no easy end
    assert [arm.teacher.name for arm in study.arms] == teachers
    arm, run = study.arms[-1], ecorl_ma.Run(task, teachers[-1], validation={"tasks": 1})
    assert (run.steps, run.eval_every, run.worlds) == (study.steps, study.eval_every, arm.worlds)
    assert (run.game.episodic, run.game.lesson_steps) == (arm.episodic, arm.lesson_steps)
    assert study.steps >= 20 * study.eval_every
    run.train(arm.lesson_steps)
    assert run.step == arm.lesson_steps


def test_an_env_gets_ppo_on_several_worlds_in_episodes():
    [arm] = declare(pole(), "none").arms
    assert (arm.student.name, arm.worlds, arm.episodic) == ("ppo", 16, True)
    assert ecorl_ma.student_env(pole()).game.episodic
    with pytest.raises(InputError, match="needs episodes"):
        ecorl_ma.student_env(pole(), episodic=False)


def test_a_task_file_carries_its_defaults(tmp_path):
    file = tmp_path / "pole.toml"
    head = 'env = "CartPole-v1"\n[knobs.gravity]\nlow = 5\nhigh = 9.8\ndefault = 9.8\n[defaults]\n'
    file.write_text(head + 'student = "double-dqn"\nsteps = 4e3\nsettings.ppo.epochs = 2\n')
    study = declare(file, "none")
    assert (study.steps, study.arms[0].student.name) == (4000, "double-dqn")
    assert study.arms[0].game().context(1, 0).settings == {"ppo": {"epochs": 2}}
    assert declare(file, "none", "random", steps=70).steps == 70
    (tmp_path / "mine.py").write_text("from students import TabularQ as Mine")
    file.write_text(head + 'student = "mine.py:Mine"')
    assert declare(file, "none").arms[0].student.file == str(tmp_path / "mine.py")
    slips = {"step = 9": "is 'steps'", "steps = 0": "out of range", "settings.pp.a = 1": "is 'ppo'"}
    for line, message in slips.items():
        file.write_text(head + line)
        with pytest.raises(InputError, match=f"defaults: .*{message}"):
            declare(file, "none")


@pytest.mark.parametrize(
    ("given", "worlds", "steps", "lesson", "every"),
    [
        ({}, 16, 100_000, 512, 5120),
        ({"worlds": 64}, 64, 100_032, 512, 5120),
        ({"steps": 25_000}, 10, 25_000, 500, 5000),
        ({"eval_every": 10_000}, 16, 100_000, 400, 10_000),
        ({"eval_every": 7}, 7, 100_002, 7, 7),
        ({"lesson_steps": 100}, 10, 100_000, 100, 5000),
    ],
)
def test_defaults_are_rounded_to_fit_what_is_given(given, worlds, steps, lesson, every):
    study = declare("hunting", "none", "ppo", **given)
    [arm] = study.arms
    assert (arm.worlds, study.steps) == (worlds, steps)
    assert (arm.lesson_steps, study.eval_every) == (lesson, every)


def test_students_on_their_own_numbers_of_worlds_are_compared(tmp_path):
    found = ecorl_ma.compare(
        "hunting", "none", ["random", "ppo"], steps=512, seeds=1, out=tmp_path, **QUICK
    )
    assert list(found.summary["arm"]) == ["random / none", "ppo / none"]
    assert [group.baseline for group in found._findings.groups] == ["random / none"]
    assert "worlds=16" in setup(found._findings)[1]["ppo / none"]["left at the default"]


def test_steps_and_seeds_that_were_raised_are_no_longer_shown_as_defaults(tmp_path):
    def left_at_the_default(**more):
        options = QUICK | more | {"out": tmp_path, "keep_checkpoints": True}
        found = ecorl_ma.compare("robot", "none", "random", **options)
        return setup(found._findings)[0]["left at the default"]

    assert {"steps=200", "seeds=10"} <= {*left_at_the_default().split(", ")}
    raised = left_at_the_default(steps=210, seeds=11)
    assert "worlds=1" in raised and ", steps" not in raised and "seeds" not in raised


def test_unlike_tasks_keep_their_students_and_share_the_longest_budget():
    study = declare(["robot", "maze"], "none")
    own = [(arm.student.name, arm.worlds, arm.episodic) for arm in study.arms]
    assert own == [("tabular-q", 1, False), ("ppo", 16, True)]
    assert study.steps == declare("maze", "none").steps
    assert {arm.lesson_steps for arm in study.arms} == {512}


def test_a_study_keeps_the_defaults_that_it_began_with(tmp_path, monkeypatch):
    monkeypatch.setattr(Robot, "defaults", Defaults(student="random", steps=20, lesson_steps=10))
    with monkeypatch.context() as then:
        then.setattr("ecorl_ma.study.defaults.USUAL_SEEDS", 2)
        ecorl_ma.compare("robot", "none", out=tmp_path, **QUICK)
    before = results(tmp_path)
    monkeypatch.setattr(Robot, "defaults", Defaults(student="tabular-q", steps=90, episodic=True))
    for teacher in ("none", "uniform", "none"):
        found = ecorl_ma.compare("robot", teacher, out=tmp_path, **QUICK)
    assert before.items() < results(tmp_path).items()
    assert found.summary[["arm", "seeds"]].to_numpy().tolist() == [["none", 2], ["uniform", 2]]


def test_an_env_keeps_its_validation_levels_when_another_task_has_joined(tmp_path):
    options = {"steps": 40, "seeds": 1, "workers": 1, "progress": False, "out": tmp_path}
    own = corridor(validation=None), "none"
    for task, teacher in (own, ("robot", "uniform"), own):
        ecorl_ma.compare(task, teacher, "random", **options)
    assert [arm.validation.tasks for arm in read_study_record(tmp_path).trained] == [1, 100]


def test_a_default_teacher_that_refuses_the_task_is_left_out():
    knobs = [Knob("planet", choices=["moon", "mars"])]
    task = ecorl_ma.GymTask("CartPole-v1", knobs=knobs, apply=lambda env, shaping: None)
    assert [arm.name for arm in declare(task, None).arms] == ["none", "uniform"]


def test_a_study_of_many_arms_gets_the_seeds_that_can_order_them():
    teachers = [Linear(every=every) for every in range(1, 16)]
    seeds = len(declare("robot", teachers).seeds)
    level = 0.96 * 0.05 * (0.02 / (14 * 13 / 2)) / 14.02  # see docs/statistics.md
    assert least_p(seeds, seeds) <= level < least_p(seeds - 1, seeds - 1)
    assert len(declare("robot", teachers, max_seeds=6).seeds) == 6


@pytest.mark.parametrize("fields", [{"tasks": 5}, {"sample": False}, {"epsilon": 0}, {"steps": 9}])
def test_what_a_validation_leaves_out_is_the_task_s_own(fields):
    own = dataclasses.replace(Validation(20, 500, 0, True), **fields)
    assert pole(validation=Validation(**fields)).validation == own
    study = declare(pole(), "none", "random", validation=Validation(**fields), eval_every=500)
    assert preflight(study).trained[0].validation == own


def test_a_student_that_is_already_built_cannot_stand_for_several_seeds():
    student = ecorl_ma.Run("robot", student="double-dqn", eval_every=0).student
    preflight(declare("robot", "none", student, seeds=1))
    with pytest.raises(InputError, match="same weights"):
        preflight(declare("robot", "none", student, seeds=2))


def test_the_list_shows_what_tasks_and_students_bring(ecorl):
    assert "defaults: double-dqn, 100,000 steps in one life" in ecorl("list", "hunting").out
    assert "steps in episodes" in ecorl("list", "maze").out
    assert "defaults: 16 worlds" in ecorl("list", "ppo").out
