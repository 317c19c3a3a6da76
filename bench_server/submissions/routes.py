"""The API and the pages for submitting."""

import secrets
from typing import Annotated

import anyio
import fastapi
from amaranth_ecc.bench_server.api import Limit, Offset, Page, problems
from amaranth_ecc.bench_server.rendering import ThisVisit
from amaranth_ecc.bench_server.submissions import messages
from amaranth_ecc.bench_server.submissions.messages import MOST_UPLOAD_BYTES, Submission
from amaranth_ecc.bench_server.submissions.queue import Queue, QueueFull
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import ClientDisconnect

from amaranth_ecc import catalog, foreign
from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.foreign.source import MODULE_NAME, MOST_CELLS, Language
from amaranth_ecc.model.catalogue import CURVES, curve_label, find_curve
from amaranth_ecc.toolchain.devices import DEFAULT_DEVICE, DEVICES, find_device

router = APIRouter()

_BEARER = HTTPBearer(auto_error=False, description="The server's submission token")
_FILE = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string"}}}}


def _queue(request: Request) -> Queue:
    return Queue(request.app.state.store)


TheQueue = Annotated[Queue, Depends(_queue)]


def _authorize(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
) -> None:
    token: str | None = request.app.state.token
    if token is None:
        raise HTTPException(403, "This server takes no submissions")
    if not (given and secrets.compare_digest(given.credentials.encode(), token.encode())):
        raise HTTPException(401, "Submitting needs the server's token", {"WWW-Authenticate": "Bearer"})


def _found(queue: Queue, id: str) -> Submission:
    if submission := queue.get(id):
        return queue.ranked(submission)
    raise HTTPException(404, f"There is no submission {id[:60]!r}")


async def _upload(request: Request) -> bytes:
    """The body, which is refused unread if it says that it is too long, and else as soon as it is."""
    too_large = HTTPException(413, f"The file is larger than the limit of {MOST_UPLOAD_BYTES >> 20} MiB")
    if int(request.headers.get("content-length", 0)) > MOST_UPLOAD_BYTES:
        raise too_large
    content = bytearray()
    try:
        async for chunk in request.stream():
            content += chunk
            if len(content) > MOST_UPLOAD_BYTES:
                raise too_large
    except ClientDisconnect:
        raise UsageError("The upload broke off") from None
    if not content.strip():
        raise UsageError("The file is empty")
    return bytes(content)


@router.post(
    "/api/submissions",
    status_code=202,
    dependencies=[Depends(_authorize)],
    responses=problems(400, 401, 403, 413, 422, 429),
    openapi_extra={"requestBody": _FILE},
)
async def submit_design(
    request: Request,
    queue: TheQueue,
    name: Annotated[str, fastapi.Query(pattern=messages.NAME, description="Not that of a built-in design")],
    curve: Annotated[str, fastapi.Query(description="A curve of the catalogue, by any of its names")],
    device: str = DEFAULT_DEVICE,
    language: Annotated[Language, fastapi.Query(description="Verilog, SystemVerilog or RTLIL")] = "v",
    top: Annotated[str | None, fastapi.Query(pattern=f"^{MODULE_NAME}$")] = None,
) -> Submission:
    """Queue the design in the request's body. Its size, ports and structure are checked at once."""
    if _plain(name) in map(_plain, catalog.DESIGNS):
        raise UsageError(f"{name} is the name of a built-in design; choose another")
    subject, device = find_curve(curve), find_device(device).name

    def accept(source: foreign.Source) -> Submission:
        try:
            kind = foreign.checked_design(name, source, subject).kind
        except DesignError as error:
            raise HTTPException(400, str(error)) from None
        return _found(queue, queue.add(name, source, kind, subject.name, device))

    try:
        await anyio.to_thread.run_sync(queue.require_room)
        source = foreign.Source(await _upload(request), language, top, untrusted=True)
        # One at a time, and in a thread that is not among those that serve the pages.
        return await anyio.to_thread.run_sync(accept, source, limiter=request.app.state.intake)
    except QueueFull as error:
        raise HTTPException(429, str(error), {"Retry-After": "60"}) from None


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


@router.get("/api/submissions", responses=problems(422))
def list_submissions(queue: TheQueue, offset: Offset = 0, limit: Limit = 50) -> Page[Submission]:
    """The submissions, newest first, without their ranks."""
    return Page[Submission](total=queue.count(), offset=offset, items=queue.newest(offset, limit))


@router.get("/api/submissions/{id}", responses=problems(404, 422))
def get_submission(queue: TheQueue, id: str) -> Submission:
    """A submission's progress, its results and their ranks."""
    return _found(queue, id)


@router.get("/submit", include_in_schema=False)
def submit_page(visit: ThisVisit, queue: TheQueue) -> Response:
    return visit.page(
        "submit.html",
        curves=sorted(CURVES, key=lambda name: (name.startswith("toy-"), curve_label(name).lower())),
        devices=DEVICES,
        server=str(visit.request.base_url).rstrip("/"),
        recent=queue.newest(0, 20),
        limits={"bytes": MOST_UPLOAD_BYTES, "cells": MOST_CELLS, "waiting": messages.MOST_WAITING},
    )


@router.get("/submissions/{id}", include_in_schema=False)
def submission_page(visit: ThisVisit, queue: TheQueue, id: str) -> Response:
    return visit.page("submission.html", submission=_found(queue, id))
