"""Streamlit's index.html, with tags that preload the views' files."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Match, Route
from starlette.types import Scope

from viz.assets import PLOTLY, STYLES, asset_paths
from viz.pages import internals
from viz.pages.lifecycle import base_path
from viz.server.routes import PREFIX

_SHARED_MODULES = (
    "embedded.js",
    "shell.js",
    "core/",
    "fields/",
    "frame/",
    "generated/",
    "homework/",
    "draw/",
    "views/",
)
_WITHOUT_STREAMLIT = ("frame/local.js", "frame/packed.js")


@cache
def _start_page(page: str) -> str:
    """Without early downloads the browser would idle while torch loads, and only then fetch."""
    web = f"./{PREFIX}/web/"  # relative, since a proxy may have taken a prefix off the path
    needed = (*_SHARED_MODULES, f"pages/{page}.js")
    modules = (n for n in asset_paths() if n.startswith(needed) and n not in _WITHOUT_STREAMLIT)
    downloads = (
        f'<script async id="heedmap-plotly" src="{web}{PLOTLY}" onerror="this.remove()"></script>'
        f'<link rel="preload" as="style" href="{web}{STYLES}">'
    ) + "".join(f'<link rel="modulepreload" href="{web}{name}">' for name in modules)
    return internals.start_page("Heedmap", downloads)


def _serve(page: str, _: Request) -> Response:
    return HTMLResponse(_start_page(page), headers={"Cache-Control": "no-cache"})


def _go_home(request: Request) -> Response:
    return RedirectResponse(f"./?{request.url.query}".removesuffix("?"))


class _PageRoute(Route):
    """One path under the app's sub-path, which is not known until the server starts."""

    def __init__(self, path: str, serve: Callable[[Request], Response]) -> None:
        super().__init__(f"/{{base:path}}{path}", serve)
        self.own_path = path

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        exact = scope.get("path") == base_path() + self.own_path
        return super().matches(scope) if exact else (Match.NONE, {})


def page_routes(pages: Sequence[str]) -> list[Route]:
    """The first page is the home page. Streamlit does not know it by name, but people guess it."""
    home, *others = pages
    return [
        _PageRoute("", partial(_serve, home)),
        _PageRoute(home, _go_home),
        *(_PageRoute(page, partial(_serve, page)) for page in others),
    ]
