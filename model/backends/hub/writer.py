"""A transformers model that translates, continues or chats."""

from dataclasses import replace

import torch
from torch import Tensor

from model.backends.base import Reading, Task, Writer
from model.backends.hub import languages
from model.backends.hub.chat import encode_chat
from model.backends.hub.decoder import Decoder
from model.backends.hub.inspection import Findings
from model.backends.hub.network import row_of
from model.backends.hub.shared import HubBackend
from model.backends.hub.suggested import CHAT_EXAMPLES
from model.backends.hub.tokenizer import HubTokenizer
from model.probe import Probe
from model.support.errors import HeedmapError
from model.trace.probes import Experiment
from model.trace.records import Trace
from model.trace.request import MAX_NEW_TOKENS, Message, Request

USUAL_CONTINUATION, USUAL_REPLY = 20, 48


class HubWriter(HubBackend, Writer):
    def __init__(self, name: str, found: Findings, tokenizer: HubTokenizer) -> None:
        task: Task = "translate" if found.network.has_both_stacks else "continue"
        super().__init__(name, task, found, tokenizer)
        self.lens, self.steps_exactly = found.lens, found.caches
        self.end_ids = self.setting("eos_token_id")
        inner = tokenizer.inner
        if inner.chat_template:
            examples = (*CHAT_EXAMPLES, *self.description.examples)
            self.description = replace(self.description, chats=True, examples=examples)
            if inner.eos_token_id not in (
                None,
                *self.end_ids,
            ):  # the template ends each turn with it
                self.end_ids += (inner.eos_token_id,)
        words = [word[0] for word in self.setting("bad_words_ids") if len(word) == 1]
        banned = {*words, *self.setting("suppress_tokens")} - {*self.end_ids}
        self.banned_ids = tuple(token for token in sorted(banned) if token < self.vocab_size)
        self._languages = languages.language_tokens(inner) if task == "translate" else {}
        if self._languages:
            opening = self.setting("forced_bos_token_id") or self.setting("decoder_start_token_id")
            usual = languages.usual_languages(inner, self._languages, opening)
            inner.tgt_lang = usual[1]  # it will not tokenize a target without one
            tokenizer.special_ids |= {*self._languages.values()}
            self.description = replace(
                self.description, languages=tuple(self._languages), usual_languages=usual
            )

    def read_input(self, request: Request) -> Reading:
        opening, forced = self.decoder_start(), self.setting("forced_bos_token_id")
        with self.tokenizer.lock:  # the source language is a setting of the shared tokenizer
            if chosen := request.languages or self.description.usual_languages:
                self.tokenizer.inner.src_lang, forced = chosen[0], (self._languages[chosen[1]],)
                if languages.starts_with_language(self.tokenizer.inner):
                    opening, forced = (self.piece(forced[0]),), ()
            if request.chat:
                messages = (*request.history, Message("user", request.text))
                encoded = encode_chat(self.tokenizer, messages)
                self._check_conversation(request, len(encoded.pieces))
            elif self._is_templated(request.text):
                encoded = self.tokenizer.encode(request.text, add_special_tokens=False)
            else:
                encoded = self.encode(request)
        return self.reading(encoded, opening, forced)

    def _check_conversation(self, request: Request, length: int) -> None:
        most = self.description.max_tokens
        if length > most and any(each.role == "user" for each in request.history):
            raise HeedmapError(
                f"The conversation is {length} tokens long, and Heedmap draws at most {most} for "
                "this model. Remove an earlier turn, or start again."
            )

    def _is_templated(self, text: str) -> bool:
        """What a chat template wrote has its start token already, and must not get a second."""
        start = self.tokenizer.inner.bos_token
        return bool(self.description.chats and start and text.startswith(start))

    def read_target(self, text: str) -> list[int]:
        if self.description.task == "translate":
            ids = self.tokenizer.target_ids(text) if text.strip() else []
        else:
            ids = self.tokenizer.continuation_ids(text) if text else []
        if any(token >= self.vocab_size for token in ids):
            raise HeedmapError("The target holds a token that this model cannot write. Remove it.")
        return ids

    def output_limits(self, reading: Reading) -> tuple[int, int]:
        most = min(MAX_NEW_TOKENS, self.runner.positions - len(reading.opening) + 1)
        if reading.source:
            return min(128, 2 * len(reading.source) + 16), most
        replies = any(piece.template for piece in reading.opening)
        return USUAL_REPLY if replies else USUAL_CONTINUATION, most

    def start(self, reading: Reading, probe: Probe, copies: int = 1) -> Decoder:
        memory = None
        if reading.source:
            ids = row_of([piece.id for piece in reading.source], copies)
            memory = self.runner.run({"encoder": ids}, probe, self.runner.stack("encoder"))[0]
        return Decoder(self.runner, memory, probe, cached=self.steps_exactly)

    def layer_logits(self, reading: Reading, trace: Trace) -> Tensor:
        """This runs the model again, as its Trace holds attention and not each layer's output."""
        if self.lens is None:
            raise HeedmapError(self.hidden["lens"])
        keep, written = len(trace.steps), trace.predicted[:-1]
        ids = [*(piece.id for piece in reading.opening), *(token.id for token in written)]
        decoder = self.start(reading, Experiment(trace.request.switches))
        output = decoder.run(row_of(ids), keep, output_hidden_states=True)
        states = output.decoder_hidden_states if reading.source else output.hidden_states
        # The first state is the embeddings, and the last has been through the final norm already.
        earlier = [self.lens(state[:, -keep:]) for state in states[1:-1]]
        return torch.cat([*earlier, output.logits[:, -keep:]])
