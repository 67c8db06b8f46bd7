"""Running a command, and reporting a user's mistake as one line without a traceback."""

import io
import signal
import sys
import warnings
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from ecorl_ma.support.errors import EcorlError, InputError, describe, unknown


class Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands:
            raise unknown("command", args[0], self.commands)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Wraps each command's summary, which typer would cut short."""
        rows = [(name, (c.help or "").partition("\n")[0]) for name, c in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows)


def run(app: typer.Typer, name: str | None = None) -> NoReturn:
    """Exits with 2 for bad input, 1 for another failure and 130 when interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as on Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows writes to a file in its code page
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        sys.exit(app(prog_name=name, standalone_mode=False))
    except typer.TyperException as error:
        failure: EcorlError = _usage_error(error)
    except EcorlError as error:
        failure = error
    print(f"error: {describe(failure)}", file=sys.stderr)
    sys.exit(2 if isinstance(failure, InputError) else 1)


def _usage_error(error: Any) -> InputError:
    context = getattr(error, "ctx", None)
    if context and hasattr(error, "possibilities"):  # typer keeps this error's class private
        parameters = context.command.get_params(context)
        flags = [flag for p in parameters for flag in p.opts if flag.startswith("--")]
        return unknown("option", error.option_name, flags)
    message = error.format_message().replace("Input should", "it should").removesuffix(".")
    pointer = f"; see {context.command_path} --help" if context else ""
    return InputError(message[0].lower() + message[1:] + pointer)
