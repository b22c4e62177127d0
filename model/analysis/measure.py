"""The one number that an experiment on heads watches: how much the model favours an answer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from model.analysis.effects_options import EffectsOptions
from model.backends.base import Backend, Reader, Reading, Writer
from model.probe import Probe
from model.support.errors import HeedmapError
from model.trace.naming import Names
from model.trace.planning import plan_output, read_request
from model.trace.probes import Experiment
from model.trace.records import Trace
from model.trace.request import Request, Search
from model.trace.tokens import in_word, label_tokens, output_text

_LONGEST_QUOTE = 60
_WORDS_BEFORE = 4  # that are quoted to say where an answer stands


@dataclass(frozen=True)
class Measure:
    """The answer's logit minus its rival's, or with no rival its log-probability."""

    subject: str  # the answer, in words
    rows: tuple[int, ...]  # the predictions that count
    answer: tuple[int, ...]  # for each of them, the token or class that is meant
    rival: int | None = None  # with a rival, there is one row
    rival_subject: str = ""
    written: tuple[int, ...] = ()  # what a model that writes is given after its opening
    competes: bool = True  # False if there is no softmax: a regression, or independent labels
    where: str = ""  # its place in the output, in words

    @property
    def name(self) -> str:
        if self.rival is not None:
            return f"logit of {self.subject} − logit of {self.rival_subject}{self.where}"
        return f"{'log-probability' if self.competes else 'logit'} of {self.subject}{self.where}"

    def logits(self, backend: Backend, reading: Reading, probe: Probe, copies: int = 1) -> Tensor:
        return one_pass(backend, reading, probe, self.written, len(self.rows), copies)

    def of(self, logits: Tensor) -> Tensor:
        """[copy]. In float64, as it is a small difference of large numbers."""
        rows = list(self.rows)
        chosen = logits[:, rows, list(self.answer)].double()
        if self.rival is not None:
            chosen -= logits[:, rows, self.rival]
        elif self.competes:
            chosen -= logits.logsumexp(dim=-1)[:, rows]
        return chosen.sum(dim=-1)


def choose_measure(
    backend: Backend, request: Request, options: EffectsOptions, traced: Callable[[], Trace]
) -> Measure:
    """With no `answer`, the model's own output is the answer."""
    reading = read_request(backend, request)
    if isinstance(backend, Writer):
        return _for_writing(backend, request, reading, options, traced)
    assert isinstance(backend, Reader)
    answer, against = options.answer, options.against
    logits = one_pass(backend, reading, Experiment(request.switches))[0]
    own, about = logits.argmax(dim=-1).tolist(), backend.description
    if about.task == "fill":
        return _for_masks(backend, request, reading, own, answer, against)
    answers = backend.prediction(reading, logits).answers
    if about.task == "classify":
        total = sum(each.probability for each in answers)
        competes = len(answers) > 1 and math.isclose(total, 1, abs_tol=1e-5)
        return replace(_for_labels(about.labels, own[0], answer, against), competes=competes)
    if answer or against:
        raise HeedmapError(
            f"{about.name} does not choose one label for the text, so only its own answer can be "
            "measured. Leave out the answer and its rival."
        )
    if about.task == "answer" and answers and answers[0].span:
        return Measure(_quoted(answers[0].text), (0, 1), answers[0].span)
    return Measure("its own answer", tuple(range(len(own))), tuple(own))


def one_pass(
    backend: Backend,
    reading: Reading,
    probe: Probe,
    written: Sequence[int] = (),
    keep: int = 1,
    copies: int = 1,
) -> Tensor:
    """Logits [copy, prediction, token or class].

    A model that writes is given `written` after its opening, and its last `keep` predictions count.
    """
    if isinstance(backend, Writer):
        ids = [*(piece.id for piece in reading.opening), *written]
        return backend.start(reading, probe, copies).feed(torch.tensor([ids] * copies), keep)
    assert isinstance(backend, Reader)
    logits = backend.answer_logits(reading, probe, copies)
    if logits is None:
        mask = backend.description.mask_token
        remedy = f"Put {mask} in the text." if mask else "Choose one that writes or classifies."
        raise HeedmapError(f"The model predicts nothing here, so nothing can be measured. {remedy}")
    return logits


def _quoted(text: str) -> str:
    text = " ".join(text.split()) or repr(text)[1:-1]
    return f"“{text[: _LONGEST_QUOTE - 1] + '…' if len(text) > _LONGEST_QUOTE else text}”"


def _spelled(backend: Backend, ids: Sequence[int]) -> str:
    tokens = label_tokens([backend.piece(token) for token in ids])
    return _quoted(output_text(tokens) or " ".join(token.label for token in tokens))


def _first_difference(answer: Sequence[int], rival: Sequence[int]) -> int:
    """Where two answers first differ. Only there do they compete for the same prediction."""
    for at, (ours, theirs) in enumerate(zip(answer, rival, strict=False)):
        if ours != theirs:
            return at
    raise HeedmapError(
        "The answer and its rival are the same tokens, or one merely continues the other. "
        "Choose a rival that differs from the answer."
    )


def _where(backend: Backend, before: Sequence[int]) -> str:
    if not before:
        return ", at the start of the output"
    text = output_text(label_tokens(backend.pieces(before))).strip()
    end = " ".join(text.split()[-_WORDS_BEFORE:])[2 - _LONGEST_QUOTE :]
    return f", after {_quoted(end if end == text else f'…{end}')}"


def _for_writing(
    backend: Writer,
    request: Request,
    reading: Reading,
    options: EffectsOptions,
    traced: Callable[[], Trace],
) -> Measure:
    # A translator may have to begin with a fixed token, which is no part of an answer.
    given = len(reading.forced_start)
    own = traced().predicted if options.place or not options.answer else ()
    own_ids = tuple(token.id for token in own)
    start, stop = options.place or (given, len(own))
    if options.place and not given <= start < stop <= len(own):
        raise HeedmapError("The output has no word at that place. Choose another.")

    def written(text: str) -> tuple[int, ...]:
        forced = replace(request, target=text, carry_on=True, search=Search())
        try:
            return plan_output(backend, forced, reading).forced
        except HeedmapError as error:
            raise HeedmapError(f"The model cannot write {_quoted(text)}. {error}") from None

    def tokens_of(text: str) -> tuple[int, ...]:
        """The output up to the place, then the text. A word's tokens depend on what precedes it."""
        if not (before := output_text(own[given:start])).strip():
            return (*own_ids[:start], *written(text)[given:]) if start > given else written(text)
        has_space = own[start].text.startswith(" ") or in_word(before[-1])
        lead = written(before)
        whole = written(before + " " * (has_space and in_word(text[0])) + text)
        if whole[: len(lead)] != lead:
            raise HeedmapError(
                f"The model would join {_quoted(text)} to the token before this place. "
                "Choose the word before, and type both."
            )
        return own_ids[:start] + whole[len(lead) :]

    ids = tokens_of(options.answer) if options.answer else own_ids[:stop]
    if len(ids) <= start:
        raise HeedmapError(
            "The answer has no tokens. Type a word."
            if options.answer
            else "The model writes nothing here. Name an answer, or allow some new tokens."
        )
    if not options.against:
        wanted, is_whole = ids[start:], not (options.answer or options.place)
        where = "" if is_whole else _where(backend, ids[given:start])
        rows = tuple(range(len(wanted)))
        return Measure(_spelled(backend, wanted), rows, wanted, written=ids[:-1], where=where)
    rival = tokens_of(options.against)
    at = _first_difference(ids, rival)
    ours, theirs = (
        _quoted(label_tokens([*reading.opening, *backend.pieces(each)])[at - len(each)].marked)
        for each in (ids, rival)
    )
    where = _where(backend, ids[given:at])
    return Measure(ours, (0,), (ids[at],), rival[at], theirs, ids[:at], where=where)


def _for_masks(
    backend: Reader, request: Request, reading: Reading, own: list[int], answer: str, against: str
) -> Measure:
    mask = backend.description.mask_token

    def tokens_of(words: str) -> list[int]:
        """Put the words in the text, since a token may include the space before it."""
        texts, remaining = [request.text, request.pair], words.split()
        for index in range(len(texts)):
            while remaining and mask in texts[index]:
                texts[index] = texts[index].replace(mask, remaining.pop(0), 1)
        filled = read_request(backend, replace(request, text=texts[0], pair=texts[1])).source
        pairs = zip(reading.source, filled, strict=False)
        ids = [new.id for old, new in pairs if old.id != new.id]
        if remaining or len(filled) != len(reading.source) or len(ids) != len(own):
            raise HeedmapError(
                f"{_quoted(words)} does not fit: each {mask} takes one word that is a single "
                f"token of this model, and the text has {len(own)}. Choose another."
            )
        return ids

    ids = tokens_of(answer) if answer else own
    if not against:
        return Measure(_spelled(backend, ids), tuple(range(len(ids))), tuple(ids))
    rival = tokens_of(against)
    at = _first_difference(ids, rival)
    places = [i for i, piece in enumerate(reading.source) if piece.data.strip() == mask.encode()]
    in_text = Names(reading.source, backend.piece)
    names = [_quoted(in_text.at(places[at], each[at])) for each in (ids, rival)]
    return Measure(names[0], (at,), (ids[at],), rival[at], names[1])


def _for_labels(labels: Sequence[str], own: int, answer: str, against: str) -> Measure:
    def index_of(label: str) -> int:
        if label in labels:
            return labels.index(label)
        lowered = [each.lower() for each in labels]
        if label.strip().lower() not in lowered:
            raise HeedmapError(
                f"There is no label {_quoted(label)}. Choose from {', '.join(labels[:20])}."
            )
        return lowered.index(label.strip().lower())

    chosen = index_of(answer) if answer else own
    if not against:
        return Measure(_quoted(labels[chosen]), (0,), (chosen,))
    rival = index_of(against)
    if rival == chosen:
        raise HeedmapError(f"{_quoted(against)} is the answer itself. Choose another rival.")
    names = [_quoted(labels[each]) for each in (chosen, rival)]
    return Measure(names[0], (0,), (chosen,), rival, names[1])
