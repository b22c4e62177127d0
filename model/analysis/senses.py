"""One word in two sentences, and the experiment that finds what tells its senses apart."""

from collections.abc import Callable, Sequence

import numpy as np

from model.analysis.facts import SenseOutcome, SenseReading, SenseSentence, SensesFacts
from model.trace.records import Trace
from model.trace.request import Request, Switches

# They differ in one token, so the word has the same embedding and position in both.
SENTENCES = ("We must be right.", "We must turn right.")
WORD = "right"


def _places(traces: Sequence[Trace]) -> tuple[int, int]:
    """The positions of the word, and of the one token in which the sentences differ."""
    first, second = ([token.label for token in each.attention("encoder").keys] for each in traces)
    (clue,) = (i for i, (a, b) in enumerate(zip(first, second, strict=True)) if a != b)
    return first.index(WORD), clue


def _reading(trace: Trace, word: int, layer: int, head: int) -> SenseReading:
    cross = np.mean([each.weights for each in trace.layers("cross")], axis=(0, 1))  # [step, key]
    return SenseReading(
        weights=trace.attention("encoder", layer).weights[head, word].tolist(),
        output=trace.output,
        sense=trace.predicted[int(cross[:, word].argmax())].label,
    )


def two_senses(run: Callable[[Request], Trace]) -> SensesFacts:
    """Translate both sentences intact, and then with each of the word's links blocked in turn."""
    intact = [run(Request(text)) for text in SENTENCES]
    word, clue = _places(intact)
    on_clue = np.min(
        [[each.weights[:, word, clue] for each in trace.layers("encoder")] for trace in intact], 0
    )  # [layer, head]: the weight that a head gives the clue in both sentences
    layer, head = map(int, np.unravel_index(on_clue.argmax(), on_clue.shape))

    def outcome(traces: Sequence[Trace]) -> SenseOutcome:
        a, b = (each.feed_forward("encoder", len(on_clue) - 1).add_and_norm for each in traces)
        readings = [_reading(each, word, layer, head) for each in traces]
        return SenseOutcome(readings, float(np.linalg.norm(a.output[word] - b.output[word])))

    def without(key: int) -> SenseOutcome:
        switches = Switches(block=(("encoder", word, key),))
        return outcome([run(Request(text, switches=switches)) for text in SENTENCES])

    inputs, sentences = [], []
    for text, trace in zip(SENTENCES, intact, strict=True):
        assert trace.encoder is not None and trace.encoder.sum is not None
        inputs.append(trace.encoder.sum[word])
        sentences.append(SenseSentence(text, trace.encoder.tokens))
    return SensesFacts(
        sentences=sentences,
        word=word,
        clue=clue,
        layer=layer,
        head=head,
        apart=float(np.linalg.norm(inputs[0] - inputs[1])),
        intact=outcome(intact),
        cut=[without(key) for key in range(len(sentences[0].tokens))],
    )
