import csv
import gzip
import io
import json
import tracemalloc
import zipfile
from xml.sax.saxutils import escape

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.support.errors import HeedmapError
from model.support.text import normalize
from model.training.corpus import files
from model.training.corpus.pairs import Hints, read_corpus
from model.training.corpus.split import split_off_dev, without_dev

PAIRS = [
    ("The kettle is warm.", "La bouilloire est tiède."),
    ('"Wait, please," she wrote.', '"Attendez", a-t-elle écrit.'),
    ('"An open quote.', "Un cœur ; un été."),
    ("NA", "null"),
    ("Salt & pepper, 3 < 4.", "Sel & poivre, 3 < 4."),
]
TSV = "".join(f"{a}\t{b}\n" for a, b in PAIRS)


def as_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def as_tmx(extra=""):
    units = "".join(
        f'<tu><tuv xml:lang="fr"><seg>{escape(b)}</seg></tuv>{extra}\n'
        f'<tuv xml:lang="en-GB"><seg><ph>&lt;b&gt;</ph>{escape(a)}</seg></tuv></tu>'
        for a, b in PAIRS
    )
    return (
        '<?xml version="1.0"?>\n<!DOCTYPE tmx SYSTEM "tmx14.dtd">\n'
        f'<tmx><header srclang="en-GB"/><body>{units}</body></tmx>'
    )


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return data.getvalue()


LAYOUTS = {
    "quoted tsv": as_csv([("english", "french"), *PAIRS], delimiter="\t", quoting=csv.QUOTE_ALL),
    "tsv with line breaks": as_csv(
        [(a.replace("e is", "e\nis"), b) for a, b in PAIRS], delimiter="\t"
    ),
    "spreadsheet tsv": as_csv(PAIRS, delimiter="\t"),
    "source is metadata": as_csv(
        [("english", "translation", "source"), *((a, b, "book") for a, b in PAIRS)]
    ),
    "language columns": as_csv(
        [
            ("source_lang", "target_lang", "sentence1", "sentence2"),
            *(("en", "fr", a, b) for a, b in PAIRS),
        ]
    ),
    "notes": as_csv([("target", "source", "notes"), *((b, a, f"seen {a}") for a, b in PAIRS)]),
    "title of two cells": as_csv([("Exported by", "Ana"), ("en", "fr"), *PAIRS]),
    "null first": '{"en": null, "fr": "Non."}\n{"fr": "Si."}\n'
    + "".join(json.dumps({"en": a, "fr": b}) + "\n" for a, b in PAIRS),
    "stray return": TSV.replace("kettle ", "kettle\r"),
    "regional source": as_tmx().replace('xml:lang="en-GB"', 'xml:lang="en"'),
    "placeholder": as_tmx().replace("kettle is", "kettle<ph>br</ph>is"),
    "tsv": TSV,
    "attribution": TSV.replace("\n", "\tCC-BY 2.0 (France) Attribution: #1\n"),
    "header": "English\tFrench\n" + TSV,
    "blank rows": "\n\t\n" + TSV.replace("\n", "\n\n"),
    "csv": as_csv(PAIRS),
    "semicolons": as_csv(PAIRS, delimiter=";"),
    "excel hint": "sep=;\n" + as_csv(PAIRS, delimiter=";"),
    "title": as_csv(
        [("My phrases", ""), ("Exported, again", "2026"), ("", ""), ("en", "fr"), *PAIRS]
    ),
    "title alone": as_csv([("My phrases",), *PAIRS]),
    "ids": as_csv([("id", "target", "source"), *((i, b, a) for i, (a, b) in enumerate(PAIRS))]),
    "line breaks": as_csv([(a.replace(" ", "\n", 1), b) for a, b in PAIRS]),
    "jsonl": "".join(json.dumps({"id": "7", "en": a, "fr": b}) + "\n" for a, b in PAIRS),
    "nested jsonl": "".join(
        json.dumps({"translation": {"en": a, "fr": b}}, ensure_ascii=False) + "\n" for a, b in PAIRS
    ),
    "tmx": as_tmx(),
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(*contents, **hints):
        names = [str(tmp_path / f"file{index}") for index in range(len(contents))]
        for name, content in zip(names, contents, strict=True):
            with open(name, "wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
        return read_corpus(names, Hints(**hints))

    return write_and_read


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_every_layout_and_encoding_gives_the_same_pairs(read, layout, encoding):
    for ending in ("\n", "\r\n", "\r")[: 2 if layout == "stray return" else 3]:
        data = LAYOUTS[layout].replace("\r\n", "\n").replace("\n", ending).encode(encoding)
        assert read(data).pairs == read(gzip.compress(data)).pairs == PAIRS


def test_two_aligned_files_and_reverse(read):
    sides = ["\n".join(side) for side in zip(*PAIRS, strict=True)]
    assert read(sides[0], sides[1] + "\n\n", reverse=True).pairs == [(b, a) for a, b in PAIRS]


THREE = TSV.replace("\n", "\tNoch ein Satz.\n")
UNKNOWN_HEADER = "Lesson one\tLeçon un\n" + "A cup.\tUne tasse.\n" * 5


@pytest.mark.parametrize(
    ("contents", "flag", "hints", "first"),
    [
        ([THREE], "--columns 1,2", {"columns": "3,1"}, ("Noch ein Satz.", PAIRS[0][0])),
        (
            [as_tmx('<tuv xml:lang="de"><seg>Ja.</seg></tuv>')],
            "--columns",
            {"columns": "en,de"},
            (PAIRS[0][0], "Ja."),
        ),
        (["a\0\tb\0\n" * 3], "--encoding utf-8", {"encoding": "utf-8"}, ("a", "b")),
        (
            ["id,text\n7,Sept.\n8,Huit.\n"],
            "one column of text.*--columns",
            {"columns": "1,2"},
            ("7", "Sept."),
        ),
        (
            ["english,translation,source\nA.,Un.,book\nB.,Bé.,web\n"],
            "--columns 1,2",
            {"columns": "1,2"},
            ("A.", "Un."),
        ),
        (
            [as_tmx('<tuv xml:lang="zh-CN"><seg>书。</seg></tuv>').replace('"fr"', '"zh-TW"')],
            "zh-cn.*--columns",
            {"columns": "en,zh-CN"},
            (PAIRS[0][0], "书。"),
        ),
        (["a\nb\nc\n", "x\ny\n"], "3 lines .* has 2.*--shortest", {"shortest": True}, ("a", "x")),
        ([UNKNOWN_HEADER], "--no-header", {"header": True}, ("A cup.", "Une tasse.")),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(read, contents, flag, hints, first):
    with pytest.raises(HeedmapError, match=flag):
        read(*contents)
    assert read(*contents, **hints).pairs[0] == first


def test_the_report_names_the_direction_and_says_nothing_of_real_quotes(read):
    speech = 'en\tfr\n"Go.""Now."\t"Va."\n"Yes," she said.\tOui.\n'
    corpus = read(speech, reverse=True)
    assert list(corpus.report()) == ["pairs: 2", "columns: fr -> en"]
    assert corpus.pairs[0] == ('"Va."', '"Go.""Now."')


@pytest.mark.parametrize(
    ("encoding", "targets"),
    [
        ("cp1250", ["Dziękuję za herbatę.", "Książka leży na stole.", "Gdzie są moje buty?"]),
        ("cp1254", ["Çay için teşekkür ederim.", "Kitap masanın üstünde.", "Ayakkabım nerede?"]),
        ("big5", ["謝謝你的茶。", "這本書在桌子上。", "我的鞋子在哪裡?"]),
        ("gbk", ["谢谢你的茶。", "这本书在桌子上。", "我的鞋子在哪里?"]),
    ],
)
def test_a_legacy_encoding_is_read_and_named(read, encoding, targets):
    pairs = list(
        zip(["Thanks for the tea.", "The book is here.", "My shoes?"], targets, strict=True)
    )
    corpus = read(as_csv(pairs).encode(encoding))
    assert corpus.pairs == pairs and "--encoding" in corpus.notes[0]


@pytest.mark.parametrize("word", ["BMW", "MZ", "OTTO"])
def test_text_may_begin_like_a_picture_a_program_or_a_font(read, word):
    assert read(f"{word} won.\t{word} a gagné.\n{TSV}").pairs[1:] == PAIRS


def test_a_named_encoding_that_does_not_fit_names_the_line(read):
    with pytest.raises(HeedmapError, match="line 16, is not valid utf-8"):
        read(TSV.encode() * 3 + b"caf\xe9\tx\n", encoding="utf-8")


@pytest.mark.parametrize(("encoding", "word"), [("iso-8859-2", "Żółć"), ("shift_jis", "猫です")])
def test_tmx_is_read_in_its_declared_encoding(read, encoding, word):
    unit = f'<tuv xml:lang="en"><seg>A.</seg></tuv><tuv xml:lang="xx"><seg>{word}</seg></tuv>'
    text = f'<?xml version="1.0" encoding="{encoding}"?><tmx><body><tu>{unit}</tu></body></tmx>'
    assert read(text.encode(encoding)).pairs == [("A.", word)]


def test_a_word_list_keeps_an_entry_that_looks_like_a_header(read):
    words = [("Tea", "Thé"), ("Milk", "Lait"), ("English", "Anglais"), ("Red", "Rouge")]
    assert read(as_csv(words, delimiter="\t")).pairs == words


def test_a_stray_return_does_not_put_aligned_files_out_of_step(read):
    assert read("a\rb\nc\nd e\n", "A B\nC\nD\rE\n").pairs == [
        ("a b", "A B"),
        ("c", "C"),
        ("d e", "D E"),
    ]


@pytest.mark.parametrize("first_sheet", [[], ["Notes"], ["Exported on", "2020-01-31"]])
def test_a_download_and_a_workbook_read_as_they_are(read, first_sheet):
    assert read(zipped({"_about.txt": "About.", "fra.txt": LAYOUTS["attribution"]})).pairs == PAIRS
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(first_sheet)
    sheet = book.create_sheet("Phrases")
    book.create_sheet("Later").append(["One more.", "Encore un."])
    for row in [("My phrases",), (), ("id", "en", "fr"), *((i, *p) for i, p in enumerate(PAIRS))]:
        sheet.append(row)
    book.save(saved)
    corpus = read(saved.getvalue())
    assert corpus.pairs == PAIRS and "'Phrases'" in corpus.notes[0]


def workbook(rows):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize("before", [[None] * 63, [7] * 63, [None] * 70])
def test_sentences_past_the_last_column_are_named_as_the_cause(read, before):
    with pytest.raises(HeedmapError, match="past column 64"):
        read(workbook([*before, *pair] for pair in PAIRS))


def test_other_cells_past_the_last_column_are_only_noted(read):
    corpus = read(workbook([*pair, *[None] * 70, "seen"] for pair in PAIRS))
    assert corpus.pairs == PAIRS and "first 64 columns" in corpus.notes[0]


def test_running_out_of_memory_is_named_as_the_cause(read, monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError

    monkeypatch.setattr("openpyxl.load_workbook", exhausted)
    monkeypatch.setattr("chardet.detect", exhausted)
    for content in (TSV, workbook(PAIRS)):
        with pytest.raises(HeedmapError, match=r"Memory ran out while reading .*file0"):
            read(content)


def test_the_preview_shows_what_a_guessed_encoding_changes(read):
    plain = "Tea.\tTe.\n" * 9
    mixed = read(f"{plain}Warm.\tTiède.\n".encode() + "Coffee.\tCafé.\n".encode("cp1252"))
    assert "--encoding" in mixed.notes[0]
    assert mixed.preview() == mixed.pairs[:3] + mixed.pairs[-2:]
    aligned = read("茶。\n" * 10, ("Tea.\n" * 9 + "It is £5.\n").encode("cp1252"), reverse=True)
    assert aligned.preview()[-1] == aligned.pairs[-1]
    assert read(f"{plain}Warm.\tTiède.\n").preview() == [("Tea.", "Te.")] * 5


@pytest.mark.parametrize("layout", ["tsv", "csv", "jsonl"])
def test_blank_lines_take_memory_in_proportion(read, layout, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 200_000)  # reading reserves this much
    tracemalloc.start()
    corpus = read("\n" * 100_000 + LAYOUTS[layout], encoding="utf-8")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert corpus.pairs == PAIRS and peak < 30 * 100_000


def test_skipped_rows_are_counted_with_their_lines(read):
    assert list(read(TSV + "alone\n\tseul\na\tb\tc\n").report()) == [
        "pairs: 5",
        "skipped: 1 (too few columns), at line 6",
        "skipped: 1 (one side is empty), at line 7",
        "skipped: 1 (too many columns), at line 8",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("One sentence.\nWell, another.\nA third.\nA fourth.\nA fifth.\n", "no two columns"),
        (TSV + "x" * 30_000, "line 6, has 30000 characters"),
        ('a,b\nc,d\n"e,f\ng,h\n', "line 3, has a quote mark"),
        (zipped({"a.tsv": TSV, "b.tsv": TSV}), "2 files of data"),
        (zipped({"xl/workbook.xml": "?"}), "damaged workbook"),
        (gzip.compress(TSV.encode())[:-9], "damaged gzip"),
        (b"PK\x03\x04....", "damaged gzip or zip"),
        (as_tmx()[:-9], "not valid XML"),
        ('<?xml version="1.0"?><!DOCTYPE tmx [<!ENTITY a "b">]><tmx>&a;</tmx>', "entities"),
    ],
)
def test_unreadable_files_say_why(read, content, message):
    with pytest.raises(HeedmapError, match=message):
        read(content)


def test_the_size_limit_holds_after_unpacking(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(HeedmapError, match="limit of 1 MB"):
        read(gzip.compress(b"a\tb\n" * 2**20))


CELL = st.text(st.characters(exclude_categories=["Cs", "Cc"]), max_size=12).map(
    lambda text: f"a{text}."
)


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=6), st.sampled_from(",;"))
def test_whatever_a_spreadsheet_writes_comes_back(read, pairs, delimiter):
    written = as_csv([("source", "target"), *pairs], delimiter=delimiter)
    assert read(written).pairs == [tuple(map(normalize, pair)) for pair in pairs]


@given(st.binary(max_size=60))
def test_any_bytes_give_pairs_or_a_message(read, data):
    try:
        assert read(data).pairs
    except HeedmapError as error:
        assert "file0" in str(error)


@given(st.lists(st.tuples(st.integers(0, 150), st.integers(0, 150)), min_size=20, max_size=80))
def test_the_dev_split_shares_no_sentence_with_training(numbers):
    pairs = [(f"s{a}", f"t{b}") for a, b in numbers]
    train, dev = split_off_dev(pairs)
    assert sorted(train + dev) == sorted(pairs)
    assert {s for pair in train for s in pair}.isdisjoint(s for pair in dev for s in pair)
    assert without_dev(pairs, dev) == train
    assert without_dev(pairs, [(f"{a.upper()}.", f"{b.upper()} !") for a, b in dev]) == train


def test_a_pile_of_marks_costs_only_its_own_line(read):
    corpus = read("a" + "\u0301\u0323" * 5000 + "\tb\n" + TSV)
    assert corpus.pairs == PAIRS and corpus.skipped == {"over 100 marks on one letter": [1]}
