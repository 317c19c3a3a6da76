"""The ports that a foreign design must have, and what it is told when they are wrong."""

from collections.abc import Mapping

from amaranth import ClockSignal, ResetSignal, Value

from amaranth_ecc.errors import DesignError
from amaranth_ecc.foreign.source import FlatModule
from amaranth_ecc.interfaces import Multiplier, Processor
from amaranth_ecc.protocol import WORD_BITS

_OUTPUTS = {"i_ready", "o_valid", "o_payload", "o_product"}


def port_names(module: FlatModule) -> dict[str, str]:
    """Each port's name in the module, by our name for it. Amaranth writes ``i__valid`` for ``i_valid``."""
    return {name.replace("__", "_"): name for name in module["ports"]}


def width_of(module: FlatModule, port: str) -> int:
    name = port_names(module).get(port)
    return len(module["ports"][name]["bits"]) if name else 0


def is_processor(module: FlatModule) -> bool:
    """A multiplier's input is wider than its output, and may have a port for each operand."""
    widths = width_of(module, "i_payload"), width_of(module, "o_payload")
    return widths[0] == widths[1] > 0 or (WORD_BITS in widths and 0 in widths)


def connect(module: FlatModule, design: Multiplier | Processor) -> tuple[dict[str, Value], dict[str, Value]]:
    """The design's signal for each of the module's inputs, and for each of its outputs."""
    i, o = design.i, design.o
    wanted = {"clk": ClockSignal(), "rst": ResetSignal(), "i_valid": i.valid, "i_ready": i.ready}
    wanted |= {"o_valid": o.valid, "o_ready": o.ready}
    names = port_names(module)
    if isinstance(design, Processor) or "i_payload" in names:
        wanted |= {"i_payload": i.payload, "o_payload": o.payload}
    else:
        wanted |= {"i_a": i.payload.a, "i_b": i.payload.b, "o_product": o.payload.product}
    if isinstance(design, Multiplier) and design.loadable:
        wanted["configuration"] = design.configuration
    signals = {port: Value.cast(signal) for port, signal in wanted.items()}

    if faults := _faults(module, signals):
        kind = "processor" if isinstance(design, Processor) else "multiplier"
        raise DesignError(
            f"Module {module['name'][:60]} has the wrong ports for a {kind}: {'; '.join(faults[:12])}"
        )
    inputs = {names[port]: signal for port, signal in signals.items() if port not in _OUTPUTS}
    return inputs, {names[port]: signal for port, signal in signals.items() if port in _OUTPUTS}


def _faults(module: FlatModule, signals: Mapping[str, Value]) -> list[str]:
    names, faults = port_names(module), []
    for port, signal in signals.items():
        direction, width = "output" if port in _OUTPUTS else "input", len(signal)
        if port not in names:
            faults.append(f"{direction} {port}{f'[{width - 1}:0]' if width > 1 else ''} is missing")
        elif (actual := module["ports"][names[port]]["direction"]) != direction:
            faults.append(f"{port} must be an {direction}, not an {actual}")
        elif width_of(module, port) != width:
            faults.append(f"the width of {port} must be {width}, not {width_of(module, port)}")
    used = {names[port] for port in signals if port in names}
    return faults + [f"{name[:40]} is not one of its ports" for name in module["ports"] if name not in used]
