"""A recording stays within its memory, and what it keeps is whole."""

import gc

import numpy as np
import pytest
import torch

import heedmap
from model.recording.attention_call import ARRAYS, AttentionCall
from tests.helpers import close
from tests.recording.helpers import outline
from tests.recording.networks import Modern, ModulePerHead, Self, Stack

BATCH = torch.randint(11, (8, 12), generator=torch.Generator().manual_seed(0))
LAYERS = {"plain": Self, "heads": ModulePerHead, "cached": lambda: Modern(cache="growing")}


def record(name, **options):
    torch.manual_seed(0)
    network = Stack([LAYERS[name]() for _ in range(3)])
    with torch.no_grad(), heedmap.record(network, **options) as recording:
        network.generate(BATCH, 6 if name == "cached" else 1, cached=True)
    return recording


def bytes_held():
    """By every AttentionCall that is alive, and with the whole of any array that a view keeps."""
    gc.collect()
    calls = [each for each in gc.get_objects() if type(each) is AttentionCall]
    arrays = (getattr(call, name) for call in calls for name in ARRAYS)
    owners = (a.base if isinstance(a.base, np.ndarray) else a for a in arrays if a is not None)
    return sum({id(owner): owner.nbytes for owner in owners}.values())


@pytest.mark.parametrize("name", LAYERS)
def test_the_first_items_stay_whole_within_the_bound(name):
    others = bytes_held()
    whole = record(name)
    needed = bytes_held() - others
    bounded = record(name, max_bytes=0.3 * needed)
    assert 0 < bytes_held() - others - needed <= 0.3 * needed
    expected, found = whole.trace(item=1), bounded.trace(item=1)
    assert outline(found) == outline(expected) and found.notes == expected.notes
    for one, other in zip(found.attentions, expected.attentions, strict=True):
        close(one.weights, other.weights)
        close(one.k, other.k)
    with pytest.raises(heedmap.HeedmapError, match=r"first 2 .* Record item 2 by itself"):
        bounded.trace(item=2)
    with pytest.raises(heedmap.HeedmapError, match="Choose from 0 to 7"):
        bounded.trace(item=8)


def test_an_item_that_does_not_fit_is_refused_and_not_drawn_in_part():
    with pytest.raises(heedmap.HeedmapError, match=r"Even one item .* 0.01 MB.*max_bytes"):
        record("plain", max_bytes=10_000).trace()


@pytest.mark.parametrize("bound", [0, "1GB", None, float("nan")])
def test_a_bound_must_be_a_number(bound):
    with pytest.raises(heedmap.HeedmapError, match="max_bytes"):
        record("plain", max_bytes=bound)
