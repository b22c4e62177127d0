"""Puts everything under `heedmap/` in the wheel.

In the checkout, `model`, `viz` and `app` are top-level names. Installed, they would collide
with a user's own model.py or app.py, so they move, and the imports are rewritten to match.
"""

import re
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

MOVED = ("app.py", "model", "viz", "checkpoints", ".streamlit/config.toml", "LICENSE")
_IMPORT = re.compile(rb"^(\s*from )(model|viz|app)\b", re.MULTILINE)


class MoveUnderHeedmap(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.staging = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        root, package = Path(self.root), Path(self.staging.name)
        for name in (*MOVED, "heedmap"):
            origin = root / name
            for path in [origin] if origin.is_file() else origin.rglob("*"):
                if path.is_file() and "__pycache__" not in path.parts:
                    content = path.read_bytes()
                    if path.suffix == ".py":
                        content = _IMPORT.sub(rb"\1heedmap.\2", content)
                    copy = package / path.relative_to(origin if name == "heedmap" else root)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    copy.write_bytes(content)
        build_data["force_include"][str(package)] = "heedmap"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.staging.cleanup()
