"""The copy that `make` installs must not clash with what students call their own files."""

import sys

import pytest

from tests.helpers import SENTENCE, run


@pytest.mark.full
def test_heedmap_imports_beside_a_students_own_files(tmp_path, trace):
    for name in ("model", "viz", "app"):
        (tmp_path / f"{name}.py").write_text("MINE = True\n")
    script = (
        "import model, heedmap, viz, app; assert model.MINE and viz.MINE and app.MINE; "
        f"trace = heedmap.load().trace({SENTENCE!r}); trace._repr_html_(); print(trace.output)"
    )
    status, output, error = run("-c", script, command=[sys.executable], cwd=tmp_path)
    assert (status, output.strip()) == (0, trace.output), error
