"""More steps for finished runs, and runs that start from a stored student."""

import dataclasses
import shutil

import numpy as np
import pytest
from study.helpers import DQN, TINY, TINY_FLAGS, interrupted_at_every_rename, results, run, snapshot

import ecorl_ma
from ecorl_ma.report.cautions import cautions
from ecorl_ma.results.summary import read_findings
from ecorl_ma.study.execute import run_study
from ecorl_ma.study.options import Execution
from ecorl_ma.study.spec import declare
from students import TabularQ

KEEP = {"keep_checkpoints": True, "checkpoint_seconds": 1000}
PPO = "sb3-ppo:n_steps=20,batch_size=20,n_epochs=1"


def files(directory):
    return {k: v for k, v in results(directory).items() if "checkpoint" not in k}


@pytest.mark.parametrize(
    ("task", "teacher", "student", "first", "more"),
    [
        ("hunting:dynamics=0.1", "mastery:tasks=2", DQN, 80, {}),
        ("maze:horizon=4", "plr:size=6", DQN, 100, {"episodic": True, "suites": "few:walls=3"}),
        ("hunting:horizon=10", "linear:every=40", PPO, 80, {"episodic": True}),
    ],
)
def test_continued_runs_equal_unbroken_ones_in_every_file(
    task, teacher, student, first, more, tmp_path, monkeypatch
):
    def study(name, steps):
        return run(tmp_path / name, teacher, student, task, KEEP, steps=steps, seeds=1, **more)

    unbroken, short = study("unbroken", 2 * first), files(study("continued", first))
    monkeypatch.setattr("ecorl_ma.study.run.RunSpec.start", None)  # so it cannot start again
    assert files(study("continued", 2 * first)) == files(unbroken)
    assert files(tmp_path / "continued" / "earlier" / str(first)) == short
    assert ecorl_ma.load(tmp_path / "continued").summary["origin"].tolist() == ["trained"]


def test_a_last_lesson_that_was_cut_short_is_taken_whole(tmp_path, puppet):
    run(tmp_path / "continued", puppet.spelling, steps=90, seeds=1, how=KEEP)
    puppet.take_steps()
    run(tmp_path / "continued", puppet.spelling, seeds=1, how=KEEP)
    assert puppet.take_steps() == list(range(80, 200, 20))
    unbroken = run(tmp_path / "unbroken", puppet.spelling, seeds=1)
    assert files(tmp_path / "continued") == files(unbroken)


class Early:
    def __init__(self, context):
        self.half = dataclasses.replace(context).budget // 2

    def decide(self, report):
        return {}


def late(report):
    return {"dynamics": 1 / report.budget} if report.step >= 100 else {}


@pytest.mark.parametrize(
    ("teacher", "student", "readers"),
    [
        ("linear", "tabular-q", ["teacher"]),
        (Early, "tabular-q", ["teacher"]),
        (late, "tabular-q", []),
        ("none", "sb3-dqn:train_freq=20", ["student"]),
    ],
)
def test_whoever_read_the_old_budget_is_known(teacher, student, readers):
    options = {"steps": 40, "lesson_steps": 20, "eval_every": 0}
    continued = ecorl_ma.Run("hunting", teacher, student, **options)
    continued.train()
    continued.extend(120)
    continued.train()
    assert (continued.step, continued.paced_by) == (120, readers)


def test_a_paced_arm_is_marked_and_all_its_seeds_are_paced_alike(tmp_path):
    def study(name, **settings):
        return run(tmp_path / name, ["none", "linear"], task="hunting", how=KEEP, **settings)

    study("both", steps=80), study("one", steps=80, seeds=1)
    assert files(study("both")) == files(study("one")) != files(study("unbroken"))
    loaded = ecorl_ma.load(tmp_path / "one")
    assert loaded.summary["origin"].tolist() == ["trained", "continued"]
    assert "(continued)" in loaded.table() and "continued" in loaded.methods()
    legend = loaded.figure().axes[0].get_legend().get_texts()
    assert [text.get_text() for text in legend] == ["none", "linear (continued)"]
    said = '"linear" were continued from 80 steps, and their teacher had based a schedule'
    assert said in " ".join(cautions(read_findings(tmp_path / "one")))


def test_runs_without_a_kept_checkpoint_are_not_continued(tmp_path):
    before = snapshot(run(tmp_path, steps=80))
    with pytest.raises(ecorl_ma.InputError, match=r"steps was 80.*--keep-checkpoints"):
        run(tmp_path, how=KEEP)
    assert snapshot(tmp_path) == before


def test_a_stop_at_any_moment_leaves_a_study_that_the_command_finishes(tmp_path, monkeypatch):
    directory = run(tmp_path / "stopped", steps=80, how=KEEP)
    short = files(directory)

    def check():
        findings = read_findings(directory)
        assert set(findings.runs["steps"]) <= {findings.study.record.steps}

    assert interrupted_at_every_rename(lambda: run(directory, how=KEEP), check, monkeypatch) > 10
    assert files(directory) == files(run(tmp_path / "unbroken"))
    assert files(directory / "earlier" / "80") == short


def test_without_out_more_steps_find_the_same_folder(ecorl, no_page, tmp_path):
    command = ["compare", "--task=robot", "--student=tabular-q", "--teacher=none", *TINY_FLAGS]
    command += ["--seeds=1", "--workers=1", "--keep-checkpoints"]
    assert ecorl(*command, "--steps=80").code == 0
    assert "its runs are continued" in ecorl(*command).err


@pytest.fixture
def first(tmp_path):
    return ecorl_ma.load(run(tmp_path / "first", ["none", "linear"], DQN, "hunting"))


def assert_barely_moved(weights, start):
    """Ten steps bring two updates. Another seed's weights would be far off."""
    for name, array in start.items():
        np.testing.assert_allclose(weights[name], array, atol=1e-3)


def test_each_seed_starts_from_its_own_stored_student(first, tmp_path, ecorl, no_page):
    command = ["compare", "--task=hunting:size=9", "--teacher=uniform", "--seeds=2", *TINY_FLAGS]
    command += ["--workers=1", "--start-from=first", "--start-arm=linear", "--out=tuned"]
    outcome = ecorl(*command, "--steps=10")
    assert outcome.code == 0 and "not counted here" in " ".join(outcome.out.split())
    tuned = ecorl_ma.load(tmp_path / "tuned")
    assert tuned.summary["arm"].tolist() == [f"{DQN} from linear / uniform"]
    for seed in (0, 1):
        assert_barely_moved(
            tuned.student(seed=seed).weights(), first.student("linear", seed).weights()
        )
    assert ecorl(*command, "--steps=10", "--start-arm=none").code == 0
    assert len(ecorl_ma.load(tmp_path / "tuned").runs) == 4  # another start is another arm


def test_one_student_can_start_every_seed(first, tmp_path):
    student = first.student("linear", 1)
    run(tmp_path / "tuned", "none", DQN, "hunting", start_from=student, seeds=[5], steps=10)
    assert_barely_moved(ecorl_ma.load(tmp_path / "tuned").student().weights(), student.weights())


def test_a_start_that_cannot_work_is_refused(first, tmp_path):
    refusals = {
        "several arms": {"start_arm": None},
        r"no stored weights .* 1 seed \(2\)": {"seeds": 3},
        "robot does not fit": {"task": "robot"},
        "cannot start from 'none'": {"student": "double-dqn:hidden=16"},
    }
    usual = {"student": DQN, "task": "hunting", "start_from": first, "start_arm": "none"}
    for cause, change in refusals.items():
        with pytest.raises(ecorl_ma.InputError, match=cause):
            run(tmp_path / "tuned", **usual | change)
    assert not (tmp_path / "tuned").exists()


def test_an_arm_that_was_left_out_is_continued_by_a_later_command(tmp_path, puppet):
    run(tmp_path / "out", ["none", puppet.spelling], steps=80, seeds=1, how=KEEP)
    run(tmp_path / "out", "none", seeds=1, how=KEEP)
    assert ecorl_ma.load(tmp_path / "out").summary["pending"].tolist() == [0, 1]
    puppet.take_steps()
    run(tmp_path / "out", puppet.spelling, seeds=1, how=KEEP)
    assert puppet.take_steps() == list(range(80, 200, 20))


def test_the_students_to_start_from_are_not_continued_by_the_same_command(tmp_path):
    before = snapshot(run(tmp_path, steps=80, how=KEEP))
    with pytest.raises(ecorl_ma.InputError, match="that this command starts from"):
        run(tmp_path, "uniform", start_from=tmp_path)
    assert snapshot(tmp_path) == before


def test_the_starting_weights_are_those_from_when_the_command_began(first, tmp_path):
    study = declare("hunting", "none", start_from=first, start_arm="linear", **TINY | {"steps": 10})
    weights = first.student("linear", 1).weights()
    shutil.rmtree(first.directory / "runs")
    tuned = ecorl_ma.load(run_study(study, tmp_path / "tuned", Execution(workers=1)))
    assert_barely_moved(tuned.student(seed=1).weights(), weights)


def test_results_remember_the_class_of_the_student_to_start_from(tmp_path, no_page):
    class Mine(TabularQ):
        pass

    options = TINY | {"seeds": 1, "workers": 1, "progress": False}
    source = ecorl_ma.compare("robot", "none", Mine, out=tmp_path / "source", **options)
    tuned = ecorl_ma.compare("robot", "none", start_from=source, out=tmp_path / "tuned", **options)
    assert tuned.curves["score"].iloc[0] == source.curves["score"].iloc[-1]
    assert type(tuned.student().student).__name__ == "Mine"
