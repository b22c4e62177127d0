import numpy as np
import pytest
import transformers as hf

import heedmap
from tests.helpers import ask_bytes, close, owner_cookie, serving

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("downloaded")]


def test_bert_fills_a_mask_and_a_smaller_model_keeps_the_selection_valid(tab, trace):
    tab.open("decode", model="bert-base-uncased", layer=11, head=11)
    assert "nothing to decode" in tab.text(".notice")
    assert tab.type_sentence("The capital of France is [MASK].").text(".bar-label") == "paris"
    tab.go_to("Explore").pick_model("English → French")
    last = trace.layers("cross")[-1]
    name = f"Cross-attention, layer {last.layer}, head {len(last.weights) - 1}"
    tab.page.get_by_text(name).wait_for()


def test_gpt2s_first_token_does_not_drown_the_rest(tab):
    text = "When Mary and John went to the store, John gave a drink to"
    trace = heedmap.load("distilgpt2").trace(text)
    tab.open(model="distilgpt2", text=text, layer=4, head=1)
    badges = tab.page.locator("[data-badge]").evaluate_all("all => all.map(b => b.dataset.badge)")
    assert (
        "prev" in badges
        and "sink" not in badges
        and "the first token or a special one" in tab.text(".rule")
    )
    line, prompt = tab.page.locator(".marks .divide").last.bounding_box(), trace.steps[0].position
    close(
        line["x"] + line["width"] / 2, (tab.cell(0, prompt)[0] + tab.cell(0, prompt + 1)[0]) / 2, 1
    )
    rest = trace.attention("decoder", 4).weights[1, 1:, 1:]
    shown = np.nan_to_num(tab.options().press("Hide first token", "checkbox").drawn())
    close(shown, rest / rest.sum(1, keepdims=True), 1e-4)
    close(float(tab.text(".hidden-share").partition("%")[0]), 100 - 100 * rest.sum(1).mean(), 0.51)


def test_switches_that_a_model_cannot_honour_are_disabled_with_the_reason(tab):
    tab.open("lab", model="distilgpt2", tool="break")
    assert tab.page.get_by_label("No causal mask").is_disabled() and "Not available" in tab.text(
        ".lab-controls"
    )
    assert tab.go_to("Decode").press("Matrices").texts(".chip.prompt") == [
        "The",
        "capital",
        "of",
        "France",
        "is",
    ]


def test_t5_shows_its_bias_and_missing_scale(tab):
    text = "translate English to French: Hi."
    a = heedmap.load("t5-small").trace(text).attention("decoder", 3)
    tab.open(model="t5-small", text=text, kind="decoder", layer=3, head=2)
    close(tab.drawn(), np.where(a.mask, a.weights[2], np.nan), 1e-4)
    assert tab.press("Q K V").texts("thead .calc-scaled, thead .calc-bias") == [
        "no scaling",
        "+ position bias",
    ]
    close(tab.press("Positions").drawn(1), np.where(a.mask, a.bias[2], np.nan))


def test_the_lesson_shows_berts_flip_and_other_position_schemes(tab):
    tab.open("lesson", at="pronoun").press("Show the answer").press("BERT")
    assert "Layer 6, head 10 switches" in tab.text(".prose")
    assert tab.press("wide").text('[data-fact="street"]') == "0.59"
    assert "Bias on head 0" in tab.open("lesson", at="schemes").press("Relative").text(
        ".stage-area"
    )


def test_512_tokens_start_small_zoom_and_read_as_text(tab, url):
    text = "the small boat left the old harbour at dawn . " * 51
    owner = {"Cookie": "=".join(owner_cookie(url))}
    sent = ask_bytes(url, "trace", headers=owner, model="bert-base-uncased", request={"text": text})
    assert len(sent) < 3e6
    tab.open(model="bert-base-uncased", text=text).press("Encoder self-attention, layer 7, head 4")
    row = tab.page.evaluate("Array.from(document.querySelector('.js-plotly-plot').data[0].z[300])")
    close(
        row, heedmap.load("bert-base-uncased").trace(text).attention("encoder", 7).weights[4, 300]
    )
    box = tab.page.locator(".nsewdrag").bounding_box()
    tab.page.mouse.move(box["x"] + 100, box["y"] + 100)
    tab.page.mouse.down()
    tab.page.mouse.move(box["x"] + 128, box["y"] + 125, steps=4)
    tab.page.mouse.up()
    tab.page.wait_for_function(
        "document.querySelector('.js-plotly-plot').layout.xaxis.range[1] < 200"
    )
    assert "left the old" in " ".join(tab.texts(".xtick"))
    assert len(tab.press("Text").texts(".passage span")) == 512


def test_a_rotary_model_shows_q_before_and_after_its_turn(new_tab, tmp_path):
    network = hf.LlamaForCausalLM(
        hf.LlamaConfig(
            vocab_size=50257,
            hidden_size=32,
            intermediate_size=32,
            num_hidden_layers=1,
            num_attention_heads=4,
            num_key_value_heads=2,
            initializer_range=0.3,
        )
    )
    tokenizer = hf.AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    for part in (network, tokenizer):
        part.save_pretrained(tmp_path)
    layer = network.model.layers[0]
    x = network.model.embed_tokens(tokenizer("one two three", return_tensors="pt").input_ids)
    unturned = layer.self_attn.q_proj(layer.input_layernorm(x))[0, 2, :3].tolist()
    with serving("--model", str(tmp_path)) as url:
        tab = new_tab(url).open(text="one two three", view="qkv", head=0, token=2)
        before, after = (
            text.replace("−", "-").strip("[]").split(", ")[:3]
            for text in tab.texts(".vector-row .numbers")
        )
        close(list(map(float, before)), unturned, 0.006)
        assert before != after and "2 heads share one K and V" in tab.text(".detail-foot .hint")
