"""A student's `torch_policy` as an ONNX graph, checked against the student's own actions."""

import io
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import torch
from gymnasium import Space

from ecorl_ma.apps.export.policy import arrays_of
from ecorl_ma.core.masks import mask_size
from ecorl_ma.core.student import Policy
from ecorl_ma.support.batches import copied, stack
from ecorl_ma.support.errors import InputError

OPSET = 17
_TIES = 0.02
"""The share of actions that may differ, since rounding decides between two that are nearly tied."""


class Call(NamedTuple):
    observations: Any
    masks: np.ndarray | None
    starts: np.ndarray
    actions: np.ndarray


class Recorded:
    """A policy that keeps what it was shown and what it did."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self.calls = policy, list[Call]()
        self.members = {a: Recorded(own) for a, own in getattr(policy, "members", {}).items()}

    def act(self, observations: Any, *, masks: np.ndarray | None, starts: np.ndarray) -> np.ndarray:
        actions = self._policy.act(observations, masks=masks, starts=starts)
        self.calls.append(Call(*copied((observations, masks, starts, actions))))
        return actions


@dataclass(frozen=True)
class Scaling:
    """What the env's `NormalizeObservation` does to observations of this type."""

    mean: np.ndarray
    deviation: np.ndarray
    dtype: np.dtype

    def undone(self, observations: np.ndarray) -> np.ndarray:
        raw = observations * self.deviation + self.mean
        return (raw if self.dtype.kind == "f" else raw.round()).astype(self.dtype)


class Graph:
    """Raises `InputError` unless onnxruntime repeats the actions of `calls`.

    Attributes:
        content: The bytes of the file.
        session: It, loaded.
    """

    def __init__(
        self,
        module: torch.nn.Module,
        space: Space,
        calls: list[Call],
        sample: bool,
        scaling: Scaling | None,
    ) -> None:
        self._scaling = scaling
        self._widths = {
            "action_mask": mask_size(space) * any(call.masks is not None for call in calls),
            "noise": mask_size(space) * sample,
            "memory": getattr(module, "memory_size", 0),
        }
        example = self._inputs(calls[0])
        outputs = ["action", *["next_memory"] * ("memory" in example)]
        traced = _ByName(module, list(example), calls[0].observations, scaling)
        file = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):  # `_check` finds what tracing gets wrong
            torch.onnx.export(
                traced.requires_grad_(False),
                tuple(map(torch.tensor, example.values())),
                file,  # type: ignore[arg-type]
                input_names=list(example),
                output_names=outputs,
                dynamic_axes={name: {0: "batch"} for name in [*example, *outputs]},
                opset_version=OPSET,
                dynamo=False,  # the newer exporter takes seconds, and needs onnxscript
            )
        self.content = file.getvalue()
        self.session = onnxruntime.InferenceSession(self.content)
        self._check(calls)

    def _inputs(self, call: Call) -> dict[str, np.ndarray]:
        """With no noise and an empty memory."""
        seen = self._scaling.undone(call.observations) if self._scaling else call.observations
        sizes = {name: (len(call.starts), width) for name, width in self._widths.items() if width}
        inputs = {name: np.zeros(size, np.float32) for name, size in sizes.items()}
        if "action_mask" in inputs:
            masks = np.ones(sizes["action_mask"]) if call.masks is None else call.masks
            inputs["action_mask"] = masks.astype(np.int8)
        return dict(arrays_of(seen)) | inputs

    def _check(self, calls: list[Call]) -> None:
        same, memory = [], list[np.ndarray]()
        for call in calls:
            inputs = self._inputs(call)
            if memory:
                inputs["memory"] = memory[0] * ~call.starts[:, None]
            used = {each.name: inputs[each.name] for each in self.session.get_inputs()}
            actions, *memory = self.session.run(None, used)
            same.append(np.isclose(actions, call.actions, rtol=1e-3, atol=1e-3))
        if (share := 1 - np.mean(same)) > _TIES:
            raise InputError(f"as an ONNX graph it differs in {share:.0%} of its actions")


class _ByName(torch.nn.Module):
    """Takes a list of tensors, as a graph does."""

    def __init__(
        self, module: torch.nn.Module, names: list[str], example: Any, scaling: Scaling | None
    ) -> None:
        super().__init__()
        self.module, self._names, self._example, self._scaling = module, names, example, scaling

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        parts, given = iter(tensors), dict(zip(self._names, tensors, strict=True))
        seen = stack([self._example], lambda _: next(parts))  # type: ignore[arg-type]
        if self._scaling:
            mean, deviation = map(torch.tensor, (self._scaling.mean, self._scaling.deviation))
            seen = ((seen.to(mean.dtype) - mean) / deviation).float()
        actions, memory = self.module(seen, *map(given.get, ("action_mask", "noise", "memory")))
        return (actions, memory) if "memory" in given else (actions,)
