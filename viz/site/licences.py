"""The licence of everything that a site hands to its visitors, as one text."""

import json
import re
from collections.abc import Iterator, Mapping
from importlib.metadata import files
from pathlib import Path

from viz.export.page import FONT
from viz.site.archives import ROOT, from_npm, unzipped
from viz.site.packages import LICENCE_TEXTS, PYODIDE, WHEELS, Package

HEADING = "Heedmap's static site is made of the parts below."
_LICENCE = re.compile(r"\.dist-info/.*(licen[cs]e|copying)", re.IGNORECASE)


def _parts(
    packages: Mapping[Package, Path], models: Mapping[str, Path]
) -> Iterator[tuple[str, str]]:
    def standard(name: str) -> str:
        found = json.loads(from_npm(packages[LICENCE_TEXTS], f"licenses/{name}.json"))
        return str(found["licenseText"])

    yield "Heedmap", (ROOT / "LICENSE").read_text(encoding="utf-8")
    for name, folder in models.items():
        if (card := folder / "README.md").is_file():  # it credits the training data
            yield f"The model {name}", card.read_text(encoding="utf-8", errors="replace")
    source = "Its source is at https://github.com/pyodide/pyodide."
    yield f"Pyodide {PYODIDE.version}. {source}", standard("MPL-2.0")
    owner = "Copyright (c) 2001 Python Software Foundation; All Rights Reserved."
    yield f"Python, in Pyodide. {owner}", standard("Python-2.0.1")
    owners = "Copyright (c) the Emscripten authors; Rich Felker and others."
    yield f"Emscripten and musl, in Pyodide. {owners}", standard("MIT")
    for wheel in WHEELS:
        for name, text in unzipped(packages[wheel]):
            if _LICENCE.search(name):
                yield name.replace(".dist-info", ""), text.decode(errors="replace")
    for path in files("plotly") or ():
        if _LICENCE.search(str(path)):
            yield "Plotly", path.read_text(encoding="utf-8")
    yield "Source Sans", (FONT / "OFL.txt").read_text(encoding="utf-8")


def licences(packages: Mapping[Package, Path], models: Mapping[str, Path]) -> bytes:
    parts = (f"{'=' * 72}\n{title}\n\n{text.strip()}\n" for title, text in _parts(packages, models))
    # The mark tells a browser the encoding, which a static host may not.
    return "\n".join([HEADING + "\n", *parts]).encode("utf-8-sig")
