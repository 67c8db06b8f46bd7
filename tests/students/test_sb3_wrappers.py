"""SB3 students on several worlds, behind wrappers, with continuous actions and with goals."""

import functools
import pickle

import cloudpickle
import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from sb3_helpers import same
from stable_baselines3 import PPO, SAC, TD3
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack, VecMonitor, VecNormalize

import ecorl_ma
from ecorl_ma import InputError, Run
from ecorl_ma.plugins import OwnGenerators
from ecorl_ma.support.batches import stack
from ecorl_ma.support.seeding import split_seed, validation_task_seeds

SMALL = {"buffer_size": 200, "batch_size": 8, "learning_starts": 12, "gradient_steps": 1}


class Slider(gymnasium.Env):
    """A point on a line, paid for being near the middle."""

    observation_space = action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.seen(), {}

    def step(self, action):
        self.x = np.clip(self.x + 0.1 * action, -1, 1).astype(np.float32)
        return self.seen(), -abs(float(self.x[0])), False, False, {}

    def seen(self):
        return self.x


class Reach(Slider):
    observation_space = spaces.Dict(
        dict.fromkeys(("observation", "achieved_goal", "desired_goal"), Slider.observation_space)
    )

    def seen(self):
        return {"observation": self.x, "achieved_goal": self.x, "desired_goal": 0 * self.x}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -np.abs(achieved_goal - desired_goal).sum(axis=-1)


def task_of(env, horizon=10, **options):
    return ecorl_ma.GymTask(
        env,
        knobs=[ecorl_ma.Knob("unused", 0, 1, 0)],
        apply=lambda env, shaping: None,
        success=lambda *step: False,
        score="return",
        horizon=horizon,
        validation=ecorl_ma.Validation(tasks=3, steps=5, epsilon=0),
        **options,
    )


def new_run(student, env=Slider, steps=48, lesson_steps=24, **options):
    task = env if isinstance(env, ecorl_ma.Task) else task_of(env)
    return Run(task, "none", student, 0, steps, episodic=True, lesson_steps=lesson_steps, **options)


def trained(*arguments, **options):
    run = new_run(*arguments, **options)
    run.train()
    return run


class Mirror(VecEnvWrapper):
    """Flips the sign of observations, and halves actions."""

    def reset(self):
        return -self.venv.reset()

    def step_async(self, actions):
        self.venv.step_async(actions / 2)

    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        return -observations, *rest


WRAPPERS = {
    "none": lambda env: env,
    "normalised": lambda env: VecNormalize(VecMonitor(env)),
    "all": lambda env: VecFrameStack(VecNormalize(Mirror(env)), 3),
}


def ppo(env, wrappers: str = "none"):
    return PPO("MlpPolicy", WRAPPERS[wrappers](env), n_steps=12, batch_size=12, n_epochs=1)


@pytest.mark.parametrize("wrappers", WRAPPERS)
def test_a_run_on_two_worlds_is_sb3s_own_training_and_resumes_exactly(wrappers):
    student = functools.partial(ppo, wrappers=wrappers)
    run = new_run(student, worlds=2)
    run.train(7)  # in mid-rollout, and rounded up to 8
    resumed = pickle.loads(cloudpickle.dumps(run))
    run.train()
    resumed.train()
    assert same(run.student.weights(), resumed.student.weights())
    assert run.curve == resumed.curve

    env = ecorl_ma.sb3_vec_env(task_of(Slider), worlds=2, episodic=True)
    seed = split_seed(0).student
    with OwnGenerators(seed):
        model = ppo(env, wrappers)
        model.set_random_seed(seed)
        env.seed(0)
        model.learn(48)
    assert np.array_equal(
        model.policy.parameters_to_vector(), run.student.model.policy.parameters_to_vector()
    )


@pytest.mark.parametrize("wrappers", ["normalised", "all"])
def test_validation_values_and_stored_weights_go_through_the_wrappers(wrappers):
    student = functools.partial(ppo, wrappers=wrappers)
    run = trained(student, worlds=2)
    model, weights = run.student.model, run.student.weights()
    normalizer, width = model.get_vec_normalize_env(), 3 if wrappers == "all" else 1
    sign, strength = (-1, 0.5) if wrappers == "all" else (1, 1)

    returns = []
    for world in run.game.task.trials(validation_task_seeds(0, 3), {}, 5).worlds:
        env, frames, total, shown, inputs = world._env, [np.zeros(1)] * width, 0, [], []
        for _ in range(5):  # by hand
            shown.append(env.x)
            frames = [*frames[1:], normalizer.normalize_obs(sign * env.x)]
            inputs.append(np.concatenate(frames))
            total += env.step(strength * model.predict(inputs[-1], deterministic=True)[0])[1]
        returns.append(total)
    assert run.evaluate() == pytest.approx(np.mean(returns), abs=1e-6)

    critic = model.policy.predict_values(model.policy.obs_to_tensor(np.array(inputs))[0])
    expected = critic.detach().numpy().ravel() * np.sqrt(normalizer.ret_rms.var + 1e-8)
    values = run.student.policy().values(stack(shown), masks=None, starts=np.arange(5) == 0)
    assert values == pytest.approx(expected, abs=1e-5)
    assert same(weights, run.student.weights())  # the statistics were frozen

    loaded = new_run(student, worlds=2)
    loaded.student.load_weights(weights)
    assert loaded.evaluate() == run.evaluate() != loaded.curve[0].score


def noisy_td3(env):
    noise = OrnsteinUhlenbeckActionNoise(np.zeros(1), np.ones(1))
    network = {"net_arch": [8]}
    return TD3("MlpPolicy", env, action_noise=noise, train_freq=4, policy_kwargs=network, **SMALL)


@pytest.mark.parametrize("worlds", [1, 2])
def test_action_noise_runs_on_from_lesson_to_lesson(worlds):
    task = task_of(Slider, horizon=40)
    whole, cut = (trained(noisy_td3, task, lesson_steps=n, worlds=worlds) for n in (48, 8))
    assert same(whole.student.weights(), cut.student.weights())


OPTIONS = ",".join(f"{name}={value}" for name, value in SMALL.items()) + ",train_freq=24"


@pytest.mark.parametrize("name", ["sb3-td3", "sb3-sac:ent_coef=auto_0.1", "sb3-sac:ent_coef=0.2"])
def test_continuous_students_train(name):
    run = trained(f"{name}{',' if ':' in name else ':'}{OPTIONS}")
    assert run.student.model._n_updates == 2
    assert run.curve[0].score != run.curve[-1].score
    assert (run.student.model.action_noise is not None) == (name == "sb3-td3")


def test_hindsight_rewards_are_in_the_students_units_and_survive_a_checkpoint():
    run = new_run(f"sb3-sac:hindsight=true,{OPTIONS}", task_of(Reach, reward_size=4))
    run.train(24)
    resumed = pickle.loads(cloudpickle.dumps(run))
    run.train()
    resumed.train()
    assert same(run.student.weights(), resumed.student.weights())
    batch = run.student.model.replay_buffer.sample(50)
    after = batch.next_observations
    assert after["desired_goal"].any()  # relabelled, since the real goal is always 0
    assert np.allclose(batch.rewards, -(after["achieved_goal"] - after["desired_goal"]).abs() / 4)


@pytest.mark.parametrize(
    ("student", "options", "message"),
    [
        ("sb3-sac:hindsight=true", {}, "needs a goal env"),
        ("sb3-ppo:hindsight=true", {}, "unknown option 'hindsight'"),
        (functools.partial(SAC, ent_coef="often"), {}, "ent_coef=often"),
        ("sb3-sac:preset=sparse", {}, "is for the DQNs, the PPOs and A2C"),
        ("sb3-ppo", {"worlds": 5}, "steps=48 must be a multiple of worlds=5; the nearest is 50"),
    ],
)
def test_what_does_not_fit_is_refused(student, options, message):
    with pytest.raises(InputError, match=message):
        new_run(student, **options)


def test_hindsight_waits_for_the_first_whole_episode():
    student = f"sb3-sac:hindsight=true,{OPTIONS}".replace("train_freq=24", "train_freq=2")
    run = new_run(student, task_of(Reach), worlds=12)
    run.train(24)
    assert run.student.model._n_updates == 0
    brief = new_run(student, task_of(Reach, horizon=3), worlds=12)
    brief.train()
    assert brief.student.model._n_updates == 1
