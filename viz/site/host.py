"""What runs in the visitor's browser. web/site/worker.js hands it the page's questions."""

from pathlib import Path

import msgspec

from model.backends.locate import load_backend
from model.support.errors import HeedmapError
from viz.answers import homework, lab, lesson, qr, survey, views
from viz.answers.question import PlainQuestion, Questions, Subject, decoded
from viz.site import stand_ins
from viz.site.stand_ins.sentencepiece import TABLES, Table

TABLE = "tokenizer.json"
# These need a library that the browser lacks, or a second model. All but "file" are recorded.
_ELSEWHERE = ("file", "captions", "chapters", "code", "demos", "senses")
QUESTIONS: Questions = {
    name: question
    for module in (views, lesson, lab, survey, homework, qr)
    for name, question in module.QUESTIONS.items()
    if name not in _ELSEWHERE
}


def _interleave_halves(path: Path) -> None:
    """Undo what `model_archive` did to the weights."""
    halves = path.read_bytes()
    whole, middle = bytearray(len(halves)), (len(halves) + 1) // 2
    whole[0::2], whole[1::2] = halves[:middle], halves[middle:]
    path.write_bytes(whole)


class Host:
    def __init__(self) -> None:
        stand_ins.install()
        self._subjects: dict[str, Subject] = {}

    def open(self, name: str, folder: str) -> None:
        from model.backends.checkpoint import TOKENIZER, WEIGHTS

        _interleave_halves(Path(folder, WEIGHTS))
        table = msgspec.json.decode(Path(folder, TABLE).read_bytes(), type=Table)
        TABLES[Path(folder, TOKENIZER).read_bytes()] = table
        self._subjects[name] = Subject(name, load_backend(folder))

    def ask(self, name: str, body: str) -> bytes | str:
        """The answer, or else the words of a refusal."""
        try:
            question = decoded(body.encode(), QUESTIONS[name])
            if isinstance(question, PlainQuestion):
                return bytes(question.answer())
            return bytes(question.answer(self._subjects[question.model]))
        except HeedmapError as error:
            return str(error)
