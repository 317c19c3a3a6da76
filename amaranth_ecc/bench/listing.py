"""The shipped records and the user's, read without the cost of importing SQLAlchemy."""

import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from pydantic import ValidationError

from amaranth_ecc.bench.record import Record
from amaranth_ecc.errors import DesignError
from amaranth_ecc.toolchain.cache import home

BUSY_TIMEOUT_SECONDS = 60


def database_path() -> Path:
    return home() / "results.sqlite"


def shipped_folder() -> Path:
    return Path(str(files("amaranth_ecc.results"))) / "measured"


def shipped_records(folder: Path | None = None) -> list[Record]:
    return [read_record(path) for path in sorted((folder or shipped_folder()).glob("*.json"))]


def read_record(path: Path) -> Record:
    try:
        return Record.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise DesignError(f"{path} is not a record: {error.errors()[0]['msg']}") from None


def user_records(*, history: bool = False) -> list[Record]:
    """What was measured or submitted here: the current records, or with ``history`` all, oldest first."""
    path = database_path()
    if not path.exists():
        return []
    select = """SELECT json FROM records JOIN documents USING (number)
                WHERE origin != 'shipped' AND (current OR ?) ORDER BY number"""
    try:
        with closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_SECONDS)) as database:
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'records'").fetchone():
                return []  # Another command is creating it.
            return [Record.model_validate_json(json) for (json,) in database.execute(select, [history])]
    except sqlite3.Error as error:
        raise DesignError(f"Cannot read {path}: {error}") from None
