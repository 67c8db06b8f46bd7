"""Pictures: a CNN for those that are large enough, and fractions of 255 in a flat observation."""

import itertools
from typing import Any

import torch
from gymnasium import Space, spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import FlattenExtractor

from students.networks.encoding import LARGEST_CODE, SCALES_PICTURES, parts_of

_LEAST_SIDE = 36  # for the filters of SB3's CNN


def policy_for(space: Space) -> str:
    """How the name of SB3's policy for `space` begins. "Mlp" observes its flat form."""
    parts = list(parts_of(space))
    pictures = [part.space for part in parts if is_image_space(part.space)]
    if not pictures or any(sorted(picture.shape)[1] < _LEAST_SIDE for picture in pictures):
        return "Mlp"
    if isinstance(space, spaces.Dict) and all(len(part.path) == 1 for part in parts):
        return "MultiInput"
    return "Cnn" if isinstance(space, spaces.Box) else "Mlp"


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
            part = observations[:, start:end]
            is_picture = part.amax(dim=1, keepdim=True) > LARGEST_CODE
            features[:, start:end] = torch.where(is_picture, part / 255, part)
        return features
