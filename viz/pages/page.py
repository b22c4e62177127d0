"""Every page is the same frame: the sentence bar, then one view that lives in the browser."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from model.backends.locate import DEFAULT_MODEL
from model.support.errors import HeedmapError
from viz.pages.lifecycle import base_path, join_links
from viz.pages.picker import literal, model_opener, model_picker, switch_model
from viz.pages.visit import Visit, current_visit
from viz.server.catalog import CATALOG
from viz.server.routes import PREFIX

if TYPE_CHECKING:
    from model.backends.base import Description

_HERE = Path(__file__).resolve().parent
_FRAME_STYLE = (_HERE / "frame.css").read_text(encoding="utf-8")
_LOGO, _ICON = ((_HERE / name).read_text(encoding="utf-8") for name in ("logo.svg", "icon.svg"))
# The views are served as files. This stub is all that Streamlit sends on each rerun.
_STUB = """export default function (component) {
  const views = import(new URL(component.data.root + "web/embedded.js", location.origin).href);
  views.then((module) => module.render(component));
}"""


def set_up_page(pages: dict[str, StreamlitPage]) -> None:
    st.set_page_config(page_title="Heedmap", page_icon=_ICON, layout="wide")
    st.logo(_LOGO, size="large")
    st.html(f"<style>{_FRAME_STYLE}</style>")
    visit = current_visit()
    visit.pages = pages
    if name := visit.next_page:
        visit.next_page = ""
        st.switch_page(pages[name])


def page(name: str, is_home: bool) -> StreamlitPage:
    return st.Page(lambda: _draw(name), title=name.title(), url_path=name, default=is_home)


def _draw(name: str) -> None:
    visit = current_visit()
    if not CATALOG.knows(visit.model, visit.owner):
        visit.toys = [key for key in visit.toys if key != visit.model]
        visit.model, visit.text = CATALOG.settings.default_model, None
        visit.notes = ["That model is no longer on the server. Train it again to get it back."]
    bar = st.container(horizontal=True, key="sentence-bar", gap="small")
    notices = st.container(key="notices")
    model, notes = visit.model, list(visit.notes)
    try:
        with notices, st.spinner("Opening the model…"):
            about = CATALOG.backend(model).description
            if name == "lesson" and not about.teaches_lesson:
                model, about = DEFAULT_MODEL, CATALOG.backend(DEFAULT_MODEL).description
                notes.append(f"The lesson uses {model}, as it has the paper's architecture.")
    except HeedmapError as error:
        with bar:
            model_picker(visit, paper_only=False)
        notices.error(literal(str(error)))
        return
    if visit.text is None:
        visit.text = about.examples[0]
    if name != "train":
        with bar:
            _sentence_bar(visit, about, name)
    if visit.wanted and name != "train":
        with notices:
            model_opener(visit)
    _view(name, visit, model, about, notes)


def _sentence_bar(visit: Visit, about: "Description", name: str) -> None:
    state = st.session_state

    def typed() -> None:
        visit.text, visit.pair = state.sentence, state.get("pair", "")
        visit.notes.clear()

    def picked() -> None:
        visit.text, visit.pair = state.example or visit.text, ""

    state.sentence, state.example, state.examples = visit.text, None, about.examples
    hint = "Type a sentence and press Enter"
    st.text_input("Sentence", key="sentence", on_change=typed, placeholder=hint)
    if about.takes_pairs:
        state.pair = visit.pair
        st.text_input(
            "Paired text",
            key="pair",
            on_change=typed,
            placeholder="Second sentence (optional)",
            label_visibility="collapsed",
        )
    st.selectbox(
        "Examples",
        about.examples,
        key="example",
        on_change=picked,
        placeholder="Examples",
        index=None,
        label_visibility="collapsed",
    )
    model_picker(visit, paper_only=name == "lesson")


def _view(name: str, visit: Visit, model: str, about: "Description", notes: list[str]) -> None:
    def on_open() -> None:
        """A view asked for another sentence, model or page."""
        wish = st.session_state[f"view-{name}"].open
        if not isinstance(wish, dict):
            return
        if isinstance(wish.get("model"), str):
            switch_model(visit, wish["model"])
        if isinstance(wish.get("text"), str):
            visit.text, visit.pair = wish["text"], ""
            st.session_state.examples = ()  # keep it even if a download comes first
        if wish.get("page") in visit.pages:
            visit.next_page = wish["page"]

    context = {
        "root": f"{base_path()}{PREFIX}/",
        "page": name,
        "visitor": visit.id,
        "model": model,
        "about": asdict(about),
        "text": visit.text,
        "pair": visit.pair if about.takes_pairs else "",
        "models": [*CATALOG.usable_keys(visit.owner, name in ("lab", "lesson")), *visit.toys],
        "owner": visit.owner,
        "notes": notes,
        "join": join_links()[:1],
    }
    view = st.components.v2.component("heedmap_view", js=_STUB, isolate_styles=False)
    view(data=context, key=f"view-{name}", on_open_change=on_open)
