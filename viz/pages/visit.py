"""The page and the model that one browser tab has chosen. The tab itself keeps the rest."""

import secrets
from dataclasses import dataclass, field

import streamlit as st

from viz.server.access import OWNER
from viz.server.catalog import CATALOG, short_name


@dataclass
class Visit:
    owner: bool
    model: str
    wanted: str = ""  # a model that the owner picked and that is not open yet
    toys: list[str] = field(default_factory=list)
    substitution: str = ""  # why the model is not the one that was asked for
    answered: int = 0  # the number of the browser's last Navigation
    next_page: str = ""
    id: str = field(default_factory=lambda: secrets.token_urlsafe(12))

    def choose_model(self, key: str) -> bool:
        key = short_name(key)
        if not CATALOG.knows(key, self.owner):
            return False
        self.model, self.wanted, self.substitution = key, "", ""
        if CATALOG.is_toy(key) and key not in self.toys:
            self.toys.append(key)
        return True


def current_visit() -> Visit:
    """The link sets the model once. After that the browser keeps it current."""
    if "visit" not in st.session_state:
        headers = {name.lower(): value for name, value in st.context.headers.items()}
        visit = Visit(OWNER.sent(headers), CATALOG.settings.default_model)
        if not visit.choose_model(st.query_params.get("model", visit.model)):
            visit.substitution = f"The link's model is not open here, so this is {visit.model}."
            if not visit.owner and not CATALOG.settings.classroom:
                visit.substitution += " For other models, use the private link in the terminal."
        st.session_state.visit = visit
    found: Visit = st.session_state.visit
    return found
