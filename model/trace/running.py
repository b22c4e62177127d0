"""Request in, Trace out, for any Backend."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from model.backends.base import Backend, Reader, Reading, Writer
from model.trace import assembly
from model.trace.planning import forcing, plan_output, read_request
from model.trace.probes import Experiment, Recorder
from model.trace.records import Branch, Candidate, Step, Trace
from model.trace.request import Request, Switches
from model.trace.search import OutputPlan, beam_search, decode
from model.trace.tokens import Token, label_tokens, output_text


@torch.inference_mode()
def generate_text(backend: Writer, request: Request) -> tuple[str, tuple[str, ...]]:
    """A decoding model's output and any warnings, with nothing recorded."""
    reading = read_request(backend, request)
    plan = plan_output(backend, request, reading)
    output, _ = decode(backend.start(reading, Experiment(request.switches)), plan, request.search)
    cut = () if not output or output[-1] in plan.end_ids else (cut_note(len(output)),)
    text = output_text(label_tokens([backend.piece(token) for token in output]))
    return text.strip(), reading.notes + cut


def cut_note(count: int) -> str:
    return f"The length limit stopped decoding after {count} tokens, before the end token."


def _empty_note(backend: Writer, request: Request, output: Sequence[Token]) -> str:
    cause = "the model wrote only white space and special tokens"
    if len(output) == 1 and output[0].id in backend.end_ids:
        cause = f"the first token that the model chose is its end token, {output[0].label}"
    remedy = "Try other text, or force the first word."
    if backend.description.chats and not request.chat:
        remedy = "It expects a conversation: turn on Chat, or in Python pass a list of messages."
    return f"The output is empty because {cause}. {remedy}"


@torch.inference_mode()
def run_trace(backend: Backend, request: Request) -> Trace:
    reading = read_request(backend, request)
    if request.ids and not request.text:  # pages and files name a trace by its text
        text = output_text(label_tokens(reading.source or reading.opening))
        request = replace(request, text=text.strip())
    request = replace(request, languages=request.languages or backend.description.usual_languages)
    if isinstance(backend, Writer):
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
    if request.search.strategy == "beam" or not (request.switches.causal and backend.steps_exactly):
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
    cut = (cut_note(len(output)),) if truncated and (translates or request.chat) else ()
    likeliest = request.search.strategy != "sample" and not request.target
    doubts: tuple[str, ...] = ()
    if likeliest and request.switches == Switches():
        probabilities = [step.chosen.probability for step in steps]
        doubts = backend.doubts(reading, tokens[opening:], probabilities)
    silent = not text.strip() and len(output) > dictated
    empty = (_empty_note(backend, request, tokens[opening:]),) if silent else ()
    return replace(
        trace,
        output=text.strip() if translates or request.chat else text,
        predicted=tokens[opening:],
        steps=steps,
        logits=assembly.frozen(logits),
        beams=beams,
        truncated=truncated,
        notes=trace.notes + cut + empty + doubts,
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
    logits = backend.answer_logits(reading, recorder)
    read = label_tokens(reading.opening)
    trace = _assemble(backend, request, reading, recorder, read, read, by_prediction=False)
    if logits is None:
        return trace
    verdict = backend.verdict(reading, logits[0])
    return replace(
        trace,
        output=verdict.output,
        answers=verdict.answers,
        steps=verdict.steps,
        logits=assembly.frozen(logits[0]) if verdict.steps else None,
        notes=trace.notes + verdict.notes,
    )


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
        for kind in about.layers
        for layer in backend.layer_numbers(kind)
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
        hidden=dict(backend.hidden),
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
