"""The queue of submissions, in the store's database.

Whoever runs a submission holds a file lock, which the system lets go when a process dies. So one that is
``running`` and unlocked has been abandoned, and is taken up again.
"""

import secrets
from collections.abc import Generator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from amaranth_ecc.bench_server.submissions.messages import MOST_WAITING, Standing, Submission
from filelock import FileLock, Timeout

from amaranth_ecc.bench.record import Kind
from amaranth_ecc.bench.schema import submissions
from amaranth_ecc.bench.store import Store
from amaranth_ecc.errors import UsageError
from amaranth_ecc.foreign import Source
from amaranth_ecc.toolchain.cache import digest

MOST_CRASHES = 3
_UNFINISHED = submissions.c.state.in_(["queued", "running"])
_SHOWN = [column for column in submissions.c if column.name != "source"]


class QueueFull(Exception):
    def __init__(self) -> None:
        super().__init__(f"The queue is at its limit of {MOST_WAITING} submissions; try again later")


class Queue:
    def __init__(self, store: Store) -> None:
        self.store = store

    def require_room(self) -> None:
        with self.store.reading() as connection:
            _require_room(connection)

    def add(self, name: str, source: Source, kind: Kind, curve: str, device: str) -> str:
        """Queue a design and give its id; or the id that it has already, if it is still waiting.

        Its name gets a hash of its text, so that it can never stand in the place of another design.
        """
        content = digest(source.language, source.top, source.content)
        job = {"design": f"{name}@{content[:8]}", "digest": content, "curve": curve, "device": device}
        c = submissions.c
        with self.store.writing() as connection:
            if connection.scalar(sa.select(c.id).where(c.design == job["design"], c.digest != content)):
                raise UsageError(f"Another design is called {job['design']} already; choose another name")
            same = sa.select(c.id).where(_UNFINISHED, *(c[key] == value for key, value in job.items()))
            if waiting := connection.scalar(same):
                return waiting
            _require_room(connection)
            id = secrets.token_hex(8)
            row = {"id": id, "submitted_at": datetime.now(UTC), "kind": kind, **job}
            row |= {"language": source.language, "top": source.top, "source": source.content}
            row |= {"state": "queued", "crashes": 0, "progress": [], "results": []}
            connection.execute(submissions.insert(), row)
        return id

    def get(self, id: str) -> Submission | None:
        return next(iter(self._read(sa.select(*_SHOWN).where(submissions.c.id == id))), None)

    def newest(self, offset: int, limit: int) -> list[Submission]:
        return self._read(
            sa.select(*_SHOWN).order_by(submissions.c.number.desc()).offset(offset).limit(limit)
        )

    def count(self) -> int:
        with self.store.reading() as connection:
            return _count(connection)

    def source(self, id: str) -> Source:
        c = submissions.c
        with self.store.reading() as connection:
            row = connection.execute(sa.select(c.source, c.language, c.top).where(c.id == id)).one()
        return Source(row.source, row.language, row.top, untrusted=True)

    @contextmanager
    def claim(self) -> Generator[str | None]:
        """The oldest submission that nobody is running, if there is one. It is ours until the block ends."""
        select = sa.select(submissions.c.id).where(_UNFINISHED).order_by(submissions.c.number)
        with self.store.reading() as connection:
            candidates = connection.scalars(select).all()
        for id in candidates:
            lock = FileLock(self.store.path.with_name("submissions") / f"{id}.lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            try:
                if self._update(id, state="running"):  # Unless its last owner has finished it meanwhile.
                    yield id
                    return
            finally:
                lock.release()
        yield None

    def note(self, id: str, message: str) -> None:
        self._update(id, progress=sa.func.json_insert(submissions.c.progress, "$[#]", message[:500]))

    def set_results(self, id: str, results: list[str]) -> None:
        self._update(id, results=results)

    def finish(self, id: str, reason: str | None = None) -> None:
        self._update(id, state="failed" if reason else "done", reason=reason)

    def crashed(self, id: str) -> None:
        """A worker has died. The submission gets another, unless it seems to be what kills them."""
        self.note(id, "The worker died")
        self._update(id, state="queued", crashes=submissions.c.crashes + 1)
        reason = f"Its worker died {MOST_CRASHES} times, perhaps for want of memory"
        self._update(id, submissions.c.crashes >= MOST_CRASHES, state="failed", reason=reason)

    def _update(self, id: str, *conditions: sa.ColumnElement[bool], **values: Any) -> bool:
        """Change a submission, unless it is finished."""
        update = submissions.update().where(submissions.c.id == id, _UNFINISHED, *conditions).values(values)
        with self.store.writing() as connection:
            return connection.execute(update).rowcount > 0

    def _read(self, select: sa.Select[Any]) -> list[Submission]:
        with self.store.reading() as connection:
            rows = connection.execute(select).mappings().all()
            waiting = connection.scalars(sa.select(submissions.c.number).where(_UNFINISHED)).all()
        found = []
        for row in rows:
            records = filter(None, map(self.store.get, row["results"]))
            derived = {
                "submitted_at": row["submitted_at"].replace(tzinfo=UTC),
                "ahead": sum(number < row["number"] for number in waiting) if row["state"] == "queued" else 0,
                "results": [Standing(record=record) for record in records],
            }
            found.append(Submission.model_validate({**row, **derived}))
        return found

    def ranked(self, submission: Submission) -> Submission:
        """Fill in where its results stand now."""
        for standing in submission.results:
            standing.rank, standing.of = self.store.rank(standing.record) or (None, None)
        return submission


def _count(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> int:
    return connection.execute(sa.select(sa.func.count(submissions.c.id)).where(*conditions)).scalar_one()


def _require_room(connection: sa.Connection) -> None:
    if _count(connection, _UNFINISHED) >= MOST_WAITING:
        raise QueueFull
