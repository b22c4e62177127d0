"""What one browser tab has chosen."""

import secrets
from dataclasses import dataclass, field

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from viz.server.access import is_owner
from viz.server.catalog import CATALOG, short_name


@dataclass
class Visit:
    owner: bool
    model: str
    text: str | None = None  # None: the model's first example
    pair: str = ""
    wanted: str = ""  # a model that the owner picked and that is not open yet
    toys: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    pages: dict[str, StreamlitPage] = field(default_factory=dict)
    next_page: str = ""
    id: str = field(default_factory=lambda: secrets.token_urlsafe(12))

    def choose_model(self, key: str) -> bool:
        key = short_name(key)
        if not CATALOG.knows(key, self.owner):
            return False
        self.model, self.wanted = key, ""
        if CATALOG.is_toy(key) and key not in self.toys:
            self.toys.append(key)
        return True


def current_visit() -> Visit:
    """The link sets the model and the sentence once. After that the browser keeps it current."""
    if "visit" not in st.session_state:
        link = st.query_params
        headers = {name.lower(): value for name, value in st.context.headers.items()}
        visit = Visit(is_owner(headers), CATALOG.settings.default_model)
        if "text" in link:
            visit.text = " ".join(link["text"].splitlines())  # the box holds one line
        visit.pair = " ".join(link.get("pair", "").splitlines())
        if not visit.choose_model(link.get("model", visit.model)):
            visit.notes.append(f"The link's model is not open here, so this is {visit.model}.")
        st.session_state.visit = visit
    found: Visit = st.session_state.visit
    return found
