"""The static site, as an installed copy builds it, served by http.server under a sub-path."""

import re
import sys
from pathlib import Path

import pytest
from marionette_driver import By, Keys

import heedmap
from tests.browser.driver import PHONE, SiteTab, firefox
from tests.browser.test_access import serious_faults
from tests.browser.test_every_screen import FAULTS
from tests.browser.test_homework import begin, do_the_sheet, mark
from tests.browser.test_lesson import STEPS, walk
from tests.helpers import (
    FIXTURES,
    INJECTION,
    LONG,
    SENTENCE,
    close,
    download_models,
    run,
    static_host,
)
from viz.answers.chat import CHAT_MODEL
from viz.homework.tasks import set_tasks
from viz.lesson import load_chapters

pytestmark = pytest.mark.full
TOY = FIXTURES / "checkpoint-v1"
NEW = "My aunt painted the old door green."


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    download_models(CHAT_MODEL)
    top, installed = tmp_path_factory.mktemp("host"), Path(sys.executable).with_name("heedmap")
    models = ("--model", "en-fr", "--model", TOY)
    status, _, errors = run("site", "my course", *models, command=[installed], cwd=top)
    assert status == 0, errors
    return top / "my course"


@pytest.fixture(scope="module")
def host(folder):
    with static_host(folder.parent) as (address, log):
        yield f"{address}my%20course/", log


@pytest.fixture
def visitor(new_tab, host):
    return lambda **options: new_tab(host[0], owner=False, kind=SiteTab, **options)


def assert_shows(tab, trace):
    assert tab.text(".output") == trace.output
    close(tab.drawn(), trace.attention("cross", 0).weights[1], 1e-4)


def test_any_sentence_runs_on_each_model_as_in_python(visitor, model, host):
    tab = visitor().open(kind="cross", layer=0, head=1)
    for text in ("Hello", LONG, INJECTION):
        assert_shows(tab.type_sentence(text), model.trace(text))
    assert "at most 128 tokens" in tab.type_sentence("a " * 200).text(".notice.error")
    tab.type_sentence("這本Python書很有趣。").page.get_by_role("button", name="中译英").click()
    assert_shows(tab.wait_for_link(model="zh-en"), heedmap.load("zh-en").trace(tab.link["text"]))
    tab.pick_model(TOY.name)
    assert_shows(tab.type_sentence("2 7 1 8"), heedmap.load(TOY).trace("2 7 1 8"))
    assert all(request.startswith(host[0]) for request in tab.requests)
    assert "Hello" not in host[1].read_text()


def test_the_lab_links_reloads_and_a_second_visit(visitor, model, host):
    search = {"strategy": "sample", "temperature": 1.6, "seed": 5}
    sampled = model.trace(NEW, **search).output
    assert sampled != model.trace(NEW).output
    tab = visitor().open("lab", tool="steer", text=NEW, **search)
    assert tab.text(".output") == sampled
    for tool in ("Find heads", "Break it", "Test every head", "Compare", "Experiments"):
        tab.press(tool).page.wait_for_selector('[data-key="job"]', state="detached")
        assert not tab.settle().texts(".notice.error") + tab.page.evaluate(FAULTS)
    assert "GPT-2" not in tab.text(".experiments")
    tab.go_to("Decode").press("Step forward").go_to("Explore").page.go_back()
    tab.page.wait_for_selector(".page-decode")
    link, shown = tab.settle().link, tab.text(".player-picture")

    logged = len(host[1].read_text())
    tab.page.reload()
    assert (tab.settle().link, tab.text(".player-picture")) == (link, shown)
    assert re.findall(r'" (\d+) ', host[1].read_text()[logged:]) == ["304"]

    tab.press("Share").page.wait_for_selector(".qr img")
    assert re.search(r"#page=decode.*bare=1", tab.page.get_by_label("Embed code").input_value())
    assert "needs the Heedmap app" in tab.press("Close").press("Export").text("dialog")
    tab.page.goto(f"{host[0]}#page=train&model=gpt2&text=Hi")  # pasted into the same tab
    assert "needs the Heedmap app" in tab.wait_for_link(page="explore", text="Hi").text(".notices")


def test_both_parts_of_the_lesson(visitor):
    tab = visitor().open("lesson", text=NEW)

    def has_no_dead_link(step):
        assert not tab.page.locator(".prose a[href=train]").count()

    walk(tab, has_no_dead_link)
    assert SENTENCE in tab.text(".notices")

    def asks_nothing_of_the_chat_model(step):
        assert not tab.texts(".absent, .notice.error"), step.scene
        assert not tab.texts(".prose a, .stage-area .field.wide"), step.scene

    part_two = [step for chapter in load_chapters("en") for step in chapter.steps][len(STEPS) :]
    walk(tab, asks_nothing_of_the_chat_model, part_two)


def test_homework_from_the_site_is_marked_by_the_command(visitor, tmp_path):
    tab = visitor().open("homework")
    do_the_sheet(begin(tab, "김민준"))
    row = mark(tab, tmp_path)
    assert (row["name"], row["mark"]) == ("김민준", "8"), row


def test_a_phone_keeps_the_examples_through_a_slow_and_a_failed_download(visitor, model, folder):
    tab, held = visitor(**PHONE), []
    large = {path.name for path in (folder / "parts").iterdir() if path.stat().st_size > 1e7}
    tab.page.route(lambda url: url.rpartition("/")[2] in large, held.append)
    assert tab.open().text(".output") == model.trace(SENTENCE).output and tab.drawn().size
    tab.page.wait_for_function("document.querySelector('progress')?.value > 5")
    assert not tab.page.evaluate(FAULTS) + serious_faults(tab)
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 390

    def pick_example():
        tab.page.get_by_label("Examples").select_option(label="I miss you.")
        assert tab.wait_for_link(text="I miss you.").text(".output") == example

    example = model.trace("I miss you.").output
    tab.sentence.fill(NEW)
    tab.sentence.press("Enter")
    pick_example()
    held.pop().fulfill(body="<h1>Sign in to the campus network</h1>")
    assert "could not be downloaded" in tab.wait_for_model().text(".site-progress")
    tab.page.get_by_role("link", name="Decode").tap()
    assert tab.wait_for_link(page="decode").texts(".flow-encoder .token")

    tab.page.unroute_all()
    tab.page.get_by_role("button", name="Try again").tap()
    assert tab.type_sentence(NEW).text(".output") == model.trace(NEW).output
    assert not tab.texts(".notice.error")


def test_a_browser_that_cannot_run_it_says_so_and_keeps_the_examples(visitor, new_tab, folder):
    tab = visitor()
    tab.page.add_init_script("delete window.WebAssembly")
    assert "cannot run the model" in tab.open().wait_for_model().text(".site-progress")
    assert "Examples work without it" in tab.type_sentence(NEW).text(".notices")
    assert tab.type_sentence("I am a student.").drawn().size
    assert tab.go_to("Lesson").texts(".diagram")
    assert "make run" in tab.press("About").text("dialog")

    from_disk = new_tab((folder / "index.html").as_uri(), kind=SiteTab).open().wait_for_model()
    assert "http.server" in from_disk.text(".site-progress") and from_disk.drawn().size


def test_it_carries_its_licences_and_no_path_of_the_machine_that_built_it(folder):
    licences = (folder / "licences.txt").read_text("utf-8")
    named = (
        "Mozilla Public|Python Software|NumPy Developers|msgspec|cachetools|segno|Plotly|tatoeba"
    )
    assert [name for name in [*named.split("|"), "Open Font"] if name not in licences] == []
    assert str(FIXTURES) not in (folder / "index.html").read_text("utf-8") + licences


def test_it_runs_in_firefox(host, model, tmp_path):
    with firefox(tmp_path) as (browser, script, until):
        browser.navigate(f"{host[0]}#kind=cross&layer=0&head=1&text=")
        until("document.querySelector('.notice')")
        browser.find_element(By.CSS_SELECTOR, "[aria-label=Sentence]").send_keys(NEW + Keys.ENTER)
        until("document.querySelector('.hm image')")
        drawn = "document.querySelector('.js-plotly-plot').data[0].z.map((row) => Array.from(row))"
        close(script(drawn), model.trace(NEW).attention("cross", 0).weights[1], 1e-4)
        browser.find_element(By.LINK_TEXT, "Homework").click()
        until("document.querySelector('.homework-top input')")
        name = browser.find_element(By.CSS_SELECTOR, ".homework-top input")
        name.send_keys("Ada Lovelace" + Keys.ENTER)
        text = set_tasks(model._backend, "Ada Lovelace")[-2].task.slots["text"]
        until(f"document.querySelector('.tasks').textContent.includes({text!r})")
