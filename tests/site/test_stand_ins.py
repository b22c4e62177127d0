"""Every question that the static site answers, on its stand-ins and on the real libraries."""

import io
import json
import re
import struct
import sys
from functools import cache

import numpy as np
import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st

from model.backends.checkpoint import TOKENIZER, load_checkpoint
from model.backends.locate import BUNDLED_FOLDER, load_backend
from model.support.errors import HeedmapError
from model.support.text import normalize
from tests.helpers import FIXTURES, LONG, MARKUP, SENTENCE, TIRED, WIDE, close, run, unpack
from viz.answers.question import PlainQuestion, Subject, decoded
from viz.site import archives
from viz.site.host import QUESTIONS
from viz.site.stand_ins import nn, torch
from viz.site.stand_ins.sentencepiece import TABLES, SentencePieceProcessor

FOLDERS = {name: BUNDLED_FOLDER / name for name in ("en-fr", "zh-en")}
FOLDERS["toy"] = FIXTURES / "checkpoint-v1"
BROKEN = {
    "ablate": [["cross", 1, 2], ["encoder", 0, 0]],
    "block": [["encoder", 1, 2], ["decoder", 0, 0]],  # the second leaves a query with no key
    "scaling": False,
}
REQUESTS = [
    {},
    {"text": LONG},
    {"text": MARKUP + " 안녕"},
    {"text": " "},
    {"switches": BROKEN},
    {"switches": {"positions": False, "causal": False}},
    {"target": "Hier"},
    {"search": {"strategy": "beam", "beams": 3}},
    *(
        {"search": {"strategy": "sample", "temperature": 1.5, "top_k": k, "top_p": p, "seed": k}}
        for k, p in ((0, 1), (7, 1), (40, 0.8))
    ),
    {"model": "zh-en", "text": "這本Python書很有趣。"},
    {"model": "toy", "text": "3 1 4 2"},
]
WORK = {"name": "Ada", "saved": "now", "weights": "0", "tasks": "1", "answers": {"mask": "3"}}
PATCH = {"method": "patch", "other": WIDE, "answer": "L'animal", "against": "Le chien"}
ASKED = [
    *((name, {"request": request}) for name in ("trace", "flow") for request in REQUESTS),
    *((name, {}) for name in ("anatomy", "shuffle", "leak", "about", "direct", "lens")),
    *((name, {"layer": 1}) for name in ("weights", "alignment-effects")),
    ("arrays", {"names": ["encoder/1/feed_forward/hidden", "cross/2/3/norms"]}),
    ("links", {"kind": "cross", "query": 4, "key": 4}),
    ("rescore", {"request": {"switches": BROKEN}}),
    *(("effects", {"batch": batch}) for batch in (0, 8)),
    ("effects", {"options": {"place": [4, 5]}, "batch": 7}),
    ("effects", {"request": {"text": TIRED}, "options": PATCH, "batch": 2}),
    *(("find-heads", {"model": "toy", "pattern": each}) for each in ("induction", "alignment")),
    ("survey-line", {}),
    ("survey", {"keys": ["0" * 24], "pattern": "self"}),
    ("homework", {"name": "Ada"}),
    ("is-number", {"typed": "0,5"}),
    ("hand-in", {"work": WORK}),
    ("qr", {"text": "http://127.0.0.1/"}),
]
# It runs what a site holds, and any library that a browser lacks fails to import.
IN_A_BROWSER = """
import json, secrets, sys
from pathlib import Path
folder = Path(sys.argv[1])
sys.path.insert(0, str(folder / "code"))
class Absent:
    def find_spec(name, *_):
        if name.split(".")[0] not in (*sys.stdlib_module_names, *sys.argv[2:]):
            raise ModuleNotFoundError(f"The static site has no {name}.")
sys.meta_path.insert(0, Absent)
secrets.token_hex = lambda size: "00" * size
from viz.site.host import Host
host = Host()
for model in (folder / "models").iterdir():
    host.open(model.name, str(model))
for index, (name, body) in enumerate(json.load(sys.stdin)):
    answer = host.ask(name, body)
    (folder / str(index)).write_bytes(answer if isinstance(answer, bytes) else answer.encode())
print(*(name.replace(".", "/") + "/" for name in sys.modules))
"""


def body_of(arguments):
    request = {"text": SENTENCE} | arguments.get("request", {})
    return json.dumps({"model": request.pop("model", "en-fr")} | arguments | {"request": request})


def write_out(archive, folder):
    for name, content in archives.unzipped(io.BytesIO(archive)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


@pytest.fixture(scope="module")
def stood_in(tmp_path_factory):
    """The folder that holds each answer, under its place in ASKED."""
    folder = tmp_path_factory.mktemp("site")
    write_out(archives.our_code(), folder / "code")
    for name, path in FOLDERS.items():
        write_out(archives.model_archive(path, load_checkpoint(path)), folder / "models" / name)
    asked = json.dumps([(name, body_of(arguments)) for name, arguments in ASKED]).encode()
    present = ["model", "viz", *(wheel.name for wheel in archives.WHEELS)]
    status, imported, errors = run(
        "-c", IN_A_BROWSER, folder, *present, command=[sys.executable], stdin=asked, cwd=folder
    )
    assert (status, errors) == (0, ""), errors
    assert imported and not [name for name in imported.split() if archives.UNUSED.search(name)]
    return folder


@cache
def real_subject(name):
    subject = Subject(name, load_backend(FOLDERS[name]))
    object.__setattr__(subject.backend.description, "name", name)
    return subject


def real_answer(name, arguments):
    question = decoded(body_of(arguments).encode(), QUESTIONS[name])
    subject = () if isinstance(question, PlainQuestion) else (real_subject(question.model),)
    try:
        return question.answer(*subject)
    except HeedmapError as error:
        return str(error).encode()


def assert_alike(ours, real, where=""):
    if isinstance(real, dict):
        assert ours.keys() == real.keys(), where
        for key in real:
            assert_alike(ours[key], real[key], f"{where}/{key}")
    elif isinstance(real, list):
        assert len(ours) == len(real), where
        for index, pair in enumerate(zip(ours, real, strict=True)):
            assert_alike(*pair, f"{where}/{index}")
    else:
        assert ours == (pytest.approx(real, abs=3e-4) if isinstance(real, float) else real), where


def arrays_of(answer):
    start = 4 + struct.unpack("<I", answer[:4])[0]
    return {
        name: np.frombuffer(answer, kind, rows * columns, start + offset).astype(float)
        for name, (kind, rows, columns, offset) in unpack(answer)["arrays"].items()
    }


def test_every_question_is_asked():
    assert {name for name, _ in ASKED} == set(QUESTIONS)


@pytest.mark.parametrize("index", range(len(ASKED)), ids=lambda i: f"{i} {ASKED[i][0]}")
def test_the_answers_agree(stood_in, index, monkeypatch):
    monkeypatch.setattr("secrets.token_hex", lambda size: "00" * size)
    if ASKED[index][0] == "survey":
        real_answer("survey-line", {})
    ours, real = (stood_in / str(index)).read_bytes(), real_answer(*ASKED[index])
    if not real[4:].startswith(b'{"header"'):  # a file, or a refusal
        assert ours == real and re.match(rb"\{|.PNG|The text is empty", real)
        return
    assert_alike(unpack(ours), unpack(real))
    arrays = arrays_of(ours)
    for name, expected in arrays_of(real).items():
        close(arrays[name], expected, 1 if name.endswith("thumbnails") else 3e-4)


@pytest.mark.parametrize(
    ("use", "named"),
    [
        (lambda: torch.einsum, r"torch\.einsum.*torch\.py"),
        (lambda: torch.zeros(2).std, r"Tensor\.std.*tensor\.py"),
        (lambda: torch.zeros(2) ** 2, r"Tensor\.__pow__.*tensor\.py"),
        (lambda: nn.GELU, r"torch\.nn\.GELU.*nn\.py"),
        (lambda: nn.functional.gelu, r"functional\.gelu.*nn\.py"),
        (lambda: nn.Linear(1, 1).train, r"Module\.train.*nn\.py"),
    ],
)
def test_a_new_call_says_what_to_add_and_where(use, named):
    with pytest.raises(AttributeError, match=named):
        use()


@cache
def tokenizers(name):
    serialized = (FOLDERS[name] / TOKENIZER).read_bytes()
    TABLES[serialized] = archives.tokenizer_table(serialized)
    real = sentencepiece.SentencePieceProcessor(model_proto=serialized)
    return SentencePieceProcessor(serialized), real


@pytest.mark.parametrize("name", FOLDERS)
@given(
    st.lists(
        st.integers(260, 10**5) | st.text(max_size=4) | st.sampled_from(" 書哈a1."), max_size=40
    )
)
def test_text_is_split_as_sentencepiece_splits_it(name, parts):
    ours, real = tokenizers(name)
    spelled = (p if isinstance(p, str) else real.id_to_piece(p % len(real)) for p in parts)
    text = normalize("".join(spelled))
    ids = real.encode(text)
    assert ours.encode(text) == ids and ours.normalize(text) == real.normalize(text)
    assert ours.decode([2, *ids, 3]) == real.decode([2, *ids, 3])
