"""The commands that put a core to work: on a board, on an emulated board, or in an SoC."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from amaranth_ecc.cli.common import CurveOption, DesignArgument

log = logging.getLogger(__name__)

OutputOption = Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to write to.")]


def build(
    design: DesignArgument,
    curve: CurveOption,
    board: Annotated[
        str, typer.Option("--board", metavar="B", help="A board's name, or your own board's file.")
    ],
    output: OutputOption,
    program: Annotated[bool, typer.Option("--program", help="Also load it onto the board.")] = False,
) -> None:
    """Build a bitstream with the core behind the board's UART."""
    from amaranth_ecc.deploy.bitstream import build

    bitstream = build(design, curve, board, output)
    used = bitstream.resources
    print(bitstream.path)
    print(f"clock  {bitstream.clock_mhz:.2f} MHz (routed for up to {bitstream.fmax_mhz:.2f} MHz)")
    print(f"UART   {bitstream.baud} baud")
    print(f"uses   {used.luts} LUTs, {used.ffs} flip-flops, {used.dsps} DSP and {used.brams} RAM blocks")
    if program:
        bitstream.program()


def emulate(design: DesignArgument, curve: CurveOption) -> None:
    """Serve a simulated board on a pseudo-terminal, and print its name for --port."""
    from amaranth_ecc.deploy.emulator import emulate

    with emulate(design, curve) as board:
        print(board.port, flush=True)
        log.info("The power-up test %s. Serving until Ctrl-C", "passed" if board.passed else "FAILED")
        try:
            board.wait()
        except KeyboardInterrupt:
            return
    raise typer.Exit(1)


def export(
    design: DesignArgument,
    curve: CurveOption,
    output: OutputOption,
    bus: Annotated[
        str | None, typer.Option("--bus", metavar="wishbone", help="Add registers, and a C driver for them.")
    ] = None,
    device: Annotated[
        str | None, typer.Option("--device", metavar="D", help="Use this device's DSP primitives.")
    ] = None,
    name: Annotated[
        str, typer.Option("--name", help="Of the module, the files and the C functions.")
    ] = "ecc",
) -> None:
    """Write a design as Verilog, with a testbench and a FuseSoC core file."""
    from amaranth_ecc.deploy.export import export

    for path in export(design, curve, output, bus=bus, device=device, name=name):
        print(path)
