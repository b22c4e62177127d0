"""Text as the model's own tokenizer reads it: exact ids, chats and languages."""

import json

import pytest
import torch
import transformers as hf
from hypothesis import given, settings
from hypothesis import strategies as st

import heedmap
from tests.helpers import close
from tests.hub import tiny
from tests.hub.reference import assert_same_as_eager
from tests.hub.tiny import CHATML, GROUPED, PLAIN, TEXT, TWO_STACKS, build, byte_tokenizer


def ids_read(trace):
    return [token.id for token in (trace.encoder or trace.decoder).tokens]


def generated(network, tokenizer, text, **options):
    inputs = tokenizer(text, return_tensors="pt")
    return network.generate(**inputs, do_sample=False, num_beams=1, **options)[0].tolist()


@pytest.fixture(scope="module")
def chatty():
    tokenizer = byte_tokenizer(chat_template=CHATML)
    tokenizer.add_tokens(["[MÉD]"])
    return heedmap.wrap(build("LlamaForCausalLM", GROUPED), tokenizer), tokenizer


@pytest.fixture(scope="module")
def masked():
    tokenizer = tiny.word_tokenizer()
    tokenizer.add_tokens(["[DRUG]"])
    return heedmap.wrap(build("BertForMaskedLM", PLAIN), tokenizer), tokenizer


PARTS = [*"a ’²\n\t熊\u200b.", "    ", "cat", "[SEP]", "[MASK]", "[DRUG]", "[MÉD]", "<|im_end|>"]
typed = st.lists(st.sampled_from(PARTS), max_size=8).map(
    lambda parts: "".join([*parts, "x", *parts[:2]])
)


@settings(max_examples=25)
@given(typed)
def test_the_ids_are_the_tokenizers_own(chatty, masked, text):
    trace = chatty[0].trace(text, max_new_tokens=0)
    assert ids_read(trace) == chatty[1](text).input_ids
    assert "".join(token.text for token in trace.decoder.tokens) == text
    assert ids_read(masked[0].trace(text, pair=text)) == masked[1](text, text).input_ids


def test_token_ids_are_read_as_they_are(masked, chatty):
    model, tokenizer = masked
    inputs = tokenizer("the [MASK] sat", return_tensors="pt").input_ids
    expected = model.trace("the [MASK] sat")
    for ids in (inputs, inputs[0], inputs[0].numpy(), inputs[0].tolist()):
        trace = model.trace(ids)
        assert ids_read(trace) == ids_read(expected) and trace.output == expected.output
        assert trace.request.text == "the [MASK] sat"
    assert ids_read(chatty[0].trace([0], max_new_tokens=0)) == [0]


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ([], {}, "empty"),
        ([5, 9999], {}, "no embedding for token id 9999"),
        ([5, -1], {}, "ids"),
        ([5] * 600, {}, "600 tokens"),
        ([5], {"pair": "a"}, "leave out the pair"),
        (["one", "two"], {}, "one at a time"),
        ([[1], [2]], {}, "one at a time"),
        ("a\ud83d", {}, "half a character"),
        ({"input_ids": [5, 0], "attention_mask": [1, 0]}, {}, "attention_mask would be lost"),
        ({"input_ids": [5, 6], "token_type_ids": [0, 1]}, {}, "token_type_ids would be lost"),
        ({"input_ids": [[5], [5, 6]]}, {}, "one at a time"),
        ([{"role": "user"}], {}, "content"),
        ([{"role": "assistant", "content": "Hi"}], {}, "target="),
        ([{"role": "user", "content": "Hi"}], {}, "no chat template"),
    ],
)
def test_input_that_cannot_be_read_says_why(masked, given, options, message):
    with pytest.raises(heedmap.HeedmapError, match=message):
        masked[0].trace(given, **options)


@pytest.mark.parametrize(
    "said", [["cat"], ["user", "assistant", "user"], [" a\n", "<|im_end|>\n", "b"]]
)
def test_messages_go_through_the_template_and_its_tokens_are_marked(chatty, said):
    model, tokenizer = chatty
    roles = ["system", "assistant", "user"][-len(said) :]
    messages = [{"role": r, "content": c} for r, c in zip(roles, said, strict=True)]
    trace = model.trace(messages, max_new_tokens=3)
    prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    assert ids_read(trace)[: len(prompt)] == prompt
    spoken = [t.text for t in trace.decoder.tokens[: len(prompt)] if not t.template]
    assert "".join(spoken) == "".join(each.strip() for each in said)
    assert not any(token.template for token in trace.predicted)


def test_a_pasted_template_gets_no_second_start_token():
    template = "{{ bos_token }}" + CHATML
    tokenizer = byte_tokenizer(chat_template=template, bos_token="<s>", add_bos_token=True)
    model = heedmap.wrap(build("LlamaForCausalLM", GROUPED), tokenizer)
    messages = [{"role": "user", "content": "Hi"}]
    pasted = tokenizer.apply_chat_template(messages, tokenize=False)
    assert tokenizer(pasted).input_ids[:2] == [tokenizer.bos_token_id] * 2
    expected = tokenizer.apply_chat_template(messages)["input_ids"]
    assert ids_read(model.trace(pasted, max_new_tokens=0)) == expected
    assert ids_read(model.trace("Hi", max_new_tokens=0)) == tokenizer("Hi").input_ids


@pytest.mark.parametrize("tensors", [None, "pt"])
def test_tool_calls_are_refused_by_name_and_the_templates_own_encoding_is_read(chatty, tensors):
    model, tokenizer = chatty
    call = {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "now"}}]}
    messages = [call, {"role": "user", "content": "Hi"}]
    with pytest.raises(heedmap.HeedmapError, match="has 'tool_calls'"):
        model.trace(messages)
    encoding = tokenizer.apply_chat_template(messages, return_tensors=tensors)
    expected = tokenizer.apply_chat_template(messages)["input_ids"]
    assert ids_read(model.trace(encoding, max_new_tokens=0)) == expected


def test_a_template_that_refuses_says_so():
    tokenizer = byte_tokenizer(chat_template="{{ raise_exception('No system role') }}")
    model = heedmap.wrap(build("LlamaForCausalLM", GROUPED), tokenizer)
    with pytest.raises(heedmap.HeedmapError, match="No system role"):
        model.trace([{"role": "user", "content": "Hi"}])


def test_a_target_starts_a_new_word_only_after_a_word(chatty):
    def forced(text, target):
        trace = chatty[0].trace(text, target=target, carry_on=False)
        return "".join(token.text for token in trace.predicted)

    assert forced("the", "cat") == forced("the", " cat") == " cat"
    assert forced("the\n", "cat") == forced([{"role": "user", "content": "a"}], "cat") == "cat"
    assert forced("the", ",\n  x") == ",\n  x" and forced("熊", "猫") == "猫"


def test_a_prompt_can_be_traced_alone(chatty):
    alone, more = (chatty[0].trace(TEXT, max_new_tokens=n) for n in (0, 1))
    assert (alone.steps, alone.output, alone.notes) == ((), "", ())
    close(alone.attentions[-1].weights, more.attentions[-1].weights)


def test_an_empty_output_is_explained():
    network, tokenizer = build("LlamaForCausalLM", GROUPED), byte_tokenizer(chat_template=CHATML)
    network.lm_head.weight.data.zero_()  # every logit ties, and the first token is the end
    trace = heedmap.wrap(network, tokenizer).trace("Hi")
    assert trace.output == "" and "end token" in trace.notes[0] and "Chat" in trace.notes[0]


def test_an_added_token_past_the_table_matters_only_when_it_is_typed():
    tokenizer = byte_tokenizer()
    network = build("LlamaForCausalLM", GROUPED, len(tokenizer))
    tokenizer.add_tokens(["<image>"], special_tokens=True)
    model = heedmap.wrap(network, tokenizer)
    assert model.trace(TEXT, max_new_tokens=1).steps
    with pytest.raises(heedmap.HeedmapError, match=r"no embedding .*<image>"):
        model.trace("a <image>")
    with pytest.raises(heedmap.HeedmapError, match="tokenizer that the model was trained with"):
        heedmap.wrap(build("LlamaForCausalLM", GROUPED, 100), tokenizer)


def multilingual(name, folder):
    pieces = tiny.spaced_pieces()
    if name == "M2M100":
        model, vocabulary = tiny.train_sentencepiece(folder / "both.spm", TEXT)
        return hf.M2M100Tokenizer(vocabulary, model)
    if name == "NLLB":
        return hf.NllbTokenizer({piece: index for index, piece in enumerate(pieces)}, [])
    kind = hf.MBart50Tokenizer if name == "mBART-50" else hf.MBartTokenizer
    return kind(vocab=[(piece, -1.0) for piece in pieces])


@pytest.mark.parametrize(
    ("name", "kind", "usual", "chosen"),
    [
        ("NLLB", "M2M100", ("eng_Latn", "fra_Latn"), ("deu_Latn", "kor_Hang")),
        ("M2M100", "M2M100", ("en", "fr"), ("de", "ko")),
        ("mBART-50", "MBart", ("en_XX", "fr_XX"), ("de_DE", "ko_KR")),
        ("mBART", "MBart", ("en_XX", "fr_XX"), ("de_DE", "ko_KR")),
    ],
)
def test_a_multilingual_translator_takes_a_pair_of_languages(name, kind, usual, chosen, tmp_path):
    tokenizer = multilingual(name, tmp_path)
    ids = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
    sizes = TWO_STACKS | ids | {"forced_eos_token_id": None}
    network = build(f"{kind}ForConditionalGeneration", sizes)
    model = heedmap.wrap(network, tokenizer)
    trace = model.trace("the cat", languages=chosen, max_new_tokens=5)

    tokenizer.src_lang = chosen[0]
    assert ids_read(trace) == tokenizer("the cat").input_ids
    language = getattr(tokenizer, "get_lang_id", tokenizer.convert_tokens_to_ids)(chosen[1])
    setting = "decoder_start_token_id" if name == "mBART" else "forced_bos_token_id"
    expected = generated(network, tokenizer, "the cat", max_new_tokens=5, **{setting: language})
    assert [token.id for token in (trace.decoder.tokens[0], *trace.predicted)] == expected
    assert_same_as_eager(trace, network, 1e-4)

    assert model.trace("the cat", target="a dog.", languages=chosen).output == "a dog."
    assert model.trace("the cat", max_new_tokens=2).request.languages == usual
    assert {*chosen} < {*model.languages}
    with pytest.raises(heedmap.HeedmapError, match=f"no language .*{chosen[0]}"):
        model.trace("the cat", languages=(f"{chosen[0]}x", chosen[1]))


@torch.no_grad()
@pytest.mark.filterwarnings("ignore:Recommended")
@pytest.mark.parametrize("separate_vocabs", [False, True])
def test_marian_splits_a_target_as_its_target_and_never_pads(tmp_path, separate_vocabs):
    french = "Le chat dort sur le tapis."
    source, english_ids = tiny.train_sentencepiece(tmp_path / "en.spm", TEXT)
    target, french_ids = tiny.train_sentencepiece(tmp_path / "fr.spm", french)
    if not separate_vocabs:
        both = {
            p: 0 for f in ("en", "fr") for p in json.loads((tmp_path / f"{f}.json").read_text())
        }
        (tmp_path / "en.json").write_text(json.dumps({p: i for i, p in enumerate(both)}))
    tokenizer = hf.MarianTokenizer(
        source, target, english_ids, french_ids, separate_vocabs=separate_vocabs
    )
    network = build("MarianMTModel", TWO_STACKS | {"forced_eos_token_id": None})
    network.final_logits_bias[0, tokenizer.pad_token_id] = 50
    network.generation_config.bad_words_ids = [[tokenizer.pad_token_id]]
    model = heedmap.wrap(network, tokenizer)

    forced = model.trace(TEXT, target=french)
    assert [token.id for token in forced.predicted] == tokenizer(text_target=french).input_ids
    assert forced.output == french
    assert "".join(token.text for token in forced.encoder.tokens[:-1]).strip() == TEXT
    greedy = model.trace(TEXT, max_new_tokens=4).predicted
    assert [t.id for t in greedy] == generated(network, tokenizer, TEXT, max_new_tokens=4)[1:]
    for strategy in ("beam", "sample"):
        written = model.trace(TEXT, strategy=strategy, max_new_tokens=4).predicted
        assert tokenizer.pad_token_id not in [token.id for token in written]


def test_a_vocabulary_has_another_fingerprint_once_an_id_means_another_word():
    def fingerprint(*words):
        ids = {word: index for index, word in enumerate(["[UNK]", "[CLS]", "[SEP]", *words])}
        model = heedmap.wrap(tiny.family("BERT")[0], hf.BertTokenizer(ids))
        return model._backend.description.vocabulary

    assert fingerprint("cat", "dog") == fingerprint("cat", "dog") != fingerprint("dog", "cat")
