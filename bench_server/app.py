"""The web application: its routes, its files, its headers and its errors."""

import gc
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from importlib.resources import files

import anyio
from amaranth_ecc.bench_server import api, pages
from amaranth_ecc.bench_server.chooser import board_devices
from amaranth_ecc.bench_server.links import Links
from amaranth_ecc.bench_server.rendering import Visit, compile_templates
from amaranth_ecc.bench_server.submissions import routes
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from amaranth_ecc.bench.listing import shipped_records
from amaranth_ecc.bench.published import papers
from amaranth_ecc.bench.store import Store
from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.toolchain.yosys import package_folder

# The browser itself then refuses any request to another host, and any script in a user's text.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def create_app(
    store: Store | None = None, *, token: str | None = None, links: Links | None = None
) -> FastAPI:
    """The dashboard over ``store``: by default the user's own, with the shipped records.

    It takes submissions only with a ``token``, and leaves running them to `submissions.workers`.
    """
    if store is None:
        store = Store()
        store.mirror_shipped(shipped_records())
    app = FastAPI(
        title="amaranth-ecc",
        version=version("amaranth-ecc"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # These two load their scripts from other hosts.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.store, app.state.links = store, links or Links()
    app.state.token, app.state.intake = token, anyio.CapacityLimiter(1)
    for module in (api, pages, routes):
        app.include_router(module.router)
    app.get("/static/plotly.min.js", include_in_schema=False)(_plotly)
    app.mount("/static", StaticFiles(directory=str(files("amaranth_ecc.web") / "static")))
    app.middleware("http")(_add_headers)
    for error in (HTTPException, RequestValidationError, UsageError, DesignError):
        app.add_exception_handler(error, _explain)
    return app


def warm_up() -> None:
    """Do now what would make the first visit to a page slow."""
    compile_templates()
    board_devices()
    papers()
    gc.freeze()  # Or a full collection would now and then walk all the libraries' objects, mid-request.


def _plotly() -> FileResponse:
    script = package_folder("plotly") / "package_data" / "plotly.min.js"
    return FileResponse(script, headers={"Cache-Control": "max-age=86400"})


async def _add_headers(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await respond(request)
    response.headers.update(_HEADERS)
    return response


def _explain(request: Request, error: Exception) -> Response:
    """One line on what was wrong: as JSON for the API, and otherwise as a page."""
    status, detail = 422 if isinstance(error, UsageError) else 503, str(error)
    if isinstance(error, HTTPException):
        status, detail = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, detail = 422, f"{first['loc'][-1]}: {first['msg']}"
    if request.url.path.startswith("/api/"):
        response = JSONResponse({"detail": detail})
    else:
        response = Visit(request).page("error.html", status=status, detail=detail)
    response.status_code = status
    response.headers.update(getattr(error, "headers", None) or {})
    return response
