"""The commands ``serve``, ``site`` and ``submit``."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from amaranth_ecc.cli.common import DesignArgument, JsonOption, print_json
from amaranth_ecc.errors import DesignError


def serve(
    host: Annotated[str, typer.Option("--host", metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option("--port", metavar="N", ge=0, le=65535, help="0 takes any.")] = 8000,
    workers: Annotated[
        int, typer.Option("--workers", metavar="N", ge=0, le=32, help="Submissions to run at a time.")
    ] = 1,
    scheduler: Annotated[
        str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Measure on this Dask cluster.")
    ] = None,
) -> None:
    """Serve the dashboard, and take submissions."""
    from amaranth_ecc.bench_server.server import serve

    with suppress(KeyboardInterrupt):  # The usual way to stop it.
        serve(host, port, workers=workers, scheduler=scheduler)


def site(output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder.")]) -> None:
    """Write a static copy of the dashboard."""
    from amaranth_ecc.bench_server.site import write_site

    print(write_site(output))


def submit(
    design: DesignArgument,
    curve: Annotated[str, typer.Option("--curve", metavar="C", help="A curve's name.")],
    server: Annotated[str, typer.Option("--server", metavar="URL", help="Such as http://127.0.0.1:8000.")],
    device: Annotated[str, typer.Option("--device", metavar="D", help="What to measure it on.")] = "ecp5-85f",
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="By default, that of its class or file.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Have a server verify, measure and rank a design, and wait for the records."""
    from amaranth_ecc.bench.report import comparison
    from amaranth_ecc.bench.tables import printable
    from amaranth_ecc.bench_server.submissions.client import submit

    submission = submit(design, curve, server=server, device=device, name=name)
    records = [standing.record for standing in submission.results]
    if json:
        print_json(record.model_dump(mode="json") for record in records)
    elif records:
        print(comparison(records))
        for standing in filter(lambda standing: standing.rank, submission.results):
            print(
                printable(
                    f"{standing.record.design} is number {standing.rank} of {standing.of} by area × time"
                )
            )
    if submission.reason:
        raise DesignError(printable(submission.reason))
    if any(record.status != "ok" for record in records):
        raise typer.Exit(1)
