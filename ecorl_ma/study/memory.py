"""How many runs fit in memory at once."""

import gc
from contextlib import chdir
from types import BuiltinFunctionType, FunctionType, ModuleType

import loky
import numpy as np

from ecorl_ma.study.preflight import scratch
from ecorl_ma.study.spec import Arm, Study
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.machine import memory_limit

PROCESS_BYTES = 200 * 10**6
_CODE = type | ModuleType | FunctionType | BuiltinFunctionType  # a kernel leads to all of numba


def workers_that_fit(study: Study, asked: int | None) -> int:
    """Check that `asked` workers fit in memory. For None, return one per core, or as many fit."""
    arms = {(id(arm.task), id(arm.student)): arm for arm in study.arms}.values()
    size, name = max((_student_bytes(study, arm), arm.name) for arm in arms)
    total = memory_limit()
    # A run holds its student twice while it makes a checkpoint.
    room = max(1, total // (2 * size + PROCESS_BYTES))
    sizes = f"takes up to {size / 1e9:,.1f} GB, and this machine has {total / 1e9:,.1f} GB for it"
    if size > total:
        raise InputError(f"the student of arm {name!r} {sizes}: give it a smaller replay buffer")
    if asked and min(asked, len(study.arms) * len(study.seeds)) > room:
        raise InputError(
            f"workers={asked} is too many: the student of arm {name!r} {sizes}, "
            f"which with checkpoints is room for {room}"
        )
    return asked or min(room, loky.cpu_count())


def _student_bytes(study: Study, arm: Arm) -> int:
    """The size of a new student's NumPy arrays, including its preallocated replay buffer."""
    with chdir("."):
        context = arm.game().context(study.steps, 0, arm.worlds)
    seen: dict[int, object] = {}
    waiting = [scratch(arm.student, context)]
    while waiting:
        value = waiting.pop()
        if id(value) not in seen and not isinstance(value, _CODE):
            seen[id(value)] = value
            waiting += [value.base] if type(value) is np.ndarray else gc.get_referents(value)
    return sum(a.nbytes for a in seen.values() if type(a) is np.ndarray and a.base is None)
