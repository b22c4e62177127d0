"""Sending answers, with a bound on the memory that unread ones can hold."""

import asyncio
from collections import Counter

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from viz.server.lanes import Busy

MOST_UNSENT_BYTES = 128 * 2**20  # for large answers, and as much again for small ones
LARGE_BYTES = 4 * 2**20  # counted apart, so that an unread export never holds up a view
SEND_TIMEOUT_SECONDS = 60.0
_CHUNK_BYTES = 2**18
_UNSENT: Counter[bool] = Counter()  # by whether they are large; only the event loop touches it


class BoundedResponse(Response):
    """Its bytes count from when it is made until they are sent or sending times out."""

    def __init__(self, content: bytes) -> None:
        # Floats do not compress, and naming an encoding stops Streamlit from trying.
        headers = {"Content-Encoding": "identity", "Cache-Control": "no-store"}
        super().__init__(content, headers=headers, media_type="application/octet-stream")
        self._large = len(content) > LARGE_BYTES
        held = _UNSENT[self._large]
        if held and held + len(content) > MOST_UNSENT_BYTES:  # one alone may be of any size
            raise Busy("The server is busy sending earlier answers. Try again shortly.")
        _UNSENT[self._large] += len(content)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Given whole, the body would sit uncounted in the socket's buffer, which has no limit.
        try:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            for start in range(0, len(self.body) or 1, _CHUNK_BYTES):
                end = start + _CHUNK_BYTES
                part = {"body": self.body[start:end], "more_body": end < len(self.body)}
                async with asyncio.timeout(SEND_TIMEOUT_SECONDS):
                    await send({"type": "http.response.body", **part})
        except TimeoutError:
            pass  # the server closes a connection whose response is unfinished
        finally:
            _UNSENT[self._large] -= len(self.body)
