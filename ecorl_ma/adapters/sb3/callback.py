"""`ValidationCallback`: a study's evaluation, for an SB3 model that you train yourself."""

from collections.abc import Mapping
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from ecorl_ma.adapters.sb3.policy import PolicyMaker
from ecorl_ma.core.defaults import Defaults
from ecorl_ma.core.task import Task, Validation
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.options import Count, check_value
from ecorl_ma.training.evaluation import validate, validation_for


class ValidationCallback(BaseCallback):
    """An SB3 callback that evaluates the model on the task's validation levels, as a study does.

    It evaluates at the start, at intervals and at the end, always between rollouts. The model must
    train in a `student_env` or an `sb3_vec_env`.

    Args:
        every: The training steps between evaluations.
        validation: A `Validation`, or a dict that overrides the task's `tasks`, `steps` or
            `epsilon`.

    Attributes:
        curve: A dict of `step`, `score` and `greedy_score` for each evaluation. SB3's logger gets
            the same scores under `validation/`.
    """

    def __init__(
        self,
        every: int = Defaults.eval_every,
        validation: Validation | Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.curve: list[dict[str, float]] = []
        self._every = check_value("every", every, Count)
        self._asked = validation

    def _init_callback(self) -> None:
        if not any(map(self.training_env.has_attr, ("attach", "restart"))):
            raise InputError(
                "ValidationCallback needs a model that trains in a student_env or sb3_vec_env"
            )
        task = self._task()
        self._validation = validation_for(task, self._asked)
        self._make_policy = PolicyMaker(self.model, task.observation_space)

    def _task(self) -> Task:
        """From a subprocess it is a copy, with the statistics that it has now."""
        return self.training_env.get_attr("task", 0)[0]

    def _on_rollout_start(self) -> None:
        period = self.model.num_timesteps // self._every
        if not self.curve or period != self.curve[-1]["step"] // self._every:
            self._validate()

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self._validate()

    def _validate(self) -> None:
        step = self.model.num_timesteps
        scores = validate(self._task(), self._make_policy(), self._validation, run_seed=0)._asdict()
        self.curve.append({"step": step, **scores})
        for name, value in scores.items():
            self.logger.record(f"validation/{name}", value)
        self.logger.dump(step)
