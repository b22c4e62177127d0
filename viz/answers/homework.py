"""What the Homework page asks. No right answer is ever sent to it."""

from dataclasses import dataclass

from msgspec import Struct

from viz.answers.question import ModelQuestion, PlainQuestion, Questions, Subject
from viz.homework.file import HandedIn, Short, homework_bytes
from viz.homework.keys import readings
from viz.homework.tasks import Task, set_tasks, tasks_digest, weights_digest
from viz.wire import Packed, pack


class Homework(Struct):
    tasks: list[Task]
    digest: str
    weights: str
    layers: int
    heads: int


@dataclass(frozen=True, kw_only=True)
class SetHomework(ModelQuestion):
    name: str = ""

    def answer(self, subject: Subject) -> Packed[Homework]:
        backend = subject.backend
        weights, tasks = weights_digest(backend), set_tasks(backend, self.name)
        sizes = backend.description.layers["cross"], backend.description.heads["cross"]
        return pack(Homework([each.task for each in tasks], tasks_digest(tasks), weights, *sizes))


@dataclass(frozen=True, kw_only=True)
class IsNumber(PlainQuestion):
    typed: Short = ""

    def answer(self) -> Packed[bool]:
        return pack(bool(readings(self.typed)))


@dataclass(frozen=True, kw_only=True)
class HandIn(PlainQuestion):
    work: HandedIn

    def answer(self) -> bytes:
        return homework_bytes(self.work)


QUESTIONS: Questions = {"homework": SetHomework, "is-number": IsNumber, "hand-in": HandIn}
