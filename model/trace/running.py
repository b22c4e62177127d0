"""Request in, Trace out, for any Backend."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from model.backends.base import Backend, Reader, Reading, Writer
from model.support.errors import HeedmapError
from model.support.text import normalize
from model.trace import assembly
from model.trace.probes import Experiment, Recorder
from model.trace.records import Branch, Candidate, Step, Trace, checked_index
from model.trace.request import Request, Search, Switches
from model.trace.search import OutputPlan, beam_search, decode
from model.trace.tokens import Token, label_tokens

MAX_CHARACTERS = 100_000  # longer text is refused without being tokenized
_SENTENCE_ENDS = (".", "!", "?", "。", '."', '!"', '?"')


def read_request(backend: Backend, request: Request) -> Reading:
    """Check everything that can be checked before the model runs, and tokenize."""
    about = backend.description
    if (characters := len(request.text) + len(request.pair)) > MAX_CHARACTERS:
        raise backend.too_long(f"{characters} characters")
    if not normalize(request.text):
        raise HeedmapError("The text is empty. Type a sentence.")
    if request.pair and not about.takes_pairs:
        raise HeedmapError(f"{about.name} does not take sentence pairs. Leave out the second.")
    if not about.decodes and (request.target or request.search != Search()):
        raise HeedmapError(f"{about.name} does not generate text, so there is nothing to steer.")
    for switch, reason in about.refusals.items():
        if not getattr(request.switches, switch):
            raise HeedmapError(f"{about.name} cannot run with {switch}=False: {reason}.")
    for kind, _, _ in (*request.switches.ablate, *request.switches.block):
        if kind not in about.layers:
            raise HeedmapError(f"{about.name} has no {kind} attention. Reset that switch.")
    for kind, layer, head in request.switches.ablate:
        checked_index(layer, about.layers[kind], f"{kind} layer")
        checked_index(head, about.heads[kind], "head")
    return backend.read(request.text, request.pair)


def plan_output(backend: Writer, request: Request, reading: Reading) -> OutputPlan:
    usual, most = backend.output_limits(reading)
    carry_on = request.carry_on
    if isinstance(request.target, str):
        if len(request.target) > MAX_CHARACTERS:
            raise _target_too_long(f"{len(request.target)} characters", most)
        forced = [*backend.forced_start, *backend.read_target(request.target)]
        if carry_on is None:
            carry_on = not normalize(request.target).endswith(_SENTENCE_ENDS)
    else:
        forced = [checked_index(i, backend.vocab_size, "token id") for i in request.target]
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
    return OutputPlan(opening, tuple(forced), max(limit, len(forced)), backend.end_ids)


def _target_too_long(length: str, most: int) -> HeedmapError:
    return HeedmapError(f"The target is {length} long, and {most} tokens fit. Shorten it.")


def forcing(plan: OutputPlan, output: Sequence[int]) -> OutputPlan:
    """The plan that reads a finished output in one teacher-forced pass."""
    return replace(plan, forced=tuple(output), limit=len(output))


def output_text(tokens: Sequence[Token]) -> str:
    return "".join(token.text for token in tokens if not token.special)


@torch.inference_mode()
def generate_text(backend: Writer, request: Request) -> tuple[str, tuple[str, ...]]:
    """A decoding model's output and any warnings, with nothing recorded."""
    reading = read_request(backend, request)
    plan = plan_output(backend, request, reading)
    output, _ = decode(backend.start(reading, Experiment(request.switches)), plan, request.search)
    cut = () if not output or output[-1] in plan.end_ids else (_cut_note(len(output)),)
    text = output_text(label_tokens([backend.piece(token) for token in output]))
    return text.strip(), reading.notes + cut


def _cut_note(count: int) -> str:
    return f"The length limit stopped decoding after {count} tokens, before the end token."


@torch.inference_mode()
def run_trace(backend: Backend, request: Request, reading: Reading | None = None) -> Trace:
    """Run the request. A `reading` stands in for its text, for probes made of raw tokens."""
    reading = reading or read_request(backend, request)
    if isinstance(backend, Writer) and backend.description.decodes:
        return _trace_writing(backend, request, reading)
    assert isinstance(backend, Reader)
    return _trace_reading(backend, request, reading)


def _trace_writing(backend: Writer, request: Request, reading: Reading) -> Trace:
    plan = plan_output(backend, request, reading)
    if not plan.limit:
        return _trace_prompt(backend, request, reading, plan)
    dictated = len(plan.forced)
    chosen = plan
    beams: tuple[tuple[Branch, ...], ...] = ()
    if request.search.strategy == "beam" or not request.switches.causal:
        # Settle the output first, then record one pass over it. Step-by-step decoding is
        # causal by nature, so only that pass can do without the mask.
        decoder = backend.start(reading, Experiment(replace(request.switches, causal=True)))
        if request.search.strategy == "beam":
            output, beams = beam_search(decoder, plan, request.search.beams, backend.label)
        else:
            output, _ = decode(decoder, plan, request.search)
        chosen = forcing(plan, output)
    recorder = Recorder(request.switches)
    output, logits = decode(backend.start(reading, recorder), chosen, request.search)

    tokens = label_tokens([*reading.opening, *map(backend.piece, output)])
    opening = len(reading.opening)
    translates = backend.description.task == "translate"
    truncated = output[-1] not in plan.end_ids and len(output) > dictated
    text = output_text(tokens[opening:])
    trace = _assemble(backend, request, reading, recorder, tokens[:-1], tokens[1:], translates)
    steps = _steps(backend, logits, tokens[opening:], opening - 1, dictated)
    cut = (_cut_note(len(output)),) if truncated and translates else ()
    likeliest = request.search.strategy != "sample" and not request.target
    doubts: tuple[str, ...] = ()
    if likeliest and request.switches == Switches():
        probabilities = [step.chosen.probability for step in steps]
        doubts = backend.doubts(reading, tokens[opening:], probabilities)
    return replace(
        trace,
        output=text.strip() if translates else text,
        predicted=tokens[opening:],
        steps=steps,
        logits=assembly.frozen(logits),
        beams=beams,
        truncated=truncated,
        notes=trace.notes + cut + doubts,
    )


def _trace_prompt(backend: Writer, request: Request, reading: Reading, plan: OutputPlan) -> Trace:
    recorder = Recorder(request.switches)
    backend.start(reading, recorder).feed(torch.tensor([plan.opening]), 1)
    read = label_tokens(reading.opening)
    return _assemble(backend, request, reading, recorder, read, read, by_prediction=False)


def _steps(
    backend: Backend, logits: Tensor, tokens: Sequence[Token], first_row: int, dictated: int
) -> tuple[Step, ...]:
    probabilities = logits.softmax(dim=-1)
    top = assembly.top_candidates(probabilities, backend.label)
    chosen = probabilities[range(len(tokens)), [token.id for token in tokens]].tolist()
    return tuple(
        Step(first_row + i, Candidate(token.id, token.marked, chosen[i]), top[i], i < dictated)
        for i, token in enumerate(tokens)
    )


def _trace_reading(backend: Reader, request: Request, reading: Reading) -> Trace:
    recorder = Recorder(request.switches)
    positions, logits = backend.read_only(reading, recorder)
    read = label_tokens(reading.opening)
    trace = _assemble(backend, request, reading, recorder, read, read, by_prediction=False)
    if logits is None:
        return trace
    top = assembly.top_candidates(logits.softmax(dim=-1), backend.label)
    steps = tuple(Step(at, best[0], best) for at, best in zip(positions, top, strict=True))
    filled = list(reading.source)
    for step in steps:
        filled[step.position] = backend.piece(step.chosen.id)
    output = output_text(label_tokens(filled)).strip()
    return replace(trace, output=output, steps=steps, logits=assembly.frozen(logits))


def _assemble(
    backend: Backend,
    request: Request,
    reading: Reading,
    recorder: Recorder,
    read: tuple[Token, ...],
    following: tuple[Token, ...],
    by_prediction: bool,
) -> Trace:
    about = backend.description
    source = label_tokens(reading.source)
    rows = following if by_prediction else read
    axes = {"encoder": (source, source), "decoder": (rows, read), "cross": (rows, source)}
    attentions = tuple(
        assembly.assemble_attention(
            recorder,
            kind,
            layer,
            *axes[kind],
            backend.kv_heads[kind, layer],
            backend.output_grams.get((kind, layer)),
        )
        for kind, layers in about.layers.items()
        for layer in range(layers)
    )
    return Trace(
        model=about.name,
        request=request,
        output="",
        encoder=assembly.assemble_input(recorder, "encoder", source, about.scheme)
        if source
        else None,
        decoder=assembly.assemble_input(recorder, "decoder", read, about.scheme) if read else None,
        attentions=attentions,
        feed_forwards=(
            *assembly.assemble_feed_forwards(recorder, "encoder"),
            *assembly.assemble_feed_forwards(recorder, "decoder"),
        ),
        notes=reading.notes + _links_out_of_range(request.switches, axes),
    )


def _links_out_of_range(
    switches: Switches, axes: dict[str, tuple[tuple[Token, ...], tuple[Token, ...]]]
) -> tuple[str, ...]:
    """The output's length is not known beforehand, so this is a note and not an error."""
    return tuple(
        f"The blocked {kind} link from position {query} to {key} lies outside this text."
        for kind, query, key in switches.block
        if query >= len(axes[kind][0]) or key >= len(axes[kind][1])
    )
