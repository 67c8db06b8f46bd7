"""The settings of the teacher benchmark: each a task with its student and budget."""

from ecorl_ma.experiment import Setup
from scenarios.benchmark.frozen_lake import frozen_lake

EVALUATIONS = 10


def _setup(task: str, student: str, steps: int, **others: object) -> Setup:
    worlds = 16 if student.startswith("ppo") else 1
    budget = {"steps": steps, "eval_every": steps // EVALUATIONS}
    return Setup(task, student=student, worlds=worlds).but(**budget, **others)


_SCARCE = "resources=1,dynamics=0.05"
_CRAFTER = "ppo:memory=1,remember=both"
_FORAGER = "ppo:learning_rate=3e-3,discount=0.95"
# A built-in task brings the rest of its students' options, but the lake would leave them to the
# general defaults.
_SKATER = (
    "double-dqn:hidden=32,batch_size=64,updates_per_step=0.25,collect_steps=500,"
    "learning_rate=5e-4,discount=0.99,tau=0.05,max_grad_norm=5,epsilon_steps=5000,"
    "final_epsilon=0.1,normalize_observations=false,reward_scale=1,init_gain=2,evaluate=target"
)

SETUPS = {
    "craft 2": _setup("crafting:size=6,dynamics=0.05", _CRAFTER, 122_880),
    "walls": _setup(f"tool-making:{_SCARCE},layout=walls", "ppo", 122_880),
    "hunting": _setup("hunting:resources=1,dynamics=0.1", "ppo", 102_400),
    "food": _setup("food-collector", _FORAGER, 102_400),
    "tools": _setup(
        f"tool-making:size=12,horizon=20,{_SCARCE}", "double-dqn", 40_000, episodic=True
    ),
    "maze": _setup("maze:walls=130", "ppo", 102_400, episodic=True),
    "craft 3": _setup("crafting:depth=3,size=6", _CRAFTER, 153_600, episodic=True),
    "lake": _setup("FrozenLake8x8", _SKATER, 25_000, episodic=True, make_task=frozen_lake),
}
"""Each with no teacher yet."""
KNOBS = dict.fromkeys(SETUPS, "spawn_distance") | {
    "craft 2": "head_start,spawn_distance",
    "maze": "walls",
    "craft 3": "head_start,spawn_distance",
    "lake": "start_distance",
}
"""Those that the teachers control."""
