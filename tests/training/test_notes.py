"""A teacher's notes reach the lesson log, `results.lessons` and the report, and stay text."""

import csv

import pytest
from plugin_helpers import Walker, corridor
from synthetic import Arm

import ecorl_ma
from ecorl_ma.results.summary import read_findings

AWKWARD = ["=1+1", "0.5", 'a "b", c; d', "<b>bold</b>", "'quoted", "NA", "é ε"]
SMALL = {"seeds": 2, "lesson_steps": 10, "workers": 1, "progress": False, "episodic": True}


def notes(run):
    run.train()
    return [row["note"] for row in csv.DictReader(run.lessons.csv().decode().splitlines())]


def run_of(teacher, steps=30):
    options = {"lesson_steps": 10, "eval_every": 0, "episodic": True}
    return ecorl_ma.Run(corridor(), teacher, Walker, steps=steps, **options)


def test_a_note_belongs_to_the_lesson_that_was_decided():
    def teacher(report):
        if report.step != 10:
            report.note(f"at {report.step}")
            report.note("two\nlines\0" if report.step else "x" * 400)
        return {}

    assert notes(run_of(teacher)) == ["at 0; " + "x" * 294, "", "at 20; two lines\\x00"]


def test_a_level_teachers_last_note_of_a_lesson_is_kept():
    class Levels:
        def next_level(self, report):
            if report.step < 10:
                report.note("later" if report.step else "first")

        needs_values = False

    assert notes(run_of(Levels)) == ["later", "", ""]


def test_users_text_stays_text(tmp_path, no_figures):
    def talker(report):
        report.note(AWKWARD[report.step // 10])
        return {"length": 2}

    options = SMALL | {"steps": 70, "validation": {"tasks": 1}, "out": tmp_path}
    lessons = ecorl_ma.compare(corridor(), ["none", talker], Walker, **options).lessons
    assert list(lessons.columns[[0, 1, 2, -2, -1]]) == ["arm", "seed", "step", "set_length", "note"]
    assert list(lessons["note"]) == [""] * 14 + AWKWARD * 2
    assert list(lessons["seed"]) == ([0] * 7 + [1] * 7) * 2
    stored = next(tmp_path.glob("runs/talker*/seed-0/lessons.csv")).read_text(encoding="utf-8")
    assert """,2,"'=1+1"\n""" in stored and """,2,"'0.5"\n""" in stored
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;bold" in page and "<b>bold" not in page


def test_notes_that_differ_in_their_numbers_are_one_reason(study):
    said = ["held: 0.1 of 3", "held: -2e-05 of 3", "held: 1,000 of 3", "moved on"]
    directory = study(Arm("old", [0.5]), Arm("new", [0.5, 0.5], lessons={"note": said}), steps=2000)
    teaching = read_findings(directory).teaching
    assert teaching["old"].reasons == []
    assert teaching["new"].reasons == [
        (said[1], pytest.approx(0.75), (0, 1500)),
        ("moved on", pytest.approx(0.25), (1500, 2000)),
    ]
    assert set(ecorl_ma.load(directory).lessons.query("arm == 'old'")["note"]) == {""}
