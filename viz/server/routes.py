"""The HTTP routes behind the views: their files, and the answers to their questions."""

import asyncio
import gzip
import logging

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from model.support.errors import HeedmapError
from model.trace.request import checked
from viz.answers.question import ModelQuestion, PlainQuestion
from viz.export.animation import assemble_gif
from viz.server import toys
from viz.server.access import is_owner
from viz.server.assets import STYLES, asset_paths, compressed_asset
from viz.server.catalog import CATALOG, unknown_model
from viz.server.lanes import Busy, Lane
from viz.server.questions import QUESTIONS

PREFIX = "_heedmap"
MOST_BODY_BYTES = 2**20
MOST_GIF_BYTES = 2**25
# Our own models answer in milliseconds, so they never wait behind a large model or a sweep.
LIGHT = Lane(most_waiting=400, most_each=16)
HEAVY = Lane(most_waiting=48, most_each=6)


def _asset(request: Request) -> Response:
    name = request.path_params["name"]
    if name != STYLES and name not in asset_paths():
        return PlainTextResponse("No such file.", 404)
    content, tag = compressed_asset(name)
    headers = {"ETag": tag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        headers["Content-Encoding"] = "gzip"
    else:
        content = gzip.decompress(content)
    return Response(
        content, headers=headers, media_type="text/css" if name == STYLES else "text/javascript"
    )


async def _body(request: Request, limit: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise HeedmapError(f"That is over the limit of {limit >> 20} MB. Shorten the text.")
    return bytes(body)


async def _answer(request: Request, visitor: str) -> bytes:
    name = request.path_params["name"]
    body = await _body(request, MOST_GIF_BYTES if name == "gif" else MOST_BODY_BYTES)
    try:
        fields = msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise HeedmapError("The request is not valid JSON. Reload the page.") from None
    if name == "gif":
        return await asyncio.wrap_future(
            HEAVY.submit(visitor, lambda: assemble_gif(checked(fields, list[str])))
        )
    if name in toys.ACTIONS:
        return await run_in_threadpool(toys.ACTIONS[name], visitor, fields)
    if name not in QUESTIONS:
        raise HeedmapError("This server does not know that question. Reload the page.")
    question = checked(fields, QUESTIONS[name])
    if isinstance(question, PlainQuestion):
        return await run_in_threadpool(question.answer)
    assert isinstance(question, ModelQuestion)
    if not CATALOG.knows(question.model, is_owner(request.headers)):
        raise unknown_model()
    small = CATALOG.is_small(question.model)
    job = (LIGHT if small else HEAVY).submit(
        visitor, lambda: question.answer(CATALOG.subject(question.model)), 1 if small else None
    )
    return await asyncio.wrap_future(job)


async def _ask(request: Request) -> Response:
    # Another site's page cannot send this header without a preflight, which is never granted.
    visitor = request.headers.get("x-heedmap-visitor")
    if not visitor:
        return PlainTextResponse("Only Heedmap's own pages may ask.", 403)
    try:
        content = await _answer(request, visitor[:64])
    except HeedmapError as error:
        # A refusal is an answer. As an HTTP error it would also litter the browser's console.
        reason = "busy" if isinstance(error, Busy) else "input"
        return PlainTextResponse(str(error), headers={"X-Heedmap-Refusal": reason})
    except ClientDisconnect:
        return Response(status_code=400)
    except Exception:
        logging.getLogger("heedmap").exception("A request failed")
        message = "Heedmap failed on this input. The server's log says why."
        return PlainTextResponse(message, 500, {"X-Heedmap-Refusal": "fault"})
    # Floats do not compress, and naming an encoding stops Streamlit from trying.
    headers = {"Content-Encoding": "identity", "Cache-Control": "no-store"}
    return Response(content, headers=headers, media_type="application/octet-stream")


# `base` swallows the sub-path, if the app is served under one.
ROUTES = [
    Route(f"/{{base:path}}{PREFIX}/web/{{name:path}}", _asset),
    Route(f"/{{base:path}}{PREFIX}/ask/{{name}}", _ask, methods=["POST"]),
]
