"""Compiling the libraries' modules beforehand, which a browser would do at every visit.

Bytecode belongs to one version of Python, so Node.js runs Pyodide itself to make it.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from model.support.errors import HeedmapError

_IN_NODE = """
const { loadPyodide } = await import("./pyodide.mjs");
const python = await loadPyodide();
python.mountNodeFS("/site", process.cwd());
python.runPython(process.argv[1]);
"""
# Only what start-up imports is compiled, since bytecode is larger than its source.
_IN_PYODIDE = """
import pathlib, re, sys
sys.path[:0], sys.dont_write_bytecode = ["/site/libraries.zip.d", "/site/heedmap.zip"], True
__import__("{package}viz.site.host", fromlist=["Host"]).Host()
__import__("{package}model.analysis.effects"), __import__("{package}model.backends.translator")
paths = [getattr(module, "__file__", None) or "" for module in list(sys.modules.values())]
import py_compile
pattern = re.compile(r"(python\\d+.zip|libraries.zip.d)/(.+[.]py)$")
for found in filter(None, map(pattern.search, paths)):
    folder = "python_stdlib.zip.d" if found[1].startswith("python") else found[1]
    if (source := pathlib.Path("/site", folder, found[2])).exists():
        mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
        py_compile.compile(source, f"{{source}}c", found[2], True, invalidation_mode=mode)
        source.unlink()
"""


def precompiled(files: Mapping[str, bytes], package: str) -> dict[str, dict[str, bytes]]:
    """The content of the two archives of libraries, with bytecode in place of some sources."""
    if not (node := shutil.which("node")):
        raise HeedmapError("Building a site needs Node.js. Install it, and run this again.")
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        unpacked = {n: Path(folder, f"{n}.d") for n in ("python_stdlib.zip", "libraries.zip")}
        for name, inside in unpacked.items():
            shutil.unpack_archive(Path(folder, name), inside)
        script = _IN_PYODIDE.format(package=package)
        words = [node, "--input-type=module", "--eval", _IN_NODE, script]
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if "Error" in line[:40]]
            raise HeedmapError(
                f"The site's Python does not start ({' '.join(errors[-1:])[:300]}). Use Node.js 20 "
                "or later, and undo any edit to the model's code that this names."
            )
        return {
            name: {
                path.relative_to(inside).as_posix(): path.read_bytes()
                for path in inside.rglob("*")
                if path.is_file()
            }
            for name, inside in unpacked.items()
        }
