"""Planted bugs: each is found, in its own module, and nothing else is said."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from tests.helpers import close
from tests.recording.coursework import Network
from tests.recording.helpers import IDS, holds_together, outline, recorded
from tests.recording.networks import ModulePerHead, Self, Stack, TinyGPT, Translator, unmasked
from tests.recording.styles import D_K, HEADS, SCALE, STYLES, WIDTH, join, masked_scores, split

FUTURE, SUMS = "the decoder sees the future", "the rows of weights do not sum to 1"


def attend_with(weigh):
    """`weigh` goes from the unscaled products and the mask to the weights."""
    return lambda q, k, v, allowed: join(weigh(split(q) @ split(k).mT, allowed) @ split(v))


def hide(scores, allowed, value=-torch.inf):
    return scores.masked_fill(~allowed, value)


def discarded(scores, allowed):
    scores.masked_fill(~allowed, -torch.inf)
    return (scores * SCALE).softmax(-1)


MASK_BUGS = [
    lambda s, m: hide(s * SCALE, m, -1e-9).softmax(-1),
    lambda s, m: (s * SCALE + m).softmax(-1),
    lambda s, m: hide(s * SCALE, m.T).softmax(-1),
    lambda s, m: hide(s * SCALE, torch.ones_like(m).tril(1)).softmax(-1),
    lambda s, m: hide(s * SCALE, m.tril(-1), -1e9).softmax(-1),
    discarded,
]


@pytest.mark.parametrize(
    ("weigh", "claim", "detail"),
    [
        (lambda s, m: hide(s, m).softmax(-1), "the scale is not", "not scaled"),
        (lambda s, m: hide(s / WIDTH**0.5, m).softmax(-1), "the scale is not", "which is 1/√24"),
        (lambda s, m: hide(s * D_K**0.5, m).softmax(-1), "the scale is not", "by 2.828"),
        (lambda s, m: hide(s / D_K, m).softmax(-1), "the scale is not", "1/√8 = 0.3536"),
        (lambda s, m: hide(s * SCALE, m).softmax(-2), SUMS, "over the queries"),
        (lambda s, m: hide(s * SCALE, m, -1e9).softmax(1) * m, SUMS, "over the heads"),
        (lambda s, m: (s * SCALE).softmax(-1) * m, SUMS, "before it, not after"),
        (lambda s, m: hide(s * SCALE, m).exp(), SUMS, "their sums run from"),
        (lambda s, m: hide(s * SCALE, m.tril(-1)).softmax(-1), "the weights hold NaN", "Every key"),
        (lambda s, m: (s * SCALE + ~m * -torch.inf).softmax(-1), "the weights hold NaN", "0 times"),
        (lambda s, m: F.dropout(hide(s * SCALE, m).softmax(-1), 0.25), "dropout is on", "0.25"),
        (MASK_BUGS[0], FUTURE, "sets scores to -1e-09"),
        *((bug, FUTURE, "of its weight on position") for bug in MASK_BUGS),
    ],
)
def test_a_bug_in_the_middle_layer_is_laid_at_its_door(weigh, claim, detail):
    trace = recorded(Stack([Self(), Self(attend_with(weigh)), Self()]), IDS).trace()
    assert outline(trace) == [("decoder", n, f"layers.{n}", HEADS) for n in range(3)]
    notes = [note for note in trace.notes if "shown alone" not in note]
    assert len(notes) == 1, notes
    assert notes[0].startswith(f"In layers.1, {claim}") and detail in notes[0]


@pytest.mark.parametrize("bug", MASK_BUGS)
def test_a_mask_that_fails_in_every_layer_still_marks_a_decoder(bug):
    trace = recorded(Stack([Self(attend_with(bug)) for _ in range(2)]), IDS).trace()
    assert trace.kinds == ("decoder",)
    assert trace.notes[0].startswith(f"In layers.0 and layers.1, {FUTURE}")


def test_the_note_on_the_future_gives_the_largest_weight():
    trace = recorded(TinyGPT([Self(STYLES["kernel"], unmasked)]), IDS).trace("a b c d e")
    later = torch.tensor(trace.attention("decoder").weights).triu(1).amax(0)
    query, key = divmod(int(later.argmax()), 5)
    said = f"{query} ({'abcde'[query]}) puts {later.max():.2g} of its weight on position {key}"
    assert said in trace.notes[0]


def test_with_no_mask_at_all_names_and_the_caller_decide():
    class GPTStyleEncoder(Stack):
        pass

    layers = [Self(STYLES["minus_a_billion"], unmasked)]
    for network, causal, kind in [
        (Stack, None, "encoder"),
        (Stack, True, "decoder"),
        (TinyGPT, None, "decoder"),
        (TinyGPT, False, "encoder"),
        (GPTStyleEncoder, None, "encoder"),
    ]:
        trace = recorded(network(layers), IDS).trace(causal=causal)
        assert trace.kinds == (kind,)
        assert [FUTURE in note for note in trace.notes] == [True] * (kind == "decoder")


def test_a_translator_with_no_target_mask():
    trace = recorded(Translator(mask=unmasked), IDS, IDS).trace()
    assert len(trace.notes) == 1 and trace.notes[0].startswith(f"In writes, {FUTURE}")
    network = nn.Transformer(WIDTH, 2, 1, 1, 8, batch_first=True).eval()
    (note,) = recorded(network, *[torch.randn(1, 4, WIDTH)] * 2).trace().notes
    assert note.startswith(f"In decoder.layers.0.self_attn, {FUTURE}")


def test_one_head_is_named_and_a_whole_layer_by_its_own_name():
    network = Stack([ModulePerHead(), ModulePerHead()])
    network.layers[1].heads[2].masks = 0
    for head in network.layers[0].heads:
        head.scale = WIDTH**-0.5
    trace = recorded(network, IDS).trace()
    assert [note.split(":")[0] for note in trace.notes] == [
        "In layers.0, the scale is not 1/√d_k",
        f"In layers.1.heads.2, {FUTURE}",
    ]
    for layer in trace.attentions:
        holds_together(layer)


@pytest.mark.parametrize(
    ("bug", "said"),
    [
        ("scores for weights", "the values are not mixed by the weights"),
        ("einsum", "the values are not mixed by the weights"),
        ("softmax twice", "the softmax is taken twice"),
        ("weights transposed", "the weights are transposed"),
    ],
)
@pytest.mark.parametrize("broken", [[1], [0, 1, 2]])
def test_weights_that_are_misused_keep_their_layers(bug, said, broken):
    network = Network().eval()
    for number in broken:
        network.layers[number].attention.bug = bug
    trace = recorded(network, IDS).trace()
    assert outline(trace) == [("decoder", n, f"layers.{n}.attention", HEADS) for n in range(3)]
    assert said in trace.notes[0] and f"layers.{broken[-1]}.attention" in trace.notes[0]
    assert len(trace.notes) == 1 or bug == "weights transposed"  # which also shows the future


def test_heads_cut_without_a_transpose():
    def viewed(q, k, v, allowed):
        q, k, v = (x.view(2, HEADS, 5, D_K) for x in (q, k, v))
        return (hide(q @ k.mT * SCALE, allowed).softmax(-1) @ v).view(2, 5, WIDTH)

    trace = recorded(Stack([Self(), Self(viewed)]), IDS).trace()
    assert outline(trace)[1] == ("decoder", 1, "layers.1", HEADS)
    assert len(trace.notes) == 1 and trace.notes[0].startswith("In layers.1, one token's vector")


@pytest.mark.parametrize(
    "attend",
    [
        lambda q, k, v, m: join(F.scaled_dot_product_attention(*map(split, (q, k, v)), m, 0.5)),
        attend_with(lambda s, m: hide(s * SCALE, m).softmax(-1) * (torch.rand_like(s) > 0.5) * 2),
        attend_with(lambda s, m: F.dropout(hide(s * SCALE, m).softmax(-1) * 1, inplace=True)),
    ],
)
def test_under_dropout_the_weights_are_those_before_it(attend):
    layer, x = Self(attend), torch.randn(2, 5, WIDTH)
    trace = recorded(layer, x).trace()
    assert len(trace.notes) == 1 and trace.notes[0].startswith("In Self, dropout is on")
    q, k, _ = layer.project(x, x)
    expected = masked_scores(q, k, torch.ones(5, 5, dtype=bool).tril()).softmax(-1)
    close(trace.attention("decoder").weights, expected[0].detach())


def test_dropout_anywhere_is_noted_until_eval():
    network = Stack([Self(), nn.Dropout(0.1), nn.Dropout(0.0)])
    (note,) = recorded(network, IDS).trace().notes
    assert note.startswith("In layers.1, dropout is on (p = 0.1)")
    assert recorded(network.eval(), IDS).trace().notes == ()


def test_nan_is_traced_to_where_it_began():
    network = Stack([Self(), nn.Linear(WIDTH, WIDTH), Self(), Self()])
    network.layers[1].weight.data[0, 0] = torch.nan
    note = recorded(network, IDS).trace().notes[0]
    assert note.startswith("In layers.2, the weights hold NaN") and "appears in layers.1." in note
    del network.layers[2:]
    assert recorded(network, IDS).trace().notes[0].startswith("In layers.1, NaN appears")


def test_nan_that_the_code_takes_out_again_is_no_bug():
    mended = attend_with(lambda s, m: hide(s * SCALE, m.tril(-1)).softmax(-1).nan_to_num())
    assert recorded(Stack([Self(mended)]), IDS).trace().notes == ()
