"""Teachers that shape nothing, and print a measurement from inside a worker."""

import resource
import sys
import time

from ecorl_ma import LessonReport, Shaping


def first_step(report: LessonReport) -> Shaping:
    if report.step == 1:
        print(time.time())
    return {}


def peak_memory(report: LessonReport) -> Shaping:
    if report.step + report.lesson_steps >= report.budget:
        unit = 1 if sys.platform == "darwin" else 1024
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6)
    return {}
