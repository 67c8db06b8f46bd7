"""What a whole run and a study cost: time, overhead, scaling, start-up and memory."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from timing import Measurement, Timer, alternate, timer

from ecorl_ma.study.execute import run_study
from ecorl_ma.study.options import USUAL_TASK, Execution
from ecorl_ma.study.spec import declare
from students import DoubleDQN

ECORL = Path(sys.executable).with_name("ecorl")
SPIES = Path(__file__).with_name("spies.py")


def rows(rounds: int) -> Iterator[Measurement]:
    few = min(rounds, 3)
    share = statistics.median(_overhead() for _ in range(few))
    measure = "Validation, logging and checkpoints in a default run"
    yield Measurement(measure, "", f"{share:.1%}")

    one, two = alternate(few, *(_waiting(lambda n=n: _study(6, workers=n)) for n in (1, 2)))
    detail = f"six default runs in {two:.1f} s against {one:.1f} s"
    yield Measurement("Two workers, against one", detail, f"{one / two:.2f}×")

    usage, start = alternate(rounds, _waiting(lambda: _ecorl("--help")), _until_the_first_step)
    yield Measurement("`ecorl --help`", "", f"{usage:.2f} s")
    yield Measurement("A warm `compare` to its first step", "", f"{start:.1f} s")

    yield _peak_memory("double-dqn", "its replay is full")
    yield _peak_memory("ppo")


def _waiting(work: Callable[[], object]) -> Timer:
    """By the wall clock, since other processes and the disk do part of the work."""
    return timer(work, 1, time.perf_counter)


def _peak_memory(student: str, detail: str = "") -> Measurement:
    flags = ("--student", student, "--steps", "600000", "--checkpoint-seconds", "5")
    peak = _spy("peak_memory", *flags)
    measure = f"A worker's peak memory with `{student}`"
    return Measurement(measure, detail, f"{peak:.0f} MB")


def _study(seeds: int, workers: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run_study(declare(USUAL_TASK, "linear", seeds=seeds), scratch, Execution(workers=workers))


def _overhead() -> float:
    """The share of a one-run study that is spent outside the student's `learn`."""
    learn, inside = DoubleDQN.learn, []

    def timed(*arguments: object) -> None:
        inside.append(_waiting(lambda: learn(*arguments))())

    DoubleDQN.learn = timed
    try:
        whole = _waiting(lambda: _study(1, workers=1))()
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
