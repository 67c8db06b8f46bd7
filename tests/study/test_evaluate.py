"""`ecorl evaluate`: a study's students on other tasks, suites and shapings."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from study.helpers import interrupted_at_every_rename, run, snapshot

import ecorl_ma
from ecorl_ma.plugins import resolve

HERE = {"workers": 1, "progress": False}
ROOM = "hunting:size=6"
PROTOCOL = {"tasks": 20, "steps": 9}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The planner is better than the random student wherever they are scored."""
    settings = {"seeds": 5, "steps": 20, "validation": PROTOCOL, "suites": "near:spawn_distance=2"}
    return run(tmp_path_factory.mktemp("trained"), "none", ["random", "planner"], ROOM, **settings)


@pytest.fixture
def results(trained, tmp_path, no_page):
    return ecorl_ma.load(shutil.copytree(trained, tmp_path / "study"))


def last(table):
    return table.groupby(["arm", "seed"], sort=False)["score"].last().tolist()


def test_validation_and_a_suite_repeat_what_the_runs_stored(results):
    before = snapshot(results.directory)
    assert last(results.evaluate(**HERE)) == pytest.approx(last(results.curves))
    near = results.evaluate(suite="near:spawn_distance=2", **HERE)
    assert last(near) == pytest.approx(last(results.suites)) != last(results.curves)
    assert snapshot(results.directory) == before


def test_another_task_gives_what_a_run_on_it_would_score(results):
    scores = results.evaluate("hunting:size=9", **HERE)
    runs = [
        ecorl_ma.Run("hunting:size=9", student=student, seed=seed, validation=PROTOCOL)
        for student in ("random", "planner")
        for seed in range(5)
    ]
    assert scores["score"].tolist() == [each.curve[0].score for each in runs]
    random, planner = ecorl_ma.load(results.directory).transfer.to_dict("records")
    middles = [stats.trim_mean(half, 0.25) for half in np.split(scores["score"].to_numpy(), 2)]
    assert [random["score"], planner["score"]] == pytest.approx(middles)
    assert (planner["evaluation"], planner["score_verdict"]) == ("hunting:size=9", "higher")
    assert r"$\uparrow$" in results.table("latex", "transfer")


def test_the_knobs_that_another_task_sets_are_applied(results):
    near = last(results.suites)
    assert last(results.evaluate(f"{ROOM},spawn_distance=2", **HERE)) == pytest.approx(near)
    as_object = resolve("task", f"{ROOM},spawn_distance=2").build()
    students = [results.student("planner / none", seed) for seed in range(5)]
    assert [student.score(task=as_object) for student in students] == pytest.approx(near[5:])
    assert near[5:] != pytest.approx(last(results.curves)[5:])


def test_another_task_s_own_mazes_are_played(tmp_path, no_page):
    (tmp_path / "near.txt").write_text("SG\n")
    (tmp_path / "far.txt").write_text("S......G\n")
    short = {"tasks": 4, "steps": 3, "epsilon": 0}
    out = run(tmp_path / "s", "none", "planner", "maze", seeds=1, episodic=True, validation=short)
    tasks = [f"maze:file={tmp_path / name}.txt" for name in ("near", "far")]
    assert ecorl_ma.load(out).evaluate(tasks, **HERE)["score"].tolist() == [1, 0]


def test_a_sweep_over_too_many_settings_is_refused_without_listing_them(results, monkeypatch):
    monkeypatch.setattr("ecorl_ma.study.evaluate.MAX_SHAPINGS", 2)
    monkeypatch.setattr(ecorl_ma.Knob, "settings", None)
    with pytest.raises(ecorl_ma.InputError, match="dynamics has over 2 settings"):
        results.evaluate(sweep="dynamics", **HERE)


def test_a_sweep_scores_each_shaping_and_is_drawn(results):
    sweep = {"spawn_distance": [6, 2], "dynamics": [0, 0.1, 0.5]}
    scores = results.evaluate(sweep=sweep, arms="planner / none", **HERE)
    cell = scores.query("set_spawn_distance == 2 and set_dynamics == 0")
    assert cell["score"].tolist() == pytest.approx(last(results.suites)[5:])
    [image] = results.figure("sweeps").axes[0].images
    by_cell = scores.groupby(["set_dynamics", "set_spawn_distance"])["score"]
    expected = by_cell.agg(lambda cell: stats.trim_mean(cell, 0.25)).unstack()
    np.testing.assert_allclose(image.get_array(), expected)
    assert results.transfer[["arm", "pending"]].values.tolist() == [["planner / none", 0]]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--task robot", "the task robot does not fit the students of 'random / none': its obs"),
        ("--sweep dynamic", "the nearest is 'dynamics'"),
        ("--sweep dynamics=0,2", "dynamics=2 is outside"),
        ("--sweep dynamics --sweep dynamics=0", "two different ones"),
        ("--suite perfect", "unknown suite"),
        ("--arm planer", "unknown arm"),
        ("--task hunting --task hunting:resources=2", "given twice"),
    ],
)
def test_what_cannot_be_scored_is_refused_before_anything_is_written(results, ecorl, flags, cause):
    outcome = ecorl("evaluate", results.directory, *flags.split())
    assert (outcome.code, cause in outcome.err) == (2, True), outcome.err
    assert not (results.directory / "evaluations").exists()


def test_workers_give_the_same_scores_and_the_page_shows_them(trained, tmp_path, ecorl):
    directory = shutil.copytree(trained, tmp_path / "study")
    command = ["evaluate", directory, "--task=hunting:size=9", "--sweep=spawn_distance=2,4"]
    outcome = ecorl(*command, "--workers=2")
    assert (outcome.code, "[10/10]" in outcome.err, "higher" in outcome.out) == (0, True, True)
    page = (directory / "report.html").read_text(encoding="utf-8")
    assert 'id="transfer"' in page and 'id="sweeps"' in page
    stored = pd.read_csv(directory / "transfer_scores.csv").set_index(["arm", "seed"])
    student = ecorl_ma.load(directory).student("planner / none", 4)
    protocol = ecorl_ma.Validation(**PROTOCOL)
    expected = [student.score([{"spawn_distance": d}], "hunting:size=9", protocol) for d in (2, 4)]
    assert stored.loc[[("planner / none", 4)], "score"].tolist() == expected


def test_a_stop_at_any_moment_loses_nothing(results, monkeypatch):
    before, counts = snapshot(results.directory), []
    monkeypatch.setattr("ecorl_ma.report.write.write_atomically", lambda *_: None)

    def check():
        counts.append(len(ecorl_ma.load(results.directory).transfer_scores))

    def command():
        results.evaluate(arms="planner / none", **HERE)

    interrupted_at_every_rename(command, check, monkeypatch)
    assert counts == [0, 0, 1, 2, 3, 4]
    assert last(results.transfer_scores) == pytest.approx(last(results.curves)[5:])
    assert snapshot(results.directory) == before


def test_scores_of_a_student_that_has_since_trained_on_are_taken_again(tmp_path, no_page):
    how = {"keep_checkpoints": True}
    ecorl_ma.load(run(tmp_path, seeds=1, steps=20, how=how)).evaluate(**HERE)
    longer = ecorl_ma.load(run(tmp_path, seeds=1, steps=200, how=how))
    assert longer.transfer_scores.empty and longer.transfer["pending"].tolist() == [1]
    assert last(longer.evaluate(**HERE)) == pytest.approx(last(longer.curves))
    assert len(ecorl_ma.load(tmp_path / "earlier" / "20").transfer_scores) == 1
