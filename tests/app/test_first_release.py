"""Every name, argument and flag of the first release is still there. Never shorten these lists."""

import inspect

import pytest

import heedmap
from heedmap.cli import _parser

NEEDED = inspect.Parameter.empty
TRACE_OPTIONS = {
    **dict.fromkeys(["pair", "target", "carry_on", "max_new_tokens"]),
    **{"strategy": "greedy", "temperature": 1.0, "top_k": 0, "top_p": 1.0, "seed": 0, "beams": 4},
    **{"ablate": (), "block": (), "positions": True, "scaling": True, "causal": True},
}
# Each call's positional arguments in order, and then those that went by name only.
CALLS = [
    ("load", {"model": "en-fr"}, {}),
    ("wrap", {"model": NEEDED, "tokenizer": NEEDED}, {}),
    ("load_trace", {"path": NEEDED}, {}),
    ("Model.trace", {"self": NEEDED, "text": NEEDED}, TRACE_OPTIONS),
    ("Model.find_heads", {"self": NEEDED, "pattern": NEEDED, "text": None}, {}),
    ("Trace.attention", {"self": NEEDED, "kind": NEEDED, "layer": 0}, {}),
    ("Trace.feed_forward", {"self": NEEDED, "stack": NEEDED, "layer": 0}, {}),
    ("Trace.save", {"self": NEEDED, "path": NEEDED}, {}),
    ("Attention.figure", {"self": NEEDED, "head": None}, {}),
]
PATTERNS = "previous-token next-token self duplicate-token induction sink broad focused alignment"
COMMANDS = [
    "serve --host 0.0.0.0 --port 1 --no-browser --model a --model b --classroom --base-path p",
    "translate",
    "translate file --model m --encoding gbk",
    "export one two -o f --lesson --model m",
    "export --output f",
    "train a b --out d --minutes 1.5 --reverse --dev c d --device cpu --dry-run --columns 1,2",
    "train a --header --shortest --encoding gbk --title t --credit c --example x --example y",
    *(f"train a --no-header --format {name}" for name in ("tsv", "csv", "jsonl", "tmx")),
]


@pytest.mark.parametrize(("name", "positional", "named"), CALLS, ids=[call[0] for call in CALLS])
def test_each_call_takes_what_it_took(name, positional, named):
    owner, _, function = name.rpartition(".")
    signature = inspect.signature(getattr(getattr(heedmap, owner) if owner else heedmap, function))
    bound = signature.bind(*positional, **named)
    assert [bound.arguments[each] for each in positional] == list(positional)
    signature.bind(**{each: 0 for each, default in positional.items() if default is NEEDED})
    for each, default in (positional | named).items():
        assert default in (NEEDED, signature.parameters[each].default), each


def test_each_result_has_what_it_had(model, trace):
    attention, step = trace.attention("cross"), trace.steps[0]
    best = model.find_heads("self", "Hello.")[0]
    assert isinstance(best, heedmap.HeadScore) and isinstance(model, heedmap.Model)
    assert isinstance(trace, heedmap.Trace) and isinstance(attention, heedmap.Attention)
    for result, names in [
        (model, "name"),
        (best, "kind layer head score"),
        (trace, "output notes truncated kinds encoder decoder steps logits request _repr_html_"),
        (trace.decoder, "tokens embeddings positions sum"),
        (trace.encoder.tokens[0], "id label"),
        (trace.feed_forward("encoder"), "hidden add_and_norm"),
        (step.chosen, "id label probability"),
        (step.candidates[7], "id label probability"),
        (attention, "q k v z scale scores weights mask query_tokens key_tokens output"),
        (attention.add_and_norm, "input update added output"),
    ]:
        assert [name for name in names.split() if getattr(result, name) is None] == []
    assert attention.bias is None


def test_each_pattern_is_known(model):
    for pattern in PATTERNS.split():
        assert model.find_heads(pattern, "The cat saw the dog and the dog saw the cat.")


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_is_understood(command):
    assert callable(_parser().parse_args(command.split()).run)


def test_each_page_has_its_route():
    from app import PAGES

    assert {"explore", "decode", "lesson", "lab", "train"} <= set(PAGES)
