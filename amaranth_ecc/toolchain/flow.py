"""The flow that every design is measured with: tool versions, flags and limits."""

from dataclasses import dataclass

from amaranth_ecc.toolchain.cache import digest
from amaranth_ecc.toolchain.devices import Device
from amaranth_ecc.toolchain.harness import HARNESS, harness_verilog
from amaranth_ecc.toolchain.netlist import Circuit
from amaranth_ecc.toolchain.yosys import tool_version

DEFAULT_SECONDS = 3600


@dataclass(frozen=True)
class Limits:
    """What each run of a tool may take."""

    seconds: float | None = DEFAULT_SECONDS
    memory_bytes: int | None = None


DEFAULT_LIMITS = Limits()


def mapping_script(device: Device, top: str, *, for_nextpnr: bool) -> str:
    synthesis = f"{device.synthesis} -top {top}"
    # The last stage is left out. Its `autoname` is slow, and buries the designer's names in its own.
    stages = [f"{synthesis} -run :check"]
    if device.family == "ice40":
        # Yosys 0.71 shuffles a RAM block's contents with XORs, so unused, undefined bits wipe out used ones.
        huge = "" if "-spram" in synthesis else "-no-auto-huge"
        stages = [
            f"{synthesis} -run :map_ram",
            f"memory_libmap -lib +/ice40/brams.txt -lib +/ice40/spram.txt {huge}",
            "setundef -zero -params t:$__ICE40_RAM4K_",
            f"{synthesis} -run map_ram:check",
        ]
    lines = [
        *stages,
        "blackbox =A:whitebox",
        f"hierarchy -check -purge_lib -top {top}",
        "tee -q -o cells.json stat -json",
    ]
    return "\n".join([*lines, "write_json mapped.json"] if for_nextpnr else lines)


def tool_flags(device: Device) -> dict[str, str]:
    routing = {} if device.synthesis_only else {f"nextpnr-{device.family}": " ".join(device.nextpnr)}
    return {"yosys": device.synthesis, **routing}


def tool_versions(circuit: Circuit, device: Device, *, pinned: bool = False) -> dict[str, str]:
    """A stranger's circuit only ever meets the YoWASP tools, which can be confined."""
    return {tool: short_version(tool, pinned=pinned or circuit.untrusted) for tool in tool_flags(device)}


def short_version(tool: str, *, pinned: bool = False) -> str:
    """The tool's version, less its compiler and build folder."""
    line = tool_version(tool, pinned=pinned)
    if tool == "yosys":
        return line.removeprefix("Yosys ").replace("(git sha1 ", "").partition(",")[0].rstrip(")")
    return line.rpartition("(Version ")[2].removeprefix("nextpnr-").rstrip(")")


def flow_hash(circuit: Circuit, device: Device, *, pinned: bool = False) -> str:
    """With the circuit's own hash, this decides every figure that the tools give."""
    versions = tool_versions(circuit, device, pinned=pinned)
    script = mapping_script(device, HARNESS, for_nextpnr=True)
    return digest(harness_verilog(circuit), versions, script, device.nextpnr)[:16]
