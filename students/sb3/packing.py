"""Pickling an SB3 model compactly for a checkpoint, with its environment's wrappers."""

import copy
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize

from ecorl_ma.adapters.sb3.wrappers import PackedVecEnv


@dataclass
class PackedModel:
    """Unpickles as `model`. SB3's own pickles leave the env out of wrappers and goal replays."""

    model: BaseAlgorithm

    def __reduce__(self) -> tuple[Any, ...]:
        stand_in: Any = copy.copy(self.model)
        env, stand_in.env, stand_in._vec_normalize_env = stand_in.env, None, None
        if getattr(stand_in, "replay_buffer", None) is not None:
            stand_in.replay_buffer = _packed_replay(stand_in.replay_buffer)
        return _unpack_model, (stand_in, PackedVecEnv(env))


def _unpack_model(model: Any, env: VecEnv) -> BaseAlgorithm:
    model.env, model._vec_normalize_env = env, unwrap_vec_normalize(env)
    if hasattr(replay := getattr(model, "replay_buffer", None), "set_env"):
        replay.set_env(env)  # type: ignore[union-attr]
    return model


def _packed_replay(replay: Any) -> Any:
    """Pickle only the buffer's used rows, compressed, since grid observations are mostly zeros."""
    used = replay.size() + 1  # with optimize_memory_usage, the next observation is a row ahead

    def pack(value: Any) -> Any:
        if type(value) is dict:
            return {key: pack(part) for key, part in value.items()}
        plain = isinstance(value, np.ndarray) and not value.dtype.hasobject
        by_step = plain and value.shape[:2] == (replay.buffer_size, replay.n_envs)
        return _Rows(value, used) if by_step else value

    stand_in = copy.copy(replay)
    vars(stand_in).update(pack(vars(replay)))
    return stand_in


@dataclass
class _Rows:
    array: np.ndarray
    used: int

    def __reduce__(self) -> tuple[Any, ...]:
        data = zlib.compress(np.ascontiguousarray(self.array[: self.used]).data, level=1)
        return _unpack, (data, self.array.shape, self.array.dtype)


def _unpack(data: bytes, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    array = np.zeros(shape, dtype)
    values = np.frombuffer(zlib.decompress(data), dtype)
    array.reshape(-1)[: len(values)] = values
    return array
