"""The flow that every design is measured with: tool versions, flags and limits."""

from dataclasses import dataclass

from amaranth_ecc.toolchain.cache import digest
from amaranth_ecc.toolchain.devices import Device
from amaranth_ecc.toolchain.harness import harness_verilog
from amaranth_ecc.toolchain.netlist import Circuit
from amaranth_ecc.toolchain.yosys import tool_version

DEFAULT_SECONDS = 3600


@dataclass(frozen=True)
class Limits:
    """What each run of a tool may take."""

    seconds: float | None = DEFAULT_SECONDS
    memory_bytes: int | None = None


DEFAULT_LIMITS = Limits()


def tool_flags(device: Device) -> dict[str, str]:
    routing = {} if device.synthesis_only else {f"nextpnr-{device.family}": " ".join(device.nextpnr)}
    return {"yosys": device.synthesis, **routing}


def tool_versions(circuit: Circuit, device: Device) -> dict[str, str]:
    """A stranger's circuit only ever meets the YoWASP tools, which can be confined."""
    return {tool: short_version(tool, pinned=circuit.untrusted) for tool in tool_flags(device)}


def short_version(tool: str, *, pinned: bool = False) -> str:
    """The tool's version, less its compiler and build folder."""
    line = tool_version(tool, pinned=pinned)
    if tool == "yosys":
        return line.removeprefix("Yosys ").replace("(git sha1 ", "").partition(",")[0].rstrip(")")
    return line.rpartition("(Version ")[2].removeprefix("nextpnr-").rstrip(")")


def flow_hash(circuit: Circuit, device: Device) -> str:
    """With the circuit's own hash, this decides every figure that the tools give."""
    return digest(harness_verilog(circuit), tool_versions(circuit, device), tool_flags(device))[:16]
