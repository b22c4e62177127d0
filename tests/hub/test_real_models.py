"""Published models, against transformers and against known measurements."""

import pytest
import torch
import transformers as hf

from tests.core.test_tokens import words
from tests.helpers import MARKUP, SENTENCE, TIRED, WIDE, close
from tests.hub.reference import assert_matches_eager

BERT, GPT2, T5 = "google-bert/bert-base-uncased", "openai-community/gpt2", "google-t5/t5-small"
FRENCH = f"translate English to French: {SENTENCE}"


@pytest.mark.parametrize(
    ("name", "auto", "text"),
    [
        (T5, hf.AutoModelForSeq2SeqLM, FRENCH),
        (BERT, hf.AutoModelForMaskedLM, "Paris is in [MASK]."),
        (GPT2, hf.AutoModelForCausalLM, TIRED),
    ],
)
def test_weights_logits_and_output_match_transformers(hub_model, tokenizer_of, name, auto, text):
    model = hub_model(name)
    eager = auto.from_pretrained(name, attn_implementation="eager")
    trace = assert_matches_eager(model, eager, text)
    inputs = tokenizer_of(name)(text, return_tensors="pt")
    assert [t.id for t in (trace.encoder or trace.decoder).tokens][
        : inputs.input_ids.shape[1]
    ] == inputs.input_ids[0].tolist()
    if trace.predicted:
        generated = eager.generate(**inputs, max_new_tokens=20, do_sample=False)[0].tolist()
        assert generated[-len(trace.predicted) :] == [token.id for token in trace.predicted]


@pytest.mark.parametrize(
    ("name", "layer", "head", "text", "animal", "street"),
    [
        (BERT, 6, 10, TIRED, 0.284, 0.067),
        (BERT, 6, 10, WIDE, 0.012, 0.590),
        (BERT, 6, 10, TIRED[:-1], 0.225, 0.035),
        (BERT, 6, 10, WIDE[:-1], 0.054, 0.270),
        (BERT, 3, 10, TIRED, 0.847, 0.046),
        (BERT, 3, 10, WIDE, 0.756, 0.058),
        (T5, 4, 1, TIRED, 0.977, 0.001),
        (T5, 4, 1, WIDE, 0.974, 0.001),
        (GPT2, 4, 3, TIRED, 0.846, None),
        (GPT2, 4, 3, WIDE, 0.846, None),
    ],
)
def test_known_pronoun_weights(hub_model, name, layer, head, text, animal, street):
    trace = hub_model(name).trace(text)
    a = trace.attention(trace.kinds[0], layer)
    row = a.weights[head, a.query_tokens.index("it")]
    close(row[a.key_tokens.index("animal")], animal, 1e-3)
    if street:
        close(row[a.key_tokens.index("street")], street, 1e-3)


def test_known_alignment_in_t5(hub_model):
    a = hub_model(T5).trace(FRENCH).attention("cross", 4)
    for french, english, weight in [
        ("hier", "yesterday", 0.90),
        ("voiture", "car", 0.52),
        ("rouge", "red", 0.75),
    ]:
        close(a.weights[3, a.query_tokens.index(french), a.key_tokens.index(english)], weight, 0.01)


@pytest.mark.parametrize(
    ("name", "previous", "induction"),
    [
        (GPT2, (4, 11), {(5, 5), (7, 10), (5, 1), (6, 9), (7, 2)}),
        ("distilbert/distilgpt2", (2, 11), {(3, 10), (3, 2)}),
        (BERT, (3, 5), {(8, 2)}),
        (T5, (0, 0), set()),
    ],
)
def test_find_heads_finds_the_known_ones(hub_model, name, previous, induction):
    best = hub_model(name).find_heads("previous-token")[0]
    assert (best.layer, best.head) == previous
    ranked = hub_model(name).find_heads("induction")
    assert {(h.layer, h.head) for h in ranked[: len(induction)]} == induction
    if not induction:
        assert max(h.score for h in ranked if h.kind == "encoder") < 0.3


@torch.no_grad()
def test_a_sentence_pair_gets_its_segments(hub_model, tokenizer_of):
    trace = hub_model(BERT).trace("It rained.", pair="The street is wet.")
    eager = hf.AutoModel.from_pretrained(BERT, attn_implementation="eager")
    inputs = tokenizer_of(BERT)("It rained.", "The street is wet.", return_tensors="pt")
    close(
        trace.attention("encoder", 11).weights,
        eager(**inputs, output_attentions=True).attentions[11][0],
    )


@pytest.mark.parametrize("name", [BERT, GPT2, T5])
def test_labels_are_readable_and_typed_special_tokens_are_text(hub_model, name):
    def typed(text):
        trace = hub_model(name).trace(text, **({} if name == BERT else {"max_new_tokens": 1}))
        return (trace.encoder or trace.decoder).tokens

    assert [w for w in words(typed("unhelpfulness")) if w not in ("[CLS]", "[SEP]", "</s>")] == [
        "unhelpfulness"
    ]
    labels = " ".join(token.label for token in typed("熊猫 🐼 café"))
    assert all(c in labels for c in "熊猫🐼") and not any(c in labels for c in "\ufffdĠ▁Ã#")
    assert sum(t.special for t in typed(f"{MARKUP} [SEP] <|endoftext|>")) == sum(
        t.special for t in typed("a")
    )
    assert typed("I didn’t see  the “cat”.\u00a0") == typed('I didn\'t see the "cat".')
