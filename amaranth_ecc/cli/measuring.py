"""The commands ``bench``, ``results``, ``demo`` and ``regenerate``."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from amaranth_ecc.cli.common import JsonOption, print_json
from amaranth_ecc.errors import UsageError

log = logging.getLogger(__name__)

# The slowest comes first, so that the others fill the second core meanwhile.
DEMO_DESIGNS = ("compact", "montgomery-lut", "interleaved-booth4")
DEMO_CURVE = "P-256"

Designs = Annotated[list[str] | None, typer.Argument(metavar="[DESIGN]...", show_default=False)]
Curves = Annotated[list[str] | None, typer.Option("--curve", metavar="C", help="A curve. May be repeated.")]
Devices = Annotated[
    list[str] | None, typer.Option("--device", metavar="D", help="A device. May be repeated.")
]
Jobs = Annotated[
    int | None,
    typer.Option("-j", "--jobs", metavar="N", help="Processes at once: AMARANTH_ECC_JOBS, or every core."),
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Measure on this Dask cluster.")
]
Timeout = Annotated[float, typer.Option("--timeout", metavar="SECONDS", help="For each run of a tool.")]
Paths = Annotated[bool, typer.Option("--critical-path", help="Also print each critical path.")]


def bench(
    designs: Designs = None,
    curves: Curves = None,
    devices: Devices = None,
    seeds: Annotated[int, typer.Option("--seeds", metavar="N", help="Route with seeds 1 to N.")] = 3,
    force: Annotated[bool, typer.Option("--force", help="Measure again, reusing nothing.")] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    timeout: Timeout = 3600,
    paths: Paths = False,
    json: JsonOption = False,
) -> None:
    """Verify, synthesize, place and route designs, and compare them.

    A parameter can be swept: radix=2..16, radix=2..16..2 or multiplier=booth2,booth4. By default: every
    design, P-256 (K-233 for a binary design that is named) and ecp5-85f.
    """
    from amaranth_ecc.bench import report, runner

    options: dict[str, Any] = {"force": force, "jobs": jobs, "scheduler": scheduler, "timeout": timeout}
    records = runner.benchmark(designs or (), curves or (), devices or (), seeds=seeds, **options)
    if json:
        print_json(record.model_dump(mode="json") for record in records)
    else:
        print(report.comparison(records, paths=paths), end="")
    _fail_unless(records, ("ok",))


def results(
    designs: Designs = None,
    curves: Curves = None,
    devices: Devices = None,
    kind: Annotated[
        str | None, typer.Option("--kind", metavar="K", help="multiplier, adder, processor")
    ] = None,
    status: Annotated[str | None, typer.Option("--status", metavar="S", help="ok, does_not_fit, …")] = None,
    origin: Annotated[
        str | None, typer.Option("--origin", metavar="O", help="shipped, user, submitted")
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="Include your superseded records.")] = False,
    stale: Annotated[
        bool, typer.Option("--stale", help="Only shipped records that no longer match the code.")
    ] = False,
    paths: Paths = False,
    json: JsonOption = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print every figure as CSV.")] = False,
    latex: Annotated[bool, typer.Option("--latex", help="Print a LaTeX tabular.")] = False,
) -> None:
    """List the shipped records and your own.

    A design's bare name includes its variants, and * matches anything.
    """
    from amaranth_ecc.bench import listing, report, tables

    if json + csv + latex > 1:
        raise UsageError("Choose one of --json, --csv and --latex")
    filters: dict[str, Any] = {
        "curves": curves or (),
        "devices": devices or (),
        "kind": kind,
        "status": status,
    }
    records = listing.list_results(designs or (), **filters, origin=origin, history=history)
    if stale:
        from amaranth_ecc.bench import shipped

        records = shipped.stale([record for record in records if record.origin == "shipped"])
    if json:
        print_json(record.model_dump(mode="json") for record in records)
    elif csv:
        columns = report.ALL_COLUMNS
        print(tables.to_csv(columns, (report.cells(record, columns) for record in records)), end="")
    elif latex:
        columns = report.BRIEF_COLUMNS
        print(tables.to_latex(report.headings(columns), (report.cells(r, columns) for r in records)), end="")
    elif records:
        print(report.comparison(records, origins=True, paths=paths), end="")
    else:
        log.info("No record is stale" if stale else "No record matches; `amaranth-ecc bench` makes some")


def demo(jobs: Jobs = None, json: JsonOption = False) -> None:
    """Verify and measure a P-256 core and two multipliers, and compare them."""
    from amaranth_ecc.bench import report, runner

    log.info("Verifying and measuring %s on %s, with one seed.", ", ".join(DEMO_DESIGNS), DEMO_CURVE)
    log.info("The first run takes a few minutes, part of it to prepare the tools.")
    records = runner.benchmark(DEMO_DESIGNS, DEMO_CURVE, seeds=1, jobs=jobs)
    if json:
        print_json(record.model_dump(mode="json") for record in records)
    else:
        for record in records:
            print(f"\n{record.design} was right in simulation on:", *record.verified, sep="\n  ")
        print("\n" + report.comparison(records))
        print("The records are stored. To browse and plot them beside the shipped ones:  amaranth-ecc serve")
    _fail_unless(records, ("ok",))


def regenerate(
    designs: Designs = None,
    curves: Curves = None,
    devices: Devices = None,
    seeds: Annotated[
        int | None, typer.Option("--seeds", metavar="N", ge=1, help="Make do with so many seeds for now.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    timeout: Timeout = 3600,
    only_list: Annotated[bool, typer.Option("--list", help="Only list the jobs, and what each has.")] = False,
    only_docs: Annotated[bool, typer.Option("--docs", help="Only rewrite the figures in the docs.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Delete records not in the manifest.")] = False,
) -> None:
    """In a checkout: measure what results/ lacks or has stale, then update the docs' figures.

    A DESIGN is a whole name from results/manifest.toml, in which * matches anything.
    """
    from amaranth_ecc.bench import doc_figures, listing, pools, runner, shipped, tables

    folder = Path("results")
    records = []
    if not only_docs:
        manifest = shipped.manifest_jobs(folder)
        chosen = shipped.narrow(manifest, designs or (), curves or (), devices or ())
        if only_list:
            have = {(r.design, r.curve, r.device): r for r in listing.shipped_records(folder / "measured")}
            found = ((job, have.get(job.key)) for job in chosen)
            rows = [
                [*j.key, j.seeds, r.status if r else "missing", r and len(r.seed_fmax_mhz)] for j, r in found
            ]
            print(tables.to_text(["Design", "Curve", "Device", "Seeds", "Record", "Seeds"], rows), end="")
            return
        for path in shipped.unlisted(manifest, folder):
            log.info("%s is not in the manifest; %s", path, "deleting it" if prune else "--prune deletes it")
            if prune:
                path.unlink()
        with pools.open_pool(jobs=jobs, scheduler=scheduler) as pool:
            records = shipped.regenerate(
                chosen, folder, pool, runner.checked_limits(timeout), most_seeds=seeds
            )
    for page in doc_figures.update(Path()):
        log.info("Updated %s", page)
    _fail_unless(records, ("ok", "does_not_fit"))


def _fail_unless(records: Sequence[Any], statuses: Sequence[str]) -> None:
    if any(record.status not in statuses for record in records):
        raise typer.Exit(1)
