"""What the lesson's second part says of a chat model, against hooks on transformers' own."""

import pytest
import torch
import transformers as hf

import heedmap
from model.analysis.chat_anatomy import chat_facts
from model.analysis.copying import HEADS_OFF, copying_facts, said_twice
from model.backends.hub.blocks import gated_blocks
from model.backends.locate import load_backend
from model.trace.request import Request, Search
from model.trace.running import run_trace
from tests.helpers import close, download_models
from tests.hub import tiny
from viz.answers.chat import CHAT_MODEL, MOST_MESSAGE_BYTES, PHRASE, as_message

IDS = [5, 40, 77, 12, 200]


def opened(family, folder):
    network, tokenizer = tiny.family(family)
    for part in (network, tokenizer):
        part.save_pretrained(folder)
    return network, load_backend(str(folder))


@pytest.mark.parametrize("family", ["Llama", "Qwen3", "Mistral"])
@torch.no_grad()
def test_each_part_of_a_block_is_what_the_model_computes(family, tmp_path):
    network, backend = opened(family, tmp_path)
    seen = {}
    for name, module in network.model.layers.named_modules():
        module.register_forward_hook(lambda _, x, y, name=name: seen.update({name: (x, y)}))
    network(torch.tensor([IDS]))
    for layer, block in enumerate(gated_blocks(backend, IDS)):
        for name, (ours_in, ours_out) in {
            "input_layernorm": (block.input, block.normed),
            "post_attention_layernorm": (block.middle, block.normed_middle),
            "mlp.up_proj": (block.normed_middle, block.up),
            "mlp.down_proj": (block.gated, block.fed),
        }.items():
            (theirs_in,), theirs_out = seen[f"{layer}.{name}"]
            close(ours_in, theirs_in[0, -1], 1e-4)
            close(ours_out, theirs_out[0, -1], 1e-4)
        close(block.output, seen[str(layer)][1][0, -1], 1e-4)


@pytest.mark.parametrize("family", ["GPT-2", "Gemma 2", "Granite with scaled updates", "BERT"])
def test_other_blocks_are_refused(family, tmp_path, monkeypatch):
    kind, sizes, hidden = tiny.FAMILIES["Granite"]  # Llama's parts, put together in another way
    scaled = (kind, sizes | {"residual_multiplier": 0.5}, hidden)
    monkeypatch.setitem(tiny.FAMILIES, "Granite with scaled updates", scaled)
    with pytest.raises(heedmap.HeedmapError, match="not built like Llama's"):
        gated_blocks(opened(family, tmp_path)[1], IDS)


def test_a_long_message_is_cut_between_characters():
    assert as_message("a" + "车" * 200).text == "a" + "车" * ((MOST_MESSAGE_BYTES - 1) // 3)


@pytest.mark.full
@torch.no_grad()
def test_copying_needs_the_induction_heads():
    download_models(CHAT_MODEL)
    backend = load_backend(CHAT_MODEL)
    request = said_twice(backend, PHRASE)
    facts, _ = copying_facts(backend, run_trace(backend, request))
    network = hf.AutoModelForCausalLM.from_pretrained(
        f"HuggingFaceTB/{CHAT_MODEL}", dtype=torch.float32, attn_implementation="eager"
    )
    ids, once = torch.tensor(request.ids), len(request.ids) // 2

    def right_word():
        return network(ids[None]).logits[0].softmax(-1)[range(2 * once), ids[1:]]

    close(facts.without["induction"][0], right_word(), 1e-4)
    weights = torch.cat(network(ids[None], output_attentions=True).attentions)
    stripe = weights.diagonal(1 - once, -2, -1)[..., 2:].mean(-1)  # [layer, head]
    for layer, head in zip(
        *torch.unravel_index(stripe.flatten().topk(8).indices, stripe.shape), strict=True
    ):
        network.model.layers[layer].self_attn.o_proj.weight[:, 64 * head : 64 * (head + 1)] = 0
    without = {name: torch.tensor(each) for name, each in facts.without.items()}
    close(without["induction"][HEADS_OFF.index(8)], right_word(), 1e-4)

    # What the lesson's text says of them.
    induction, others = (without[name][:, once + 1 :].mean(1) for name in ("induction", "others"))
    two, eight = HEADS_OFF.index(2), HEADS_OFF.index(8)
    assert induction[two] > 0.2 and induction[eight] < 0.05 and others[eight] > 0.4, induction


@pytest.mark.full
def test_what_is_expected_has_the_name_of_what_comes():
    download_models(CHAT_MODEL)
    backend = load_backend(CHAT_MODEL)
    request = Request("What is 2+2? 桌子", chat=True, search=Search(max_new_tokens=6))
    facts, _ = chat_facts(backend, run_trace(backend, request))
    for expected, token in zip(facts.expected, facts.tokens[1:], strict=True):
        assert all(each.label == token.marked for each in expected if each.id == token.id)
    first = facts.expected[facts.prompt - 1]
    assert first[0].id == facts.tokens[facts.prompt].id
    assert not any(each.label.startswith("·") for each in first)
