import pytest

import heedmap
from model.backends.hub import memory

MB = 10**6
V2 = ("0::/pod/app", "", "memory.max", "memory.current", "")
V1 = ("4:memory:/pod/app", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_")


@pytest.mark.parametrize("group", ["", "pod", "pod/app"])
@pytest.mark.parametrize(("line", "mount", "limit", "use", "prefix"), [V2, V1])
def test_a_containers_limit_counts(monkeypatch, tmp_path, group, line, mount, limit, use, prefix):
    (tmp_path / "cgroup").write_text(f"3:cpu,cpuacct:/\n{line}\n")
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    (folder := tmp_path / mount / group).mkdir(parents=True, exist_ok=True)
    (folder / limit).write_text(f"{200 * MB}\n")
    (folder / use).write_text(f"{180 * MB}\n")
    stat = f"anon 1\n{prefix}active_file {30 * MB}\n{prefix}inactive_file {50 * MB}\n"
    (folder / "memory.stat").write_text(stat)
    memory.check_memory("m", 100 * MB)
    with pytest.raises(heedmap.HeedmapError, match=r"0\.1 GB is free in this container"):
        memory.check_memory("m", 101 * MB)
    (folder / limit).write_text("max\n")
    memory.check_memory("m", 101 * MB)
