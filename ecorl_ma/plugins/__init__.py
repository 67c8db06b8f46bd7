"""Public: parts for writing a teacher or a student."""

from typing import TYPE_CHECKING

from ecorl_ma.adapters.teacher_codec import TeacherCodec
from ecorl_ma.adapters.teacher_file import TeacherNetwork
from ecorl_ma.core.knobs import check_ordered, check_shaping, chosen_knobs
from ecorl_ma.core.masks import mask_size, sample_allowed
from ecorl_ma.registry import Plugin, resolve
from ecorl_ma.support.batches import take
from ecorl_ma.support.exports import imported_on_use
from ecorl_ma.support.isolation import OwnGenerators
from ecorl_ma.training.side_by_side import SideBySide, side_by_side

if TYPE_CHECKING:
    from ecorl_ma.adapters.sb3.policy import PolicyMaker
    from ecorl_ma.adapters.sb3.wrappers import PackedVecEnv
    from ecorl_ma.support.compiled import compiled_with
    from ecorl_ma.training.rival import Rival

__all__ = [
    "OwnGenerators",
    "PackedVecEnv",
    "Plugin",
    "PolicyMaker",
    "Rival",
    "SideBySide",
    "TeacherCodec",
    "TeacherNetwork",
    "check_ordered",
    "check_shaping",
    "chosen_knobs",
    "compiled_with",
    "mask_size",
    "resolve",
    "sample_allowed",
    "side_by_side",
    "take",
]

__getattr__ = imported_on_use(
    __name__,
    {
        "PolicyMaker": "adapters.sb3.policy",
        "Rival": "training.rival",
        "compiled_with": "support.compiled",
    },
)
