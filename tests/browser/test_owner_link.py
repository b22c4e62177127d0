"""The link that the server prints, in a real browser."""

import re

from tests.helpers import FIXTURES, HEEDMAP, free_port, running

ANOTHER = "Another model or folder…"


def test_a_lecturer_opens_a_folder_and_the_secret_goes_nowhere(new_tab, tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    command = [*HEEDMAP, "--classroom", "--no-browser", "--port", str(port)]
    env = {"HEEDMAP_TOKEN": "", "HOME": str(tmp_path)}
    with running(command, f"{url}_stcore/health", env=env) as log:
        token = re.search(r"\?owner=(\w+)", log.read_text())[1]
        tab, sent = new_tab(url, owner=False), []
        tab.page.on("request", lambda request: sent.append(request))
        tab.open(owner=token, text="I miss you.")
        assert tab.link["text"] == "I miss you."
        tab.pick_model(ANOTHER)
        tab.page.get_by_label("Model name or folder").fill(str(FIXTURES / "checkpoint-v1"))
        tab.key("Enter").wait_for_link(model="checkpoint-v1").type_sentence("2 7 1")
        assert tab.text(".output") == "1 7 2"

        tab.press("Share").page.get_by_alt_text("QR code of the link").wait_for()
        shared = tab.page.get_by_label("Link", exact=True).input_value()
        exported = tab.press("Close").press("Export").download("HTML").read_text()
        (cookie,) = (each for each in tab.context.cookies() if "owner" in each["name"])
        seen = [shared, exported, tab.page.url, tab.page.evaluate("document.cookie")]
        seen += [f"{each.url} {each.post_data}" for each in sent[1:]]
        assert not [text for text in seen if token in text or cookie["value"] in text]
        assert not [each.url for each in sent if each.headers.get("referer")]

        student = new_tab(shared, owner=False).open()
        assert "not open here" in student.text(".notice") and student.link["model"] == "en-fr"
        for each in (tab, student):
            each.page.close()
