"""Both students against rejax, which compiles the learner and its env into one JAX program.

rejax is no dependency: `pip install rejax gymnax==0.0.9` adds these rows.
"""

import contextlib
import importlib.util
import os
import time
import warnings
from collections.abc import Iterator
from typing import Any

import ppo
from gymnasium import spaces
from timing import Measurement, Timer, alternate, faster, timer

import ecorl_ma
from ecorl_ma.study.options import USUAL_TASK

PPO_TASKS = {
    "in a life": (USUAL_TASK, False, "none"),
    "in episodes": (USUAL_TASK, True, "none"),
    "in episodes that are recorded for the teacher": (USUAL_TASK, True, lambda report: {}),
    "on float inputs": ("food-collector", False, "none"),
}
DQN_STEPS = 4000


def rows(rounds: int) -> Iterator[Measurement]:
    if not importlib.util.find_spec("rejax"):
        return
    with _one_core():
        import rejax

        warnings.filterwarnings("ignore", "Explicitly requested dtype")  # by rejax itself

        peers: dict[str, tuple[Timer, float]] = {}
        for label, (task, episodic, teacher) in PPO_TASKS.items():
            run = ppo.warm_run(task, episodic, teacher)
            if task not in peers:
                peers[task] = _compiled(_their_ppo(rejax, run), ppo.LESSON, 10)
            yield _row(f"A `ppo` step {label}", rounds, ppo.training(run, 25), *peers[task])

        run = ecorl_ma.Run(USUAL_TASK, "none", "double-dqn", steps=10**6, eval_every=0)
        run.train(50_000)
        ours = timer(lambda: run.train(3 * DQN_STEPS), 3 * DQN_STEPS)
        theirs = _compiled(_their_dqn(rejax, run), 4, DQN_STEPS // 4)
        yield _row("A default `double-dqn` step", rounds, ours, *theirs)


def _row(measure: str, rounds: int, ours: Timer, theirs: Timer, compiling: float) -> Measurement:
    row = faster(f"{measure}, against rejax", *alternate(rounds, ours, theirs))
    return row._replace(detail=f"{row.detail}, after {compiling:.0f} s of compiling")


@contextlib.contextmanager
def _one_core() -> Iterator[None]:
    """XLA starts a thread for each core that it may use."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


def _their_ppo(rejax: Any, run: ecorl_ma.Run) -> Any:
    return rejax.PPO.create(
        env=_free_env(run),
        agent_kwargs={"activation": "relu", "hidden_layer_sizes": run.student.settings["hidden"]},
        num_envs=ppo.WORLDS,
        num_steps=ppo.ROLLOUT,
        num_epochs=ppo.EPOCHS,
        num_minibatches=ppo.LESSON // ppo.BATCH,
    )


def _their_dqn(rejax: Any, run: ecorl_ma.Run) -> Any:
    """Its layers are fixed at 64, 64, which is fewer than ours. Four envs share one update."""
    return rejax.DQN.create(
        env=_free_env(run),
        agent_kwargs={"activation": "relu"},
        num_envs=4,
        batch_size=run.student.settings["batch_size"],
        buffer_size=50_000,
    )


def _compiled(algorithm: Any, steps_each: int, iterations: int) -> tuple[Timer, float]:
    """A timer of so many training iterations, and the seconds that compiling them took."""
    import jax

    def train(state: Any) -> Any:
        return jax.lax.fori_loop(0, iterations, lambda _, s: algorithm.train_iteration(s), state)

    state = jax.tree.map(jax.numpy.array, algorithm.init_state(jax.random.PRNGKey(0)))
    started = time.process_time()
    program = jax.jit(train, donate_argnums=0).lower(state).compile()
    compiling = time.process_time() - started

    def work() -> None:
        nonlocal state
        state = jax.block_until_ready(program(state))

    work()  # fills DQN's buffer
    return timer(work, steps_each * iterations), compiling


def _free_env(run: ecorl_ma.Run) -> Any:
    """An env with the task's sizes that costs nothing: it looks its observations up in a table."""
    import jax
    from gymnax import EnvParams
    from gymnax.environments import spaces as gymnax_spaces

    inputs, actions = (
        spaces.flatdim(run.game.task.observation_space),
        int(run.game.task.action_space.n),
    )
    table = jax.random.uniform(jax.random.PRNGKey(0), (256, inputs))

    class Free:
        default_params = EnvParams()

        def observation_space(self, params: Any) -> Any:
            return gymnax_spaces.Box(0, 1, (inputs,))

        def action_space(self, params: Any) -> Any:
            return gymnax_spaces.Discrete(actions)

        def reset(self, key: Any, params: Any) -> Any:
            return table[0], jax.numpy.int32(0)

        def step(self, key: Any, state: Any, action: Any, params: Any) -> Any:
            state = (5 * state + action + 1) % len(table)
            return table[state], state, (state == 1).astype(float), state == 0, {}

    return Free()
