"""Imports point one way, and only the right places know torch and Streamlit."""

import ast
import graphlib
import re
import sys
import tomllib
from collections import defaultdict
from functools import cache

import heedmap
from tests.helpers import ROOT

SOURCES = [
    ROOT / "app.py",
    *(p for d in ("heedmap", "model", "viz") for p in (ROOT / d).rglob("*.py")),
]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


@cache
def nodes(path):
    return list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def imports(path):
    for node in nodes(path):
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


def test_the_papers_files_need_only_each_other_and_torch():
    paper = {module_name(path): path for path in (ROOT / "model").glob("*.py")}
    allowed = {"torch", "sentencepiece", *sys.stdlib_module_names}
    needed = {name for path in paper.values() for name, _ in imports(path)}
    assert {name for name in needed - paper.keys() if name.split(".")[0] not in allowed} == set()


def test_there_is_no_import_circle():
    """Imports inside functions and those for types count too."""
    ours = {module_name(path): path for path in SOURCES}
    graph = {name: set() for name in ours}
    for name, path in ours.items():
        for node in nodes(path):
            for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                inner = f"{node.module}.{alias.name}"
                graph[name] |= {inner if inner in ours else node.module} & ours.keys()
    # The stated exception: a Trace saves, draws and searches itself, with modules that know it.
    helpers = ("viz.", "model.trace.file", "model.analysis.finding")
    graph["model.trace.records"] -= {n for n in ours if n.startswith(helpers)}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(ours)


def test_no_two_parts_of_viz_import_each_other():
    graph = defaultdict(set)
    for path in (ROOT / "viz").glob("*/**/*.py"):
        part = module_name(path).split(".")[1]
        graph[part] |= {n.split(".")[1] for n, _ in imports(path) if n.startswith("viz.")} - {part}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("answers") < order.index("export") < order.index("server")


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
        "check",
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
    assert sorted(pinned) == sorted(re.split("[<>=~\\[]", each)[0] for each in declared)
