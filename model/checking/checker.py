"""`heedmap.check`: the recorder's notes on a module, and then every experiment."""

import inspect
import itertools
from typing import Any

import numpy as np
import torch
from torch import nn

from model.checking.experiments import Experiments
from model.checking.leaks import moved
from model.checking.report import Report, Untestable
from model.checking.sandbox import Change, ModuleCall, Sandbox
from model.recording.attention_call import precision_of
from model.recording.findings import Finding, Problem, as_notes
from model.support.errors import HeedmapError
from model.trace.records import Attention, Trace

EXPERIMENTS = ("future", "batch", "axes", "padding", "order")
MOST_ITEMS = 8  # whose attention is reviewed
_STILL_ON = Finding(
    "dropout",
    "dropout stays on after .eval()",
    "Pass training=self.training to F.dropout, and a dropout_p of 0 when not training.",
)


@torch.inference_mode(False)
def check_module(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Report:
    _require_plain(module)
    causal = kwargs.get("causal")
    if "causal" not in inspect.signature(module.forward).parameters:
        kwargs.pop("causal", None)
    if causal not in (None, True, False):
        raise HeedmapError(f"`causal` cannot be {causal!r}. Give True, False or None.")
    sandbox = Sandbox(module, args, kwargs)
    intact = sandbox.run(Change())  # an error here is the module's own, and passes through
    problems: list[Problem] = []
    trace, items, skipped = None, 0, {}
    try:
        recording = sandbox.record(Change())
        items = recording.items
        for item in range(max(1, min(items, MOST_ITEMS))):
            found, notes = recording.reviewed(None, None, item, causal)
            trace = trace or found
            problems += _faults(notes, sandbox, problems)
    except HeedmapError as error:
        if not trace:
            unseen = str(error).startswith("No attention")
            skipped["attention"] = "No softmax was seen to mix values." if unseen else str(error)
    if trace:
        problems += _shared_projections(trace, sandbox)
        if left_out := [note for note in trace.notes if "is left out" in note]:
            skipped["some attention"] = " ".join(left_out)

    experiments = Experiments(sandbox, intact, trace, items)
    unsteady = _unsteady(intact, sandbox.run(Change()))
    problems += unsteady
    for name in EXPERIMENTS:
        try:
            if unsteady:
                raise Untestable("Two runs on the same input differ.")
            if name == "order" and any(each.code in ("axes", "nan") for each in problems):
                raise Untestable("Mend the other problems first.")
            problems += [p for p in _run(experiments, name, causal) if not _said(p, problems)]
        except Untestable as reason:
            skipped[name] = str(reason)
    checked = tuple(name for name in ("attention", *EXPERIMENTS) if name not in skipped)
    if not (checked or problems):
        reasons = " ".join(dict.fromkeys(skipped.values()))
        raise HeedmapError(f"Nothing could be checked in {intact.name}. {reasons}")
    return Report(tuple(problems), checked, skipped)


def _require_plain(module: Any) -> None:
    if not isinstance(module, nn.Module):
        raise HeedmapError(
            f"heedmap.check takes a torch.nn.Module, and not a {type(module).__name__}. "
            "Pass the network itself, and then its arguments: heedmap.check(module, ids)."
        )
    if any(isinstance(each, torch.jit.ScriptModule) for each in module.modules()):
        raise HeedmapError("TorchScript hides a module's parts. Check it before torch.jit.")
    if any(map(nn.parameter.is_lazy, (*module.parameters(), *module.buffers()))):
        raise HeedmapError("This module has lazy layers with no weights yet. Call it once first.")


def _run(experiments: Experiments, name: str, causal: bool | None) -> list[Problem]:
    """One experiment, on each argument that it suits. It is Untestable if it suits none."""
    arguments = experiments.arguments
    if name == "future":
        if causal is False:
            raise Untestable("`causal` is False.")
        arguments = [e for e in arguments if e.kind == "decoder"] or arguments[: bool(causal)]
    results, reasons = [], []
    for tokens in arguments:
        try:
            results.append(getattr(experiments, name)(tokens))
        except Untestable as reason:
            reasons.append(reason)
    if not results:
        no_decoder = "No decoder was seen. If it should hide the future, pass causal=True."
        raise reasons[0] if reasons else Untestable(no_decoder)
    return [problem for problem in results if problem][:1]


def _said(problem: Problem, earlier: list[Problem]) -> bool:
    """Whether the same fault is known already, in that module or in a part of it."""
    inside = f"{problem.module}."
    return any(e.code == problem.code and f"{e.module}.".startswith(inside) for e in earlier)


def _faults(notes: list[Problem], sandbox: Sandbox, earlier: list[Problem]) -> list[Problem]:
    """The notes that are faults, of kinds that no earlier item had."""
    modules, faults = dict(sandbox.modules), []
    for note in notes:
        # A published architecture departs from the paper on purpose, as T5 does in its scale.
        published = type(modules.get(note.module)).__module__.startswith("transformers.")
        if note.code and not (published and note.code in ("scale", "row-sums")):
            faults += as_notes([(note.module, _STILL_ON)]) if note.code == "dropout" else [note]
    return [fault for fault in faults if fault.code not in {each.code for each in earlier}]


def _unsteady(first: ModuleCall, second: ModuleCall) -> list[Problem]:
    """Torch's random numbers and the module's attributes are the same in each run."""
    for old, new in zip(first.outputs, second.outputs, strict=False):
        if old.shape != new.shape or moved(old, new, precision_of(old)).any():
            advice = "Look for Python's or NumPy's random numbers, or state outside the module."
            finding = Finding("unrepeatable", "the same input gives another output", advice)
            return as_notes([(first.name, finding)])
    return []


def _shared_projections(trace: Trace, sandbox: Sandbox) -> list[Problem]:
    """Two of Q, K and V may be equal by design. They are not if a projection is left idle."""
    found = []
    for layer in (*trace.layers("encoder"), *trace.layers("decoder")):
        for one, other in itertools.combinations("qkv", 2):
            first, second = getattr(layer, one), getattr(layer, other)
            same = first is not None and first.shape == second.shape and np.allclose(first, second)
            if same and len(layer.keys) > 1 and _has_idle_projection(layer, sandbox):
                claim = (
                    f"{one.upper()} and {other.upper()} are the same, and a projection is unused"
                )
                advice = "Make each of Q, K and V from its own projection."
                found.append((layer.module, Finding("shared-projection", claim, advice)))
                break
    return as_notes(found)


def _has_idle_projection(layer: Attention, sandbox: Sandbox) -> bool:
    """Whether a third or more of some matrix has no effect, as one may hold all of Q, K and V."""
    modules, name = dict(sandbox.modules), layer.module
    while name in modules and not [*modules[name].parameters()]:
        name = name.rpartition(".")[0]
    matrices = {
        id(each)
        for part in modules.get(name, sandbox.module).modules()
        for each in part.parameters(recurse=False)
        if each.ndim == 2 and each.is_floating_point() and not isinstance(part, nn.Embedding)
    }
    try:
        gradients = sandbox.gradients(lambda each: id(each) in matrices) if matrices else []
    except RuntimeError:  # it has no gradients, so nothing shows that this is a mistake
        return False
    return any(3 * (gradient == 0).sum() >= gradient.numel() for gradient in gradients)
