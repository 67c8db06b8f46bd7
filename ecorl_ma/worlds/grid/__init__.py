"""Grid tasks. The two built-in ones are TOML files in this folder, read like a user's."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ecorl_ma.support.options import check_options
from ecorl_ma.worlds.grid.task import GridTask


def _built_in(name: str, summary: str) -> Callable[..., GridTask]:
    """A constructor with the options of `GridTask`, but for its file."""

    def build(**options: Any) -> GridTask:
        file = Path(__file__).with_name(f"{name}.toml")
        return GridTask(file=file, **check_options(build, options))

    signature = inspect.signature(GridTask)
    options = [option for option in signature.parameters.values() if option.name != "file"]
    build.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    build.defaults = GridTask.defaults  # type: ignore[attr-defined]
    build.__name__ = build.__qualname__ = name
    arguments = (inspect.getdoc(GridTask) or "").splitlines()[1:]
    build.__doc__ = "\n".join([summary, *(line for line in arguments if "file:" not in line)])
    return build


tool_making = _built_in("tool_making", "Bring wood and metal together, then pick up the axe.")
hunting = _built_in("hunting", "Bring an axe to a deer, then pick up the food.")
