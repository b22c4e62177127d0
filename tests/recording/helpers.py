import numpy as np
import torch

import heedmap
from tests.helpers import close

IDS = torch.tensor([[3, 1, 4, 1, 5], [9, 2, 6, 5, 3]])


def recorded(module, *arguments, **options):
    with heedmap.record(module) as recording:
        module(*arguments, **options)
    return recording


def outline(trace):
    return [(a.kind, a.layer, a.module, len(a.weights)) for a in trace.attentions]


def holds_together(attention, tolerance=1e-5):
    """The views compute the weights again from Q and K."""
    scores = torch.tensor(np.where(attention.mask, attention.scores, -np.inf))
    close(scores.softmax(-1).nan_to_num(), attention.weights, tolerance)
    close(attention.weights @ attention.v, attention.z)
