"""nextpnr's critical path, in the designer's own signal names."""

import re
from collections.abc import Mapping
from typing import Any

from amaranth_ecc.toolchain.netlist import TOP

Json = Mapping[str, Any]

_UNNAMED = "(a register that synthesis made)"
# Yosys keeps one name for each net. At a port, that may be the harness's.
_HARNESS_SIGNALS = {
    "results": "o__payload",
    "inputs": "harness.inputs",
    "shifted_in": "harness.inputs",
    "outputs": "harness.outputs",
    "load": "o__ready",
    "shift": "harness.shift",
}


def critical_path(report: Json, routed: Json) -> list[tuple[str, float]]:
    """The named signals on the longest path between registers, each with its arrival in ns."""
    clocked = [p["path"] for p in report["critical_paths"] if "<async>" not in (p["from"], p["to"])]
    segments = max(clocked, key=lambda path: sum(segment["delay"] for segment in path), default=[])
    steps: list[tuple[str | None, float]] = []
    arrival = 0.0
    for segment in segments:
        if segment["type"] == "routing":
            steps.append((_designers_name(segment["net"]) or (None if steps else _UNNAMED), arrival))
        arrival += segment["delay"]
    if segments:
        steps.append(
            (_designers_name(_register_name(segments[-1]["to"]["cell"], routed)) or _UNNAMED, arrival)
        )
    return [(name, round(time, 2)) for name, time in steps if name]


def _register_name(cell: str, routed: Json) -> str:
    """The signal that a flip-flop drives. A RAM or DSP block goes by its own name."""
    found = routed["cells"][cell]
    port = {"TRELLIS_FF": "Q", "ICESTORM_LC": "O"}.get(found["type"], "")
    bits = found["connections"].get(port)
    return next((name for name, net in routed["netnames"].items() if net["bits"] == bits), cell)


def _designers_name(net: str) -> str | None:
    """Drop what the tools added to a name; ``None`` if they made it all up."""
    if net.startswith("$"):
        return None
    name = re.sub(r"(?<!\.U)\$[^.\[]*", "", net)  # U$1 is how Amaranth names an anonymous submodule.
    signal, bracket, index = name.partition("[")
    return (_HARNESS_SIGNALS.get(signal, signal.removeprefix(f"{TOP}.")) + bracket + index)[:200]
