"""The user's data folder, and a cache of build products in it.

An entry is a folder named by a hash of all that went into it. It appears whole, by one rename, and is
checked against its own checksums before each use, so a killed command, a full disk or a damaged file
costs a rebuild and nothing more. The whole cache can be deleted whenever no command is running.
"""

import hashlib
import os
import pickle
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from zlib import crc32

T = TypeVar("T")
_CHECKSUMS = ".checksums"


def home() -> Path:
    """The folder of all state: ``AMARANTH_ECC_HOME``, or the user's data folder."""
    if chosen := os.environ.get("AMARANTH_ECC_HOME"):
        folder = Path(chosen).expanduser().absolute()
    else:
        from platformdirs import user_data_path

        folder = user_data_path("amaranth-ecc", appauthor=False)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(*parts: object) -> str:
    """A SHA-256 of bytes, text, and other values by their ``repr``."""
    total = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else (part if isinstance(part, str) else repr(part)).encode()
        total.update(b"%d:" % len(data))
        total.update(data)
    return total.hexdigest()


def cached_folder(kind: str, key: str, build: Callable[[Path], object]) -> Path:
    """The entry for ``key``, which ``build`` makes in an empty folder unless it exists. Do not write to it.

    When several commands want the same entry at once, one builds it and the others wait.
    """
    entry = home() / "cache" / kind / key
    if _intact(entry):
        return entry
    from filelock import FileLock

    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(entry.with_name(f"{key}.lock")):
        if _intact(entry):
            return entry
        for remains in (entry, *entry.parent.glob(f"{key}.partial-*")):
            shutil.rmtree(remains, ignore_errors=True)
        scratch = Path(tempfile.mkdtemp(prefix=f"{key}.partial-", dir=entry.parent))
        try:
            build(scratch)
            (scratch / _CHECKSUMS).write_bytes(_checksums(scratch))
            scratch.rename(entry)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return entry


def cached_value(kind: str, key: str, compute: Callable[[], T]) -> T:
    """The value that ``compute`` gave for ``key``, now or in an earlier command."""
    entry = cached_folder(kind, key, lambda folder: (folder / "value").write_bytes(pickle.dumps(compute())))
    return pickle.loads((entry / "value").read_bytes())


def _checksums(folder: Path) -> bytes:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != _CHECKSUMS)
    lines = [f"{crc32(path.read_bytes()):08x} {path.relative_to(folder).as_posix()}\n" for path in files]
    return f"{len(lines)} files\n{''.join(lines)}".encode()


def _intact(entry: Path) -> bool:
    try:
        return (entry / _CHECKSUMS).read_bytes() == _checksums(entry)
    except OSError:
        return False
