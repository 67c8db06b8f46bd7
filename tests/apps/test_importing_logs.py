"""`ecorl import` on logs as other tools write them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ecorl_ma
from ecorl_ma import InputError

STEPS = (100, 200)
RUNS = [("PPO", 1), ("PPO", 2), ("SAC", 1), ("SAC", 2)]


def score(arm, seed, step):
    return 10 * (arm == "SAC") + seed + step / 400


EXPECTED = [[*run, step, score(*run, step)] for run in RUNS for step in STEPS]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch, no_page):
    monkeypatch.chdir(tmp_path)


def write(path, header, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


def write_sb3(folder, scores=(0, 1), steps=STEPS):
    Path(folder).mkdir(parents=True)
    np.savez(f"{folder}/evaluations.npz", timesteps=steps, results=np.array(scores)[:, None])


def points(source, **options):
    curves = ecorl_ma.import_curves(source, "out", **options).curves
    return curves[["arm", "seed", "step", "score"]].to_numpy().tolist()


def other_names():
    return write("t.csv", "Algo,run id,_step,eval/return", EXPECTED), {
        "columns": "arm=Algo,seed=run id,step=_step,score=eval/return"
    }


def a_column_for_each_arm():
    rows = [(s, k, score("PPO", s, k), score("SAC", s, k)) for s in (1, 2) for k in STEPS]
    return write("t.csv", "seed,step,PPO,SAC", rows), {"columns": {"score": ["PPO", "SAC"]}}


def a_column_for_each_run():
    rows = [(step, *(score(*run, step) for run in RUNS)) for step in STEPS]
    return write("t.csv", "frames,PPO_1,PPO_2,SAC_1,SAC_2", rows), {
        "columns": "step=frames,score=*"
    }


def a_file_for_each_arm():
    for arm in ("PPO", "SAC"):
        rows = [(step, score(arm, seed, step), seed) for seed in (1, 2) for step in STEPS]
        write(f"logs/{arm}.csv", "step,reward,seed", rows)
    return "logs", {"columns": {"score": "reward"}}


def a_history_for_each_run():
    for arm, seed in RUNS:
        rows = [row for k in STEPS for row in ((k - 1, 7, "", 3), (k, 8, score(arm, seed, k), ""))]
        write(f"logs/{arm}/seed{seed}/history.csv", "_step,_runtime,eval/return,loss", rows)
    return "logs", {"columns": "step=_step,score=eval/return"}


def tensorboard():
    for arm, seed in RUNS:
        rows = [(1700000000.25, step, score(arm, seed, step)) for step in STEPS]
        write(f"logs/run-{arm}_{seed}-tag-eval_mean_reward.csv", "Wall time,Step,Value", rows)
    return "logs", {}


def wandb(metrics=("_step", "eval/return")):
    """A run has no value at the steps that only another logged."""
    series = [(run, m, end) for run in RUNS for m in metrics for end in ("", "__MIN", "__MAX")]
    header = [
        '"global_step"',
        *(f'"{arm}-seed{seed} - {m}{end}"' for (arm, seed), m, end in series),
    ]
    rows = [
        [f'"{step}"', *(f'"{score(*run, step) if run == own else ""}"' for run, *_ in series)]
        for step in STEPS
        for own in RUNS
    ]
    return write("t.csv", ",".join(header), rows), {}


LAYOUTS = [other_names, a_column_for_each_arm, a_column_for_each_run, a_file_for_each_arm]
LAYOUTS += [a_history_for_each_run, tensorboard, wandb]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_curves(layout):
    source, options = layout()
    assert points(source, **options) == EXPECTED


def test_the_command_names_the_columns(ecorl):
    source, options = other_names()
    assert ecorl("import", source, "--out=out", "--columns", options["columns"]).code == 0
    assert ecorl_ma.load("out").summary["arm"].tolist() == ["PPO", "SAC"]


def test_final_scores_with_a_column_for_each_arm_have_a_row_for_each_seed():
    frame = pd.DataFrame({"first": [3.5, 2.0], "second": [1.25, np.nan]})
    frame.to_csv("t.csv")
    expected = [["first", 0, 50, 3.5], ["first", 1, 50, 2], ["second", 0, 50, 1.25]]
    assert points("t.csv", columns="score=*", steps=50) == expected
    with pytest.raises(InputError, match=r"with the columns step.*--steps"):
        ecorl_ma.import_curves(frame, "other", columns="score=*")


def test_a_chart_of_two_metrics_needs_a_choice():
    source, _ = wandb(["eval/return", "loss"])
    with pytest.raises(InputError, match="has eval/return, loss: choose one"):
        points(source)
    assert points(source, columns="score=eval/return") == EXPECTED


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ("scor=reward", "the nearest is 'score'"),
        ("step=_step,score=return", "no column named return"),
        ("seed=a+b", "seed takes one column"),
        ("arm=Algo,step=_step,score=eval/return", "line 4: the steps go back.*seed column"),
    ],
)
def test_columns_that_cannot_be_meant_are_refused(columns, cause):
    with pytest.raises(InputError, match=cause):
        points(other_names()[0], columns=columns)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "folder",
    [
        "{algorithm}/{env}_{seed}",
        "{env}/{algorithm}/{seed}",
        "{env}__{algorithm}__{seed}__1700000000",
    ],
)
def test_algorithms_are_compared_within_each_env(folder):
    for env, base in {"Acrobot-v1": -100, "CartPole-v1": 300}.items():
        for algorithm, lead in {"a2c": 0, "ppo": 7}.items():
            for seed in (1, 9):
                path = folder.format(algorithm=algorithm, env=env, seed=seed)
                write_sb3(f"logs/{path}", [base + lead + seed] * 2)
    summary = ecorl_ma.import_curves("logs", "out").summary.dropna(subset="auc_gain")
    assert summary[["group", "auc_gain"]].to_numpy().tolist() == [
        ["Acrobot-v1", 7],
        ["CartPole-v1", 7],
    ]


def test_one_algorithm_on_two_envs_is_compared_with_nothing():
    write_sb3("logs/ppo/Acrobot-v1_1"), write_sb3("logs/ppo/CartPole-v1_1")
    assert ecorl_ma.import_curves("logs", "out").comparisons.empty


def test_a_number_that_may_be_a_setting_is_not_taken_for_a_seed():
    for folder in ("rates/lr_1e-3", "rates/lr_1e-4", "sizes/ppo_64", "sizes/ppo_128"):
        write_sb3(folder)
    runs = ecorl_ma.import_curves("rates", "rates-out").runs
    assert runs["arm"].tolist() == ["lr_1e-3", "lr_1e-4"]
    with pytest.raises(InputError, match=r"numbered 64, 128.*--numbers"):
        ecorl_ma.import_curves("sizes", "out")
    for numbers, arms in {"arms": ["ppo_128", "ppo_64"], "seeds": ["ppo", "ppo"]}.items():
        assert (
            ecorl_ma.import_curves("sizes", numbers, numbers=numbers).runs["arm"].tolist() == arms
        )


def test_linked_folders_are_read_once():
    write_sb3("logs/ppo/0"), write_sb3("elsewhere/1")
    for link, target in {"ppo/1": "elsewhere/1", "ppo/latest": "logs/ppo/0", "up": "logs"}.items():
        Path("logs", link).symlink_to(Path(target).resolve(), target_is_directory=True)
    runs = ecorl_ma.import_curves("logs", "out").runs
    assert runs[["arm", "seed"]].to_numpy().tolist() == [["ppo", 0], ["ppo", 1]]


def test_a_log_whose_steps_start_again_is_refused():
    write_sb3("logs/ppo_0", [1, 2, 3, 4], [100, 200, 96, 196])
    with pytest.raises(InputError, match=r"evaluations\.npz: the steps go back from 200 to 96"):
        ecorl_ma.import_curves("logs", "out")
