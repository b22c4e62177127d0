"""A transformers model as a Backend, checked against its own eager attention at load."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from model.backends.base import Description, Reader, Reading, Task, Writer
from model.backends.hub import capture
from model.backends.hub.parity import check_parity
from model.backends.hub.suggested import examples_for
from model.backends.hub.tokenizer import HubTokenizer
from model.probe import Probe
from model.support.errors import HeedmapError
from model.trace.assembly import output_gram
from model.trace.probes import Experiment
from model.trace.request import KINDS, MAX_NEW_TOKENS, Switches
from model.trace.tokens import Piece

MAX_TOKENS = 512
USUAL_CONTINUATION = 20
_FINAL_NORMS = ("final_layer_norm", "ln_f", "norm")


def not_text(name: str) -> HeedmapError:
    return HeedmapError(f"{name} is not a text model. Choose one that reads text alone.")


def wrap_model(network: object, tokenizer: object) -> "HubModel":
    if not isinstance(network, PreTrainedModel):
        raise HeedmapError(f"wrap() needs a transformers model, not {type(network).__name__}.")
    name = (network.name_or_path or "").rstrip("/").rpartition("/")[2] or type(network).__name__
    if network.main_input_name != "input_ids":
        raise not_text(name)
    if not isinstance(tokenizer, PreTrainedTokenizerBase):
        raise HeedmapError(f"wrap() needs the model's tokenizer, not {type(tokenizer).__name__}.")
    return HubModel(name, network, tokenizer)


class _Decoder:
    def __init__(self, model: "HubModel", memory: Tensor | None, probe: Probe) -> None:
        self.model, self.memory, self.probe = model, memory, probe
        self.cache: Any = None

    def run(self, ids: Tensor, **options: Any) -> Any:
        if self.memory is None:
            options["input_ids"] = ids
        else:
            options["decoder_input_ids"] = ids
            options["encoder_outputs"] = (self.memory.expand(len(ids), -1, -1),)
        return self.model.call("decoder", self.model.network, ids, self.probe, **options)

    def feed(self, ids: Tensor, keep: int) -> Tensor:
        options = {"logits_to_keep": keep} if self.memory is None else {}
        output = self.run(ids, cache=self.cache, use_cache=True, **options)
        self.cache = output.cache
        logits: Tensor = output.logits[:, -keep:]
        return logits

    def reorder(self, rows: Tensor) -> None:
        self.cache.reorder_cache(rows)


class HubModel(Writer, Reader):
    def __init__(self, name: str, original: Any, tokenizer: Any) -> None:
        super().__init__()
        predicts = original.get_output_embeddings() is not None
        original = original if predicts else original.base_model  # drop a classifier's head
        config = original.config
        self.has_both_stacks = hasattr(original.base_model, "decoder")
        self.tokenizer = HubTokenizer(tokenizer)
        self.vocab_size = len(original.get_input_embeddings().weight)
        if not len(self.tokenizer.special_ids) < len(tokenizer) <= self.vocab_size:
            raise HeedmapError(
                f"{name}'s tokenizer has {len(tokenizer)} tokens and the model {self.vocab_size}. "
                "Use the tokenizer that the model was trained with."
            )
        self._read_generation_settings(original)
        # Dynamic rotary embeddings rewrite a shared table as the text grows.
        rope = str((getattr(config, "rope_parameters", None) or {}).get("rope_type"))
        changing = rope in ("dynamic", "longrope")
        self.lock: AbstractContextManager[object] = threading.Lock() if changing else nullcontext()
        try:
            self.network: Any = capture.private_copy(original, capture.IMPLEMENTATION)
            self.sites = capture.Sites(self.network, self.has_both_stacks)
            self.description = self._describe(name, predicts)
            check_parity(self, capture.private_copy(original, "eager"))
        except Exception as error:  # an unknown architecture can fail in any way
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            raise HeedmapError(
                f"Heedmap cannot draw {name} ({config.model_type}) truthfully, so it will not: "
                f"{reason}. The families that work are listed in docs/models.md."
            ) from None

    def _read_generation_settings(self, original: Any) -> None:
        def setting(key: str) -> tuple[int, ...]:
            sources = (getattr(original, "generation_config", None), original.config)
            found = next((v for s in sources if (v := getattr(s, key, None)) is not None), ())
            return (found,) if isinstance(found, int) else tuple(found)

        self.end_ids = setting("eos_token_id")
        self.forced_start = setting("forced_bos_token_id")
        self.start_ids = (setting("decoder_start_token_id") or setting("pad_token_id"))[:1]

    @torch.inference_mode()
    def _describe(self, name: str, predicts: bool) -> Description:
        """Run the model once, to learn where its attention is and what kinds it has."""
        scheme = capture.watch_positions(self.network)
        ids = torch.tensor([[piece.id for piece, _ in self.tokenizer.read("a b c")]])
        both = {"decoder_input_ids": ids} if self.has_both_stacks else {}
        with capture.watching(Probe(), self.sites, "encoder"):
            self.network(input_ids=ids, **both)
        if not self.sites.layers:
            raise ValueError("its attention does not go through transformers' attention interface")
        self.kv_heads, self.output_grams = self.sites.kv_heads, {}
        for module, site in self.sites.by_module.items():
            w_o = capture.output_matrix(self.network, self.sites.names[module])
            if w_o is not None:
                self.output_grams[site] = output_gram(w_o, self.sites.heads[site[0]])  # type: ignore[index]

        layers = {kind: self.sites.layers[kind] for kind in KINDS if kind in self.sites.layers}
        task: Task = "translate" if "cross" in layers else "continue"
        if not predicts or "decoder" not in layers:
            task = "fill" if predicts and self.tokenizer.mask_id is not None else "read"
        config = self.network.config
        # RoBERTa's positions start after its padding index.
        offset = config.pad_token_id + 1 if "roberta" in config.model_type else 0
        self.positions = (getattr(config, "max_position_embeddings", None) or 10**6) - offset
        tasks = (getattr(config, "task_specific_params", None) or {}).values()
        prefixes = [each["prefix"] for each in tasks if each.get("prefix")]
        mask = str(self.tokenizer.inner.mask_token) if task == "fill" else ""
        theirs = "only Heedmap's own models have this switch"
        return Description(
            name=name,
            title=name.rpartition("/")[2],
            task=task,
            layers=layers,
            heads=self.sites.heads,
            scheme=scheme,
            max_tokens=min(MAX_TOKENS, self.positions),
            examples=examples_for(task, mask, prefixes),
            takes_pairs=set(layers) == {"encoder"} and self.tokenizer.inner.sep_token is not None,
            mask_token=mask,
            refusals=dict.fromkeys(("positions", "scaling", "causal"), theirs),
        )

    def call(self, stack: str, module: Any, ids: Tensor, probe: Probe, **inputs: Any) -> Any:
        """Run `module`, whose `stack` reads `ids`, under the probe."""
        owner = getattr(self.network.base_model, stack) if self.has_both_stacks else self.network
        scale = getattr(owner, "embed_scale", 1.0)
        probe.record((f"{stack}.input", 0), embeddings=owner.get_input_embeddings()(ids) * scale)
        with self.lock, capture.watching(probe, self.sites, stack):
            return module(**inputs)

    def read(self, text: str, pair: str) -> Reading:
        tokens = self.tokenizer.read(text, pair)
        if not tokens or all(piece.special for piece, _ in tokens):
            raise HeedmapError("This model's tokenizer drops all of that text. Type a sentence.")
        if len(tokens) > self.description.max_tokens:
            raise self.too_long(f"{len(tokens)} tokens")
        pieces, segments = zip(*tokens, strict=True)
        notes: tuple[str, ...] = ()
        if unknown := dict.fromkeys(p.data.decode().strip() for p in pieces if p.remark):
            shown = " ".join(list(unknown)[:8])
            notes = (f"This model has no token for {shown}, and reads each as 'unknown'.",)
        if "encoder" not in self.description.layers:
            return Reading((), pieces, notes=notes)
        opening = tuple(map(self.piece, self.start_ids)) if self.has_both_stacks else ()
        if opening and not self.description.decodes:
            opening += pieces[:-1]  # a classifier's decoder reads the text too, shifted right
        return Reading(pieces, opening, segments if any(segments) else (), notes)

    def read_target(self, text: str) -> list[int]:
        if not text.strip():
            return []
        # A continuation starts a new word, unless it starts with punctuation.
        continues = self.description.task == "continue" and self.tokenizer.is_byte_level
        if continues and (text[0].isalnum() or text[0] == " "):
            return [piece.id for piece, _ in self.tokenizer.read(f". {text}", framed=False)][1:]
        return [piece.id for piece, _ in self.tokenizer.read(text, framed=False)]

    def piece(self, token: int) -> Piece:
        return self.tokenizer.piece(token)

    def output_limits(self, reading: Reading) -> tuple[int, int]:
        most = min(MAX_NEW_TOKENS, self.positions - len(reading.opening) + 1)
        return (
            min(128, 2 * len(reading.source) + 16) if reading.source else USUAL_CONTINUATION
        ), most

    def start(self, reading: Reading, probe: Probe) -> _Decoder:
        if not reading.source:
            return _Decoder(self, None, probe)
        ids = torch.tensor([[piece.id for piece in reading.source]])
        output = self.call("encoder", self.network.get_encoder(), ids, probe, input_ids=ids)
        return _Decoder(self, output[0], probe)

    def read_only(self, reading: Reading, probe: Probe) -> tuple[list[int], Tensor | None]:
        if reading.opening:
            self.start(reading, probe).run(torch.tensor([[p.id for p in reading.opening]]))
            return [], None
        ids = torch.tensor([[piece.id for piece in reading.source]])
        extra = {"token_type_ids": torch.tensor([reading.segments])} if reading.segments else {}
        masked = [i for i, p in enumerate(reading.source) if p.id == self.tokenizer.mask_id]
        predicts = bool(masked) and self.description.task == "fill"
        module = self.network if predicts else self.network.base_model
        output = self.call("encoder", module, ids, probe, input_ids=ids, **extra)
        return (masked, output[0][0, masked]) if predicts else ([], None)

    def layer_logits(
        self, reading: Reading, ids: Sequence[int], keep: int, switches: Switches
    ) -> Tensor:
        probe = Experiment(switches)
        output = self.start(reading, probe).run(torch.tensor([ids]), output_hidden_states=True)
        states = output.decoder_hidden_states if self.has_both_stacks else output.hidden_states
        base = self.network.base_model
        stack = base.decoder if self.has_both_stacks else base
        norm = next(filter(None, (getattr(stack, n, None) for n in _FINAL_NORMS)), lambda x: x)
        # The first state is the embeddings, and the last has been through the norm already.
        hidden = torch.cat(
            [*(norm(state[:, -keep:]) for state in states[1:-1]), states[-1][:, -keep:]]
        )
        if getattr(self.network.config, "scale_decoder_outputs", False):
            hidden = hidden * hidden.shape[-1] ** -0.5  # T5, when its embeddings are tied
        logits: Tensor = self.network.get_output_embeddings()(hidden)
        return logits + getattr(self.network, "final_logits_bias", 0)
