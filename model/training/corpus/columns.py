"""Finding a table's header, and which two of its columns hold the sentences."""

import re
from collections import Counter
from collections.abc import Sequence

from model.support.errors import HeedmapError
from model.support.text import normalize

_SOURCE = {"source", "src", "input", "original", "from", "front", "原文", "원문"}
_TARGET = {"target", "tgt", "trg", "output", "translation", "to", "back", "译文", "번역"}
_OTHER = set(
    """
    sentence text phrase traduction id attribution en eng english anglais englisch fr fra fre
    french français francais de deu ger german deutsch es spa spanish español it ita italian
    italiano pt por portuguese nl nld dutch ru rus russian zh zho cmn chinese mandarin ja jpn
    japanese ko kor korean ar ara arabic hi hin hindi tr turkish pl polish sv swedish vi
    vietnamese uk ukrainian 中文 英文 英语 汉语 한국어 영어 日本語
    """.split()
)
_NOT_A_SENTENCE = re.compile(r"[\d.,:/ -]*|CC[- ]BY.*|https?://\S+")
_HEADER_WITHIN = 12  # rows


def _words(cell: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", cell.lower())


def _is_column_name(cell: str) -> bool:
    words = _words(cell)
    known = any(word in _SOURCE | _TARGET | _OTHER for word in words[:1])
    rest_known = len(words) < 2 or words[1] in {*_OTHER, "words", "us", "gb", "cn", "language"}
    return known and rest_known and len(words) <= 3 and not _ends_sentence(cell)


def _ends_sentence(cell: str) -> bool:
    return normalize(cell).endswith((".", "!", "?", "。", '"', "»"))


def find_header(name: str, rows: Sequence[list[str]], header: bool | None) -> int | None:
    """The index of the row that names the columns. Rows above it are a title."""
    wide = [i for i, cells in enumerate(rows) if sum(bool(cell.strip()) for cell in cells) > 1]
    if header is False or not wide:
        return None
    for index in wide[:_HEADER_WITHIN]:
        if sum(map(_is_column_name, rows[index])) > 1:
            return index
        if sum(map(_ends_sentence, rows[index])) > 1:
            break  # the sentences have begun
    first, rest = rows[wide[0]], [rows[i] for i in wide[1:]]
    if header:
        return wide[0]
    punctuated = sum(any(map(_ends_sentence, cells)) for cells in rest)
    if len(rest) > 2 and punctuated > 0.97 * len(rest) and not any(map(_ends_sentence, first)):
        raise HeedmapError(
            f"In {name}, the first row ({' | '.join(first)[:60]}) may be column names or a "
            "pair. Say which, with --header or --no-header."
        )
    return None


def usual_width(rows: Sequence[list[str]]) -> int:
    widths = Counter(len(cells) for cells in rows if sum(bool(c.strip()) for c in cells) > 1)
    return max(widths, key=lambda width: (widths[width], -width), default=0)


def is_bookkeeping(cell: str) -> bool:
    """Empty, an id, a date, a link or Tatoeba's attribution."""
    return bool(_NOT_A_SENTENCE.fullmatch(cell.strip()))


def _named_column(name: str, wanted: str, names: list[str], width: int) -> int:
    lowered = [each.strip().lower() for each in names]
    for candidates in (lowered, [re.split("[-_]", each)[0] for each in lowered]):
        if candidates.count(wanted.lower()) == 1:
            return candidates.index(wanted.lower())
    if wanted.isdecimal() and 1 <= int(wanted) <= width:
        return int(wanted) - 1
    known = ", ".join([*names, f"1 to {width}"])
    raise HeedmapError(f"{name} has no column {wanted!r}. For --columns, choose from: {known}.")


def choose_columns(
    name: str, rows: Sequence[list[str]], names: list[str], width: int, wanted: str | None
) -> tuple[int, int]:
    if wanted:
        chosen = [_named_column(name, each.strip(), names, width) for each in wanted.split(",")]
        if len(chosen) != 2 or chosen[0] == chosen[1]:
            raise HeedmapError("--columns takes two different columns, as in --columns 1,2.")
        return chosen[0], chosen[1]

    def holds_sentences(column: int) -> bool:
        cells = [row[column] for row in rows if len(row) > column]
        return sum(not is_bookkeeping(cell) for cell in cells) > 0.2 * len(rows)

    texts = [0, 1] if width == 2 else list(filter(holds_sentences, range(width)))
    roles = [
        [column for column in texts if column < len(names) and role & set(_words(names[column]))]
        for role in (_SOURCE, _TARGET)
    ]
    if all(len(found) == 1 for found in roles) and roles[0] != roles[1]:
        return roles[0][0], roles[1][0]
    if len(texts) == 2:
        return texts[0], texts[1]
    if len(texts) < 2:
        raise no_pairs(name)
    listed = ", ".join(f"{c + 1} ({names[c]})" if c < len(names) else str(c + 1) for c in texts)
    raise HeedmapError(
        f"{name} has text in columns {listed}. Say which two are the source and the target, "
        f"as in --columns {texts[0] + 1},{texts[1] + 1}."
    )


def no_pairs(name: str) -> HeedmapError:
    return HeedmapError(
        f"{name} has no two columns of sentences. Separate them with a tab, comma or semicolon, "
        "name the layout with --format, or give a second, line-aligned file."
    )
