"""``list``, ``run`` and ``verify``."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from amaranth_ecc.cli.common import CurveOption, DesignArgument, JsonOption, PortOption, print_json
from amaranth_ecc.errors import UsageError


def list_designs(as_json: JsonOption = False) -> None:
    """List the designs, curves, devices and boards."""
    from textwrap import fill

    from amaranth_ecc.cli.inventory import inventory

    entries = inventory()
    if as_json:
        return print_json(entries)
    for kind in dict.fromkeys(entry["kind"] for entry in entries):
        print(f"{kind.capitalize()}s")
        group = [entry for entry in entries if entry["kind"] == kind]
        if "summary" not in group[0]:
            names = [
                entry["name"] + "".join(f"={a}" for a in entry.get("aliases", ())[:1]) for entry in group
            ]
            print(
                fill(
                    "  ".join(names), 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
                )
            )
            continue
        for entry in group:
            print(f"  {entry['name']:<20}{entry['summary']}")
            if parameters := {key: value for key, value in entry["parameters"].items() if "." not in key}:
                written = (f"{key}={'auto' if value is None else value}" for key, value in parameters.items())
                print(" " * 22 + ",".join(written).replace("=True", "=true").replace("=False", "=false"))


def run(
    design: DesignArgument,
    curve: CurveOption,
    k: Annotated[str | None, typer.Option("--k", metavar="HEX", help="The scalar.")] = None,
    point: Annotated[
        str | None, typer.Option(metavar="X,Y", help="The point, or u for X25519. By default the generator.")
    ] = None,
    cases: Annotated[
        Path | None,
        typer.Option(metavar="FILE.json", help='A list of {"k", "x", "y"}, {"k", "u"} or {"a", "b"}.'),
    ] = None,
    port: PortOption = None,
    vcd: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a waveform.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Run a design on your own numbers, simulated or on a board."""
    from amaranth_ecc.catalog import resolve
    from amaranth_ecc.host.cases import run as run_cases
    from amaranth_ecc.model.curves import MontgomeryCurve
    from amaranth_ecc.model.parameters import load_curve

    chosen, on = resolve(design), load_curve(curve)
    chosen.require(on)
    if chosen.kind != "processor" and cases is None:
        raise UsageError(f'{chosen.base} is a field {chosen.kind}: give it --cases, a list of {{"a", "b"}}')
    if (k is None) == (cases is None) or (k is None and point is not None):
        raise UsageError("Give either --k, with or without --point, or --cases")
    if cases is not None and vcd is not None and vcd.resolve() == cases.resolve():
        raise UsageError("The waveform would overwrite the cases")
    case = {"k": k}
    if point is not None and isinstance(on, MontgomeryCurve):
        case["u"] = point
    elif point is not None:
        coordinates = re.split("[,;]", point.strip().strip("()[]"))
        if len(coordinates) != 2:
            raise UsageError("Write --point as two hexadecimal numbers with a comma between them: X,Y")
        case["x"], case["y"] = coordinates

    outcomes = run_cases(chosen, on, cases or [case], port=port, vcd=vcd)
    if as_json:
        return print_json(outcomes)
    for number, outcome in enumerate(outcomes):
        lines = (f"{key:<11}{value}" for key, value in outcome.items() if value is not None)
        print("\n" * (number > 0) + "\n".join(lines))


def verify(
    design: DesignArgument,
    curve: CurveOption,
    family: Annotated[
        Literal["ecp5", "ice40", "xc7"], typer.Option(help="The device family to build for.")
    ] = "ecp5",
    seed: Annotated[int, typer.Option(help="Decides the random operands and stalls.")] = 0,
    effort: Annotated[float, typer.Option(ge=0, le=100, help="Scales the number of jobs.")] = 1,
    as_json: JsonOption = False,
) -> None:
    """Check a design in simulation, as `bench` does before it measures."""
    from amaranth_ecc.bench.gate import verify as verify_design

    verdict = verify_design(design, curve, family=family, seed=seed, effort=effort)
    if as_json:
        print_json([{"status": "ok" if verdict.passed else "wrong", **asdict(verdict)}])
    else:
        print(*(f"ok  {line}\n" for line in verdict.verified), sep="", end="")
        subject = f"{verdict.design} on {verdict.curve}"
        if failure := verdict.failure:
            print(f"{subject} is wrong. {failure.problem}:")
            for name, value in (
                failure.operands | {"expected": failure.expected, "got": failure.got}
            ).items():
                print(f"  {name:<10}{value}")
        else:
            print(f"{subject} passed: {verdict.cycles:,} cycles, interval {verdict.interval:,.10g}")
    if not verdict.passed:
        raise typer.Exit(1)
