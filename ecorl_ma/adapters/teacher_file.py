"""A trained teacher as a safetensors file: a small network that NumPy runs, and no pickle."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ValidationError

from ecorl_ma.adapters.teacher_codec import MENU, OBSERVATIONS, Actions
from ecorl_ma.support.checksums import checksum, sealed, unsealed
from ecorl_ma.support.errors import InputError, describe
from ecorl_ma.support.files import InputFile
from ecorl_ma.support.options import Count

FORMAT = 2
_KEY = "ecorl_ma_teacher"
_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "ReLU": lambda x: np.maximum(x, 0),
    "Tanh": np.tanh,
}


class About(BaseModel):
    """The file's metadata."""

    format: int = FORMAT
    actions: Actions
    activation: Literal["ReLU", "Tanh"]
    knobs: tuple[str, ...]
    budget: Count
    """The length of the lives that it trained on."""
    decision_steps: Count
    decisions_trained: int
    command: str | None = None


@dataclass(frozen=True)
class TeacherNetwork:
    """A trained teacher's network, as stored in its file. It runs in NumPy, without torch.

    Attributes:
        about: The file's metadata: the action space, the knobs and how it was trained.
        layers: Each layer's weight (outputs × inputs) and bias.
    """

    about: About
    layers: list[tuple[np.ndarray, np.ndarray]]

    def act(self, observation: np.ndarray) -> Any:
        """The greedy action: the best menu item, or the mean of a continuous action.

        Args:
            observation: What `TeacherCodec.observe` returned.
        """
        values = observation
        for weight, bias in self.layers[:-1]:
            values = _ACTIVATIONS[self.about.activation](weight @ values + bias)
        weight, bias = self.layers[-1]
        outputs = weight @ values + bias
        return outputs.argmax() if self.about.actions == "menu" else outputs.clip(-1, 1)

    def to_bytes(self) -> bytes:
        """The content of the teacher's .safetensors file."""
        arrays: dict[str, np.ndarray] = {}
        for index, (weight, bias) in enumerate(self.layers):
            arrays |= {f"{index}.weight": weight, f"{index}.bias": bias}
        metadata = self.about.model_dump(mode="json") | {
            "format": FORMAT,
            "arrays": _checksum(arrays),
        }
        return safetensors.numpy.save(arrays, {_KEY: json.dumps(sealed(metadata))})

    @classmethod
    def read(cls, file: InputFile) -> "TeacherNetwork":
        """Load a teacher's file, raising `InputError` if it is damaged.

        Args:
            file: A .safetensors file from `ecorl train-teacher` or `save_teacher`.
        """
        try:
            arrays = safetensors.numpy.load(file.data)
        except Exception as error:
            raise InputError(
                f"{file} is damaged, or not a safetensors file ({describe(error)})"
            ) from error
        about = _about(file, arrays)
        try:
            indices = range((len(arrays) + 1) // 2)
            network = cls(about, [(arrays[f"{i}.weight"], arrays[f"{i}.bias"]) for i in indices])
        except KeyError as error:
            raise InputError(f"{file} is damaged: it lacks the array {error}") from error
        if not network._fits():
            raise InputError(f"{file} is damaged: its layers do not fit together or are not finite")
        return network

    def _fits(self) -> bool:
        width = OBSERVATIONS
        for weight, bias in self.layers:
            finite = np.isfinite(weight).all() and np.isfinite(bias).all()
            if not finite or bias.ndim != 1 or weight.shape != (len(bias), width):
                return False
            width = len(bias)
        return bool(self.layers) and (self.about.actions == "box" or width == len(MENU))


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    return checksum(safetensors.numpy.save(arrays))


def _about(file: InputFile, arrays: dict[str, np.ndarray]) -> About:
    # The library gives metadata only for a path, and a worker may have only the bytes.
    header = json.loads(file.data[8 : 8 + int.from_bytes(file.data[:8], "little")])
    text = (header.get("__metadata__") or {}).get(_KEY)
    if text is None:
        raise InputError(
            f"{file} is damaged, or holds no teacher: make one with ecorl train-teacher"
        )
    try:
        metadata = unsealed(text, FORMAT)
        if metadata["format"] <= FORMAT:
            if metadata["format"] > 1 and metadata["arrays"] != _checksum(arrays):
                raise ValueError("its weights do not match their checksum")
            return About.model_validate(metadata)
    except ValidationError as error:
        raise InputError(f"{file} is damaged: its metadata cannot be read") from error
    except ValueError as error:
        raise InputError(f"{file} is damaged: {error}") from error
    raise InputError(
        f"{file} has format {metadata['format']}, but this ecorl-ma reads up to {FORMAT}"
    )
