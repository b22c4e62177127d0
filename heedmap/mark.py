"""`heedmap mark`."""

import argparse
import glob
from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from heedmap.console import warn
from model.backends.locate import load_backend
from model.support.errors import HeedmapError
from model.support.files import checked_path, write_atomically
from model.support.threads import use_cores
from model.support.wording import counted
from viz.homework.marking import mark_files
from viz.homework.spreadsheet import marks_csv, marks_workbook
from viz.homework.tasks import weights_digest

MOST_FILES = 5000
_WRITERS = {".csv": marks_csv, ".xlsx": marks_workbook}


def _named(name: str) -> Iterator[Path]:
    """A file, or all in a folder. Windows' shells leave patterns for the program to expand."""
    given = checked_path(name)
    paths = [given] if given.exists() else sorted(map(Path, glob.glob(str(given))))
    if not paths:
        raise HeedmapError(f"There is no file or folder {name}. Check the path.")
    for path in paths:
        if path.is_dir():  # glob leaves out hidden files, such as those that macOS adds
            inside = sorted(glob.glob("**", root_dir=path, recursive=True))
            yield from filter(Path.is_file, map(path.joinpath, inside))
        else:
            yield path


def _files(names: Sequence[str], output: Path) -> list[Path]:
    found = {path.resolve(): path for name in names for path in _named(name)}
    found.pop(output.resolve(), None)  # the last run's marks may be in the same folder
    if not 0 < len(found) <= MOST_FILES:
        raise HeedmapError(
            f"That is {counted(len(found), 'file')}. Give from 1 to {MOST_FILES:,} homework files, "
            "or the folder that holds them."
        )
    return list(found.values())


def _output(name: str | None) -> Path:
    output = checked_path(name or "marks.csv")
    if output.suffix.lower() not in _WRITERS or output.is_dir() or not output.parent.is_dir():
        raise HeedmapError(f"Give -o a .csv or .xlsx file in a folder that exists, not {output}.")
    if not name and output.exists():
        raise HeedmapError(f"{output} is here already. To replace it, give -o {output}.")
    return output


def mark_command(args: argparse.Namespace) -> int:
    output = _output(args.output)
    files, backend = _files(args.files, output), load_backend(args.model)
    weights_digest(backend)  # refuses a model that cannot have set homework
    use_cores(1)
    rows = mark_files(backend, tqdm(files, "Marking", unit="file", disable=None, leave=False))
    write_atomically(output, _WRITERS[output.suffix.lower()](rows))
    for row in rows:
        if row.problem:
            warn(f"{row.path}: {row.problem}")
    marked = sum(bool(row.answers) for row in rows)
    print(f"Marked {marked:,} of {counted(len(rows), 'file')}, and wrote {output}")
    return 0 if marked else 1
