"""Hashes of what short runs produce, to show that a change leaves results alone.

Run it on two commits, on one machine, and compare what it prints:

    python benchmarks/pinned_results.py > before.txt

It uses only names of the first release, so it runs on every commit since. Floating-point results
differ between processors, which is why the hashes are not stored in a test.
"""

import hashlib
import itertools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy

import ecorl_ma

EXAMPLES = Path(__file__).parents[1] / "examples"
MOUNTAIN_CAR = f"{EXAMPLES / 'mountain_car.py'}:task"
GRIDS = ["tool-making:size=5,dynamics=0.1,horizon=70", "hunting:recall=true,layout=walls"]
TEACHERS = [
    *("none", "fixed", "uniform", "linear", "mastery:tasks=2", "learning-progress", "meta"),
    *("learnability:tasks=2", "adr:tests=1,tasks=2", "alp-gmm:refit_every=5", "auto"),
]
DQN = "double-dqn:collect_steps=100,replay_size=2000"
REPLAY = "buffer_size=2000,learning_starts=50"
STUDENTS = [
    *(f"{DQN},memory=2,remember=both", "tabular-q", "random", "planner"),
    *(f"sb3-dqn:{REPLAY}", f"sb3-double-dqn:{REPLAY}", f"sb3-qrdqn:{REPLAY}"),
    *("sb3-ppo:n_epochs=1", "sb3-a2c", "sb3-maskable-ppo:n_epochs=1"),
]
STUDIES = [
    ([*GRIDS, "food-collector:food=5"], TEACHERS, DQN, [False, True], "sparse"),
    ("robot", ["none", "uniform", "adr:tests=1"], [DQN, "tabular-q"], [False, True], "sparse"),
    (GRIDS[0], ["uniform", "mastery:tasks=2"], STUDENTS, [False, True], "sparse"),
    (GRIDS[0], "linear", [DQN, "sb3-recurrent-ppo:n_epochs=1"], True, ["distance", "subgoal"]),
    (MOUNTAIN_CAR, ["none", "uniform", "mastery:tasks=2"], [DQN, "sb3-a2c"], True, "sparse"),
]


def digest(*values: object) -> str:
    with np.printoptions(threshold=10**9, floatmode="unique"):
        return hashlib.sha256(repr(values).encode()).hexdigest()[:10]


def runs(directory: Path, tasks, teachers, students, episodic, reward) -> list[str]:
    """A line for each arm: the hashes of its curve, its lesson log and its weights."""
    ecorl_ma.compare(
        tasks,
        teachers,
        students,
        episodic=episodic,
        reward=reward,
        seeds=[1],
        steps=850,
        lesson_steps=100,
        eval_every=400,
        validation={"tasks": 5, "steps": 30},
        out=directory,
        workers=1,
        progress=False,
    )
    lines = []
    for arm in json.loads((directory / "study.json").read_text())["arms"]:
        folder = directory / "runs" / arm["folder"] / "seed-1"
        stored = folder / "weights.safetensors"
        weights = safetensors.numpy.load_file(stored) if stored.exists() else {}
        hashes = [digest((folder / name).read_text()) for name in ("curve.csv", "lessons.csv")]
        hashes.append(digest(sorted((name, array.tobytes()) for name, array in weights.items())))
        parts = [Path(arm[kind]["label"]).name for kind in ("task", "teacher", "student")]
        lines.append(" ".join([*parts, str(arm["episodic"]), arm["reward"], *hashes]))
    return sorted(lines)


def views() -> Iterator[str]:
    """What random actions meet in the student's view and in the teacher's."""
    for task, episodic in itertools.product([GRIDS[0], "robot"], [False, True]):
        options = {"episodic": episodic, "lesson_steps": 50}
        for name, env, steps in [
            ("student_env", ecorl_ma.student_env(task, "uniform", **options), 500),
            ("teacher_env", ecorl_ma.teacher_env(task, DQN, 600, score_tasks=3, **options), 20),
        ]:
            env.action_space.seed(0)
            seen = [env.reset(seed=0)]
            for _ in range(steps):
                seen.append(outcome := env.step(env.action_space.sample()))
                if outcome[2] or outcome[3]:
                    seen.append(env.reset())
            yield f"{name} {task} {episodic} {digest(seen)}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for index, study in enumerate(STUDIES):
            print(*runs(Path(scratch, str(index)), *study), sep="\n", flush=True)
    print(*views(), sep="\n")
