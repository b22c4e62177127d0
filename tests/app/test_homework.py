"""Setting the homework, reading the answers, and `heedmap mark`."""

import csv
import json
import re
import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from heedmap.cli import main
from model.analysis.heads import HeadScore
from model.support.errors import HeedmapError
from tests.helpers import FIXTURES, unpack
from viz.answers.homework import HandIn, SetHomework
from viz.answers.question import Subject
from viz.homework.file import HandedIn, read_homework
from viz.homework.keys import HeadKey, NumberKey, readings
from viz.homework.tasks import set_tasks, tasks_digest
from viz.lesson import PLACEHOLDER, load_captions

STORED = FIXTURES / "homework-v1.json"


def numbers(listed):
    return torch.tensor(json.loads(listed.replace("−", "-")), dtype=torch.float64)


def worked_out(model, task):
    """The answer, from the task's wording alone, by torch and the public API."""
    slots = task["slots"]
    trace = model.trace(slots["text"]) if "text" in slots else None
    words = [token.label for token in trace.predicted] if trace else []
    match task["name"]:
        case "score":
            return f"{numbers(slots['q']) @ numbers(slots['k']) / 2}"
        case "softmax":
            return f"{numbers(slots['scores']).softmax(0)[1]:.2f}".replace(".", ",")
        case "weight":
            layer = trace.attention("encoder", int(slots["layer"]))
            row = layer.weights[int(slots["head"]), layer.query_tokens.index(slots["word"])]
            return f"{row.max():.2f}"
        case "mask":
            return str(len(words) * (len(words) - 1) // 2)
        case "alignment":
            best = model.find_links(trace, slots["output"], slots["source"], kind="cross")[0]
            return f"cross.{best.layer}.{best.head}"
        case "probability":
            return f"{trace.steps[words.index(slots['word'])].chosen.probability:.0%}"
        case "effect":
            ids = [token.id for token in trace.predicted][: words.index(slots["word"]) + 1]

            def left(head):
                forced = {"target": ids, "max_new_tokens": len(ids), "ablate": [head]}
                return model.trace(slots["text"], **forced).steps[-1].chosen.probability

            heads = [(a.kind, a.layer, head) for a in trace.attentions for head in range(8)]
            return ".".join(map(str, min(heads, key=left)))
    sizes = [int(slots[name]) for name in ("layers", "shared", "tokens", "width")]
    return f"{torch.empty(2, *sizes, dtype=torch.half, device='meta').nbytes / 1e6:.1f} MB"


def hand_in(model, path, name, answer=lambda task: "1"):
    sheet = unpack(SetHomework(name=name).answer(Subject("en-fr", model._backend)))["header"]
    answers = {task["name"]: answer(task) for task in sheet["tasks"]}
    work = HandedIn(name, "2027-01-05 09:30", sheet["weights"], sheet["digest"], answers)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(HandIn(work=work).answer())


def marks(folder, *words):
    assert main(["mark", *map(str, words), "-o", str(folder / "marks.csv")]) == 0
    with (folder / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_answers_worked_out_from_the_wording_get_full_marks(model, tmp_path):
    hand_in(model, tmp_path / "a.json", "王小明", lambda task: worked_out(model, task))
    (row,) = marks(tmp_path, tmp_path / "a.json")
    assert (row["name"], row["mark"], row["out of"], row["problem"]) == ("王小明", "8", "8", "")


def test_the_first_version_of_the_file_is_marked(tmp_path):
    (row,) = marks(tmp_path, STORED)
    assert (row["mark"], row["mask"], row["cache"], row["softmax"]) == ("6", "0", "0", "1")
    assert (row["mask: given"], row["mask: right"], row["cache: given"]) == ("28", "36", "")


def test_a_name_decides_the_tasks_however_it_is_typed(model):
    def digest(name):
        return tasks_digest(set_tasks(model._backend, name))

    assert digest(" ada\u00a0 ＬOVELACE\u200b") == read_homework(STORED).tasks != digest("Ada L")
    for name, reason in ((" \u200b", "is empty"), ("a" * 81, "at most 80")):
        with pytest.raises(HeedmapError, match=reason):
            digest(name)


def test_answers_differ_between_students_and_every_slot_is_filled(model):
    sheets = [set_tasks(model._backend, str(number)) for number in range(6)]
    for same_task in zip(*sheets, strict=True):
        assert len({str(each.key()) for each in same_task}) >= 3
        wording = load_captions("en")[f"task.{same_task[0].task.name}"]
        assert all(set(PLACEHOLDER.findall(wording)) == set(each.task.slots) for each in same_task)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((each, {0.5}) for each in ("0.5", "0,5", "50%", " 50 % ", ".5", "1/2", "½", "０。５")),
        *((each, {-2.5}) for each in ("-2.5", "−2,5", "-5/2", "= -2.50")),
        *((each, {1208.5}) for each in ("1,208.5", "1.208,5", "1 208,5 MB", "1'208.5mb")),
        ("1,208", {1208, 1.208}),
        ("0,125", {0.125}),
        *((each, {36}) for each in ("36.", "36 scores", "36개", "36 个")),
        *(
            (each, set())
            for each in ("", ".", "-", "nan", "inf", "1/0", "0.4 or 0.5", "1,2,3", "2 GB")
        ),
    ],
)
def test_numbers_as_people_type_them(typed, meant):
    assert set(readings(typed)) == meant


@given(st.text("0123456789.,-+/% ٣²e", max_size=12) | st.text(max_size=40))
def test_no_text_breaks_the_reader(typed):
    assert all(abs(number) < float("inf") for number in readings(typed))


def test_rounding_and_near_ties_are_allowed_for_and_no_more():
    share = NumberKey(0.474, 0.011, is_share=True)
    assert all(map(share.accepts, ("0.47", "0,48", "47", "47.4%")))
    assert not any(map(share.accepts, ("0.49", "0.5", "0.47%", "")))
    assert not NumberKey(0.5, 0.011).accepts("50")
    ranked = [HeadScore("cross", 1, head, score) for head, score in enumerate((0.9, 0.89, 0.8))]
    assert HeadKey(ranked, 0.02).best == ["cross.1.0", "cross.1.1"]


def test_each_bad_file_has_its_row_and_the_rest_are_marked(tmp_path):
    text = STORED.read_text()
    files = {
        "ada/first.json": (text.encode(), "same name is in .*again"),
        "ada/again.txt": (text.replace("Ada Love", "ADA love").encode("utf-16"), "same name"),
        "cut.json": (text[:150].encode(), "damaged"),
        "typed.json": (text.replace('"17"', "17").encode(), "damaged"),
        "renamed.json": (text.replace("Ada", "Eve").encode(), "not the ones that this name gives"),
        "nameless.json": (text.replace("Ada Lovelace", "").encode(), "name is empty"),
        "weights.json": (text.replace("ea293", "00000").encode(), "other weights"),
        "newer.json": (text.replace('"version": 1', '"version": 2').encode(), "Upgrade"),
        "essay.pdf": (b"%PDF-1.7 \xff" * 10**5, "not a Heedmap homework file"),
        "list.json": (b"[" * 10**4, "not a Heedmap homework file"),
        "all.ZIP": (b"PK", "Unpack it"),
        "empty.json": (b"", "empty"),
    }
    (tmp_path / "ada").mkdir()
    (tmp_path / ".DS_Store").touch()
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    # The next run finds this one's marks in its folder.
    assert main(["mark", str(tmp_path / "cut.json"), "-o", str(tmp_path / "marks.csv")]) == 1
    rows = {row["file"]: row for row in marks(tmp_path, tmp_path, tmp_path / "*.json")}
    assert len(rows) == len(files)
    for name, (_, reason) in files.items():
        row = rows[str(tmp_path / name)]
        assert re.search(reason, row["problem"]), name
        assert row["mark"] == ("6" if name.startswith("ada/") else "")


def test_names_and_answers_stay_text(model, tmp_path):
    names = {"0042": "'0042", "=1+1": "'=1+1", "MAR-3": "'MAR-3", 'Ó "Lí", Jr': 'Ó "Lí", Jr'}
    for index, name in enumerate(reversed(names)):
        hand_in(model, tmp_path / "in" / f"{index}.json", name, lambda _: "@SUM(A1)\x07")
    rows = marks(tmp_path, tmp_path / "in")
    assert [row["name"] for row in rows] == list(names.values())
    assert {(row["mark"], row["mask: given"]) for row in rows} == {("0", "'@SUM(A1) ")}
    assert main(["mark", str(tmp_path / "in"), "-o", str(tmp_path / "marks.xlsx")]) == 0
    cells = load_workbook(tmp_path / "marks.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in names]


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["absent.json"], "is here already"),
        (["absent.json", "-o", "new.csv"], "no file or folder absent.json"),
        (["nothing", "-o", "new.csv"], "That is 0 files"),
        (["ada.json", "-o", "ada.json"], "a .csv or .xlsx file"),
        (["ada.json", "-o", "absent/new.csv"], "folder that exists"),
    ],
)
def test_mark_refuses_before_it_starts(words, reason, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(STORED, "ada.json")
    (tmp_path / "nothing").mkdir()
    (tmp_path / "marks.csv").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    assert main(["mark", *words]) == 1 and reason in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before
