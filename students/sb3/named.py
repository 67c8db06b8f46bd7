"""The named SB3 students, and the adapter for any other SB3 class or factory function."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.base_class import BaseAlgorithm

from ecorl_ma import Context, InputError
from ecorl_ma.options import Positive
from ecorl_ma.support.errors import import_extra
from ecorl_ma.support.options import Unread, check_options, check_value
from students.sb3.double import DoubleDQN
from students.sb3.pictures import picture_options
from students.sb3.settings import build, fitted_to_run, resolve
from students.sb3.student import SB3Student


class FromClass(SB3Student):
    """An SB3 algorithm with the given options, else the task's, else its own defaults."""

    def __init__(self, algorithm: type, context: Context, options: dict[str, Any]) -> None:
        self.settings = resolve(algorithm, context, options)
        settings = self.settings | fitted_to_run(algorithm, self.settings, context)
        flat, own = str(settings["policy"]).startswith("Mlp"), settings.get("policy_kwargs", {})
        if flat and "features_extractor_class" not in own:
            settings = settings | {
                "policy_kwargs": own | picture_options(context.observation_space)
            }
        model = functools.partial(build, algorithm, settings, context.seed)
        super().__init__(context, model, settings["reward_scale"], flat)


class SB3DQN(FromClass):
    """Stable-Baselines3's DQN.

    Args:
        **options: Arguments of SB3's DQN, and preset, net_arch, activation and reward_scale.
    """

    def __init__(self, context: Context, **options: Unread) -> None:
        super().__init__(DQN, context, options)


class SB3DoubleDQN(FromClass):
    """Stable-Baselines3's DQN with double Q-learning.

    Args:
        **options: Arguments of SB3's DQN, and preset, net_arch, activation and reward_scale.
    """

    def __init__(self, context: Context, **options: Unread) -> None:
        super().__init__(DoubleDQN, context, options)


class SB3PPO(FromClass):
    """Stable-Baselines3's PPO.

    Args:
        **options: Arguments of SB3's PPO, and preset, net_arch, activation and reward_scale.
    """

    def __init__(self, context: Context, **options: Unread) -> None:
        super().__init__(PPO, context, options)


class SB3A2C(FromClass):
    """Stable-Baselines3's A2C.

    Args:
        **options: Arguments of SB3's A2C, and preset, net_arch, activation and reward_scale.
    """

    def __init__(self, context: Context, **options: Unread) -> None:
        super().__init__(A2C, context, options)


class SB3SAC(FromClass):
    """Stable-Baselines3's SAC, for continuous actions.

    Args:
        **options: Arguments of SB3's SAC, and net_arch, activation and reward_scale. On a
            goal-conditioned task, hindsight=true adds hindsight experience replay.
    """

    def __init__(self, context: Context, **options: Unread) -> None:
        super().__init__(SAC, context, options)


class SB3TD3(FromClass):
    """Stable-Baselines3's TD3, for continuous actions.

    Args:
        **options: As for sb3-sac. noise is the standard deviation of the Gaussian exploration
            noise, 0.1 by default.
    """

    def __init__(self, context: Context, **options: Unread) -> None:
        super().__init__(TD3, context, options)


class SB3QRDQN(FromClass):
    """sb3-contrib's quantile regression DQN.

    Args:
        **options: Arguments of QRDQN, and preset, net_arch, activation and reward_scale.
    """

    def __init__(self, context: Context, **options: Unread) -> None:
        super().__init__(import_extra("sb3_contrib", "contrib").QRDQN, context, options)


class SB3MaskablePPO(FromClass):
    """sb3-contrib's MaskablePPO, which takes only the actions that the task's mask allows.

    Args:
        **options: Arguments of MaskablePPO, and preset, net_arch, activation and reward_scale.
    """

    def __init__(self, context: Context, **options: Unread) -> None:
        super().__init__(import_extra("sb3_contrib", "contrib").MaskablePPO, context, options)


class SB3RecurrentPPO(FromClass):
    """sb3-contrib's RecurrentPPO, with an LSTM for memory.

    Args:
        **options: Arguments of RecurrentPPO, and preset, net_arch, activation and reward_scale.
    """

    def __init__(self, context: Context, **options: Unread) -> None:
        super().__init__(import_extra("sb3_contrib", "contrib").RecurrentPPO, context, options)


def adapt(source: Callable[..., Any]) -> Callable[..., SB3Student]:
    """Make a student factory from any SB3 algorithm.

    Args:
        source: An SB3 algorithm's class, or a function that builds a model on its parameter `env`.
    """
    if isinstance(source, BaseAlgorithm):
        raise InputError(
            "each run needs a model of its own: pass its class, or a function that builds it on env"
        )

    def from_class(context: Context, **options: Unread) -> SB3Student:
        assert isinstance(source, type)
        return FromClass(source, context, options)

    def from_function(context: Context, **options: Unread) -> SB3Student:
        scale = options.pop("reward_scale", 1 / context.reward_size)
        options = check_options(functools.partial(source, env=None), options)
        if "context" in inspect.signature(source).parameters:
            options["context"] = context
        return SB3Student(
            context,
            lambda env: source(env=env, **options),
            check_value("reward_scale", scale, Positive),
            flat=False,
        )

    return from_class if inspect.isclass(source) else from_function
