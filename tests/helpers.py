import contextlib
import http.client
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
HEEDMAP = (sys.executable, "-m", "heedmap")
SENTENCE = "I bought a red car yesterday."
TIRED = "The animal didn't cross the street because it was too tired."
WIDE = TIRED.replace("tired", "wide")
LONG = (
    "When the old teacher finally arrived at the small village school on Monday morning, the "
    "children who had been waiting outside in the cold rain ran happily into the classroom."
)
MARKUP = 'x<i>y & "z" </s> <br> $5 and $6 **w** :red[q]'
INJECTION = "</script><img src=x> ![a](b)"
TOKEN = "the-tests-own-token"  # of every server that `running` starts
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual, expected, atol=tolerance, rtol=0)


def run(*words, command=HEEDMAP, stdin=b"", cwd=ROOT, env=None):
    done = subprocess.run(
        [*command, *map(str, words)],
        input=stdin,
        capture_output=True,
        cwd=cwd,
        timeout=600,
        env=os.environ | (env or {}),
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def javascript_export(module, name):
    """A constant from one of the browser's modules."""
    script = f"import('./viz/web/{module}').then((m) => console.log(JSON.stringify(m.{name})))"
    status, output, errors = run("-e", script, command=["node"])
    assert status == 0, errors
    return json.loads(output)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def download_models(*names):
    from model.backends.hub.cache import cached_folder
    from model.backends.hub.download import download
    from model.backends.hub.suggested import full_name

    for name in map(full_name, names):
        assert cached_folder(name) or download(name, lambda _: None)


def no_downloads(folder):
    """The environment of a process that finds no model in its cache."""
    return {"HF_HOME": str(folder), "HF_HUB_CACHE": str(folder)}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def fetch(url, body=None, headers=None):
    with _DIRECT.open(urllib.request.Request(url, body, headers or {}), timeout=120) as response:
        return response.read(), response.headers


def get(url, headers=None):
    """The response itself, with no redirect followed."""
    parts = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=120)) as connection:
        connection.request("GET", f"{parts.path}?{parts.query}", headers=headers or {})
        return connection.getresponse()


def owner_cookie(url, token=TOKEN):
    """The name and value of the cookie that the owner's link sets."""
    name, value = get(f"{url}?owner={token}").headers["Set-Cookie"].partition(";")[0].split("=")
    return name, value


def sign_in(tab):
    """Make a browser tab the owner's."""
    name, value = owner_cookie(tab.url.partition("?")[0])
    cookie = {"name": name, "value": value, "domain": "127.0.0.1", "path": "/", "httpOnly": True}
    tab.context.add_cookies([cookie])
    return tab


@contextlib.contextmanager
def running(command, health_url, cwd=ROOT, env=None, is_ours=True):
    """Start a server, wait until it answers, and yield its log. Ours must log no traceback."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        with log.open("wb") as sink:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                stdout=sink,
                stderr=sink,
                env=os.environ | {"HEEDMAP_TOKEN": TOKEN} | (env or {}),
            )
        try:
            deadline = time.monotonic() + 180
            while True:
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                with contextlib.suppress(OSError):
                    fetch(health_url)
                    break
                time.sleep(0.1)
            yield log
            assert not (is_ours and "Traceback" in log.read_text()), log.read_text()
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()
            process.wait()


@contextlib.contextmanager
def serving(*flags, port=None, path="", command=HEEDMAP, **options):
    port = port or free_port()
    url = f"http://127.0.0.1:{port}/{path}"
    words = [*command, "serve", "--no-browser", "--port", str(port), "--base-path", path, *flags]
    with running(words, f"{url}_stcore/health", **options):
        yield url


@contextlib.contextmanager
def streamlit_run(script, *flags):
    port = free_port()
    words = ["run", script, "--server.port", str(port), "--server.headless", "true", *flags]
    with running(
        [sys.executable, "-m", "streamlit", *words], f"http://127.0.0.1:{port}/_stcore/health"
    ):
        yield f"http://127.0.0.1:{port}/"


@contextlib.contextmanager
def static_host(folder):
    """Yield its address and its log, which has a line for each request."""
    port = free_port()
    words = ["-m", "http.server", str(port), "--bind", "127.0.0.1", "--directory", folder]
    url = f"http://127.0.0.1:{port}/"
    with running([sys.executable, *words], url, is_ours=False) as log:
        yield url, log


class Refused(Exception):
    pass


def unpack(data):
    (length,) = struct.unpack("<I", data[:4])
    return json.loads(data[4 : 4 + length])


def ask_bytes(url, question, visitor="tester", headers=None, **arguments):
    sent = {"X-Heedmap-Visitor": visitor} | (headers or {})
    data, received = fetch(f"{url}_heedmap/ask/{question}", json.dumps(arguments).encode(), sent)
    if "X-Heedmap-Refusal" in received:
        raise Refused(data.decode())
    return data


def ask(url, question, **arguments):
    return unpack(ask_bytes(url, question, **arguments))["header"]
