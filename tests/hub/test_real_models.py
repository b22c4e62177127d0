"""Published models, against transformers and against known measurements."""

import pytest
import torch
import transformers as hf

import heedmap
from tests.core.test_tokens import words
from tests.helpers import MARKUP, SENTENCE, TIRED, WIDE, close
from tests.hub.reference import assert_matches_eager

BERT, GPT2, T5 = "google-bert/bert-base-uncased", "openai-community/gpt2", "google-t5/t5-small"
pytestmark = pytest.mark.full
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
def test_labels_are_readable_and_ids_are_the_tokenizers_own(hub_model, tokenizer_of, name):
    def typed(text):
        trace = hub_model(name).trace(text, **({} if name == BERT else {"max_new_tokens": 1}))
        return (trace.encoder or trace.decoder).tokens

    assert [w for w in words(typed("unhelpfulness")) if w not in ("[CLS]", "[SEP]", "</s>")] == [
        "unhelpfulness"
    ]
    labels = " ".join(token.label for token in typed("熊猫 🐼 café"))
    assert all(c in labels for c in "熊猫🐼") and not any(c in labels for c in "\ufffdĠ▁Ã#")
    for text in (f"{MARKUP} [SEP] <|endoftext|> <extra_id_0>", "if x²:\n    didn’t “go”\u00a0"):
        assert [token.id for token in typed(text)] == tokenizer_of(name)(text).input_ids


def test_the_chat_model_answers_a_message_and_explains_its_silence(hub_model, tokenizer_of):
    name, question = "HuggingFaceTB/SmolLM2-135M-Instruct", "What is the capital of France?"
    messages = [{"role": "user", "content": question}]
    trace = hub_model(name).trace(messages)
    assert (trace.output, trace.hidden) == ("The capital of France is Paris.", {})
    prompt = trace.decoder.tokens[:37]
    assert "".join(token.text for token in prompt if not token.template) == question
    pasted = tokenizer_of(name).apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True
    )
    read = hub_model(name).trace(pasted, max_new_tokens=0).decoder.tokens
    assert [token.id for token in read] == [token.id for token in prompt]
    assert "turn on Chat" in hub_model(name).trace(question).notes[0]


def test_a_classifier_and_a_tagger_agree_with_their_pipelines():
    name, text = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "Not bad at all."
    trace = heedmap.load(name).trace(text)
    (expected,) = hf.pipeline("text-classification", name, device="cpu")(text)
    assert trace.output == expected["label"]
    close(trace.answers[0].probability, expected["score"])

    name, text = "dslim/bert-base-NER", "Priya Okonkwo left Zagreb for the University of Leeds."
    found = heedmap.load(name).trace(text).answers
    expected = hf.pipeline("ner", name, aggregation_strategy="first", device="cpu")(text)
    assert [(a.text, a.label) for a in found] == [(e["word"], e["entity_group"]) for e in expected]
    close([a.probability for a in found], [e["score"] for e in expected])


def test_a_question_is_answered_from_its_passage():
    model = heedmap.load("distilbert/distilbert-base-cased-distilled-squad")
    assert model.trace("Where is the cat?", pair="The cat is in Zagreb.").output == "Zagreb"


def test_a_sentence_embedder_opens_with_its_own_weights():
    name = "sentence-transformers/all-mpnet-base-v2"
    eager = hf.AutoModel.from_pretrained(name, attn_implementation="eager")
    assert "qkv" in assert_matches_eager(heedmap.load(name), eager, TIRED).hidden
