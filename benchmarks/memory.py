"""Memory over one long life: `python benchmarks/memory.py`.

One run of a study, checkpoints and validation included, in this process. The student makes few
updates, which saves time and changes nothing that it stores; its replay is full at 500,000 steps.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from ecorl_ma import LessonReport, Shaping
from ecorl_ma.study.execute import run_study
from ecorl_ma.study.options import USUAL_TASK, Execution
from ecorl_ma.study.spec import declare

STUDENT = "double-dqn:updates_per_step=0.002,batch_size=16,final_epsilon=0.9"
MOST_GROWTH = 1.05


def measuring_teacher(report: LessonReport, log: str) -> Shaping:
    with Path(log).open("a") as file:
        print(report.step, psutil.Process().memory_info().rss / 1e6, file=file)
    return {"spawn_distance": int(report.rng.integers(2, 7))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=float, default=1e7)
    steps = int(parser.parse_args().steps)
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "memory.txt")
        teacher = {"measuring": lambda report: measuring_teacher(report, str(log))}
        study = declare(USUAL_TASK, teacher, STUDENT, seeds=1, steps=steps, eval_every=100_000)
        run_study(study, Path(scratch, "study"), Execution(workers=1, checkpoint_seconds=2))
        at, megabytes = np.loadtxt(log, unpack=True)
    if at[-1] < 0.99 * steps:
        sys.exit(f"the run failed after step {at[-1]:,.0f}")
    print("steps        resident MB, the most in the last 100,000 steps")
    ends = np.arange(1, 11) * steps // 10
    most = [megabytes[(end - 100_000 <= at) & (at < end)].max() for end in ends]
    for end, size in zip(ends, most, strict=True):
        print(f"{end:<12,} {size:.1f}")
    growth = most[-1] / most[0]
    print(
        f"last over first: {growth:.3f} (limit {MOST_GROWTH}); {time.process_time():.0f} s of CPU"
    )
    sys.exit(bool(growth > MOST_GROWTH))


if __name__ == "__main__":
    main()
