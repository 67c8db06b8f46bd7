"""An SB3 model as a module that can be traced, and as SB3's own files."""

import inspect
import io
import pickle
from typing import Any

import cloudpickle
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from torch import Tensor, nn

from ecorl_ma import InputError
from ecorl_ma.adapters.sb3.wrappers import changing_wrappers
from students.exporting import chosen, flattened
from students.sb3 import pictures


class SB3Module(nn.Module):
    """Does with tensors what the model's `predict` does with arrays.

    `flat` is the task's observation space, if the model observes its flat form.
    """

    def __init__(self, model: BaseAlgorithm, flat: spaces.Space | None) -> None:
        super().__init__()
        if wrappers := changing_wrappers(model.env):
            names = " and ".join(type(wrapper).__name__ for wrapper in wrappers)
            raise InputError(f"it plays through {names}, and a graph can hold only a VecNormalize")
        self.network: Any = cloudpickle.loads(cloudpickle.dumps(model.policy)).cpu()
        self._flat, self._normalizer = flat, model.get_vec_normalize_env()
        self._maskable = "action_masks" in inspect.signature(self.network.predict).parameters
        layers, _, units = getattr(self.network, "lstm_hidden_state_shape", (0, 0, 0))
        self._memory_shape, self.memory_size = (2, layers, units), 2 * layers * units

    def forward(
        self, observations: Any, masks: Tensor | None, noise: Tensor | None, memory: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        network, space = self.network, self.network.action_space
        seen = observations if self._flat is None else flattened(self._flat, observations)
        if isinstance(seen, dict):
            seen = {key: self._prepared(part, key) for key, part in seen.items()}
        else:
            seen = self._prepared(seen)
        logits: list[Tensor] = []
        if noise is not None or self._maskable:
            network.action_net.register_forward_hook(lambda *call: logits.append(call[-1]))
        if memory is None:
            actions = network._predict(seen, deterministic=True)
        else:
            states = memory.reshape(-1, *self._memory_shape).permute(1, 2, 0, 3)
            no_starts = torch.zeros_like(memory[:, 0])
            actions, after = network._predict(seen, (states[0], states[1]), no_starts, True)
            memory = torch.stack(after).permute(2, 0, 1, 3).reshape(-1, self.memory_size)
        if logits:
            scores = logits[0]
            if isinstance(space, spaces.MultiBinary) and not self._maskable:  # a logit for each bit
                scores = torch.stack([torch.zeros_like(scores), scores], dim=2).flatten(1)
            return chosen(space, scores, masks if self._maskable else None, noise), memory
        actions = actions.reshape(-1, *space.shape)
        if not isinstance(space, spaces.Box):
            return actions.long(), memory
        low, high = torch.tensor(space.low).float(), torch.tensor(space.high).float()
        if network.squash_output:
            actions = low + (actions + 1) / 2 * (high - low)
        return torch.minimum(torch.maximum(actions, low), high), memory

    def _prepared(self, batch: Tensor, key: str | None = None) -> Tensor:
        """Normalised, and with a picture's channels first."""
        space, normalizer = self.network.observation_space, self._normalizer
        if normalizer and normalizer.norm_obs:
            running: Any = normalizer.obs_rms
            if running := running if key is None else running.get(key):
                deviation = torch.tensor(np.sqrt(running.var + normalizer.epsilon))
                scaled = (batch.double() - torch.tensor(running.mean)) / deviation
                batch = scaled.float().clamp(-normalizer.clip_obs, normalizer.clip_obs)
        shape = (space if key is None else space[key]).shape
        return batch if batch.shape[1:] == shape else batch.permute(0, 3, 1, 2)


def own_files(model: BaseAlgorithm) -> dict[str, bytes]:
    """They load without this package."""
    cloudpickle.register_pickle_by_value(pictures)
    try:
        model.save(file := io.BytesIO())
    finally:
        cloudpickle.unregister_pickle_by_value(pictures)
    files = {"model.zip": file.getvalue()}
    if normalizer := model.get_vec_normalize_env():
        training, normalizer.training = normalizer.training, False  # frozen, as in validation
        files["vec_normalize.pkl"] = pickle.dumps(normalizer)
        normalizer.training = training
    return files
