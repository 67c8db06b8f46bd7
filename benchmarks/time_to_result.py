"""The processor time that a student takes to score 0.8 in the default setting, with `linear`.

Name students as arguments, and they take turns seed by seed. A compiled student takes about two
minutes. For an SB3 student, `--stop` saves much time.
"""

import argparse
import math
import statistics

from threadpoolctl import threadpool_limits

from ecorl_ma.results.statistics import bootstrap_interval, final_score
from ecorl_ma.study.options import USUAL_TASK
from ecorl_ma.study.run import RunSpec
from ecorl_ma.study.spec import declare

GOAL = 0.8


def measure(student: str, seed: int, stop: bool) -> tuple[float, float]:
    """The seconds until a validation first reaches the goal, and the run's final score."""
    study = declare(USUAL_TASK, "linear", student, seeds=[seed])
    (arm,) = study.arms
    validation = study.validation_of(arm.task.build())
    RunSpec(arm, seed, arm.lesson_steps, arm.lesson_steps, validation).start().train()  # warm
    run, seconds = RunSpec(arm, seed, study.steps, study.eval_every, validation).start(), math.inf
    while not (run.finished or (stop and math.isfinite(seconds))):
        run.train(study.eval_every)
        if run.curve[-1][1] >= GOAL:
            seconds = min(seconds, run.seconds)
    steps, scores, _ = zip(*run.curve, strict=True)
    return seconds, final_score(steps, scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("students", nargs="*", default=["double-dqn"])
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--stop", action="store_true", help="end each run at the goal")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with threadpool_limits(1):
        runs = [[measure(name, seed, options.stop) for name in options.students] for seed in seeds]

    print(f"| Student | Seeds that reach {GOAL} | Median time | `final` |\n|---|---|---|---|")
    for student, own in zip(options.students, zip(*runs, strict=True), strict=True):
        seconds, finals = zip(*own, strict=True)
        reached = f"{sum(map(math.isfinite, seconds))} of {len(seconds)}"
        final = "" if options.stop else bootstrap_interval(finals).text()
        print(f"| `{student}` | {reached} | {statistics.median(seconds):.1f} s | {final} |")


if __name__ == "__main__":
    main()
