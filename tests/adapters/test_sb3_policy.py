"""An SB3 model is shown in validation and probes what it sees in training, or is refused."""

import threading

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import NormalizeObservation
from plugin_helpers import corridor
from stable_baselines3 import A2C
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize, VecTransposeImage

import ecorl_ma
from ecorl_ma.adapters.sb3.policy import PolicyMaker


class Camera(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 255, (5, 4, 3), np.uint8)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        return self.np_random.integers(256, size=(5, 4, 3), dtype=np.uint8), 0.0, False, False, {}


def inputs_of(model, monkeypatch):
    """A list that gains each batch that a network of this model's class is asked about."""
    inputs, predict = [], type(model.policy).predict

    def noting(network, seen, *arguments, **options):
        inputs.append(seen.copy())
        return predict(network, seen, *arguments, **options)

    monkeypatch.setattr(type(model.policy), "predict", noting)
    return inputs


def cameras():
    return ecorl_ma.sb3_vec_env(corridor(Camera), worlds=2, episodic=True)


def test_pictures_are_transposed_before_they_are_normalised(monkeypatch):
    model = A2C("MlpPolicy", env := VecNormalize(VecTransposeImage(cameras()))).learn(10)
    inputs, pictures = inputs_of(model, monkeypatch), cameras().reset()
    policy = PolicyMaker(model, Camera.observation_space)()
    policy.act(pictures, masks=None, starts=np.ones(2, bool))
    assert np.array_equal(inputs[0], env.normalize_obs(pictures.transpose(0, 3, 1, 2)))


def test_a_row_that_starts_late_has_an_empty_frame_stack(monkeypatch):
    model = A2C("MlpPolicy", VecFrameStack(cameras(), 2))
    inputs, policy = inputs_of(model, monkeypatch), PolicyMaker(model, Camera.observation_space)()
    for shade, starts in [(1, [True, True]), (2, [False, True])]:
        policy.act(np.full((2, 5, 4, 3), shade, np.uint8), masks=None, starts=np.array(starts))
    assert inputs[1][:, :, 0, 0].tolist() == [[1, 1, 1, 2, 2, 2], [0, 0, 0, 2, 2, 2]]


def test_a_wrapper_that_probes_cannot_pass_through_is_refused():
    env = NormalizeObservation(ecorl_ma.student_env("hunting", flat=True))
    with pytest.raises(ecorl_ma.InputError, match="put it inside the task"):
        ecorl_ma.attach_policy(env, A2C("MlpPolicy", env))
    env = VecFrameStack(cameras(), 2)
    env.lock = threading.Lock()
    with pytest.raises(ecorl_ma.InputError, match="copy of the wrapper VecFrameStack"):
        ecorl_ma.attach_policy(env, A2C("MlpPolicy", env))
