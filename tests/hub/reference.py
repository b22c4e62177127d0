import torch

from tests.helpers import close


@torch.no_grad()
def assert_matches_eager(model, eager, text, **options):
    """Compare with transformers' own attention, in one pass over the same tokens."""
    trace = model.trace(text, **options)
    if trace.predicted:
        output = [token.id for token in trace.predicted]
        trace = model.trace(text, target=output, max_new_tokens=len(output))
    stacks = [stack for stack in (trace.encoder, trace.decoder) if stack]
    ids = [torch.tensor([[token.id for token in stack.tokens]]) for stack in stacks]
    inputs = dict(zip(("input_ids", "decoder_input_ids"), ids, strict=False))
    expected = eager(**inputs, output_attentions=True)
    for kind in trace.kinds:
        theirs = expected[f"{kind}_attentions" if len(stacks) == 2 else "attentions"]
        for ours, weights in zip(trace.layers(kind), theirs, strict=True):
            close(ours.weights, weights[0])
    if trace.steps:
        logits = expected.logits[0, [step.position for step in trace.steps]]
        close(trace.logits, logits, 1e-5 * max(1, logits.abs().max().item()))
    return trace
