import os
import random
import time
from collections import Counter

import pytest
import torch

from model.architecture import Architecture
from model.backends.checkpoint import load_checkpoint
from model.tokenizer import Tokenizer
from model.training.folder import RunFolder
from model.training.trainer import Trainer
from model.transformer import Transformer
from recipes.data_parallel import DataParallelTrainer
from recipes.eight_bits import Product
from recipes.en_fr.corpus import everyday_french, french_spacing, is_sound
from recipes.en_fr.english import frame_missing_words, most_useful, tidy
from recipes.recipe import Data
from recipes.start import grown_embeddings, longest_first
from recipes.training import first_network, forget_rude_pieces, write_first_step
from tests.helpers import FIXTURES, close


def test_lines_are_chosen_for_their_common_unseen_words():
    lines = ["the the the", "the kettle", "a kettle", "the zarf", "the spoon"]
    frequency = {"the": 5e-2, "a": 2e-2, "kettle": 1e-5, "spoon": 8e-6, "zarf": 1e-9}
    seen = Counter(the=10**6, a=10**6)
    chosen = most_useful(lines, seen, frequency, 2)
    assert [line.split()[1] for line in chosen] == ["kettle", "spoon"] and seen["spoon"] == 1


def test_a_missing_word_takes_the_place_of_one_that_ends_alike():
    lines = ["We are rowing today.", "We saw Oslo today.", "It is a kettle."]
    spelling = {"lima": "Lima", "skiing": "skiing", "seen": "seen"}.get
    framed = frame_missing_words(
        ["skiing", "lima", "seen"], lines, Counter(seen=9), spelling, random.Random(0)
    )
    assert framed == ["We are skiing today.", "We saw Lima today."]


def test_a_request_is_tidied_and_a_definition_stays_a_phrase():
    assert tidy("clinc", "can i go") == "Can I go?"
    assert tidy("wordnet-gloss", "a small boat") == "A small boat"


@pytest.mark.parametrize(
    ("french", "confidence", "sound"),
    [
        ("Nous avons vendu 12 bateaux au printemps.", -0.2, True),
        ("Nous avons vendu 12 bateaux au printemps.", -0.9, False),
        ("Nous avons vendu 13 bateaux au printemps.", -0.2, False),
        ("<unk> présent, nous vendons 12 bateaux.", -0.2, False),
        ("Nous avons vendu 12 bateaux et bateaux.", -0.2, False),
        ("We sold 12 boats in the spring.", -0.2, False),
        ("12 bateaux.", -0.2, False),
    ],
)
def test_the_teachers_failures_are_dropped(french, confidence, sound):
    assert is_sound("We sold 12 boats in the spring.", french, confidence) == sound


def test_the_french_is_of_one_style():
    assert french_spacing("«Quoi?» À 9:30: oui!") == "« Quoi ? » À 9:30 : oui !"
    spoken, literary = (("We ate.", french) for french in ("Nous avons mangé.", "Nous mangeâmes."))
    assert list(everyday_french([literary, spoken])) == [spoken]


def test_eight_bit_products_and_their_gradients_are_near_the_exact_ones():
    torch.manual_seed(0)
    x, weight = torch.randn(40, 32, requires_grad=True), torch.randn(24, 32, requires_grad=True)
    upstream = torch.randn(40, 24)
    exact, rounded = (
        (y, *torch.autograd.grad(y, (x, weight), upstream))
        for y in (x @ weight.T, Product.apply(x, weight))
    )
    assert all(0 < (a - b).norm() < 0.03 * a.norm() for a, b in zip(exact, rounded, strict=True))


def test_two_processes_find_the_gradients_that_one_process_does():
    torch.manual_seed(0)
    network = Transformer(Architecture(vocab_size=50, layers=1, d_model=16, heads=2, d_ff=16))
    chunks = [[([5 + i, 9, 3], [2, 7, 20 + i, 3])] for i in range(24)]
    loss = Trainer(network).find_gradients(chunks, None)
    expected = [parameter.grad.clone() for parameter in network.parameters()]
    trainer = DataParallelTrainer(network, 2)
    for _ in range(4):  # the worker joins after the first
        close(trainer.find_gradients(chunks, None), loss)
        for parameter, gradient in zip(network.parameters(), expected, strict=True):
            close(parameter.grad, gradient)


def test_a_worker_runs_a_new_shape_without_compiling_it():
    owner = os.getpid()

    def compiler(graph, inputs):
        assert os.getpid() == owner
        return graph

    count = torch.compile(torch.sum, backend=compiler, dynamic=False)

    class Counting(DataParallelTrainer):
        def add_gradients(self, chunk, tokens, chances):
            time.sleep(0.02)
            return count(torch.ones(2 if os.getpid() == owner else 3)).item()

    trainer = Counting(Transformer(Architecture(50, 1, 16, 2, 16)), 2)
    for parameter in trainer.network.parameters():
        parameter.grad = torch.zeros_like(parameter)
    chunks = [[([5, 3], [2, 7, 3])]] * 8
    assert trainer.find_gradients(chunks, None) == 16
    assert any(trainer.find_gradients(chunks, None) > 16 for _ in range(50))


def test_a_lower_rate_takes_a_step_that_much_shorter():
    def step(rate):
        torch.manual_seed(0)
        network = Transformer(Architecture(50, 1, 16, 2, 16))
        before = torch.nn.utils.parameters_to_vector(network.parameters()).detach()
        DataParallelTrainer(network, 1, rate).step([[([5, 9, 3], [2, 7, 20, 3])]], 0.0)
        return (torch.nn.utils.parameters_to_vector(network.parameters()) - before).norm().item()

    assert step(0.3) == pytest.approx(0.3 * step(1.0), rel=0.02)


def test_a_grown_vocabulary_keeps_the_vectors_of_the_pieces_it_had():
    assert longest_first("▁cats!", {"▁c": 1, "▁cat": 2, "s": 3}) == [2, 3]
    first = load_checkpoint(FIXTURES / "checkpoint-v1")
    larger = Tokenizer.learn(["the quick brown fox", "le renard brun"] * 9, 290)
    grown = grown_embeddings(first, larger, by_meaning=False)
    known = {first.tokenizer.spelling(token): token for token in range(len(first.tokenizer))}
    same = {
        new: known[larger.spelling(new)]
        for new in range(len(larger))
        if larger.spelling(new) in known
    }
    assert 256 < len(same) < len(larger) == len(grown.unique(dim=0))
    close(grown[list(same)], first.network.embedding.detach()[list(same.values())])


def test_a_further_run_starts_from_the_same_vocabulary_and_weights(tmp_path):
    first = load_checkpoint(FIXTURES / "checkpoint-v1")
    data = Data(*[[("a cat", "un chat")]] * 3)
    folder = RunFolder(tmp_path)
    folder.prepare()
    write_first_step(
        folder, *first_network(None, data, None, FIXTURES / "checkpoint-v1"), data, 10, 0
    )
    plan, tokenizer = folder.load()
    resumed = Trainer(Transformer(plan.architecture))
    resumed.restore(folder.state_file)
    assert tokenizer.serialized == first.tokenizer.serialized
    for name, weights in first.network.state_dict().items():
        assert torch.equal(resumed.network.state_dict()[name], weights)


def test_only_the_rude_pieces_are_forgotten():
    tokenizer = Tokenizer.learn(["merde la mer", "la mer merde"] * 9, 275)
    before = torch.randn(len(tokenizer), 4)
    after = before.clone()
    forget_rude_pieces(after, tokenizer)
    changed = (after != before).any(dim=1).nonzero()[:, 0].tolist()
    assert [tokenizer.spelling(token) for token in changed] == ["▁merde"]
