"""A model, live in a notebook cell. Its questions use the kernel's channel, so no port opens.

web/widget.js shows the page in a frame and passes its messages on. web/notebook.js runs inside it.
"""

import asyncio
import contextlib
import copy
import threading
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from anywidget import AnyWidget
from IPython.core.getipython import get_ipython

from model.backends.doubts import OPENING
from model.support.errors import HeedmapError
from viz.answers.question import PlainQuestion, Subject, decoded
from viz.assets import read_asset
from viz.export.animation import assemble_gif
from viz.export.page import standalone_html
from viz.server.questions import QUESTIONS

if TYPE_CHECKING:
    from model.backends.base import Backend


class LiveView(AnyWidget):
    _esm = read_asset("widget.js").decode()

    def __init__(self, backend: "Backend") -> None:
        self._subject = Subject(backend.description.name, backend)
        super().__init__()
        self._cells_thread = threading.current_thread()
        self._cells_loop: asyncio.AbstractEventLoop | None = None
        with contextlib.suppress(RuntimeError):  # not every kernel has one
            self._cells_loop = asyncio.get_running_loop()
        self.on_msg(self._receive)
        if shell := get_ipython():
            shell.events.register("post_run_cell", self._after_cell)

    def forget(self) -> None:
        """Drop every cached answer, and have the open pages ask again."""
        self._subject = Subject(self._subject.name, copy.copy(self._subject.backend.current()))
        self.send({"changed": True})

    def _after_cell(self, _: object) -> None:
        if self._subject.backend.current() is not self._subject.backend:
            self.forget()

    def _receive(self, _: object, message: dict[str, str], buffers: object) -> None:
        # JupyterLab delivers on another thread, even while a cell is training this very module.
        if self._cells_loop and threading.current_thread() is not self._cells_thread:
            self._cells_loop.call_soon_threadsafe(self._reply, message)
        else:
            self._reply(message)

    def _reply(self, message: dict[str, str]) -> None:
        try:
            answer = self._answer(message["question"], message["body"].encode())
            self.send({"id": message["id"]}, [answer])
        except HeedmapError as error:
            self.send({"id": message["id"], "refusal": str(error)})
        except Exception as error:  # the page would otherwise wait for ever
            self.send({"id": message["id"], "refusal": f"Heedmap failed on this input: {error!r}"})

    def _answer(self, name: str, body: bytes) -> bytes:
        if name == "frame":
            about = self._subject.backend.description
            context: dict[str, object] = {"about": asdict(about), "doubt": OPENING}
            pages = ("explore", "decode", "lab")
            return standalone_html(about.name, pages, context, [], "notebook.js").encode()
        if name == "gif":
            return assemble_gif(decoded(body, list[str]))
        question: Any = decoded(body, QUESTIONS[name])
        subject = () if isinstance(question, PlainQuestion) else (self._subject,)
        return bytes(question.answer(*subject))

    def __repr__(self) -> str:
        return f"<Model {self._subject.name}>"
