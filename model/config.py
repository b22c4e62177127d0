"""The sizes that define a Transformer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    """Sizes, under the paper's names. Its base model has 6 layers, 512, 8 and 2048."""

    vocab_size: int = 4000
    layers: int = 3  # in the encoder, and again in the decoder
    d_model: int = 256
    heads: int = 8
    d_ff: int = 512

    @property
    def d_k(self) -> int:
        """The width of one head."""
        return self.d_model // self.heads
