"""Environment shaping for reinforcement learning.

The names in `__all__` are the public interface; the modules behind them are private.
"""

from typing import TYPE_CHECKING

from ecorl_ma.adapters.registration import register_environments
from ecorl_ma.core.context import Context
from ecorl_ma.core.defaults import Defaults
from ecorl_ma.core.knobs import Knob, Shaping
from ecorl_ma.core.levels import Episode, Level
from ecorl_ma.core.student import Policy, Student
from ecorl_ma.core.suites import Suite
from ecorl_ma.core.task import Task, Validation
from ecorl_ma.core.teacher import LessonReport, LessonStats, ProbeResult, Teacher
from ecorl_ma.core.world import Trials, World
from ecorl_ma.support.errors import EcorlError, InputError, PluginError
from ecorl_ma.support.exports import imported_on_use

if TYPE_CHECKING:
    from ecorl_ma.adapters.attach import attach_policy
    from ecorl_ma.adapters.game_env import env, parallel_env
    from ecorl_ma.adapters.sb3.callback import ValidationCallback
    from ecorl_ma.adapters.sb3.teacher_training import save_teacher
    from ecorl_ma.adapters.sb3.vec_view import sb3_vec_env
    from ecorl_ma.adapters.student_view import student_env
    from ecorl_ma.adapters.teacher_view import teacher_env
    from ecorl_ma.adapters.validation_view import validation_env
    from ecorl_ma.adapters.vector_view import vector_env
    from ecorl_ma.apps.compare import compare
    from ecorl_ma.apps.importing.study import import_curves
    from ecorl_ma.apps.results import Results, load
    from ecorl_ma.apps.tune.result import Tuning
    from ecorl_ma.apps.tune.running import tune
    from ecorl_ma.conformance import check_student, check_task, check_teacher
    from ecorl_ma.training.run import Run
    from ecorl_ma.worlds.gym import GymTask
    from ecorl_ma.worlds.parallel import ParallelTask

__version__ = "0.3.0"

__all__ = [
    "Context",
    "Defaults",
    "EcorlError",
    "Episode",
    "GymTask",
    "InputError",
    "Knob",
    "LessonReport",
    "LessonStats",
    "Level",
    "ParallelTask",
    "PluginError",
    "Policy",
    "ProbeResult",
    "Results",
    "Run",
    "Shaping",
    "Student",
    "Suite",
    "Task",
    "Teacher",
    "Trials",
    "Tuning",
    "Validation",
    "ValidationCallback",
    "World",
    "attach_policy",
    "check_student",
    "check_task",
    "check_teacher",
    "compare",
    "env",
    "import_curves",
    "load",
    "parallel_env",
    "save_teacher",
    "sb3_vec_env",
    "student_env",
    "teacher_env",
    "tune",
    "validation_env",
    "vector_env",
]

# Imported on first use, so that `ecorl --help` and the workers do not pay for pandas or torch.
_LAZY = {
    "GymTask": "worlds.gym",
    "ParallelTask": "worlds.parallel",
    "Results": "apps.results",
    "Run": "training.run",
    "Tuning": "apps.tune.result",
    "ValidationCallback": "adapters.sb3.callback",
    "attach_policy": "adapters.attach",
    "check_student": "conformance",
    "check_task": "conformance",
    "check_teacher": "conformance",
    "compare": "apps.compare",
    "env": "adapters.game_env",
    "import_curves": "apps.importing.study",
    "load": "apps.results",
    "parallel_env": "adapters.game_env",
    "save_teacher": "adapters.sb3.teacher_training",
    "sb3_vec_env": "adapters.sb3.vec_view",
    "vector_env": "adapters.vector_view",
    "student_env": "adapters.student_view",
    "teacher_env": "adapters.teacher_view",
    "tune": "apps.tune.running",
    "validation_env": "adapters.validation_view",
}
__getattr__ = imported_on_use(__name__, _LAZY)


def __dir__() -> list[str]:
    return __all__


register_environments()
