"""Why a model is refused, in the same words whether it is on the hub, on disk or in memory."""

import psutil

from model.support.errors import HeedmapError


def not_text(name: str) -> HeedmapError:
    return HeedmapError(f"{name} is not a text model. Choose one that reads text alone.")


def pickle_only(name: str) -> HeedmapError:
    return HeedmapError(
        f"{name} has no safetensors weights. Heedmap does not open pickle files such as "
        "pytorch_model.bin, because they can run code. If you trust the model, load it with "
        "transformers yourself and pass it to heedmap.wrap()."
    )


def check_memory(name: str, needed: int) -> None:
    available = psutil.virtual_memory().available
    if needed > available:
        raise HeedmapError(
            f"{name} is too large: in float32 it needs about {needed / 1e9:.1f} GB of memory, and "
            f"{available / 1e9:.1f} GB is free. Choose a smaller model."
        )


def check_adapter(config: object) -> None:
    """Refuse the adapters that act outside the model's layers, where we would miss them."""
    if any(getattr(config, key, None) for key in ("is_prompt_learning", "alora_invocation_tokens")):
        raise HeedmapError(
            "This adapter changes what the model is given, and not only its weights, which "
            "Heedmap cannot draw. Open a LoRA adapter, or the base model."
        )
