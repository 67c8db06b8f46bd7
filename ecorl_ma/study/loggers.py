"""Following runs live, with `on_validation`, TensorBoard or W&B, in the calling process."""

import functools
import inspect
import json
import shutil
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ecorl_ma.results.identity import readable_name
from ecorl_ma.results.records import ArmRecord
from ecorl_ma.results.stored import run_folder
from ecorl_ma.study.options import Execution
from ecorl_ma.support.errors import InputError, describe, import_extra, raise_if_stopped
from ecorl_ma.support.files import write_atomically
from ecorl_ma.training.logs import Point

SCORE = "validation/score"
UPLOAD_SECONDS = 60
"""The longest that the study waits for W&B at a run's end."""

Loggers = dict[str, Callable[["RunLog", bool], "Logger"]]
"""By name, what opens each logger for a run, given whether it has had some of that run before."""


def loggers_of(execution: Execution) -> Loggers:
    """The loggers that were asked for, or a refusal if one cannot work."""
    loggers: Loggers = {}
    if (function := execution.on_validation) is not None:
        try:
            with suppress(ValueError):  # some built-in functions have no signature
                inspect.signature(function).bind("arm", "seed", "step", "score")
        except TypeError:
            raise InputError("on_validation must be a function of arm, seed, step, score") from None
        loggers["on_validation"] = lambda run, _: OnValidation(function, run)
    if execution.tensorboard:
        import_extra("tensorboard", "tensorboard")
        loggers["tensorboard"] = TensorBoard
    if (project := execution.wandb) is not None:
        wandb = import_extra("wandb", "wandb")
        try:
            wandb.Settings(project=project)
            if wandb.setup().settings.mode != "offline":
                wandb.login()
        except wandb.Error as error:
            raise InputError(f"wandb: {error}") from error
        loggers[f"wandb {project}"] = functools.partial(WeightsAndBiases, project)
    return loggers


class RunLog:
    """Gives each logger each of a run's points once, in order.

    Every attempt at a run sends all its points from step 0. Until the run ends, a file in its
    folder says how many each logger has had.
    """

    def __init__(self, loggers: Loggers, directory: Path, arm: ArmRecord, seed: int) -> None:
        self.directory, self.arm, self.seed = directory, arm, seed
        self.loggers = loggers
        """Shared by the study's runs, so one that fails is dropped for all."""
        self._open: dict[str, Logger] = {}
        self._file = run_folder(directory, arm, seed) / "logged.json"
        self.id, self._given, self._received = uuid.uuid4().hex, dict[str, int](), 0

    def begin(self) -> None:
        self._received = 0
        with suppress(OSError, ValueError):
            self.id, self._given = json.loads(self._file.read_bytes())

    def add(self, points: list[Point]) -> None:
        # A lesson is logged at the step where it began, and so after the validation there.
        points = sorted(points, key=lambda point: (point[0], SCORE not in point[1]))
        for name in list(self.loggers):
            given = self._given.get(name, 0)
            if new := points[max(given - self._received, 0) :]:
                with self._dropped_if_it_fails(name):
                    if name not in self._open:
                        self._open[name] = self.loggers[name](self, given > 0)
                    self._give(name, new)
        self._received += len(points)

    def _give(self, name: str, points: list[Point]) -> None:
        try:
            for point in points:
                self._given[name] = self._given.get(name, 0) + 1
                self._open[name].add(*point)
        finally:
            write_atomically(self._file, json.dumps([self.id, self._given]))

    def close(self, status: str | None = None) -> None:
        """`status` is the run's, or None if it has not ended."""
        if status:
            self._file.unlink(missing_ok=True)
        while self._open:
            name, logger = self._open.popitem()
            with self._dropped_if_it_fails(name):
                logger.close(status == "finished")

    @contextmanager
    def _dropped_if_it_fails(self, name: str) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            raise_if_stopped(error)
            if self.loggers.pop(name, None):
                message = f"{name} failed, so the study goes on without it: {describe(error)}"
                warnings.warn(message, stacklevel=1)


class Logger:
    """Takes one run's validations and lessons."""

    def add(self, step: int, values: dict[str, float]) -> None:
        raise NotImplementedError

    def close(self, finished: bool) -> None:
        pass


class OnValidation(Logger):
    def __init__(self, function: Callable[[str, int, int, float], object], run: RunLog) -> None:
        self._call = functools.partial(function, run.arm.name, run.seed)

    def add(self, step: int, values: dict[str, float]) -> None:
        if SCORE in values:
            self._call(step, values[SCORE])


class TensorBoard(Logger):
    """TensorBoard's own writer would keep a thread and a file open, and hide a full disk."""

    def __init__(self, run: RunLog, resumed: bool) -> None:
        folder = run.directory / "tensorboard" / readable_name(run.arm) / f"seed-{run.seed}"
        if not resumed:
            shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / f"events.out.tfevents.{time.time_ns()}"
        self._write(file_version="brain.Event:2")

    def add(self, step: int, values: dict[str, float]) -> None:
        scalars = [{"tag": tag, "simple_value": value} for tag, value in values.items()]
        self._write(step=step, summary={"value": scalars})

    def _write(self, **fields: object) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        with self._path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())


class WeightsAndBiases(Logger):
    def __init__(self, project: str, run: RunLog, resumed: bool) -> None:
        import wandb

        plugins = {kind: plugin.label for kind, plugin in run.arm.plugins().items()}
        self._run = wandb.init(
            project=project,
            dir=run.directory,
            id=run.id,
            resume="allow" if resumed else None,
            reinit="create_new",
            name=f"{run.arm.name}, seed {run.seed}",
            group=readable_name(run.arm),
            config={"arm": run.arm.name, "seed": run.seed, **plugins},
            settings=wandb.Settings(
                silent=True,
                console="off",
                x_disable_machine_info=True,  # it would be this process's, not the worker's
                finish_timeout=UPLOAD_SECONDS,
                finish_timeout_raises=True,
            ),
        )
        self._run.define_metric("*", step_metric="step")

    def add(self, step: int, values: dict[str, float]) -> None:
        self._run.log({"step": step, **values})

    def close(self, finished: bool) -> None:
        self._run.finish(exit_code=0 if finished else 1)
