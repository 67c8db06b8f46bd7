"""The paper's conditions and shaping methods."""

from ecorl_ma.experiment import Setup

TOOL_MAKING, HUNTING, FOOD = "tool-making", "hunting", "food-collector"
DYNAMIC = {TOOL_MAKING: 0.1, HUNTING: 0.2, FOOD: 8}
"""The dynamics that "dynamic" stands for."""
SCARCE = {
    TOOL_MAKING: "tool-making:resources=1,dynamics=0.05",
    HUNTING: "hunting:resources=1,dynamics=0.1",
}
WALLED = f"{SCARCE[TOOL_MAKING]},layout=walls"
PAPER_SCHEDULE = "linear:every=50000"  # the paper's 100,000 in 10^6 steps, for half the budget

STATIC_LIFE, STATIC_EPISODES = "static life", "static episodes"
DYNAMIC_LIFE, DYNAMIC_EPISODES = "dynamic life", "dynamic episodes"
NO_SHAPING, DISTANCE, ONE_TIME = "no shaping", "distance reward", "one-time reward"
SHAPED_SPARSE, SHAPED_SUBGOAL = "environment, sparse", "environment, subgoal"


def life(task: str, dynamics: float, student: str = "double-dqn") -> Setup:
    """One unshaped life with the sparse reward."""
    setup = Setup(f"{task}:dynamics={dynamics}", student=student)
    return setup.but(steps=200_000, eval_every=10_000) if task == FOOD else setup


def conditions(task: str, student: str = "double-dqn") -> dict[str, Setup]:
    static, dynamic = life(task, 0, student), life(task, DYNAMIC[task], student)
    return {
        STATIC_LIFE: static,
        STATIC_EPISODES: static.but(episodic=True),
        DYNAMIC_LIFE: dynamic,
        DYNAMIC_EPISODES: dynamic.but(episodic=True),
    }


def methods(task: str, episodic: bool, student: str = "double-dqn") -> dict[str, Setup]:
    arms = shaped(Setup(task, student=student, episodic=episodic), PAPER_SCHEDULE)
    return {label: without_recall(setup) for label, setup in arms.items()}


def without_recall(setup: Setup) -> Setup:
    """In the paper a teacher places only new objects. That matters only in a life with one."""
    matters = not (setup.episodic or setup.teacher == "none" or "recall=" in setup.task)
    return setup.but(task=f"{setup.task},recall=false") if matters else setup


def shaped(plain: Setup, teacher: str) -> dict[str, Setup]:
    """The paper's five methods, where `teacher` shapes the environment."""
    return {
        NO_SHAPING: plain,
        DISTANCE: plain.but(reward="distance"),
        ONE_TIME: plain.but(reward="one-time"),
        SHAPED_SPARSE: plain.but(teacher=teacher),
        SHAPED_SUBGOAL: plain.but(teacher=teacher, reward="subgoal"),
    }
