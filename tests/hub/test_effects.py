"""Head effects beside plain transformers passes with a hook on each W_O, and known values."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import heedmap
from model.analysis.direct import direct_refusal
from tests.helpers import TIRED, close
from tests.hub import tiny

TEXT, OTHER = "The cat sat on the mat", "The dog sat on the mat"
DRINK = "When Mary and John went to the store, John gave a drink to"
REVIEW = "The movie was not good, but the music was wonderful."
W_O = re.compile(
    r"(attn\.c_proj|[oO]_proj|out_proj|out_lin|Attention\.o|attention\.(output\.)?dense)$"
)


def site_of(name, causal):
    kind = "decoder" if causal or ".decoder." in f".{name}" else "encoder"
    crosses = "encoder_attn" in name or "EncDec" in name
    return "cross" if crosses else kind, int(re.search(r"\.(\d+)\.", name)[1])


def projections(network, causal):
    return {
        site_of(n, causal): m
        for n, m in network.named_modules()
        if W_O.search(n) and "conv" not in n
    }


def inputs_to(modules, run):
    seen = {}
    hooks = [
        module.register_forward_pre_hook(lambda _, x, site=site: seen.update({site: x[0].clone()}))
        for site, module in modules.items()
    ]
    run()
    for hook in hooks:
        hook.remove()
    return seen


@torch.inference_mode()
def assert_like_hooks(effects, network, measure, text, other=None, causal=False):
    modules = projections(network, causal)
    donors = inputs_to(modules, lambda: measure(other or text))
    assert {(each.kind, each.layer) for each in effects} == set(modules)
    whole, expected = measure(text), []
    for each in effects:
        site = each.kind, each.layer
        heads = sum((e.kind, e.layer) == site for e in effects)

        def swap(_, inputs, site=site, head=each.head, heads=heads):
            z = inputs[0].clone()
            donor = donors[site].chunk(heads, dim=-1)[head]
            z.chunk(heads, dim=-1)[head][:] = donor if other else 0
            return z

        with modules[site].register_forward_pre_hook(swap):
            expected.append(float(whole - measure(text)))
    close([each.score for each in effects], expected, 2e-4)
    assert max(map(abs, expected)) > 1e-3
    assert [e.score for e in effects] == sorted((e.score for e in effects), reverse=True)


def ids_of(tokenizer, text):
    return torch.tensor([tokenizer.encode(text)])


def slow(*names):
    return [pytest.param(name, marks=pytest.mark.full) for name in names]


@pytest.mark.parametrize(
    "name", ["GPT-2", *slow("Llama", "Mistral", "Gemma 2", "GPT-NeoX", "OPT", "LFM2")]
)
def test_a_decoder_is_zeroed_and_patched_as_hooks_would(name):
    network, tokenizer = tiny.family(name)
    model = heedmap.wrap(network, tokenizer)
    red, barn, the = (tokenizer.encode(word)[0] for word in (" red", " barn", " the"))

    def difference(text):
        logits = network(ids_of(tokenizer, text + " the")).logits[0, -1]
        return logits[red] - logits[barn]

    def log_probability(text):
        found = network(ids_of(tokenizer, text + " the")).logits[0].log_softmax(-1)
        return found[-2, the] + found[-1, red]

    effects = model.head_effects(
        TEXT, method="patch", answer=" the red", against=" the barn", other=OTHER
    )
    assert_like_hooks(effects, network, difference, TEXT, OTHER, causal=True)
    effects = model.head_effects(TEXT, answer=" the red")
    assert_like_hooks(effects, network, log_probability, TEXT, causal=True)


@pytest.mark.parametrize("name", ["T5", *slow("BART")])
def test_a_translators_own_output_is_patched_in_all_three_kinds(name):
    network, tokenizer = tiny.family(name)
    model = heedmap.wrap(network, tokenizer)
    trace = model.trace(TEXT, max_new_tokens=3)
    read, written = ([t.id for t in tokens] for tokens in (trace.decoder.tokens, trace.predicted))

    def log_probability(text):
        logits = network(ids_of(tokenizer, text), decoder_input_ids=torch.tensor([read])).logits
        return logits[0].log_softmax(-1)[range(len(written)), written].sum()

    effects = model.head_effects(trace, method="patch", other=OTHER)
    assert_like_hooks(effects, network, log_probability, TEXT, OTHER)


def test_a_masked_word_is_measured_at_its_mask():
    network, tokenizer = tiny.family("BERT")
    model, text = heedmap.wrap(network, tokenizer), "the cat [MASK] on the mat"
    sat, ran = tokenizer.convert_tokens_to_ids(["sat", "ran"])

    def difference(text):
        logits = network(ids_of(tokenizer, text)).logits[0, 3]
        return logits[sat] - logits[ran]

    effects = model.head_effects(text, answer="sat", against="ran")
    assert_like_hooks(effects, network, difference, text)
    for options, message in [
        ({"answer": "slept"}, "single token"),
        ({"answer": "sat on"}, "does not fit"),
        ({"method": "direct"}, "no direct method"),
        ({"method": "patch", "other": "the cat sat on the mat"}, r"need \[MASK\]"),
    ]:
        with pytest.raises(heedmap.HeedmapError, match=message):
            model.head_effects(text, **options)
    with pytest.raises(heedmap.HeedmapError, match=r"Put \[MASK\]"):
        model.head_effects(TEXT)


@pytest.mark.parametrize("problem", [None, *slow("multi_label_classification")])
def test_a_classifiers_answers_are_its_labels(problem):
    sizes = tiny.PLAIN | {"id2label": {0: "bad", 1: "so-so", 2: "Good"}, "problem_type": problem}
    network, tokenizer = tiny.build("BertForSequenceClassification", sizes), tiny.word_tokenizer()
    model = heedmap.wrap(network, tokenizer)

    def logits(text):
        return network(ids_of(tokenizer, text)).logits[0]

    def own(text):  # labels that are judged alone share no softmax
        return (logits(text) if problem else logits(text).log_softmax(-1))[best]

    best = int(logits(TEXT).argmax())
    assert_like_hooks(model.head_effects(TEXT), network, own, TEXT)
    effects = model.head_effects(TEXT, method="patch", answer="good", against="bad", other=OTHER)
    assert_like_hooks(effects, network, lambda t: logits(t)[2] - logits(t)[0], TEXT, OTHER)
    with pytest.raises(heedmap.HeedmapError, match="Choose from bad, so-so, Good"):
        model.head_effects(TEXT, answer="great")


@pytest.mark.full
def test_a_tagger_is_measured_by_all_its_tags():
    network = tiny.build("BertForTokenClassification", tiny.PLAIN | {"num_labels": 3})
    tokenizer = tiny.word_tokenizer()
    model = heedmap.wrap(network, tokenizer)
    tags = network(ids_of(tokenizer, TEXT)).logits.argmax(-1, keepdim=True)

    def log_probability(text):
        return network(ids_of(tokenizer, text)).logits.log_softmax(-1).gather(-1, tags).sum()

    assert_like_hooks(model.head_effects(TEXT), network, log_probability, TEXT)
    with pytest.raises(heedmap.HeedmapError, match="only its own answer"):
        model.head_effects(TEXT, answer="LABEL_1")


@pytest.mark.full
def test_a_question_answerer_is_measured_at_its_replys_ends():
    network = tiny.build("BertForQuestionAnswering", tiny.PLAIN)
    tokenizer = tiny.word_tokenizer()
    model = heedmap.wrap(network, tokenizer)
    trace = model.trace("the cat?", pair=TEXT)
    first, last = trace.answers[0].span

    def log_probability(text):
        output = network(**tokenizer(text, TEXT, return_tensors="pt"))
        starts, ends = (each[0].log_softmax(-1) for each in output[:2])
        return starts[first] + ends[last]

    assert_like_hooks(model.head_effects(trace), network, log_probability, "the cat?")


@pytest.mark.full
def test_repeated_tokens_reach_both_stacks_of_a_classifier():
    network = tiny.build("BartForSequenceClassification", tiny.TWO_STACKS)
    model = heedmap.wrap(network, tiny.word_tokenizer())
    assert {head.kind for head in model.find_heads("induction")} == {"encoder", "decoder"}
    assert {head.kind for head in model.head_effects(TEXT)} == {"encoder", "decoder", "cross"}


@pytest.mark.parametrize("name", ["GPT-2", "Granite", *slow("Llama", "Cohere")])
@torch.inference_mode()
def test_a_direct_contribution_is_the_heads_output_through_the_final_norm(name):
    network, tokenizer = tiny.family(name)
    effects = heedmap.wrap(network, tokenizer).head_effects(
        TEXT, method="direct", answer=" red", against=" barn"
    )
    norm = network.transformer.ln_f if name == "GPT-2" else network.model.norm
    modules = projections(network, causal=True)
    seen = inputs_to(modules | {"norm": norm}, lambda: network(ids_of(tokenizer, TEXT)))
    red, barn = (network.lm_head.weight[tokenizer.encode(w)[0]] for w in (" red", " barn"))
    scale = {"Granite": 1 / 4, "Cohere": 0.0625}.get(name, 1)

    def centred(x):
        return x - x.mean() if name in ("GPT-2", "Cohere") else x

    size = (centred(seen["norm"][0, -1]).square().mean() + 1e-5).sqrt()
    assert len(effects) == 8
    for each in effects:
        w_o, z = modules["decoder", each.layer], seen["decoder", each.layer][0, -1]
        alone = z * (torch.arange(32) // 8 == each.head)
        written = w_o(alone) - w_o(0 * alone)
        close(each.score, scale * (centred(written) / size * norm.weight) @ (red - barn), 1e-4)


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("Gemma 3", {}, "normalises"),
        ("Granite", {"residual_multiplier": 0.5}, "rescales"),
        *(
            pytest.param(*case, marks=pytest.mark.full)
            for case in [("Gemma 2", {}, "caps"), ("BART", {}, "normalises")]
        ),
    ],
)
def test_direct_is_refused_where_heads_do_not_add_up(name, changes, reason):
    model = heedmap.wrap(*tiny.family(name, **changes))
    with pytest.raises(heedmap.HeedmapError, match=reason):
        model.head_effects(TEXT, method="direct", answer="cat")


@pytest.mark.full
def test_only_the_decoders_heads_of_t5_have_a_direct_path():
    effects = heedmap.wrap(*tiny.family("T5")).head_effects(TEXT, method="direct", answer="cat")
    assert {each.kind for each in effects} == {"decoder", "cross"} and len(effects) == 16


@pytest.mark.full
def test_a_model_of_weights_alone_is_refused():
    model = heedmap.wrap(*tiny.family("Bloom"))
    assert direct_refusal(model._backend)
    with pytest.raises(heedmap.HeedmapError, match="only its attention weights"):
        model.head_effects(TEXT, answer=" red")


def test_earlier_layers_are_not_run_again_and_threads_do_not_meet():
    model = heedmap.wrap(*tiny.family("GPT-2", num_hidden_layers=3))
    batches = []
    first = model._backend.network.transformer.h[0].mlp
    with first.register_forward_hook(lambda _, x, y: batches.append(len(y))):
        alone = model.head_effects(TEXT, answer=" red")
    assert batches == [1, 4]  # the intact run, and its own four heads at once

    def work(index):
        return model.head_effects(TEXT, answer=" red") if index % 2 else model.trace(OTHER).output

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [model.trace(OTHER).output, alone] * 2


def by_head(effects):
    return {(each.layer, each.head): each.score for each in effects}


def assert_known(effects, known):
    close([by_head(effects)[head] for head in known], list(known.values()), 2e-3)


@pytest.mark.full
def test_gpt2s_circuit_for_who_gets_the_drink(hub_model):
    model, rivals = hub_model("gpt2"), {"answer": " Mary", "against": " John"}
    other = DRINK.replace("John gave", "Mary gave")
    patched = model.head_effects(DRINK, method="patch", other=other, **rivals)
    known = {(8, 10): 1.114, (7, 9): 0.776, (7, 3): 0.757, (9, 9): 0.643, (5, 5): 0.63}
    assert list(by_head(patched))[:5] == list(known) and len(patched) == 144
    assert_known(patched, known | {(8, 6): 0.526, (10, 7): -0.881})
    direct = model.head_effects(DRINK, method="direct", **rivals)
    assert_known(direct, {(9, 6): 1.162, (10, 0): 0.723, (10, 7): -1.028})
    direct = model.head_effects(f"<|endoftext|>{DRINK}", method="direct", **rivals)
    assert_known(direct, {(9, 9): 2.125, (9, 6): 2.105, (10, 0): 0.838, (10, 7): -2.248})
    links = by_head(model.find_links(model.trace(DRINK, max_new_tokens=0), 13, "Mary"))
    close([links[9, 9], links[9, 6], links[10, 0]], [0.362, 0.492, 0.323], 1e-3)


@pytest.mark.full
def test_why_a_review_is_positive(hub_model):
    import transformers as hf

    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    other = REVIEW.replace("wonderful", "terrible")
    effects = hub_model(name).head_effects(
        REVIEW, method="patch", answer="POSITIVE", against="NEGATIVE", other=other
    )
    network = hf.AutoModelForSequenceClassification.from_pretrained(name)
    tokenizer = hf.AutoTokenizer.from_pretrained(name)

    def difference(text):
        return network(ids_of(tokenizer, text)).logits[0].diff()[0]

    close(difference(REVIEW).item(), 4.544 + 4.234, 2e-3)
    assert_like_hooks(effects, network, difference, REVIEW, other)


@pytest.mark.full
def test_a_users_pattern_finds_berts_share_on_sep_by_layer(hub_model):
    def on_sep(attention, trace):
        return attention.weights[:, :, attention.key_tokens.index("[SEP]")].mean(axis=1)

    heads = hub_model("bert-base-uncased").find_heads(on_sep, [TIRED])
    shares = [sum(h.score for h in heads if h.layer == layer) / 12 for layer in range(12)]
    known = [75, 92, 104, 239, 551, 592, 552, 537, 541, 475, 87, 52]
    close(shares, [share / 1000 for share in known], 1e-3)
