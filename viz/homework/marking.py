"""Marking files, by setting each student's tasks again and working out the answers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from model.support.errors import HeedmapError
from model.support.text import normalize
from viz.homework.file import ASK_AGAIN, HandedIn, read_homework
from viz.homework.tasks import identity, set_tasks, tasks_digest, weights_digest

if TYPE_CHECKING:
    from model.backends.base import Backend


@dataclass(frozen=True)
class MarkedAnswer:
    given: str
    expected: str
    is_right: bool


@dataclass
class Marked:
    path: Path
    work: HandedIn | None = None
    answers: list[MarkedAnswer] = field(default_factory=list)  # none if it could not be marked
    problem: str = ""


def _answers(backend: "Backend", work: HandedIn) -> list[MarkedAnswer]:
    if work.weights != weights_digest(backend):
        raise HeedmapError(
            "It was made with other weights. Mark it with the Heedmap that set it, or give that "
            "one's en-fr folder as --model."
        )
    tasks = set_tasks(backend, work.name)
    if work.tasks != tasks_digest(tasks):
        raise HeedmapError(
            "Its tasks are not the ones that this name gives, so the file or the model's code was "
            f"edited. {ASK_AGAIN}"
        )
    pairs = ((work.answers.get(each.task.name, ""), each.key()) for each in tasks)
    return [MarkedAnswer(given, str(key), key.accepts(given)) for given, key in pairs]


def _mark(backend: "Backend", path: Path) -> Marked:
    marked = Marked(path)
    try:
        marked.work = read_homework(path)
        marked.answers = _answers(backend, marked.work)
    except HeedmapError as error:
        marked.problem = str(error)
    return marked


def _note_repeated_names(rows: Sequence[Marked]) -> None:
    """Each is still marked, as only the lecturer knows which one counts."""
    by_name = defaultdict(list)
    for row in rows:
        if row.work and row.answers:
            by_name[identity(row.work.name)].append(row)
    for same in by_name.values():
        for row in same if same[1:] else ():
            others = ", ".join(str(other.path) for other in same if other is not row)
            row.problem = (
                f"The same name is in {others}. Count only one: the last row is the newest."
            )


def _order(row: Marked) -> tuple[str, ...]:
    """By name, so that one student's files are together, the oldest first. The nameless go last."""
    return ("0", normalize(row.work.name).casefold(), row.work.saved) if row.work else ("1",)


def mark_files(backend: "Backend", paths: Iterable[Path]) -> list[Marked]:
    rows = [_mark(backend, path) for path in paths]
    _note_repeated_names(rows)
    return sorted(rows, key=_order)
