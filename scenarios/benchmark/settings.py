"""The settings of `teacher-benchmark-2`, and how a teacher is spelled in each."""

from dataclasses import dataclass

from ecorl_ma.experiment import Setup
from scenarios.benchmark.frozen_lake import START_DISTANCE, frozen_lake

EVALUATIONS = 10
LEVEL_TEACHERS = ("plr", "robust-plr", "accel", "sfl")
"""They choose the level of each episode, so they cannot teach in a life."""
_KNOBS_OPTION = {"meta": "knobs"}
"""For the teachers that would not otherwise control the same knobs as the rest."""


@dataclass(frozen=True)
class Problem:
    """A task with its student and budget, before a teacher is chosen.

    Attributes:
        setup: With no teacher.
        knobs: Those that the teachers control.
        held_out: Whether it is kept out of the tuning of every teacher but `linear`.
    """

    setup: Setup
    knobs: tuple[str, ...] = ("spawn_distance",)
    held_out: bool = False

    def admits(self, teacher: str) -> bool:
        """Whether the shipped teacher of this name can teach here."""
        return self.setup.episodic or teacher not in LEVEL_TEACHERS

    def taught_by(self, teacher: str, options: str = "") -> Setup:
        """The setup with the shipped teacher of this name, given `options` as `key=value,…`."""
        parts = [options] if options else []
        if teacher in _KNOBS_OPTION:
            parts.append(f"{_KNOBS_OPTION[teacher]}={','.join(self.knobs)}")
        return self.setup.but(teacher=f"{teacher}:{','.join(parts)}" if parts else teacher)


def _setup(task: str, student: str, steps: int, **others: object) -> Setup:
    worlds = 16 if student.startswith("ppo") else 1
    budget = {"steps": steps, "eval_every": steps // EVALUATIONS}
    return Setup(task, student=student, worlds=worlds).but(**budget, **others)


_SCARCE = "resources=1,dynamics=0.05"
_CRAFTER = "ppo:memory=1,remember=both"
_FORAGER = "ppo:learning_rate=3e-3,discount=0.95"
_SKATER = "double-dqn:discount=0.99,tau=0.05,hidden=32,epsilon_steps=5000,final_epsilon=0.1"
_CRAFTING_KNOBS = ("head_start", "spawn_distance")

PROBLEMS = {
    "craft 2": Problem(_setup("crafting:size=6,dynamics=0.05", _CRAFTER, 122_880), _CRAFTING_KNOBS),
    "walls": Problem(_setup(f"tool-making:{_SCARCE},layout=walls", "ppo", 122_880)),
    "hunting": Problem(_setup("hunting:resources=1,dynamics=0.1,recall=true", "ppo", 102_400)),
    "food": Problem(_setup("food-collector:recall=true", _FORAGER, 102_400)),
    "tools": Problem(
        _setup(f"tool-making:size=12,horizon=20,{_SCARCE}", "double-dqn", 40_000, episodic=True)
    ),
    "maze": Problem(_setup("maze:walls=130", "ppo", 102_400, episodic=True), ("walls",)),
    "craft 3": Problem(
        _setup("crafting:depth=3,size=6", _CRAFTER, 153_600, episodic=True),
        _CRAFTING_KNOBS,
        held_out=True,
    ),
    "lake": Problem(
        _setup("FrozenLake8x8", _SKATER, 25_000, episodic=True, make_task=frozen_lake),
        (START_DISTANCE.name,),
        held_out=True,
    ),
}
