"""Hands out a study's unfinished runs, and stores what comes back from wherever they ran."""

from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from ecorl_ma.registry.modules import Modules, is_outdated
from ecorl_ma.registry.reads import beyond
from ecorl_ma.registry.sources import script_imports
from ecorl_ma.results.records import RunRecord
from ecorl_ma.study import store
from ecorl_ma.study.checkpoints import read_checkpoint, write_checkpoint
from ecorl_ma.study.continuing import earlier
from ecorl_ma.study.job import (
    Checkpoint,
    Died,
    Ended,
    Event,
    Job,
    Notice,
    Points,
    Progress,
    Read,
)
from ecorl_ma.study.loggers import RunLog
from ecorl_ma.study.progress import Display
from ecorl_ma.study.run import RunSpec
from ecorl_ma.study.scoring import ScoringSpec
from ecorl_ma.support.errors import EcorlError, InputError

ATTEMPTS = 3
"""Workers that may die on one run, with no progress saved, before it is marked failed."""


@dataclass(eq=False)
class Ticket:
    """A run that has not ended yet."""

    spec: RunSpec | ScoringSpec
    folder: Path
    log: RunLog | None = None
    modules: Modules = field(default_factory=dict)
    deaths: int = 0
    saved_step: int = 0

    @property
    def title(self) -> str:
        return self.spec.title

    def checkpoint_key(self, steps: int | None = None) -> str:
        """Identifies this run in its checkpoints; with `steps`, under that earlier budget."""
        spec = self.spec
        assert isinstance(spec, RunSpec)
        return f"{self.folder.parent.name} {spec.seed} {steps or spec.steps} {spec.eval_every}"


class Coordinator:
    def __init__(self, tickets: list[Ticket], display: Display, checkpoint_seconds: float) -> None:
        self._waiting = deque(tickets)
        self._running: dict[object, Ticket] = {}
        self.display = display
        self._checkpoint_seconds = checkpoint_seconds
        self._script_imports = script_imports()
        for name, file in {k: v for ticket in tickets for k, v in ticket.modules.items()}.items():
            if is_outdated(name):  # new runs would come from the old code, under the new hash
                raise InputError(
                    f"{file} has changed since this process imported it: "
                    f"call importlib.reload on {name} and on what imports it, or restart Python"
                )

    @property
    def unfinished(self) -> int:
        return len(self._waiting) + len(self._running)

    def assign(self, worker: object, progress_seconds: float = Job.progress_seconds) -> Job | None:
        """The next job for `worker` (any hashable key); None if it is busy or none is left."""
        if worker in self._running or not self._waiting:
            return None
        ticket = self._running[worker] = self._waiting.popleft()
        checkpoint = self._checkpoint(ticket)
        if ticket.log:
            ticket.log.begin()
        logged = bool(ticket.log and ticket.log.loggers)
        modules = self._script_imports | ticket.modules
        seconds = self._checkpoint_seconds, progress_seconds
        return Job(ticket.spec, checkpoint, *seconds, logged, modules)

    def close(self) -> None:
        """Let go of the loggers of the runs that were interrupted."""
        for ticket in (*self._running.values(), *self._waiting):
            if ticket.log:
                ticket.log.close()

    def _checkpoint(self, ticket: Ticket) -> bytes | None:
        """The run's own latest state, or else the last that was kept under a smaller budget."""
        if not isinstance(spec := ticket.spec, RunSpec):
            return None
        for steps in (None, *reversed(spec.stages)):
            folder = ticket.folder
            if steps:
                folder = earlier(folder.parents[2], steps).joinpath(*folder.parts[-3:])
            try:
                if state := read_checkpoint(folder, ticket.checkpoint_key(steps), bool(steps)):
                    return state
            except EcorlError as error:
                self.display.notice(ticket.title, f"{error}, so the run starts again")
        return None

    def handle(self, worker: object, event: Event) -> None:
        """Store and show an event. Events from a worker that was declared lost are ignored."""
        if not (ticket := self._running.get(worker)):
            return
        match event:
            case Progress(step, score):
                self.display.advance(ticket.title, step, score)
            case Points(points) if ticket.log:
                ticket.log.add(points)
            case Checkpoint(step, state, final):
                write_checkpoint(ticket.folder, ticket.checkpoint_key(), state, final)
                if step > ticket.saved_step:
                    ticket.saved_step, ticket.deaths = step, 0
            case Notice(text):
                self.display.notice(ticket.title, text)
            case Read(files):
                if unforeseen := beyond(files, ticket.modules):
                    store.note_files(ticket.folder, unforeseen)
            case Ended(record, files):
                store.write_run(ticket.folder, record, files)
                self.display.end(ticket.title, record)
                del self._running[worker]
                if ticket.log:
                    ticket.log.close(record.status)
            case Died(cause) if ticket.deaths + 1 < ATTEMPTS:
                self.display.notice(
                    ticket.title, f"its worker died ({cause}), so it is tried again"
                )
                ticket.deaths += 1
                self._waiting.appendleft(self._running.pop(worker))
            case Died(cause):
                error = (
                    f"its worker died {ATTEMPTS} times ({cause}) on the {ticket.spec.plugins[0]}"
                )
                record = RunRecord(seed=ticket.spec.seed, status="failed", error=error)
                self.handle(worker, Ended(record, {}))
