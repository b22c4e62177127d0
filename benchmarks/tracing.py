"""A full Trace, beside transformers' generate(output_attentions=True). One thread."""

from collections.abc import Iterator
from typing import Any

import torch
import transformers as hf

import heedmap
from benchmarks.measure import Row, alternate, milliseconds
from model.backends.checkpoint import load_checkpoint
from model.backends.locate import BUNDLED_FOLDER

SENTENCE = "My brother bought a red car yesterday and we went to the airport."
NEW_TOKENS = 20


def _compare(work: str, name: str, peer: Any, text: str, rounds: int, at_most: float) -> Row:
    torch.set_num_threads(1)
    model = heedmap.load(name)
    trace = model.trace(text, max_new_tokens=NEW_TOKENS)
    assert trace.decoder is not None
    prompt = trace.decoder.tokens[: trace.steps[0].position + 1]
    ids = torch.tensor(
        [[token.id for token in (trace.encoder.tokens if trace.encoder else prompt)]]
    )
    steps = len(trace.steps)

    def generate() -> None:
        peer.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            min_new_tokens=steps,
            max_new_tokens=steps,
            do_sample=False,
            num_beams=1,
            output_attentions=True,
            return_dict_in_generate=True,
        )

    times = alternate(
        lambda: milliseconds(lambda: model.trace(text, max_new_tokens=NEW_TOKENS)),
        lambda: milliseconds(generate),
        rounds,
    )
    return Row(f"{work}, {ids.shape[1]} tokens to {steps}", *times, "ms", at_most)


def bundled() -> Iterator[Row]:
    ours = load_checkpoint(BUNDLED_FOLDER / "en-fr").config.architecture
    sizes: dict[str, Any] = {
        "vocab_size": ours.vocab_size,
        "d_model": ours.d_model,
        "activation_function": "relu",
        "attn_implementation": "eager",
    }
    for stack in ("encoder", "decoder"):
        sizes |= {
            f"{stack}_layers": ours.layers,
            f"{stack}_attention_heads": ours.heads,
            f"{stack}_ffn_dim": ours.d_ff,
        }
    config = hf.MarianConfig(pad_token_id=0, eos_token_id=3, decoder_start_token_id=0, **sizes)
    yield _compare(
        "en-fr beside Marian", "en-fr", hf.MarianMTModel(config).eval(), SENTENCE, 60, 1 / 1.5
    )


def hub() -> Iterator[Row]:
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    for name, auto, prefix in (
        ("google-t5/t5-small", hf.AutoModelForSeq2SeqLM, "translate English to French: "),
        ("openai-community/gpt2", hf.AutoModelForCausalLM, ""),
    ):
        heedmap.load(name)  # downloads it if need be
        peer = auto.from_pretrained(name, attn_implementation="eager")
        yield _compare(name.partition("/")[2], name, peer, prefix + SENTENCE, 11, 1)
