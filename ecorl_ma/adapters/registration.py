"""The built-in tasks under the ids that `gymnasium.make` and `pettingzoo.make` look up."""

import gymnasium
import pettingzoo

TASKS = ("tool-making", "hunting", "crafting", "food-collector", "maze", "robot")


def register_environments() -> None:
    for task in TASKS:
        options = {"task": task}
        gymnasium.register(
            f"ecorl_ma/{task.title().replace('-', '')}-v0",
            entry_point="ecorl_ma:student_env",
            vector_entry_point="ecorl_ma.adapters.vector_view:registered_vector_env",
            kwargs=options,
        )
        name = f"ecorl_ma/{task.replace('-', '_')}-v0"
        pettingzoo.register("parallel", name, "ecorl_ma:parallel_env", kwargs=options)
        pettingzoo.register("aec", name, "ecorl_ma:env", kwargs=options)
