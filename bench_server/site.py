"""A static copy of the dashboard, for any web host or for reading from disk."""

from pathlib import Path

import httpx
from amaranth_ecc.bench_server.app import create_app
from amaranth_ecc.bench_server.links import StaticLinks
from anyio.from_thread import start_blocking_portal

from amaranth_ecc.bench.store import Store
from amaranth_ecc.errors import DesignError, UsageError

_MANIFEST = ".amaranth-ecc-site"


def write_site(folder: Path | str, store: Store | None = None) -> Path:
    """Write every page and download into ``folder``, in place of an earlier copy. Gives the first page."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / _MANIFEST
    earlier = set(manifest.read_text(encoding="utf-8").split()) if manifest.exists() else set()
    with start_blocking_portal() as portal:  # The caller may be in an event loop, as a notebook is.
        files = portal.call(_render, store)
    if foreign := sorted({path.name for path in folder.iterdir()} & files.keys() - earlier):
        raise UsageError(f"{folder / foreign[0]} is not from an earlier copy; choose another folder")
    manifest.write_text("\n".join(sorted(earlier | files.keys())), encoding="utf-8")
    for name, content in files.items():
        (folder / name).write_bytes(content)
    for path in folder.iterdir():
        if path.name in earlier and path.name not in files:
            path.unlink()
    manifest.write_text("\n".join(sorted(files)), encoding="utf-8")
    return folder / "index.html"


async def _render(store: Store | None) -> dict[str, bytes]:
    """Ask the application itself for the first page, and then for all that any page links to."""
    links = StaticLinks()
    links("/")
    files: dict[str, bytes] = {}
    transport = httpx.ASGITransport(create_app(store, links=links))
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
        while pending := {name: url for name, url in links.files.items() if name not in files}:
            for name, url in pending.items():
                response = await client.get(url)
                if response.is_error:
                    raise DesignError(f"The page {url} failed with status {response.status_code}")
                files[name] = response.content
    return files
