"""A run's pickled state on disk, signed for that run and by this user.

Loading a pickle runs code, so a checkpoint in someone else's folder must not be loaded.
"""

import functools
import hmac
import secrets
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from ecorl_ma.results.records import NUMERICS
from ecorl_ma.support.errors import EcorlError
from ecorl_ma.support.files import write_atomically

CHECKPOINT = "checkpoint.bin"
FINAL_CHECKPOINT = "final-checkpoint.bin"
"""The state from which a finished run can be given more steps."""
_TAG = f"ecorl-ma checkpoint, format 2, numerics {NUMERICS}\n".encode()
_SECRET_BYTES = 32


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
        raise EcorlError(f"{path} is damaged, or from another user, or another version or spec")
    return state


def _header(key: str, state: bytes) -> bytes:
    signature = hmac.new(_secret(), key.encode(), "sha256")
    signature.update(state)
    return _TAG + signature.digest()


@functools.cache
def _secret() -> bytes:
    """This user's. Where none can be stored, checkpoints serve only this process."""
    path, secret = (
        user_state_path("ecorl-ma") / "checkpoint-key",
        secrets.token_bytes(_SECRET_BYTES),
    )
    with suppress(OSError):
        if not path.exists() or path.stat().st_size < _SECRET_BYTES:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            with path.open("ab") as file:  # of two processes that do so at once, the first counts
                file.write(secret)
        return path.read_bytes()[:_SECRET_BYTES]
    return secret
