"""The layers in PyTorch: the reference that `layers.py` is tested against."""

import copy
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ecorl_ma import InputError
from students.networks.backend import not_finite
from students.networks.encoding import Layout
from students.networks.weights import HEAD, Weights, Widths


class Towers(nn.ModuleDict):
    """One MLP for each group of features, then one over their joined outputs."""

    def __init__(self, widths: Widths, linear_towers: bool = False):
        super().__init__()
        self._linear_towers = linear_towers
        for name, stack in widths.items():
            self[name] = nn.ModuleList(nn.Linear(n, m) for n, m in pairwise(stack))

    def forward(self, *groups: Tensor) -> Tensor:
        towers = [tower for name, tower in self.items() if name != HEAD]
        outputs = [_through(tower, group) for tower, group in zip(towers, groups, strict=True)]
        joined = torch.cat(outputs, dim=1)
        return _through(self[HEAD], joined if self._linear_towers else torch.relu(joined))


def _through(stack: nn.Module, values: Tensor) -> Tensor:
    *hidden, last = stack.children()
    for layer in hidden:
        values = torch.relu(layer(values))
    return last(values)


def best_actions(values: Tensor, masks: Tensor | None) -> Tensor:
    """For each row of `values`, the first of the highest that `masks` allows."""
    allowed = values if masks is None else values.masked_fill(masks == 0, -torch.inf)
    return allowed.argmax(dim=1)


class TorchNetwork:
    """A module, read as a function from frames to outputs."""

    def __init__(self, module: nn.Module, layout: Layout, device: torch.device):
        self.module, self._layout, self._device = module, layout, device

    def __call__(self, frames: np.ndarray) -> Tensor:
        return self.module(*map(self.tensor, self._layout.features(frames)))

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array.copy()).to(self._device)

    @torch.no_grad()
    def values(self, frames: np.ndarray) -> np.ndarray:
        return self(frames).cpu().numpy()

    @torch.no_grad()
    def best(self, frames: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
        values = self(frames)
        if not values.isfinite().all():
            raise not_finite("outputs")
        return best_actions(values, None if masks is None else self.tensor(masks)).cpu().numpy()

    def best_one(self, features: bytes, mask: np.ndarray | None) -> int:
        return self.best(self._layout.frames(features), mask).item()

    def snapshot(self) -> "TorchNetwork":
        return TorchNetwork(copy.deepcopy(self.module), self._layout, self._device)

    def weights(self) -> Weights:
        return {
            name: value.cpu().numpy().copy() for name, value in self.module.state_dict().items()
        }

    def load_weights(self, weights: Weights) -> None:
        self.module.load_state_dict({name: self.tensor(array) for name, array in weights.items()})


def usable_device(name: str) -> torch.device:
    """The device of this `name`, or an error that says why it cannot be used."""
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise InputError(f"device={name} cannot be used here: {reason}") from error
    return torch.device(name)
