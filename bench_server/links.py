"""The address of each view: a URL on a server, a file name in a static copy."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import urlencode
from zlib import crc32

Argument = str | int | Sequence[str] | None


class Links:
    """Gives the URL of a path and its query. Arguments that are ``None`` are left out."""

    static = False

    def __call__(self, path: str, /, **query: Argument) -> str:
        given = {key: value for key, value in query.items() if value is not None}
        return f"{path}?{encoded}" if (encoded := urlencode(given, doseq=True)) else path


class StaticLinks(Links):
    """Gives file names in one flat folder. ``files`` has the URL behind each that was asked for."""

    static = True

    def __init__(self) -> None:
        self.files: dict[str, str] = {}

    def __call__(self, path: str, /, **query: Argument) -> str:
        url = super().__call__(path, **query)
        if path.startswith("/static/"):
            name = PurePosixPath(path).name
        else:
            suffix = PurePosixPath(str(query.get("download") or path)).suffix or ".html"
            values = [str(value) for value in query.values() if value is not None]
            words = re.findall(r"[A-Za-z0-9]+", " ".join([path, *values]).removesuffix(suffix))
            # The words alone could be the same for two queries.
            checksum = [f"{crc32(url.encode()):08x}"] if values else []
            name = "-".join([*words[:12], *checksum] or ["index"]) + suffix
        self.files.setdefault(name, url)
        return name
