"""Suites: how they are named, scored and kept from teachers, and what a study reports of them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from plugin_helpers import TINY, Walker, corridor

import ecorl_ma
from ecorl_ma import InputError, Level, PluginError, Run, Suite
from ecorl_ma.report.level_figures import by_total_steps, level_features
from ecorl_ma.results.summary import read_findings
from ecorl_ma.support.files import InputFile
from ecorl_ma.support.seeding import in_32_bits, validation_task_seeds
from ecorl_ma.training.suites import digest_of
from ecorl_ma.worlds.maze import Maze

EPISODES = {"episodic": True, "eval_every": 0}
GREEDY = {"tasks": 2, "steps": 8, "epsilon": 0}


def walking(score="return", **options):
    return Run(corridor(score=score), student=Walker, **EPISODES | options)


def lengths(*values):
    return [Level(0, {"length": length}) for length in values]


def test_a_suite_of_levels_or_of_shapings_scores_their_mean_on_the_scale_of_validation():
    run = walking()
    assert run.evaluate() == run.evaluate([{}]) == -5
    assert run.evaluate(lengths(1, 2, 6)) == run.evaluate([{"length": 2}, {"length": 4}]) == -3
    assert run.evaluate("short:length=2") == -2
    assert walking("success", validation={"steps": 3}).evaluate(lengths(1, 3, 4, 5)) == 0.5


def test_worst_is_the_mean_on_the_lowest_share():
    suite = Suite(lengths(1, 6, 2, 5, 3, 1, 1, 4, 1, 1), repeats=2, worst=0.3)
    assert walking().evaluate(suite) == -5


def test_worst_is_not_fooled_by_bad_luck():
    # Acting at random solves each of these half the time, so half of them fail any one play.
    run = walking("success", validation={"steps": 1, "epsilon": 1})
    levels = [Level(seed, {"length": 1}) for seed in range(400)]
    assert run.evaluate(Suite(levels, worst=0.25)) == pytest.approx(0.5, abs=0.15)


def test_files_hold_levels_or_shapings(tmp_path):
    def scored(content):
        (tmp_path / "mine.json").write_text("\ufeff" + json.dumps(content), encoding="utf-8")
        return walking().evaluate(tmp_path / "mine.json")

    assert scored([{"seed": 3, "shaping": {"length": 2}}, {"seed": 4}]) == -3.5
    assert scored([{"length": 1}]) == -1
    with pytest.raises(InputError, match=r"mine\.json: a level has .* put length in its shaping"):
        scored([{"seed": 3, "length": 2}])


@pytest.mark.parametrize(
    ("suites", "message"),
    [
        (["perfect"], "unknown suite 'perfect'"),
        (["length=2"], "needs a name, as in mine:length=2"),
        (["far:length=9"], "suite far: length=9 is outside 1 to 6"),
        (["far:lenght=2"], "unknown knob 'lenght'"),
        (["a:length=1", "a:length=2"], "two different suites are called 'a'"),
        ({"validation": lengths(1)}, "is taken"),
        ({"mixed": [Level(0), {"length": 1}]}, "a list of ecorl_ma.Level or a list of shapings"),
        ({"empty": []}, "a list of ecorl_ma.Level or a list of shapings"),
        (lengths(1), "a dict from names"),
        ([__file__], "reads no levels"),
    ],
)
def test_a_bad_suite_is_refused_before_training(suites, message):
    with pytest.raises(InputError, match=message):
        walking(suites=suites)


@pytest.mark.parametrize("teacher", ["none", "accel:size=4,batch=4"])
def test_scoring_suites_changes_neither_training_nor_validation(teacher):
    def trained(suites):
        options = {"steps": 200, "eval_every": 100, "lesson_steps": 50, "validation": GREEDY}
        student = "double-dqn:collect_steps=50,replay_size=1000"
        run = Run("maze:horizon=9", teacher, student, episodic=True, suites=suites, **options)
        run.train()
        return run

    plain, scored = trained([]), trained(["perfect", "worst", "empty:walls=0"])
    assert [row[:2] for row in scored.suite_curve[-3:]] == [
        (200, name) for name in ("perfect", "worst", "empty")
    ]
    assert scored.evaluate("empty") == scored.suite_curve[-1][2]
    assert plain.curve == scored.curve
    np.testing.assert_equal(plain.student.weights(), scored.student.weights())


USES = {
    "train": lambda report, level: level,
    "probe": lambda report, level: report.probe_levels([level]),
    "edit": lambda report, level: report.edit_level(level),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_no_teacher_may_use_a_suites_level(use):
    seed = validation_task_seeds(0, 1)
    cases = [
        ("maze", Level(5, {"walls": 3}, Maze().suites()["drawn"].levels[0].layout), {}),
        ("maze", Level(5, layout=Maze().trials(seed, {}, 1).layouts[0]), {}),
        (corridor(), Level(in_32_bits(int(seed[0]))), {}),
        (corridor(), Level(7, {"length": 5}), {"mine": [Level(7)]}),
    ]
    for task, level, suites in cases:

        class Cheat:
            def next_level(self, report, level=level):
                return use(report, level)

        with pytest.raises(PluginError, match="this level is in a suite"):
            Run(task, Cheat, Walker, suites=suites, **EPISODES)


def test_levels_that_are_drawn_or_edited_avoid_the_suites(tmp_path):
    (tmp_path / "all.txt").write_text("S.G\n\nSG.\n\nG.S\n")
    (tmp_path / "test.txt").write_text("SG.\n")
    task, suites = Maze(file=tmp_path / "all.txt"), [tmp_path / "test.txt"]
    run = Run(task, "none", Walker, steps=3000, suites=suites, **EPISODES)
    run.train()
    assert {level.layout for _, level in run.curriculum.levels.sample} == {"S.G", "G.S"}
    report = run.curriculum.report()
    assert {report.edit_level(Level(0, layout="S.G")).layout for _ in range(50)} == {"S#G"}
    with pytest.raises(InputError, match="none is left to train on"):
        Run(task, suites=[tmp_path / "all.txt"], **EPISODES)


class Habit(Walker):
    """Walks east, or west if its last level began east of the goal."""

    action = 1

    def learn(self, env, steps):
        self.action = int(env.world.text().index("@") < env.world.text().index("G"))
        super().learn(env, steps)

    def choose(self):
        return 2

    def act(self, observations, *, masks, starts):
        return np.full(len(starts), self.action)


class Westwards:
    needs_values = False

    def next_level(self, report):
        report.probe_levels([Level(0, layout="S#G")])
        return Level(0, layout="G.S\n##.")


class Eastwards:
    def next_level(self, report):
        return Level(0, layout="S...G")


def test_a_study_stores_suites_and_levels_and_gives_a_verdict_on_each_suite(tmp_path):
    suites = {"west": [Level(0, layout="GS")], "007": [Level(0, layout="SG")], "=": "drawn"}
    teachers, settings = {"east": Eastwards, "west": Westwards}, TINY | {"validation": GREEDY}
    study = settings | {"seeds": 6, "episodic": True, "out": tmp_path, "suites": suites}
    results = ecorl_ma.compare("maze:horizon=10", teachers, Habit, **study)

    stored = pd.read_csv(tmp_path / "suites.csv")
    assert list(stored) == ["arm", "seed", "step", "suite", "score"]
    assert len(stored) == len(results.suites) == 2 * 6 * 4 * 3
    summary = results.suite_summary.query("arm == 'west'").set_index("suite")
    assert summary["final_verdict"].to_dict() == {
        "west": "higher",
        "007": "lower",
        "=": "undecided",
    }
    assert list(summary["auc"]) == pytest.approx([5 / 6, 1 / 6, 0])  # at step 0 it walks east

    findings = read_findings(tmp_path)
    totals = by_total_steps(findings).query("seed == 0").groupby("arm")["step"].agg(list)
    assert totals.to_dict() == {"east": [0, 20, 40, 60], "west": [0, 50, 90, 130]}
    assert level_features(findings)["west"].mean().to_dict() == {
        "walls": 2,
        "shortest_path": 2,
        "solvable": 1,
    }
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for section in ("costs", "suite_scores", "suites", "gallery", "levels"):
        assert f'<section id="{section}">' in page
    assert "had no effect" not in page

    for others in ({}, suites | {"west": [Level(0, layout="G.S")]}):
        with pytest.raises(InputError, match="suite"):
            ecorl_ma.compare("maze:horizon=10", "none", Habit, **study | {"suites": others})


@pytest.mark.usefixtures("no_page")
def test_suites_are_given_by_flags_or_in_a_study_file_beside_their_files(ecorl, tmp_path):
    (tmp_path / "plan").mkdir()
    (tmp_path / "plan" / "mine.txt").write_text("S.G\n")
    (tmp_path / "plan" / "study.toml").write_text(
        'task = "maze"\nteacher = "none"\nstudent = "planner"\nepisodic = true\nseeds = 1\n'
        'steps = 5\nworkers = 1\nvalidation = "tasks=2,steps=30"\n'
        '[suite]\nmine = "mine.txt"\nopen = [{walls = 0}]\none = [{seed = 4}]\n'
    )
    for flags, names in (([], "mine open one"), (["--suite", "plan/mine.txt"], "mine")):
        outcome = ecorl("compare", "plan/study.toml", *flags, "--out", names)
        assert outcome.code == 0, outcome.err
        assert list(pd.read_csv(tmp_path / names / "suite_summary.csv")["suite"]) == names.split()
        assert "Scores on the suites" in outcome.out


@pytest.mark.parametrize("text", ["[" * 5000, f'[{{"length": {"9" * 200}}}]'], ids=["deep", "long"])
def test_a_json_file_beyond_the_limits_is_refused(tmp_path, text):
    (tmp_path / "mine.json").write_text(text)
    with pytest.raises(InputError, match=r"mine\.json .* over"):
        walking().evaluate(tmp_path / "mine.json")


def test_a_suite_or_a_sweep_beyond_the_limits_is_refused():
    with pytest.raises(InputError, match="levels × repeats are over the limit"):
        walking().evaluate(Suite(lengths(1, 2), repeats=10**6))
    with pytest.raises(InputError, match="over 1,000,000 settings"):
        ecorl_ma.Knob("wide", 0, 10**9, 0, increment=1).settings()


def test_a_table_is_a_shaping_if_its_seed_or_layout_is_a_knob():
    task = corridor(
        knobs=[ecorl_ma.Knob("seed", 1, 6, 5, integer=True)],
        apply=lambda env, shaping: {"length": shaping["seed"]},
        score="return",
    )
    run = Run(task, student=Walker, **EPISODES)
    assert run.evaluate([{"seed": 2}]) == -2
    assert run.evaluate([{"seed": 2, "shaping": {"seed": 3}}]) == -3


def test_line_ends_do_not_tell_two_files_of_mazes_apart():
    unix, windows, other = (
        digest_of(InputFile(Path("mine.txt"), data)) for data in (b"S\nG", b"S\r\nG", b"G\nS")
    )
    assert unix == windows != other


def test_a_maze_without_start_and_goal_is_held_out_wherever_they_are(tmp_path):
    (held := tmp_path / "held.txt").write_text("..#\n...")
    (both := tmp_path / "both.txt").write_text("..#\n...\n\nS#G\n...")
    run = Run(Maze(file=both), student="random", suites=[held], **EPISODES)
    assert {run.curriculum.probes.draw_level({}).layout for _ in range(30)} == {"S#G\n..."}
    with pytest.raises(InputError, match="none is left to train on"):
        Run(Maze(file=held), student="random", suites=[held], **EPISODES)
