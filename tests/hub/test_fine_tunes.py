"""Fine-tunes keep their answer, in whatever wrapping they come."""

import gc
import json

import pytest
import torch
import transformers as hf

import heedmap
from model.backends.hub import predictions
from model.probe import NO_PROBE
from model.trace.planning import read_request
from tests.helpers import close
from tests.hub.reference import assert_matches_eager, assert_same_as_eager
from tests.hub.tiny import (
    GROUPED,
    PLAIN,
    TEXT,
    TWO_STACKS,
    build,
    byte_tokenizer,
    family,
    word_tokenizer,
)

MOODS = {"id2label": {0: "sad", 1: "calm", 2: "glad"}}
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def logits_of(network, tokenizer, *texts):
    with torch.no_grad():
        return network(tokenizer(*texts, return_tensors="pt").input_ids).logits[0]


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        ("Bert", PLAIN),
        ("DebertaV2", PLAIN),
        ("GPT2", PLAIN | {"pad_token_id": None}),
        ("Bart", TWO_STACKS),
        ("MBart", TWO_STACKS),
    ],
)
def test_a_classifier_gives_its_own_probabilities(kind, sizes, tmp_path):
    network = build(f"{kind}ForSequenceClassification", sizes | MOODS)
    tokenizer = byte_tokenizer() if kind == "GPT2" else word_tokenizer()
    network.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model = heedmap.load(tmp_path)
    trace = model.trace(TEXT)
    assert_same_as_eager(trace, network)
    logits = logits_of(network, tokenizer, TEXT)
    expected = logits.softmax(-1).sort(descending=True)
    assert [a.label for a in trace.answers] == [MOODS["id2label"][int(i)] for i in expected.indices]
    close([a.probability for a in trace.answers], expected.values)
    assert trace.output == trace.answers[0].label
    backend = model._backend
    batch = backend.answer_logits(read_request(backend, trace.request), NO_PROBE, copies=3)
    close(batch, logits.expand(3, 1, 3), 1e-4)


def test_ids_without_the_token_that_bart_classifies_are_refused():
    model = heedmap.wrap(build("BartForSequenceClassification", TWO_STACKS), word_tokenizer())
    with pytest.raises(heedmap.HeedmapError, match="Add id 3 last"):
        model.trace([5, 6])
    assert model.find_heads("induction")  # whose probe is made of ids


def test_other_problem_types_are_not_put_through_a_softmax():
    logits = torch.tensor([2.0, -1.0, 1.0])
    several = predictions.classes(logits, "abc", "multi_label_classification")
    assert several.output == "a, c"
    close([a.probability for a in several.answers], torch.sigmoid(logits[[0, 2, 1]]))
    assert predictions.classes(logits[:1], "a", None).output == "0.8808"
    number = predictions.classes(logits[:1], "a", "regression")
    assert (number.output, number.answers) == ("2", ())


@pytest.fixture(scope="module")
def words():
    return heedmap.wrap(*family("BERT"))._backend.tokenizer


def test_tags_are_joined_into_entities_as_they_were_typed(words):
    encoded = words.encode("Al Bo Cy ran to Ur-based Oz")
    tags = "O B-PER O I-PER B-LOC B-PER O O O B-LOC O O O O O O O I-LOC O O".split()
    logits = 9.0 * torch.eye(5)[[TAGS.index(tag) for tag in tags]]
    assert len(logits) == len(encoded.pieces)
    prediction = predictions.entities(logits, TAGS, encoded)
    assert prediction.output == "Al Bo (PER), Cy (PER), Ur (LOC), Oz (LOC)"
    assert [answer.span for answer in prediction.answers] == [(1, 4), (5, 6), (9, 10), (17, 18)]


def test_an_answer_is_a_span_of_the_passage_or_none(words):
    encoded = words.encode("the cat?", "The RED dog ran")  # [CLS] the cat ? [SEP] the red dog ran
    logits = torch.zeros(2, 10)
    logits[:, 2], logits[0, 6], logits[1, 7], logits[1, 5] = 20, 9, 8, 8.5
    prediction = predictions.answer_spans(logits, encoded)
    assert (prediction.output, prediction.answers[0].span) == ("RED dog", (6, 7))
    start, end = logits[:, [0, 5, 6, 7, 8]].softmax(-1)
    close(prediction.answers[0].probability, start[2] * end[3])
    as_ids = words.from_ids([piece.id for piece in encoded.pieces])
    assert predictions.answer_spans(logits, as_ids).output == "red dog"
    logits[:, 0] = 15
    assert predictions.answer_spans(logits, encoded).output == ""
    assert "no answer" in predictions.answer_spans(logits, encoded).notes[0]


def test_a_tagger_and_an_answerer_run_whole():
    tokenizer = word_tokenizer()
    tagger = build("BertForTokenClassification", PLAIN | {"id2label": {0: "A", 1: "B"}})
    found = heedmap.wrap(tagger, tokenizer).trace("the cat sat").answers
    best = logits_of(tagger, tokenizer, "the cat sat").softmax(-1)[1:-1].max(-1)
    assert [answer.label for answer in found] == ["AB"[index] for index in best.indices]
    close([answer.probability for answer in found], best.values)

    answerer = heedmap.wrap(build("BertForQuestionAnswering", PLAIN), tokenizer)
    assert all(a.text in TEXT for a in answerer.trace("who?", pair=TEXT).answers)
    assert len(answerer.trace("who?", pair=TEXT).answers) == 5
    assert "passage" in answerer.trace("who?").notes[0]


def test_a_sentence_transformers_folder_opens_without_the_head_it_names(tmp_path):
    network, tokenizer = family("MPNet")
    network.mpnet.save_pretrained(inner := tmp_path / "0_Transformer")
    tokenizer.save_pretrained(inner)
    config = json.loads((inner / "config.json").read_text())
    (inner / "config.json").write_text(json.dumps(config | {"architectures": ["MPNetForMaskedLM"]}))
    (tmp_path / "config.json").write_text('{"__version__": "1.0.0"}')
    trace = assert_matches_eager(heedmap.load(tmp_path), network, "the [MASK] sat")
    assert not trace.steps


@pytest.mark.full
def test_a_pipeline_and_a_compiled_model_open():
    network, tokenizer = build("BertForSequenceClassification", PLAIN | MOODS), word_tokenizer()
    pipeline = hf.pipeline("text-classification", model=network, tokenizer=tokenizer, device="cpu")
    (expected,) = pipeline(TEXT)
    models = [heedmap.wrap(pipeline), heedmap.wrap(torch.compile(network), tokenizer)]
    network.forward = torch.compile(network.forward)
    for model in (*models, heedmap.wrap(network, tokenizer)):
        trace = model.trace(TEXT)
        assert (trace.output, trace.hidden) == (expected["label"], {})
        close(trace.answers[0].probability, expected["score"])


def test_what_holds_no_transformers_model_is_sent_to_record():
    with pytest.raises(heedmap.HeedmapError, match=r"heedmap\.record"):
        heedmap.wrap(torch.nn.Linear(2, 2), word_tokenizer())
    with pytest.raises(heedmap.HeedmapError, match="tokenizer"):
        heedmap.wrap(family("BERT")[0], None)


@pytest.mark.parametrize("name", ["GPT-2", "Llama"])
@pytest.mark.parametrize("wrapped_as", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("trained_as", [torch.float32, torch.bfloat16], ids=str)
def test_a_wrapped_model_that_is_trained_further_is_drawn_as_it_now_is(
    name, wrapped_as, trained_as
):
    network, tokenizer = family(name)
    model = heedmap.wrap(network.to(wrapped_as), tokenizer)
    before = model.trace(TEXT, max_new_tokens=0).attentions[0]
    for weight in network.parameters():
        weight.data = weight.data.to(trained_as)
        weight.data *= 1.5
    models = (model, heedmap.wrap(network, tokenizer))
    now, fresh = (each.trace(TEXT, max_new_tokens=0).attentions[0] for each in models)
    close(now.weights, fresh.weights)
    close(now.value_norms, fresh.value_norms)
    assert abs(now.value_norms - before.value_norms).max() > 0.1


@pytest.mark.parametrize("wrapping", [False, True])
@pytest.mark.parametrize("tracing", [False, True])
def test_a_copied_model_is_traced_in_or_out_of_inference_mode(wrapping, tracing):
    network, tokenizer = family("GPT-2")
    expected = heedmap.wrap(network.bfloat16(), tokenizer).trace(TEXT, max_new_tokens=2)
    with torch.inference_mode(wrapping):
        model = heedmap.wrap(network, tokenizer)
    with torch.inference_mode(tracing):
        close(model.trace(TEXT, max_new_tokens=2).logits, expected.logits)


def test_a_wrapped_model_that_is_resized_is_refused_and_one_that_is_deleted_lives_on():
    network, tokenizer = family("GPT-2")
    model = heedmap.wrap(network, tokenizer)
    before = model.trace(TEXT, max_new_tokens=1).logits
    network.resize_token_embeddings(999, mean_resizing=False)
    with pytest.raises(heedmap.HeedmapError, match="sizes have changed"):
        model.trace(TEXT)
    del network
    gc.collect()
    close(model.trace(TEXT, max_new_tokens=1).logits, before)


def saved_base(folder, network, tokenizer):
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def with_lora(network, task):
    import peft

    config = peft.LoraConfig(task_type=task, target_modules="all-linear", init_lora_weights=False)
    return peft.get_peft_model(network, config).eval()


@pytest.mark.full
@torch.no_grad()
def test_a_lora_adapter_opens_in_memory_and_from_its_folder(tmp_path):
    tokenizer = byte_tokenizer()
    base = saved_base(tmp_path / "base", build("LlamaForCausalLM", GROUPED), tokenizer)
    adapted = with_lora(
        hf.LlamaForCausalLM.from_pretrained(base, attn_implementation="eager"), "CAUSAL_LM"
    )
    adapted.save_pretrained(tmp_path / "adapter")
    before = logits_of(adapted, tokenizer, TEXT)
    models = (
        heedmap.wrap(adapted, tokenizer),
        heedmap.load(tmp_path / "adapter"),
        heedmap.load(base),
    )
    wrapped, loaded, plain = (model.trace(TEXT, max_new_tokens=1) for model in models)
    for trace in (wrapped, loaded):
        assert_same_as_eager(trace, adapted, 1e-4)
        assert not trace.hidden and abs(trace.logits - plain.logits).max() > 0.1
    close(wrapped.attentions[0].value_norms, loaded.attentions[0].value_norms, 1e-3)
    assert torch.equal(logits_of(adapted, tokenizer, TEXT), before)

    base.rename(tmp_path / "moved")
    with pytest.raises(heedmap.HeedmapError, match=r"adapter for .*base, which is not on this"):
        heedmap.load(tmp_path / "adapter")


@pytest.mark.full
@pytest.mark.parametrize("name", ["BERT", "DistilBERT", "RoBERTa", "Llama"])
def test_an_adapter_brings_its_classifier(name, tmp_path):
    network, tokenizer = family(name)
    if name == "BERT":  # as published, with a pooler
        network = build("BertForPreTraining", PLAIN)
    base = saved_base(tmp_path / "base", network, tokenizer)
    adapted = with_lora(
        hf.AutoModelForSequenceClassification.from_pretrained(base, **MOODS), "SEQ_CLS"
    )
    adapted.save_pretrained(tmp_path / "adapter")
    expected = logits_of(adapted, tokenizer, TEXT).softmax(-1)
    assert heedmap.load(tmp_path / "adapter").trace(TEXT).output == f"LABEL_{expected.argmax()}"
    adapted.config.save_pretrained(tmp_path / "adapter")
    for model in (heedmap.load(tmp_path / "adapter"), heedmap.wrap(adapted, tokenizer)):
        best = model.trace(TEXT).answers[0]
        assert best.label == MOODS["id2label"][int(expected.argmax())]
        close(best.probability, expected.max(), 1e-4)


@pytest.mark.full
@pytest.mark.filterwarnings("ignore:Setting `save_embedding_layers`")
def test_an_adapter_may_add_tokens(tmp_path):
    tokenizer = byte_tokenizer()
    base = saved_base(
        tmp_path / "base", build("LlamaForCausalLM", GROUPED, len(tokenizer)), tokenizer
    )
    network = hf.LlamaForCausalLM.from_pretrained(base, attn_implementation="eager")
    tokenizer.add_tokens(["[DRUG]"])
    network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    adapted = with_lora(network, "CAUSAL_LM")
    trace = heedmap.load(saved_base(tmp_path / "adapter", adapted, tokenizer)).trace("a [DRUG]")
    assert "[DRUG]" in trace.attentions[0].key_tokens
    assert_same_as_eager(trace, adapted, 2e-4)


@pytest.mark.full
def test_prompt_tuning_is_refused_and_not_dropped():
    import peft

    network, tokenizer = family("Llama")
    tuned = peft.get_peft_model(
        network, peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    )
    with pytest.raises(heedmap.HeedmapError, match="Open a LoRA adapter"):
        heedmap.wrap(tuned, tokenizer)


@pytest.mark.full
@pytest.mark.filterwarnings("ignore:::peft")
def test_an_adapter_on_tied_embeddings_changes_only_the_end_it_is_on(tmp_path):
    import peft

    tied = build("LlamaForCausalLM", GROUPED | {"tie_word_embeddings": True})
    base = saved_base(tmp_path / "base", tied, byte_tokenizer())
    network = hf.LlamaForCausalLM.from_pretrained(base, attn_implementation="eager")
    config = peft.LoraConfig(target_modules=["embed_tokens"], init_lora_weights=False)
    adapted = peft.get_peft_model(network, config).eval()
    adapted.save_pretrained(tmp_path / "adapter")
    trace = heedmap.load(tmp_path / "adapter").trace(TEXT, max_new_tokens=2)
    assert len(trace.steps) == 2
    assert_same_as_eager(trace, adapted, 2e-4)
