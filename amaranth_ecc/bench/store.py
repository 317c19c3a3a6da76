"""The SQLite store. It keeps every record, and any number of commands may use it at once."""

import sqlite3
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock
from sqlalchemy import event, exc

from amaranth_ecc.bench.listing import BUSY_TIMEOUT_SECONDS, database_path
from amaranth_ecc.bench.metrics import DEFAULT_METRIC, METRICS, find_metric
from amaranth_ecc.bench.record import Record
from amaranth_ecc.bench.schema import REVISION, documents, records
from amaranth_ecc.errors import DesignError, unknown

_SLOT = ("design", "curve", "device", "origin")
_COPIED = [
    column.name for column in records.c if column.name in Record.model_fields | Record.model_computed_fields
]
_SORTABLE = [column.name for column in records.c]


@dataclass(frozen=True, kw_only=True)
class Query:
    """Which records: those that equal every value given. ``current=None`` includes the superseded ones."""

    design: str | None = None
    kind: str | None = None
    curve: str | None = None
    device: str | None = None
    category: str | None = None
    modulus: str | None = None
    status: str | None = None
    origin: str | None = None
    netlist_hash: str | None = None
    current: bool | None = True
    containing: str | None = None  # Part of the design's name.
    failed: bool = False  # Only those whose status is not ok.

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.name in records.c}
        conditions = [records.c[name] == value for name, value in values.items() if value is not None]
        if self.containing:
            conditions.append(records.c.design.contains(self.containing, autoescape=True))
        return [*conditions, records.c.status != "ok"] if self.failed else conditions


class Store:
    """The records in the file at ``path``, by default the user's. It is created and migrated on demand."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or database_path()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(self.path)),
            # The driver's own transactions begin too late to be safe; `writing` begins them instead.
            connect_args={"timeout": BUSY_TIMEOUT_SECONDS, "isolation_level": None},
        )
        event.listen(self.engine, "connect", _configure)
        with FileLock(f"{self.path}.lock"):  # SQLite does not wait for a switch of journal mode.
            if self._revision() != REVISION:
                self._migrate()

    @contextmanager
    def reading(self) -> Generator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except exc.DatabaseError as error:
            raise DesignError(f"Cannot use {self.path}: {error.orig}") from error

    @contextmanager
    def writing(self) -> Generator[sa.Connection]:
        """A transaction that holds the write lock from its start, so that what it reads stays true."""
        with self.reading() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def add(self, *new: Record) -> None:
        """Make each record the current one of its design, curve, device and origin. None is stored twice."""
        with self.writing() as connection:
            _add(connection, new)

    def mirror_shipped(self, shipped: Sequence[Record]) -> None:
        """Make the stored records of origin ``shipped`` exactly these."""
        with self.writing() as connection:
            stored = set(connection.scalars(sa.select(records.c.id).where(records.c.origin == "shipped")))
            for gone in stored - {record.id for record in shipped}:
                connection.execute(records.delete().where(records.c.id == gone))
            _add(connection, [record for record in shipped if record.id not in stored])

    def get(self, id: str) -> Record | None:
        return next(iter(self._load(sa.select(records.c.number).where(records.c.id == id))), None)

    def history(self, query: Query) -> list[Record]:
        """The matching records, newest first."""
        numbers = sa.select(records.c.number).where(*query.conditions())
        return self._load(numbers.order_by(records.c.measured_at.desc()))

    def page(
        self,
        query: Query,
        *,
        sort: str = DEFAULT_METRIC,
        reverse: bool = False,
        offset: int = 0,
        limit: int = 50,
    ) -> list[Record]:
        """The matching records, best first by ``sort`` unless ``reverse``. Failed runs always come last."""
        if sort not in _SORTABLE:
            raise unknown("column", sort, _SORTABLE)
        descending = (sort in METRICS and METRICS[sort].better == "higher") != reverse
        column = records.c[sort].desc() if descending else records.c[sort].asc()
        order = (records.c.status != "ok", column.nulls_last(), records.c.number)
        numbers = sa.select(records.c.number).where(*query.conditions()).order_by(*order)
        return self._load(numbers.offset(offset).limit(limit))

    def count(self, query: Query, *conditions: sa.ColumnElement[bool]) -> int:
        with self.reading() as connection:
            select = sa.select(sa.func.count()).select_from(records).where(*query.conditions(), *conditions)
            return connection.execute(select).scalar_one()

    def rank(self, record: Record, metric: str = DEFAULT_METRIC) -> tuple[int, int] | None:
        """The record's place among the current ones like it, and how many they are."""
        lower = find_metric(metric).better == "lower"
        column, value = records.c[metric], getattr(record, metric)
        if record.status != "ok" or value is None:
            return None
        like = Query(
            kind=record.kind, curve=record.curve, device=record.device, category=record.category, status="ok"
        )
        ahead = self.count(like, column < value if lower else column > value)
        return ahead + 1, self.count(like, column.is_not(None), records.c.id != record.id) + 1

    def rows(self, query: Query, columns: Sequence[str], *, after: int = 0) -> Sequence[sa.Row[Any]]:
        """Some columns of `schema.records`, which is far quicker than whole records: for charts and indexes.

        Only rows whose ``number`` is above ``after``, in the order in which they were added.
        """
        select = sa.select(*(records.c[name] for name in columns))
        select = select.where(*query.conditions(), records.c.number > after).order_by(records.c.number)
        with self.reading() as connection:
            return connection.execute(select).all()

    def _load(self, numbers: sa.Select[Any]) -> list[Record]:
        # Sorting comes first and alone, so that only the documents of the result are read.
        select = sa.select(documents.c.json).where(documents.c.number == sa.bindparam("number"))
        with self.reading() as connection:
            connection.exec_driver_sql("BEGIN")
            found = [connection.scalar(select, {"number": n}) for n in connection.scalars(numbers).all()]
        return [Record.model_validate_json(json) for json in found if json]

    def _revision(self) -> str | None:
        with self.reading() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def _migrate(self) -> None:
        from alembic import command, config, util  # Slow to import, and seldom needed.

        with self.reading() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with self.writing() as connection:
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "amaranth_ecc.bench:migrations")
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise DesignError(f"{self.path} is from a newer amaranth-ecc: {error}") from None


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA mmap_size = 1073741824")  # Halves the time to sort a large leaderboard.


_SUPERSEDE = (
    records.update()
    .where(*(records.c[name] == sa.bindparam(f"same_{name}") for name in _SLOT))
    .values(current=records.c.id == sa.bindparam("newest"))
)
_INSERT = records.insert().prefix_with("OR IGNORE")


def _add(connection: sa.Connection, new: Iterable[Record]) -> None:
    for record in new:
        row = {name: getattr(record, name) for name in _COPIED}
        seeds = record.seed_fmax_mhz
        spread = {"fmax_low_mhz": min(seeds, default=None), "fmax_high_mhz": max(seeds, default=None)}
        inserted = connection.execute(_INSERT, {**row, **spread, "current": True})
        if inserted.rowcount:
            connection.execute(
                documents.insert(), {"number": inserted.lastrowid, "json": record.model_dump_json()}
            )
        connection.execute(_SUPERSEDE, {"newest": row["id"], **{f"same_{name}": row[name] for name in _SLOT}})
