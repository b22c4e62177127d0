"""One token has one name: a candidate is labelled in the place where it would stand."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from model.trace.tokens import Piece, label_tokens

_CONTEXT = 4  # tokens: enough for the bytes of one character and the letter before it


@lru_cache(2**14)
def _after_a_space(piece: Piece) -> str:
    return label_tokens([piece])[0].label


class Names:
    """The names of the tokens that could stand at each position of one text."""

    def __init__(self, pieces: Sequence[Piece], piece_of: Callable[[int], Piece]) -> None:
        self._pieces, self._piece_of = pieces, piece_of
        self.tokens = label_tokens(pieces)
        self._by_character = any(token.character for token in self.tokens)

    def at(self, position: int, token: int) -> str:
        """The name that `token` would have in place of the one at `position`."""
        actual = self.tokens[position]
        if token == actual.id:
            return actual.marked
        before = self._pieces[max(0, position - _CONTEXT) : position]
        piece = self._piece_of(token)
        if actual.template and before and before[-1].template:
            piece = replace(piece, template=True)
        name = self._last([*before, piece])
        if name != actual.marked:
            return name
        # After a line break, " The" and "The" read alike, and they are two tokens.
        return ("␣" if piece.data.startswith(b" ") else "·") + name

    def after(self, ids: Sequence[int]) -> str:
        """The name of the last of `ids`, if they followed the text."""
        return self._last([*self._pieces[-_CONTEXT:], *map(self._piece_of, ids[-_CONTEXT - 1 :])])

    def _last(self, pieces: Sequence[Piece]) -> str:
        if pieces[-1].data.startswith(b" "):  # most do, and then nothing before them matters
            return _after_a_space(pieces[-1])
        context = pieces[-_CONTEXT - 1 :]
        (last,) = label_tokens(context, len(context) - 1)
        character = self._by_character and len(last.label) == 1
        return (last if last.character == character else replace(last, character=character)).marked
