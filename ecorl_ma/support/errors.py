"""Errors that are shown to users as one line, and the wording they share."""

import difflib
import functools
import importlib
import multiprocessing
import signal
import traceback
import warnings
from collections.abc import Iterable
from types import ModuleType


class EcorlError(Exception):
    """The base class of ecorl-ma's errors. The commands print these without a traceback."""


class InputError(EcorlError, ValueError):
    """A name, option or file from the user is invalid. Also a `ValueError`."""


class UnknownName(InputError):
    """Made by `unknown`. It keeps the choices, so that a caller who knows of more can add them."""

    name: object
    choices: list[str]


class PluginError(EcorlError, RuntimeError):
    """A teacher, student or task failed, or broke its interface's rules, while running."""


class TeacherError(PluginError):
    """The teacher failed. This passes through the student's `learn` without blaming it."""


class TaskError(PluginError):
    """The task failed. This passes through `learn` and probes without blaming them."""


def unknown(what: str, name: object, choices: Iterable[str]) -> InputError:
    """Make the `InputError` for an unknown name, which suggests the nearest valid one.

    Args:
        what: The kind of name, such as "knob".
        name: The name that was given.
        choices: The valid names.
    """
    valid = list(choices)
    advice = ": there are none to choose from"
    if valid:
        by_lower_case = {choice.lower(): choice for choice in valid}
        nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0)[0]
        listed = f" (choices: {', '.join(valid)})" if 1 < len(valid) <= 20 else ""
        advice = f"; the nearest is {by_lower_case[nearest]!r}{listed}"
    error = UnknownName(f"unknown {what} {name!r}{advice}")
    error.name, error.choices = name, valid
    return error


@functools.cache
def warn_once(message: str) -> None:
    """Warn the user, though a study builds its parts many times and in many processes."""
    if multiprocessing.parent_process() is None:
        warnings.warn(message, stacklevel=2)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or raise an error that says how to install it.

    Args:
        module: The module to import.
        extra: The extra of ecorl-ma that installs it.
    """
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise EcorlError(
            f"this needs {error.name}, which is not installed: "
            f'run pip install ".[{extra}]" in your clone of ecorl-ma'
        ) from error


def raise_if_stopped(error: BaseException | None) -> None:
    """Re-raise `error` if it is a request to stop the program, rather than a plug-in's failure.

    Such requests are Ctrl-C, even when compiled code has turned it into a SystemError, and
    `sys.exit` in a signal handler. A plug-in's own `sys.exit` counts as a failure.
    """
    while error:
        if isinstance(error, KeyboardInterrupt | GeneratorExit):
            raise error
        if any(exits_on(number, error) for number in signal.valid_signals()):
            raise error
        error = error.__context__


def exits_on(number: int, error: BaseException) -> bool:
    """Whether `error` is a `sys.exit` that the handler of this signal called."""
    if not isinstance(error, SystemExit):
        return False
    handler = getattr(signal.getsignal(number), "__code__", None)
    return any(frame.f_code is handler for frame, _ in traceback.walk_tb(error.__traceback__))


def describe(error: BaseException) -> str:
    """Format an exception on one line, with its type unless it is an `EcorlError`.

    Args:
        error: The exception.
    """
    message = " ".join(str(error).split())
    if isinstance(error, EcorlError):
        return message
    return f"{type(error).__name__}: {message}".removesuffix(": ")
