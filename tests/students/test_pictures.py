"""Pictures in bytes are read as fractions, small codes as they are, and old weights as trained."""

import numpy as np
import pytest
from gymnasium import spaces

from ecorl_ma import Context
from ecorl_ma.plugins import resolve

OPTIONS = {
    **dict.fromkeys(["ppo", "double-dqn"], ":normalize_observations=false"),
    "sb3-ppo": "",
    "sb3-dqn": ":buffer_size=9",
}
pytestmark = pytest.mark.parametrize("name", OPTIONS)
RNG = np.random.default_rng(0)
PICTURES, CODES = (RNG.integers(top, size=(3, 7, 7, 3), dtype=np.uint8) for top in (256, 11))


def build(name, top):
    image = spaces.Box(0, top, (7, 7, 3), np.uint8 if top == 255 else np.float32)
    context = Context(
        observation_space=spaces.Dict(heading=spaces.Discrete(4), image=image),
        action_space=spaces.Discrete(3),
        knobs={},
        budget=500,
        seed=0,
    )
    return resolve("student", name + OPTIONS[name]).build(context)


def values(student, images):
    seen = {"heading": np.arange(3), "image": images}
    return student.policy().values(seen, masks=None, starts=np.ones(3, bool))


def test_pictures_are_fractions_and_codes_stay(name):
    in_bytes, in_floats = build(name, 255), build(name, 1)
    mixed, expected = np.stack([*PICTURES[:2], CODES[2]]), np.stack([*PICTURES[:2] / 255, CODES[2]])
    assert values(in_bytes, mixed) == pytest.approx(values(in_floats, expected), rel=1e-4)


def test_weights_bring_the_scale_that_they_were_trained_with(name):
    student, unscaled = build(name, 255), build(name, 1)
    scaled, marked = values(student, PICTURES), student.weights()
    student.load_weights(unscaled.weights())
    assert values(student, PICTURES) == pytest.approx(values(unscaled, PICTURES * 1.0), rel=1e-4)
    student.load_weights(marked)
    assert list(values(student, PICTURES)) == list(scaled)
