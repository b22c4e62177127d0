"""The owner's secret, and what the server says and does as it starts."""

import re
import socket
import stat
from types import SimpleNamespace

import pytest
from starlette.requests import HTTPConnection

from tests.helpers import until
from viz.answers.chat import CHAT_MODEL
from viz.pages import lifecycle
from viz.server import catalog, network
from viz.server.access import Owner


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("HEEDMAP_TOKEN", "HEEDMAP_CLASSROOM", "SPACE_ID"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def started():
    owner = Owner()
    owner.load_secrets()
    return owner


def follow(owner, link, scheme="http"):
    path, _, query = link.partition("?")
    scope = {"type": "http", "scheme": scheme, "path": path, "headers": []}
    return owner.sign_in(HTTPConnection(scope | {"query_string": query.encode()}))


def cookie(response):
    return {"cookie": response.headers["set-cookie"].partition(";")[0]}


def test_the_link_sets_a_cookie_and_leaves_the_token_behind():
    owner = started()
    response = follow(owner, f"/class/decode?text=a+b&owner={owner.token}&token=3")
    assert response.headers["location"] == "./decode?text=a+b&token=3"
    assert owner.token not in str(response.headers) and owner.sent(cookie(response))
    assert re.search("HttpOnly.*SameSite=strict$", response.headers["set-cookie"])
    secure = follow(owner, owner.link("/"), "https").headers
    assert secure["location"] == "./" and "Secure" in secure["set-cookie"]


@pytest.mark.parametrize("given", ["", "wrong", "%FF%00é"])
def test_a_wrong_token_sets_nothing(given):
    response = follow(started(), f"/?owner={given}")
    assert response.status_code == 403 and "set-cookie" not in response.headers


def test_only_the_cookie_makes_an_owner_and_only_from_our_own_pages():
    owner, here = started(), {"host": "127.0.0.1:8501"}
    signed = cookie(follow(owner, owner.link("/")))
    assert owner.sent(here | signed | {"origin": "http://127.0.0.1:8501"})
    assert not owner.sent(here | signed | {"origin": "http://127.0.0.1:9000"})
    assert not owner.sent(here) and not owner.sent(here | {"cookie": signed["cookie"][:-1] + "é"})


def test_a_restart_ends_the_link_and_keeps_the_cookie(home):
    first, second = started(), started()
    assert second.sent(cookie(follow(first, first.link("/"))))
    assert follow(second, first.link("/")).status_code == 403
    secret = home / ".heedmap" / "cookie-secret"
    assert stat.S_IMODE(secret.stat().st_mode) == 0o600
    secret.unlink()
    assert not started().sent(cookie(follow(first, first.link("/"))))


def test_it_starts_with_no_home_to_write_in(home, monkeypatch):
    monkeypatch.setenv("HOME", str(home / "missing"))
    owner = started()
    signed = cookie(follow(owner, owner.link("/")))
    assert owner.sent(signed) and not started().sent(signed)


@pytest.fixture
def start(monkeypatch, capsys):
    """Announce a server that does not listen, on a simulated network."""
    adapters = {"first": "169.254.7.9", "lo": "127.0.0.1", "vm": "10.0.3.1", "wifi": "192.168.1.5"}
    found = {n: [SimpleNamespace(family=socket.AF_INET, address=a)] for n, a in adapters.items()}
    monkeypatch.setattr(network.psutil, "net_if_addrs", lambda: found)
    monkeypatch.setattr(network, "_default_route_address", lambda: adapters["wifi"])
    monkeypatch.setattr(lifecycle, "OWNER", Owner())
    monkeypatch.setattr(lifecycle, "CATALOG", catalog.Catalog())
    lifecycle.CATALOG.settings.open_browser = False

    def announce(address="127.0.0.1"):
        options = {"server.address": address, "server.port": 8501}
        monkeypatch.setattr(lifecycle.st, "get_option", options.get)
        lifecycle.announce()
        return capsys.readouterr().out

    return announce


def test_the_browser_is_started_with_a_link_that_works_once(start, monkeypatch):
    opened = []
    monkeypatch.setattr(lifecycle.webbrowser, "open", opened.append)
    lifecycle.CATALOG.settings.open_browser = True
    printed = re.search(r"\S+owner=\w+", start())[0]
    until(lambda: opened)
    links = [*opened, *opened, printed, printed]
    assert [follow(lifecycle.OWNER, link).status_code for link in links] == [303, 403, 303, 303]


def test_a_chosen_token_is_neither_printed_nor_stored(start, monkeypatch, home):
    monkeypatch.setenv("HEEDMAP_TOKEN", "my long & secret")
    assert "secret" not in start() and not list(home.iterdir())
    assert started().sent(cookie(follow(lifecycle.OWNER, "/?owner=my+long+%26+secret")))


def test_a_token_that_could_be_guessed_unlocks_nothing(start, monkeypatch):
    monkeypatch.setenv("HEEDMAP_TOKEN", "class2026")
    assert "at least 16 characters" in start()
    assert follow(lifecycle.OWNER, "/?owner=class2026").status_code == 403


def test_no_token_reaches_the_log_of_a_space(start, monkeypatch):
    monkeypatch.setenv("SPACE_ID", "lecturer/heedmap")
    printed = start()
    assert "set HEEDMAP_TOKEN" in printed and lifecycle.OWNER.token not in printed


@pytest.mark.parametrize(
    ("value", "on"), [("1", True), ("true", True), ("Yes", True), ("0", False), ("False", False)]
)
def test_the_environment_sets_classroom_mode(start, monkeypatch, value, on):
    monkeypatch.setenv("HEEDMAP_CLASSROOM", value)
    assert ("Classroom mode" in start()) == on


def test_a_class_joins_at_the_default_routes_address(start, monkeypatch):
    assert "Students join at http://192.168.1.5:8501/ or" in start("0.0.0.0")
    assert lifecycle.join_links()[0] == "http://192.168.1.5:8501/"
    monkeypatch.setattr(network, "_default_route_address", str)
    assert network.lan_addresses() == ["10.0.3.1", "192.168.1.5", "169.254.7.9"]


def test_the_route_is_read_from_the_system(monkeypatch):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as ours:
        ours.bind(("127.0.0.1", 0))
        monkeypatch.setattr(network, "_OFF_THIS_NETWORK", ours.getsockname())
        assert network._default_route_address() == "127.0.0.1"
        with pytest.raises(BlockingIOError):
            ours.recv(1, socket.MSG_DONTWAIT)


@pytest.mark.parametrize("classroom", [True, False])
@pytest.mark.parametrize("downloaded", [True, False])
def test_a_class_gets_the_chat_model_once_it_is_downloaded(classroom, downloaded, monkeypatch):
    monkeypatch.setattr(catalog, "is_downloaded", lambda _: downloaded)
    models = catalog.Catalog()
    models.settings.classroom = classroom
    offered = CHAT_MODEL in models.usable_keys(owner=False, look_in_cache=True)
    assert offered == models.knows(CHAT_MODEL, owner=False) == (classroom and downloaded)
    assert not models.knows("gpt2", owner=False)
