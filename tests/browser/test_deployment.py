"""Installed copies, plain Streamlit, and proxies."""

import contextlib
import json
import os
import re
import shutil
import site
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.helpers import ROOT, TOKEN, fetch, free_port, get, run, running, serving, streamlit_run

pytestmark = pytest.mark.full
DOCKERFILE = (ROOT / "Dockerfile").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What the Dockerfile copies of the working tree, as a git repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in [".gitignore", *" ".join(re.findall(r"^COPY (.+) \S+$", DOCKERFILE, re.M)).split()]:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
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
    program, *words = json.loads(re.search(r"^CMD (.+)$", DOCKERFILE, re.M)[1])
    port = str(free_port())
    url = f"http://127.0.0.1:{port}/"
    command = [home / "bin" / program, *words, "--host", "127.0.0.1", "--port", port]
    with running(command, f"{url}_stcore/health", cwd=work) as log:
        tab = new_tab(url).open()
        assert "Classroom mode" in log.read_text()
        assert tab.text(".output") == trace.output and tab.go_to("Lesson").texts(".diagram")
        assert "def forward(" in tab.press("Encoder and decoder").press("Show the code").text(
            "dialog"
        )


def test_plain_streamlit_runs_it_on_loopback_alone(new_tab, trace):
    with streamlit_run("app.py") as url:
        assert new_tab(url).open("decode").text(".output") == trace.output
        sockets = [s for child in psutil.Process().children() for s in child.net_connections()]
        assert {s.laddr.ip for s in sockets if f":{s.laddr.port}/" in url} == {"127.0.0.1"}


def nginx(folder, site, url):
    binary = shutil.which("nginx", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    assert binary, "nginx is not installed. Run make test-full, which installs it."
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; pid {folder}/pid; error_log {folder}/error.log; events {{}}"
        f"http {{ access_log {folder}/access.log; {temporary}\n{site} }}"
    )
    return running([binary, "-e", "stderr", "-c", folder / "nginx.conf"], f"{url}_stcore/health")


def offered_models(tab):
    tab.page.get_by_role("combobox", name="Model").click()
    tab.page.get_by_role("option", name="English → French").wait_for()
    names = tab.texts("[role=option]")
    tab.key("Escape")
    return names


def test_a_host_that_strips_a_prefix_and_sets_classroom_mode_by_a_secret(new_tab, tmp_path, model):
    (tmp_path / "secrets.toml").write_text('HEEDMAP_CLASSROOM = "true"')
    port = free_port()
    url = f"http://127.0.0.1:{port}/user/lab/proxy/8501/"
    with streamlit_run("app.py", "--secrets.files", str(tmp_path / "secrets.toml")) as inner:
        site = f"""server {{ listen 127.0.0.1:{port}; location /user/lab/proxy/8501/ {{
            proxy_pass {inner}; proxy_http_version 1.1; proxy_buffering off;
            proxy_set_header Host $http_host;
            proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade; }} }}"""
        with nginx(tmp_path, site, url):
            tab = new_tab(url, owner=False).open("decode").type_sentence("I miss you.")
            assert offered_models(tab) == ["English → French", "Chinese → English"]
            tab.go_to("Lab").go_to("Explore").page.reload()
            assert tab.settle().text(".output") == model.trace("I miss you.").output
            assert tab.drawn().size and tab.page.url.startswith(f"{url}?")
            assert "Another model or folder…" in offered_models(tab.open(owner=TOKEN))
            assert "owner" not in tab.link
            assert all("/user/lab/proxy/8501" in request for request in tab.requests)
            tab.page.close()


def shipped_site(front, ports):
    site = Path(ROOT, "docs/deploy/nginx.conf").read_text()
    site = site.replace("listen 8080", f"listen 127.0.0.1:{front}")
    return site.replace(":8501", f":{ports[0]}").replace(":8502", f":{ports[1]}")


def test_nginx_logs_no_sentence_even_when_the_replicas_are_down(tmp_path):
    front, *ports = (free_port() for _ in range(3))
    url = f"http://127.0.0.1:{front}/heedmap/"
    site = shipped_site(front, ports)
    site = site.replace("location", "location = /heedmap/_stcore/health { return 200; } location")
    with nginx(tmp_path, site, url) as log:
        assert get(f"{url}?text=private", {"Referer": f"{url}?text=private"}).status == 502
        assert get(f"{url}?text={'private' * 2000}").status == 414
        logs = [path.read_text() for path in (log, tmp_path / "access.log", tmp_path / "error.log")]
    assert "private" not in "".join(logs)


def test_two_replicas_behind_nginx_are_sticky_and_links_outlive_a_restart(new_tab, tmp_path):
    front, *ports = (free_port() for _ in range(3))
    shipped = shipped_site(front, ports)
    shipped = shipped.replace("add_header", "add_header X-Replica $upstream_addr; add_header")
    url = f"http://127.0.0.1:{front}/heedmap/"

    @contextlib.contextmanager
    def replicas():
        with (
            serving("--classroom", port=ports[0], path="heedmap/"),
            serving("--classroom", port=ports[1], path="heedmap/"),
            nginx(tmp_path, shipped, url),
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
        tab = new_tab(url, owner=False).open().type_sentence("I miss you.")
        assert offered_models(tab) == ["English → French", "Chinese → English"]
        tab.go_to("Lab").press("Break it").press("Switch off cross layer 1, head 1").go_to(
            "Decode"
        ).press("Step forward")
        link, shown = tab.page.url, tab.text(".player-picture")
        tab.page.close()
    with replicas():
        again = new_tab(link).open()
        assert again.text(".player-picture") == shown and "cross L1 H1 off" in again.text(
            ".experiment"
        )
        again.page.close()
