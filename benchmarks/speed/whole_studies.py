"""What a whole run and a study cost: time, overhead, scaling, start-up and memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from timing import Row, Timer, alternate, timer

from ecorl_ma.study.execute import run_study
from ecorl_ma.study.options import USUAL_TASK, Execution
from ecorl_ma.study.spec import declare
from students import DoubleDQN

ECORL = Path(sys.executable).with_name("ecorl")
SPIES = Path(__file__).with_name("spies.py")
DEFAULT_RUN = Path(__file__).with_name("default_run.py")
ROOT = Path(__file__).resolve().parents[2]
RELEASE = "aa4d950"
PACKAGES = ("ecorl_ma", "teachers", "students", "scenarios")


def rows(rounds: int) -> Iterator[Row]:
    few = min(rounds, 3)
    yield _against_the_release(few)

    share = statistics.median(_overhead() for _ in range(few))
    measure = "Validation, logging and checkpoints in a default run"
    yield Row(measure, "", f"{share:.1%}", "under 10%", share < 0.1)

    one, two = alternate(few, *(timer(lambda n=n: _study(6, workers=n), 1) for n in (1, 2)))
    detail = f"six default runs in {two:.1f} s against {one:.1f} s"
    yield Row("Two workers, against one", detail, f"{one / two:.2f}×", "1.8×", one / two >= 1.8)

    usage, start = alternate(rounds, timer(lambda: _ecorl("--help"), 1), _until_the_first_step)
    yield Row("`ecorl --help`", "", f"{usage:.2f} s", "under 0.5 s", usage < 0.5)
    yield Row("A warm `compare` to its first step", "", f"{start:.1f} s", "under 3 s", start < 3)

    yield _peak_memory("double-dqn", "its replay is full")
    yield _peak_memory("ppo")


def _peak_memory(student: str, detail: str = "") -> Row:
    flags = ("--student", student, "--steps", "600000", "--checkpoint-seconds", "5")
    peak = _spy("peak_memory", *flags)
    measure = f"A worker's peak memory with `{student}`"
    return Row(measure, detail, f"{peak:.0f} MB", "under 400 MB", peak < 400)


def _against_the_release(rounds: int) -> Row:
    measure = f"A default `double-dqn` run, start to finish, over the same on `{RELEASE}`"
    target = "0.75 at most"
    try:
        command = ["git", "archive", RELEASE, *PACKAGES]
        archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return Row(measure, f"it needs git, and `{RELEASE}` in the history", "not measured", target)
    with tempfile.TemporaryDirectory() as released:
        subprocess.run(["tar", "-x"], cwd=released, input=archive, check=True)
        now, then = alternate(rounds, _default_run(ROOT), _default_run(Path(released)))
    detail = f"{now:.1f} s against {then:.1f} s"
    return Row(measure, detail, f"{now / then:.2f}", target, now / then <= 0.75)


def _default_run(source: Path) -> Timer:
    """Times default_run.py on the packages in the folder `source`."""
    command = [sys.executable, DEFAULT_RUN, USUAL_TASK, source]
    environment = os.environ | {"PYTHONPATH": str(source)}
    return lambda: float(subprocess.check_output(command, env=environment))


def _study(seeds: int, workers: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run_study(declare(USUAL_TASK, "linear", seeds=seeds), scratch, Execution(workers=workers))


def _overhead() -> float:
    """The share of a one-run study that is spent outside the student's `learn`."""
    learn, inside = DoubleDQN.learn, []

    def timed(*arguments: object) -> None:
        inside.append(timer(lambda: learn(*arguments), 1)())

    DoubleDQN.learn = timed
    try:
        whole = timer(lambda: _study(1, workers=1), 1)()
    finally:
        DoubleDQN.learn = learn
    return 1 - sum(inside) / whole


def _until_the_first_step() -> float:
    started = time.time()
    return _spy("first_step", "--steps", "2", "--lesson-steps", "1") - started


def _spy(teacher: str, *flags: str) -> float:
    """The number that a teacher from spies.py prints in a worker of `ecorl compare`."""
    with tempfile.TemporaryDirectory() as scratch:
        flags += ("--seeds", "1", "--workers", "2", "--out", scratch)
        return float(_ecorl("compare", "--teacher", f"{SPIES}:{teacher}", *flags).split()[0])


def _ecorl(*arguments: str) -> str:
    return subprocess.run([ECORL, *arguments], capture_output=True, text=True, check=True).stdout
