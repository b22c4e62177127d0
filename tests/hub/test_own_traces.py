"""The analyses take a model's own traces, of any sort, and none made with another vocabulary."""

import pytest

import heedmap
from tests.hub import tiny


@pytest.mark.parametrize(
    ("family", "text", "options"),
    [
        ("BERT", "The [MASK] sat on the [MASK]", {}),
        ("T5", tiny.TEXT, {"strategy": "beam", "max_new_tokens": 3}),
        ("GPT-2", "猫 sat", {"target": "on 猫", "max_new_tokens": 9}),
        ("GPT-2", tiny.TEXT, {"max_new_tokens": 0}),
        ("GPT-2", [5, 6, 7], {"max_new_tokens": 2}),
    ],
)
def test_a_model_knows_its_own_trace_from_its_namesakes(family, text, options):
    network, tokenizer = tiny.family(family)
    model = heedmap.wrap(network, tokenizer)
    trace = model.trace(text, **options)
    assert model._own(trace) is trace
    other = tiny.byte_tokenizer(mask_token="[MASK]") if family != "GPT-2" else tiny.word_tokenizer()
    with pytest.raises(heedmap.HeedmapError, match="vocabulary differs"):
        heedmap.wrap(network, other).head_effects(trace)
