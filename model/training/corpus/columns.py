"""Finding a table's header, and which two of its columns hold the sentences.

docs/training.md states these rules. Where they do not settle it, the user is asked for a flag.
"""

import re
from collections import Counter
from collections.abc import Sequence

from model.support.errors import HeedmapError
from model.support.text import normalize

_SOURCE = {"source", "src", "input", "original", "from", "front", "原文", "원문"}
_TARGET = {"target", "tgt", "trg", "output", "translation", "to", "back", "译文", "번역"}
_TEXT = set(
    """
    sentence text phrase traduction en eng english anglais englisch fr fra fre
    french français francais de deu ger german deutsch es spa spanish español it ita italian
    italiano pt por portuguese nl nld dutch ru rus russian zh zho cmn chinese mandarin ja jpn
    japanese ko kor korean ar ara arabic hi hin hindi tr turkish pl polish sv swedish vi
    vietnamese uk ukrainian 中文 英文 英语 汉语 한국어 영어 日本語
    """.split()
)
_FIRST_WORDS = _SOURCE | _TARGET | _TEXT | {"id", "attribution"}
_SECOND_WORDS = _TEXT | {"id", "words", "us", "gb", "cn", "lang", "language"}
_NOT_A_SENTENCE = re.compile(r"[\d.,:/ -]*|CC[- ]BY.*|https?://\S+")
_HEADER_WITHIN = 12  # rows


def _words(cell: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", cell.lower())


def _is_column_name(cell: str) -> bool:
    words = _words(cell)
    known = bool(words) and words[0] in _FIRST_WORDS and set(words[1:2]) <= _SECOND_WORDS
    return known and len(words) <= 3 and not _ends_sentence(cell)


def _ends_sentence(cell: str) -> bool:
    return normalize(cell.rstrip()[-8:]).endswith((".", "!", "?", "。", '"', "»"))


def find_header(
    name: str, rows: Sequence[tuple[int, list[str]]], header: bool | None
) -> int | None:
    """The index, among the numbered rows, of the one that names the columns."""
    wide = [i for i, (_, cells) in enumerate(rows) if sum(bool(c.strip()) for c in cells) > 1]
    if header is False or not wide:
        return None
    punctuated = [any(map(_ends_sentence, rows[i][1])) for i in wide]
    texts_above = False
    for place, index in enumerate(wide[:_HEADER_WITHIN]):
        line, cells = rows[index]
        # Under rows that could be pairs, "English, Anglais" may be one more entry in a word list.
        set_apart = (
            not texts_above
            or line > rows[index - 1][0] + 1
            or any(punctuated[place + 1 : place + 4])
        )
        if sum(map(_is_column_name, cells)) > 1 and (set_apart or header):
            return index
        if sum(map(_ends_sentence, cells)) > 1:
            break  # the sentences have begun
        texts_above |= sum(not is_metadata(cell) for cell in cells) > 1
    if header:
        return wide[0]
    if len(wide) > 3 and not punctuated[0] and sum(punctuated) > 0.97 * (len(wide) - 1):
        raise HeedmapError(
            f"In {name}, the first row ({' | '.join(rows[wide[0]][1])[:60]}) may be column names "
            "or a pair. Say which, with --header or --no-header."
        )
    return None


def usual_width(rows: Sequence[list[str]]) -> int:
    widths = Counter(len(cells) for cells in rows if sum(bool(c.strip()) for c in cells) > 1)
    return max(widths, key=lambda width: (widths[width], -width), default=0)


def is_metadata(cell: str) -> bool:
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


def _are_labels(cells: Sequence[str]) -> bool:
    """A few values that repeat, such as a language's code or a book's name."""
    return len(set(cells)) <= max(1, len(cells) / 5) and not any(map(_ends_sentence, cells))


def _text_columns(name: str, rows: Sequence[list[str]], width: int) -> list[int]:
    cells = [[row[c].strip() for row in rows if len(row) > c] for c in range(width)]
    if width == 2:
        if sum(all(cell.isdecimal() for cell in column if cell) for column in cells) == 1:
            raise HeedmapError(
                f"{name} has only one column of text. Give a file that has the translations too "
                "or, if the numbers are one side of the pairs, say so with --columns 1,2."
            )
        return [0, 1]
    texts = [c for c in range(width) if sum(not is_metadata(x) for x in cells[c]) > len(rows) / 5]
    labels = [c for c in texts if _are_labels(cells[c])]
    varied = [c for c in texts if c not in labels]
    return varied if len(texts) > 2 and len(varied) >= 2 else texts


def choose_columns(
    name: str, rows: Sequence[list[str]], names: list[str], width: int, wanted: str | None
) -> tuple[int, int]:
    if wanted:
        chosen = [_named_column(name, each.strip(), names, width) for each in wanted.split(",")]
        if len(chosen) != 2 or chosen[0] == chosen[1]:
            raise HeedmapError("--columns takes two different columns, as in --columns 1,2.")
        return chosen[0], chosen[1]

    texts = _text_columns(name, rows, width)
    words = {column: set(_words(names[column])) for column in texts if column < len(names)}
    source, target = ([c for c in words if words[c] & role] for role in (_SOURCE, _TARGET))
    # Beside a column named "english", one named "source" may only say where the row came from.
    rivals = [c for c in words if words[c] & _TEXT and c not in (*source, *target)]
    if len(source) == len(target) == 1 and source != target and not rivals:
        return source[0], target[0]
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
        f"{name} has no two columns of sentences. Give each side a column of its own (in a text "
        "file, after a tab, comma or semicolon), name the layout with --format, or give a second, "
        "line-aligned file."
    )
