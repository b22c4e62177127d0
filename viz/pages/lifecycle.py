"""What happens once, when the server starts."""

import contextlib
import gc
import os
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator

import psutil
import streamlit as st

from model.support.errors import HeedmapError
from model.trace.request import Request
from viz.assets import PLOTLY, compressed_asset
from viz.pages import internals
from viz.server.access import is_loopback
from viz.server.catalog import CATALOG
from viz.server.queues import QUICK


def base_path() -> str:
    """Where the app is served, such as "/" or "/heedmap/"."""
    inner = str(st.get_option("server.baseUrlPath") or "").strip("/")
    return f"/{inner}/" if inner else "/"


def _url(host: str) -> str:
    bracketed = f"[{host}]" if ":" in host else host
    return f"http://{bracketed}:{st.get_option('server.port')}{base_path()}"


def join_links() -> list[str]:
    """Addresses at which others can reach this server, read from its network interfaces."""
    address = st.get_option("server.address") or "0.0.0.0"
    if address not in ("0.0.0.0", "::"):
        return [] if is_loopback(address) else [_url(address)]
    found = (each for addresses in psutil.net_if_addrs().values() for each in addresses)
    hosts = (each.address for each in found if each.family == socket.AF_INET)
    return [_url(host) for host in hosts if not is_loopback(host)]


def _wants_browser() -> bool:
    if CATALOG.settings.open_browser is not None:
        return CATALOG.settings.open_browser
    # Our config file always says headless. Only the user's own flag means it.
    return internals.is_from_config_file("server.headless") or not st.get_option("server.headless")


def _warm_up() -> None:
    """Import torch and trace the first example while the browser is still loading."""
    key = CATALOG.settings.default_model
    with contextlib.suppress(HeedmapError):  # the page will show it
        CATALOG.trace(key, Request(CATALOG.backend(key).description.examples[0]))
    gc.freeze()  # torch's many objects never die, so collections can skip them


@contextlib.asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    internals.never_look_up_own_address()
    address = st.get_option("server.address") or "0.0.0.0"
    CATALOG.settings.classroom |= not is_loopback(address) or os.getenv("HEEDMAP_CLASSROOM") == "1"
    QUICK.submit("start", _warm_up)
    threading.Thread(target=compressed_asset, args=(PLOTLY,), daemon=True).start()

    here = _url("127.0.0.1" if address in ("0.0.0.0", "::") else address)
    print(f"Heedmap is at {here}  (Ctrl-C stops it)", flush=True)
    if CATALOG.settings.classroom:
        print(f"Classroom mode. Students join at {' or '.join(join_links()) or here}", flush=True)
    if _wants_browser():
        threading.Thread(target=webbrowser.open, args=(here,), daemon=True).start()
    yield
