"""A pool's slots in worker processes."""

import os
import pickle
import random
import signal
import traceback
import weakref
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import numpy as np

from ecorl_ma.support.errors import EcorlError, InputError, TaskError, describe
from ecorl_ma.support.isolation import one_thread
from ecorl_ma.training.game import Game, make_game
from ecorl_ma.training.pool import Calls, LocalSlots, Pool
from ecorl_ma.training.slot import Slot

_OPEN = "open"
"""The call that makes a worker's worlds anew, given each one's seed."""


class Workers:
    """Processes that share out a game's worlds: world i is in process i modulo their number.

    Attributes:
        close: Ends the processes.
    """

    def __init__(self, game: Game, processes: int) -> None:
        from loky.backend import get_context  # its processes do not import the user's script again

        try:
            recipe = cloudpickle.dumps(game.arguments)
        except Exception as error:
            cause = describe(error)
            raise InputError(f"the task cannot be sent to another process ({cause})") from error
        context = get_context("loky")
        self._workers: list[tuple[Any, Connection]] = []
        self._worlds = 0
        self.close = weakref.finalize(self, _stop, self._workers)
        for _ in range(processes):
            pipe, far_end = context.Pipe()
            process = context.Process(target=_serve, args=(far_end, recipe), daemon=True)
            process.start()
            far_end.close()
            self._workers.append((process, pipe))

    def open_pool(self, games: Sequence[Game], seeds: Sequence[int]) -> Pool:
        """A pool of new worlds, which take the place of any earlier ones."""
        self._worlds = len(seeds)
        self.call(_OPEN, {row: (seed,) for row, seed in enumerate(seeds)})
        return Pool(games, self)

    def __getitem__(self, row: int) -> Slot:
        raise EcorlError(f"world {row} is in another process")

    def call(self, method: str, calls: Calls) -> dict[int, Any]:
        if not self._workers:
            raise EcorlError("the env is closed")
        shares: dict[int, dict[int, Any]] = defaultdict(dict)
        for row, arguments in calls.items():
            shares[row % len(self._workers)][row] = arguments
        try:
            for worker, share in shares.items():
                with suppress(OSError):  # a dead worker shows when its answer is read
                    self._workers[worker][1].send((method, share))
            answers = [self._answer(worker) for worker in shares]
        except BaseException:  # answers left unread would be taken for those of the next call
            self.close()
            raise
        results = {}
        for answer in answers:
            if isinstance(answer, EcorlError):
                raise answer
            results.update(answer)
        return {row: results[row] for row in calls}

    def _answer(self, worker: int) -> Any:
        process, pipe = self._workers[worker]
        try:
            return pipe.recv()
        except (EOFError, OSError):
            process.join(1)
            worlds = list(range(worker, self._worlds, len(self._workers)))
            raise TaskError(
                f"the process of the worlds {worlds} died with exit code {process.exitcode}"
            ) from None

    def __getstate__(self) -> None:
        raise EcorlError("worlds in other processes cannot be pickled: save curriculum.snapshot()")


def _stop(workers: list[tuple[Any, Connection]]) -> None:
    for _, pipe in workers:
        pipe.close()  # which asks the worker to close its envs and leave
    while workers:
        process, _ = workers.pop()
        process.join(2)
        if process.is_alive():
            os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))  # Windows has no KILL
            process.join()


def _serve(pipe: Connection, recipe: bytes) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    slots = LocalSlots()
    with suppress(EOFError, OSError), one_thread():
        while True:
            method, calls = pipe.recv()
            try:
                if method == _OPEN:
                    slots = _open(make_game(**pickle.loads(recipe)), calls)
                answer = dict.fromkeys(calls) if method == _OPEN else slots.call(method, calls)
                message = cloudpickle.dumps(answer)  # an env's info may hold anything
            except Exception as error:
                kind = type(error) if type(error) in (InputError, TaskError) else TaskError
                failure = kind(describe(error))
                failure.add_note(f"In the worker process:\n{traceback.format_exc()}")
                message = pickle.dumps(failure)
            pipe.send_bytes(message)


def _open(game: Game, seeds: Calls) -> LocalSlots:
    (first,) = seeds[min(seeds)]
    random.seed(first)  # so that an env that draws on the global generators repeats
    np.random.seed(first % 2**32)
    return LocalSlots({row: Slot(game, seed) for row, (seed,) in seeds.items()})
