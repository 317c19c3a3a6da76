"""Where the steps of a measurement run: on this machine's cores, or on a Dask cluster."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Self, TypeVar

from amaranth_ecc.bench.worker import Worker, WorkerDied, isolated
from amaranth_ecc.errors import DesignError, UsageError

Result = TypeVar("Result")
JOBS_VARIABLE = "AMARANTH_ECC_JOBS"
MOST_JOBS = 512
CONNECT_SECONDS = 10


class Pool(ABC):
    """Each call runs in another process. Closing the pool cancels whatever has not finished."""

    @property
    @abstractmethod
    def width(self) -> int:
        """How many calls can run at once."""

    @abstractmethod
    def submit(self, function: Callable[..., Result], *arguments: Any, **options: Any) -> Future[Result]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_pool(*, jobs: int | None = None, scheduler: str | None = None) -> Pool:
    """The cluster at ``scheduler``, or else ``jobs`` local processes: by default, one for each core."""
    return ClusterPool(scheduler) if scheduler else LocalPool(jobs)


class LocalPool(Pool):
    """Processes start when they are first needed. One that dies fails its own call and no other."""

    def __init__(self, jobs: int | None = None) -> None:
        chosen = str(os.environ.get(JOBS_VARIABLE) or _cores() if jobs is None else jobs).strip()
        if not (chosen.isdecimal() and 1 <= int(chosen) <= MOST_JOBS):
            raise UsageError(f"The number of jobs must be from 1 to {MOST_JOBS}, not {chosen[:60]!r}")
        self._width = int(chosen)
        self._threads = ThreadPoolExecutor(self._width)
        self._workers: dict[int, Worker] = {}
        self._lock = threading.Lock()
        self._closed = False

    @property
    def width(self) -> int:
        return self._width

    def submit(self, function: Callable[..., Result], *arguments: Any, **options: Any) -> Future[Result]:
        with self._lock:
            if self._closed:
                raise CancelledError
            return self._threads.submit(self._call, function, *arguments, **options)

    def _call(self, function: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
        with self._lock:
            if self._closed:
                raise CancelledError
            worker = self._workers.get(threading.get_ident())
            if worker is None or not worker.alive:
                if worker:
                    worker.close()
                worker = self._workers[threading.get_ident()] = Worker()
        try:
            return worker.call(function, *arguments, **options)
        except WorkerDied:
            if self._closed:
                raise CancelledError from None
            raise

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for worker in self._workers.values():
            worker.close()
        self._threads.shutdown()


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_JOBS)


class ClusterPool(Pool):
    """Calls carry all that they need, so workers share no disk. Dask repeats those of a lost worker."""

    def __init__(self, scheduler: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise UsageError("A cluster needs Dask: pip install 'amaranth-ecc[cluster]'") from None
        try:
            self._client: Any = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except ValueError as error:
            raise UsageError(f"{scheduler[:100]!r} is no address like tcp://host:8786: {error}") from None
        except OSError:
            raise DesignError(f"No Dask scheduler answers at {scheduler[:100]}") from None
        self._executor = self._client.get_executor(pure=False)

    @property
    def width(self) -> int:
        # Some work is kept queued even with no workers: an adaptive cluster starts them only then.
        return min(max(sum(self._client.nthreads().values()), 8), MOST_JOBS)

    def submit(self, function: Callable[..., Result], *arguments: Any, **options: Any) -> Future[Result]:
        if self._client.status != "running":
            raise CancelledError
        # As one object: Dask would take apart the tuples and dataclasses among the arguments.
        return self._executor.submit(partial(isolated, function, *arguments, **options))

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()
