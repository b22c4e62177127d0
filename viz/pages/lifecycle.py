"""What happens once, when the server starts."""

import contextlib
import gc
import os
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator

import streamlit as st

from model.support.errors import HeedmapError
from model.trace.request import Request
from viz.assets import PLOTLY, compressed_asset
from viz.pages import internals
from viz.server.access import OWNER, PARAMETER, SHORTEST_TOKEN
from viz.server.catalog import CATALOG
from viz.server.costs import QUICK
from viz.server.network import is_loopback, lan_addresses

OPEN_FILES = 10_240  # the most that every macOS allows
_NO = ("", "0", "false", "no", "off")


def base_path() -> str:
    """Where the app is served, such as "/" or "/heedmap/"."""
    inner = str(st.get_option("server.baseUrlPath") or "").strip("/")
    return f"/{inner}/" if inner else "/"


def _url(host: str) -> str:
    bracketed = f"[{host}]" if ":" in host else host
    return f"http://{bracketed}:{st.get_option('server.port')}{base_path()}"


def join_links() -> list[str]:
    """Addresses at which others can reach this server, the likeliest first."""
    address = st.get_option("server.address") or "0.0.0.0"
    if address not in ("0.0.0.0", "::"):
        return [] if is_loopback(address) else [_url(address)]
    return list(map(_url, lan_addresses()))


def _wants_browser() -> bool:
    if CATALOG.settings.open_browser is not None:
        return CATALOG.settings.open_browser
    # Our config file always says headless. So only a flag from the user stops the browser.
    return internals.is_from_config_file("server.headless") or not st.get_option("server.headless")


def _warm_up() -> None:
    """Import torch and trace the first example while the browser is still loading."""
    key = CATALOG.settings.default_model
    with contextlib.suppress(HeedmapError):  # the page will show it
        CATALOG.trace(key, Request(CATALOG.backend(key).description.examples[0]))
    gc.freeze()  # torch's many objects are never freed, so collections can skip them


def _raise_open_file_limit() -> None:
    """A tab holds four descriptors, and macOS starts a program with a limit of 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < OPEN_FILES:
            most = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def _how_to_sign_in(url: str) -> str:
    """A chosen token is never printed, and nor is any on a Space, which keeps output as a log."""
    chosen = os.getenv("HEEDMAP_TOKEN")
    if chosen == OWNER.token:
        return f"use your private link: {url}?{PARAMETER}=$HEEDMAP_TOKEN"
    if chosen or os.getenv("SPACE_ID"):
        return f"set HEEDMAP_TOKEN to a secret of at least {SHORTEST_TOKEN} characters and restart."
    return f"use your private link: {OWNER.link(url)}"


def announce() -> None:
    """Set classroom mode and the owner's secrets, print the links, and open the owner's browser."""
    address = st.get_option("server.address") or "0.0.0.0"
    asked = os.getenv("HEEDMAP_CLASSROOM", "").strip().lower() not in _NO
    CATALOG.settings.classroom |= asked or not is_loopback(address)
    OWNER.load_secrets()

    here = _url("127.0.0.1" if address in ("0.0.0.0", "::") else address)
    print(f"Heedmap is at {here}  (Ctrl-C stops it)")
    if CATALOG.settings.classroom:
        print(f"Classroom mode. Students join at {' or '.join(join_links()) or here}")
    print(f"To download models and open folders, {_how_to_sign_in(here)}", flush=True)
    if _wants_browser():
        link = OWNER.single_use_link(here)
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()


@contextlib.asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    internals.never_look_up_own_address()
    _raise_open_file_limit()
    QUICK.submit("start", _warm_up)
    threading.Thread(target=compressed_asset, args=(PLOTLY,), daemon=True).start()
    announce()
    yield
