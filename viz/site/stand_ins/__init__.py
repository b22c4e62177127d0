"""What the bundled models need of torch, SentencePiece and safetensors, which no browser has.

Each holds only what Heedmap calls. tests/site/test_stand_ins.py compares them with the real ones.
"""

import sys

from viz.site.stand_ins import nn, safetensors, sentencepiece, torch


def install() -> None:
    """From now on, importing one of those libraries gives its stand-in."""
    sys.modules.update(
        {
            "torch": torch,
            "torch.nn": nn,
            "sentencepiece": sentencepiece,
            "safetensors": safetensors,
            "safetensors.torch": safetensors,
        }
    )
