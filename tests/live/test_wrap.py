import copy
import re
import types

import numpy as np
import pytest
import torch
from torch import nn

import heedmap
from heedmap import HeedmapError
from tests.helpers import close
from tests.live.networks import (
    CONTEXT,
    GPT,
    LETTERS,
    Builtin,
    Fused,
    Separate,
    Seq2Seq,
    decode,
    encode,
    generate,
    log_probability,
    next_logits,
    without,
    wrapped,
)
from tests.recording.networks import Modern, Self, unmasked
from tests.recording.styles import D_K, STYLES, WIDTH

TEXT = "the cat"
MODELS = {
    "by hand": GPT,
    "a kernel, and the last position only": lambda: GPT(Fused, lambda x: (x[:, [-1]], None)),
    "a module for each head": lambda: GPT(Separate),
    "torch's layers": lambda: GPT(Builtin),
    "no mask": lambda: GPT(lambda: Self(mask=unmasked)),
    "an encoder and a decoder": Seq2Seq,
}


@pytest.fixture(params=MODELS)
def module(request):
    return MODELS[request.param]()


def ids_of(trace):
    return [token.id for token in trace.predicted]


def writes_as(trace, reference, steps, text=TEXT):
    written, logits = generate(reference, text, steps)
    assert ids_of(trace) == written
    close(trace.logits, logits, 1e-4)


@pytest.mark.parametrize(("text", "steps"), [(TEXT, 4), ("a", 1), ("a", 2)])
def test_it_writes_what_the_modules_own_loop_writes_with_any_heads_off(module, text, steps):
    model = wrapped(module)
    intact = model.trace(text, max_new_tokens=steps)
    writes_as(intact, without(module, []), steps, text)
    off = [(kind, layer, head) for kind in intact.kinds for layer, head in ((0, 1), (1, 2), (1, 0))]
    broken = model.trace(text, max_new_tokens=steps, ablate=off)
    writes_as(broken, without(module, off), steps, text)
    assert abs(broken.logits[0] - intact.logits[0]).max() > 1e-2
    z = broken.attention("decoder", 0).z
    assert not z[1].any() and z[0].any()


@pytest.mark.parametrize("style", STYLES)
def test_a_head_is_switched_off_however_attention_is_written(style):
    module, off = GPT(lambda: Self(STYLES[style])), [("decoder", 0, 2), ("decoder", 1, 1)]
    model = wrapped(module)
    for text in ("a", "cat"):  # as many tokens as heads
        writes_as(model.trace(text, max_new_tokens=1, ablate=off), without(module, off), 1, text)


@pytest.mark.parametrize("share", ["repeat", "kernel", "einsum"])
def test_heads_that_share_their_values_are_told_apart(share):
    module = GPT(
        lambda: nn.Sequential(Modern(share=share, cache="growing"), nn.Linear(WIDTH, WIDTH))
    )
    reference = copy.deepcopy(module).eval()
    reference.layers[1][1].weight.data[:, D_K : 2 * D_K] = 0
    trace = wrapped(module).trace(TEXT, max_new_tokens=2, ablate=[("decoder", 1, 1)])
    close(trace.logits[1], next_logits(reference, TEXT, ids_of(trace)[:1]), 1e-4)


def test_the_weights_shown_are_those_of_the_broken_run():
    module, off = GPT(), [("decoder", 0, 1)]
    trace = wrapped(module).trace(TEXT, max_new_tokens=3, ablate=off)
    reference, inputs = without(module, off), []
    reference.layers[1].register_forward_pre_hook(lambda _, given: inputs.extend(given))
    next_logits(reference, TEXT, ids_of(trace)[:-1])
    _, weights = reference.layers[1].expected(*inputs * 2, torch.ones(9, 9, dtype=bool).tril())
    shown = trace.attention("decoder", 1)
    close(shown.weights, weights[0])
    assert (shown.module, shown.key_tokens[:5]) == ("layers.1", ["t", "h", "e", "␣", "c"])
    assert trace.output == decode(ids_of(trace)) and not trace.notes


def test_each_heads_effect_is_what_removing_it_costs(module):
    model = wrapped(module)
    trace = model.trace(TEXT, max_new_tokens=3)
    effects = model.head_effects(trace)
    assert len(effects) == sum(len(layer.weights) for layer in trace.attentions)
    intact = log_probability(without(module, []), TEXT, ids_of(trace))
    for each in effects:
        reference = without(module, [(each.kind, each.layer, each.head)])
        close(each.score, intact - log_probability(reference, TEXT, ids_of(trace)), 1e-4)


@pytest.mark.parametrize("name", list(MODELS)[1:3])
def test_patching_takes_a_heads_output_from_the_other_text(name):
    module, other = MODELS[name]().eval(), "the dog"
    effects = wrapped(module).head_effects(TEXT, "patch", answer=" at", other=other)
    answer = encode(" at")
    intact = log_probability(module, TEXT, answer)
    for each in effects:
        out, donor = module.layers[each.layer].out, []
        with out.register_forward_pre_hook(lambda _, z, donor=donor: donor.extend(z)):
            next_logits(module, other, answer[:-1])

        def patch(_, z, part=slice(each.head * D_K, (each.head + 1) * D_K), donor=donor):
            z[0][..., part] = donor[0][:, : z[0].shape[1], part]

        with out.register_forward_pre_hook(patch):
            close(each.score, intact - log_probability(module, TEXT, answer), 1e-4)


def test_steering_by_a_target_by_sampling_and_by_beams(module):
    model, reference = wrapped(module), without(module, [])
    target = "w7 w3" if isinstance(module, Seq2Seq) else "is"
    forced = model.trace(TEXT, target=target, max_new_tokens=4)
    assert forced.output.strip().startswith(target)
    sampled = model.trace(TEXT, strategy="sample", temperature=3, max_new_tokens=4)
    beamed = model.trace(TEXT, strategy="beam", beams=3, max_new_tokens=3)
    for trace in (forced, sampled, beamed):
        ids = ids_of(trace)
        steps = [next_logits(reference, TEXT, ids[:i]) for i in range(len(ids))]
        close(trace.logits, torch.stack(steps), 1e-4)
    *_, winner = (branch for level in beamed.beams for branch in level if branch.winner)
    close(winner.log_probability, log_probability(reference, TEXT, ids_of(beamed)), 1e-4)


def test_heads_are_found_on_built_in_text_and_on_the_users(module):
    model = wrapped(module)
    best = model.find_heads("previous-token", [TEXT])[0]
    trace = model.trace(TEXT, max_new_tokens=None if isinstance(module, Seq2Seq) else 0)
    weights = trace.attention(best.kind, best.layer).weights[best.head]
    close(best.score, np.diagonal(weights, -1).mean())
    assert all(model.find_heads(pattern) for pattern in ("induction", "broad"))


@pytest.mark.parametrize(
    "returns",
    [
        lambda x: x[:, -1],
        lambda x: (x.mean(), x.flatten(0, 1)),
        lambda x: {"loss": None, "logits": x},
        lambda x: types.SimpleNamespace(logits=x.transpose(0, 1)),
        lambda x: x.softmax(-1),
        lambda x: x.log_softmax(-1).double(),
    ],
)
def test_logits_are_found_wherever_they_are(returns):
    module = GPT(returns=returns).eval()
    trace = wrapped(module).trace(TEXT, target="on", carry_on=False)
    found = sum(np.log(step.chosen.probability) for step in trace.steps)
    close(found, log_probability(module, TEXT, encode("on")), 1e-4)


@pytest.mark.parametrize(
    ("tokens", "text", "target", "written"),
    [
        ("0123456789+=", "12+3=", "15", "15"),
        (" abcde", "ab c", "de", "de"),
        (" abcde", "ab c", " de", " de"),
        ([" de", *" abcde"], "ab c", "de", " de"),
    ],
)
def test_a_target_gains_a_space_only_where_words_carry_theirs(tokens, text, target, written):
    model = wrapped(
        GPT(),
        encode=lambda text: list(
            map(tokens.index, re.findall("|".join(map(re.escape, tokens)), text))
        ),
        decode=lambda ids: "".join(tokens[i] for i in ids),
    )
    assert model.trace(text, target=target, carry_on=False).output == written


def test_an_error_names_the_argument_that_may_be_wrong():
    with pytest.raises(HeedmapError, match="fewer than 33 positions, lower context="):
        wrapped(GPT(), context=64).trace("a" * 30)
    with pytest.raises(HeedmapError, match="encoder-decoder give start="):
        heedmap.wrap(Seq2Seq(), encode=encode, decode=decode, context=CONTEXT)


def test_the_module_is_left_as_it_was():
    class Forgetful(GPT):
        def forward(self, ids):
            self.calls += 1
            self.history.append(torch.rand(1))
            self.last = ids
            if ids.shape[1] == 13:
                raise ValueError("unlucky")
            return super().forward(ids)

    def state():
        modules = [(type(each), each.training, [*vars(each)]) for each in module.modules()]
        tensors = [(id(t), t.tolist(), t.grad) for t in (*module.parameters(), module.calls)]
        return modules, tensors, [*module.history], torch.get_rng_state().tolist()

    module = Forgetful()
    module.history, module.calls = [], nn.Buffer(torch.zeros(1))
    module.layers[0].eval()
    before = state()
    model = wrapped(module)
    model.head_effects(model.trace(TEXT, max_new_tokens=2, ablate=[("decoder", 0, 0)]))
    with pytest.raises(HeedmapError, match="unlucky"):
        model.trace("a" * 13)
    assert state() == before
    module(torch.tensor([encode(TEXT)])).sum().backward()


def test_the_next_trace_shows_new_weights_and_notices_new_layers():
    module, off = GPT(), [("decoder", 1, 0)]
    model = wrapped(module)
    for parameter in module.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    writes_as(model.trace(TEXT, max_new_tokens=3, ablate=off), without(module, off), 3)
    module.layers.insert(0, Self())
    for ablate in ([], off):
        with pytest.raises(HeedmapError, match=r"call heedmap\.wrap again"):
            model.trace(TEXT, max_new_tokens=1, ablate=ablate)


def test_what_cannot_be_done_is_refused():
    model = wrapped(GPT())
    for switch in ({"positions": False}, {"scaling": False}, {"causal": False}):
        with pytest.raises(HeedmapError, match="changed in its code"):
            model.trace(TEXT, **switch)
    with pytest.raises(HeedmapError, match="no logit lens"):
        model.logit_lens(TEXT)
    with pytest.raises(HeedmapError, match="no direct method"):
        model.head_effects(TEXT, "direct", answer="a")

    module = GPT(Fused)
    nn.init.zeros_(module.layers[1].qkv.weight), nn.init.zeros_(module.layers[1].qkv.bias)
    model = wrapped(module)  # its heads all put out zeros, so they cannot be told apart
    writes_as(model.trace(TEXT, max_new_tokens=1), module.eval(), 1)
    with pytest.raises(HeedmapError, match="did not find where"):
        model.trace(TEXT, ablate=[("decoder", 0, 0)])
    with pytest.raises(HeedmapError, match="cannot be changed"):
        model.head_effects(TEXT, answer="a")


def test_a_bug_gets_its_note_and_a_trace_can_be_saved(tmp_path):
    trace = wrapped(MODELS["no mask"]()).trace(TEXT, max_new_tokens=2)
    assert "sees the future" in trace.notes[0] and "causal=False" not in trace.notes[0]
    trace.save(tmp_path / "mine.heedmap")
    again = heedmap.load_trace(tmp_path / "mine.heedmap")
    assert again.decoder.embeddings is None and again.decoder.tokens == trace.decoder.tokens


def test_the_context_bounds_the_text_and_the_output():
    model = wrapped(GPT())
    trace = model.trace("a" * (CONTEXT - 1), max_new_tokens=5)
    assert len(trace.predicted) == 2 and "it can write 2" in trace.notes[0]
    with pytest.raises(HeedmapError, match=f"at most {CONTEXT} tokens"):
        model.trace("a" * (CONTEXT + 1))


def test_an_error_names_the_users_own_line():
    model = wrapped(GPT(), context=99)
    line = r"line \d+ of networks\.py, in logits: x = self\.drop\(self\.embed"
    with pytest.raises(HeedmapError, match=rf"\[1, 40\], GPT raised IndexError.*{line}") as caught:
        model.trace("a" * 40)
    assert isinstance(caught.value.__cause__, IndexError)
    with pytest.raises(HeedmapError, match=r"encode raised ValueError.*LETTERS\.index"):
        model.trace("猫")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decode": None}, "needs encode=.*and decode="),
        ({"context": None}, "`context` cannot be None"),
        ({"end": "</s>"}, "`end` cannot be"),
        ({"end": 99}, "Check the ids"),
        ({"forward": 3}, "`forward` must be"),
        ({"start": 0}, "raised TypeError"),
        ({"encode": str.split}, "must return a list of token ids"),
        ({"decode": lambda ids: [LETTERS[i] for i in ids]}, "must return one string"),
        ({"decode": (decode, str)}, "Give its start="),
        ({"forward": lambda ids: ids}, "No logits were found"),
        ({"forward": lambda ids: torch.randn(1, len(LETTERS))}, "No attention was seen"),
        ({"tokenizer": object()}, "not both"),
    ],
)
def test_a_wrong_argument_is_named(options, message):
    with pytest.raises(HeedmapError, match=message):
        wrapped(GPT(), **options)


def test_outputs_that_are_no_logits_are_refused():
    module = GPT()
    model = wrapped(module)
    module.unembed.bias.data[0] = torch.nan
    with pytest.raises(HeedmapError, match="hold NaN"):
        model.trace(TEXT)
    module.unembed = nn.Identity()
    with pytest.raises(HeedmapError, match="applies the output layer"):
        wrapped(module, encode=lambda text: [2, 3, 4])
    with pytest.raises(HeedmapError, match=r"encode=.*decode="):
        heedmap.wrap(module)


@pytest.mark.parametrize("errors", ["replace", "strict"])
def test_bytes_are_labelled_with_the_character_that_they_are_part_of(errors):
    model = wrapped(
        GPT(vocabulary=300),  # more logits than tokens, as in nanoGPT
        encode=lambda text: list(text.encode()),
        decode=lambda ids: bytes(ids).decode(errors=errors),
    )
    trace = model.trace("a猫é", target=[*"狗".encode(), 299], carry_on=False)
    labels = ["a", "猫(1/3)", "猫(2/3)", "猫(3/3)", "é(1/2)", "é(2/2)", "狗(1/3)"]
    assert [token.label for token in trace.decoder.tokens[:7]] == labels
    assert trace.output.startswith("狗")


def test_a_translator_of_words_keeps_its_spaces_and_stops_at_its_end_token():
    trace = wrapped(Seq2Seq()).trace("cat", target="w1 w2", carry_on=False)
    cross = trace.attention("cross", 1)
    assert (trace.output, cross.query_tokens) == ("w1 w2", ["w1", "w2", "</s>"])
    assert cross.key_tokens == ["c", "a", "t"] and not trace.notes
