"""The microcode as a read-only memory."""

from dataclasses import asdict, fields

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.cores.read_only import read_only
from amaranth_ecc.interfaces import Family
from amaranth_ecc.microcode.prime.isa import Instruction, Microcode

_BITS_WORTH_A_BLOCK = 2600  # Of sparse fields; fewer take less area as logic.


def instruction_layout(code: Microcode) -> data.StructLayout:
    """Each field as wide as this microcode needs, and ``brief`` for an instruction of one cycle."""
    widths = {
        field.name: max(getattr(instruction, field.name) for instruction in code.instructions).bit_length()
        for field in fields(Instruction)
    }
    return data.StructLayout({**widths, "brief": int(any(i.cycles == 1 for i in code.instructions))})


class Rom(wiring.Component):
    """After a cycle with ``fetch``, ``instruction`` is the one at ``address``."""

    fetch: Signal
    address: Signal
    instruction: data.View

    def __init__(self, code: Microcode, family: Family) -> None:
        self._code, self._layout = code, instruction_layout(code)
        self._family: Family = family
        address = range(len(code.instructions))
        super().__init__({"fetch": In(1), "address": In(address), "instruction": Out(self._layout)})

    def _bits_in_blocks(self, depth: int) -> int:
        width = self._layout.size
        if not self._code.machine.block_rom:
            return 0
        if self._family == "ice40":
            return width
        spare = width % max(1, 36 * 512 // max(512, depth))
        # Logic that deep would set the clock of a machine that is spread out for speed.
        cheap = (
            spare * len(self._code.instructions) < _BITS_WORTH_A_BLOCK and not self._code.machine.forwarding
        )
        return width - spare if cheap else width

    def elaborate(self, platform: object) -> Module:
        m = Module()
        words = [
            self._layout.const({**asdict(instruction), "brief": instruction.cycles == 1}).as_bits()
            for instruction in self._code.instructions
        ]
        depth = 1 << len(self.address)
        cut = self._bits_in_blocks(depth)
        parts: list[Value] = [Const(0, 0)]
        for style, low, high in (("block", 0, cut), ("logic", cut, self._layout.size)):
            if low < high:
                contents = [word >> low & (1 << high - low) - 1 for word in words]
                contents += [0] * (depth - len(contents))
                memory = read_only(self._family, high - low, contents, style=style)
                m.submodules[style] = memory
                port = memory.read_port()
                m.d.comb += [port.addr.eq(self.address), port.en.eq(self.fetch)]
                parts.append(port.data[: high - low])
        m.d.comb += self.instruction.eq(Cat(parts))
        return m
