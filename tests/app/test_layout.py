"""Imports point one way, and only the right places know torch and Streamlit."""

import ast
import re
import tomllib

import heedmap
from tests.helpers import ROOT

SOURCES = [
    ROOT / "app.py",
    *(p for d in ("heedmap", "model", "viz") for p in (ROOT / d).rglob("*.py")),
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "import") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module, "from"


def importers(package):
    found = (p for p in SOURCES if any(name.split(".")[0] == package for name, _ in imports(p)))
    return {path.relative_to(ROOT).as_posix() for path in found}


def test_each_package_is_imported_only_where_it_belongs():
    assert {path.split("/")[0] for path in importers("torch")} == {"model"}
    assert all(path.startswith("model/backends/hub/") for path in importers("transformers"))
    assert all(path.startswith(("app.py", "viz/pages/")) for path in importers("streamlit"))
    assert all(path.startswith("heedmap/") for path in importers("heedmap"))
    # The one way back: a Trace draws itself, importing viz only when asked to.
    assert {path for path in importers("viz") if path.startswith("model/")} == {
        "model/trace/records.py"
    }


def test_our_imports_are_the_sort_that_the_wheel_rewrites():
    plain = [name for path in SOURCES for name, how in imports(path) if how == "import"]
    assert not [name for name in plain if name.split(".")[0] in ("app", "model", "viz")]


def test_the_public_names_are_deliberate():
    expected = [
        "Attention",
        "HeadScore",
        "HeedmapError",
        "Model",
        "Trace",
        "from_weights",
        "load",
        "load_trace",
        "record",
        "wrap",
    ]
    assert heedmap.__all__ == expected and all(getattr(heedmap, name) for name in expected)


def test_every_dependency_is_pinned_in_requirements():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pinned = re.findall(r"^([\w-]+)==", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    assert sorted(pinned) == sorted(re.split("[<>=]", each)[0] for each in declared)
