"""How many cores torch may use on the calling thread."""

import contextlib
import os
from pathlib import Path

MOST_CORES = 8  # unless more are asked for
_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))  # cgroup v2, v1


def _container_cores() -> int:
    """A container's CPU quota in whole cores. Threads beyond it would only be throttled."""
    for names in _QUOTA_FILES:
        with contextlib.suppress(OSError, ValueError):  # no such cgroup, or "max" for no quota
            quota, period = map(int, " ".join((_CGROUP / n).read_text() for n in names).split())
            if quota > 0:
                return max(1, quota // period)
    return MOST_CORES


def usable_cores() -> int:
    """The user's thread setting, or else what CPU affinity and the container's quota allow."""
    for name in ("MKL_NUM_THREADS", "OMP_NUM_THREADS"):  # in torch's order
        asked = os.getenv(name, "").partition(",")[0].strip()
        if asked.isdecimal() and int(asked):
            return int(asked)
    given = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(MOST_CORES, given or 1, _container_cores())


def use_cores(count: int | None) -> None:
    """None means all usable ones. Small models run fastest on one, as waking more takes time."""
    import torch

    torch.get_num_threads()  # torch sets a thread's default lazily, and would overwrite ours
    torch.set_num_threads(count or usable_cores())
