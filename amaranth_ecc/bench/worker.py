"""A process that runs calls for its parent, and takes all its tools with it when the parent lets go.

It leads its own process group and watches its standard input. That closes when the parent is done, is
interrupted or is killed outright, so no tool is ever left running.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from amaranth_ecc.errors import DesignError

Result = TypeVar("Result")


class WorkerDied(DesignError):
    """The process was killed, or a simulation crashed it."""


class Worker:
    """The parent's handle. Functions, arguments and results must be picklable."""

    def __init__(self) -> None:
        self._scratch = tempfile.mkdtemp(prefix="amaranth-ecc-")
        start = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import serve; serve(sys.argv[1])"
        self._process = subprocess.Popen(
            [sys.executable, "-c", start, self._scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "TMPDIR": self._scratch},
            start_new_session=True,
        )

    def call(self, function: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        request = pickle.dumps((function, arguments, options))
        try:
            pickle.dump(request, requests)
            requests.flush()
            result, error = pickle.load(replies)
        except (EOFError, BrokenPipeError, ValueError, pickle.UnpicklingError):
            self.close()
            raise WorkerDied(f"The worker process ended with status {self._process.returncode}") from None
        if error is not None:
            raise error
        return result

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        """End the process and its tools now. Any thread may call this."""
        if self._process.returncode is None:
            _kill_group(self._process.pid)
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def isolated(function: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
    """Make one call in a process of its own."""
    with Worker() as worker:
        return worker.call(function, *arguments, **options)


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/f", "/t", "/pid", str(leader)], capture_output=True)
        else:
            os.killpg(leader, signal.SIGKILL)


def serve(scratch: str) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a call prints must not get into the replies.
    requests: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        shutil.rmtree(scratch, ignore_errors=True)
        _kill_group(os.getpid())

    threading.Thread(target=listen, daemon=True).start()
    while True:
        request = requests.get()
        try:
            function, arguments, options = pickle.loads(request)
            reply = function(*arguments, **options), None
        except (DesignError, OSError) as error:
            reply = None, error
        except Exception as error:  # Not every exception survives pickling.
            reply = None, DesignError(f"{type(error).__name__}: {error}")
        with suppress(BrokenPipeError):
            pickle.dump(reply, replies)
            replies.flush()
