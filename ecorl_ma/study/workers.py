"""Running a study's jobs on this machine."""

import functools
import io
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import cloudpickle
import psutil
from loky.backend import get_context
from loky.backend.utils import kill_process_tree

from ecorl_ma.registry.modules import CarriedModules
from ecorl_ma.study.coordinator import Coordinator
from ecorl_ma.study.job import Died, Event, Job, failure, work
from ecorl_ma.support.errors import InputError, describe

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def run_here(coordinator: Coordinator) -> None:
    """Run the jobs in this process, where a debugger can stop in a plug-in."""
    while job := coordinator.assign("here"):
        work(job, functools.partial(coordinator.handle, "here"))


class Workers:
    """Worker processes, which take seconds to start, and so are kept until `close`."""

    def __init__(self) -> None:
        self._by_pipe: dict[Any, Worker] = {}

    def run(self, coordinator: Coordinator, count: int) -> None:
        workers = self._by_pipe
        self.close(but=count)
        while coordinator.unfinished:
            # All are started before any is given a job, so that they load side by side.
            while len(workers) < min(count, coordinator.unfinished):
                worker = Worker()
                workers[worker.pipe] = worker
            for worker in workers.values():
                if job := coordinator.assign(worker):
                    worker.begin(pack(job))
            for pipe in wait(workers):
                coordinator.handle(workers[pipe], event := workers[pipe].receive())
                if isinstance(event, Died):
                    del workers[pipe]

    def close(self, but: int = 0) -> None:
        while len(self._by_pipe) > but:
            self._by_pipe.popitem()[1].close()


def pack(job: Job) -> bytes:
    """Pickle a job, with its modules (needed to unpickle it) and its seed (to report failure)."""
    try:
        return pickle.dumps((job.spec.seed, job.modules, cloudpickle.dumps(job)))
    except Exception as error:
        raise InputError(
            f"the run {job.spec.title!r} cannot be sent to a worker ({describe(error)}): "
            "use workers=1, or name its class as file.py:Class"
        ) from error


class Worker:
    """A process that runs one job after another."""

    def __init__(self) -> None:
        # loky's processes do not import the user's script again, so it needs no __main__ guard.
        context = get_context("loky")
        self.pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), env=_ONE_THREAD)
        with _interrupts_ignored():
            self._process.start()
        far_end.close()

    def begin(self, parcel: bytes) -> None:
        with suppress(OSError):  # a dead worker shows as the end of its pipe, when that is read
            self.pipe.send_bytes(parcel)

    def receive(self) -> Event:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.close()
        code = self._process.exitcode
        return Died(
            f"signal {-code}: {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
        )

    def close(self) -> None:
        """Workers write nothing, so they can be killed at any moment, which no plug-in can trap."""
        if self._process.is_alive():
            kill_process_tree(self._process)
        self._process.join()
        self.pipe.close()


@contextmanager
def _interrupts_ignored() -> Iterator[None]:
    """Ignore Ctrl-C while starting a worker, which inherits this. The parent handles it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(psutil.Process(os.getppid()),), daemon=True).start()
    if isinstance(sys.stdout, io.TextIOWrapper):  # or what plug-ins print is lost with the process
        sys.stdout.reconfigure(line_buffering=True)
    carried = CarriedModules()
    with suppress(EOFError, OSError):  # the parent has gone
        while True:
            seed, modules, packed = pickle.loads(pipe.recv_bytes())
            carried.add(modules)
            try:
                job = pickle.loads(packed)
            except Exception as error:
                pipe.send(failure(seed, f"the worker cannot load this run: {describe(error)}"))
            else:
                del packed
                work(job, pipe.send)


def _end_with(parent: psutil.Process) -> None:
    """Exit when the parent process dies, even if a run is stuck in a lesson."""
    # Unix gives an orphan a new parent at once. Windows keeps the dead one's id.
    while os.getppid() == parent.pid and parent.is_running():
        time.sleep(1)
    os._exit(1)
