"""Pictures in a flat observation, which SB3 would not know to divide by 255."""

import itertools
from typing import Any

import torch
from gymnasium import Space
from stable_baselines3.common.torch_layers import FlattenExtractor

from students.networks.encoding import LARGEST_CODE, SCALES_PICTURES, parts_of


def picture_options(space: Space) -> dict[str, Any]:
    """The `policy_kwargs` for a model that observes the flat form of `space`."""
    parts = list(parts_of(space))
    ends = itertools.accumulate(part.width for part in parts)
    spans = [(end - p.width, end) for p, end in zip(parts, ends, strict=True) if p.may_be_picture]
    if not spans:
        return {}
    return {
        "features_extractor_class": ScaledPictures,
        "features_extractor_kwargs": {"spans": spans},
    }


class ScaledPictures(FlattenExtractor):
    """Reads pictures as `ppo` and `double-dqn` do. `spans` are their first and end columns."""

    def __init__(self, observation_space: Space, spans: list[tuple[int, int]]) -> None:
        super().__init__(observation_space)
        self._spans = spans
        self.register_buffer(SCALES_PICTURES, torch.ones(1))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        features = observations.clone()
        for start, end in self._spans if getattr(self, SCALES_PICTURES) else ():
            part = features[:, start:end]
            part /= torch.where(part.amax(dim=1, keepdim=True) > LARGEST_CODE, 255, 1)
        return features
