"""Starting the app from the command line or from a script."""

import asyncio
import contextlib
import socket
import tomllib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from model.backends.locate import BUNDLED_FOLDER
from model.support.errors import HeedmapError
from viz.server.catalog import CATALOG

if TYPE_CHECKING:
    from model.backends.base import Backend

_CONFIG = BUNDLED_FOLDER.parent / ".streamlit" / "config.toml"


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _check_address(host: str, port: int) -> None:
    if not isinstance(port, int) or not 0 <= port <= 65535:
        raise HeedmapError(f"There is no port {port!r}. Choose one from 1 to 65535.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except (OSError, UnicodeError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise HeedmapError(
            f"Cannot listen on {host}, port {port} ({reason}). Choose another host or port."
        ) from None


def serve(
    host: str,
    port: int | None,
    models: Sequence["str | Backend"],
    browser: bool,
    classroom: bool = False,
    path: str = "",
) -> None:
    with contextlib.suppress(RuntimeError):  # no event loop is running, as in a script
        asyncio.get_running_loop()
        raise HeedmapError("serve() is for scripts. In a notebook, end a cell with the model.")
    if CATALOG.settings.open_browser is not None:
        raise HeedmapError("The app can start only once in a process. Run the script again.")
    _check_address(host, port or 0)
    keys = [CATALOG.open(m, keep=True) if isinstance(m, str) else CATALOG.add(m) for m in models]
    CATALOG.settings.classroom, CATALOG.settings.open_browser = classroom, bool(browser)
    if keys:
        CATALOG.settings.default_model = keys[0]
    config = dict(_flatten(tomllib.loads(_CONFIG.read_text(encoding="utf-8"))))
    config |= {"server.address": host, "server.baseUrlPath": path.strip("/")}
    if port is not None:  # otherwise Streamlit takes the first free one from 8501
        config["server.port"] = port

    from app import app

    app.run(config=config)
