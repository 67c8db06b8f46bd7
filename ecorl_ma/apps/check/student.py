"""`check_student`: trains a student briefly, as a study would, and looks for faults."""

from typing import Any

import numpy as np
import safetensors.numpy

from ecorl_ma.apps.check.common import SEED, check_replays, same
from ecorl_ma.registry import resolve
from ecorl_ma.support.errors import PluginError
from ecorl_ma.support.isolation import OwnGenerators
from ecorl_ma.training.evaluation import play
from ecorl_ma.training.game import make_game
from ecorl_ma.training.run import Run
from ecorl_ma.training.view import RunView

LESSONS = 4
_TASKS, _TASK_STEPS = 5, 20


def check_student(student: object, task: object = "tool-making", **options: Any) -> list[str]:
    """Train a student for a few lessons, and check it for common faults.

    It must give the same results twice from one seed, resume from a checkpoint unchanged, be
    unaffected by evaluation, and act the same after its weights are saved and loaded.

    Args:
        student: The student, as in `compare`.
        task: The task to check it on.
        **options: The arguments of `parallel_env`, and the task's options.

    Returns:
        Warnings about problems that would not stop a study.

    Raises:
        PluginError: If a check fails.
    """
    plugin, game = resolve("student", student), make_game(task, **options)

    def new_life(evaluated: bool = False) -> _Life:
        steps = LESSONS * game.lesson_steps
        run = Run(student=plugin, seed=SEED, steps=steps, worlds=1, eval_every=0, **game.arguments)
        return _Life(run, evaluated)

    advice = "seed its generators from context.seed, and keep no state in the class or the module"
    cautions = check_replays(plugin, new_life, advice)
    alone, evaluated = new_life(), new_life(evaluated=True)
    for _ in range(2):
        if not same(alone.live_half(), evaluated.live_half()):
            raise PluginError(
                f"{plugin} trains differently once it has been evaluated: "
                "policy() and act() must leave its training state and generators alone"
            )
    trained = alone.run.student
    if not (hasattr(trained, "weights") and hasattr(trained, "load_weights")):
        return [*cautions, f"{plugin} lacks weights() or load_weights(), which ecorl watch needs"]
    restored = new_life()
    with restored.run.students_turn():
        weights = {name: np.array(array, order="C") for name, array in trained.weights().items()}
        stored = safetensors.numpy.load(safetensors.numpy.save(weights))
        restored.run.student.load_weights(stored)  # type: ignore[attr-defined]
    if not same(restored.evaluate(), alone.evaluate()):
        raise PluginError(f"{plugin} plays differently after load_weights(weights())")
    return cautions


class _RecordingView(RunView):
    taken: list[Any]

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        self.taken.append(np.array(action).tolist())
        return super().step(action)


class _Life:
    def __init__(self, run: Run, evaluated: bool) -> None:
        self.run, self._evaluated = run, evaluated
        run.env = self._view = _RecordingView(run.curriculum)

    def live_half(self) -> Any:
        """Its training actions, and at the end of the life its policy's too."""
        self._view.taken = []
        for _ in range(LESSONS // 2):
            if self._evaluated:
                self.evaluate()
            self.run.train(self.run.game.lesson_steps)
        return self._view.taken, self.evaluate() if self.run.finished else None

    def evaluate(self) -> list[Any]:
        """What a fresh policy meets on a few levels, half of the time acting at random."""
        task, rng = self.run.game.task, np.random.default_rng(SEED)
        with self.run.students_turn(), OwnGenerators(SEED):
            trials = task.trials(np.arange(_TASKS, dtype=np.uint64), {}, _TASK_STEPS)
            policy = self.run.student.policy()
            moves = play(trials, policy, task.action_space, _TASK_STEPS, 0.5, rng)
            return [*(trials.observations() for _ in moves), trials.scores()]
