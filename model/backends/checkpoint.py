"""A model's folder: config.json, model.safetensors, tokenizer.model and perhaps words.json."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import msgspec
import safetensors.torch
import torch

from model.architecture import Architecture
from model.support.errors import HeedmapError
from model.support.files import write_atomically
from model.tokenizer import Tokenizer
from model.transformer import Transformer

FORMAT = "heedmap-checkpoint"
VERSION = 1
CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.model"
WORDS = "words.json"
_MAX_BYTES = {CONFIG: 2**20, WORDS: 2**26, TOKENIZER: 2**24, WEIGHTS: 2**30}


@dataclass(frozen=True)
class Config:
    title: str
    architecture: Architecture
    max_tokens: Annotated[int, msgspec.Meta(ge=1, le=512)]
    trained_tokens: int  # 99.9% of the training inputs were no longer than this
    examples: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]  # pages open on the first
    sha256: dict[str, str] = field(default_factory=dict)  # of the other files
    format: str = FORMAT
    version: int = VERSION


@dataclass(frozen=True)
class Checkpoint:
    config: Config
    network: Transformer
    tokenizer: Tokenizer
    common_words: frozenset[str] | None = None  # the source words that training saw often

    def files(self) -> dict[str, bytes]:
        """The folder's content. Weights are stored in float16 and computed with in float32."""
        state = self.network.state_dict()
        weights = {name: t.cpu().half().contiguous() for name, t in state.items()}
        if not all(t.isfinite().all() for t in weights.values()):
            raise HeedmapError("Some weights are not finite in float16. Train the model again.")
        # The number of heads cannot be read off a shape, so it is saved with the weights.
        sizes = {"architecture": msgspec.json.encode(self.config.architecture).decode()}
        files = {
            WEIGHTS: safetensors.torch.save(weights, sizes),
            TOKENIZER: self.tokenizer.serialized,
        }
        if self.common_words is not None:
            files[WORDS] = msgspec.json.encode(sorted(self.common_words))
        digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        config = msgspec.json.encode(replace(self.config, sha256=digests))
        files[CONFIG] = msgspec.json.format(config) + b"\n"  # last: it makes the folder a model
        for name, content in files.items():
            if len(content) > _MAX_BYTES[name]:
                raise HeedmapError(
                    f"The model's {name} would be over the limit of {_MAX_BYTES[name] >> 20} MB. "
                    "Use less text."
                )
        return files

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in self.files().items():
            write_atomically(folder / name, content)


def _damaged(path: Path, problem: str) -> HeedmapError:
    return HeedmapError(f"{path} {problem}. Restore the file, or get a new copy of the model.")


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > _MAX_BYTES[path.name]:
            raise _damaged(path, f"is larger than the limit of {_MAX_BYTES[path.name] >> 20} MB")
        return path.read_bytes()
    except FileNotFoundError:
        raise _damaged(path, "is missing") from None
    except OSError as error:
        raise _damaged(path, f"cannot be read ({error.strerror})") from None


def _read_config(path: Path) -> Config:
    try:
        fields = msgspec.json.decode(_read(path), type=dict[str, object])
        if fields.get("format") != FORMAT:
            raise _damaged(path, "is not the config of a Heedmap checkpoint")
        if fields.get("version") != VERSION:
            raise HeedmapError(
                f"{path} has format version {fields.get('version')!r}, and this Heedmap reads "
                f"version {VERSION}. Upgrade Heedmap."
            )
        return msgspec.convert(fields, Config)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise _damaged(path, f"is damaged ({error})") from None


def load_checkpoint(folder: Path) -> Checkpoint:
    config = _read_config(folder / CONFIG)
    names = [WEIGHTS, TOKENIZER, *([WORDS] if WORDS in config.sha256 else [])]
    content = {name: _read(folder / name) for name in names}
    for name, data in content.items():
        if hashlib.sha256(data).hexdigest() != config.sha256.get(name):
            raise _damaged(folder / name, f"is damaged: its checksum is not the one in {CONFIG}")
    try:
        tokenizer = Tokenizer(content[TOKENIZER])
    except RuntimeError:
        raise _damaged(folder / TOKENIZER, "is not a SentencePiece model") from None
    try:
        weights = safetensors.torch.load(content[WEIGHTS])
        with safetensors.safe_open(folder / WEIGHTS, "pt") as file:
            stated = (file.metadata() or {}).get("architecture")
        trained_as = msgspec.json.decode(stated, type=Architecture) if stated else None
    except (safetensors.SafetensorError, msgspec.MsgspecError) as error:
        raise _damaged(folder / WEIGHTS, f"is damaged ({error})") from None
    try:
        words = msgspec.json.decode(content.get(WORDS, b"null"), type=frozenset[str] | None)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise _damaged(folder / WORDS, f"is damaged ({error})") from None

    size = config.architecture
    misfit = _damaged(folder / CONFIG, f"gives sizes that do not fit {WEIGHTS} and {TOKENIZER}")
    # Compared before the network is built, so a wrong size cannot claim much memory.
    if size.parameters != sum(t.numel() for t in weights.values()):
        raise misfit
    if size.vocab_size != len(tokenizer) or trained_as not in (None, size):
        raise misfit
    if not all(t.isfinite().all() for t in weights.values()):
        raise _damaged(folder / WEIGHTS, "holds weights that are not finite numbers")
    with torch.random.fork_rng(devices=[]):  # building draws random numbers; keep the caller's
        network = Transformer(size)
    try:
        network.load_state_dict(weights)
    except RuntimeError:
        raise misfit from None
    return Checkpoint(config, network, tokenizer, words)
