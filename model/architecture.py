"""The sizes that define a Transformer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    """Sizes, under the paper's names."""

    vocab_size: int = 4000
    layers: int = 3  # in the encoder, and again in the decoder
    d_model: int = 256
    heads: int = 8
    d_ff: int = 512
    positions: bool = True  # False leaves out the positional encoding, to show what it is for

    def __post_init__(self) -> None:
        if min(self.vocab_size, self.layers, self.d_model, self.heads, self.d_ff) < 1:
            raise ValueError("every size must be at least 1")
        if self.d_model % self.heads or self.d_model % 2 or self.layers > 48:
            raise ValueError("d_model must be even and divisible by heads, in at most 48 layers")

    @property
    def d_k(self) -> int:
        """The width of one head."""
        return self.d_model // self.heads

    def parameters_by_part(self) -> dict[str, int]:
        norm = 2 * self.d_model
        attention = 4 * self.d_model**2
        feed_forward = 2 * self.d_model * self.d_ff + self.d_ff + self.d_model
        return {
            "embedding": self.vocab_size * self.d_model,
            "attention": attention,
            "feed_forward": feed_forward,
            "norm": norm,
            "encoder_layer": attention + feed_forward + 2 * norm,
            "decoder_layer": 2 * attention + feed_forward + 3 * norm,
        }

    @property
    def parameters(self) -> int:
        parts = self.parameters_by_part()
        return parts["embedding"] + self.layers * (parts["encoder_layer"] + parts["decoder_layer"])


PAPER_BASE = Architecture(vocab_size=37000, layers=6, d_model=512, heads=8, d_ff=2048)
