"""Fails when Streamlit changes a private part that viz/pages/internals.py relies on."""

import inspect
import re

import pytest
from streamlit import config, net_util
from streamlit.web.server import server_util

from tests.helpers import ROOT
from viz.pages import internals


@pytest.fixture(scope="module")
def frontend():
    return b"".join(path.read_bytes() for path in (internals.STATIC / "static/js").glob("*.js"))


def test_the_start_page_takes_our_additions_and_has_relative_addresses(frontend):
    page = internals.start_page("Ours", "<!--ours-->")
    assert "<title>Ours</title>" in page and "<!--ours--></head>" in page
    assert f"<body>{internals.STYLE}" in page
    assert page.index("BACKEND_BASE_URL") < page.index('src="./static/js/')
    assert b"BACKEND_BASE_URL" in frontend and b"__streamlit" in frontend


def test_every_element_that_we_restyle_is_still_named_so(frontend):
    names = set(re.findall(r'data-testid="(\w+)"', internals.STYLE))
    assert len(names) > 5
    gone = [n for n in names if not re.search(rb"[\"'`]%s[\"'`]" % n.encode(), frontend)]
    assert not gone and b"data-stale" in frontend


def test_it_still_says_where_an_option_was_set(monkeypatch):
    option = config.get_config_options()["server.headless"]
    monkeypatch.setattr(option, "where_defined", "command-line argument or environment variable")
    assert not internals.is_from_config_file("server.headless")
    monkeypatch.setattr(option, "where_defined", config.get_config_files("config.toml")[0])
    assert internals.is_from_config_file("server.headless")


def test_a_foreign_origin_causes_no_look_up(monkeypatch):
    for name in ("get_external_ip", "get_internal_ip"):
        monkeypatch.setattr(net_util, name, pytest.fail)  # and put the real one back afterwards
        assert f"net_util.{name}" in inspect.getsource(server_util.is_url_from_allowed_origins)
    internals.never_look_up_own_address()
    assert not server_util.is_url_from_allowed_origins("http://elsewhere.invalid")


def test_no_other_file_reaches_into_streamlit():
    private = re.compile(r"from streamlit\b|import streamlit\.|data-testid|__streamlit|\.st[A-Z]")
    sources = [ROOT / "app.py", *(ROOT / "heedmap").rglob("*"), *(ROOT / "viz").rglob("*")]
    users = {
        path.name
        for path in sources
        if path.suffix in (".py", ".js", ".css") and private.search(path.read_text("utf-8"))
    }
    assert users == {"internals.py", "internals.css"}
