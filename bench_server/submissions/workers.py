"""The threads that take submissions from the queue, and run each in a process of its own."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress

from amaranth_ecc.bench_server.submissions.queue import Queue

from amaranth_ecc.errors import DesignError

log = logging.getLogger(__name__)

JOB_SECONDS = 4 * 3600
_POLL_SECONDS = 0.3


@contextmanager
def working(queue: Queue, count: int, scheduler: str | None = None) -> Generator[None]:
    """Run ``count`` submissions at a time until the block ends. What is cut short stays in the queue."""
    stop = threading.Event()
    threads = [
        threading.Thread(target=_work, args=(queue, scheduler, stop), daemon=True) for _ in range(count)
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def _work(queue: Queue, scheduler: str | None, stop: threading.Event) -> None:
    while not stop.wait(_POLL_SECONDS):
        try:
            with queue.claim() as id:
                if id:
                    _supervise(queue, id, scheduler, stop)
        except (DesignError, OSError) as error:  # A full disk, say, which may pass.
            log.warning("Cannot run the queue: %s", error)
            stop.wait(10)


def _supervise(queue: Queue, id: str, scheduler: str | None, stop: threading.Event) -> None:
    command = [sys.executable, "-P", "-m", f"{__package__}.job", str(queue.store.path), id, scheduler or ""]
    deadline = time.monotonic() + JOB_SECONDS
    # The worker watches its input, and ends itself and its tools when that closes: when this process dies.
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as worker:
        try:
            while worker.poll() is None and time.monotonic() < deadline:
                if stop.wait(_POLL_SECONDS):
                    return
            overdue = worker.returncode is None
        finally:
            end_worker(worker.pid)
    if overdue:
        queue.finish(id, f"It was stopped at the limit of {JOB_SECONDS / 3600:g} hours")
    else:
        queue.crashed(id)  # Which changes nothing if the worker has finished it.


def end_worker(pid: int) -> None:
    """Kill a worker and every tool that it has started."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)
