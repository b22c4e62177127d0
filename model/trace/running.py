"""Request in, Trace out, for any Backend."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from model.backends.base import Backend, BatchWriter, Reader, Reading, Writer
from model.support.wording import counted
from model.trace import assembly
from model.trace.batching import wins_clearly
from model.trace.edits import true_to_the_code
from model.trace.naming import Names
from model.trace.planning import forcing, plan_output, read_request
from model.trace.probes import Experiment, Recorder
from model.trace.records import Branch, Candidate, Step, Trace
from model.trace.request import Request, Switches
from model.trace.search import OutputPlan, beam_search, decode
from model.trace.tokens import Token, label_tokens, output_text

Beams = tuple[tuple[Branch, ...], ...]


@torch.inference_mode()
def generate_text(backend: Writer, request: Request) -> tuple[str, tuple[str, ...]]:
    """A decoding model's output and any warnings, with nothing recorded."""
    reading = read_request(backend, request)
    plan = plan_output(backend, request, reading)
    output, _ = decode(backend.start(reading, Experiment(request.switches)), plan, request.search)
    cut = () if not output or output[-1] in plan.end_ids else (cut_note(len(output)),)
    text = output_text(label_tokens(backend.pieces(output)))
    return text.strip(), reading.notes + cut


def cut_note(count: int) -> str:
    return (
        f"The length limit stopped decoding after {counted(count, 'token')}, before the end token."
    )


def _empty_note(backend: Writer, request: Request, output: Sequence[Token]) -> str:
    cause = "the model wrote only white space and special tokens"
    if len(output) == 1 and output[0].id in backend.end_ids:
        cause = f"the first token that the model chose is its end token, {output[0].label}"
    remedy = "Try other text, or force the first word."
    if backend.description.chats and not request.chat:
        remedy = "It expects a conversation: turn on Chat, or in Python pass a list of messages."
    return f"The output is empty because {cause}. {remedy}"


@torch.inference_mode()
def run_trace(backend: Backend, request: Request, batched: Sequence[int] | None = None) -> Trace:
    """`batched` is the output that `decode_together` found, which then need only be recorded."""
    reading = read_request(backend, request)
    if request.ids and not request.text:  # pages and files name a trace by its text
        text = output_text(label_tokens(reading.source or reading.opening))
        request = replace(request, text=text.strip())
    request = replace(request, languages=request.languages or backend.description.usual_languages)
    if isinstance(backend, Writer):
        return _trace_writing(backend, request, reading, batched)
    assert isinstance(backend, Reader)
    return _trace_reading(backend, request, reading)


def _settle(
    backend: Writer, request: Request, reading: Reading, plan: OutputPlan
) -> tuple[Sequence[int] | None, Beams]:
    """The output, decoded with nothing recorded. None, if the steps are to be recorded as they go.

    Step-by-step decoding is always causal, so only a later pass can run without the mask.
    """
    search, switches = request.search, replace(request.switches, causal=True)
    if search.strategy == "beam":
        label = Names(reading.opening, backend.piece).after
        return beam_search(backend.start(reading, Experiment(switches)), plan, search.beams, label)
    if search.strategy == "greedy" and not plan.forced and isinstance(backend, BatchWriter):
        return backend.greedy([reading], [plan.limit], switches)[0], ()
    if request.switches.causal and backend.steps_exactly:
        return None, ()
    return decode(backend.start(reading, Experiment(switches)), plan, search)[0], ()


def _trace_writing(
    backend: Writer, request: Request, reading: Reading, batched: Sequence[int] | None = None
) -> Trace:
    plan = plan_output(backend, request, reading)
    if not plan.limit:
        return _trace_prompt(backend, request, reading, plan)
    forced_count = len(plan.forced)
    settled, beams = (batched, ()) if batched else _settle(backend, request, reading, plan)
    # A settled output is recorded in one teacher-forced pass, on this sentence alone.
    recorder, chosen = Recorder(request.switches), forcing(plan, settled) if settled else plan
    output, logits = decode(backend.start(reading, recorder), chosen, request.search)
    if batched and not wins_clearly(logits, output):  # the batch's rounding may have decided
        return _trace_writing(backend, request, reading)

    names = Names([*reading.opening, *backend.pieces(output)], backend.piece)
    tokens, opening = names.tokens, len(reading.opening)
    translates = backend.description.task == "translate"
    truncated = output[-1] not in plan.end_ids and len(output) > forced_count
    text = output_text(tokens[opening:])
    trace = _assemble(backend, request, reading, recorder, tokens[:-1], tokens[1:], translates)
    steps = _steps(logits, names, opening, forced_count)
    cut = (cut_note(len(output)),) if truncated and (translates or request.chat) else ()
    likeliest = request.search.strategy != "sample" and not request.target
    doubts: tuple[str, ...] = ()
    if likeliest and request.switches == Switches():
        probabilities = [step.chosen.probability for step in steps]
        doubts = backend.doubts(reading, tokens[opening:], probabilities)
    silent = not text.strip() and len(output) > forced_count
    empty = (_empty_note(backend, request, tokens[opening:]),) if silent else ()
    return replace(
        trace,
        output=text.strip() if translates or request.chat else text,
        predicted=tokens[opening:],
        steps=steps,
        logits=assembly.frozen(logits),
        beams=_named_as_written(beams, tokens[opening + forced_count :]),
        truncated=truncated,
        notes=trace.notes + cut + empty + doubts,
    )


def _trace_prompt(backend: Writer, request: Request, reading: Reading, plan: OutputPlan) -> Trace:
    recorder = Recorder(request.switches)
    backend.start(reading, recorder).feed(torch.tensor([plan.opening]), 1)
    read = label_tokens(reading.opening)
    return _assemble(backend, request, reading, recorder, read, read, by_prediction=False)


def _named_as_written(beams: Beams, written: Sequence[Token]) -> Beams:
    """The winner's names may depend on what follows, as a character's first byte does."""
    return tuple(
        tuple(replace(b, label=written[depth].marked) if b.winner else b for b in level)
        for depth, level in enumerate(beams)
    )


def _steps(logits: Tensor, names: Names, opening: int, forced_count: int) -> tuple[Step, ...]:
    probabilities, tokens, first_row = logits.softmax(dim=-1), names.tokens[opening:], opening - 1
    top = assembly.top_candidates(probabilities, names, range(opening, len(names.tokens)))
    chosen = probabilities[range(len(tokens)), [token.id for token in tokens]].tolist()
    return tuple(
        Step(first_row + i, Candidate(token.id, token.marked, chosen[i]), top[i], i < forced_count)
        for i, token in enumerate(tokens)
    )


def _trace_reading(backend: Reader, request: Request, reading: Reading) -> Trace:
    recorder = Recorder(request.switches)
    logits = backend.answer_logits(reading, recorder)
    read = label_tokens(reading.opening)
    trace = _assemble(backend, request, reading, recorder, read, read, by_prediction=False)
    if logits is None:
        return trace
    prediction = backend.prediction(reading, logits[0])
    return replace(
        trace,
        output=prediction.output,
        answers=prediction.answers,
        steps=prediction.steps,
        logits=assembly.frozen(logits[0]) if prediction.steps else None,
        notes=trace.notes + prediction.notes,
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
    notes, hidden = reading.notes, backend.hidden
    if seen := backend.watch(source, read, request.switches):
        notes, hidden = notes + seen.notes, seen.hidden
        attentions = tuple(
            replace(each, queries=axes[each.kind][0], keys=axes[each.kind][1])
            for each in seen.attentions
        )
    else:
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
    trace = Trace(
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
        notes=notes + _links_out_of_range(request.switches, axes),
        hidden=dict(hidden),
    )
    return true_to_the_code(trace) if about.teaches_lesson else trace  # others are checked at load


def _links_out_of_range(
    switches: Switches, axes: dict[str, tuple[tuple[Token, ...], tuple[Token, ...]]]
) -> tuple[str, ...]:
    """The output's length is not known beforehand, so this is a note and not an error."""
    return tuple(
        f"The blocked {kind} link from position {query} to {key} lies outside this text."
        for kind, query, key in switches.block
        if query >= len(axes[kind][0]) or key >= len(axes[kind][1])
    )
