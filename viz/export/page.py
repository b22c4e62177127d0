"""One HTML file that holds the views and their data, and needs no server or network."""

import base64
import html
import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from model.trace.records import Trace
from viz import bundle
from viz.assets import PLOTLY, STYLES, asset_paths, compressed_asset, read_asset
from viz.flow import pack_flow
from viz.lesson import load_captions
from viz.wire import pack

if TYPE_CHECKING:
    from model.backends.base import Backend

# (question, its arguments, the bytes that the server would have sent)
Recorded = tuple[str, dict[str, object], bytes]
NOTEBOOK_HEIGHT = 720
DATA_ID = "heedmap-data"
_RELATIVE_IMPORT = re.compile(r'(from |import\()"(\.[^"]+\.js)"')
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; font-src data:; "
    "script-src 'unsafe-inline' data: blob:"
)
_MAY_DOWNLOAD = " 'wasm-unsafe-eval'; worker-src blob:; connect-src 'self'"  # from its own host
FONT = Path(__file__).resolve().parent / "font"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


@cache
def _font_style() -> str:
    """The app's own font, with its licence. Text might not fit in a fallback font."""
    licence = (FONT / "OFL.txt").read_text(encoding="utf-8")
    font = _base64((FONT / "SourceSansVF-Upright.woff2").read_bytes())
    return (
        f'/* {licence} */\n@font-face {{ font-family: "Source Sans 3"; font-weight: 200 900; '
        f"src: url(data:font/woff2;base64,{font}); }}"
    )


def _module_url(name: str) -> str:
    """A data: URL cannot resolve a relative import, even by a map, so each gets a bare name."""

    def absolute(found: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), found[2]))
        return f'{found[1]}"heedmap/{target}"'

    source = _RELATIVE_IMPORT.sub(absolute, read_asset(name).decode())
    return f"data:text/javascript;base64,{_base64(source.encode())}"


def standalone_html(
    title: str,
    pages: Sequence[str],
    context: Mapping[str, object],
    answers: Sequence[Recorded],
    entry: str = "standalone.js",
    downloads: bool = False,
) -> str:
    imports = {f"heedmap/{name}": _module_url(name) for name in asset_paths() if name != PLOTLY}
    data = {
        **context,
        "pages": pages,
        "plotly": _base64(compressed_asset(PLOTLY)[0]),
        "answers": [(name, arguments, _base64(answer)) for name, arguments, answer in answers],
    }
    # With no "<" left in it, nothing a user typed can close the script element.
    embedded = json.dumps(data).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}{_MAY_DOWNLOAD * downloads}">
<title>{html.escape(title)}</title><link rel="icon" href="data:,">
<style>{_font_style()}</style>
<style>{read_asset(STYLES).decode()}</style>
</head><body class="heedmap-standalone"><main id="heedmap"><p class="opening">Opening Heedmap…
<span>If this stays, turn on JavaScript, or use a browser from 2024 or later.</span></p></main>
<script type="importmap">{json.dumps({"imports": imports})}</script>
<script type="application/json" id="{DATA_ID}">{embedded}</script>
<script type="module">
// Pictures measure their labels, so the font comes first.
await document.fonts.load('1em "Source Sans 3"').catch(() => {{}});
await import("heedmap/{entry}");
</script>
</body></html>
"""


def explore_html(trace: Trace, link: str = "", backend: "Backend | None" = None) -> str:
    """Explore and Decode for one trace. It opens on the view that `link`'s parameters name."""
    text = trace.request.text
    origin: dict[str, object] = {"model": trace.model, "request": {"text": text}}
    answers: list[Recorded] = [
        ("captions", {"language": "en"}, pack(load_captions("en"))),
        ("trace", origin, bundle.whole(trace)),
        ("flow", origin, pack_flow(trace, backend)),
    ]
    context: dict[str, object] = {"model": trace.model, "sentences": [text], "link": link}
    title = f"Heedmap: {text[:60] or trace.model}"
    is_recording = not (trace.encoder or trace.decoder)  # it has no output to decode
    return standalone_html(
        title, ("explore",) if is_recording else ("explore", "decode"), context, answers
    )


def notebook_html(trace: Trace) -> str:
    """The same page in a frame of its own, so that any number can share a notebook."""
    return (
        f'<iframe title="Heedmap" sandbox="allow-scripts allow-downloads" '
        f'style="width:100%;height:{NOTEBOOK_HEIGHT}px;border:0" '
        f'srcdoc="{html.escape(explore_html(trace))}"></iframe>'
    )
