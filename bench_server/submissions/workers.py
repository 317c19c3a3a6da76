"""The threads that take submissions from the queue, and have each run in a process of its own."""

import logging
import threading
import time
from collections.abc import Generator
from concurrent.futures import wait
from contextlib import contextmanager

from amaranth_ecc.bench_server.submissions.job import run_submission
from amaranth_ecc.bench_server.submissions.queue import Queue

from amaranth_ecc.bench.pools import LocalPool
from amaranth_ecc.bench.worker import WorkerDied
from amaranth_ecc.errors import DesignError

log = logging.getLogger(__name__)

JOB_SECONDS = 4 * 3600
_POLL_SECONDS = 0.3
_RETRY_SECONDS = 30


@contextmanager
def working(queue: Queue, count: int = 1, scheduler: str | None = None) -> Generator[None]:
    """Run ``count`` submissions at a time until the block ends. What is cut short stays in the queue."""
    stop = threading.Event()
    threads = [threading.Thread(target=_work, args=(queue, scheduler, stop)) for _ in range(count)]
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
        except (DesignError, OSError) as error:  # No fault of the design's: a full disk, or a lost cluster.
            log.warning("The queue waits: %s", error)
            stop.wait(_RETRY_SECONDS)


def _supervise(queue: Queue, id: str, scheduler: str | None, stop: threading.Event) -> None:
    deadline = time.monotonic() + JOB_SECONDS
    # The pool's process and all its tools end when it is closed, and when this process dies.
    with LocalPool(1) as pool:
        job = pool.submit(run_submission, queue.store.path, id, scheduler)
        while not wait([job], _POLL_SECONDS).done:
            if stop.is_set():
                return
            if time.monotonic() > deadline:
                return queue.finish(id, f"It was stopped at the limit of {JOB_SECONDS / 3600:g} hours")
        try:
            job.result()
        except WorkerDied:
            queue.crashed(id)
