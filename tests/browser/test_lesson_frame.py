"""What stands around a lesson step: in a slide's frame, in Present, and on a phone."""

import pytest

from tests.browser.test_lesson import FAULTS, PHONE, STEPS, exported
from tests.helpers import SENTENCE, no_downloads

pytestmark = pytest.mark.full

FIFTY_CHARACTERS = (
    "我昨天买了一辆红色的车，今天早上开着它去学校接我的妹妹，"
    "然后我们一起去公园散步，晚上回家吃饭看电视。"
)
FRAME = {"viewport": {"width": 760, "height": 480}}
IS_ON_TOP = """(element) => { const { x, y, width, height } = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(x + width / 2, y + height / 2)) }"""


def assert_is_bare(tab, step):
    stage = tab.page.locator(f'.stage-area[data-scene="{step.scene}"]')
    box = stage.bounding_box()
    assert box["height"] > 440 and box["y"] + box["height"] <= 480 and stage.evaluate(IS_ON_TOP)
    assert tab.page.locator(".prose").is_visible() == bool(step.answer)
    assert not tab.page.locator(".lesson-nav:visible, .map:visible, .status:visible").count()
    return [fault for fault in tab.page.evaluate(FAULTS) if "the map is out" not in fault]


def test_every_bare_step_fits_its_frame_in_an_exported_lesson(new_tab, tmp_path):
    tab = exported(new_tab, tmp_path / "lesson.html", SENTENCE, env=no_downloads(tmp_path), **FRAME)
    faults = []
    for step in STEPS:
        tab.page.evaluate(f"location.hash = 'page=lesson&bare=1&at={step.scene}'")
        tab.page.wait_for_selector(f'[data-scene="{step.scene}"]')
        faults += assert_is_bare(tab.settle(), step)
    assert not faults, "\n".join(faults)


def test_a_bare_step_in_the_app_keeps_its_controls_and_its_place(new_tab, url):
    step = next(step for step in STEPS if step.scene == "softmax")
    tab = new_tab(url, **FRAME).open("lesson", at=step.scene, bare=1, present=1)
    tab.press("red").wait_for_link(token="3", bare="1")
    assert not assert_is_bare(tab.key("PageDown"), step)


def say(tab, text):
    tab.page.locator(".lesson-sentence input").fill(text)
    return tab.key("Enter").wait_for_link(text=text)


def test_in_present_a_mild_note_passes_and_a_grave_one_stays_with_its_remedy(tab):
    notes = tab.page.locator(".notice:visible")
    say(tab.open("lesson", at="alignment", present=1, lang="zh"), "The zyxel ate a quark.")
    assert "很少或从未见过“zyxel”" in notes.text_content()
    tab.key("PageDown")
    assert not notes.count()

    say(tab, "我买了一辆车。").key("PageUp")
    assert "只懂英语" in notes.text_content()
    tab.press("改用中译英模型").wait_for_link(model="zh-en", at="alignment", present="1")
    assert "只懂" not in tab.text(".notices") and "car" in tab.text(".presenting .stage-area")


def test_a_refused_sentence_leaves_the_slide_and_the_last_sentence(tab):
    say(tab.open("lesson", present=1, lang="ko", text="I miss you."), FIFTY_CHARACTERS)
    assert tab.text(".presenting .sentence-box") == "I miss you."
    assert "줄이거나" in tab.text(".notice.error") and "I miss you." in tab.text(".notice.error")
    assert tab.page.locator(".lesson-sentence input").input_value() == FIFTY_CHARACTERS
    assert tab.key("PageDown").link["at"] == STEPS[1].scene
    assert not say(tab, SENTENCE).texts(".notice")
    assert "비어 있습니다" in tab.key("Escape").type_sentence(" ").text(".notice")


def test_a_phone_has_the_picture_first_and_next_in_reach(new_tab, url):
    tab = new_tab(url, **PHONE).open("lesson", at="softmax")
    stage, forward = (tab.page.locator(each) for each in (".stage-area", '[data-key="next"]'))
    assert stage.bounding_box()["y"] < 270 and forward.evaluate(IS_ON_TOP)
    tab.page.get_by_role("button", name="Export").scroll_into_view_if_needed()
    assert forward.evaluate(IS_ON_TOP)
    forward.tap()
    tab.page.wait_for_selector('.stage-area:not([data-scene="softmax"])')
    tab.settle()
    assert 60 < stage.bounding_box()["y"] < 140
