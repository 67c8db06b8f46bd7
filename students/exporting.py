"""What the students' `torch_policy` modules share. They are traced, so they use only tensors."""

from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from ecorl_ma.core.masks import part_sizes


def flattened(space: Space, batch: Any, dtype: torch.dtype = torch.float32) -> Tensor:
    """`gymnasium.spaces.flatten` for each row."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        return torch.cat([flattened(part, batch[key], dtype) for key, part in parts], dim=1)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return one_hot(space, batch).to(dtype)
    return batch.to(dtype).reshape(-1, spaces.flatdim(space))


def one_hot(space: Any, batch: Tensor) -> Tensor:
    """For each value of each part of a discrete space, whether a row has it."""
    sizes = part_sizes(space)
    places = (batch.long() - _start(space)).reshape(-1, len(sizes))
    owners, codes = np.repeat(range(len(sizes)), sizes), np.hstack(list(map(np.arange, sizes)))
    return places[:, torch.tensor(owners)] == torch.tensor(codes)


def chosen(space: Any, scores: Tensor, masks: Tensor | None, noise: Tensor | None) -> Tensor:
    """For each part of a discrete action, the allowed value with the highest score plus noise."""
    if noise is not None:
        scores = scores + noise
    if masks is not None:
        scores = scores.masked_fill(masks.long() == 0, -torch.inf)
    places = torch.stack([part.argmax(dim=1) for part in scores.split(part_sizes(space), 1)], 1)
    return places.reshape(-1, *space.shape) + _start(space)


def _start(space: Any) -> Tensor:
    return torch.tensor(np.asarray(getattr(space, "start", 0), np.int64))


class TableModule(nn.Module):
    """Looks observations up among `rows`, by the bytes of their flat form."""

    def __init__(self, space: Space, actions: int, rows: dict[bytes, np.ndarray]) -> None:
        super().__init__()
        self._space, self._actions = space, spaces.Discrete(actions)
        single = isinstance(space, spaces.Discrete)
        dtype = np.int64 if single else spaces.flatten_space(space).dtype
        self._keys = torch.tensor(np.array([np.frombuffer(key, dtype) for key in rows], float))
        self._q = torch.tensor(np.array(list(rows.values())))

    def forward(self, observations: Any, masks: Tensor | None, *_: object) -> tuple[Tensor, None]:
        if isinstance(self._space, spaces.Discrete):
            seen = observations.double()[:, None]
        else:
            seen = flattened(self._space, observations, torch.float64)
        # Squared distances, which are exact for whole numbers. An unknown observation gets zeros.
        lengths = (seen * seen).sum(1, keepdim=True) + (self._keys * self._keys).sum(1)
        found = (lengths - 2 * seen @ self._keys.T).abs() < 0.5
        return chosen(self._actions, found.double() @ self._q, masks, None), None
