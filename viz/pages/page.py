"""Every page is the same frame: the sentence bar and the model list, then one view."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from model.backends.doubts import OPENING
from model.backends.hub import has_extra
from model.backends.locate import DEFAULT_MODEL
from model.support.errors import HeedmapError
from model.trace.request import checked
from viz.answers.chat import CHAT_MODEL
from viz.offers import OTHER_SCRIPT, STRONGER
from viz.pages import internals
from viz.pages.lifecycle import join_links
from viz.pages.picker import literal, model_opener, model_picker, return_to_model, switch_model
from viz.pages.visit import Visit, current_visit
from viz.server.catalog import CATALOG, unknown_model
from viz.server.routes import PREFIX

if TYPE_CHECKING:
    from model.backends.base import Description

_HERE = Path(__file__).resolve().parent
_LOGO, _ICON = ((_HERE / name).read_text(encoding="utf-8") for name in ("logo.svg", "icon.svg"))


@dataclass(frozen=True)
class Navigation:
    """The browser asks for another model or page."""

    number: int
    page: str = ""
    model: str = ""
    source: str | None = None  # sent when the tab had this model before its session was lost


def _stub(function: str) -> str:
    """The views are served as files, and this is all that Streamlit sends on each rerun.

    Their URL is relative to the page first loaded, so it keeps any prefix that a proxy adds.
    """
    return f"""export default function (component) {{
  const [loaded] = performance.getEntriesByType("navigation");
  import(new URL("{PREFIX}/web/embedded.js", loaded.name).href)
    .then((module) => module.{function}(component));
}}"""


def run_pages(names: Sequence[str]) -> None:
    """The first page is the home page."""
    pages = {
        name: st.Page(partial(_draw, name), title=name.title(), url_path=name, default=not index)
        for index, name in enumerate(names)
    }
    st.set_page_config(page_title="Heedmap", page_icon=_ICON, layout="wide")
    st.logo(_LOGO, size="large")
    st.html(internals.STYLE)  # a mistyped address gets Streamlit's start page, which lacks it
    visit = current_visit()
    wanted, visit.next_page = visit.next_page, ""
    if wanted in pages:
        st.switch_page(pages[wanted])
    st.navigation(list(pages.values()), position="top").run()


def _draw(name: str) -> None:
    visit = current_visit()
    visit.toys = list(filter(CATALOG.is_toy, visit.toys))
    if not CATALOG.knows(visit.model, visit.owner):
        visit.model = CATALOG.settings.default_model
        visit.substitution = "That model is no longer on the server. Train it again to get it back."
    bar = st.container(horizontal=True, key="sentence-bar", gap="small")
    notices = st.container(key="notices")
    model, notes = visit.model, []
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
    if name not in ("train", "homework"):
        with bar:
            sentence = st.components.v2.component(
                "heedmap_bar", js=_stub("renderBar"), isolate_styles=False
            )
            sentence(key="sentence")
            model_picker(visit, paper_only=name == "lesson")
        if visit.wanted:
            with notices:
                # The lesson's chat model is used beside the chosen one, not in its place.
                model_opener(visit, choose=(name, visit.wanted) != ("lesson", CHAT_MODEL))
    _view(name, visit, model, about, notes)


def _can_offer(visit: Visit, key: str) -> bool:
    return (visit.owner and has_extra()) or key in CATALOG.shared_keys()


def _view(name: str, visit: Visit, model: str, about: "Description", notes: list[str]) -> None:
    def on_open() -> None:
        navigation = checked(st.session_state[f"view-{name}"].open, Navigation)
        visit.answered, visit.next_page = navigation.number, navigation.page
        if navigation.source is not None:
            return_to_model(visit, navigation.model, navigation.source)
        elif navigation.model:
            switch_model(visit, navigation.model)

    stronger = STRONGER.get(model)
    can_reopen = visit.owner and not CATALOG.is_toy(visit.model)
    data = {  # FrameData in web/frame/types.d.ts
        "page": name,
        "session": visit.id,
        "answered": visit.answered,
        "chosen": visit.model,
        "source": CATALOG.source_of(visit.model) if can_reopen else "",
        "privateSource": "" if CATALOG.knows(model, owner=False) else CATALOG.source_of(model),
        "notOpen": str(unknown_model()),
        "substitution": visit.substitution,
        "model": model,
        "about": asdict(about),
        "models": [*CATALOG.usable_keys(visit.owner, name in ("lab", "lesson")), *visit.toys],
        "owner": visit.owner,
        "notes": notes,
        "doubt": OPENING,
        "stronger": stronger if stronger and _can_offer(visit, stronger["model"]) else None,
        "otherScript": OTHER_SCRIPT.get(model),
        "join": join_links()[:1],
    }
    view = st.components.v2.component("heedmap_view", js=_stub("renderView"), isolate_styles=False)
    view(data=data, key=f"view-{name}", on_open_change=on_open)
