"""The teachers that ship with ecorl-ma."""

from teachers.adr import ADR
from teachers.alp_gmm import ALPGMM
from teachers.auto import Auto
from teachers.currot import CURROT
from teachers.fixed import Fixed
from teachers.learnability import Learnability
from teachers.learning_progress import LearningProgress
from teachers.levels.accel import ACCEL
from teachers.levels.plr import PLR
from teachers.levels.robust_plr import RobustPLR
from teachers.levels.sfl import SFL
from teachers.linear import Linear
from teachers.mastery import Mastery
from teachers.meta import Meta
from teachers.none import NoShaping
from teachers.paired import PAIRED
from teachers.procurl import ProCuRL
from teachers.saved import Saved
from teachers.schedule import Schedule
from teachers.uniform import Uniform

__all__ = [
    "ACCEL",
    "ADR",
    "ALPGMM",
    "CURROT",
    "PAIRED",
    "PLR",
    "SFL",
    "Auto",
    "Fixed",
    "Learnability",
    "LearningProgress",
    "Linear",
    "Mastery",
    "Meta",
    "NoShaping",
    "ProCuRL",
    "RobustPLR",
    "Saved",
    "Schedule",
    "Uniform",
]
