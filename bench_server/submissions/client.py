"""Sending a design to a server. Python is elaborated here: the server takes only Verilog and RTLIL."""

import logging
import re
import time
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import httpx
from amaranth_ecc.bench_server.submissions import token as tokens
from amaranth_ecc.bench_server.submissions.messages import MOST_UPLOAD_BYTES, NAME, Submission
from pydantic import ValidationError

from amaranth_ecc import foreign
from amaranth_ecc.bench.tables import printable
from amaranth_ecc.catalog import DESIGNS, FOREIGN_FILE, resolve
from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.toolchain.devices import DEFAULT_DEVICE, find_device
from amaranth_ecc.toolchain.netlist import netlist_of

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
OUTAGE_SECONDS = 300  # A server that restarts within this time is waited for.


def submit(
    design: str,
    curve: str,
    *,
    server: str,
    device: str = DEFAULT_DEVICE,
    name: str | None = None,
    token: str | None = None,
) -> Submission:
    """Have a server verify and measure a design, and wait for it to finish.

    The ``token`` is by default ``AMARANTH_ECC_TOKEN``; or, for a server on this machine, the one it saved.
    """
    address = _address(server)
    token = token or tokens.chosen_token() or (tokens.saved_token() if _is_local(address.host) else None)
    if not token:
        raise UsageError(f"Submitting needs the server's token; put it in {tokens.VARIABLE}")
    subject, target = find_curve(curve), find_device(device)
    if file := FOREIGN_FILE.fullmatch(design.strip()):
        source = foreign.read_source(Path(file[1]).expanduser(), file[2])
        name = _checked_name(name or _tidy(file[2] or Path(file[1]).stem))
    else:
        resolved = resolve(design)
        name = _checked_name(name or _tidy(resolved.base.rpartition(":")[2]))
        source = foreign.source_of(netlist_of(resolved, subject, target.family))
    if len(source.content) > MOST_UPLOAD_BYTES:
        raise UsageError(f"The netlist is larger than the limit of {MOST_UPLOAD_BYTES >> 20} MiB")

    query = {"name": name, "curve": subject.name, "device": target.name, "language": source.language}
    query |= {"top": source.top} if source.top else {}
    headers = {"Authorization": f"Bearer {tokens.checked(token)}", "Content-Type": "application/octet-stream"}
    # A proxy named in the environment must not see the token that is meant for this machine.
    with httpx.Client(base_url=address, timeout=300, trust_env=not _is_local(address.host)) as client:
        try:
            response = client.post("api/submissions", params=query, headers=headers, content=source.content)
        except httpx.TransportError as error:
            raise DesignError(f"Cannot reach {address}: {error}") from None
        return _wait(client, _submission(response))


def _address(server: str) -> httpx.URL:
    server = server.strip()
    try:
        address = httpx.URL(server if "://" in server else f"http://{server}")
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
        raise UsageError(f"{server[:60]!r} is not a server's address, such as http://127.0.0.1:8000")
    return address


def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _tidy(text: str) -> str:
    """``MyMultiplier`` and ``my_multiplier`` both become ``my-multiplier``."""
    return "-".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", text).lower()))[:40]


def _checked_name(name: str) -> str:
    if name in DESIGNS:
        raise UsageError(f"{name} is the name of a built-in design; choose another with --name")
    if not re.fullmatch(NAME, name):
        raise UsageError(f"A name is a letter and up to 39 letters, digits, - or _; {name[:60]!r} is not")
    return name


def _submission(response: httpx.Response) -> Submission:
    try:
        answer: Any = response.json()
        if response.is_success:
            return Submission.model_validate(answer)
        detail = printable(str(answer["detail"]))
    except (ValueError, ValidationError, KeyError, TypeError):
        raise DesignError(
            f"{response.url.host} answered {response.status_code}, not as our servers do"
        ) from None
    wrong_call = response.status_code in (401, 403, 413, 422)
    raise (UsageError if wrong_call else DesignError)(f"The server refused: {detail}")


def _wait(client: httpx.Client, submission: Submission) -> Submission:
    path = f"submissions/{submission.id}"
    log.info("%s", printable(f"Accepted as {submission.design}: {client.base_url.join(path)}"))
    told, ahead, heard_at = 0, 0, time.monotonic()
    while True:
        if submission.ahead not in (0, ahead):
            log.info("Waiting behind %d more", submission.ahead)
        for message in submission.progress[told:]:
            log.info("%s", printable(message))
        told, ahead = len(submission.progress), submission.ahead
        if submission.finished:
            return submission
        time.sleep(POLL_SECONDS)
        try:
            response = client.get(f"api/{path}")
            if response.is_server_error:
                response.raise_for_status()
            submission, heard_at = _submission(response), time.monotonic()
        except httpx.HTTPError:
            if time.monotonic() - heard_at > OUTAGE_SECONDS:
                raise DesignError(
                    f"The server has gone; when it is back, see {client.base_url}{path}"
                ) from None
