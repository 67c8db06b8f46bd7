"""A run's pickled state on disk, under a header that ties it to that run."""

import hashlib
from pathlib import Path

from ecorl_ma.results.records import NUMERICS
from ecorl_ma.support.errors import EcorlError
from ecorl_ma.support.files import write_atomically

CHECKPOINT = "checkpoint.bin"
FINAL_CHECKPOINT = "final-checkpoint.bin"
"""The state from which a finished run can be given more steps."""
_TAG = f"ecorl-ma checkpoint, format 1, numerics {NUMERICS}\n".encode()


def write_checkpoint(folder: Path, key: str, state: bytes, final: bool = False) -> None:
    write_atomically(
        folder / (FINAL_CHECKPOINT if final else CHECKPOINT), _header(key, state) + state
    )


def read_checkpoint(folder: Path, key: str, final: bool = False) -> bytes | None:
    """The saved state, None if there is none, and an error unless it is whole and for `key`."""
    path = folder / (FINAL_CHECKPOINT if final else CHECKPOINT)
    if not path.exists():
        return None
    try:
        content = path.read_bytes()
    except OSError as error:
        raise EcorlError(f"cannot read {path}: {error.strerror}") from error
    state = content[len(_header(key, b"")) :]
    if not content.startswith(_header(key, state)):
        raise EcorlError(f"{path} is damaged, or from another version or spec")
    return state


def _header(key: str, state: bytes) -> bytes:
    digest = hashlib.sha256(key.encode())
    digest.update(state)
    return _TAG + digest.digest()
