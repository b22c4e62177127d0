"""What the lesson asks of the model, and the file that holds all the answers."""

import inspect
from typing import get_args

import numpy as np
import pytest
import torch

import heedmap
from model.analysis import anatomy, senses
from model.analysis.openings import Point
from model.attention import attend
from model.backends.hub.suggested import TIRED
from model.trace.request import Request
from tests.app.test_lesson_text import STEPS
from tests.helpers import SENTENCE, close, unpack
from viz.answers import lesson
from viz.answers.question import Subject
from viz.export import lesson as export
from viz.lesson import code

CHINESE = "我昨天买了一辆红色的车。"


@pytest.fixture(scope="module")
def english(model):
    return Subject("en-fr", model._backend)


@pytest.fixture(scope="module")
def chinese():
    return Subject("zh-en", heedmap.load("zh-en")._backend)


def overview(subject, text):
    trace = subject.trace(Request(text))
    return trace, anatomy.overview(subject.backend, trace)


def header(question, subject, text):
    return unpack(question(request=Request(text)).answer(subject))["header"]


@pytest.mark.parametrize("text", [SENTENCE, TIRED, "Hi", "?", "no no no", "熊猫 🐼"])
def test_every_point_that_a_step_asks_for_opens_inside_the_trace(english, text):
    trace, found = overview(english, text)
    assert set(found.openings) == set(get_args(Point))
    for at in found.openings.values():
        assert np.isfinite(trace.attention(at.kind, at.layer).weights[at.head, at.token]).all()


def test_openings_show_their_points(english, chinese):
    for subject, text in ((english, SENTENCE), (english, TIRED), (chinese, CHINESE)):
        trace, found = overview(subject, text)
        openings = found.openings
        for name in ("link", "translation"):
            at = openings[name]
            attention = trace.attention(at.kind, at.layer)
            row = attention.weights[at.head, at.token]
            pair = attention.queries[at.token], attention.keys[row.argmax()]
            assert row.max() > 3 / len(row) and all(each.text.strip().isalpha() for each in pair)
            assert at.kind == "cross" or row.argmax() != at.token

        shown, asked = openings["link"], openings["link-quiz"]
        assert (shown.layer, shown.head) != (asked.layer, asked.head)

        at = openings["rest"]
        attention = trace.attention(at.kind, at.layer)
        shares, lengths = attention.weights[at.head].mean(axis=0), attention.value_norms[at.head]
        assert shares[-1] == shares.max() > 2 / len(shares) and lengths[-1] < lengths.mean() / 2

        at = openings["outweighed"]
        attention = trace.attention(at.kind, at.layer)
        row = attention.weights[at.head, at.token]
        assert row.argmax() != (row * attention.value_norms[at.head]).argmax()

        at = openings["variety"]
        layers = trace.layers("encoder")
        counts = np.array([[len(set(q)) for q in a.weights.argmax(-1).T] for a in layers])
        assert counts[at.layer, at.token] >= np.median(counts)


@pytest.mark.parametrize("text", ["Hello", "Hi", "Yes."])
def test_the_query_that_is_explained_is_never_the_end_token(english, text):
    trace, found = overview(english, text)
    for point in ("link", "link-quiz", "outweighed"):
        assert trace.encoder.tokens[found.openings[point].token].label.isalpha()


def test_one_link_tells_the_two_senses_apart(english, model):
    found = senses.two_senses(english.trace)
    assert [each.sense for each in found.intact.readings] == ["raison", "droite"]
    assert [each.tokens[found.clue].label for each in found.sentences] == ["be", "turn"]
    assert found.apart == 0 and found.cut[found.clue].apart < found.intact.apart / 5
    for text, reading in zip(senses.SENTENCES, found.intact.readings, strict=True):
        row = model.trace(text).attention("encoder", found.layer).weights[found.head, found.word]
        close(reading.weights, row)
        assert row.argmax() == found.clue

    intact = [each.output for each in found.intact.readings]
    for key, outcome in enumerate(found.cut):
        assert all(each.weights[key] == 0 for each in outcome.readings)
        expected = [intact[0]] * 2 if key == found.clue else intact
        assert [each.output for each in outcome.readings] == expected


def test_a_token_is_not_its_own_neighbour_under_another_spelling(chinese):
    trace, found = overview(chinese, CHINESE)
    table = chinese.backend.network.embedding
    for token, neighbours in zip(trace.encoder.tokens, found.neighbours, strict=True):
        labels = [label.removeprefix("·") for label, _ in neighbours]
        assert token.label not in labels and len(set(labels)) == anatomy.NEIGHBOURS
        cosines = torch.cosine_similarity(table, table[token.id][None])
        named = [
            i for i in cosines.topk(20).indices if chinese.backend.label(int(i)) == neighbours[0][0]
        ]
        close(neighbours[0][1], cosines[named[0]])


@pytest.mark.parametrize("text", ["Hi", "unhelpfulness", "Hi.", "no no", SENTENCE])
def test_a_shuffle_moves_words_and_never_the_end_token(english, text):
    found = header(lesson.Shuffle, english, text)
    order, tokens = found["order"], found["tokens"]
    assert bool(found["borrowed"]) == text.isalpha()
    assert order != sorted(order) == list(range(len(tokens))) and tokens[order[-1]]["special"]
    assert all(order[i - 1] == at - 1 for i, at in enumerate(order) if tokens[at]["continues"])
    assert found["largest"]["off"] < 1e-3 < found["largest"]["on"]


def test_the_leak_is_the_unmasked_decoders(english, model):
    answer = unpack(lesson.Leak(request=Request(SENTENCE)).answer(english))
    layer, head, row = (answer["header"][name] for name in ("layer", "head", "row"))
    weights = model.trace(SENTENCE, causal=False).attention("decoder", layer).weights[head]
    assert weights[row].argmax() == row + 1


def test_a_heads_effect_is_what_the_output_loses_without_it(english, model, trace):
    ids = [token.id for token in trace.predicted]
    without = model.trace(SENTENCE, target=ids, ablate=[("cross", 0, 1)])
    whole, less = (sum(np.log(s.chosen.probability) for s in t.steps) for t in (trace, without))
    close(header(lesson.AlignmentAndEffects, english, SENTENCE)["effects"][1], whole - less, 1e-3)


def test_the_two_word_sentence_is_two_tokens(english, model):
    short = lesson.demo_sentences(english)["short"]
    assert [token.label for token in model.trace(short).encoder.tokens[:-1]] == short.split()


def test_the_file_answers_every_question_that_the_steps_ask(chinese):
    recorded = list(export.recorded_answers(chinese, ["好"]))
    assert {name for name, _, _ in recorded} == {*lesson.QUESTIONS, "trace", "captions", "flow"}
    seeds = [arguments["seed"] for name, arguments, _ in recorded if name == "shuffle"]
    assert seeds == list(range(export.SHUFFLES))


@pytest.mark.parametrize(
    ("sentences", "reason"),
    [
        ([f"{i} {'a ' * 100}" for i in range(12)], r"at most 400 tokens in all.* have 12\d\d\."),
        ([f"Take {i}." for i in range(13)], "at most 12 sentences, and these are 13"),
        (["Hi", "very " * 500], "128"),
        (["Hi", " "], "empty"),
    ],
)
def test_too_large_a_lesson_file_is_refused_before_the_model_runs(english, sentences, reason):
    subject = Subject(english.name, english.backend)
    subject.trace = lambda request: pytest.fail("the model ran")
    with pytest.raises(heedmap.HeedmapError, match=reason):
        export.lesson_file(subject, sentences)


def text_of(line):
    return "".join(text for text, _ in line.parts)


def test_the_code_shown_is_the_code_that_runs():
    (shown,) = code.code_by_step()["score"]
    lines, first = inspect.getsourcelines(attend)
    assert [text_of(line) for line in shown.lines] == [line.rstrip("\n") for line in lines]
    assert shown.lines[0].number == first and ("def", "keyword") in shown.lines[0].parts


def test_every_place_in_the_code_is_still_there():
    assert set(code.PLACES) <= {step.scene for step in STEPS}
    for step, places in code.PLACES.items():
        for shown, beginnings in zip(code.code_by_step()[step], places.values(), strict=True):
            lit = [text_of(line).lstrip() for line in shown.lines if line.lit]
            assert all(any(line.startswith(each) for line in lit) for each in beginnings), step


def test_a_function_that_a_student_has_renamed_is_left_out(tmp_path):
    path = tmp_path / "attention.py"
    path.write_text(
        'class A:\n    def mine(self):\n        """√\n# text"""\n        return 1  # é\n', "utf-8"
    )
    assert code.excerpt(path, "attend", ("z =",)) is None
    *_, inside, last = code.excerpt(path, "A.mine", ("return",)).lines
    assert inside.parts == (('# text"""', "string"),)
    assert last.lit and last.parts[-1] == ("# é", "comment")
