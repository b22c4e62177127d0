"""Sentence pairs from one table or two line-aligned files, with an account of what was skipped."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from model.support.errors import HeedmapError
from model.support.text import MOST_MARKS, normalize
from model.support.wording import counted
from model.training.corpus import columns
from model.training.corpus.files import ZIP_MARK, read_bytes
from model.training.corpus.tables import READERS, SAMPLE_ROWS, Table, detect_format
from model.training.corpus.text import checked_lines, decode
from model.training.corpus.tmx import read_tmx

Pair = tuple[str, str]
PAIRS_SHOWN = 5
MEMORY_PER_BYTE = 15


@dataclass(frozen=True)
class Hints:
    """The command's flags for reading a file, which override detection."""

    encoding: str | None = None
    format: str | None = None
    columns: str | None = None
    header: bool | None = None
    shortest: bool = False
    reverse: bool = False


@dataclass
class Corpus:
    pairs: list[Pair] = field(default_factory=list)
    skipped: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)
    guessed_sides: set[int] = field(default_factory=set)  # their encoding was a guess
    guessed_pairs: list[int] = field(default_factory=list)  # a few that are not ASCII there

    def add(self, line: int, source: str, target: str) -> None:
        guessed = any(not (source, target)[side].isascii() for side in self.guessed_sides)
        try:
            source, target = normalize(source), normalize(target)
        except HeedmapError:
            self.skipped[f"over {MOST_MARKS} marks on one letter"].append(line)
            return
        if source and target:
            if guessed and len(self.guessed_pairs) < PAIRS_SHOWN:
                self.guessed_pairs.append(len(self.pairs))
            self.pairs.append((source, target))
        elif source or target:
            self.skipped["one side is empty"].append(line)

    def note(self, text: str) -> None:
        self.notes.append(f"note: {text}")

    def preview(self) -> list[Pair]:
        """The first pairs, unless others would show a wrong encoding better."""
        first = range(min(PAIRS_SHOWN, len(self.pairs)))
        chosen = list(dict.fromkeys([*self.guessed_pairs, *first]))[:PAIRS_SHOWN]
        return [self.pairs[index] for index in sorted(chosen)]

    def report(self) -> Iterator[str]:
        yield f"pairs: {len(self.pairs)}"
        yield from self.notes
        for reason, lines in self.skipped.items():
            shown = ", ".join(map(str, lines[:8])) + (", …" if lines[8:] else "")
            yield f"skipped: {len(lines)} ({reason}), at line{'s' * bool(lines[1:])} {shown}"


def _text(corpus: Corpus, name: str, data: bytes, hints: Hints, sides: set[int]) -> str:
    def note_guess(text: str) -> None:
        corpus.note(text)
        corpus.guessed_sides |= sides

    text = decode(name, data, hints.encoding, note_guess)
    if not text.strip():
        raise HeedmapError(f"{name} is empty. Give a file of sentence pairs.")
    return text


def _table(corpus: Corpus, name: str, hints: Hints) -> Table:
    data = read_bytes(name)
    if data.startswith(ZIP_MARK):
        from model.training.corpus.workbook import read_workbook  # openpyxl is slow to import

        return read_workbook(name, data, corpus.note)
    text = _text(corpus, name, data, hints, {0, 1})
    layout = hints.format or detect_format(name, text)
    if layout == "tmx":
        return read_tmx(name, None if hints.encoding else data, text)
    return READERS[layout](name, text)


def _read_aligned(corpus: Corpus, names: Sequence[str], hints: Hints) -> None:
    first, second = (
        checked_lines(name, _text(corpus, name, read_bytes(name), hints, {side}).rstrip())
        for side, name in enumerate(names)
    )
    if len(first) != len(second):
        if not hints.shortest:
            raise HeedmapError(
                f"{names[0]} has {counted(len(first), 'line')} and {names[1]} has {len(second):,}, "
                "so they may be out of step. Mend them or, if only the end differs, add --shortest."
            )
        low, high = sorted((len(first), len(second)))
        corpus.skipped["past the end of the shorter file"].extend(range(low + 1, high + 1))
    for line, pair in enumerate(zip(first, second, strict=False), 1):
        corpus.add(line, *pair)


def _read_table(corpus: Corpus, name: str, hints: Hints) -> None:
    table = _table(corpus, name, hints)
    rows = [(line, cells) for line, cells in table.rows if "".join(cells).strip()]
    numbered = [(line, cells) for line, cells in rows[:SAMPLE_ROWS] if isinstance(cells, list)]
    sample = [cells for _, cells in numbered]
    names = table.names or []
    if (
        table.names is None
        and (at := columns.find_header(name, numbered, hints.header)) is not None
    ):
        names = sample[at]
        if at:
            corpus.skipped["above the header"].extend(line for line, _ in rows[:at])
        rows, sample = rows[at + 1 :], sample[at + 1 :]
    width = max(len(names), columns.usual_width(sample))
    if width < 2 or not sample:
        raise columns.no_pairs(name)
    source, target = columns.choose_columns(name, sample, names, width, hints.columns)
    if max(source, target) < len(names):
        order = [names[source], names[target]][:: -1 if hints.reverse else 1]
        corpus.notes.append(f"columns: {normalize(' -> '.join(order))}")

    for line, cells in rows:
        if isinstance(cells, str):
            corpus.skipped[cells].append(line)
        elif cells == names:
            corpus.skipped["the header again"].append(line)
        elif len(cells) <= max(source, target):
            corpus.skipped["too few columns"].append(line)
        elif any(cell.strip() and not cell.startswith("CC-BY") for cell in cells[width:]):
            corpus.skipped["too many columns"].append(line)
        else:
            corpus.add(line, cells[source], cells[target])
    # A file of single sentences splits at its commas now and then. That is not a corpus.
    misshapen = sum(len(corpus.skipped.get(f"too {n} columns", ())) for n in ("few", "many"))
    if misshapen > max(2, len(corpus.pairs)):
        raise columns.no_pairs(name)


def _read(names: Sequence[str], hints: Hints) -> Corpus:
    corpus = Corpus()
    if len(names) == 2:
        _read_aligned(corpus, names, hints)
    else:
        _read_table(corpus, names[0], hints)
    if not corpus.pairs:
        raise columns.no_pairs(names[0])
    if hints.reverse:
        corpus.pairs = [(target, source) for source, target in corpus.pairs]
    return corpus


def read_corpus(names: Sequence[str], hints: Hints) -> Corpus:
    if len(names) > 2:
        raise HeedmapError("Give one file of pairs, or two line-aligned files.")
    with contextlib.suppress(MemoryError):  # leaving the block frees what was read
        return _read(names, hints)
    raise HeedmapError(
        f"Memory ran out while reading {names[0]}. A corpus takes about {MEMORY_PER_BYTE} times "
        "its size. Use a part of it, or a machine with more memory."
    )
