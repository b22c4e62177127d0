import errno
import itertools
import json
import random
import shutil
import signal
import subprocess
import time
from types import SimpleNamespace

import pytest
import torch

import heedmap
from heedmap.cli import main
from model.architecture import Architecture
from model.backends.checkpoint import load_checkpoint
from model.backends.doubts import common_words
from model.training import loop, pipeline, shortlist
from model.training.augment import augmented_epoch
from model.training.batches import encode_pairs
from model.training.examples import BUILT_IN, built_in_example
from model.training.loop import Schedule, train
from model.training.muon import orthogonalize
from model.training.names import Names
from model.training.plan import learn_tokenizer
from model.training.scoring import score
from model.training.toy import ToyRun
from model.training.toy_records import Recipe
from model.training.trainer import Trainer
from model.transformer import Transformer
from tests.helpers import FIXTURES, HEEDMAP, ROOT, close, run

WORDS = {"red": "rot", "blue": "blau", "cat": "Katze", "dog": "Hund", "fish": "Fisch"}
PAIRS = [
    (" ".join(ws) + ".", " ".join(map(WORDS.get, ws)) + ".")
    for ws in itertools.product(WORDS, repeat=3)
]


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "pairs.tsv"
    path.write_text("".join(f"{a}\t{b}\n" for a, b in PAIRS))
    return path


def small_trainer(tokenizer):
    torch.manual_seed(0)
    return Trainer(Transformer(Architecture(len(tokenizer), 1, 16, 2, 16)))


def test_a_resumed_run_ends_with_the_same_weights(tmp_path):
    tokenizer, state = learn_tokenizer(PAIRS), tmp_path / "state"
    schedule = Schedule(1e9, chunk_tokens=100, chunks_per_step=1, most_steps=20)
    straight, first, second = (small_trainer(tokenizer) for _ in range(3))
    list(train(straight, PAIRS, tokenizer, schedule, state))
    list(itertools.islice(train(first, PAIRS, tokenizer, schedule, state), 9))
    first.save(state)
    second.restore(state)
    assert len(list(train(second, PAIRS, tokenizer, schedule, state))) == 11
    for one, other in zip(straight.network.parameters(), second.network.parameters(), strict=True):
        assert torch.equal(one, other)


def test_a_full_disk_keeps_the_last_save(tmp_path, monkeypatch):
    trainer, state = small_trainer(learn_tokenizer(PAIRS)), tmp_path / "state"
    trainer.save(state)
    before, trainer.progress.step = state.read_bytes(), 5

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(heedmap.HeedmapError, match="No space left"):
        trainer.save(state)
    assert state.read_bytes() == before and list(tmp_path.iterdir()) == [state]


@pytest.mark.full
def test_the_command_survives_ctrl_c_and_a_kill_then_writes_a_working_model(
    corpus, tmp_path, monkeypatch
):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # threads that wait for a busy core get few steps
    out = tmp_path / "my model"
    words = ["train", corpus, "--out", out, "--minutes", "3", "--credit", "Made for this test."]
    for sent, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        with subprocess.Popen(
            [*HEEDMAP, *map(str, words)], stdout=subprocess.PIPE, text=True, cwd=ROOT
        ) as process:
            assert any("min left" in line for line in process.stdout)
            process.send_signal(sent)
            assert process.wait(60) == status
    status, output, _ = run(*words)
    assert status == 0 and "Resuming at step" in output and "Dev BLEU" in output
    assert heedmap.load(out).trace("red cat dog.").output == "rot Katze Hund."
    assert "Made for this test." in (out / "README.md").read_text()

    weights = (out / "model.safetensors").read_bytes()
    assert "already trained" in run(*words)[1]
    assert "will not be overwritten" in run(*words, "--reverse")[2]
    assert (out / "model.safetensors").read_bytes() == weights


@pytest.mark.parametrize("letter", ["a", "ª"])  # the fixture's release read both as "a"
def test_a_version_1_run_resumes(letter, corpus, tmp_path, capsys):
    corpus.write_text(corpus.read_text().replace("a", letter), "utf-8")
    out = shutil.copytree(FIXTURES / "run-v1", tmp_path / "run")
    assert main(["train", str(corpus), "--out", str(out), "--minutes", "0.03"]) == 0
    assert "Resuming at step 5." in capsys.readouterr().out
    assert heedmap.load(out).trace("red cat.").kinds == ("encoder", "decoder", "cross")


def test_another_models_folder_is_never_touched(corpus, tmp_path, capsys):
    out = shutil.copytree(FIXTURES / "checkpoint-v1", tmp_path / "model")
    assert main(["train", str(corpus), "--out", str(out)]) == 1
    assert "another model" in capsys.readouterr().err and not (out / "training").exists()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", ["tokenizer.model", "run.json", "lock", "data/notes.txt"])
def test_a_training_folder_of_the_users_own_is_never_touched(name, corpus, tmp_path, capsys):
    mine = tmp_path / "proj" / "training" / name
    mine.parent.mkdir(parents=True)
    mine.write_text('{"mine": 1}')
    before = contents(tmp_path)
    assert main(["train", str(corpus), "--out", str(tmp_path / "proj")]) == 1
    assert "other files" in capsys.readouterr().err and contents(tmp_path) == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--dev", "long.tsv"], "Every dev sentence is over 128"),
        (["--example", "red " * 200], "200 tokens"),
        (["--example", " "], "0 tokens"),
        (["--credit", "Andr\udce9"], "not valid text"),
        (["--title", "a" * 2**20], "config.json would be over the limit"),
    ],
)
def test_a_run_that_would_fail_at_its_end_never_starts(flags, message, corpus, capsys, monkeypatch):
    monkeypatch.chdir(corpus.parent)
    monkeypatch.setattr(pipeline, "_train", lambda *_: False)
    corpus.with_name("long.tsv").write_text("red " * 200 + "\trot\n")
    assert main(["train", "pairs.tsv", "--out", "out", *flags]) == 1
    assert message in capsys.readouterr().err
    assert main(["train", "pairs.tsv", "--out", "out", "--reverse"]) == 130  # the folder is free


def test_a_model_holds_no_sentence_and_replaces_no_file(corpus, capsys, monkeypatch):
    out, real = corpus.with_name("en-fr"), pipeline._train

    def while_the_user_writes(*arguments):
        (out / "README.md").write_text("My notes.")
        return real(*arguments)

    monkeypatch.chdir(corpus.parent)
    monkeypatch.setattr(pipeline, "_train", while_the_user_writes)
    assert main(["train", "pairs.tsv", "--out", "en-fr", "--minutes", "0.001"]) == 0
    said = capsys.readouterr().out
    assert "is now README.1.md" in said and said.endswith("--model ./en-fr\n")
    assert (out / "README.1.md").read_text() == "My notes."
    assert load_checkpoint(out).config.examples == BUILT_IN[:1]
    published = b"".join(filter(None, contents(out).values()))
    assert not [side for pair in PAIRS for side in pair if side.encode() in published]


@pytest.mark.parametrize(
    ("sentence", "word"),
    [("Das ist nicht, was ich will", "Haus"), ("Il ne sait pas", "maison"), ("他不在家", "哪里")],
)
def test_the_built_in_example_is_in_the_source_language(sentence, word):
    assert word in built_in_example(common_words(sentence + end for end in ".!?"))


def test_a_dry_run_prints_the_pairs_and_writes_nothing(corpus, tmp_path):
    status, output, _ = run("train", corpus, "--dry-run", "--out", tmp_path / "out")
    assert status == 0 and output.startswith("pairs: 125\n  red red red.  ->  rot rot rot.")
    assert not (tmp_path / "out").exists()


def test_augmentation_keeps_names_in_step_and_targets_tidy():
    pairs = [("Ask Tom about 12.", "Demande 12 à Tom.")] * 400
    varied = list(augmented_epoch(pairs, Names.find(pairs), random.Random(0)))
    assert sum(target.count(" à ") for _, target in varied) == 400
    single = [(s, t) for s, t in varied if t.count(" à ") == 1]
    assert len(single) < len(varied) and any(s.islower() and not s.endswith(".") for s, _ in single)
    for source, target in single:
        _, *name, _, number = source.rstrip(".").split()
        assert target.lower() == f"demande {number} à {' '.join(name).lower()}."
        assert target.startswith("Demande") and target.split()[3][0].isupper()
    assert len({target for _, target in single}) > 50


def test_some_made_up_names_are_two_whole_words():
    names, rng = Names(words=("moon", "field")), random.Random(0)
    assert {"MoonMoon", "MoonField"} & {names.invent(rng) for _ in range(100)}


def test_muon_orthogonalizes_like_the_svd():
    matrix = torch.randn(24, 12, generator=torch.Generator().manual_seed(0))
    u, _, v = torch.linalg.svd(matrix, full_matrices=False)
    core = u.T @ orthogonalize(matrix[None])[0] @ v.T
    close(core, core.diag().diag(), 1e-4)  # the same singular vectors
    close(core.diag(), 1, 0.35)  # five steps bring the singular values only near 1


def test_any_reference_counts():
    outputs = ["the small cat sleeps here", "we all walk home now"]
    assert score(outputs, [["x", outputs[0]], [outputs[1]]]).bleu == pytest.approx(100)


@pytest.mark.full
def test_reverse_is_learned_with_positions_and_not_without():
    toy = ToyRun(Recipe("reverse"))
    first, *_, last = toy.train()
    assert first.accuracy < 0.01 and last.accuracy >= 0.99
    assert last.guesses == [*"62957413", "<end>"]
    assert set(toy.held_out).isdisjoint(s for _ in range(300) for s in toy.training_batch())
    *_, blind = ToyRun(Recipe("reverse", positions=False)).train()
    assert blind.accuracy < 0.2


def test_a_state_that_was_overwritten_is_refused(tmp_path):
    trainer, state = small_trainer(learn_tokenizer(PAIRS)), tmp_path / "state"
    trainer.save(state)
    state.write_bytes(state.read_bytes()[:-4096] + bytes([1]) * 4096)  # finite, and wrong
    with pytest.raises(ValueError, match="changed"):
        trainer.restore(state)


def test_an_early_state_with_no_checksum_is_refused_if_not_finite(corpus, tmp_path, capsys):
    state = shutil.copytree(FIXTURES / "run-v1", tmp_path / "run") / "training/state.safetensors"
    state.write_bytes(state.read_bytes()[:-4096] + b"\xff" * 4096)
    assert main(["train", str(corpus), "--out", str(tmp_path / "run")]) == 1
    assert "is damaged" in capsys.readouterr().err and state.exists()


def test_a_loss_that_is_not_finite_never_replaces_a_save(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_EVERY_SECONDS", 0)
    tokenizer, state = learn_tokenizer(PAIRS), tmp_path / "state"
    trainer = small_trainer(tokenizer)
    steps = train(trainer, PAIRS, tokenizer, Schedule(1e9), state)
    next(steps)
    saved = state.read_bytes()
    trainer.network.embedding.data[5] = torch.inf
    with pytest.raises(heedmap.HeedmapError, match="finite"):
        next(steps)
    assert state.read_bytes() == saved


def test_sleep_is_not_training_time(tmp_path, monkeypatch):
    tokenizer = learn_tokenizer(PAIRS)
    trainer = small_trainer(tokenizer)
    monkeypatch.setattr(
        loop,
        "time",
        SimpleNamespace(
            monotonic=itertools.count(step=3600).__next__, process_time=time.process_time
        ),
    )
    schedule = Schedule(600, chunk_tokens=100, chunks_per_step=1, most_steps=5)
    assert len(list(train(trainer, PAIRS, tokenizer, schedule, tmp_path / "state"))) == 5


def test_ctrl_c_during_set_up_stops_at_once(corpus, tmp_path, monkeypatch):
    def interrupted(_):
        signal.raise_signal(signal.SIGINT)
        pytest.fail("set-up went on")

    monkeypatch.setattr(pipeline, "learn_tokenizer", interrupted)
    assert main(["train", str(corpus), "--out", str(tmp_path / "out")]) == 130


@pytest.mark.full
def test_training_goes_on_when_its_reader_leaves(corpus, tmp_path):
    words = ["train", corpus, "--out", tmp_path / "out", "--minutes", "0.02"]
    with subprocess.Popen([*HEEDMAP, *words], stdout=subprocess.PIPE, cwd=ROOT) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(300) == 0
    assert load_checkpoint(tmp_path / "out").common_words == set(WORDS)


@pytest.mark.parametrize("text", ["私は毎朝お茶を飲みます。", "ฉันดื่มชาทุกเช้า"])
def test_a_script_with_no_spaces_is_scored_by_characters(text):
    assert score([text], [[text]]).bleu == pytest.approx(100)


def test_a_checkpoint_knows_how_many_heads_it_was_trained_with(tmp_path):
    checkpoint = load_checkpoint(FIXTURES / "checkpoint-v1")
    checkpoint.save(tmp_path)
    assert load_checkpoint(tmp_path).config.architecture == checkpoint.config.architecture
    config = json.loads((tmp_path / "config.json").read_text())
    config["architecture"]["heads"] //= 2
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(heedmap.HeedmapError, match="sizes that do not fit"):
        load_checkpoint(tmp_path)


def test_the_sampled_softmax_estimates_the_whole_one(monkeypatch):
    monkeypatch.setattr(shortlist, "DRAWN", 80)
    tokenizer = learn_tokenizer(PAIRS)
    trainer, chunk = small_trainer(tokenizer), encode_pairs(PAIRS[:20], tokenizer, 128)
    chances = shortlist.chances(chunk, len(tokenizer))
    whole = trainer.summed_loss(chunk).item()
    assert trainer.summed_loss(chunk, torch.ones_like(chances)).item() == pytest.approx(whole)
    sampled = [trainer.summed_loss(chunk, chances).item() for _ in range(30)]
    assert len(set(sampled)) > 1 and sum(sampled) / 30 == pytest.approx(whole, rel=0.04)
