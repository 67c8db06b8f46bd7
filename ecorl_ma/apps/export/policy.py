"""Plays the policy.onnx beside this file. It needs only numpy and onnxruntime."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime


class Policy:
    """Acts in one env as the student did in validation; if `greedy`, it never draws an action."""

    def __init__(self, seed: int | None = None, greedy: bool = False) -> None:
        self.session = onnxruntime.InferenceSession(Path(__file__).with_name("policy.onnx"))
        self.inputs = {each.name: each for each in self.session.get_inputs()}
        self.rng, self.greedy = np.random.default_rng(seed), greedy
        self.reset()

    def reset(self) -> None:
        """Call this at the start of each episode."""
        self.memory = np.zeros(self.inputs["memory"].shape[1:]) if "memory" in self.inputs else None

    def act(self, observation: Any, mask: Any = None) -> Any:
        given = dict(arrays_of(observation)) | {"memory": self.memory}
        if "action_mask" in self.inputs:
            if mask is None:
                raise ValueError("this policy needs the env's action mask: act(observation, mask)")
            given["action_mask"] = np.hstack(mask)
        if "noise" in self.inputs:
            given["noise"] = self.rng.gumbel(size=self.inputs["noise"].shape[1:]) * (
                not self.greedy
            )
        batch = {
            name: np.array([given[name]], dtype_of(each)) for name, each in self.inputs.items()
        }
        action, *memory = (output[0] for output in self.session.run(None, batch))
        self.memory = memory[0] if memory else None
        return action


def arrays_of(observation: Any, name: str = "observation") -> Iterator[tuple[str, Any]]:
    """Each part of an observation, with the name of its input."""
    if not isinstance(observation, Mapping | tuple):
        yield name, observation
        return
    parts = observation.items() if isinstance(observation, Mapping) else enumerate(observation)
    for key, part in parts:
        yield from arrays_of(part, f"{name}.{key}")


def dtype_of(tensor: Any) -> str:
    name = tensor.type.removeprefix("tensor(").removesuffix(")")
    return {"float": "float32", "double": "float64"}.get(name, name)
