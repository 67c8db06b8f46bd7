"""A curriculum's state as bytes, to be saved beside the user's model.

After a line with the format comes a pickle of a dict of named parts. The teacher's own class is not
in it: the teacher that resumes supplies that. Other classes are found by name if they have moved.
"""

import io
import pickle
import re
import sys
from typing import Any

import cloudpickle

from ecorl_ma.support.errors import EcorlError, InputError, describe

FORMAT = 2
_HEADER = re.compile(rb"ecorl-ma curriculum, format (\d+)\n")
_OUR_PACKAGES = ("ecorl_ma", "teachers", "students")
_RENAMED = {("ecorl_ma.adapters.teacher_seat", "Seat"): "TeacherCodec"}
"""The present name of each class that a snapshot may hold under another module and name."""


def pack(state: dict[str, Any], setup: str, shared: dict[str, object]) -> bytes:
    """`setup` says what the state is for. The `shared` objects are stored by name only."""
    names = {id(value): name for name, value in shared.items()}

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, value: object) -> str | None:
            return names.get(id(value))

    stream = io.BytesIO()
    stream.write(b"ecorl-ma curriculum, format %d\n" % FORMAT)
    try:
        Pickler(stream).dump((setup, state))
    except Exception as error:
        raise EcorlError(f"the curriculum cannot be saved: {describe(error)}") from error
    return stream.getvalue()


def unpack(snapshot: bytes, setup: str, shared: dict[str, Any]) -> dict[str, Any]:
    """The state in a snapshot of any format. `shared["class"]` is the teacher's class."""
    header = _HEADER.match(snapshot) if isinstance(snapshot, bytes) else None
    if header is None:
        raise InputError("this is not what curriculum.snapshot() returned")
    if (version := int(header[1])) > FORMAT:
        raise InputError(
            f"the saved curriculum has format {version}, but this ecorl-ma reads up to {FORMAT}"
        )
    try:
        saved_setup, state = _Unpickler(snapshot[header.end() :], shared).load()
    except Exception as error:
        raise InputError(f"the saved curriculum cannot be loaded: {describe(error)}") from error
    if _essence(saved_setup) != _essence(setup):
        raise InputError(f"the saved curriculum is of {saved_setup}, not of {setup}")
    if version == 1:
        return {name.removeprefix("_"): part for name, part in state.items()}
    return state


def _essence(setup: str) -> str:
    """Without a teacher's file or options that are gone, and with the present names of the rest."""
    if setup.startswith("teacher auto:"):
        setup = re.sub(r"\b(gain|every|tasks)=[^, ]*,?", "", setup)
        setup = re.sub(r"[:,] on the knobs", " on the knobs", setup)
    setup = setup.replace("randomise=", "knobs=")
    return re.sub(r"^teacher .*?\.py:(?=\w+(:| on))", "teacher ", setup)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, shared: dict[str, Any]) -> None:
        super().__init__(io.BytesIO(data))
        self._shared = shared

    def persistent_load(self, name: str) -> object:
        return self._shared[name]

    def find_class(self, module: str, name: str) -> Any:
        name = _RENAMED.get((module, name), name)
        try:
            return super().find_class(module, name)
        except (ImportError, AttributeError):
            if name == self._shared["class"].__qualname__:  # format 1 names the teacher's class
                return self._shared["class"]
            homes = self._modules_that_define(name.partition(".")[0])
            if len(homes) != 1:
                raise
            return super().find_class(homes[0], name)

    def _modules_that_define(self, name: str) -> list[str]:
        """Among ours and those of the teacher's package. Building the teacher has loaded them."""
        packages = {*_OUR_PACKAGES, self._shared["class"].__module__.partition(".")[0]}
        return [
            path
            for path, module in list(sys.modules.items())
            if path.partition(".")[0] in packages
            and getattr(vars(module).get(name), "__module__", None) == path
        ]
