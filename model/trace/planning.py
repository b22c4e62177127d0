"""Checking a request against a model before it runs, and planning its output."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

from model.backends.base import Backend, Description, Reading, Writer
from model.support.errors import HeedmapError
from model.support.text import normalize
from model.support.wording import counted
from model.trace.records import checked_index, checked_layer
from model.trace.request import MAX_LENGTH, Request, Search, Switches
from model.trace.search import OutputPlan
from model.trace.tokens import in_word

_SENTENCE_ENDS = (".", "!", "?", "。", '."', '!"', '?"')


def read_request(backend: Backend, request: Request) -> Reading:
    """Check everything that can be checked before the model runs, and tokenize."""
    _check_size(backend, request)
    if not request.ids and not normalize(request.text):
        raise HeedmapError("The text is empty. Type a sentence.")
    _check_options(backend.description, request)
    _check_switches(backend, request.switches)
    return backend.read_input(request)


def _length(texts: Sequence[str]) -> int:
    """The larger of before and after normalizing, which makes 18 characters of one such as ﷺ."""
    typed = sum(map(len, texts))
    return typed if typed > MAX_LENGTH else max(typed, sum(len(normalize(t)) for t in texts))


def _check_size(backend: Backend, request: Request) -> None:
    said = (text for message in request.history for text in (message.role, message.content))
    if (characters := _length([request.text, request.pair, *said])) > MAX_LENGTH:
        raise backend.too_long(f"{characters} characters")
    if len(request.ids) > MAX_LENGTH:
        raise backend.too_long(f"{len(request.ids)} tokens")
    if len(request.history) > backend.description.max_tokens:  # each takes a token at least
        raise backend.too_long(f"{len(request.history) + 1} messages")


def _check_options(about: Description, request: Request) -> None:
    if request.ids and (request.pair or request.chat):
        raise HeedmapError("Token ids are read as they are, so leave out the pair and the chat.")
    if request.pair and not about.takes_pairs:
        raise HeedmapError(f"{about.name} does not take sentence pairs. Leave out the second.")
    if not about.decodes and (request.target or request.search != Search()):
        raise HeedmapError(f"{about.name} does not generate text, so there is nothing to steer.")
    if request.chat and not about.chats:
        raise HeedmapError(f"{about.name} has no chat template. Give it plain text.")
    if request.history and not request.chat:
        raise HeedmapError("A system prompt or earlier messages need Chat. Turn it on.")
    for language in request.languages or ():
        if not about.languages:
            raise HeedmapError(f"{about.name} has no choice of languages. Leave them out.")
        if language not in about.languages:
            near = get_close_matches(language, about.languages, 5, cutoff=0)
            raise HeedmapError(
                f"{about.name} has no language {language!r}. The nearest of its "
                f"{len(about.languages)} codes are {', '.join(near)}."
            )


def _check_switches(backend: Backend, switches: Switches) -> None:
    about = backend.description
    for switch, reason in about.refusals.items():
        if (value := getattr(switches, switch)) != getattr(Switches(), switch):
            asked = f"{switch}=False" if value is False else switch
            raise HeedmapError(f"{about.name} cannot run with {asked}: {reason}.")
    for kind, _, _ in (*switches.ablate, *switches.block):
        if kind not in about.layers:
            raise HeedmapError(f"{about.name} has no {kind} attention. Reset that switch.")
    for kind, layer, head in switches.ablate:
        checked_layer(layer, backend.layer_numbers(kind), kind)
        checked_index(head, about.heads[kind], "head")


def plan_output(backend: Writer, request: Request, reading: Reading) -> OutputPlan:
    usual, most = backend.output_limits(reading)
    carry_on = request.carry_on
    if isinstance(request.target, str):
        if (characters := _length([request.target])) > MAX_LENGTH:
            raise _target_too_long(f"{characters} characters", most)
        as_typed = reading.source or not backend.spaces_words
        target = request.target if as_typed else _after_prompt(reading, request.target)
        forced = [*reading.forced_start, *backend.read_target(target)]
        if carry_on is None:
            carry_on = not normalize(request.target).endswith(_SENTENCE_ENDS)
    else:
        if len(request.target) > most:
            raise _target_too_long(f"{len(request.target)} tokens", most)
        forced = [checked_index(i, backend.vocab_size, "token id") for i in request.target]
        forced = forced or list(reading.forced_start)
        if any(token in backend.end_ids for token in forced[:-1]):
            raise HeedmapError("The target goes on after its end token. Remove what follows it.")
    asked = request.search.max_new_tokens
    limit = min(most, usual if asked is None else asked)
    if carry_on is False and not (forced and forced[-1] in backend.end_ids):
        # A translation closes with the end token. A continuation merely stops.
        closes = backend.description.task == "translate" or not forced
        forced += backend.end_ids[:1] if closes else ()
        limit = len(forced)
    elif len(forced) >= limit and asked is None:
        limit = min(most, len(forced) + usual)
    if len(forced) > most:
        raise _target_too_long(f"{len(forced)} tokens", most)
    if not (limit or forced) and backend.description.task == "translate":
        raise HeedmapError(
            "A translator has no prompt to show alone. Allow max_new_tokens=1 or more."
        )
    opening = tuple(piece.id for piece in reading.opening)
    limit = max(limit, len(forced))
    return OutputPlan(opening, tuple(forced), limit, backend.end_ids, backend.banned_ids)


def _after_prompt(reading: Reading, target: str) -> str:
    """A continuation starts a new word, so "Paris" is taken to mean " Paris"."""
    last = reading.opening[-1]
    spaced = last.special or last.template or last.data[-1:].isspace()
    return f" {target}" if target and in_word(target[0]) and not spaced else target


def _target_too_long(length: str, most: int) -> HeedmapError:
    return HeedmapError(
        f"The target is {length} long, and there is room for {counted(most, 'token')}. Shorten it."
    )


def forcing(plan: OutputPlan, output: Sequence[int]) -> OutputPlan:
    """The plan that reads a finished output in one teacher-forced pass."""
    return replace(plan, forced=tuple(output), limit=len(output))
