"""What every transformers model has as a Backend, whether it writes or only reads."""

import re
from dataclasses import dataclass
from typing import Any

from model.backends.base import Backend, Description, Reading, Task
from model.backends.hub.inspection import OWN_ATTENTION, Findings
from model.backends.hub.network import MAX_TOKENS
from model.backends.hub.suggested import examples_for
from model.backends.hub.tokenizer import Encoded, HubTokenizer
from model.support.errors import HeedmapError
from model.trace.request import KINDS, Request
from model.trace.tokens import Piece


@dataclass(frozen=True, kw_only=True)
class HubReading(Reading):
    encoded: Encoded


class HubBackend(Backend):
    def __init__(self, name: str, task: Task, found: Findings, tokenizer: HubTokenizer) -> None:
        super().__init__()
        self.runner, self.tokenizer = found.network, tokenizer
        self.network: Any = self.runner.module
        self.vocab_size = len(
            self.runner.stack(self.runner.stacks[-1]).get_input_embeddings().weight
        )
        self.hidden = found.hidden
        sites = self.runner.sites
        self.kv_heads = sites.kv_heads
        self._output_layers = layers = found.output_layers
        self.output_matrices, self.output_grams = layers.matrices, layers.grams
        heads = sites.heads
        tasks = (getattr(self.runner.config, "task_specific_params", None) or {}).values()
        prefixes = [each["prefix"] for each in tasks if each.get("prefix")]
        mask = str(tokenizer.inner.mask_token) if task == "fill" else ""
        theirs = "only Heedmap's own models have this switch"
        self.description = Description(
            name=name,
            title=re.sub("^[^/@]*/", "", name),
            task=task,
            layers={kind: len(self.layer_numbers(kind)) for kind in KINDS if kind in heads},
            heads=sites.heads,
            scheme=found.scheme,
            max_tokens=min(MAX_TOKENS, self.runner.positions),
            examples=examples_for(task, mask, prefixes if task == "translate" else []),
            mask_token=mask,
            vocabulary=tokenizer.fingerprint(),
            refusals=dict.fromkeys(("positions", "scaling", "causal"), theirs)
            | ({} if self.runner.routed else dict.fromkeys(("ablate", "block"), OWN_ATTENTION)),
        )

    def too_long(self, length: str) -> HeedmapError:
        if self.runner.positions <= MAX_TOKENS:
            return super().too_long(length)
        return HeedmapError(
            f"The text is {length} long. Heedmap draws at most {MAX_TOKENS} tokens, which is its "
            "own limit and not this model's. Shorten it, or split it into parts."
        )

    def setting(self, key: str) -> tuple[Any, ...]:
        """A generation setting that may be one value, several or none."""
        sources = (getattr(self.network, "generation_config", None), self.runner.config)
        found = next((v for s in sources if (v := getattr(s, key, None)) is not None), ())
        return (found,) if isinstance(found, int) else tuple(found)

    def decoder_start(self) -> tuple[Piece, ...]:
        keys = ("decoder_start_token_id", "bos_token_id", "pad_token_id")
        return (self.piece(next((ids[0] for key in keys if (ids := self.setting(key))), 0)),)

    def piece(self, token: int) -> Piece:
        return self.tokenizer.piece(token)

    def encode(self, request: Request) -> Encoded:
        if request.ids:
            self._check_ids(request.ids)
            return self.tokenizer.from_ids(request.ids)
        return self.tokenizer.encode(request.text, request.pair)

    def _check_ids(self, ids: tuple[int, ...]) -> None:
        count = len(self.runner.stack(self.runner.stacks[0]).get_input_embeddings().weight)
        if (largest := max(ids)) >= count:
            added = self.tokenizer.added.get(largest)
            token = f"{largest} ({added})" if added else largest
            raise HeedmapError(
                f"{self.description.name} has no embedding for token id {token}: its ids run "
                f"from 0 to {count - 1}. Leave it out."
            )

    def reading(
        self, encoded: Encoded, opening: tuple[Piece, ...], forced_start: tuple[int, ...] = ()
    ) -> HubReading:
        """Check the tokens, and give them to the first stack. `opening` is for a second one."""
        pieces = encoded.pieces
        if len(pieces) == encoded.added_count:
            raise HeedmapError("This model's tokenizer drops all of that text. Type a sentence.")
        if len(pieces) > self.description.max_tokens:
            raise self.too_long(f"{len(pieces)} tokens")
        self._check_ids(tuple(piece.id for piece in pieces))
        self.runner.refresh()
        self._output_layers.refresh()
        notes: tuple[str, ...] = ()
        if unknown := dict.fromkeys(p.data.decode().strip() for p in pieces if p.remark):
            shown = " ".join(list(unknown)[:8]).strip() or "some of this text"
            notes = (f"This model has no token for {shown}, and reads each as 'unknown'.",)
        if "encoder" not in self.runner.stacks:
            return HubReading((), pieces, notes=notes, encoded=encoded)
        return HubReading(pieces, opening, encoded.segments, notes, forced_start, encoded=encoded)
