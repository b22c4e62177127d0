"""Choosing a model, and opening or downloading one that is not open yet."""

import re
from functools import lru_cache
from urllib.parse import urlsplit

import streamlit as st

from model.backends.hub import require_extra
from model.backends.hub.suggested import SUGGESTED, full_name
from model.backends.locate import find_folder, is_downloaded
from model.support.errors import HeedmapError
from viz.offers import TITLES
from viz.pages.visit import Visit
from viz.server.catalog import CATALOG

ANOTHER = "Another model or folder…"
_OPENING = "Opening the model and checking it against transformers…"


def literal(text: str) -> str:
    """Text for a Streamlit element that reads Markdown: a code span interprets nothing."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.split())} {fence}"


def _title(key: str) -> str:
    if CATALOG.is_toy(key):  # the key's end tells two runs of one task apart
        return f"{CATALOG.backend(key).description.title} ({key[-4:]})"
    return TITLES.get(key, key)


def switch_model(visit: Visit, key: str) -> None:
    if not visit.choose_model(key):
        visit.wanted = key if visit.owner and key in (*SUGGESTED, ANOTHER) else ""


def _pick(visit: Visit) -> None:
    """The owner may type a name or a folder that is not in the list."""
    picked = (st.session_state.model or "").strip()
    if picked and not visit.choose_model(picked):
        visit.wanted = picked if visit.owner else ""


def return_to_model(visit: Visit, key: str, source: str) -> None:
    """Give a tab back the model that it had before the server restarted."""
    if visit.choose_model(key):
        return
    visit.model = CATALOG.settings.default_model
    visit.substitution = f"The server no longer has {key}, so this is {visit.model}."
    visit.wanted = source if visit.owner else ""


def model_picker(visit: Visit, paper_only: bool) -> None:
    keys = [*CATALOG.usable_keys(visit.owner, look_in_cache=False), *visit.toys]
    if paper_only:
        keys = [key for key in keys if CATALOG.teaches_lesson(key)]
    elif visit.owner:
        keys += [*SUGGESTED, ANOTHER]
    st.session_state.model = visit.wanted or visit.model
    st.selectbox(
        "Model",
        list(dict.fromkeys([*keys, st.session_state.model])),
        format_func=_title,
        key="model",
        on_change=lambda: _pick(visit),
        accept_new_options=visit.owner,
        label_visibility="collapsed",
    )


@lru_cache(maxsize=32)
def _offer(name: str) -> tuple[str, str]:
    """The download's size, and the host that it would come from."""
    from huggingface_hub.constants import ENDPOINT

    from model.backends.hub.repository import download_size

    return f"{max(1, download_size(name) / 1e6):,.0f} MB", urlsplit(ENDPOINT).hostname or ENDPOINT


def model_opener(visit: Visit, choose: bool) -> None:
    """Shown to the owner alone. Nothing is downloaded before the button is pressed."""
    source = visit.wanted
    if source == ANOTHER:
        hint = "A Hugging Face name such as FacebookAI/roberta-base, or a folder on this machine"
        source = st.text_input("Model name or folder", placeholder=hint).strip()
        if not source:
            return
    offer, status = st.container(), st.empty()  # an error takes the place of the progress bar

    def show(done: float) -> None:
        status.progress(done, f"Downloading: {done:.0%}" if done < 1 else _OPENING)

    try:
        if find_folder(source) is None and not is_downloaded(source):
            require_extra(source)
            status.caption("Asking Hugging Face about this model…")
            size, host = _offer(full_name(source))
            status.empty()
            offer.info(f"{literal(full_name(source))} is a {size} download from {literal(host)}.")
            if not offer.button(f"Download {size}", type="primary"):
                return
            show(0.0)
        else:
            status.progress(0.0, _OPENING)
        key = CATALOG.open(source, on_progress=show)
    except HeedmapError as error:
        status.error(literal(str(error)))
        return
    switch_model(visit, key if choose else visit.model)
    st.rerun()
