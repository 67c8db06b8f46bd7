"""An interruption loses no finished run and changes no number."""

import errno
import functools
import itertools
import multiprocessing
import os
import random
import resource
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from study.helpers import DQN, MISHAP_STEP, TINY, TINY_FLAGS, results, run

import ecorl_ma
from ecorl_ma.study import checkpoints
from ecorl_ma.study.checkpoints import read_checkpoint, write_checkpoint
from ecorl_ma.study.execute import run_study
from ecorl_ma.study.job import Checkpoint, Ended, Job, Notice, work
from ecorl_ma.study.options import Execution
from ecorl_ma.study.run import RunSpec
from ecorl_ma.study.spec import declare
from ecorl_ma.training.classroom import Classroom


def kill_self(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def arm_kill(kind, name, number):
    """Have this process killed at its nth world step, or as it handles a file called `name`."""
    if kind == "step":
        step, count = Classroom.step, itertools.count(1)
        Classroom.step = lambda *args: kill_self() if next(count) == number else step(*args)
        return

    def watch(event, args):
        if event == "open" and kind == "write" and f".{name}." in str(args[0]):
            # The system stops the write after so many bytes, and signals.
            signal.signal(signal.SIGXFSZ, kill_self)
            resource.setrlimit(resource.RLIMIT_FSIZE, (number, number))
        elif event == f"os.{kind}" and name in [os.path.split(str(a))[1] for a in args[:2]]:
            kill_self()

    sys.addaudithook(watch)


def seeded_moments():
    rng = random.Random(0)
    files = ["checkpoint.bin"] * 3 + ["study.json", "curve.csv", "weights.safetensors", "run.json"]
    moments = [("step", "", rng.randrange(25, 110)) for _ in range(9)]
    moments += [("write", name, rng.randrange(1, 30)) for name in files]
    moments += [("rename", "run.json", 0), ("remove", "checkpoint.bin", 0)]
    rng.shuffle(moments)
    return [("write", "study.json", 100), *moments, ("write", "curves.csv", 100)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_twenty_kills_change_nothing(tmp_path, ecorl, no_page):
    teachers = ["uniform", "mastery:tasks=2"]
    command = ["compare", "--task", "hunting:dynamics=0.1", "--student", DQN, *TINY_FLAGS]
    command += ["--seeds", "4", "--workers", "1", "--checkpoint-seconds", "0"]
    command += [f"--teacher={teacher}" for teacher in teachers]
    assert ecorl(*command, "--out", "calm").code == 0

    def doomed(moment):
        arm_kill(*moment)
        ecorl(*command, "--out", "killed")

    killed, finished = tmp_path / "killed", {}
    moments = seeded_moments()
    assert len(moments) == 20
    for kind, name, number in moments:
        # A fork, since twenty new interpreters would take most of a minute to load.
        process = multiprocessing.get_context("fork").Process(
            target=doomed, args=[(kind, name, number)]
        )
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL, (kind, name, number)
        if kind == "write":
            (half,) = killed.rglob(f".{name}.{process.pid}.partial")
            assert half.stat().st_size == number
        now = {path: path.stat().st_mtime_ns for path in killed.glob("runs/*/*/run.json")}
        assert finished.items() <= now.items()
        finished = now
        if (killed / "study.json").exists():
            assert len(ecorl_ma.load(killed).runs) == len(finished)

    assert ecorl(*command, "--out", "killed").code == 0
    assert (killed / "curves.csv").read_bytes() == (tmp_path / "calm/curves.csv").read_bytes()
    assert results(killed) == results(tmp_path / "calm")
    assert not list(killed.rglob("*.partial"))


def job(task, teacher, student, **settings):
    study = declare(task, teacher, student, **TINY | settings)
    validation = study.validation_of(study.arms[0].task.build())
    return Job(RunSpec(study.arms[0], 3, study.steps, study.eval_every, validation), None, 0)


def events_of(job):
    events = []
    work(job, events.append)
    assert isinstance(events[-1], Ended) and events[-1].record.error is None
    return events


@pytest.mark.parametrize(
    ("task", "teacher", "student", "episodic"),
    [
        ("tool-making:dynamics=0.2,recall=true", "mastery:tasks=2", f"{DQN},memory=2", False),
        ("hunting:horizon=30", "uniform", f"{DQN},backend=torch", True),
        ("food-collector:food=9,dynamics=4", "linear", DQN, False),
        ("maze", "plr:size=2", "ppo:rollout_steps=25", True),
        ("robot", "uniform", "tabular-q", True),
        ("hunting", "linear", "random", True),
    ],
)
def test_a_run_continues_from_any_checkpoint(task, teacher, student, episodic):
    whole = job(task, teacher, student, episodic=episodic)
    events = events_of(whole)
    saved = {event.step: event.state for event in events if isinstance(event, Checkpoint)}
    for step in (0, 60, 180):
        resumed = events_of(Job(whole.spec, saved[step], 1000))
        assert resumed[0].step == step
        assert resumed[-1].files == events[-1].files


def interrupted(directory, puppet, **settings):
    puppet.order("interrupt")
    with pytest.raises(KeyboardInterrupt):
        run(directory, puppet.spelling, **settings)
    puppet.cancel("interrupt")
    puppet.take_steps()
    (checkpoint,) = directory.rglob("checkpoint.bin")
    return checkpoint


def test_a_new_process_continues_where_the_last_stopped(tmp_path, puppet):
    students = [DQN, "ppo:rollout_steps=30,memory=1", "tabular-q"]  # for SB3: test_sb3_training.py
    settings = {"task": "hunting", "seeds": 1}
    calm = run(tmp_path / "calm", puppet.spelling, students, **settings)
    for student in students:
        puppet.order("interrupt")
        with pytest.raises(KeyboardInterrupt):
            run(tmp_path / "resumed", {student: puppet.spelling}, student, **settings)
    puppet.cancel("interrupt")
    puppet.take_steps()
    script = (
        f"import sys; sys.path[:] = {sys.path}; from study.helpers import run;"
        f"run({str(tmp_path / 'resumed')!r}, {puppet.spelling!r}, {students}, **{settings})"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert puppet.take_steps() == list(range(MISHAP_STEP, 200, 20)) * len(students)
    assert results(tmp_path / "resumed") == results(calm)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(content) // 2],
        lambda content: b"",
        lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
        lambda content: content.replace(b"format 2", b"format 3", 1),
    ],
    ids=["truncated", "empty", "one bit", "newer"],
)
def test_a_damaged_checkpoint_restarts_its_run_only(tmp_path, puppet, console, damage):
    calm = run(tmp_path / "calm", puppet.spelling)
    out = run(tmp_path / "out", puppet.spelling, seeds=1)
    checkpoint = interrupted(out, puppet)
    checkpoint.write_bytes(damage(checkpoint.read_bytes()))
    run(out, puppet.spelling, how={"console": console})
    assert f"{checkpoint} is damaged" in console.file.getvalue()
    assert puppet.take_steps() == list(range(0, 200, 20))
    assert results(out) == results(calm)


def test_a_checkpoint_that_fails_to_load_leaves_the_generators_fresh(puppet):
    whole = job("robot", puppet.spelling, "tabular-q")
    draws_then_ends = b"crandom\nrandom\n(tR"
    events = events_of(Job(whole.spec, draws_then_ends, 1000))
    assert isinstance(events[0], Notice) and "cannot be used" in events[0].text
    assert events[-1].files == events_of(whole)[-1].files


def test_a_plug_in_that_cannot_be_saved_restarts(tmp_path, console):
    steps = []

    class Unsaveable:
        def __init__(self):
            self.lock = threading.Lock()

        def decide(self, report):
            steps.append(report.step)
            if len(steps) == 4:
                raise KeyboardInterrupt
            return {}

    study = declare("robot", Unsaveable, "tabular-q", **TINY | {"seeds": 1})

    with pytest.raises(KeyboardInterrupt):
        run_study(study, tmp_path, Execution(1, checkpoint_seconds=0, console=console))
    assert console.file.getvalue().count("it cannot be saved (TypeError") == 1
    run_study(study, tmp_path, Execution(1, checkpoint_seconds=0))
    assert steps == [0, 20, 40, 60, *range(0, 200, 20)]


@pytest.mark.parametrize("name", ["checkpoint.bin", "lessons.csv", "run.json"])
def test_a_full_disk_is_named_and_loses_nothing(tmp_path, ecorl, no_page, monkeypatch, name):
    command = ["compare", "--task", "robot", "--teacher", "uniform", "--student", "tabular-q"]
    command += [*TINY_FLAGS, "--seeds", 2, "--workers", 1, "--checkpoint-seconds", 0, "--out"]
    ecorl(*command, "calm")

    def fsync(_):
        if list(tmp_path.glob(f"full/runs/*/seed-1/.{name}.*")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        code, _, err = ecorl(*command, "full")
    assert code == 1
    assert err.endswith(
        f"seed-1/{name}: No space left on device. "
        "Finished runs are kept: run the same command to resume.\n"
    )
    assert list(ecorl_ma.load("full").runs["seed"]) == [0]
    assert not list(tmp_path.rglob("*.partial"))
    assert "1 finished earlier" in ecorl(*command, "full").err
    assert results(tmp_path / "full") == results(tmp_path / "calm")


def test_a_study_leaves_the_caller_s_generators_alone(tmp_path, puppet):
    random.seed(5)
    np.random.seed(5)
    run(tmp_path / "out", puppet.spelling)
    assert random.random() == random.Random(5).random()
    assert np.random.random() == np.random.RandomState(5).random()


def test_a_checkpoint_is_for_its_own_run_only(tmp_path):
    write_checkpoint(tmp_path, "seed 0", b"state")
    assert read_checkpoint(tmp_path, "seed 0") == b"state"
    with pytest.raises(ecorl_ma.EcorlError, match="another version or spec"):
        read_checkpoint(tmp_path, "seed 1")


def test_a_checkpoint_is_loaded_only_by_the_user_who_wrote_it(tmp_path, monkeypatch):
    def as_user(name):
        monkeypatch.setattr(checkpoints, "user_state_path", lambda _: tmp_path / name)
        monkeypatch.setattr(
            checkpoints, "_secret", functools.cache(checkpoints._secret.__wrapped__)
        )

    as_user("colleague")
    write_checkpoint(tmp_path, "seed 0", b"state")
    as_user("me")
    with pytest.raises(ecorl_ma.EcorlError, match="another user"):
        read_checkpoint(tmp_path, "seed 0")
    as_user("colleague")
    assert read_checkpoint(tmp_path, "seed 0") == b"state"
