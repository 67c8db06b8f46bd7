"""Knobs with named choices, from the teacher to the stored files and the teaching page."""

import csv
import dataclasses
import io
import json
from collections import Counter

import numpy as np
import pytest
from plugin_helpers import TINY, Walker, corridor
from pydantic import TypeAdapter

import ecorl_ma
from ecorl_ma import InputError, Knob, Level
from ecorl_ma.results.stored import read_study
from ecorl_ma.results.teaching import read_teaching

PATHS = ["short", "middling", "long", "longest"]
# As a table, a spreadsheet, a page, a figure or the prompt might each misread one.
AWKWARD = ["=1+1", "NA", "007", 'a,"b";<i>$x$', "back", "2"]
ANY_ORDER = [
    *("uniform", "learnability:tasks=1", "learning-progress", "plr:size=4"),
    "robust-plr:size=4,batch=4",
    "sfl:candidates=4,size=2,repeats=2",
]
NEEDS_ORDER = [
    *("linear", "mastery:tasks=1", "auto", "adr:tests=1,tasks=1", "meta"),
    "alp-gmm:refit_every=100",
]


def named(choices=PATHS, **options):
    """The corridor whose length is 1 for the first choice, 2 for the second, and so on."""
    return corridor(
        knobs=[Knob("path", choices=choices, **options)],
        apply=lambda env, shaping: {"length": 1 + choices.index(shaping["path"])},
    )


class Valuing(Walker):
    def values(self, observations, *, masks, starts):
        return np.zeros(len(starts))


def trained(task, teacher):
    options = {"steps": 200, "lesson_steps": 10, "eval_every": 0, "episodic": True}
    run = ecorl_ma.Run(task, teacher, Valuing, **options)
    run.train()
    return run


def lessons(task, teacher):
    rows = csv.DictReader(io.StringIO(trained(task, teacher).lessons.csv().decode()))
    return [row | {"note": ""} for row in rows]


@pytest.mark.parametrize("teacher", ["fixed", "accel:size=4,batch=4", *ANY_ORDER, *NEEDS_ORDER])
def test_ordered_choices_are_taught_exactly_as_the_whole_numbers_of_their_places(teacher):
    numbered = corridor(
        knobs=[Knob("path", 0, 3, 3, easy="low", integer=True)],
        apply=lambda env, shaping: {"length": 1 + shaping["path"]},
    )
    expected = [r | {"set_path": PATHS[int(r["set_path"])]} for r in lessons(numbered, teacher)]
    assert lessons(named(ordered=True), teacher) == expected


@pytest.mark.parametrize("teacher", ANY_ORDER)
def test_teachers_that_need_no_order_try_several_choices(teacher):
    run = trained(named(), teacher)
    levels = {level.shaping["path"] for _, level in run.curriculum.levels.sample}
    logged = {line["set_path"] for line in csv.DictReader(io.StringIO(run.lessons.csv().decode()))}
    assert len(levels or logged) > 1


@pytest.mark.parametrize("teacher", NEEDS_ORDER)
def test_a_teacher_that_needs_an_order_says_so_before_training(teacher):
    with pytest.raises(InputError, match="needs an order, and the choices of path have none"):
        ecorl_ma.student_env(named(), teacher, steps=100, episodic=True)


def test_a_teacher_sees_names_and_the_raw_game_numbers():
    def next_longer(report):
        assert report.knobs["path"].settings() == PATHS
        assert report.last is None or report.last.shaping == {"path": "middling"}
        return {"path": "middling"}

    assert {row["set_path"] for row in lessons(named(), next_longer)} == {"middling"}
    with pytest.raises(ecorl_ma.PluginError, match=r"unknown path 1; .*choices: short, middling"):
        lessons(named(), lambda report: {"path": 1})

    for flat, shown in [(False, {"path": "long"}), (True, [2])]:
        game = ecorl_ma.parallel_env(named(), episodic=True, lesson_steps=1, flat=flat)
        assert game.action_space("teacher").high == [3]
        game.reset(seed=0)
        game.step({"teacher": [1.7], "student": 1})
        assert game.reset()[1]["student"]["shaping"] == shown
        observations = game.step({"teacher": [1.7], "student": 1})[0]
        assert observations["teacher"][-1] == 2


def test_an_edit_moves_to_a_neighbour_or_without_an_order_to_any_other_choice():
    def edits(task):
        rng, level = np.random.default_rng(0), Level(0, {"path": "middling"})
        return {task.edit(level, rng).shaping["path"] for _ in range(40)}

    assert edits(named(ordered=True)) == {"short", "long"}
    assert edits(named()) == {"short", "long", "longest"}


def test_the_teacher_view_needs_an_order_for_its_menu_only():
    options = {"episodic": True, "lesson_steps": 10, "steps": 20, "score_tasks": 1}
    with pytest.raises(InputError, match=r"needs an order.* or use actions=box"):
        ecorl_ma.teacher_env(named(), Walker, **options)
    view = ecorl_ma.teacher_env(named(), Walker, actions="box", **options)
    view.reset(seed=0)
    assert view.step([0.4])[4]["shaping"] == {"path": "long"}


def test_a_number_in_an_option_or_a_suite_is_a_name_and_never_a_place():
    task = named(["2", "1", "0", "true"], ordered=True)
    assert [row["episodes"] for row in lessons(task, "fixed:path=2")] == ["10"] * 20
    assert lessons(task, "fixed:path=true")[0]["set_path"] == "'true"
    ramp = Counter(row["set_path"] for row in lessons(task, "linear:start=1,stop=0"))
    assert ramp.keys() == {"'1", "'0"}
    run = ecorl_ma.Run(task, "none", Walker, episodic=True, validation={"steps": 2})
    suites = ["near:path=2", "far:path=0", [Level(0, {"path": 2})]]
    assert [run.evaluate(suite) for suite in suites] == [1, 0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"choices": "flat"}, "needs a list of names"),
        ({"choices": []}, "needs a list of names"),
        ({"choices": [1, 2]}, "needs a list of names"),
        ({"choices": ["a\nb"]}, "needs a list of names"),
        ({"choices": ["flat", "Flat "]}, "two choices of the same name"),
        ({"choices": ["a", "b"], "easy": "high"}, "leave out easy"),
        ({"choices": ["flat", "b"], "default": "flt"}, "the nearest is 'flat'"),
        ({}, "needs numbers for low, high and default, or choices"),
    ],
)
def test_a_faulty_declaration_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Knob("terrain", **options)


def test_the_default_and_the_stored_form():
    assert [Knob("k", choices=PATHS, ordered=o).default for o in (0, 1)] == ["short", "longest"]
    stored, knob = TypeAdapter(Knob), Knob("k", choices=AWKWARD, default="2", ordered=True)
    assert stored.validate_json(stored.dump_json(knob)) == dataclasses.replace(knob) == knob
    assert stored.dump_json(Knob("k", 0, 2, 1)) == (
        b'{"name":"k","low":0.0,"high":2.0,"default":1.0,"increment":null,"easy":null,'
        b'"integer":false,"description":""}'
    )


def test_awkward_names_stay_text_from_a_schedule_to_the_report(tmp_path):
    plan = tmp_path / "plan.csv"
    with plan.open("w", newline="") as file:
        csv.writer(file).writerows(
            [("Step", "Path"), *zip(range(0, 360, 60), AWKWARD, strict=True)]
        )
    options = TINY | {"steps": 360, "eval_every": 180, "episodic": True, "tensorboard": True}
    ecorl_ma.compare(named(AWKWARD), plan, Walker, out=tmp_path / "study", **options)
    study = read_study(tmp_path / "study")
    (run,) = study.runs
    assert list(run.lessons()["set_path"][1::3]) == AWKWARD
    assert ',"\'=1+1",\n' in (run.folder / "lessons.csv").read_text()
    assert list(read_teaching(study)[run.arm.name].choices["path"].loc[80]) == [0, 1, 0, 0, 0, 0]
    page = (tmp_path / "study" / "report.html").read_text()
    assert "&lt;i&gt;$x$" in page and "<i>$x$" not in page
    (events,) = (tmp_path / "study").rglob("events.*")
    assert b"knobs/path/007" in events.read_bytes()

    plan.write_text("step,path\n0,short\n20,lomg\n")
    with pytest.raises(InputError, match="line 3: unknown path 'lomg'; the nearest is 'long'"):
        lessons(named(), plan)


def test_a_person_teaches_by_name_and_the_schedule_replays_it(ecorl, monkeypatch, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import ecorl_ma, plugin_helpers\n"
        f"names = {AWKWARD}\n"
        "task = plugin_helpers.corridor(knobs=[ecorl_ma.Knob('path', choices=names)],\n"
        "    apply=lambda env, shaping: {'length': 1 + names.index(shaping['path'])})\n"
    )
    answers = ["1", *(line for name in AWKWARD for line in (name, "1"))]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(answers) + "\n"))
    flags = ["--steps=120", "--lesson-steps=20", "--eval-every=60", "--episodic", "--out=taught"]
    flags += ["--baseline=uniform", "--student=random"]
    outcome = ecorl("teach", "--task=mine.py:task", "--terminal", *flags)
    assert outcome.code == 0 and "Enter one of =1+1, NA" in outcome.out
    decisions = json.loads((tmp_path / "taught/teaching.json").read_text())["branches"][0]
    assert [d["settings"][0][1]["path"] for d in decisions["decisions"]] == AWKWARD
    view = ecorl_ma.student_env(
        "mine.py:task", "taught/branch-1.csv", episodic=True, lesson_steps=20
    )
    view.reset(seed=0)
    replayed = []
    for _ in range(120):
        if any(view.step(1)[2:4]):
            view.reset()
        replayed.append(view.curriculum.shaping["path"])
    assert replayed[::20] == AWKWARD
