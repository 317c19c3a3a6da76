"""The shipped records and the user's, read without the cost of importing SQLAlchemy."""

import gc
import sqlite3
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, contextmanager
from fnmatch import fnmatchcase
from importlib.resources import files
from math import inf
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from amaranth_ecc.bench.record import Kind, Origin, Record, Status
from amaranth_ecc.errors import DesignError, unknown
from amaranth_ecc.toolchain.cache import home
from amaranth_ecc.toolchain.devices import find_device

BUSY_TIMEOUT_SECONDS = 60


def database_path() -> Path:
    return home() / "results.sqlite"


def shipped_folder() -> Path:
    return Path(str(files("amaranth_ecc.results"))) / "measured"


def shipped_records(folder: Path | None = None) -> list[Record]:
    return [read_record(path) for path in sorted((folder or shipped_folder()).glob("*.json"))]


def list_results(
    designs: Iterable[str] = (),
    *,
    curves: Iterable[str] = (),
    devices: Iterable[str] = (),
    kind: str | None = None,
    status: str | None = None,
    origin: str | None = None,
    history: bool = False,
) -> list[Record]:
    """The shipped records and the user's, like with like and best first. See `select` for the filters."""
    wanted = {"kind": (kind, Kind), "status": (status, Status), "origin": (origin, Origin)}
    records = select([*shipped_records(), *user_records(history=history)], designs, curves, devices)
    for name, (value, choices) in wanted.items():
        if value is not None:
            spelling = value.strip().lower().replace("-", "_").replace(" ", "_")
            if spelling not in get_args(choices):
                raise unknown(name, value, get_args(choices))
            records = [record for record in records if getattr(record, name) == spelling]
    return ranked(records)


def select(
    records: Sequence[Record], designs: Iterable[str], curves: Iterable[str], devices: Iterable[str]
) -> list[Record]:
    """The records of any of the designs, curves and devices. A design's bare name includes its variants."""
    on_curves = {_curve_name(curve, records) for curve in _listed(curves)}
    on_devices = {find_device(device).name for device in _listed(devices)}
    names = {record.design for record in records}
    of_designs = [_matching(design, names) for design in _listed(designs)]
    return [
        record
        for record in records
        if (not of_designs or any(record.design in matching for matching in of_designs))
        and (not on_curves or record.curve in on_curves)
        and (not on_devices or record.device in on_devices)
    ]


def _listed(names: Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) else names


def _curve_name(name: str, records: Sequence[Record]) -> str:
    from amaranth_ecc.model.parameters import load_curve

    return name if any(record.curve == name for record in records) else load_curve(name).name


def _matching(design: str, names: set[str]) -> set[str]:
    pattern = design.strip().lower()
    if found := {n for n in names if fnmatchcase(n.lower(), pattern) or n.lower().startswith(f"{pattern}:")}:
        return found
    if "*" in pattern:
        return set()
    from amaranth_ecc.catalog import resolve  # Slow to import: only for another spelling, or a typo.

    return {resolve(design).name}


def ranked(records: Iterable[Record]) -> list[Record]:
    """Each group of like records together, by area × time. Those without one follow, by area."""

    def order(r: Record) -> tuple[Any, ...]:
        return (r.kind, r.bits, *r.board, r.status != "ok", r.area_time or inf, r.area or inf, r.design)

    return sorted(records, key=order)


def read_record(path: Path) -> Record:
    try:
        return Record.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise DesignError(f"{path} is not a record: {error.errors()[0]['msg']}") from None


@contextmanager
def _uncollected() -> Generator[None]:
    """Or the garbage collector would walk the records that are loaded so far, again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@_uncollected()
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
