"""Tiny studies, and a teacher that can be told from outside to misbehave."""

import json
import shutil
import time
from pathlib import Path

import psutil

from ecorl_ma.results.records import FORMAT
from ecorl_ma.study.execute import run_study
from ecorl_ma.study.options import Execution
from ecorl_ma.study.spec import declare
from ecorl_ma.support.checksums import sealed, unsealed

TINY = {
    "seeds": 2,
    "steps": 200,
    "lesson_steps": 20,
    "eval_every": 40,
    "validation": {"tasks": 3, "steps": 10},
}
TINY_FLAGS = [
    *("--steps", "200", "--lesson-steps", "20", "--eval-every", "40"),
    *("--validation", "tasks=3,steps=10"),
]
DQN = "double-dqn:collect_steps=20,batch_size=8,replay_size=150,epsilon_steps=100,hidden=8"
MISHAP_STEP = 100

_PUPPET = f"""
import os, random, signal, time
from pathlib import Path
import numpy as np

def decide(report, folder: str):
    folder = Path(folder)
    with (folder / "trace").open("a") as trace:
        print(os.getpid(), report.step, file=trace)
    if report.step == {MISHAP_STEP}:
        if (folder / "crash").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        if (folder / "raise").exists():
            raise RuntimeError("told to")
        if (folder / "interrupt").exists():
            raise KeyboardInterrupt
        if (folder / "hang").exists():
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            (folder / f"hung-{{os.getpid()}}").touch()
            while (folder / "hang").exists():
                time.sleep(0.02)
    # From the global generators, which a run must keep to itself and carry in its checkpoints.
    share = (random.random() + np.random.random() + report.rng.random()) / 3
    return {{name: k.low + share * (k.high - k.low) for name, k in report.knobs.items()}}
"""


class Puppet:
    """A teacher in a user's file. It notes each decision, and obeys orders at `MISHAP_STEP`."""

    def __init__(self, folder):
        self.folder = folder / "orders"
        self.folder.mkdir()
        self.file = folder / "puppet.py"
        self.file.write_text(_PUPPET)
        self.spelling = f"{self.file}:decide:folder={self.folder}"

    def order(self, what):
        (self.folder / what).touch()

    def cancel(self, what):
        (self.folder / what).unlink()

    def take_steps(self):
        """The steps at which it has decided since the last call."""
        trace = self.folder / "trace"
        steps = [int(line.split()[1]) for line in trace.read_text().splitlines()]
        trace.unlink()
        return steps

    def hung(self, count=1):
        """The processes that hang, once there are `count` of them."""
        wait_for(lambda: len(list(self.folder.glob("hung-*"))) >= count)
        pids = [int(path.name[5:]) for path in self.folder.glob("hung-*")]
        return [psutil.Process(pid) for pid in pids]


def run(out, teachers="none", student="tabular-q", task="robot", how=None, **settings):
    study = declare(task, teachers, student, **TINY | settings)
    return run_study(study, out, Execution(**{"workers": 1, "checkpoint_seconds": 0} | (how or {})))


def results(directory):
    """Every file of every run by its path, without the time and the checksum over it."""
    files = {}
    for path in Path(directory).glob("runs/*/*/*"):
        content = path.read_bytes()
        if path.name == "run.json":
            content = json.loads(content) | {"seconds": 0, "time_spent": {}, "checksum": ""}
        files[str(path.relative_to(directory))] = content
    assert files
    return files


def snapshot(directory):
    files = [directory / "study.json", *directory.glob("runs/*/*/*")]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def rewrite(path, change):
    """Make a stored record what another version would have written."""
    fields = unsealed(path.read_bytes(), FORMAT)
    change(fields)
    path.write_text(json.dumps(sealed(fields)))


def wait_for(condition, seconds=120):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def interrupted_at_every_rename(command, check, monkeypatch):
    """Stop `command` as it puts its first file in place, then at its second new one, and so on.

    A file takes its name in one step, so these are all the states that a kill can leave.
    `check` is called after each stop. Returns the number of stops before the command got through.
    """
    stopped_at = set()

    def stopping(rename):
        def stop_once(source, target, **options):
            if str(target) not in stopped_at and "ecorl-import-" not in str(target):
                stopped_at.add(str(target))
                raise KeyboardInterrupt
            return rename(source, target, **options)

        return stop_once

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stopping(Path.replace))
        patch.setattr(shutil, "move", stopping(shutil.move))
        while True:
            try:
                command()
            except KeyboardInterrupt:
                check()
            else:
                return len(stopped_at)
