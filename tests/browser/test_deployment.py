"""Installed copies, plain Streamlit, and two replicas behind nginx."""

import contextlib
import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.helpers import ROOT, fetch, free_port, run, running, serving, streamlit_run


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in (
        "app.py",
        "hatch_build.py",
        "pyproject.toml",
        "README.md",
        "LICENSE",
        ".gitignore",
    ):
        shutil.copy(ROOT / name, folder)
    for name in ("heedmap", "model", "viz", "checkpoints", ".streamlit"):
        shutil.copytree(ROOT / name, folder / name)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_serves_beside_the_users_own_model_py(
    route, repository, tmp_path, new_tab, trace
):
    source = f"git+{repository.as_uri()}"
    if route == "wheel":
        assert (
            run(
                "-m",
                "build",
                "--no-isolation",
                "-o",
                tmp_path,
                repository,
                command=[sys.executable],
            )[0]
            == 0
        )
        (source,) = tmp_path.glob("*.whl")
    home, work = tmp_path / "venv", tmp_path / "work"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    (packages,) = home.glob("lib/python*/site-packages")
    # Borrow torch and the rest. This does not run that folder's own .pth files.
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    install = [
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--ignore-installed",
        source,
    ]
    assert run(*install, command=[home / "bin" / "python"], cwd=tmp_path)[0] == 0
    assert {path.name.partition("-")[0] for path in packages.iterdir()} == {
        "heedmap",
        "borrowed.pth",
    }

    work.mkdir()
    for name in ("model.py", "viz.py", "app.py"):
        (work / name).write_text("MINE = True")
    script = (
        "import heedmap, model; figure = heedmap.load().trace('Hi').attention('cross').figure();"
        "print(model.MINE, heedmap.__file__, len(figure.data))"
    )
    assert (
        run("-c", script, command=[home / "bin" / "python"], cwd=work)[1]
        == f"True {packages}/heedmap/__init__.py 1\n"
    )
    with serving(command=[str(home / "bin" / "heedmap")], cwd=work) as url:
        tab = new_tab(url).open()
        assert tab.text(".output") == trace.output and tab.go_to("Lesson").texts(".diagram")


def test_plain_streamlit_runs_it_on_loopback_alone(new_tab, trace):
    with streamlit_run("app.py") as url:
        assert new_tab(url).open("decode").text(".output") == trace.output
        sockets = [s for child in psutil.Process().children() for s in child.net_connections()]
        assert {s.laddr.ip for s in sockets if f":{s.laddr.port}/" in url} == {"127.0.0.1"}


def test_two_replicas_behind_nginx_are_sticky_and_links_outlive_a_restart(new_tab, tmp_path):
    nginx = shutil.which("nginx", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    assert nginx, "nginx is not installed. Run make test, which installs it."
    front, *ports = (free_port() for _ in range(3))
    shipped = (
        Path(ROOT, "docs/deploy/nginx.conf")
        .read_text()
        .replace("listen 8080", f"listen 127.0.0.1:{front}")
    )
    shipped = shipped.replace(":8501", f":{ports[0]}").replace(":8502", f":{ports[1]}")
    shipped = shipped.replace("add_header", "add_header X-Replica $upstream_addr; add_header")
    temporary = "".join(
        f"{kind}_temp_path {tmp_path};"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {temporary}"
        f"\n{shipped} }}"
    )
    url = f"http://127.0.0.1:{front}/heedmap/"

    @contextlib.contextmanager
    def replicas():
        with (
            serving("--classroom", port=ports[0], path="heedmap/"),
            serving("--classroom", port=ports[1], path="heedmap/"),
            running([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"], f"{url}_stcore/health"),
        ):
            yield

    with replicas():

        def replica(cookie):
            return fetch(f"{url}_stcore/health", headers={"Cookie": f"heedmap_replica={cookie}"})[
                1
            ]["X-Replica"]

        assert (
            len({replica(n) for n in range(40)}) == 2 and len({replica("a") for _ in range(9)}) == 1
        )
        tab = new_tab(url).open().type_sentence("I miss you.")
        tab.page.get_by_role("combobox", name="Model").click()
        assert tab.texts("[role=option]") == ["English → French", "Chinese → English"]
        tab.key("Escape").go_to("Lab").press("Break it").press(
            "Switch off cross layer 1, head 1"
        ).go_to("Decode").press("Step forward")
        link, shown = tab.page.url, tab.text(".player-picture")
        tab.page.close()
    with replicas():
        again = new_tab(link).open()
        assert again.text(".player-picture") == shown and "cross L1 H1 off" in again.text(
            ".experiment"
        )
        again.page.close()
