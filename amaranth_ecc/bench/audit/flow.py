"""Looks for a path of wires from a request's words to a handshake.

Where there is none, no operand can change when the core takes or gives a word, whatever the state and
the stalls: that is a proof, for this netlist. A path that is found might never be exercised.
"""

import json
import tempfile
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

from amaranth_ecc.interfaces import PUBLIC
from amaranth_ecc.toolchain.netlist import TOP, Circuit, primitive_models
from amaranth_ecc.toolchain.yosys import run_yosys

_HANDSHAKES = ("i__ready", "o__valid")
# In these cells, bit n of such an input reaches bit n of the output alone.
_LANES = {"$mux": "AB", "$pmux": "AB", "$dff": "D", "$and": "AB", "$or": "AB", "$xor": "AB", "$not": "A"}


def timing_flow(circuit: Circuit) -> tuple[list[str], list[str]]:
    """The signals that are declared public, and the named ones on a shortest path, if there is a path."""
    module = _flattened(circuit)
    nets = {name: net for name, net in module["netnames"].items() if not net["hide_name"]}
    public = {name: net["bits"] for name, net in nets.items() if PUBLIC.keys() <= net["attributes"].keys()}
    successors: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
    for name, cell in module["cells"].items():
        for source, sink in _edges(name, cell):
            successors[source].append(sink)

    sinks = {bit for port in _HANDSHAKES for bit in module["ports"][port]["bits"]}
    sources: list[Hashable] = module["ports"]["i__payload"]["bits"]
    came_from: dict[Hashable, Hashable | None] = dict.fromkeys(sources)
    came_from |= dict.fromkeys(bit for bits in public.values() for bit in bits)
    queue = deque(sources)
    while queue and queue[0] not in sinks:
        node = queue.popleft()
        for successor in successors[node]:
            if successor not in came_from:
                came_from[successor] = node
                queue.append(successor)

    names = {bit: name for name in sorted(nets, key=len, reverse=True) for bit in nets[name]["bits"]}
    path: list[str] = []
    node = queue[0] if queue else None
    while node is not None:
        path += [names[node]] if node in names else []
        node = came_from[node]
    return sorted(public), list(dict.fromkeys(reversed(path)))


def _flattened(circuit: Circuit) -> Any:
    script = f"""
        read_rtlil unit.il
        read_verilog -sv -lib primitives.v
        hierarchy -top {TOP}
        flatten -noscopeinfo
        write_json unit.json
    """
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "unit.il").write_text(circuit.rtlil, encoding="utf-8")
        (folder / "primitives.v").write_text("\n".join(primitive_models().values()), encoding="utf-8")
        run_yosys(script, folder, pinned=True)
        return json.loads((folder / "unit.json").read_bytes())["modules"][TOP]


def _edges(name: str, cell: Any) -> Iterator[tuple[Hashable, Hashable]]:
    """What can reach what. Any input of a cell reaches every output, unless it is known to keep its lane."""
    kind, connections = cell["type"], cell["connections"]
    inputs = {port: bits for port, bits in connections.items() if cell["port_directions"][port] == "input"}
    outputs = [bit for port, bits in connections.items() if port not in inputs for bit in bits]
    lanes = set(_LANES.get(kind, ""))
    if kind.startswith(("$memrd", "$memwr")):
        columns = [(cell["parameters"]["MEMID"], index) for index in range(len(connections["DATA"]))]
        if kind.startswith("$memrd"):
            inputs["DATA"] = columns
        else:
            outputs = columns
        lanes = {"DATA"}

    for port, bits in inputs.items():
        in_lanes = port in lanes and outputs and len(bits) % len(outputs) == 0
        in_lanes = in_lanes and (kind == "$pmux" or len(bits) == len(outputs))
        for index, bit in enumerate(bits):
            yield bit, outputs[index % len(outputs)] if in_lanes else name
    for bit in outputs:
        yield name, bit
