"""Streamlit's own start page, told where the server is and what the views will need."""

import html
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import streamlit as st
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Match, Route
from starlette.types import Scope

from viz.pages.lifecycle import base_path
from viz.server.assets import PLOTLY, STYLES, asset_paths
from viz.server.routes import PREFIX

_SHARED_MODULES = ("embedded.js", "shell.js", "core/", "fields/", "draw/", "views/")


def _early_downloads(page: str) -> str:
    """Without these the browser would idle while torch loads, and only then begin to fetch."""
    web = html.escape(f"{base_path()}{PREFIX}/web/")
    modules = (n for n in asset_paths() if n.startswith((*_SHARED_MODULES, f"pages/{page}.js")))
    return (
        f'<script async id="heedmap-plotly" src="{web}{PLOTLY}" onerror="this.remove()"></script>'
        f'<link rel="preload" as="style" href="{web}{STYLES}">'
    ) + "".join(f'<link rel="modulepreload" href="{web}{name}">' for name in modules)


@cache
def _start_page(page: str) -> str:
    # Opened at /decode, Streamlit would first guess that /decode is the server's root,
    # and log two failed requests.
    root = (
        "<script>window.__streamlit = "
        f"{{BACKEND_BASE_URL: location.origin + {json.dumps(base_path())}}}</script>"
    )
    text = (Path(st.__file__).parent / "static" / "index.html").read_text(encoding="utf-8")
    text = text.replace("<head>", f"<head>{root}", 1).replace(">Streamlit<", ">Heedmap<")
    return text.replace("</head>", f"{_early_downloads(page)}</head>", 1)


class _PageRoute(Route):
    """One path under the app's sub-path, which is not known until the server starts."""

    def __init__(self, page: str, path: str) -> None:
        def serve(_: Request) -> HTMLResponse:
            return HTMLResponse(_start_page(page), headers={"Cache-Control": "no-cache"})

        super().__init__(f"/{{base:path}}{path}", serve)
        self.own_path = path

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        exact = scope.get("path") == base_path() + self.own_path
        return super().matches(scope) if exact else (Match.NONE, {})


def page_routes(pages: Sequence[str]) -> list[Route]:
    """The first page is the home page."""
    return [_PageRoute(page, page if index else "") for index, page in enumerate(pages)]
