"""How much memory a model may take: what the machine has free, or its container if that is less."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

from model.support.errors import HeedmapError

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, for cgroup v2 and then v1: the limit, the use, and the prefix in memory.stat.
_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def _room_in_cgroups() -> Iterator[int]:
    """For this process's group and each one above it. psutil sees only the whole machine."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in _FILES:
            continue
        limit, use, prefix = _FILES[controller]
        own = PurePosixPath(path.lstrip("/"))
        for group in (CGROUPS / controller / each for each in (own, *own.parents)):
            try:
                room = int((group / limit).read_text()) - int((group / use).read_text())
                stat = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
            except (OSError, ValueError):  # a container hides this group, or its limit is "max"
                continue
            # Cached files count as use, but the kernel drops them to make room.
            cached = (int(stat.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
            yield max(0, room + sum(cached))


def check_memory(name: str, needed: int) -> None:
    machine = psutil.virtual_memory().available
    available = min([machine, *_room_in_cgroups()])
    if needed > available:
        limited = available < machine
        raise HeedmapError(
            f"{name} is too large: opening it in float32 takes about {needed / 1e9:.1f} GB of "
            f"memory, and {available / 1e9:.1f} GB is free{' in this container' * limited}. "
            f"Choose a smaller model{', or raise the limit' * limited}."
        )
