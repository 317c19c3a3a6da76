"""The structures that are refused, because they would make a figure for the clock meaningless."""

from collections.abc import Mapping
from typing import Any

from amaranth_ecc.errors import DesignError
from amaranth_ecc.foreign.source import FlatModule
from amaranth_ecc.toolchain.netlist import primitive_models

Cell = Mapping[str, Any]
Bit = int | str  # The number of a net, or the constant "0", "1", "x" or "z".

WIDEST_SIGNAL = 8192
MOST_MEMORY_BITS = 4 << 20  # More than the largest device has.
_OPERATORS = """
    not pos neg and or xor xnor reduce_and reduce_or reduce_xor reduce_xnor reduce_bool
    logic_not logic_and logic_or shl shr sshl sshr shift shiftx lt le eq ne eqx nex ge gt
    add sub mul div mod divfloor modfloor mux bmux bwmux dff adff mem_v2
"""
_CELL_TYPES = {f"${name}" for name in _OPERATORS.split()}
_CLOCK_PINS = {"CLK", "CLK0", "WR_CLK"}


def setting(cell: Cell, name: str) -> int:
    return int(cell["parameters"][name].replace("x", "0").replace("z", "0") or "0", 2)


def check_structure(module: FlatModule, clock: Bit, reset: Bit) -> None:
    """Refuse all but plain logic between registers on the rising edge of ``clock``."""
    known = _CELL_TYPES | primitive_models().keys()
    memory_bits = 0
    for cell in module["cells"].values():
        kind = cell["type"]
        if "latch" in kind.lower() or kind == "$sr":
            raise _refusal(module, cell, "is a latch; give it a value in every branch, or a clock")
        if kind in ("$aldff", "$dffsr") or (kind == "$adff" and not _on_reset(cell, reset)):
            raise _refusal(module, cell, "has an asynchronous set or reset other than `posedge rst`")
        if kind not in known or "port_directions" not in cell:
            raise _refusal(module, cell, f"comes from a {kind[:60]}, which cannot be timed and simulated")
        for pin, bits in cell["connections"].items():
            if "z" in bits:
                raise _refusal(module, cell, "is three-state, which the fabric of an FPGA cannot be")
            if pin in _CLOCK_PINS and any(isinstance(bit, int) and bit != clock for bit in bits):
                raise _refusal(module, cell, "has a second or gated clock; use `clk` with an enable")
            if pin not in _CLOCK_PINS and clock in bits:
                raise _refusal(module, cell, "uses `clk` as data, which makes a gated clock")
            if cell["port_directions"].get(pin) == "output" and len(bits) > WIDEST_SIGNAL:
                raise _refusal(module, cell, f"is wider than the limit of {WIDEST_SIGNAL:,} bits")
        if not _on_rising_edge(cell, clock):
            raise _refusal(module, cell, "is not on the rising edge of `clk`, which makes a second clock")
        if kind == "$mem_v2":
            memory_bits += setting(cell, "SIZE") * setting(cell, "WIDTH")
    if memory_bits > MOST_MEMORY_BITS:
        raise DesignError(f"The memories hold more than the limit of {MOST_MEMORY_BITS:,} bits")
    for name, port in module["ports"].items():
        if port["direction"] == "output" and clock in port["bits"]:
            raise DesignError(f"Output {name[:60]} uses `clk` as data, which makes a gated clock")


def _on_reset(cell: Cell, reset: Bit) -> bool:
    return cell["connections"]["ARST"] == [reset] and setting(cell, "ARST_POLARITY") == 1


def _on_rising_edge(cell: Cell, clock: Bit) -> bool:
    if cell["type"] in ("$dff", "$adff"):
        return cell["connections"]["CLK"] == [clock] and setting(cell, "CLK_POLARITY") == 1
    if cell["type"] == "$mem_v2":  # Its read ports have had their registers taken out.
        every_port = (1 << setting(cell, "WR_PORTS")) - 1
        return setting(cell, "WR_CLK_ENABLE") & setting(cell, "WR_CLK_POLARITY") == every_port
    return True


def _refusal(module: FlatModule, cell: Cell, fault: str) -> DesignError:
    """Names the cell by the signal that it drives, and by its line in the source."""
    outputs = (pin for pin, direction in cell.get("port_directions", {}).items() if direction == "output")
    driven = {bit for pin in outputs for bit in cell["connections"].get(pin, [])}
    nets = module["netnames"].items()
    names = [name for name, net in nets if not net["hide_name"] and not driven.isdisjoint(net["bits"])]
    line = str(cell["attributes"].get("src", "")).rpartition("|")[2].partition(":")[2].partition(".")[0]
    subject = f"Signal {min(names, key=len)[:100]}" if names else "A signal"
    return DesignError(f"{subject}{f' (line {line[:9]})' if line.isdigit() else ''} {fault}")
