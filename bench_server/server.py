"""Running the dashboard and its workers."""

import logging
import socket

import uvicorn
from amaranth_ecc.bench_server.app import create_app, warm_up
from amaranth_ecc.bench_server.submissions import token
from amaranth_ecc.bench_server.submissions.queue import Queue
from amaranth_ecc.bench_server.submissions.workers import working

from amaranth_ecc.bench.pools import open_pool
from amaranth_ecc.errors import UsageError

log = logging.getLogger(__name__)


def serve(
    host: str = "127.0.0.1", port: int = 8000, *, workers: int = 1, scheduler: str | None = None
) -> None:
    """Serve until interrupted. ``workers`` submissions run at a time, here or on a Dask ``scheduler``."""
    host = host.strip().strip("[]")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise UsageError(f"Cannot listen on {host[:60]}, port {port}: {reason}") from None
    with listener:
        if scheduler:
            open_pool(scheduler=scheduler).close()  # A wrong address is told now, not with the first job.
        app = create_app(token=token.server_token())
        warm_up()
        address = f"[{host}]" if ":" in host else host
        log.info("The dashboard is at http://%s:%d/", address, listener.getsockname()[1])
        log.info(
            "The submission token is in %s", token.VARIABLE if token.chosen_token() else token.token_path()
        )
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3)
        with working(Queue(app.state.store), workers, scheduler):
            uvicorn.Server(config).run([listener])
