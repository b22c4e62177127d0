import torch

from tests.helpers import close


def inputs_of(trace):
    stacks = [stack for stack in (trace.encoder, trace.decoder) if stack]
    ids = [torch.tensor([[token.id for token in stack.tokens]]) for stack in stacks]
    return dict(zip(("input_ids", "decoder_input_ids"), ids, strict=False))


@torch.no_grad()
def assert_same_as_eager(trace, eager, tolerance=1e-5):
    """Compare with transformers' own attention, in one pass over the same tokens."""
    inputs = inputs_of(trace)
    expected = eager(**inputs, output_attentions=True)
    for kind in trace.kinds:
        theirs = expected[f"{kind}_attentions" if len(inputs) == 2 else "attentions"]
        for ours, weights in zip(trace.layers(kind), theirs, strict=True):
            close(ours.weights, weights[0], tolerance)
    if trace.steps:
        logits = expected.logits[0, [step.position for step in trace.steps]]
        close(trace.logits, logits, tolerance * max(1, logits.abs().max().item()))


def assert_matches_eager(model, eager, text, **options):
    """Both as it was decoded, where the cache adds in another order, and then read in one pass."""
    trace = model.trace(text, **options)
    if trace.predicted:
        assert_same_as_eager(trace, eager, 2e-4)
        output = [token.id for token in trace.predicted]
        trace = model.trace(text, target=output, max_new_tokens=len(output))
    assert_same_as_eager(trace, eager)
    return trace
