"""Streamlit's own start page, told where the server is."""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import streamlit as st
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Route

from viz.pages.lifecycle import base_path


@cache
def _start_page() -> str:
    # Opened at /decode, Streamlit would first guess that /decode is the server's root,
    # and log two failed requests.
    hints = (
        "<script>window.__streamlit = "
        f"{{BACKEND_BASE_URL: location.origin + {json.dumps(base_path())}}}</script>"
    )
    page = (Path(st.__file__).parent / "static" / "index.html").read_text(encoding="utf-8")
    return page.replace("<head>", f"<head>{hints}", 1).replace(">Streamlit<", ">Heedmap<")


def _serve(_: Request) -> HTMLResponse:
    return HTMLResponse(_start_page(), headers={"Cache-Control": "no-cache"})


def page_routes(names: Iterable[str]) -> list[Route]:
    return [Route(f"/{{base:path}}{name}", _serve) for name in names]
