"""Cuts a circuit that is too big for Yosys into modules, so that each distinct one is synthesized once."""

import re
from dataclasses import dataclass

from amaranth_ecc.toolchain.netlist import TOP, Circuit

# Sizes are in gates: one for each bit of each word-level cell.
WHOLE_GATES = 250_000
PART_GATES = 30_000
# Parts smaller than this are mapped with their parent: a cut there would only inflate the counts.
SMALLEST_PART_GATES = 2_000

_MODULE = re.compile(r"^module (\S+)\n(.*?)^end\n", re.M | re.S)
_CELL = re.compile(r"^  cell (\S+) (\S+)\n(.*?)^  end\n", re.M | re.S)
_WIDTH = re.compile(r"^    parameter (?:signed )?\\(?:[AY]_)?WIDTH (\d+)$", re.M)
_DECLARED = re.compile(r"^  (?:wire|memory) (?:.* )?(\S+)$", re.M)
_CELL_PORT = re.compile(r"^(    connect )(\S+)", re.M)
_SIGNAL = re.compile(r"^    (?:connect|parameter) \S+|^  cell \S+|(?<= )[\\$]\S+", re.M)
_PORT_NUMBER = re.compile(r"( input| output) \d+")
_UNORDERED = re.compile(r"(?:^(?:    connect|  wire) .*\n)+", re.M)
_LABELS = re.compile(r"^ *attribute \\(?:src|hdlname|amaranth\.\S+|enum_\S+|unused_bits) .*\n", re.M)


@dataclass
class _Module:
    name: str
    body: str
    signals: list[str]
    gates: int


class Hierarchy:
    """The modules of a circuit, with those that differ only in names and the order of ports made one."""

    def __init__(self, circuit: Circuit) -> None:
        self._bodies: dict[str, str] = dict(_MODULE.findall(_LABELS.sub("", circuit.rtlil)))
        self._distinct: dict[str, _Module] = {}
        self._twins: dict[str, tuple[_Module, dict[str, str]]] = {}
        self._top = self._twin(f"\\{TOP}")[0]

    @property
    def gates(self) -> int:
        return self._top.gates

    def in_parts(self) -> str:
        """RTLIL that Yosys flattens only as far as modules of about `PART_GATES`."""
        return "".join(f"module {module.name}\n{module.body}end\n" for module in self._distinct.values())

    def _twin(self, name: str) -> tuple[_Module, dict[str, str]]:
        """The module that stands for ``name``, and its name for each of that one's signals."""
        if name not in self._twins:
            body = self._bodies[name]
            gates = sum(self._gates(kind, text) for kind, _, text in _CELL.findall(body))
            body = _CELL.sub(lambda cell: self._instance(cell, cut=gates > PART_GATES), body)
            signals = sorted(_DECLARED.findall(body), key=lambda signal: signal.partition("$")[0])
            twin = self._distinct.setdefault(_anonymous(body, signals), _Module(name, body, signals, gates))
            self._twins[name] = twin, dict(zip(signals, twin.signals, strict=True))
        return self._twins[name]

    def _gates(self, kind: str, text: str) -> int:
        if kind in self._bodies:
            return self._twin(kind)[0].gates
        return max(map(int, _WIDTH.findall(text)), default=1)

    def _instance(self, cell: re.Match[str], *, cut: bool) -> str:
        kind, name, text = cell.groups()
        if kind not in self._bodies:
            return cell[0]
        twin, ports = self._twin(kind)
        text = _CELL_PORT.sub(lambda port: port[1] + ports[port[2]], text)
        attribute = "  attribute \\keep_hierarchy 1\n" if cut and twin.gates >= SMALLEST_PART_GATES else ""
        return f"{attribute}  cell {twin.name} {name}\n{text}  end\n"


def _anonymous(body: str, signals: list[str]) -> str:
    """The body with numbers for its signals, no names on its cells and no order among any ports."""
    numbers = {signal: f"${number}" for number, signal in enumerate(signals)}
    body = _SIGNAL.sub(lambda word: word[0] if word[0][0] == " " else numbers.get(word[0], ""), body)
    body = _PORT_NUMBER.sub(r"\1", body)
    return _UNORDERED.sub(lambda lines: "".join(sorted(lines[0].splitlines(keepends=True))), body)
