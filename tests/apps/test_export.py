"""Exported files are played by their own policy.py, beside the stored student."""

import dataclasses
import runpy
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from gymnasium.wrappers import NormalizeObservation, TransformObservation
from plugin_helpers import Walker, corridor
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import ecorl_ma
from ecorl_ma import InputError
from ecorl_ma.apps.export.files import export
from ecorl_ma.apps.results import Results
from ecorl_ma.core.masks import mask_size
from ecorl_ma.registry.loading import registered
from ecorl_ma.results.summary import read_findings
from ecorl_ma.study.execute import run_study
from ecorl_ma.study.options import Execution
from ecorl_ma.study.spec import declare
from ecorl_ma.support.batches import stack
from students.double_dqn import DoubleDQN

ROOT = Path(__file__).parents[2]
TINY = {"seeds": [1000], "steps": 20, "lesson_steps": 20, "eval_every": 20, "worlds": 1}
TINY |= {
    "validation": {"tasks": 1, "steps": 6},
}
VECTOR = spaces.Box(20, 50, (3,))
PICTURE = spaces.Box(0, 255, (8, 8), np.uint8)
CODES = spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 2], start=[1, 0])])
MIXED = spaces.Dict(vector=VECTOR, picture=PICTURE, codes=CODES, bits=spaces.MultiBinary([2, 2]))
FOUR, PARTS, BITS = spaces.Discrete(4), spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(3)
AMOUNTS = spaces.Box(np.float32([-1, 0]), np.float32([3, 0.5]))
DQN = "double-dqn:collect_steps=20,batch_size=8,init_gain=4"
OURS = "ppo:rollout_steps=20,learning_rate=0.01"


class Lottery(gymnasium.Env):
    """Shows random observations, pays at random, and may forbid one of the actions."""

    def __init__(self, seen, actions, masked=False):
        self.observation_space, self.action_space, self.masked = seen, actions, masked
        self.x = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(None)[::4]

    def step(self, action):
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        size = mask_size(self.action_space)
        info = {"action_mask": np.arange(size) != self.np_random.integers(4)} if self.masked else {}
        return self.observation_space.sample(), self.x * self.np_random.normal(), False, False, info


def compared(out, *plugins, **options):
    """As `compare`, without the report."""
    study = declare(*plugins, **TINY | options)
    run_study(study, out, Execution(workers=1))
    return Results(read_findings(out), [study.arms[0].task, study.arms[0].student])


def trained(tmp_path, student, make_env):
    task = ecorl_ma.GymTask(make_env, knobs=[ecorl_ma.Knob("x", 0, 1, 1)], success=9, horizon=6)
    return compared(tmp_path / "study", task, "none", student)


def player(folder, **options):
    return runpy.run_path(str(folder / "policy.py"))["Policy"](**options)


def assert_same_actions(exported, policy, env, seen_by_student=lambda seen: seen, steps=8):
    ours, theirs = [], []
    for episode in range(3):
        seen, info = env.reset(seed=episode)
        exported.reset()
        for step in range(steps):
            mask = info.get("action_mask")
            ours.append(exported.act(seen, mask))
            masks = None if mask is None else np.array([mask], np.int8)
            batch, starts = stack([seen_by_student(seen)]), np.array([not step])
            theirs.append(policy.act(batch, masks=masks, starts=starts)[0])
            seen, *_, info = env.step(theirs[-1])
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    assert len(np.unique(ours, axis=0)) > 1


def normalised_ppo(env):
    return PPO(
        "MultiInputPolicy", VecNormalize(env, norm_obs_keys=["vector"]), n_steps=20, n_epochs=1
    )


def cnn(env):
    small = {"features_extractor_kwargs": {"features_dim": 8}, "ortho_init": False}
    return PPO("CnnPolicy", env, n_steps=20, n_epochs=1, policy_kwargs=small)


CASES = [
    (DQN, MIXED, spaces.Discrete(4, start=-1), True),
    (f"{DQN},memory=2,remember=both", CODES, FOUR, True),
    (f"{OURS},memory=2,remember=both", MIXED, FOUR, True),
    (
        f"{OURS},memory=1,remember=actions",
        VECTOR,
        spaces.MultiDiscrete([2, 3], start=[1, 0]),
        False,
    ),
    (f"{OURS},memory=1,remember=actions", FOUR, BITS, True),
    (f"{OURS},memory=1,remember=both", VECTOR, AMOUNTS, False),
    ("tabular-q", spaces.Discrete(50, start=3), FOUR, False),
    ("tabular-q", CODES, FOUR, True),
    ("sb3-dqn", CODES, FOUR, True),
    ("sb3-double-dqn", spaces.Discrete(9), FOUR, False),
    ("sb3-qrdqn", spaces.Box(-50, 50, (3,)), FOUR, False),
    ("sb3-ppo:n_epochs=1,learning_rate=1e-7", MIXED, BITS, False),
    ("sb3-a2c", CODES, AMOUNTS, False),
    ("sb3-maskable-ppo:n_epochs=1", CODES, PARTS, True),
    ("sb3-recurrent-ppo:n_epochs=1,learning_rate=1e-7", CODES, FOUR, False),
    ("sb3-sac:buffer_size=50", CODES, AMOUNTS, False),
    ("sb3-td3:buffer_size=50", CODES, AMOUNTS, False),
    (normalised_ppo, spaces.Dict(vector=VECTOR, code=FOUR), FOUR, False),
    (cnn, spaces.Box(0, 255, (36, 40, 1), np.uint8), AMOUNTS, False),
]


def test_every_shipped_student_has_a_case():
    named = {student.partition(":")[0] for student, *_ in CASES if isinstance(student, str)}
    assert registered("student").keys() - named == {"team", "random", "planner"}


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch")
@pytest.mark.parametrize(("student", "seen", "actions", "masked"), CASES)
def test_the_graph_acts_as_the_stored_student(student, seen, actions, masked, tmp_path):
    results = trained(tmp_path, student, lambda: Lottery(seen, actions, masked))
    folder, env = results.export(out=tmp_path / "out"), Lottery(seen, actions, masked)
    policy = results.student().policy()
    assert_same_actions(player(folder, greedy=True), policy, env)
    assert ("noise" in player(folder).inputs) == hasattr(policy, "sampling")
    assert (folder / "vec_normalize.pkl").exists() == (student is normalised_ppo)
    if str(student).startswith("ppo") and hasattr(policy, "sampling"):
        assert_same_actions(player(folder, seed=5), policy.sampling(np.random.default_rng(5)), env)


def test_an_sb3_student_draws_as_it_did_and_its_own_files_need_no_ecorl_ma(tmp_path, monkeypatch):
    student = "sb3-a2c:learning_rate=0.02"
    results = trained(tmp_path, student, lambda: Lottery(PICTURE, BITS))
    folder, seen = results.export(out=tmp_path / "out"), np.full((8, 8), 99, np.uint8)
    monkeypatch.setitem(sys.modules, "students.sb3.pictures", None)
    policy = A2C.load(folder / "model.zip").policy
    chances = policy.get_distribution(policy.obs_to_tensor(seen.ravel())[0]).distribution.probs
    chances, exported = chances.detach().numpy()[0], player(folder, seed=0)
    assert abs(chances - 0.5).max() > 0.1
    assert np.mean([exported.act(seen) for _ in range(2000)], 0) == pytest.approx(chances, abs=0.04)


def test_a_team_has_a_policy_for_each_agent(tmp_path):
    task, team = ROOT / "examples/simple_spread.py", "team:agent_1=sb3-dqn,default=double-dqn"
    options = {"worlds": 3, "steps": 30, "lesson_steps": 30, "eval_every": 30}
    results = compared(tmp_path / "study", task, "none", team, **options)
    folder, stored = results.export(out=tmp_path / "out"), results.student()
    for agent, policy in stored.policy().members.items():
        seen, actions = stored.task.agent_spaces[agent]
        exported = player(folder / agent.replace("_", "-"), greedy=True)
        assert_same_actions(exported, policy, Lottery(spaces.Box(-9, 9, seen.shape), actions))
    assert [path.parent.name for path in folder.rglob("model.zip")] == ["agent-1"]


@pytest.mark.parametrize("clipped", [False, True])
def test_the_env_s_own_normalisation_goes_with_the_student(clipped, tmp_path):
    def make_env():
        env = NormalizeObservation(Lottery(VECTOR, FOUR))
        return TransformObservation(env, np.tanh, env.observation_space) if clipped else env

    results = trained(tmp_path, f"{DQN},normalize_observations=false", make_env)
    folder, stored = results.export(out=tmp_path / "out"), results.student()
    mean, var = (stored.weights()[f"normalize_observation.0.{name}"] for name in ("mean", "var"))
    assert 30 < mean.mean() < 40
    if clipped:
        env, kept = make_env(), np.load(folder / "normalize_observation.npz")
        assert (kept["0.mean"] == mean).all() and (kept["0.var"] == var).all()
        assert_same_actions(player(folder), stored.policy(), env)
    else:
        env = Lottery(VECTOR, FOUR)
        assert_same_actions(player(folder), stored.policy(), env, lambda x: (x - mean) / var**0.5)
    assert ("without that wrapper" in (folder / "README.txt").read_text()) != clipped


@pytest.mark.parametrize("preset", ["", ":preset=authors"])
def test_the_command_exports_a_grid_student(preset, ecorl):
    compared("study", "hunting", "none", f"double-dqn{preset}")
    outcome = ecorl("export", "study", "--arm", "none", "--seed", 1000, "--out", "out")
    names = ["README.txt", "policy.onnx", "policy.py", "schedule.csv"]
    assert outcome.out.split() == [str(Path("out", name)) for name in names]
    assert "choose an empty folder" in ecorl("export", "study", "--out", "out").err


def test_a_student_of_the_release_plays_the_same(tmp_path):
    results = ecorl_ma.load(ROOT / "tests/study/formats/2/evaluated")
    stored, folder = results.student(), results.export(out=tmp_path)
    env = Lottery(stored.task.observation_space, stored.task.action_space)
    assert_same_actions(player(folder), stored.policy(), env)


def test_weights_from_before_pictures_were_scaled_still_read_whole_bytes(tmp_path):
    env = Lottery(PICTURE, FOUR)
    stored = trained(tmp_path, DQN, lambda: Lottery(PICTURE, FOUR)).student()
    layers = {k: v for k, v in stored.weights().items() if k.endswith(("weight", "bias"))}
    old = dataclasses.replace(stored, stored_weights=layers)
    assert_same_actions(player(export(old, tmp_path / "out")), old.policy(), env)


class Contrary(DoubleDQN):
    """Its policy is not the one that it would export."""

    def torch_policy(self):
        module = super().torch_policy()
        module.network["head"][-1].weight.data *= -1
        return module


def stacked(env):
    return PPO("MlpPolicy", VecFrameStack(env, 2), n_steps=20, batch_size=20, n_epochs=1)


@pytest.mark.parametrize(
    ("student", "words"),
    [
        ("random", "random cannot be exported: it has no torch_policy"),
        (Walker, "Walker has no stored policy"),
        (stacked, "stacked cannot be exported: it plays through VecFrameStack"),
        (Contrary, "Contrary cannot be exported: .* differs in"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(student, words, tmp_path):
    results = trained(tmp_path, student, lambda: Lottery(VECTOR, FOUR))
    with pytest.raises(InputError, match=words):
        results.export(out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_knob_that_a_schedule_cannot_hold_costs_only_the_schedule(tmp_path):
    task = corridor(
        knobs=[ecorl_ma.Knob("step", 1, 6, 5, integer=True)],
        apply=lambda env, shaping: {"length": shaping["step"]},
    )
    folder = compared(tmp_path / "study", task, "none", "tabular-q").export(out=tmp_path / "out")
    assert "There is no schedule.csv" in (folder / "README.txt").read_text()
    assert not (folder / "schedule.csv").exists() and player(folder).act(5) in (0, 1)


def replayed(tmp_path, teacher):
    options = {"steps": 400, "lesson_steps": 2, "eval_every": 400}
    results = compared(tmp_path / "study", "robot", teacher, "tabular-q", **options)
    file = results.export(out=tmp_path / "out") / "schedule.csv"
    again = compared(tmp_path / "again", "robot", file, "tabular-q", **options)
    return pd.read_csv(file), *(each.lessons["set_alpha"] for each in (results, again))


def test_a_schedule_of_few_changes_replays_exactly(tmp_path):
    rows, taught, again = replayed(tmp_path, lambda report: {"alpha": report.step // 150 / 4})
    assert list(rows["step"]) == [0, 150, 300] and taught.equals(again)


def test_a_busy_teacher_is_told_in_a_few_rows(tmp_path):
    def reviews(report):
        return {"alpha": 0.5 if report.step % 10 == 0 else report.step // 200}

    rows, _, again = replayed(tmp_path / "reviews", reviews)
    assert rows[["step", "alpha"]].to_numpy().tolist() == [[0, 0], [200, 1]]
    assert set(rows["note"]) == {"used in 80 of these 100 lessons"}
    rows, taught, again = replayed(tmp_path / "ramp", lambda report: {"alpha": report.step / 400})
    assert len(rows) == 20 and (taught - again).abs().max() < 0.026
