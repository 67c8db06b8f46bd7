"""How much memory this process and its children may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def memory_limit() -> int:
    """In bytes: the machine's memory, or the lower limit of a container or a batch job."""
    limits = [psutil.virtual_memory().total]
    for file in _limit_files():
        with suppress(OSError, ValueError):  # this cgroup has no limit
            limits.append(int(file.read_bytes()))
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE") or 0):
        limits.append(megabytes * 2**20)
    return min(limits)


def _limit_files() -> Iterator[Path]:
    """Those of this process's cgroup and of all that contain it, in Linux's versions 2 and 1."""
    for line in _MEMBERSHIP.read_text("utf-8").splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            if not controllers:
                yield _CGROUPS / group / "memory.max"
            elif "memory" in controllers.split(","):
                yield _CGROUPS / "memory" / group / "memory.limit_in_bytes"
