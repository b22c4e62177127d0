"""The logit lens: what a model does between its last layer and its logits."""

from torch import Tensor, nn

from model.backends.hub.network import Network

_FINAL_NORMS = (
    "final_layer_norm",
    "final_layernorm",
    "ln_f",
    "norm",
    "norm_f",
    "layer_norm",
    "embedding_norm",
)


class Lens:
    """Its parts are found by attribute name, so inspection.py checks it against the logits."""

    def __init__(self, network: Network) -> None:
        stack, config = network.stack("decoder"), network.config
        norms = (getattr(stack, name, None) for name in _FINAL_NORMS)
        self.norm: nn.Module | None = next((norm for norm in norms if norm is not None), None)
        self.narrowing: nn.Module | None = getattr(stack, "project_out", None)  # OPT
        self.output_layer = network.module.get_output_embeddings()
        self.bias = getattr(network.module, "final_logits_bias", 0)
        self.soft_cap: float | None = getattr(config, "final_logit_softcapping", None)
        self.scale: float = getattr(config, "logit_scale", None) or 1.0  # Cohere
        self.scale /= getattr(config, "logits_scaling", None) or 1.0  # Granite
        if getattr(config, "scale_decoder_outputs", False):  # T5, when its embeddings are tied
            self.scale *= config.d_model**-0.5

    def __call__(self, stream: Tensor) -> Tensor:
        """[..., d_model], as a layer returns it -> [..., vocab]."""
        for step in (self.norm, self.narrowing):
            stream = stream if step is None else step(stream)
        logits: Tensor = self.output_layer(stream) * self.scale + self.bias
        return (logits / self.soft_cap).tanh() * self.soft_cap if self.soft_cap else logits
