"""The browser views' files, read once and kept compressed."""

import gzip
import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

WEB = Path(__file__).resolve().parent / "web"
PLOTLY = "plotly.min.js"
STYLES = "styles.css"


@cache
def asset_paths() -> dict[str, Path]:
    """Every file that may be served. A request can only pick from this list."""
    paths = {path.relative_to(WEB).as_posix(): path for path in sorted(WEB.rglob("*.js"))}
    plotly = find_spec("plotly")
    assert plotly is not None and plotly.origin is not None
    return paths | {PLOTLY: Path(plotly.origin).parent / "package_data" / PLOTLY}


def read_asset(name: str) -> bytes:
    if name == STYLES:
        return b"\n".join(path.read_bytes() for path in sorted((WEB / "styles").glob("*.css")))
    return asset_paths()[name].read_bytes()


@cache
def compressed_asset(name: str) -> tuple[bytes, str]:
    """The gzipped file and its ETag."""
    content = read_asset(name)
    return gzip.compress(content, 3, mtime=0), f'"{hashlib.sha256(content).hexdigest()[:20]}"'
