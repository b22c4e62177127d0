"""Why a model is refused, in the same words whether it is on the hub, on disk or in memory."""

from typing import Any

from model.support.errors import HeedmapError


def not_text(name: str) -> HeedmapError:
    return HeedmapError(f"{name} is not a text model. Choose one that reads text alone.")


def no_tokenizer(name: str) -> HeedmapError:
    return HeedmapError(
        f"{name}'s tokenizer knows no words, so its files are probably missing. Save the "
        "tokenizer beside the model, with tokenizer.save_pretrained()."
    )


def pickle_only(name: str) -> HeedmapError:
    return HeedmapError(
        f"{name} has no safetensors weights. Heedmap does not open pickle files such as "
        "pytorch_model.bin, because they can run code. If you trust the model, load it with "
        "transformers yourself and pass it to heedmap.wrap()."
    )


def check_stacks(name: str, config: dict[str, Any]) -> None:
    """Refuse the two-stack text models that cannot be drawn."""
    if config.get("model_type") == "fsmt":
        raise HeedmapError(
            f"{name} is an FSMT model, whose stacks Heedmap cannot read. Choose a Marian, mBART "
            "or NLLB translator."
        )
    stacks = [stack for key in ("encoder", "decoder") if isinstance(stack := config.get(key), dict)]
    if len({stack.get("vocab_size") for stack in stacks}) > 1:
        raise HeedmapError(
            f"{name} joins an encoder and a decoder with different vocabularies, and Heedmap "
            "labels both with one tokenizer. Choose a model whose stacks share theirs."
        )


def refuse_if_quantized(name: str, config: object) -> None:
    """Call when a model has failed: if it is quantized, that is the likely cause."""
    if settings := getattr(config, "quantization_config", None):
        method = (settings if isinstance(settings, dict) else vars(settings)).get("quant_method")
        raise HeedmapError(
            f"{name} is quantized with {getattr(method, 'value', method) or 'bitsandbytes'}, and "
            "Heedmap runs models in float32. Open the same model without quantization."
        ) from None


def check_adapter(config: object) -> None:
    """Refuse the adapters that act outside the model's layers, where we would miss them."""
    if any(getattr(config, key, None) for key in ("is_prompt_learning", "alora_invocation_tokens")):
        raise HeedmapError(
            "This adapter changes what the model is given, and not only its weights, which "
            "Heedmap cannot draw. Open a LoRA adapter, or the base model."
        )
