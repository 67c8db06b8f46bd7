"""The policy of `double-dqn` or `ppo` as one module that can be traced."""

import functools
import operator
from typing import Any

import torch
from torch import Tensor, nn

from students.exporting import chosen, flattened, one_hot
from students.networks.actions import Amounts
from students.networks.encoding import LARGEST_CODE, Part
from students.networks.modules import TorchNetwork, Towers
from students.networks.normalization import LARGEST_FEATURE
from students.networks.policy import GreedyPolicy
from students.networks.weights import HEAD, Widths


class NetworkModule(nn.Module):
    """Does with tensors what `policy` does with frames.

    Its memory has each group's past observations and then its past actions, the latest first.
    """

    def __init__(self, policy: GreedyPolicy, linear_towers: bool = False) -> None:
        super().__init__()
        self._layout, self._normalizer = policy.layout, policy.normalizer
        self._sizes = [
            size
            for group in self._layout.groups
            for size in ((group.observations - 1) * group.observation_width, group.action_features)
        ]
        self.memory_size = sum(self._sizes)
        if isinstance(policy.network, TorchNetwork):
            self.network = policy.network.module.cpu()
            return
        weights = policy.network.weights()
        widths: Widths = {}
        for stack in [*(group.name for group in self._layout.groups), HEAD]:
            layers = sum(name.startswith(f"{stack}.") for name in weights) // 2
            shapes = [weights[f"{stack}.{layer}.weight"].shape for layer in range(layers)]
            widths[stack] = [shapes[0][1], *(outputs for outputs, _ in shapes)]
        self.network = Towers(widths, linear_towers)
        self.network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

    def forward(
        self, observations: Any, masks: Tensor | None, noise: Tensor | None, memory: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        groups = self._layout.groups
        inputs = [torch.cat([self._read(p, observations) for p in g.parts], 1) for g in groups]
        if memory is None:
            return self._act(inputs, masks, noise)[0], None
        past = memory.split(self._sizes, 1)
        joined = [torch.cat(each, 1) for each in zip(inputs, past[::2], past[1::2], strict=True)]
        actions, features = self._act(joined, masks, noise)
        latest = [each for seen in inputs for each in (seen, features)]
        kept = zip(latest, past, self._sizes, strict=True)
        return actions, torch.cat([torch.cat([new, old], 1)[:, :n] for new, old, n in kept if n], 1)

    def _read(self, part: Part, observations: Any) -> Tensor:
        values = flattened(part.space, functools.reduce(operator.getitem, part.path, observations))
        if part.may_be_picture and self._layout.scales_pictures:
            return torch.where(values.amax(1, keepdim=True) > LARGEST_CODE, values / 255, values)
        return values

    def _act(
        self, inputs: list[Tensor], masks: Tensor | None, noise: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The actions, and their features for the memory."""
        if self._normalizer.enabled:
            shift, scale = map(torch.tensor, (self._normalizer.shift, self._normalizer.scale))
            largest = float(LARGEST_FEATURE)
            inputs = [((inputs[0] - shift) * scale).clamp(-largest, largest)]
        outputs, rule = self.network(*inputs), self._layout.rule
        if not isinstance(rule, Amounts):
            actions = chosen(rule.space, outputs, masks, noise)
            return actions, one_hot(rule.space, actions).float()
        numbers = rule.middle, rule.reach, rule.low, rule.high
        middle, reach, low, high = (torch.tensor(each, dtype=torch.float32) for each in numbers)
        amounts = torch.minimum(torch.maximum(middle + reach * outputs, low), high)
        amounts = amounts.round() if rule.whole else amounts
        actions = amounts.reshape(-1, *rule.space.shape)
        return actions.long() if rule.whole else actions, (amounts - middle) / reach
